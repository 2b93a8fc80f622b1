"""A trial that the user leaves, and an account that they remove."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import threading

import pytest
from starlette.applications import Starlette

from staffroom.accounts import accounts, store
from staffroom.server.connecting import routes
from tests.connect.conftest import FEED
from tests.mail.accounts import ImapAccount, id_of
from tests.mail.samples import mail
from tests.server.office import files_holding
from tests.servers.imap import PASSWORD, USER, empty, relay
from tests.servers.loopback import http
from tools.mail import file_email


def feed_with(title):
    event = f"BEGIN:VEVENT\r\nUID:{title}\r\nDTSTART:20300101T090000Z\r\nSUMMARY:{title}\r\nEND:VEVENT\r\n"
    return FEED.replace(b"END:", f"{event}END:".encode())


@pytest.fixture
async def filed(connect, servers, imap_port, home):
    ImapAccount(imap_port, None).put(mail("Payslip"))
    connect("mail", USER, *servers, secret=PASSWORD)
    file_email.act((await file_email.run({"ids": [await id_of("Payslip")], "move_to": "Kept"})).proposal)
    assert {name.rpartition(".")[2] for name in files_holding(home, "Payslip")} >= {"json", "sqlite"}
    yield
    empty(imap_port)


async def test_removal_deletes_the_index_and_the_undo_records(filed, connect, home):
    connect("remove", USER)
    assert files_holding(home, "Payslip") == []


async def test_they_stay_while_the_mailbox_is_read_and_go_when_it_moves(filed, connect, servers, imap_port, home):
    connect("mail", "alias@example.com", "--user", USER, *servers, secret=PASSWORD)
    connect("mail", USER, *servers, secret=PASSWORD)
    connect("remove", "alias@example.com")
    assert len(files_holding(home / "mail-undo", "Payslip")) == 1
    with relay(imap_port) as moved:
        connect("mail", USER, "--imap", moved.url, secret=PASSWORD)
    assert files_holding(home, "Payslip") == []


def test_removal_deletes_its_events_and_no_others(connect, home):
    def calendar(request):
        request.reply(200, feed_with(f"At {request.path[1:]}"))

    with http(calendar) as url:
        for name in ("clinic", "choir"):
            connect("subscription", f"{url}/{name}", "--name", name)
    assert files_holding(home, "At clinic")
    connect("change", "clinic", "--name", "renamed")
    connect("remove", "renamed")
    assert files_holding(home, "At clinic") == [] and files_holding(home, "At choir")


async def test_a_trial_whose_caller_hangs_up_saves_nothing(home):
    incoming, loop, taken, sent = asyncio.Queue(), asyncio.get_running_loop(), threading.Event(), asyncio.Queue()

    async def receive():
        if (message := await incoming.get())["type"] == "http.disconnect":
            loop.call_soon(taken.set)
        return message

    def answer_after_the_hang_up(request):
        loop.call_soon_threadsafe(incoming.put_nowait, {"type": "http.disconnect"})
        taken.wait(10)
        request.reply(200, feed_with("Dentist"))

    with http(answer_after_the_hang_up) as url:
        incoming.put_nowait({"type": "http.request", "body": json.dumps({"url": url}).encode()})
        scope = {"type": "http", "method": "POST", "path": "/page/settings/subscription"}
        await Starlette(routes=routes)(scope | {"headers": [], "query_string": b""}, receive, sent.put)
    assert sent.get_nowait()["status"] == 422 and b"Nothing was saved" in sent.get_nowait()["body"]
    assert accounts().listed == () and files_holding(home, "Dentist") == []


def test_ctrl_c_does_not_wait_for_a_silent_calendar_server(monkeypatch):
    monkeypatch.setenv("STAFFROOM_CALENDAR_TIMEOUT", "600")
    # A process that was started in the background inherits a SIGINT that is ignored.
    code = (
        "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module('staffroom', "
        "run_name='__main__')"
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with subprocess.Popen([sys.executable, "-c", code, "connect", "subscription", url]) as run, silent.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 130
    assert store.saved() == {}
