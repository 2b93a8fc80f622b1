"""Pushes what waits through Apprise. Items that are ready together go as one push, and each address gets it once."""

import hashlib
import logging
import re
import time
from collections.abc import Sequence
from datetime import datetime
from datetime import time as Time
from typing import Any

from staffroom import settings
from staffroom.desk import at, desk, say
from staffroom.errors import ServiceError
from staffroom.later import store, user, waiting, wording
from staffroom.later.runs import LATE_SECONDS
from staffroom.later.waiting import Item
from staffroom.markdown import readable

RETRY_SECONDS = (60, 120, 300, 900, 1800, 3600, 7200, 14400)
_MOST_LINES, _LONGEST_LINE, _LONGEST_BODY = 10, 200, 3000


def is_due() -> bool:
    with store.transaction() as run:
        return bool(waiting.to_push(run, time.time()))


def send_due() -> None:
    """For one process at a time."""
    with store.transaction() as run:
        due, place = waiting.to_push(run, time.time()), user.desk_of(run)
    with at(place):
        try:
            if is_quiet(desk().now()):
                return
            faults = _send(due)
        except ServiceError as error:
            faults = {item.id: str(error) for item in due}
        with store.transaction() as run:
            for item in due:
                waiting.keep_push(run, item, _next_try(item, faults.get(item.id, "")))


def is_quiet(now: datetime) -> bool:
    if not (hours := settings.text("STAFFROOM_QUIET_HOURS")):
        return False
    try:
        ends = [re.fullmatch(r"(\d\d?)(?:[:：](\d\d))?", end.strip()) for end in re.split("[-–—~～]", hours)]
        start, end = (Time(0 if found[1] == "24" else int(found[1]), int(found[2] or 0)) for found in ends if found)
    except ValueError:
        raise ServiceError(f"STAFFROOM_QUIET_HOURS must look like 22:00-07:00, not {hours[:40]!r}.") from None
    return start <= now.time() < end if start <= end else not end <= now.time() < start


def addresses() -> tuple[list[Any], bool]:
    """Those that Apprise can read, and whether that is all of them."""
    if not (urls := settings.text("STAFFROOM_NOTIFY_URLS")):
        return [], True
    import apprise

    # It logs an address that it cannot read, token and all.
    logging.getLogger("apprise").disabled = True
    known = apprise.Apprise()
    whole = known.add(urls)
    return list(known), whole


def _send(items: Sequence[Item]) -> dict[str, str]:
    """The fault of each item that missed an address."""
    known, whole = addresses()
    unread = say(
        "STAFFROOM_NOTIFY_URLS holds an address that Apprise cannot read.", "STAFFROOM_NOTIFY_URLS 中有无法识别的地址。"
    )
    faults = {} if whole else {item.id: unread for item in items}
    for address in known:
        key = hashlib.sha256(address.url().encode()).hexdigest()[:12]
        if not (owed := [item for item in items if key not in item.pushed_to]):
            continue
        if _delivered(address, _text(owed)):
            for item in owed:
                item.pushed_to.append(key)
        else:
            name = address.service_name
            faults |= {item.id: say(f"The push to {name} failed.", f"推送到 {name} 失败。") for item in owed}
    return faults


def _delivered(address: Any, text: str) -> bool:
    from apprise import Apprise, NotifyFormat

    return bool(Apprise(address).notify(text, title="Staffroom", body_format=NotifyFormat.TEXT))


def _text(items: Sequence[Item]) -> str:
    lines = [_line(item) for item in items[:_MOST_LINES]]
    if settings.switch("STAFFROOM_NOTIFY_DETAILS"):
        room = _LONGEST_BODY // len(lines)
        lines = [f"{line}\n{readable(item.body)[:room]}".strip() for line, item in zip(lines, items, strict=False)]
    more = len(items) - len(lines)
    return "\n".join(lines + [say(f"and {more} more", f"另有 {more} 项")] * bool(more))


def _line(item: Item) -> str:
    title = item.title[:_LONGEST_LINE] + "…" * (len(item.title) > _LONGEST_LINE)
    # Quiet hours, a failed push or a server that was off can hold back a reminder that came on time.
    held = item.kind == "reminder" and item.due is not None and time.time() - item.due > LATE_SECONDS
    return title + wording.needs_approval() * item.proposes + say(" (late)", "（已延误）") * (item.late or held)


def _next_try(item: Item, fault: str) -> float | None:
    item.push_fault = fault
    if not fault:
        return None
    item.push_failures += 1
    if item.push_failures > len(RETRY_SECONDS):
        item.push_fault += say(" It will not be tried again.", "不再重试。")
        return None
    item.push_fault += say(" It will be tried again.", "稍后会重试。")
    return time.time() + RETRY_SECONDS[item.push_failures - 1]
