"""`staffroom import`, and the files that it leaves."""

import json
import re
import sqlite3
import subprocess
import sys
from argparse import Namespace
from contextlib import closing

import pytest

from staffroom.cli import imports
from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import import_file, recipients
from tests.mail.accounts import finish_indexing, id_of, search, subjects
from tests.mail.samples import DANA, mail
from tests.public import DATA, needs_data
from tools.mail import read_email, search_email
from tools.mail_writing import draft_email

SEPARATOR = b"From dana@example.com Mon Mar  1 10:00:00 2027\n"


def written(path, data):
    path.write_bytes(data)
    return path


async def test_an_mbox_adds_each_mail_once_and_names_what_is_not_mail(tmp_path):
    first = mail("First", "From here\nFrom there on", day=2)
    escaped = first.replace(b"\r\n", b"\n").replace(b"\nFrom here", b"\n>From here")
    box = written(
        tmp_path / "all.mbox", SEPARATOR + (b"\n" + SEPARATOR).join([escaped, b"rubbish\n", mail("Read", status="RO")])
    )

    added, present, [problem] = import_file(box)

    assert (added, present) == (2, 0)
    assert "all.mbox, mail at line 14" in problem
    assert import_file(box)[:2] == (0, 2)
    assert import_file(written(tmp_path / "first.eml", first)) == (0, 1, [])
    assert (await read_email.run({"id": await id_of("First")})).data["body"] == "From here\nFrom there on"
    assert await subjects(unread=True) == ["First"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
async def test_an_mbox_may_have_any_line_end(tmp_path, line_end):
    lines = (SEPARATOR + mail("One", day=2) + SEPARATOR + mail("Two")).splitlines()
    assert import_file(written(tmp_path / "all.mbox", line_end.join(lines))) == (2, 0, [])
    assert await subjects(query="text") == ["One", "Two"]


async def test_exported_mail_is_filed_where_it_was(tmp_path, maildir):
    labels = ["Inbox,Sent", "Sent,Opened", "Drafts", "Archived", "Important", "Trash,Sent", "垃圾邮件"]
    mails = [mail(label, x_gmail_labels=label) for label in labels]
    mails.append(mail(sender="Kim <kim@example.net>", x_gmail_labels="Spam,Unread"))
    mails += [mail("Moved", message_id="<m@example.com>", x_mozilla_status=flags) for flags in ("0009", "0001")]
    box = written(tmp_path / "all.mbox", b"".join(SEPARATOR + raw for raw in mails))

    assert import_file(box) == (10, 0, [])

    assert import_file(box) == (0, 10, [])
    assert {hit["subject"]: hit["folder"] for hit in await search()} == {
        "Inbox,Sent": "inbox",
        "Sent,Opened": "sent",
        "Drafts": "drafts",
        "Archived": "archive",
        "Important": "archive",
        "Moved": "inbox",
    }
    assert (len(maildir.held("Junk")), len(maildir.held("Trash"))) == (2, 2)
    with pytest.raises(BadInput, match="Nobody called"):
        recipients(["Kim"])


@pytest.mark.parametrize(
    ("labels", "folder"),
    [
        ("Bin,Opened", "Trash"),
        ("垃圾郵件,未讀取", "Junk"),
        ("Wichtig,Papierkorb", "Trash"),
        ("迷惑メール", "Junk"),
        ("Спам", "Junk"),
        ("Posteingang,Geöffnet", "INBOX"),
        ("Boîte de réception", "INBOX"),
        ("Enviados", "Sent"),
    ],
)
def test_takeout_labels_are_known_in_many_languages(tmp_path, maildir, labels, folder):
    import_file(written(tmp_path / "all.mbox", SEPARATOR + mail(x_gmail_labels=labels)))
    assert len(maildir.held(folder)) == 1
    assert maildir.unread() == (labels == "Boîte de réception")


async def test_mail_of_unknown_place_is_searched_but_its_addresses_are_only_offered(tmp_path):
    stranger = mail("Prize", sender="Kim <kim@example.net>", cc="Dana <dana@example.net>", x_gmail_labels="Rämpspost")
    import_file(written(tmp_path / "all.mbox", SEPARATOR + stranger + SEPARATOR + mail(x_gmail_labels="Archived")))
    assert await subjects(query="prize") == ["Prize"]
    assert recipients(["Dana"]) == [DANA]
    with pytest.raises(BadInput, match=r"may be spam: Kim <kim@example.net>. Ask the user"):
        recipients(["Kim"])


async def test_an_export_of_the_spam_folder_is_not_searched(tmp_path):
    assert import_file(written(tmp_path / "Spam.mbox", SEPARATOR + mail())) == (1, 0, [])
    assert await subjects() == []


def test_a_long_import_shows_how_far_it_is(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(imports, "_QUIET_SECONDS", 0)
    box = written(tmp_path / "all.mbox", b"".join(SEPARATOR + mail(body="word " * 4000) for _ in range(4)))
    assert imports.run(Namespace(files=[box])) == 0
    out, errors = capsys.readouterr()
    assert re.fullmatch(r"all\.mbox: [23]\d%, 1 mails\n", errors)
    assert out == f"{box}: 4 added, 0 already there\n"


async def test_a_search_of_unindexed_local_mail_does_not_wait_for_all_of_it(maildir, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MAIL_SYNC_SECONDS", "0.000001")
    monkeypatch.setattr("staffroom.services.mail.maildir._BATCH_BYTES", 1)
    maildir.put(*(mail() for _ in range(4)))
    assert "3 older mails are not indexed" in (await search_email.run({})).notice
    finish_indexing()
    assert len(await search()) == 4


@pytest.mark.parametrize("name", ["a.eml", "a.mbox"])
async def test_a_file_saved_as_utf_16_is_the_same_mail(tmp_path, name):
    text = SEPARATOR.decode() * name.endswith("mbox") + "From: a@example.com\nSubject: 会议\n\n改到周五\n"
    assert import_file(written(tmp_path / name, text.encode("utf-16"))) == (1, 0, [])
    assert import_file(written(tmp_path / name, text.encode())) == (0, 1, [])
    assert await subjects(query="周五") == ["会议"]


async def test_an_apple_mail_export_is_named_by_its_folder_or_its_file(tmp_path):
    export = tmp_path / "Sent Messages.mbox"
    export.mkdir()
    assert imports.run(Namespace(files=[export, written(export / "mbox", SEPARATOR + mail())])) == 0
    assert [hit["folder"] for hit in await search()] == ["sent"]


async def test_the_command_goes_on_past_bad_files_and_fails(tmp_path, capsys):
    files = [
        tmp_path / "missing.eml",
        tmp_path,
        written(tmp_path / "a.txt", b""),
        written(tmp_path / "b.eml", b"\x89PNG"),
    ]
    files += [written(tmp_path / "empty.mbox", b""), written(tmp_path / "GOOD.EML", mail("Good"))]
    assert imports.run(Namespace(files=files)) == 1
    out, errors = capsys.readouterr()
    assert "GOOD.EML: 1 added, 0 already there" in out
    assert [line.partition(":")[0] for line in errors.splitlines()] == [str(path) for path in files[:5]]
    assert await subjects() == ["Good"]


def test_a_mail_past_the_limit_is_refused_and_the_next_is_kept(tmp_path, monkeypatch):
    for module in ("message", "importing"):
        monkeypatch.setattr(f"staffroom.services.mail.{module}.MOST_BYTES", 1000)
    box = written(tmp_path / "all.mbox", SEPARATOR + mail(body="x\n" * 1000) + SEPARATOR + mail())
    added, _, [problem] = import_file(box)
    assert added == 1
    assert "larger than" in problem


async def test_two_imports_at_once_add_nothing_twice_and_ids_hold_across_processes(tmp_path, maildir):
    box = written(tmp_path / "all.mbox", b"".join(SEPARATOR + mail(str(number)) for number in range(40)))
    command = [sys.executable, "-m", "staffroom"]
    children = [subprocess.Popen([*command, "import", box], stdout=subprocess.DEVNULL) for _ in range(2)]  # noqa: ASYNC220
    assert [child.wait() for child in children] == [0, 0]
    assert len(maildir.held("INBOX")) == 40
    printed = subprocess.check_output([*command, "tool", "read_email", json.dumps({"id": await id_of("7")})])  # noqa: ASYNC221
    assert json.loads(printed)["subject"] == "7"


async def test_stored_files_are_private(tmp_path, home):
    import_file(written(tmp_path / "a.eml", mail()))
    await draft_email.run({"body": "Text"})
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in home.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


async def test_a_newer_format_is_refused_and_a_deleted_index_is_made_again(tmp_path, home):
    import_file(written(tmp_path / "a.eml", mail()))
    before = await search()
    index = home / "mail-index" / "maildir.sqlite"
    with closing(sqlite3.connect(index)) as db:
        db.execute("PRAGMA user_version = 4")
    with pytest.raises(ServiceError, match=r"format 4.*Upgrade"):
        await search()
    index.unlink()
    assert await search() == before
    (home / "mail" / "staffroom-format").write_text("2")
    with pytest.raises(ServiceError, match=r"format 2.*Upgrade"):
        await search()


@needs_data
async def test_a_folder_of_real_mail_reads_cleanly():
    files = sorted(DATA.rglob("*.eml"))
    assert files
    assert [import_file(path) for path in files] == [(1, 0, [])] * len(files)
    for hit in await search(limit=200):
        result = await read_email.run({"id": hit["id"]})
        assert result.data["subject"] and result.data["from"] and not result.notice
        assert result.data["body"] or result.data["attachments"]
