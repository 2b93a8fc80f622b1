"""The local store: a Maildir++ that other mail programs can open."""

import math
import os
import re
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from staffroom.accounts import accounts
from staffroom.errors import BadInput
from staffroom.services.mail.folders import Role, is_discarded, role_by_name
from staffroom.services.mail.message import MOST_BYTES
from staffroom.services.mail.store import Marks, Place, Preview, check_format

FORMAT = 1

_FOLDERS = {"inbox": "."} | {role: f".{role.title()}" for role in ("sent", "drafts", "archive", "junk", "trash")}
# Windows allows no colon in a file name.
_FLAGS = "!2," if os.name == "nt" else ":2,"
_IMPORTED = re.compile(r"(?:new|cur)/([0-9a-f]{12})\.import")
_LETTERS = {Marks.UNREAD: "S", Marks.FLAGGED: "F", Marks.ANSWERED: "R"}
_BATCH_MAILS, _BATCH_BYTES = 500, 10_000_000


class Maildir:
    """A key is a file's path within its folder, so a change of flags shows as one mail gone and one come."""

    stamp_misses_flags = False
    downloaded = 0
    daily_bytes = math.inf

    def __init__(self) -> None:
        self.root = accounts().folder("mail")
        marker = self.root / "staffroom-format"
        if not marker.exists():
            for folder in _FOLDERS.values():
                self._make(folder)
            self._write(marker, f"{FORMAT}\n".encode(), durable=True)
        check_format(marker.read_text().strip(), FORMAT, self.root)

    def folders(self) -> dict[str, str]:
        names = (name for name in sorted(os.listdir(self.root)) if name[0] == "." and not _is_below_bin(name))
        # Every search comes through here and `stamp`, where pathlib would take a fifth of its time.
        found = {name: role_by_name(name[1:]) for name in names if os.path.isdir(f"{self.root}/{name}/cur")}
        return {".": "inbox"} | found

    def stamp(self, folder: str) -> str:
        times = [os.stat(f"{self.root}/{folder}/{part}").st_mtime_ns for part in ("new", "cur")]
        # A second change within one tick of the file system's clock would leave the time as it is.
        tick = 20_000_000 if max(times) % 1_000_000_000 else 2_000_000_000
        return str(times) if time.time_ns() - max(times) > tick else ""

    def listing(self, folder: str, known: Mapping[str, Marks], exact_flags: bool) -> dict[str, Marks]:
        return {
            f"{part}/{name}": _marks(flags)
            for part in ("cur", "new")
            for name in sorted(os.listdir(self.root / folder / part))
            if not name.startswith(".") and "T" not in (flags := name.partition(_FLAGS)[2])
        }

    def batch_size(self, folder: str, keys: Sequence[str]) -> int:
        size = 0
        for count, key in enumerate(reversed(keys[-_BATCH_MAILS:]), 1):
            with suppress(OSError):
                size += (self.root / folder / key).stat().st_size
            if size > _BATCH_BYTES:
                return count
        return _BATCH_MAILS

    def fingerprints(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        return {}

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        for key in keys:
            path = self.root / folder / key
            try:
                status = path.stat()
                with path.open("rb") as file:
                    raw = file.read(min(status.st_size, MOST_BYTES + 1))
            except OSError:
                continue
            yield Preview(key, raw, status.st_mtime, named[1] if (named := _IMPORTED.match(key)) else "")

    def indexed_part(self, raw: bytes) -> bytes:
        return raw

    def fetch(self, place: Place) -> bytes | None:
        return next((preview.raw for preview in self.previews(place.folder, [place.key])), None)

    def add(self, role: Role, raw: bytes) -> None:
        name = f"{int(time.time())}.{uuid.uuid4().hex}.staffroom{_FLAGS}{'DS' if role == 'drafts' else 'S'}"
        self._write(self.root / _FOLDERS[role] / "cur" / name, raw.replace(b"\r\n", b"\n"), durable=True)

    def deliver(self, mail_id: str, raw: bytes, unread: bool, role: str = "inbox") -> Place | None:
        """None if that folder has it already. Named by its id, so two imports at once write one file."""
        flags = "DS" if role == "drafts" else "S"
        name = f"new/{mail_id}.import" if unread else f"cur/{mail_id}.import{_FLAGS}{flags}"
        path = self.root / _FOLDERS[role] / name
        if path.exists():
            return None
        if not path.parent.exists():
            self._make(_FOLDERS[role])
        self._write(path, raw, durable=False)
        return Place(_FOLDERS[role], name)

    def remove(self, place: Place) -> None:
        (self.root / place.folder / place.key).unlink(missing_ok=True)

    def title(self, folder: str) -> str:
        return folder[1:].replace(".", "/") or "Inbox"

    def make_folder(self, title: str) -> str:
        if re.search(r'[.\\:*?"<>|]', title):
            raise BadInput('The name of a local folder cannot hold any of . \\ : * ? " < > |')
        self._make(name := "." + title.replace("/", "."))
        return name

    def mark(self, folder: str, keys: Sequence[str], on: Marks, off: Marks) -> list[str]:
        renamed = []
        for key in keys:
            name, _, flags = key.partition("/")[2].partition(_FLAGS)
            present = (_marks(flags) & ~off | on) ^ Marks.UNREAD
            letters = set(flags) - set(_LETTERS.values()) | {_LETTERS[mark] for mark in present}
            renamed.append(f"cur/{name}{_FLAGS}{''.join(sorted(letters))}")
            (self.root / folder / key).rename(self.root / folder / renamed[-1])
        return renamed

    def move(self, folder: str, keys: Sequence[str], target: str) -> None:
        for key in keys:
            path = self.root / target / key
            # Two folders may use one name for different mails.
            if path.exists():
                path = path.with_name(f"{uuid.uuid4().hex}.{path.name}")
            (self.root / folder / key).rename(path)

    def _make(self, folder: str) -> None:
        for part in ("", "tmp", "new", "cur"):
            (self.root / folder / part).mkdir(mode=0o700, exist_ok=True)

    def _write(self, path: Path, data: bytes, *, durable: bool) -> None:
        descriptor, unfinished = tempfile.mkstemp(dir=self.root / "tmp")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file)
            os.replace(unfinished, path)
        except OSError:
            os.unlink(unfinished)
            raise


def holds_mail() -> bool:
    root = accounts().folder("mail")
    folders = [root, *(root / name for name in os.listdir(root) if name.startswith("."))]
    for path in (folder / part for folder in folders for part in ("cur", "new")):
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as files:
            if next(files, None):
                return True
    return False


@cache
def _marks(flags: str) -> Marks:
    return Marks(sum(mark for mark, letter in _LETTERS.items() if letter in flags)) ^ Marks.UNREAD


def _is_below_bin(name: str) -> bool:
    return "." in name[1:] and is_discarded(name[1:], ".")
