"""Which mail counts as new, in a Maildir and on Dovecot. The people are made up."""

import mailbox
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from staffroom import settings
from staffroom.services import mail
from staffroom.services.mail import idle
from staffroom.watch import listening, state
from tests.mail.accounts import LocalAccount
from tests.mail.conftest import connected
from tests.servers.imap import other_client
from tests.watch.conftest import new, notice, stored, waits

WATCH = state.Watch(drafts=True, language="en")


@pytest.fixture
def dovecot(dovecot_port, monkeypatch):
    monkeypatch.setattr(idle, "_TICK_SECONDS", 0.1)
    with connected(dovecot_port, monkeypatch) as account:
        yield account


@pytest.fixture(params=["maildir", "dovecot"])
def account(request):
    return request.getfixturevalue(request.param)


@contextmanager
def listener():
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(listening.listen, stop)
        try:
            yield
        finally:
            stop.set()
        running.result()


def until(found):
    deadline = time.monotonic() + 60
    while not found():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def queued():
    return len(stored(state.queue))


def test_each_mail_after_the_start_is_taken_once_whatever_its_date(account):
    account.put(new("Before"))
    listening.start(WATCH)
    twice = new("Twice")
    account.put(twice, twice, new("Slow clock", Date="1 Mar 2001 10:00:00 +0000"))
    account.put(new("Read on the phone"), seen=True)
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: notice(), range(3))) == 3
    if isinstance(account, LocalAccount):
        for path in (settings.folder("mail") / "new").iterdir():
            path.rename(path.parent.parent / "cur" / f"{path.name}:2,S")
    listening.start(WATCH)
    assert (notice(), queued()) == (0, 3)


def test_old_mail_that_is_imported_or_moved_in_is_not_new(maildir, tmp_path):
    listening.start(WATCH)
    moved = mailbox.MaildirMessage(new("Moved"))
    moved.set_date(time.time() - 3600)
    maildir.put(moved)
    for name, raw in (("old", new("Old", Date="1 Mar 2020 10:00:00 +0000")), ("fresh", new("Fresh"))):
        (tmp_path / f"{name}.eml").write_bytes(raw)
        mail.import_file(tmp_path / f"{name}.eml")
    assert notice() == 1


def test_a_renumbered_inbox_or_another_account_brings_only_new_mail(dovecot, monkeypatch):
    with other_client(dovecot.port) as client:
        client.append("INBOX", new("Old"), msg_time=datetime(2020, 1, 1, tzinfo=UTC))
    listening.start(WATCH)
    dovecot.put(new("One"))
    assert notice() == 1
    dovecot.relay.rewrites.append((rb"UIDVALIDITY \d+", b"UIDVALIDITY 7"))
    dovecot.put(new("Two"))
    assert notice() == 1
    monkeypatch.delenv("STAFFROOM_IMAP_URL")
    LocalAccount().put(new("Elsewhere"))
    assert notice() == 0


def test_a_listener_finds_mail_from_before_it_ran_and_while_it_runs(account):
    listening.start(WATCH)
    account.put(new("While down"))
    with listener():
        until(lambda: queued() == 1)
        account.put(new("While up"))
        until(lambda: queued() == 2)


def test_idle_goes_on_after_the_server_hangs_up(dovecot):
    listening.start(WATCH)
    dovecot.relay.rewrites.append((rb"\* 1 EXISTS", b"* BYE Going down"))
    with listener():
        until(lambda: dovecot.relay.sent("^IDLE"))
        dovecot.put(new("One"))
        until(lambda: len(dovecot.relay.sent("^LOGIN")) > 3)
        dovecot.relay.rewrites.clear()
        until(lambda: queued() == 1)
        dovecot.relay.drop()
        dovecot.put(new("Two"))
        until(lambda: queued() == 2)
    assert not waits()


def test_a_server_without_idle_is_polled_on_one_connection(dovecot, monkeypatch):
    monkeypatch.setattr(idle, "POLL_SECONDS", 0.05)
    dovecot.relay.rewrites.append((rb" IDLE\b", b""))
    listening.start(WATCH)
    with listener():
        until(lambda: len(dovecot.relay.sent("^NOOP")) > 1)
        dovecot.put(new("One"))
        until(queued)
    assert len(dovecot.relay.sent("^LOGIN")) == 2 and not dovecot.relay.sent("^IDLE")


def test_a_refused_password_stops_the_tries_and_is_told(dovecot):
    listening.start(WATCH)
    dovecot.relay.refuse = lambda command, _: command.startswith("LOGIN")
    with listener():
        until(waits)
    assert len(dovecot.relay.sent("^LOGIN")) == 3 and "refused the log-in" in waits()[0].body
