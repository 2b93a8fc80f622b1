"""What the local folder, a CalDAV collection and a subscription have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from staffroom.errors import BadInput, ServiceError


@dataclass(frozen=True)
class Document:
    """One iCalendar text: a file, a resource on a server, or a feed."""

    address: str
    version: str
    data: bytes
    failure: str = ""


class Source(Protocol):
    key: str
    """Stands for the calendar in the index. It holds no secret."""
    name: str
    tag: str
    """While this stays the same, nothing has changed. Empty if the source cannot tell."""
    writable: bool
    schedules_for: frozenset[str]
    """The user's addresses, if this is a server that mails their attendees itself."""

    def versions(self) -> dict[str, str]: ...

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]: ...

    def save(self, address: str, data: bytes | None, version: str | None) -> None:
        """Write, or delete if `data` is None, only if the document still has `version` (None: it does not exist)."""


def changed_elsewhere() -> ServiceError:
    return ServiceError("The event was changed elsewhere after it was read, so it was left as it is. Look at it again.")


def read_only(name: str) -> BadInput:
    return BadInput(f"The calendar {name} is read-only here. Change the event in the program that owns it.")
