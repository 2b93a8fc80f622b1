"""What a Maildir and an IMAP account have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from staffroom.errors import ServiceError

FORMAT = 1

Role = Literal["inbox", "sent", "drafts", "archive"]
DISCARDED = ("junk", "trash")

_NAMES = {
    "inbox": ("inbox", "收件箱"),
    "sent": ("sent", "sent items", "sent messages", "sent mail", "已发送", "已发送邮件", "寄件備份"),
    "drafts": ("drafts", "draft", "草稿箱", "草稿"),
    "archive": ("archive", "archives", "归档", "存档"),
    "junk": ("junk", "junk mail", "junk email", "junk e-mail", "spam", "bulk", "bulk mail", "垃圾邮件", "病毒文件夹"),
    "trash": ("trash", "deleted items", "deleted messages", "已删除", "已删除邮件", "垃圾箱", "回收站"),
}


class Place(NamedTuple):
    folder: str
    key: str


class Preview(NamedTuple):
    key: str
    raw: bytes
    arrived: float


class FolderClosed(ServiceError):
    """One folder cannot be read, and the others may be."""


class Store(Protocol):
    batch: int
    stamp_misses_flags: bool

    def folders(self) -> Mapping[str, str]:
        """The role of each folder worth searching, by name. A folder with no role has an empty one."""

    def stamp(self, folder: str) -> str:
        """Changes when the folder does. Empty where that cannot be told."""

    def listing(self, folder: str, known: Mapping[str, bool], exact_flags: bool) -> dict[str, bool]:
        """Whether each mail is unread, by key, oldest first. `known` is an earlier listing, or part of one."""

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        """Leaves out what cannot be fetched."""

    def indexed_part(self, raw: bytes) -> bytes:
        """What `previews` gives of this mail. Its id is made from that."""

    def fetch(self, place: Place) -> bytes | None: ...

    def add(self, role: Role, raw: bytes) -> None: ...

    def remove(self, place: Place) -> None: ...

    def file(self, place: Place, *, read: bool, archive: bool) -> None: ...


def role_by_name(name: str) -> str:
    return next((role for role, names in _NAMES.items() if name.lower() in names), "")


def is_discarded(name: str, separator: str) -> bool:
    """A deleted folder is moved, with its mail, to below Trash."""
    return role_by_name(name.partition(separator)[0] if separator else name) in DISCARDED


def check_format(found: str, where: object) -> None:
    if found != str(FORMAT):
        raise ServiceError(f"{where} has format {found}, and this Staffroom reads format {FORMAT}. Upgrade Staffroom.")
