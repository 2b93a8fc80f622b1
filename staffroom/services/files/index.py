"""A SQLite index of the files folder. It holds nothing that cannot be made again from the files."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from staffroom import disk
from staffroom.accounts import accounts
from staffroom.errors import BadInput, ServiceError
from staffroom.services.documents import reading
from staffroom.services.files import opening
from staffroom.services.folder import Folder, Listed
from staffroom.services.mail import words
from staffroom.services.mail.message import Attachment

FORMAT = 1
MOST_CHARACTERS = 2_000_000
SECONDS = 10

_TABLES = """
CREATE TABLE IF NOT EXISTS files (number INTEGER PRIMARY KEY, name TEXT UNIQUE, size, changed_ns, gap, text);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(name, body,
    tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
"""
_NO_TEXT = ("image/", "audio/", "video/")


@dataclass(frozen=True)
class Hit:
    file: Listed
    text: str


@contextmanager
def open_index(folder: Folder) -> Iterator[Index]:
    name = hashlib.sha256(bytes(folder.root)).hexdigest()[:16]
    path = accounts().folder("files-index") / f"{name}-format-{FORMAT}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            db.executescript(_TABLES)
            yield Index(db, folder)
    except sqlite3.DatabaseError as error:
        broken = ServiceError(f"The files index failed: {error}. It is safe to delete {path}; it is made again.")
        raise disk.fault(error) or broken from None


class Index:
    def __init__(self, db: sqlite3.Connection, folder: Folder) -> None:
        self._db, self._folder = db, folder

    def refresh(self) -> int:
        """Reads new and changed files, the newest first. It returns how many are left when the time is up."""
        deadline, present = time.monotonic() + SECONDS, self._folder.listing()
        known = {Listed(*row) for row in self._db.execute("SELECT name, size, changed_ns FROM files")}
        with self._db:
            for file in known.difference(present):
                self._drop(file.name)
        new = [file for file in present if file not in known]
        for done, file in enumerate(new):
            if done and time.monotonic() > deadline:
                return len(new) - done
            self._add(file)
        return 0

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best matches, where a word in the name counts most. With no words, the newest files."""
        columns = "SELECT files.name, size, changed_ns, text FROM files"
        if not query.strip():
            rows = self._db.execute(f"{columns} ORDER BY changed_ns DESC LIMIT ?", (limit,)).fetchall()
        elif words.for_match(query):
            sql = f"{columns} JOIN texts ON texts.rowid = number WHERE texts MATCH ? ORDER BY bm25(texts, 10) LIMIT ?"
            rows = self._db.execute(sql, (words.for_match(query), limit)).fetchall()
            rows = rows or self._db.execute(sql, (words.for_match(query, beginnings=True), limit)).fetchall()
        else:
            rows = []
        return [Hit(Listed(*row[:3]), row[3]) for row in rows]

    def gaps(self) -> list[str]:
        """The names of documents whose text is not all in the index."""
        return [name for (name,) in self._db.execute("SELECT name FROM files WHERE gap ORDER BY changed_ns DESC")]

    def _add(self, listed: Listed) -> None:
        text, gap = self._text(listed.name)
        with self._db:
            self._drop(listed.name)
            number = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", (*listed, gap, text)).lastrowid
            searched = map(words.for_index, (listed.name, text))
            self._db.execute("INSERT INTO texts (rowid, name, body) VALUES (?, ?, ?)", (number, *searched))

    def _text(self, name: str) -> tuple[str, bool]:
        if Attachment.of_file(name, b"").type.startswith(_NO_TEXT):
            return "", False
        try:
            file = Attachment.of_file(name, self._folder.read(name))
            found = opening.read(file)
        except BadInput as error:
            return f"[{error}]", opening.ending(name) in reading.ENDINGS
        return found.whole()[:MOST_CHARACTERS], found.has_scans or len(found.text) > MOST_CHARACTERS

    def _drop(self, name: str) -> None:
        for number in self._db.execute("DELETE FROM files WHERE name = ? RETURNING number", (name,)).fetchall():
            self._db.execute("DELETE FROM texts WHERE rowid = ?", number)
