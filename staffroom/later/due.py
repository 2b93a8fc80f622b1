"""Turns what has come due into a waiting item or a background request. No model is called here."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from staffroom.database import Run
from staffroom.desk import at, desk, say
from staffroom.errors import ServiceError
from staffroom.later import entries, runs, store, user, waiting, wording
from staffroom.later.entries import Entry
from staffroom.later.runs import LATE_SECONDS, Request
from staffroom.later.waiting import Item
from staffroom.markdown import plain

_LEAST_GRACE, _MOST_GRACE = 600, 86_400


def is_due() -> bool:
    with store.transaction() as run:
        return bool(entries.due_by(run, time.time()))


def fire() -> None:
    """Any process may call it at any time: an occurrence and its effect are one transaction."""
    with store.transaction() as run:
        found = entries.due_by(run, now := time.time())
    for entry in found:
        try:
            with store.transaction() as run, at(user.desk_of(run, entry.language)):
                # This is the claim: whoever comes second finds that the entry has moved on.
                if entries.find(run, entry.id) == entry:
                    _fire(run, entry, now)
        except ServiceError as error:
            # A wrong STAFFROOM_COUNTRY stops what comes on working days, and must not stop the rest.
            _tell_of_fault(entry, error)


def _tell_of_fault(entry: Entry, error: ServiceError) -> None:
    """Once a day. The entry stays due, and comes when the fault is mended."""
    with store.transaction() as run, at(user.desk_of(run, entry.language)):
        id, title = f"fault/{entry.id}/{desk().now().date()}", say("Held up: ", "受阻：") + wording.title(entry)
        waiting.replace(run, Item(id, "notice", title, plain(str(error)), source=entry.id))


def _fire(run: Run, entry: Entry, now: float) -> None:
    assert entry.schedule and entry.due is not None
    # Of all that were missed, only the latest counts.
    due = max([entry.due, *takewhile(lambda moment: moment <= now, entry.schedule.after(entry.due))])
    id, title = f"{entry.id}/{due:.0f}", wording.title(entry)
    if entry.runs_a_model:
        runs.withdraw(run, entry.id)
        request = Request(id, title, entry.text, source=entry.id, language=entry.language, due=due)
        runs.enqueue(run, replace(request, stale_at=due + _grace(entry, due)))
    else:
        waiting.replace(run, Item(id, "reminder", title, source=entry.id, due=due, late=now - due > LATE_SECONDS))
    entry.due = next(entry.schedule.after(now), None)
    if entry.due is None and entry.kind != "todo":
        entry.state = "done"
    entries.keep(run, entry)
    store.keep_note(run, "fired", now)


def _grace(entry: Entry, due: float) -> float:
    """A run is of use for a quarter of the way to the next: a daily one for six hours."""
    assert entry.schedule
    gaps = (later - earlier for earlier, later in pairwise([due, *islice(entry.schedule.after(due), 7)]))
    return max(_LEAST_GRACE, min([_MOST_GRACE, *(gap / 4 for gap in gaps)]))


def follow_clock() -> None:
    """A clock that ran ahead has planned too far ahead. What has come already is claimed, and does not come again."""
    with store.transaction() as run, at(user.desk_of(run)):
        if store.note(run, "fired", 0) > time.time() + LATE_SECONDS:
            store.keep_note(run, "fired", 0)
            for entry in entries.in_state(run, "active"):
                if entry.repeats and entry.due and entry.due > time.time():
                    entry.plan()
                    entries.keep(run, entry)


def follow_user(preferences: Mapping[str, str]) -> None:
    """When the user's zone changes, what repeats keeps its time on the wall. So no day has it twice, or not at all."""
    with store.transaction() as run:
        user.keep_preferences(run, preferences)
        with at(user.desk_of(run)):
            zone = desk().zone
        for entry in entries.in_state(run, "active", "paused"):
            if (old := entry.schedule) and old.every and old.follows_user and old.zone != zone.key and entry.due:
                if not old.is_interval:
                    entry.due = datetime.fromtimestamp(entry.due, ZoneInfo(old.zone)).replace(tzinfo=zone).timestamp()
                entry.schedule = old.moved_to(zone)
                entries.keep(run, entry)
