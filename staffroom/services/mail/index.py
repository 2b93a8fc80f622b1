"""A SQLite index of one store. It holds nothing that cannot be made again from the mail."""

import json
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import schema, words
from staffroom.services.mail.address import Person
from staffroom.services.mail.entry import Copy, Entry, Rows
from staffroom.services.mail.folders import EVERYTHING
from staffroom.services.mail.message import Mail
from staffroom.services.mail.query import Query
from staffroom.services.mail.store import Place, Preview

# A mail's number starts with its date. FTS5 yields matches in order of number, so a search stops at its last hit
# and never sorts, however common the word.
_PER_SECOND = 1 << 20

_COPIES = "FROM places JOIN folders ON name = folder WHERE mail"
_STANDING = (
    f"iif(standing = 'placed' OR EXISTS (SELECT 1 {_COPIES} = number AND role != 'archive'), 'placed', standing)"
)


class Arrival(NamedTuple):
    place: Place
    unread: bool
    rows: Rows | None
    problem: str | None = None
    first_id: str = ""
    fingerprint: str | None = None

    @classmethod
    def of(cls, folder: str, preview: Preview, unread: bool, fingerprint: str | None = None) -> "Arrival":
        place = Place(folder, preview.key)
        try:
            return cls(place, unread, Rows(Mail(preview.raw), preview.arrived), None, preview.first_id, fingerprint)
        except BadInput as error:
            return cls(place, unread, None, str(error))


