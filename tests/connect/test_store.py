import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import keyring
import pytest

from staffroom.accounts import accounts, sealing, store
from staffroom.connect import keeping, overview
from staffroom.connect.forms import AccountForm
from staffroom.errors import ServiceError
from staffroom.services import mail


def save(user="a"):
    secrets = {"imap_url": "unset://", "mail_password": f"password of {user}"}
    return " ".join(keeping.candidate(AccountForm(), f"{user}@example.com", secrets).save())


def forget_what_was_read(monkeypatch):
    monkeypatch.setattr(store, "_last", (None, {}))
    monkeypatch.setattr(sealing, "_from_keyring", {})
    monkeypatch.setattr(sealing, "_asked_at", {})


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(save, range(12)))
    assert {each.mail_password for each in accounts().listed} == {f"password of {user}" for user in range(12)}


def test_the_key_goes_to_the_keyring_and_a_locked_one_is_named(home, monkeypatch):
    held = {}
    monkeypatch.setattr(keyring, "get_password", lambda *entry: held.get(entry))
    monkeypatch.setattr(keyring, "set_password", lambda *entry: held.update({entry[:2]: entry[2]}))
    assert "in the system keyring" in save()
    forget_what_was_read(monkeypatch)
    assert accounts().listed[0].mail_password == "password of a" and not (home / "accounts/key").exists()
    held.clear()
    forget_what_was_read(monkeypatch)
    asked = []
    monkeypatch.setattr(keyring, "get_password", lambda *entry: asked.append(entry))
    for _ in range(2):
        with pytest.raises(ServiceError, match="Unlock the system keyring"):
            mail.diagnose()
    assert len(asked) == 1
    assert [each["name"] for each in overview.read()["accounts"]] == ["a@example.com"]
    keeping.remove("a@example.com")
    assert accounts().listed == ()


def test_a_newer_format_is_refused(home):
    save()
    with closing(sqlite3.connect(home / "accounts/accounts.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ServiceError, match="newer Staffroom"):
        store.read()


def test_another_process_reads_them_without_the_keyring_or_a_vendors_library():
    save()
    code = (
        "import sys; from staffroom.accounts import accounts; print(accounts().listed[0].mail_password, *sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.startswith("password of a ")
    assert not {"keyring", "msal", "google_auth_oauthlib", "requests"} & set(printed.split())


def test_a_keyring_that_fails_gives_way_to_the_file_and_that_is_said(monkeypatch):
    def locked(*entry):
        raise keyring.errors.KeyringLocked

    monkeypatch.setattr(keyring, "get_password", locked)
    monkeypatch.setattr(keyring, "set_password", lambda *entry: pytest.fail("It would replace the key."))
    assert "missing or locked" in save()
    forget_what_was_read(monkeypatch)
    assert accounts().listed[0].mail_password == "password of a"


def test_a_damaged_key_is_named_and_a_line_break_after_it_does_no_harm(home, monkeypatch):
    save()
    key = home / "accounts/key"
    key.write_text(key.read_text() + "\n")
    assert accounts().listed[0].mail_password == "password of a"
    key.write_bytes(b"\xff\xfe")
    forget_what_was_read(monkeypatch)
    assert "Put back accounts/key" in accounts().listed[0].fault


@pytest.mark.parametrize("part", [b"SQLite format", b'{"name"'])
def test_a_damaged_store_says_what_to_do_and_is_left_as_it_is(home, part):
    save()
    path = home / "accounts/accounts.sqlite"
    path.write_bytes(damaged := path.read_bytes().replace(part, b"?" * len(part)))
    for attempt in (overview.read, save):
        with pytest.raises(ServiceError, match="delete it and connect"):
            attempt()
    assert path.read_bytes() == damaged
