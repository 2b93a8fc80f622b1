"""What each folder holds, kept up to date by Graph's delta links. Deleting the file only costs a new listing."""

import sqlite3
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from staffroom.services.database import transaction
from staffroom.services.mail.store import Marks
from staffroom.services.microsoft import Graph, readable
from staffroom.services.vendor_api import Json, Refused, segment

FORMAT = 1
FIELDS = "receivedDateTime,isRead,flag,isDraft,changeKey"
PAGES_AT_ONCE = 3
_TABLES = """
CREATE TABLE folders (folder TEXT PRIMARY KEY, link TEXT, stamp TEXT, unlisted INTEGER, birth TEXT);
CREATE TABLE mails (
    number INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT, id TEXT, key TEXT, received INTEGER, marks INTEGER,
    doubted INTEGER, UNIQUE (folder, id))
"""


class Key(NamedTuple):
    received: int
    id: str
    edition: str
    """Only a draft has one, since only a draft's text changes under the same id."""

    @classmethod
    def of(cls, message: Json) -> Key:
        received = int(datetime.fromisoformat(message["receivedDateTime"]).timestamp())
        return cls(received, message["id"], message["changeKey"] if message.get("isDraft") else "")

    @classmethod
    def read(cls, key: str) -> Key:
        received, id, edition = key.split(" ")
        return cls(int(received), id, edition)

    def __str__(self) -> str:
        return f"{self.received} {self.id} {self.edition}"


class Listings:
    """A folder is given by its id."""

    def __init__(self, graph: Graph, path: Path) -> None:
        self._graph, self._path = graph, path

    def advance(self, folder: str) -> None:
        """A few pages, newest mail first, so that a large folder does not hold up the first answer."""
        for _ in range(PAGES_AT_ONCE):
            link = self._state(folder)[0]
            try:
                page = self._page(folder, link)
            except Refused as error:
                if not (link and (error.status == 410 or "syncstate" in error.reason.lower())):
                    raise
                with self._open() as db:
                    db.execute("UPDATE folders SET link = '', unlisted = 1 WHERE folder = ?", (folder,))
                continue
            with readable():
                total = self._total(folder) if "@odata.nextLink" in page else 0
                self._take(folder, link, page, total)
            if "@odata.deltaLink" in page:
                return

    def stamp(self, folder: str) -> str:
        return self._state(folder)[1]

    def unlisted(self, folder: str) -> int:
        return self._state(folder)[2]

    def marks(self, folder: str) -> dict[str, Marks]:
        with self._open() as db:
            rows = db.execute("SELECT key, marks FROM mails WHERE folder = ? ORDER BY received, number", (folder,))
            return {key: Marks(marks) for key, marks in rows}

    def first_seen_after(self, folder: str, position: str, since: float) -> tuple[list[str], str]:
        """The keys of mail received from `since` on that was not listed at `position`, and the position now."""
        birth = self._state(folder)[3]
        after = int(position.partition(":")[2]) if position.startswith(f"{birth}:") else 0
        with self._open() as db:
            wanted = "SELECT number, key FROM mails WHERE folder = ? AND number > ? AND received >= ?"
            rows = dict(db.execute(wanted, (folder, after, int(since))))
        return list(rows.values()), f"{birth}:{max(rows, default=after)}"

    def _page(self, folder: str, link: str) -> Json:
        first = {"$select": FIELDS, "$orderby": "receivedDateTime desc"}
        path = link or f"me/mailFolders/{segment(folder)}/messages/delta"
        size = {"Prefer": 'IdType="ImmutableId", odata.maxpagesize=500'}
        return self._graph.json("GET", path, params=None if link else first, headers=size)

    def _total(self, folder: str) -> int:
        about = self._graph.json("GET", f"me/mailFolders/{segment(folder)}", params={"$select": "totalItemCount"})
        return int(about["totalItemCount"])

    def _take(self, folder: str, link: str, page: Json, total: int) -> None:
        with self._open() as db:
            # Another thread or process may have taken this page, and later ones.
            if not db.execute("SELECT 1 FROM folders WHERE folder = ? AND link = ?", (folder, link)).fetchone():
                return
            before = db.total_changes
            if not link:
                db.execute("UPDATE mails SET doubted = 1 WHERE folder = ?", (folder,))
            # Mails of one second keep their order.
            for message in reversed(_merged(page["value"])):
                _put(db, folder, message)
            if not (following := page.get("@odata.nextLink")):
                db.execute("DELETE FROM mails WHERE folder = ? AND doubted", (folder,))
            if db.total_changes > before:
                db.execute("UPDATE folders SET stamp = ? WHERE folder = ?", (uuid4().hex, folder))
            counted = "SELECT count(*) FROM mails WHERE folder = ? AND NOT doubted"
            left = max(1, total - db.execute(counted, (folder,)).fetchone()[0]) if following else 0
            row = (following or page["@odata.deltaLink"], left, folder)
            db.execute("UPDATE folders SET link = ?, unlisted = ? WHERE folder = ?", row)

    def _state(self, folder: str) -> tuple[str, str, int, str]:
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO folders VALUES (?1, '', ?2, 1, ?2)", (folder, uuid4().hex))
            wanted = "SELECT link, stamp, unlisted, birth FROM folders WHERE folder = ?"
            link, stamp, unlisted, birth = db.execute(wanted, (folder,)).fetchone()
        return link, stamp, unlisted, birth

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self._path, _TABLES, FORMAT, is_cache=True)


def _merged(messages: list[Json]) -> list[Json]:
    """A page may tell of one mail several times, each time with only some of its fields."""
    found: dict[str, Json] = {}
    for each in messages:
        earlier = found.get(each["id"], {})
        found[each["id"]] = each if "@removed" in earlier else earlier | each
    return list(found.values())


def _put(db: sqlite3.Connection, folder: str, message: Json) -> None:
    place = (folder, message["id"])
    if "@removed" in message:
        db.execute("DELETE FROM mails WHERE folder = ? AND id = ?", place)
        return
    key, marks = db.execute("SELECT key, marks FROM mails WHERE folder = ? AND id = ?", place).fetchone() or ("", 0)
    if "isRead" in message:
        marks = marks & ~Marks.UNREAD | Marks.UNREAD * (not message["isRead"])
    if "flag" in message:
        marks = marks & ~Marks.FLAGGED | Marks.FLAGGED * ((message["flag"] or {}).get("flagStatus") == "flagged")
    if key := str(Key.of(message)) if message.get("receivedDateTime") else key:
        db.execute(
            """INSERT INTO mails VALUES (NULL, ?, ?, ?3, ?4, ?5, 0)
            ON CONFLICT DO UPDATE SET key = ?3, received = ?4, marks = ?5, doubted = 0""",
            (*place, key, Key.read(key).received, int(marks)),
        )
