"""Reminders, to-dos, routines and follow-ups. What will run a model, or is not plainly the user's wish, is proposed."""

import re
from dataclasses import asdict
from datetime import time
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from staffroom.desk import say
from staffroom.later import changes, consent, due, entries, schedule, store, waiting
from staffroom.later.entries import LONGEST_TEXT, Entry
from staffroom.toolkit import Proposal, Result, tool
from tools import reminders_wording as wording

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TEXT)]
MoreText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_TEXT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Short = Annotated[str, Field(max_length=200)]
At = Annotated[Short, Field(description=schedule.FORMS)]
Every = Annotated[Short, Field(description=f"{', '.join(schedule.NAMED)}, or an RRULE; `at` is then the first time")]
Zone = Annotated[Short, Field(description="IANA, only if the user names one")]

_NEEDS_LIST = re.compile(
    r"(?i)\b(?:what|which|show|cancel|delete|remove|stop|pause|resume|change|move|snooze|done|mark|tick)\b|^list"
    "|哪些|什么|列出|查看|取消|删|停|恢复|改|推迟|完成"
)
_MOST_LISTED = 100
_END_OF_DAY = time(17)


def _add(proposal: Proposal) -> str:
    with store.transaction() as run:
        return wording.line(entries.add(run, entries.from_record(**proposal.sealed)))


def _set(entry: Entry, args: dict[str, Any], wrote: str) -> Result:
    consent.refuse_unattended()
    if entry.runs_a_model or not consent.is_plain("set", wrote, repeats=entry.repeats):
        entry.plan()
        proposal = Proposal(args, wording.card(entry), asdict(entry), label=wording.label(entry))
        return Result(args, proposal=proposal, notice=wording.no_server(entry))
    with store.transaction() as run:
        return wording.made(entries.add(run, entry), say("Set: ", "已设置："))


def _times(when: schedule.Schedule) -> dict[str, str]:
    """Arguments that give the same schedule again."""
    return {"at": when.start, "every": when.every} | ({} if when.follows_user else {"zone": when.zone})


_ADDS: dict[str, Any] = {"act": _add, "tells_of_others": False, "worth_telling": False}


@tool(**_ADDS)
def set_reminder(text: Text, at: At, every: Every = "", zone: Zone = "") -> Result:
    """Show the user this text at a time."""
    when = schedule.read(at, every, zone)
    return _set(Entry("reminder", text, when), {"text": text} | _times(when), text)


@tool(**_ADDS)
def add_todo(text: Text, due: Annotated[Short, Field(description="as set_reminder's `at`")] = "") -> Result:
    """Add one item to the to-do list. It stays until it is done."""
    when = schedule.read(due) if due else None
    return _set(Entry("todo", text, when), {"text": text, "due": when.start if when else ""}, text)


@tool(**_ADDS)
def set_routine(request: Text, at: At, every: Every = "", zone: Zone = "") -> Result:
    """Propose to carry out a request later, once or again and again. Word it as the user would, without its times."""
    when = schedule.read(at, every, zone)
    return _set(Entry("routine", request, when), {"request": request} | _times(when), request)


@tool(**_ADDS)
def set_follow_up(
    person: Name,
    by: Annotated[Short, Field(description="as set_reminder's `at`; a day alone is 17:00")],
    then: Annotated[MoreText, Field(description="a request, like: Draft a nudge. Empty just tells the user")] = "",
    about: Annotated[Short, Field(description="a word or two in the user's mail, if not the latest to them")] = "",
) -> Result:
    """If this person has not answered the user's mail by a time, act. An answer clears it."""
    from staffroom.later import awaited

    when = schedule.read(by, default=_END_OF_DAY)
    entry = Entry("follow_up", then, when, awaited.expect(person, about.strip()))
    return _set(entry, {"person": person, "by": when.start, "then": then, "about": about}, f"{person} {about}")


@tool(**_ADDS)
def watch_for_mail(person: Name, every_time: bool = False) -> Result:
    """Tell the user when this person, company or address next writes."""
    from staffroom.later import awaited

    entry = Entry("watch", "", None, awaited.expect(person, every_time=every_time, by_name=True))
    return _set(entry, {"person": person, "every_time": every_time}, person)


@tool()
def list_reminders() -> Result:
    """All that is set or due."""
    due.fire()
    with store.transaction() as run:
        come = {item.source for item in waiting.items(run) if item.kind == "reminder"}
        ended = [entry for id in sorted(come) if (entry := entries.find(run, id)) and entry.state == "done"]
        found = [*ended, *entries.in_state(run, "active", "paused")]
    return wording.listing(found[:_MOST_LISTED], come, more=len(found[_MOST_LISTED:]))


def guess_look_up(task: str) -> dict[str, Any] | None:
    """A change needs the list, for its ids. Something new does not."""
    return {} if _NEEDS_LIST.search(task) else None


def _change(proposal: Proposal) -> str:
    return wording.line(_store_change(**proposal.args))


def _store_change(id: str, action: changes.Action | None = None, **new: str) -> Entry:
    with store.transaction() as run:
        changes.keep(run, entry := changes.changed(entries.get(run, id), action, **new))
    return entry


@tool(act=_change, tells_of_others=False, worth_telling=False)
def change_reminder(
    id: Short,
    action: changes.Action | None = None,
    text: MoreText = "",
    at: Short = "",
    every: Annotated[Short, Field(description="never: stop repeating")] = "",
) -> Result:
    """Change anything that list_reminders shows. Give only what changes."""
    consent.refuse_unattended()
    with store.transaction() as run:
        old = entries.get(run, id)
    new = changes.changed(old, action, text, at, every)
    given = {"id": id, "action": action, "text": text, "every": every, "at": at and new.schedule and new.schedule.start}
    args: dict[str, Any] = {name: value for name, value in given.items() if value}
    edits = bool(text or at or every)
    # What was approved covers a pause and its end, but no other words or times, and no second life.
    unapproved = new.runs_a_model and (edits or (new.state != old.state and old.state in ("done", "cancelled")))
    asked = [*([action] if action else []), *["change"] * edits]
    names = f"{old.text} {old.awaited.person if old.awaited else ''}"
    repeats = bool(every) and new.repeats
    if unapproved or not all(consent.is_plain(kind, text, names, repeats=repeats) for kind in asked):
        return Result(args, proposal=Proposal(args, wording.card(new, old), label=wording.label(old)))
    return wording.made(_store_change(**args), say("Changed: ", "已更改：") if edits or action == "resume" else "")
