"""What a Maildir, an IMAP account and an Outlook mailbox have in common."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntFlag
from typing import NamedTuple, Protocol, runtime_checkable

from staffroom.errors import ServiceError
from staffroom.services.mail.folders import Role


class Marks(IntFlag):
    UNREAD = 1
    FLAGGED = 2
    ANSWERED = 4


class Place(NamedTuple):
    folder: str
    key: str


class Preview(NamedTuple):
    key: str
    raw: bytes
    arrived: float
    first_id: str = ""
    """The id that it was imported under."""
    further: bytes = b""
    """More of the mail than `raw`, where that ends inside a document. The id is still made from `raw`."""


class FolderClosed(ServiceError):
    """One folder cannot be read, and the others may be."""


class Store(Protocol):
    stamp_misses_flags: bool
    downloaded: int
    daily_bytes: float
    """How much indexing may download in 24 hours."""

    def folders(self) -> Mapping[str, str]:
        """The role of each folder, by name. A folder with no role has an empty one."""

    def stamp(self, folder: str) -> str:
        """Changes when the folder does. Empty where that cannot be told."""

    def listing(self, folder: str, known: Mapping[str, Marks], exact_flags: bool) -> dict[str, Marks]:
        """Each mail's marks, by key, oldest first. `known` is an earlier listing, or part of one."""

    def batch_size(self, folder: str, keys: Sequence[str]) -> int:
        """How many of the last keys to index in one go."""

    def fingerprints(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        """Equal for copies of one mail, and cheap to get. Empty unless the store shows most mail in two folders."""

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        """Leaves out what cannot be fetched."""

    def indexed_part(self, raw: bytes) -> bytes:
        """What `previews` gives of this mail. Its id is made from that."""

    def fetch(self, place: Place) -> bytes | None: ...

    def add(self, role: Role, raw: bytes) -> bytes | None:
        """Returns the mail as it is kept, if the store writes it anew."""

    def remove(self, place: Place) -> None: ...

    def title(self, folder: str) -> str:
        """Its name as the user's mail program shows it, with a slash before a subfolder."""

    def make_folder(self, title: str) -> str:
        """Returns its name."""

    def mark(self, folder: str, keys: Sequence[str], on: Marks, off: Marks) -> list[str]:
        """Returns the mails' keys from now on."""

    def move(self, folder: str, keys: Sequence[str], target: str) -> None: ...


@runtime_checkable
class Paged(Protocol):
    """A store that lists a large folder a part at a time, and whose keys do not rise as mail comes."""

    def unlisted(self, folder: str) -> int:
        """About how many mails the last listing lacks. The next one goes further."""

    def arrived(self, folder: str, position: str, since: float) -> tuple[list[str], str]:
        """The keys of mail received from `since` on that has come after `position`, and the position now."""


def check_format(found: str, readable: int, where: object) -> None:
    if found != str(readable):
        raise ServiceError(
            f"{where} has format {found}, and this Staffroom reads format {readable}. Upgrade Staffroom."
        )
