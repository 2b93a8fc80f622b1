"""Free time and clashes."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from staffroom import settings
from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.times import DAY, Span, as_time, local, read_span

Hours = tuple[timedelta, timedelta]
MAX_DAYS = 3660


def working_hours(given: str = "") -> Hours:
    text = given or desk().preferences.get("working_hours") or settings.text("STAFFROOM_WORKING_HOURS", "9-18")
    if found := re.fullmatch(r"\s*(\d\d?)(?::([0-5]\d))?\s*[-–]\s*(\d\d?)(?::([0-5]\d))?\s*", text):
        opens, closes = (timedelta(hours=int(found[at]), minutes=int(found[at + 1] or 0)) for at in (1, 3))
        if opens < closes <= DAY:
            return opens, closes
    fault = f"must be like 09:00-18:00, within one day, not {text[:40]!r}."
    if given:
        raise BadInput(f"working_hours {fault}")
    raise ServiceError(f"Working hours (your preference, or STAFFROOM_WORKING_HOURS) {fault}")


def daily(span: Span, hours: Hours) -> list[Span]:
    """The parts of the range that fall within these hours of the clock."""
    count, zone = (span[1].date() - span[0].date()).days + 1, desk().zone
    if count > MAX_DAYS:
        raise BadInput(f"Free time can be found for at most {MAX_DAYS:,} days at once.")
    windows: list[Span] = []
    for midnight in (as_time(span[0].date() + offset * DAY) for offset in range(count)):
        start, end = max(span[0], local(midnight + hours[0], zone)), min(span[1], local(midnight + hours[1], zone))
        if start < end:
            windows.append((windows.pop()[0] if windows and windows[-1][1] == start else start, end))
    return windows


def free(windows: Iterable[Span], busy: Iterable[Span], least: timedelta) -> Iterator[Span]:
    ahead = sorted((span for span in busy if span[0] < span[1]), reverse=True)
    taken_until: datetime | None = None
    for start, end in windows:
        start = max(start, taken_until or start)
        while ahead and ahead[-1][0] < end:
            begins, ends = ahead.pop()
            if begins - start >= least:
                yield start, begins
            start = taken_until = max(start, ends)
        if end - start >= least:
            yield start, end


def proposed(other_than: str = "") -> list[tuple[str, Span]]:
    """The times that this turn's earlier proposals would take, with their titles."""
    return [
        (args.get("title") or say("a move", "日程改期"), read_span(args["start"], args["end"], desk().zone))
        for name, args in desk().pending
        if name in ("create_event", "update_event") and args.get("start") and args.get("id") != other_than
        if not args.get("free")
    ]


def is_leaving(event: Event) -> bool:
    """Whether an earlier proposal moves or cancels it."""
    return any(
        args["id"] == event.id or (args.get("series") and event.id.startswith(args["id"].partition("-")[0]))
        for name, args in desk().pending
        if name == "delete_event" or (name == "update_event" and args.get("start"))
    )
