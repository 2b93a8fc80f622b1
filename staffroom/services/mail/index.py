"""A SQLite index of one store. It holds nothing that cannot be made again from the mail."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import words
from staffroom.services.mail.address import Person
from staffroom.services.mail.message import Mail
from staffroom.services.mail.store import FORMAT, Place, Preview, check_format

# A mail's number starts with its date. FTS5 yields matches in order of number, so a search stops at its last hit
# and never sorts, however common the word.
_PER_SECOND = 1 << 20

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, role TEXT, stamp TEXT);
CREATE TABLE IF NOT EXISTS mails (number INTEGER PRIMARY KEY, id TEXT UNIQUE, message_id, subject, sender, opening);
CREATE TABLE IF NOT EXISTS places (folder, key, mail INTEGER, unread, problem, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS people (mail INTEGER, address, name, folded);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
    sender, rest, columnsize=0, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
CREATE INDEX IF NOT EXISTS by_message_id ON mails (message_id);
CREATE INDEX IF NOT EXISTS by_mail ON places (mail);
CREATE INDEX IF NOT EXISTS by_unread ON places (mail) WHERE unread;
CREATE INDEX IF NOT EXISTS people_by_mail ON people (mail);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_COPIES = "FROM places JOIN folders ON name = folder WHERE mail"


@dataclass(frozen=True)
class Query:
    words: str = ""
    sender: str = ""
    since: datetime | None = None
    before: datetime | None = None
    unread: bool = False
    role: str | None = None
    limit: int = 10


class Copy(NamedTuple):
    place: Place
    role: str
    unread: bool


@dataclass(frozen=True)
class Entry:
    id: str
    subject: str
    sender: str
    opening: str
    date: datetime
    copies: list[Copy]

    @property
    def unread(self) -> bool:
        return any(copy.unread for copy in self.copies)

    @property
    def folder(self) -> str:
        roles = (role for role in ("inbox", "drafts", "sent", "archive") if self.places(role))
        return next(roles, self.copies[0].place.folder.lstrip("."))

    def places(self, role: str) -> list[Place]:
        return [copy.place for copy in self.copies if copy.role == role]


@contextmanager
def open_index(path: Path) -> Iterator["Index"]:
    # Closing any descriptor of the file would drop the locks that other threads hold on it.
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            if version := db.execute("PRAGMA user_version").fetchone()[0]:
                check_format(str(version), path)
            else:
                db.executescript(_SCHEMA)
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

    def add(self, folder: str, previews: Iterable[Preview], unread: Mapping[str, bool]) -> None:
        # Fetched and parsed first, so that the write lock is held only briefly.
        parsed: list[tuple[str, _Rows | None, str | None]] = []
        for key, raw, arrived in previews:
            try:
                parsed.append((key, _Rows(Mail(raw), arrived), None))
            except BadInput as error:
                parsed.append((key, None, str(error)))
        with self._transaction():
            for key, rows, problem in parsed:
                values = (folder, key, rows and self._insert(rows), unread[key], problem)
                self._db.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?)", values)

    def search(self, query: Query, beginnings: bool = False) -> list[Entry]:
        """The newest matches, and one more than the limit where there is one."""
        parts = (("", words.for_match(query.words, beginnings)), ("sender:", words.for_match(query.sender, beginnings)))
        match = " AND ".join(f"{column}({phrases})" for column, phrases in parts if phrases)
        if match:
            source = "SELECT rowid AS n FROM texts WHERE texts MATCH :match"
        elif query.unread:
            source = "SELECT mail AS n FROM places WHERE unread"
        else:
            source = "SELECT number AS n FROM mails WHERE 1"
        values = {"match": match, "unread": query.unread, "role": query.role, "limit": query.limit + 1}
        for name, test, moment in (("since", ">=", query.since), ("before", "<", query.before)):
            if moment:
                source += f" AND n {test} :{name}"
                values[name] = math.ceil(moment.timestamp()) * _PER_SECOND
        wanted = f"SELECT 1 {_COPIES} = n AND unread >= :unread AND role = coalesce(:role, role)"
        sql = f"SELECT DISTINCT n FROM ({source}) WHERE EXISTS ({wanted}) ORDER BY n DESC LIMIT :limit"
        numbers = self._db.execute(sql, values).fetchall()
        return [entry for (number,) in numbers for entry in self._entries("number", number)]

    def find(self, mail_id: str) -> Entry | None:
        return next(self._entries("id", mail_id), None)

    def has_sent(self, message_id: str) -> bool:
        return any(entry.places("sent") for entry in self._entries("message_id", message_id))

    def people(self, fragment: str) -> list[Person]:
        """Those in past mail whose name or address holds `fragment`, the most frequent first. Drafts do not count."""
        rows = self._db.execute(
            f"SELECT people.name, address FROM people WHERE instr(folded, ?)"
            f" AND NOT EXISTS (SELECT 1 {_COPIES} = people.mail AND role = 'drafts')"
            " GROUP BY 1, 2 ORDER BY people.name = '', count(*) DESC",
            (words.fold(fragment),),
        )
        return [Person(*row) for row in rows]

    def problems(self) -> list[str]:
        rows = self._db.execute(f"SELECT folder, key, problem {_COPIES} IS NULL")
        return [f"{folder}/{key}: {problem}" for folder, key, problem in rows]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _entries(self, column: str, value: object) -> Iterator[Entry]:
        sql = f"SELECT number, id, subject, sender, opening FROM mails WHERE {column} = ?"
        for number, mail_id, subject, sender, opening in self._db.execute(sql, (value,)).fetchall():
            rows = self._db.execute(f"SELECT folder, key, role, unread {_COPIES} = ?", (number,))
            if copies := [Copy(Place(folder, key), role, bool(unread)) for folder, key, role, unread in rows]:
                yield Entry(
                    mail_id, subject, sender, opening, datetime.fromtimestamp(number // _PER_SECOND, UTC), copies
                )

    def _insert(self, rows: "_Rows") -> int:
        if found := self._db.execute("SELECT number FROM mails WHERE id = ?", rows.mail[:1]).fetchone():
            return int(found[0])
        first = rows.second * _PER_SECOND
        free = "SELECT coalesce(max(number) + 1, ?1) FROM mails WHERE number >= ?1 AND number < ?2"
        number: int = self._db.execute(free, (first, first + _PER_SECOND)).fetchone()[0]
        self._db.execute("INSERT INTO mails VALUES (?, ?, ?, ?, ?, ?)", (number, *rows.mail))
        self._db.execute("INSERT INTO texts (rowid, sender, rest) VALUES (?, ?, ?)", (number, *rows.texts))
        self._db.executemany("INSERT INTO people VALUES (?, ?, ?, ?)", [(number, *row) for row in rows.people])
        return number

    def _drop(self, folder: str, keys: Iterable[str]) -> None:
        for key in keys:
            sql = "DELETE FROM places WHERE folder = ? AND key = ? RETURNING mail"
            for mail in self._db.execute(sql, (folder, key)).fetchall():
                if not self._db.execute("SELECT 1 FROM places WHERE mail = ?", mail).fetchone():
                    for table, column in (("mails", "number"), ("texts", "rowid"), ("people", "mail")):
                        self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", mail)


class _Rows:
    """What the index keeps of a mail. The attachments are let go, so a batch stays small."""

    def __init__(self, mail: Mail, arrived: float) -> None:
        self.second = int(mail.date.timestamp() if mail.date else arrived)
        self.mail = (mail.id, mail.header("message-id"), mail.subject, mail.sender, mail.body[:4000])
        rest = [mail.subject, *map(str, mail.to + mail.cc), mail.body, *(each.name for each in mail.attachments)]
        self.texts = (words.for_index(mail.sender), words.for_index(" \n".join(rest)))
        self.people = [(p.address, p.name, words.fold(" ".join(p))) for p in {*mail.authors, *mail.to, *mail.cc}]
