"""The index's tables, and how an older index becomes a current one."""

import sqlite3
from pathlib import Path

from staffroom.services.mail.store import check_format

FORMAT = 2

_TABLES = """
CREATE TABLE folders (name TEXT PRIMARY KEY, role TEXT, stamp TEXT);
CREATE TABLE mails (number INTEGER PRIMARY KEY, id TEXT UNIQUE, message_id, subject, sender, standing, files, details);
CREATE TABLE places (folder, key, mail INTEGER, unread, problem, fingerprint, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE people (mail INTEGER, address, name, folded);
CREATE VIRTUAL TABLE texts USING fts5(sender, recipients, subject, files, body,
    columnsize=0, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
CREATE TABLE downloads (hour INTEGER PRIMARY KEY, bytes);
CREATE TABLE first_ids (first TEXT PRIMARY KEY, id TEXT);
CREATE TABLE IF NOT EXISTS former_places (folder, key, id, unread, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE INDEX by_message_id ON mails (message_id);
CREATE INDEX by_mail ON places (mail);
CREATE INDEX by_unread ON places (mail) WHERE unread;
CREATE INDEX by_fingerprint ON places (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX people_by_mail ON people (mail);
CREATE INDEX by_id ON first_ids (id);
CREATE INDEX by_former_id ON former_places (id)
"""
# An id is a hash of a mail as it was read, and format 1 read some mail differently. So each place's id is set aside,
# and goes into first_ids if the mail comes back under another.
_FROM_FORMAT_1 = """
CREATE TABLE former_places (folder, key, id, unread, PRIMARY KEY (folder, key)) WITHOUT ROWID;
INSERT INTO former_places SELECT folder, key, id, unread FROM places JOIN mails ON number = mail;
DROP TABLE folders; DROP TABLE mails; DROP TABLE places; DROP TABLE people; DROP TABLE texts;
"""


def prepare(db: sqlite3.Connection, path: Path) -> None:
    if _version(db) == FORMAT:
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        # Another process may have done it while this one waited.
        if (version := _version(db)) not in (0, 1):
            check_format(str(version), FORMAT, path)
            return
        for statement in (_FROM_FORMAT_1 * version + _TABLES).split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
