"""The index's tables, and how an older index becomes a current one."""

import sqlite3
from pathlib import Path

from staffroom.services.mail.folders import ON_REQUEST
from staffroom.services.mail.store import check_format

FORMAT = 3

# A mail's number starts with its date. FTS5 yields matches in order of number, so a search stops at its last hit
# and never sorts, however common the word.
PER_SECOND = 1 << 20

COPIES = "FROM places JOIN folders ON name = folder WHERE places.mail"
LISTED = f"role NOT IN {ON_REQUEST}"
STANDING = f"iif(standing = 'placed' OR EXISTS (SELECT 1 {COPIES} = number AND role != 'archive'), 'placed', standing)"

_FORMER_PLACES = """
CREATE TABLE IF NOT EXISTS former_places (folder, key, id, unread, PRIMARY KEY (folder, key)) WITHOUT ROWID;
"""
_TABLES = """
CREATE TABLE folders (name TEXT PRIMARY KEY, role TEXT, stamp TEXT);
CREATE TABLE mails (number INTEGER PRIMARY KEY, id TEXT UNIQUE, message_id, subject, sender, standing, files, details);
CREATE TABLE places (folder, key, mail INTEGER, marks, problem, fingerprint, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE people (mail INTEGER, address, name, folded);
CREATE VIRTUAL TABLE texts USING fts5(sender, recipients, subject, files, body,
    columnsize=0, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
CREATE TABLE ties (mail INTEGER PRIMARY KEY, conversation TEXT, message TEXT, parent TEXT, author TEXT, addressee TEXT,
    topic TEXT, untied, forward, automatic, own, waiting_on TEXT);
CREATE TABLE links (message_id TEXT PRIMARY KEY, conversation TEXT) WITHOUT ROWID;
CREATE TABLE owner (address TEXT);
CREATE TABLE IF NOT EXISTS downloads (hour INTEGER PRIMARY KEY, bytes);
CREATE TABLE IF NOT EXISTS first_ids (first TEXT PRIMARY KEY, id TEXT);
CREATE INDEX by_message_id ON mails (message_id);
CREATE INDEX by_mail ON places (mail);
CREATE INDEX by_unread ON places (mail) WHERE marks & 1;
CREATE INDEX by_flagged ON places (mail) WHERE marks & 2;
CREATE INDEX by_conversation ON ties (conversation);
CREATE INDEX by_parent ON ties (parent);
CREATE INDEX by_topic ON ties (topic, author, addressee);
CREATE INDEX by_untied ON ties (topic, author, addressee) WHERE untied;
CREATE INDEX by_addressee ON ties (addressee) WHERE own;
CREATE INDEX by_waiting ON ties (waiting_on) WHERE waiting_on IS NOT NULL;
CREATE INDEX by_last ON ties (conversation) WHERE waiting_on IS NOT NULL;
CREATE INDEX links_by_conversation ON links (conversation);
CREATE INDEX by_fingerprint ON places (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX people_by_mail ON people (mail);
CREATE INDEX IF NOT EXISTS by_id ON first_ids (id);
CREATE INDEX IF NOT EXISTS by_former_id ON former_places (id)
"""
# An id is a hash of a mail as it was read, and format 1 read some mail differently. So each place's id is set aside,
# and goes into first_ids if the mail comes back under another.
_FROM_OLDER = """
INSERT OR IGNORE INTO former_places SELECT folder, key, id, unread FROM places JOIN mails ON number = mail;
DROP TABLE folders; DROP TABLE mails; DROP TABLE places; DROP TABLE people; DROP TABLE texts;
"""


def prepare(db: sqlite3.Connection, path: Path) -> None:
    if _version(db) == FORMAT:
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        # Another process may have done it while this one waited.
        if (version := _version(db)) not in (0, 1, 2):
            check_format(str(version), FORMAT, path)
            return
        for statement in (_FORMER_PLACES + _FROM_OLDER * bool(version) + _TABLES).split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
