"""Everything that waits and everything that is set, as JSON for the page and the terminal."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from staffroom import desk
from staffroom.later import changes, entries, store, user, waiting, wording
from staffroom.later.entries import Entry
from staffroom.later.schedule import read as read_schedule
from staffroom.later.waiting import Item


def read(language: str, approvals: Sequence[dict[str, Any] | None] = ()) -> dict[str, Any]:
    asked = [each for each in approvals if each]
    paused = {each["thread"] for each in asked}
    with store.transaction() as run, desk.at(user.desk_of(run, language)):
        held = entries.in_state(run, "active", "paused")
        items = [_item(item, item.proposes and item.thread in paused) for item in waiting.items(run)]
        return {"approvals": asked, "waiting": items, "entries": list(map(_entry, held))}


def approval(thread: str, title: str, pauses: Sequence[Any]) -> dict[str, Any] | None:
    """None if the thread has stopped for something else, such as a breakpoint."""
    asked = [one for pause in pauses if isinstance(pause, dict) for one in pause.get("action_requests", ())]
    proposals = [str(one.get("description") or one.get("name")) for one in asked]
    return {"thread": thread, "title": str(title), "proposals": proposals} if proposals else None


def dismiss(ids: Sequence[str], snooze: bool = False) -> None:
    """With `snooze`, each comes again in an hour, as a reminder of its own."""
    with store.transaction() as run, desk.at(user.desk_of(run)):
        for id in ids:
            if snooze and (item := waiting.find(run, id)):
                entries.add(run, Entry("reminder", item.title, read_schedule("+1h")))
            waiting.dismiss(run, id)


def change(language: str, id: str, action: changes.Action | None, text: str, at: str, every: str) -> None:
    with store.transaction() as run, desk.at(user.desk_of(run, language)):
        changes.keep(run, changes.changed(entries.get(run, id), action, text, at, every))


def _item(item: Item, is_open: bool) -> dict[str, Any]:
    shown = {name: getattr(item, name) for name in ("id", "kind", "body", "thread", "source", "late")}
    shown["title"] = item.title + wording.needs_approval() * is_open
    return shown | {"when": wording.moment(item.due or item.at), "push_fault": item.push_fault}


def _entry(entry: Entry) -> dict[str, Any]:
    at = ""
    if schedule := entry.schedule:
        zone = desk.desk().zone if schedule.follows_user else ZoneInfo(schedule.zone)
        at = f"{datetime.fromtimestamp(entry.due or schedule.first.timestamp(), zone):%Y-%m-%dT%H:%M}"
    return {
        "id": entry.id,
        "kind": entry.kind,
        "state": entry.state,
        "text": entry.text,
        "at": at,
        "every": schedule.every if schedule else "",
        "title": wording.title(entry),
        "about": " · ".join(filter(None, [wording.kind(entry), wording.when(entry), wording.state(entry)])),
    }
