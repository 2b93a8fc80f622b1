"""What the user has set for later."""

import json
import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Literal
from uuid import uuid4

from staffroom.database import Run
from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.later import store, user
from staffroom.later.schedule import Schedule

Kind = Literal["reminder", "todo", "routine", "follow_up", "watch"]
State = Literal["active", "paused", "done", "cancelled"]
MOST_OPEN, LONGEST_TEXT = 1000, 2000


@dataclass
class Awaited:
    """Mail that a follow-up or a watch looks out for."""

    person: str
    """As the user put it, so it can be pushed. The name in a mail is a stranger's text."""
    address: str = ""
    """Empty for a watch that goes by the words in `person`."""
    about: str = ""
    every_time: bool = False
    seen: list[str] = field(default_factory=list)
    """The ids of the recent mails that were already there."""
    saw_all: bool = True
    """False if an account could not be read then, so a mail's date must tell whether it is new."""


@dataclass
class Entry:
    kind: Kind
    text: str
    """What to remind of. For a routine or a follow-up: the request that a model will be given."""
    schedule: Schedule | None = None
    awaited: Awaited | None = None
    state: State = "active"
    due: float | None = None
    """The next occurrence that has not been claimed."""
    id: str = field(default_factory=lambda: f"r{uuid4().hex[:8]}")
    language: str = field(default_factory=lambda: desk().language)
    made: float = field(default_factory=lambda: time.time())

    @property
    def runs_a_model(self) -> bool:
        return self.kind in ("routine", "follow_up") and bool(self.text)

    @property
    def repeats(self) -> bool:
        return bool(self.schedule and self.schedule.every)

    def plan(self) -> None:
        """A single time that passed while the entry waited or was paused is still due."""
        if self.schedule:
            single = None if self.repeats else self.schedule.first.timestamp()
            self.due = next(self.schedule.after(time.time()), single)


def add(run: Run, entry: Entry) -> Entry:
    """A retried step or a repeated request gives the entry that is already there."""
    held = in_state(run, "active", "paused")
    for other in held:
        same_words = other.text.casefold() == entry.text.casefold()
        if other.state == "active" and same_words and _meaning(other) == _meaning(entry):
            return other
    if len(held) >= MOST_OPEN:
        raise BadInput(
            say(f"At most {MOST_OPEN:,} can be open. Cancel some.", f"最多 {MOST_OPEN:,} 项，请先取消一些。")
        )
    entry.plan()
    keep(run, entry)
    user.keep_language(run, entry.language)
    return entry


def _meaning(entry: Entry) -> tuple:
    awaited = entry.awaited and (entry.awaited.person, entry.awaited.about, entry.awaited.every_time)
    when: object = entry.schedule
    if entry.schedule and entry.repeats:
        # Asked for again on another day, it has another start and the same times.
        when = entry.schedule.every, entry.schedule.follows_user, entry.schedule.coming()
    return entry.kind, when, awaited


def keep(run: Run, entry: Entry) -> None:
    # A follow-up is due only once the mail has been checked, which is another job's work.
    due = None if entry.awaited else entry.due
    run("DELETE FROM entries WHERE id = ?", entry.id)
    run("INSERT INTO entries VALUES (?, ?, ?, ?)", entry.id, entry.state, due, store.dump(asdict(entry)))


def find(run: Run, id: str) -> Entry | None:
    return next(iter(_read(run("SELECT record FROM entries WHERE id = ?", id))), None) if id.isalnum() else None


def get(run: Run, id: str) -> Entry:
    if entry := find(run, id):
        return entry
    raise BadInput(say(f"Nothing has the id {id[:40]!r}. List the reminders.", f"找不到编号为 {id[:40]!r} 的事项。"))


def in_state(run: Run, *states: State) -> list[Entry]:
    """The soonest first, and then the oldest."""
    found = [entry for state in states for entry in _read(run("SELECT record FROM entries WHERE state = ?", state))]
    return sorted(found, key=lambda entry: (_next_or_only_time(entry), entry.made))


def _next_or_only_time(entry: Entry) -> float:
    return entry.due or (entry.schedule.first.timestamp() if entry.schedule and not entry.repeats else math.inf)


def due_by(run: Run, moment: float) -> list[Entry]:
    return _read(run("SELECT record FROM entries WHERE state = 'active' AND due <= ? ORDER BY due", moment))


def _read(rows: list[tuple]) -> list[Entry]:
    return [from_record(**json.loads(record)) for (record,) in rows]


def from_record(schedule: Any, awaited: Any, **fields: Any) -> Entry:
    return Entry(schedule=schedule and Schedule(**schedule), awaited=awaited and Awaited(**awaited), **fields)
