"""What the local folder, a calendar on a server and a subscription have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol, runtime_checkable

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar.times import Moment, Span

Telling = Literal["answer", "cancellation", "change"]


@dataclass(frozen=True)
class Document:
    """One iCalendar text: a file, a resource on a server, or a feed."""

    address: str
    version: str
    data: bytes | None
    """None if it is not there after all."""
    failure: str = ""


class Source(Protocol):
    key: str
    """Stands for the calendar in the index. It holds no secret."""
    name: str
    account: Account
    """Whose it is. The local folder's has no name."""
    writable: bool
    addresses: frozenset[str]
    """What the server knows the user by: mail addresses and paths."""
    schedules: bool
    """Whether it is a server that itself tells attendees and organisers of a change (RFC 6638)."""

    @property
    def tag(self) -> str:
        """While this stays the same, nothing has changed. Empty if the source cannot tell."""

    def versions(self) -> dict[str, str]: ...

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]: ...

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        """Write, or delete if `data` is None, only if the document still has `version` (None: it does not exist).

        `reply` is set if the user was shown that the server mails someone. Without it, a server that schedules does
        not tell the organiser when the user deletes their copy.
        """


@runtime_checkable
class KnowsOthers(Protocol):
    """A source whose server tells when other people are busy."""

    def busy_times(self, addresses: Sequence[str], span: Span) -> dict[str, list[Span]]:
        """Someone whom the server does not know, or may not tell of, is left out."""


@dataclass(frozen=True)
class Message:
    """What the user has the server tell the others of a change."""

    shown: bool = False
    """The user was shown that the server mails someone."""
    note: str = ""
    answer: str = ""
    """`accept`, `decline` or `tentative`, if the change is the user's answer."""
    slot: datetime | None = None
    """The one occurrence that it is about."""
    suggested: tuple[Moment, Moment] | None = None


@runtime_checkable
class WritesAllMail(Protocol):
    """A server with its own model of events. It rewrites what is saved, and we send no invitation to its meetings."""

    notes_go_with: tuple[Telling, ...]
    """Its mail that has room for the user's note. Beside any other, the note goes as an ordinary mail."""

    def check(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        """Raises BadInput for what the server cannot hold or say. Changes nothing."""

    def save_with(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        """Like `Source.save`."""

    def own_uid(self, mailed: str) -> str:
        """The UID that we know an event by, given the one in mail about it. Empty if it is not here."""


def has_server(account: Account) -> bool:
    return account.kind != "standard" or bool(account.caldav_url)


def changed_elsewhere() -> ServiceError:
    return ServiceError(
        say(
            "The event was changed elsewhere after it was read, so it was left as it is. Look at it again.",
            "该日程在读取后已在别处被修改，因此未做更改。请重新查看。",
        )
    )


def read_only(name: str) -> BadInput:
    return BadInput(
        say(
            f"The calendar {name} is read-only here. Change the event in the program that owns it.",
            f"日历 {name} 在这里是只读的，请在原来的程序中修改该日程。",
        )
    )
