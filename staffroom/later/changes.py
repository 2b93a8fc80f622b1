"""Changing, pausing and ending an entry, from the chat or the page."""

from dataclasses import replace
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from staffroom.database import Run
from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.later import entries, runs, schedule, waiting
from staffroom.later.entries import Entry, State

Action = Literal["done", "cancel", "pause", "resume"]
_STATES: dict[Action, State] = {"done": "done", "cancel": "cancelled", "pause": "paused", "resume": "active"}


def changed(old: Entry, action: Action | None, text: str = "", at: str = "", every: str = "") -> Entry:
    """What is left empty stays as it is. Nothing is stored."""
    if not (action or text.strip() or at or every):
        raise BadInput(say("Give an action, or a new text or time.", "请给出操作，或新的内容或时间。"))
    if old.kind == "watch" and (text or at or every):
        raise BadInput(say("A watch has no text or time. Cancel it and set another.", "来信提醒没有内容和时间可改。"))
    new = replace(old, text=text.strip() or old.text)
    if at or every:
        new.schedule = _rescheduled(old, at, every)
        if new.repeats and old.kind not in ("reminder", "routine"):
            raise BadInput(say("Only a reminder or a routine can repeat.", "只有提醒和例行任务可以重复。"))
        new.state = "paused" if old.state == "paused" else "active"
    # Having done this week's does not end a weekly reminder.
    if action and not (action == "done" and new.repeats):
        new.state = _STATES[action]
    if at or every or (new.state == "active" and old.state != "active"):
        new.plan()
        if new.repeats and new.due is None:
            raise BadInput(say("It has no more times to come. Give a new time.", "它已没有后续时间，请给出新的时间。"))
        if not (at or every or new.repeats) and old.due is None and old.schedule:
            # Its one time has come already.
            if old.kind != "todo":
                raise BadInput(say("Its time has passed. Give a new time.", "它的时间已过，请给出新的时间。"))
            new.due = None
    return new


def _rescheduled(old: Entry, at: str, every: str) -> schedule.Schedule:
    if not (before := old.schedule):
        return schedule.read(at, every)
    zone = "" if before.follows_user else before.zone
    coming = datetime.fromtimestamp(old.due, ZoneInfo(before.zone)) if old.due else before.first
    # "Make it eight" keeps the day, and "make it Friday" the time.
    if len(at.strip()) <= 5 and ":" in at and (old.due or before.every):
        keeps_start = before.every and not every and not before.is_interval
        at = f"{before.first if keeps_start else coming:%Y-%m-%d} {at.strip():0>5}"
    return schedule.read(at or coming.isoformat(), every or before.every, zone, default=before.first.time())


def keep(run: Run, entry: Entry) -> None:
    """What it had queued or shown was for its earlier form."""
    entries.keep(run, entry)
    runs.withdraw(run, entry.id)
    waiting.dismiss_from(run, entry.id, "reminder")
