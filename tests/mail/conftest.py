import pytest

from tests.mail.accounts import ImapAccount, LocalAccount
from tests.servers.imap import PASSWORD, USER, empty, imap_server, relay
from tests.servers.smtp import smtp_server


@pytest.fixture(autouse=True)
def own_address(monkeypatch):
    monkeypatch.setenv("STAFFROOM_EMAIL", USER)


@pytest.fixture(scope="session")
def imap_port(tmp_path_factory):
    with imap_server(tmp_path_factory.mktemp("imap") / "log") as port:
        yield port


@pytest.fixture
def imap(imap_port, monkeypatch):
    empty(imap_port)
    with relay(imap_port) as between:
        monkeypatch.setenv("STAFFROOM_IMAP_URL", between.url)
        monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", PASSWORD)
        yield ImapAccount(imap_port, between)


@pytest.fixture
def maildir():
    return LocalAccount()


@pytest.fixture(params=["maildir", "imap"])
def account(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def smtp(monkeypatch):
    with smtp_server() as postbox:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", postbox.url)
        yield postbox
