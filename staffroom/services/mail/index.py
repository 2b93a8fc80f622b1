"""A SQLite index of one store. It holds nothing that cannot be made again from the mail."""

import json
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import schema, words
from staffroom.services.mail.address import Person
from staffroom.services.mail.conversations import Conversations
from staffroom.services.mail.entry import Copy, Entry, Rows
from staffroom.services.mail.folders import EVERYTHING
from staffroom.services.mail.message import Mail
from staffroom.services.mail.query import Query
from staffroom.services.mail.schema import COPIES, LISTED, PER_SECOND, STANDING
from staffroom.services.mail.store import Marks, Place, Preview


class Arrival(NamedTuple):
    place: Place
    marks: Marks
    rows: Rows | None
    problem: str | None = None
    first_id: str = ""
    fingerprint: str | None = None

    @classmethod
    def of(cls, folder: str, preview: Preview, marks: Marks, fingerprint: str | None = None) -> Arrival:
        place = Place(folder, preview.key)
        try:
            rows = Rows(Mail(preview.raw), preview.arrived, preview.further)
            return cls(place, marks, rows, None, preview.first_id, fingerprint)
        except BadInput as error:
            return cls(place, marks, None, str(error))


@contextmanager
def open_index(path: Path, own_addresses: Sequence[str]) -> Iterator[Index]:
    # Closing any descriptor of the file would drop the locks that other threads hold on it.
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)) as db:
            schema.prepare(db, path)
            yield Index(db, own_addresses)
    except sqlite3.DatabaseError as error:
        raise ServiceError(f"The mail index failed: {error}. It is safe to delete {path}; it is made again.") from None


