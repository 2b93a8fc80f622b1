"""What the local folder, a CalDAV collection and a subscription have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError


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
    tag: str
    """While this stays the same, nothing has changed. Empty if the source cannot tell."""
    writable: bool
    addresses: frozenset[str]
    """What the server knows the user by: mail addresses and paths."""
    schedules: bool
    """Whether it is a server that itself tells attendees and organisers of a change (RFC 6638)."""

    def versions(self) -> dict[str, str]: ...

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]: ...

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        """Write, or delete if `data` is None, only if the document still has `version` (None: it does not exist).

        With `reply`, a server that schedules tells the organiser when the user deletes their copy.
        """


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
