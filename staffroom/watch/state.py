"""Whether the inbox is watched, and the mail in hand. It is kept with the reminders, and shares their transactions."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Literal

from staffroom.database import Run
from staffroom.later import store

Kind = Literal["answer", "know", "ignore"]
LISTEN_JOB, SORT_JOB = "inbox", "inbox-sorting"
ANSWER_ITEM = "answer/"
_REMEMBERED = 200
_SHORTEST_WAIT, _LONGEST_WAIT = 60, 900


@dataclass(frozen=True)
class Watch:
    drafts: bool
    language: str
    approved: float = field(default_factory=lambda: time.time())


@dataclass
class NewMail:
    id: str
    folder: str
    key: str
    noticed: float = field(default_factory=lambda: time.time())
    not_before: float = 0
    failures: int = 0
    kind: Kind | None = None
    """None until it is sorted."""
    by: str = ""
    """What sorted it: `code`, `model`, `nobody` or a rule's id."""
    filing_rule: str = ""
    meeting: str = ""
    """If it asks to meet: the first day that it has in mind, in ISO form."""
    round: int = 0
    """How often the user has had it sorted again."""
    mailbox: str = ""
    """The name of the one that it came into, where that is known."""

    def postpone(self) -> None:
        """The longer it has waited, the longer the pause."""
        now = time.time()
        self.not_before = now + min(max(now - self.noticed, _SHORTEST_WAIT), _LONGEST_WAIT)


@dataclass(frozen=True)
class Sorted:
    id: str
    sender: str
    author: str
    subject: str
    kind: Kind
    by: str
    filed: bool
    round: int

    @property
    def item_id(self) -> str:
        """Of what waits for the user, if it needs an answer."""
        return f"{ANSWER_ITEM}{self.id}/{self.round}"


def watch(run: Run) -> Watch | None:
    return Watch(**found) if (found := store.note(run, "watch")) else None


def keep_watch(run: Run, new: Watch | None) -> None:
    store.keep_note(run, "watch", asdict(new) if new else None)
    if not new:
        _keep_queue(run, [])


def queue(run: Run) -> list[NewMail]:
    """Oldest first."""
    return [NewMail(**each) for each in store.note(run, "watch-queue", [])]


def due(run: Run) -> list[NewMail]:
    now = time.time()
    return [mail for mail in queue(run) if mail.not_before <= now]


def add(run: Run, mails: Iterable[NewMail]) -> None:
    _keep_queue(run, {mail.id: mail for mail in [*queue(run), *mails]}.values())


def update(run: Run, mails: Iterable[NewMail]) -> None:
    """What has left the queue meanwhile, or been corrected, stays so."""
    changed = {(mail.id, mail.round): mail for mail in mails}
    _keep_queue(run, [changed.get((mail.id, mail.round), mail) for mail in queue(run)])


def remove(run: Run, mails: Iterable[NewMail]) -> None:
    gone = {(mail.id, mail.round) for mail in mails}
    _keep_queue(run, [mail for mail in queue(run) if (mail.id, mail.round) not in gone])


def _keep_queue(run: Run, mails: Iterable[NewMail]) -> None:
    store.keep_note(run, "watch-queue", list(map(vars, mails)))


def history(run: Run) -> list[Sorted]:
    """The latest first."""
    return [Sorted(**each) for each in store.note(run, "watch-history", [])]


def remember(run: Run, mails: list[Sorted]) -> None:
    ids = {mail.id for mail in mails}
    kept = [*reversed(mails), *(mail for mail in history(run) if mail.id not in ids)]
    store.keep_note(run, "watch-history", list(map(vars, kept[:_REMEMBERED])))
