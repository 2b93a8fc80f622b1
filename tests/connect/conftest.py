import io
import sys

import httpx
import pytest
from starlette.applications import Starlette

from staffroom.cli.main import main
from staffroom.server.connecting import routes
from tests.servers.imap import PASSWORD, imap_server
from tests.servers.loopback import http
from tests.servers.smtp import smtp_server

FEED = b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n"


@pytest.fixture(scope="package")
def imap_port(tmp_path_factory):
    with imap_server(tmp_path_factory.mktemp("pymap") / "log") as port:
        yield port


@pytest.fixture(scope="package")
def servers(imap_port):
    with smtp_server(password=PASSWORD) as smtp:
        yield "--imap", f"imap://127.0.0.1:{imap_port}", "--smtp", smtp.url


@pytest.fixture(scope="package")
def feed():
    with http(lambda request: request.reply(200, FEED if "good" in request.path else b"<html>")) as url:
        yield url


@pytest.fixture
async def page():
    transport = httpx.ASGITransport(Starlette(routes=routes))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1/page") as client:
        yield client


@pytest.fixture
def connect(monkeypatch, capsys):
    """Runs `staffroom connect`, and returns all that it printed."""

    def connect(*arguments, secret="", status=0):
        monkeypatch.setattr(sys, "argv", ["staffroom", "connect", *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO(f"{secret}\n"))
        ended, printed = main(), "".join(capsys.readouterr())
        assert ended == status, printed
        assert not secret or secret not in printed
        return printed

    return connect
