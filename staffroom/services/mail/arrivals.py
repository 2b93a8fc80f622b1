"""Finds the mail that has come into the inbox since a bookmark. A mail may be found twice, but is never missed."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from staffroom.errors import BadInput
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.message import Mail
from staffroom.services.mail.store import Marks, Paged, Preview

_CLOCKS_DIFFER = 600
_LONGEST_DELAY = 3 * 86_400
_FILE_CLOCK_TICK = 0.02
_AT_ONCE = 50


@dataclass(frozen=True)
class Bookmark:
    account: str
    since: float
    """Mail that the store received earlier is old, even if it is moved into the inbox later."""
    position: str
    """On IMAP, the last mail's key. In a Maildir, the time of the last look."""


class Arrivals:
    def __init__(self, box: Mailbox) -> None:
        self._box, self._store, self.mailbox = box, box.store, box.name
        self.folder = next((name for name, role in self._store.folders().items() if role == "inbox"), "INBOX")
        self._listing: dict[str, Marks] = {}

    def bookmark(self) -> Bookmark:
        """All that is in the inbox now comes before it."""
        if isinstance(self._store, Maildir):
            time.sleep(_FILE_CLOCK_TICK)
            now = _file_time(self._store)
            return Bookmark(self._box.name, now, str(now))
        since = time.time() - _CLOCKS_DIFFER
        if isinstance(self._store, Paged):
            return Bookmark(self._box.name, since, self._store.arrived(self.folder, "", since)[1])
        return Bookmark(self._box.name, since, max(self._list(), key=_uid, default=""))

    def after(self, mark: Bookmark) -> tuple[dict[str, str], Bookmark]:
        """Each new mail's id by its key, oldest first, and the next bookmark. One that cannot be read has no id."""
        if isinstance(self._store, Maildir):
            position = str(_file_time(self._store))
            previews = self._store.previews(self.folder, _files_changed(self._store, mark))
        elif isinstance(self._store, Paged):
            keys, position = self._store.arrived(self.folder, mark.position, mark.since)
            previews = self._store.previews(self.folder, keys)
        else:
            position = max(self._list(), key=_uid, default=mark.position)
            previews = self._on_server(mark)
        found = [(each.arrived, each.key, _id(each)) for each in previews if each.arrived >= mark.since]
        found.sort(key=lambda each: each[0])
        return {key: id for _, key, id in found if id is not None}, replace(mark, position=position)

    def _list(self) -> dict[str, Marks]:
        self._listing = self._store.listing(self.folder, self._listing or self._box.index.listing(self.folder), False)
        return self._listing

    def _on_server(self, mark: Bookmark) -> Iterator[Preview]:
        validity = mark.position.partition(":")[0] + ":"
        renumbered = bool(mark.position) and not any(key.startswith(validity) for key in self._listing)
        keys = [key for key in self._listing if renumbered or not mark.position or _uid(key) > _uid(mark.position)]
        keys.sort(key=_uid, reverse=True)
        for start in range(0, len(keys), _AT_ONCE):
            previews = list(self._store.previews(self.folder, keys[start : start + _AT_ONCE]))
            yield from previews
            if renumbered and all(each.arrived < mark.since for each in previews):
                return


def _id(preview: Preview) -> str | None:
    """None for old mail that has just been imported."""
    try:
        mail = Mail(preview.raw)
        is_old = preview.first_id and mail.date and mail.date.timestamp() < time.time() - _LONGEST_DELAY
        return None if is_old else mail.id
    except BadInput:
        return ""


def _files_changed(store: Maildir, mark: Bookmark) -> list[str]:
    """A mail moves from `new` to `cur`, so in this order none can slip between the two listings."""
    keys = []
    for part in ("new", "cur"):
        for name in os.listdir(store.root / part):
            with suppress(FileNotFoundError):
                status = os.stat(f"{store.root}/{part}/{name}")
                # A file can be written a while before it is moved in.
                changed = max(status.st_mtime, status.st_ctime) >= float(mark.position) - 2
                if changed and status.st_mtime >= mark.since and not name.startswith("."):
                    keys.append(f"{part}/{name}")
    return keys


def _file_time(store: Maildir) -> float:
    """Now, by the clock that stamps its files."""
    with tempfile.TemporaryFile(dir=store.root / "tmp") as file:
        return os.fstat(file.fileno()).st_mtime


def _uid(key: str) -> int:
    return int(key.partition(":")[2])
