import os
from contextvars import Context
from dataclasses import replace
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from staffroom import settings
from staffroom.accounts import accounts, handed, values
from staffroom.desk import Desk
from staffroom.services import mail
from staffroom.services.calendar import import_file
from staffroom.settings import Settings
from tests.calendar.google import GoogleCalendar
from tests.calendar.outlook import OutlookCalendar
from tests.calendar.samples import ME, calendar, unfolded
from tests.calendar.vendors import NOT_AT_VENDORS
from tests.servers.caldav import Account, radicale, relay
from tests.servers.google_calendar import google_server
from tests.servers.graph import graph_server
from tests.servers.smtp import smtp_server
from tools.mail import search_email

VENDORS = ["outlook", "google"]


class Files:
    def __init__(self):
        self.folder = settings.folder("calendar")

    def put(self, name, text):
        (self.folder / f"{name}.ics").write_bytes(text if isinstance(text, bytes) else text.encode())

    def text(self):
        return "".join(path.read_text() for path in self.folder.glob("*.ics"))


class Store:
    """The calendar as another program reads and writes it."""

    def __init__(self, place):
        self.put, self._place = place.put, place

    def add(self, *parts, name="event"):
        self.put(name, calendar(*parts))

    def text(self):
        return unfolded(self._place.text())


@pytest.fixture(autouse=True)
def own_address(monkeypatch):
    monkeypatch.setenv("STAFFROOM_EMAIL", ME)


@pytest.fixture(autouse=True)
def before_the_usual_week(monkeypatch):
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 2, 22, 1, tzinfo=UTC).astimezone(self.zone))


@pytest.fixture(scope="session")
def radicale_url(tmp_path_factory):
    with radicale(tmp_path_factory.mktemp("radicale")) as url:
        yield url


@pytest.fixture
def account(radicale_url, monkeypatch):
    account = Account(radicale_url)
    for name, value in account.settings().items():
        monkeypatch.setenv(name, value)
    return account


@pytest.fixture
def provider(account, monkeypatch):
    with relay(account.url) as provider:
        monkeypatch.setenv("STAFFROOM_CALDAV_URL", provider.url)
        yield provider


@pytest.fixture
def scheduling(provider):
    provider.schedule_for(ME)
    return provider


@pytest.fixture
def files(home):
    return Store(Files())


@pytest.fixture
def radicale_calendar(account):
    return account


@pytest.fixture
def files_calendar(home):
    return Files()


@pytest.fixture
def outlook_calendar(add_account, monkeypatch):
    with graph_server(ME) as graph:
        add_account(replaces=True, **graph.account)
        monkeypatch.setattr(mail, "import_file", (outlook := OutlookCalendar(graph)).receive)
        yield outlook


@pytest.fixture
def google_calendar(add_account, monkeypatch):
    with google_server(ME) as server:
        add_account(replaces=True, **server.account)
        monkeypatch.setattr(mail, "import_file", (google := GoogleCalendar(server, mail.import_file)).receive)
        yield google


@pytest.fixture
def store(request):
    """A back end NAME is a fixture NAME_calendar, whose value has `put(name, ics)` and `text()`."""
    if request.param in VENDORS and (reason := NOT_AT_VENDORS.get(request.node.originalname)):
        pytest.skip(reason)
    return Store(request.getfixturevalue(f"{request.param}_calendar"))


def pytest_generate_tests(metafunc):
    """`--calendars google` runs every test that takes `store` there. Otherwise only those marked `vendors` do."""
    if "store" in metafunc.fixturenames:
        usual = ["files", "radicale", *(VENDORS if metafunc.definition.get_closest_marker("vendors") else ())]
        metafunc.parametrize("store", metafunc.config.getoption("calendars") or usual, indirect=True)


@pytest.fixture
def add_account():
    """Adds an account after the settings' own. With `replaces`, the fields change the settings' own instead."""
    added, changed = [], {}

    class Both(Settings):
        @property
        def listed(self):
            return (*(replace(each, **changed) for each in Context().run(accounts).listed), *added)

    def add(*, replaces=False, **fields):
        changed.update(fields) if replaces else added.append(values.Account(**fields))

    with handed(Both(os.environ)):
        yield add


@pytest.fixture
def smtp(monkeypatch):
    with smtp_server() as server:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", server.url)
        yield server


@pytest.fixture
def bring(tmp_path):
    def bring(*parts):
        (tmp_path / "in.ics").write_text(calendar(*parts))
        return import_file(tmp_path / "in.ics")

    return bring


@pytest.fixture
def invite(tmp_path):
    async def deliver(subject, *parts, method="REQUEST", to=ME, attached=()):
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = "bo@example.org", to, subject
        message.set_content("Please come.")
        message.add_alternative(calendar(f"METHOD:{method}", *parts), subtype="calendar")
        for part in attached:
            message.add_attachment(calendar(f"METHOD:{method}", part), subtype="calendar", filename="more.ics")
        (tmp_path / "mail.eml").write_bytes(bytes(message))
        mail.import_file(tmp_path / "mail.eml")
        return (await search_email.run({"query": subject})).data["emails"][0]["id"]

    return deliver
