import os
from contextlib import contextmanager

import pytest

from staffroom.accounts import handed
from tests.mail.accounts import ImapAccount, LocalAccount, OutlookAccount
from tests.mail.signed_in import AtGmail, AtOutlook, sent_copy
from tests.servers.dovecot import dovecot_server
from tests.servers.graph import graph_server
from tests.servers.imap import PASSWORD, USER, empty, imap_server, relay
from tests.servers.smtp import smtp_server


@pytest.fixture(autouse=True)
def own_address(monkeypatch):
    monkeypatch.setenv("STAFFROOM_EMAIL", USER)


@pytest.fixture(scope="session")
def pymap_port(tmp_path_factory):
    with imap_server(tmp_path_factory.mktemp("pymap") / "log") as port:
        yield port


@pytest.fixture(scope="session")
def dovecot_port(tmp_path_factory):
    with dovecot_server(tmp_path_factory.mktemp("dovecot") / "log") as port:
        yield port


@pytest.fixture(params=["pymap", "dovecot"])
def imap_port(request):
    return request.getfixturevalue(f"{request.param}_port")


@contextmanager
def connected(imap_port, monkeypatch):
    empty(imap_port)
    with relay(imap_port) as between:
        monkeypatch.setenv("STAFFROOM_IMAP_URL", between.url)
        monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", PASSWORD)
        yield ImapAccount(imap_port, between)


@pytest.fixture
def imap(imap_port, monkeypatch):
    with connected(imap_port, monkeypatch) as account:
        yield account


@pytest.fixture
def maildir():
    return LocalAccount()


@pytest.fixture
def outlook():
    with graph_server(USER) as graph, handed(AtOutlook(os.environ, graph=graph)):
        yield OutlookAccount(graph)


@pytest.fixture(params=["maildir", "pymap", "gmail", "outlook"])
def account(request, monkeypatch):
    if request.param in ("maildir", "outlook"):
        yield request.getfixturevalue(request.param)
        return
    if request.param == "gmail":
        with connected(request.getfixturevalue("dovecot_port"), monkeypatch) as account, handed(AtGmail(os.environ)):
            yield account
        return
    with connected(request.getfixturevalue(f"{request.param}_port"), monkeypatch) as account:
        yield account


@pytest.fixture
def smtp(request, monkeypatch):
    kind = hasattr(request.node, "callspec") and request.node.callspec.params.get("account")
    if kind == "outlook":
        yield request.getfixturevalue("outlook").graph.mail
        return
    at_gmail = kind == "gmail"
    with smtp_server(token=PASSWORD * at_gmail) as postbox:
        if at_gmail:
            account = request.getfixturevalue("account")
            postbox.on_receive = lambda _: account.put(sent_copy(postbox.envelopes[-1]), folder="Sent", seen=True)
        monkeypatch.setenv("STAFFROOM_SMTP_URL", postbox.url)
        yield postbox