class Index:
    def __init__(self, db: sqlite3.Connection, own_addresses: Sequence[str]) -> None:
        self._db, self._conversations = db, Conversations(db, own_addresses)
        if self._conversations.has_other_owner():
            with self._transaction():
                self._conversations.take_owner()

    def stamps(self, roles: Mapping[str, str]) -> dict[str, str]:
        """Takes in the store's folders, and gives the stamp at which each was last complete."""
        stored = dict(self._db.execute("SELECT name, role FROM folders"))
        if stored != roles:
            with self._transaction():
                for name in stored.keys() - roles.keys():
                    self._drop(name, self.listing(name))
                self._db.execute("DELETE FROM folders")
                self._db.executemany("INSERT INTO folders VALUES (?, ?, '')", roles.items())
                if any(roles.get(name, role) != role for name, role in stored.items()):
                    self._conversations.settle_all()
        return dict(self._db.execute("SELECT name, stamp FROM folders"))

    def set_stamp(self, folder: str, stamp: str) -> None:
        self._db.execute("UPDATE folders SET stamp = ?1 WHERE name = ?2 AND stamp != ?1", (stamp, folder))

    def listing(self, folder: str) -> dict[str, Marks]:
        rows = self._db.execute("SELECT key, marks FROM places WHERE folder = ?", (folder,))
        return {key: Marks(marks) for key, marks in rows}

    def holds(self, place: Place) -> bool:
        return bool(self._db.execute("SELECT 1 FROM places WHERE folder = ? AND key = ?", place).fetchone())

    def update(self, folder: str, gone: Iterable[str], marks: Mapping[str, Marks]) -> None:
        with self._transaction():
            self._drop(folder, gone)
            changes = [(value, folder, key) for key, value in marks.items()]
            self._db.executemany("UPDATE places SET marks = ? WHERE folder = ? AND key = ?", changes)

    def add(self, arrivals: list[Arrival]) -> None:
        """They are fetched and parsed beforehand, so that the write lock is held only briefly."""
        with self._transaction():
            for arrival in arrivals:
                self._put(arrival, self._insert(arrival.rows) if arrival.rows else None)

    def add_copies(self, folder: str, fingerprints: Mapping[str, str], marks: Mapping[str, Marks]) -> None:
        """Adds those that are indexed already in another folder."""
        with self._transaction():
            for key, fingerprint in fingerprints.items():
                sql = "SELECT mail FROM places WHERE fingerprint = ? AND folder != ?"
                if twin := self._db.execute(sql, (fingerprint, folder)).fetchone():
                    self._put(Arrival(Place(folder, key), marks[key], None, fingerprint=fingerprint), twin[0])

    def search(self, query: Query, beginnings: bool = False) -> list[Entry]:
        """The newest matches, and one more than the limit where there is one."""
        match, barred = query.match(beginnings), query.barred()
        if match:
            source = "SELECT rowid AS n FROM texts WHERE texts MATCH :match"
        elif query.wanted:
            return []
        elif query.waiting_on:
            source = "SELECT mail AS n FROM ties WHERE waiting_on = :waiting_on"
        elif query.unread or query.flagged:
            source = f"SELECT mail AS n FROM places WHERE marks & {Marks.FLAGGED if query.flagged else Marks.UNREAD:d}"
        else:
            source = "SELECT number AS n FROM mails WHERE 1"
        values = vars(query) | {"match": match, "barred": barred, "limit": query.limit + 1}
        for name, test, moment in (("since", ">=", query.since), ("before", "<", query.before)):
            if moment:
                source += f" AND n {test} :{name}"
                values[name] = math.ceil(moment.timestamp()) * PER_SECOND
        copy = f"SELECT 1 {COPIES} = n AND marks & 1 = coalesce(:unread, marks & 1) AND marks & 2 >= :flagged AND"
        where = "folder = :folder" if query.folder else "role = :role" if query.role else LISTED
        placed = f"EXISTS ({copy} {where})"
        if query.role == "archive":
            elsewhere = f"SELECT 1 {COPIES} = n AND role IN ('inbox', 'sent', 'drafts')"
            placed += f" OR EXISTS ({copy} role = '{EVERYTHING}') AND NOT EXISTS ({elsewhere})"
        tests = [placed, f"SELECT {STANDING} != 'discarded' AND files >= :has_attachment FROM mails WHERE number = n"]
        tests += ["n NOT IN (SELECT rowid FROM texts WHERE texts MATCH :barred)"] * bool(barred)
        tests += ["SELECT waiting_on = :waiting_on FROM ties WHERE mail = n"] * bool(query.waiting_on)
        tests += ["SELECT json_extract(details, '$.bulk') = :bulk FROM mails WHERE number = n"] * (
            query.bulk is not None
        )
        wanted = " AND ".join(f"({test})" for test in tests)
        sql = f"SELECT DISTINCT n FROM ({source}) WHERE {wanted} ORDER BY n DESC LIMIT :limit"
        return self._numbered(number for (number,) in self._db.execute(sql, values).fetchall())

    def conversation(self, key: str) -> list[Entry]:
        """Oldest first, without drafts."""
        return self._numbered(self._conversations.members(key))

    def lineage(self, conversations: Iterable[str]) -> dict[str, Sequence[str]]:
        """For each mail's id, its Message-ID and that of the mail it answers."""
        sql = "SELECT id, message, parent FROM ties JOIN mails ON number = mail WHERE conversation = ?"
        return {id: ids for key in conversations for id, *ids in self._db.execute(sql, (key,))}

    def linked(self, conversation: str) -> list[str]:
        """The Message-IDs that its mails have or name."""
        rows = self._db.execute("SELECT message_id FROM links WHERE conversation = ?", (conversation,))
        return [row[0] for row in rows]

    def conversations_of(self, message_ids: Iterable[str]) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM links WHERE message_id IN (SELECT value FROM json_each(?))"
        return [row[0] for row in self._db.execute(sql, (json.dumps(list(message_ids)),))]

    def written_to(self, address: str, most: int) -> list[Entry]:
        return self._numbered(self._conversations.written_to(address, most))

    def find(self, mail_id: str) -> Entry | None:
        current = self._db.execute("SELECT id FROM first_ids WHERE first = ?", (mail_id,)).fetchone()
        return next(self._entries("id", current[0] if current else mail_id), None)

    def former_places(self, mail_id: str) -> dict[Place, Marks]:
        """Where an older index had this mail, and its marks, if it has not been indexed again yet."""
        rows = self._db.execute("SELECT folder, key, unread FROM former_places WHERE id = ?", (mail_id,))
        return {Place(folder, key): Marks(unread) for folder, key, unread in rows}

    def has_sent(self, message_id: str) -> bool:
        return any(entry.places("sent") for entry in self._entries("message_id", message_id))

    def by_message_id(self, message_id: str) -> Entry | None:
        return next(self._entries("message_id", message_id), None)

    def people(self, fragment: str, standing: str = "placed") -> list[Person]:
        """Those in past mail whose name or address holds `fragment`, the most frequent first. Drafts do not count."""
        rows = self._db.execute(
            f"SELECT people.name, address FROM people WHERE instr(folded, ?)"
            f" AND NOT EXISTS (SELECT 1 {COPIES} = people.mail AND role = 'drafts')"
            f" AND EXISTS (SELECT 1 {COPIES} = people.mail AND {LISTED})"
            f" AND (SELECT {STANDING} FROM mails WHERE number = people.mail) = ?"
            " GROUP BY 1, 2 ORDER BY people.name = '', count(*) DESC",
            (words.fold(fragment), standing),
        )
        return [Person(*row) for row in rows]

    def problems(self) -> list[str]:
        rows = self._db.execute(f"SELECT folder, key, problem {COPIES} IS NULL AND {LISTED}")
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

    def _numbered(self, numbers: Iterable[int]) -> list[Entry]:
        return [entry for number in numbers for entry in self._entries("number", number)]

    def _entries(self, column: str, value: object) -> Iterator[Entry]:
        sql = (
            "SELECT number, coalesce((SELECT min(first) FROM first_ids WHERE first_ids.id = mails.id), id), subject,"
            " sender, details, conversation, author, own, waiting_on"
            f" FROM mails JOIN ties ON mail = number WHERE {column} = ?"
        )
        for row in self._db.execute(sql, (value,)).fetchall():
            number, mail_id, subject, sender, details, key, author, own, waiting_on = row
            rows = self._db.execute(f"SELECT folder, key, role, marks {COPIES} = ? ORDER BY {LISTED} DESC", (number,))
            if copies := [Copy(Place(folder, key), role, Marks(marks)) for folder, key, role, marks in rows]:
                date = datetime.fromtimestamp(number // PER_SECOND, UTC)
                marked = not own and any(Marks.ANSWERED in copy.marks for copy in copies)
                ties = key, author, bool(own), marked or self._conversations.is_answered(number), waiting_on
                yield Entry(mail_id, subject, sender, date, json.loads(details), copies, *ties)

    def _put(self, arrival: Arrival, number: int | None) -> None:
        values = (*arrival.place, number, arrival.marks, arrival.problem, arrival.fingerprint)
        self._db.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?)", values)
        self._conversations.settle(self._conversations.of(number))
        former = self._db.execute("DELETE FROM former_places WHERE folder = ? AND key = ? RETURNING id", arrival.place)
        if first := next(iter(former.fetchall()), [arrival.first_id])[0]:
            sql = "INSERT OR IGNORE INTO first_ids SELECT ?1, id FROM mails WHERE number = ?2 AND id != ?1"
            self._db.execute(sql, (first, number))

    def _insert(self, rows: Rows) -> int:
        if found := self._db.execute("SELECT number FROM mails WHERE id = ?", (rows.id,)).fetchone():
            return int(found[0])
        first = rows.second * PER_SECOND
        free = "SELECT coalesce(max(number) + 1, ?1) FROM mails WHERE number >= ?1 AND number < ?2"
        number: int = self._db.execute(free, (first, first + PER_SECOND)).fetchone()[0]
        self._db.execute("INSERT INTO mails VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *rows.mail))
        sql = "INSERT INTO texts (rowid, sender, recipients, subject, files, body) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.execute(sql, (number, *rows.texts))
        self._db.executemany("INSERT INTO people VALUES (?, ?, ?, ?)", [(number, *row) for row in rows.people])
        self._conversations.join(number, rows.ties)
        return number

    def _drop(self, folder: str, keys: Iterable[str]) -> None:
        changed: set[str] = set()
        for key in keys:
            sql = "DELETE FROM places WHERE folder = ? AND key = ? RETURNING mail"
            for mail in self._db.execute(sql, (folder, key)).fetchall():
                changed |= self._conversations.of(*mail)
                if not self._db.execute("SELECT 1 FROM places WHERE mail = ?", mail).fetchone():
                    for table, column in (
                        ("mails", "number"),
                        ("texts", "rowid"),
                        ("people", "mail"),
                        ("ties", "mail"),
                    ):
                        self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", mail)
        self._conversations.settle(changed)
