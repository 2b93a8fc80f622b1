"""A server that hangs holds up one call, and not each."""

import socket
import threading

import httpx
import pytest

from staffroom.accounts import Account
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services import patience
from staffroom.services.calendar.kinds import calendars_of
from staffroom.services.exchange import Limits, exchange
from staffroom.services.mail import backends
from tests.servers.graph import graph_server
from tests.servers.loopback import http


@pytest.fixture
def given(monkeypatch):
    """The timeouts that connections are opened with."""
    timeouts, connect = [], socket.create_connection

    def recording(address, timeout=None, *more, **options):
        timeouts.append(timeout)
        return connect(address, timeout, *more, **options)

    monkeypatch.setattr(socket, "create_connection", recording)
    monkeypatch.setattr(patience, "MOMENT", 0.05)
    monkeypatch.setattr(patience, "_silent_until", {})
    return timeouts


def test_a_silent_web_server_gets_a_moment_until_it_answers_and_a_write_gets_all(given, monkeypatch):
    awake = threading.Event()
    with http(lambda request: request.reply(200, {}) if awake.is_set() else awake.wait(60)) as url:

        def ask(seconds, if_lost=""):
            return exchange("POST", httpx.URL(url), None, b"", None, Limits(seconds, 100), if_lost)

        for seconds in (0.1, 30):
            with pytest.raises(ServiceError, match="Timeout"):
                ask(seconds)
        with pytest.raises(OutcomeUnknown):
            ask(0.1, "Check.")
        awake.set()
        monkeypatch.setattr(patience, "MOMENT", 20)
        assert ask(30).status == ask(30).status == 200
    assert given == [0.1, 0.05, 0.1, 20, 30]


def test_so_does_a_silent_mail_server_and_later_it_gets_all_again(given, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MAIL_TIMEOUT", "0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"imap://127.0.0.1:{silent.getsockname()[1]}"
        for remembered in (0, 300, 300):
            monkeypatch.setattr(patience, "_REMEMBERED_SECONDS", remembered)
            account = Account("work", address="me@example.org", imap_url=url, mail_password="secret")
            with pytest.raises(ServiceError, match="timed out"), backends.open_store(account):
                pass
    assert given == [0.1, 0.1, 0.05]


def test_outlooks_mail_and_calendar_each_have_their_own_timeout(given, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MAIL_TIMEOUT", "41")
    monkeypatch.setenv("STAFFROOM_CALENDAR_TIMEOUT", "42")
    with graph_server("me@example.org") as graph:
        account = Account("work", **graph.account)
        with backends.open_store(account) as store:
            store.folders()
        assert set(given) == {41}
        calendars_of(account)
    assert given[-1] == 42
