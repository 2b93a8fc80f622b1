"""An older index is made again, and every id that it gave out still holds."""

import sqlite3
from contextlib import closing

import pytest

from staffroom.errors import BadInput
from staffroom.services.mail import import_file, recipients
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.message import Mail
from tests.mail.accounts import search, subjects
from tests.mail.samples import mail
from tools.mail import file_email, read_email

FORMAT_1 = """
CREATE TABLE folders (name TEXT PRIMARY KEY, role TEXT, stamp TEXT);
CREATE TABLE mails (number INTEGER PRIMARY KEY, id TEXT UNIQUE, message_id, subject, sender, opening);
CREATE TABLE places (folder, key, mail INTEGER, unread, problem, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE people (mail INTEGER, address, name, folded);
CREATE VIRTUAL TABLE texts USING fts5(sender, rest, columnsize=0);
CREATE INDEX by_message_id ON mails (message_id);
CREATE INDEX by_mail ON places (mail);
CREATE INDEX by_unread ON places (mail) WHERE unread;
CREATE INDEX people_by_mail ON people (mail);
PRAGMA user_version = 1;
"""
# Format 1 read a numbered list as dashes, and made this id from that.
LIST = b"From: a@example.com\r\nSubject: Choose\r\nContent-Type: text/html\r\n\r\n<ol><li>Tuesday</ol>\r\n"
LIST_ID = "d9a5b6d87016"


def test_a_mail_that_reads_as_before_has_the_id_it_had():
    assert Mail(b"From: a@example.com\r\nSubject: Plain\r\n\r\nHello\r\n").id == "8007951b8bbb"


@pytest.mark.parametrize("first_call", ["read", "search"])
async def test_an_id_outlives_the_rebuild_and_a_later_move(account, first_call):
    account.put(LIST)
    with open_mailbox() as box, closing(sqlite3.connect(box._index_path, isolation_level=None)) as db:
        inbox = next(iter(box.store.folders()))
        [key] = box.store.listing(inbox, {}, False)
        db.executescript(FORMAT_1)
        db.execute("INSERT INTO folders VALUES (?, 'inbox', ?)", (inbox, box.store.stamp(inbox)))
        db.execute("INSERT INTO mails VALUES (1, ?, '', 'Choose', 'a@example.com', '- Tuesday')", (LIST_ID,))
        db.execute("INSERT INTO places VALUES (?, ?, 1, 1, NULL)", (inbox, key))

    if first_call == "search":
        assert [hit["id"] for hit in await search(query="subject:choose")] == [LIST_ID]
    assert (await read_email.run({"id": LIST_ID})).data["body"] == "1. Tuesday"
    file_email.act((await file_email.run({"ids": [LIST_ID], "archive": True})).proposal)
    assert [(hit["id"], hit["folder"]) for hit in await search()] == [(LIST_ID, "archive")]


async def test_an_index_of_format_2_gains_conversations_and_keeps_the_ids_of_format_1(maildir):
    maildir.put(LIST)
    with open_mailbox() as box, closing(sqlite3.connect(box._index_path, isolation_level=None)) as db:
        [key] = box.store.listing(".", {}, False)
        db.executescript(FORMAT_1.replace("user_version = 1", "user_version = 2"))
        db.execute("CREATE TABLE first_ids (first TEXT PRIMARY KEY, id TEXT)")
        db.execute("INSERT INTO first_ids VALUES (?, ?)", (LIST_ID, Mail(LIST).id))
        db.execute("INSERT INTO mails VALUES (1, ?, '', 'Choose', 'a@example.com', '')", (Mail(LIST).id,))
        db.execute("INSERT INTO places VALUES ('.', ?, 1, 1, NULL)", (key,))
    assert [hit["id"] for hit in await search(waiting_on="me")] == [LIST_ID]


async def test_imported_mail_keeps_its_id_without_an_index_and_is_not_added_again(tmp_path):
    Maildir().deliver(LIST_ID, LIST, unread=True)
    (tmp_path / "a.eml").write_bytes(LIST)
    assert import_file(tmp_path / "a.eml") == (0, 1, [])
    assert [hit["id"] for hit in await search()] == [LIST_ID]


async def test_spam_that_was_imported_into_the_archive_is_no_longer_searched(maildir):
    maildir.put(mail(x_gmail_labels="垃圾郵件"), folder="Archive")
    assert await subjects() == []
    with pytest.raises(BadInput, match="Nobody called"):
        recipients(["Dana"])
