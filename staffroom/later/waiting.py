"""What waits for the user's eye. An item stays until it is dismissed."""

import json
import math
import time
from dataclasses import asdict, dataclass, field
from typing import Literal

from staffroom.database import Run
from staffroom.later import alarm, store

Kind = Literal["reminder", "brief", "mail", "draft", "notice"]
PUSH_JOB, AWAITED_JOB = "push", "awaited-mail"


@dataclass
class Item:
    id: str
    """The same for the same occurrence, which is then posted only once."""
    kind: Kind
    title: str
    """Plain text, and all that is pushed by default. It holds only our words and the user's, never a stranger's."""
    body: str = ""
    """Markdown. It may hold mail text."""
    thread: str = ""
    source: str = ""
    """The id of the reminder or routine that it came from."""
    due: float | None = None
    late: bool = False
    at: float = field(default_factory=lambda: time.time())
    pushed_to: list[str] = field(default_factory=list)
    push_failures: int = 0
    push_fault: str = ""
    proposes: bool = False
    """Its thread stopped for approval."""


def post(run: Run, item: Item, *, push: bool = True) -> bool:
    """False if an item with this id has ever been posted."""
    if first := store.claim(run, f"item/{item.id}", item.at):
        push_at = item.at if push else None
        run("INSERT INTO waiting VALUES (?, ?, ?, ?)", item.id, item.at, push_at, store.dump(asdict(item)))
        alarm.wake(PUSH_JOB)
    return first


def replace(run: Run, item: Item, *, push: bool = True) -> None:
    """It takes the place of the earlier items of its source and kind, so that copies do not pile up."""
    earlier = [each for each in items(run) if item.source and (each.source, each.kind) == (item.source, item.kind)]
    # A push that is still owed, as in quiet hours, is not lost with its item.
    owed = {each.id for each in to_push(run, math.inf)}
    if post(run, item, push=push or any(each.id in owed for each in earlier)):
        for each in earlier:
            dismiss(run, each.id)


def items(run: Run) -> list[Item]:
    """The newest first."""
    return _read(run("SELECT record FROM waiting ORDER BY at DESC, id"))


def find(run: Run, id: str) -> Item | None:
    return next(iter(_read(run("SELECT record FROM waiting WHERE id = ?", id))), None)


def dismiss(run: Run, id: str) -> None:
    run("DELETE FROM waiting WHERE id = ?", id)


def dismiss_from(run: Run, source: str, kind: Kind) -> None:
    for item in items(run):
        if (item.source, item.kind) == (source, kind):
            dismiss(run, item.id)


def to_push(run: Run, now: float) -> list[Item]:
    return _read(run("SELECT record FROM waiting WHERE push_at <= ? ORDER BY at, id", now))


def keep_push(run: Run, item: Item, again_at: float | None) -> None:
    run("UPDATE waiting SET push_at = ?, record = ? WHERE id = ?", again_at, store.dump(asdict(item)), item.id)


def _read(rows: list[tuple]) -> list[Item]:
    return [Item(**json.loads(record)) for (record,) in rows]