@contextmanager
def open_index(path: Path) -> Iterator["Index"]:
    # Closing any descriptor of the file would drop the locks that other threads hold on it.
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            schema.prepare(db, path)
            yield Index(db)
    except sqlite3.DatabaseError as error:
        raise ServiceError(f"The mail index failed: {error}. It is safe to delete {path}; it is made again.") from None


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def stamps(self, roles: Mapping[str, str]) -> dict[str, str]:
        """Takes in the store's folders, and gives the stamp at which each was last complete."""
        stored = dict(self._db.execute("SELECT name, role FROM folders"))
        if stored != roles:
            with self._transaction():
                for name in stored.keys() - roles.keys():
                    self._drop(name, self.listing(name))
                self._db.execute("DELETE FROM folders")
                self._db.executemany("INSERT INTO folders VALUES (?, ?, '')", roles.items())
        return dict(self._db.execute("SELECT name, stamp FROM folders"))

    def set_stamp(self, folder: str, stamp: str) -> None:
        self._db.execute("UPDATE folders SET stamp = ?1 WHERE name = ?2 AND stamp != ?1", (stamp, folder))

    def listing(self, folder: str) -> dict[str, bool]:
        return dict(self._db.execute("SELECT key, unread FROM places WHERE folder = ?", (folder,)))

    def holds(self, place: Place) -> bool:
        return bool(self._db.execute("SELECT 1 FROM places WHERE folder = ? AND key = ?", place).fetchone())

    def update(self, folder: str, gone: Iterable[str], unread: Mapping[str, bool]) -> None:
        with self._transaction():
            self._drop(folder, gone)
            changes = [(value, folder, key) for key, value in unread.items()]
            self._db.executemany("UPDATE places SET unread = ? WHERE folder = ? AND key = ?", changes)

    def add(self, arrivals: list[Arrival]) -> None:
        """They are fetched and parsed beforehand, so that the write lock is held only briefly."""
        with self._transaction():
            for arrival in arrivals:
                self._put(arrival, self._insert(arrival.rows) if arrival.rows else None)

    def add_copies(self, folder: str, fingerprints: Mapping[str, str], unread: Mapping[str, bool]) -> None:
        """Adds those that are indexed already in another folder."""
        with self._transaction():
            for key, fingerprint in fingerprints.items():
                sql = "SELECT mail FROM places WHERE fingerprint = ? AND folder != ?"
                if twin := self._db.execute(sql, (fingerprint, folder)).fetchone():
                    self._put(Arrival(Place(folder, key), unread[key], None, fingerprint=fingerprint), twin[0])

    def search(self, query: Query, beginnings: bool = False) -> list[Entry]:
        """The newest matches, and one more than the limit where there is one."""
        match, barred = query.match(beginnings), query.barred()
        if match:
            source = "SELECT rowid AS n FROM texts WHERE texts MATCH :match"
        elif query.wanted:
            return []
        elif query.unread:
            source = "SELECT mail AS n FROM places WHERE unread"
        else:
            source = "SELECT number AS n FROM mails WHERE 1"
        values: dict[str, object] = {"match": match, "barred": barred, "unread": query.unread, "role": query.role}
        values |= {"files": query.has_attachment, "limit": query.limit + 1}
        bounds = {}
        for name, test, moment in (("since", ">=", query.since), ("before", "<", query.before)):
            if moment:
                source += f" AND n {test} :{name}"
                bounds[name] = math.ceil(moment.timestamp()) * _PER_SECOND
        copy = f"SELECT 1 {_COPIES} = n AND unread = coalesce(:unread, unread) AND"
        placed = f"EXISTS ({copy} role = coalesce(:role, role))"
        if query.role == "archive":
            elsewhere = f"SELECT 1 {_COPIES} = n AND role IN ('inbox', 'sent', 'drafts')"
            placed += f" OR EXISTS ({copy} role = '{EVERYTHING}') AND NOT EXISTS ({elsewhere})"
        tests = [placed, f"SELECT {_STANDING} != 'discarded' AND files >= :files FROM mails WHERE number = n"]
        tests += ["n NOT IN (SELECT rowid FROM texts WHERE texts MATCH :barred)"] * bool(barred)
        wanted = " AND ".join(f"({test})" for test in tests)
        sql = f"SELECT DISTINCT n FROM ({source}) WHERE {wanted} ORDER BY n DESC LIMIT :limit"
        numbers = self._db.execute(sql, values | bounds).fetchall()
        return [entry for (number,) in numbers for entry in self._entries("number", number)]

    def find(self, mail_id: str) -> Entry | None:
        current = self._db.execute("SELECT id FROM first_ids WHERE first = ?", (mail_id,)).fetchone()
        return next(self._entries("id", current[0] if current else mail_id), None)

    def former_places(self, mail_id: str) -> dict[Place, bool]:
        """Where an older index had this mail, and whether unread, if it has not been indexed again yet."""
        rows = self._db.execute("SELECT folder, key, unread FROM former_places WHERE id = ?", (mail_id,))
        return {Place(folder, key): bool(unread) for folder, key, unread in rows}

    def has_sent(self, message_id: str) -> bool:
        return any(entry.places("sent") for entry in self._entries("message_id", message_id))

    def people(self, fragment: str, standing: str = "placed") -> list[Person]:
        """Those in past mail whose name or address holds `fragment`, the most frequent first. Drafts do not count."""
        rows = self._db.execute(
            f"SELECT people.name, address FROM people WHERE instr(folded, ?)"
            f" AND NOT EXISTS (SELECT 1 {_COPIES} = people.mail AND role = 'drafts')"
            f" AND (SELECT {_STANDING} FROM mails WHERE number = people.mail) = ?"
            " GROUP BY 1, 2 ORDER BY people.name = '', count(*) DESC",
            (words.fold(fragment), standing),
        )
        return [Person(*row) for row in rows]

    def problems(self) -> list[str]:
        rows = self._db.execute(f"SELECT folder, key, problem {_COPIES} IS NULL")
        return [f"{folder}/{key}: {problem}" for folder, key, problem in rows]

    def count_download(self, size: int) -> None:
        sql = "INSERT INTO downloads VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2"
        self._db.execute(sql, (int(time.time() / 3600), size))

    def downloaded_in_a_day(self) -> float:
        sql = "SELECT total(bytes) FROM downloads WHERE hour >= ?"
        return float(self._db.execute(sql, (int(time.time() / 3600) - 24,)).fetchone()[0])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _entries(self, column: str, value: object) -> Iterator[Entry]:
        shown_id = "coalesce((SELECT min(first) FROM first_ids WHERE first_ids.id = mails.id), id)"
        sql = f"SELECT number, {shown_id}, subject, sender, details FROM mails WHERE {column} = ?"
        for number, mail_id, subject, sender, details in self._db.execute(sql, (value,)).fetchall():
            rows = self._db.execute(f"SELECT folder, key, role, unread {_COPIES} = ?", (number,))
            if copies := [Copy(Place(folder, key), role, bool(unread)) for folder, key, role, unread in rows]:
                date = datetime.fromtimestamp(number // _PER_SECOND, UTC)
                yield Entry(mail_id, subject, sender, date, json.loads(details), copies)

    def _put(self, arrival: Arrival, number: int | None) -> None:
        values = (*arrival.place, number, arrival.unread, arrival.problem, arrival.fingerprint)
        self._db.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?)", values)
        former = self._db.execute("DELETE FROM former_places WHERE folder = ? AND key = ? RETURNING id", arrival.place)
        if first := next(iter(former.fetchall()), [arrival.first_id])[0]:
            sql = "INSERT OR IGNORE INTO first_ids SELECT ?1, id FROM mails WHERE number = ?2 AND id != ?1"
            self._db.execute(sql, (first, number))

    def _insert(self, rows: Rows) -> int:
        if found := self._db.execute("SELECT number FROM mails WHERE id = ?", (rows.id,)).fetchone():
            return int(found[0])
        first = rows.second * _PER_SECOND
        free = "SELECT coalesce(max(number) + 1, ?1) FROM mails WHERE number >= ?1 AND number < ?2"
        number: int = self._db.execute(free, (first, first + _PER_SECOND)).fetchone()[0]
        self._db.execute("INSERT INTO mails VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *rows.mail))
        sql = "INSERT INTO texts (rowid, sender, recipients, subject, files, body) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.execute(sql, (number, *rows.texts))
        self._db.executemany("INSERT INTO people VALUES (?, ?, ?, ?)", [(number, *row) for row in rows.people])
        return number

    def _drop(self, folder: str, keys: Iterable[str]) -> None:
        for key in keys:
            sql = "DELETE FROM places WHERE folder = ? AND key = ? RETURNING mail"
            for mail in self._db.execute(sql, (folder, key)).fetchall():
                if not self._db.execute("SELECT 1 FROM places WHERE mail = ?", mail).fetchone():
                    for table, column in (("mails", "number"), ("texts", "rowid"), ("people", "mail")):
                        self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", mail)
