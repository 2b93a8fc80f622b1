import io
import sys

import pytest

from staffroom.cli.main import main
from tests.servers.imap import imap_server


@pytest.fixture(scope="package")
def imap_port(tmp_path_factory):
    with imap_server(tmp_path_factory.mktemp("pymap") / "log") as port:
        yield port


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
