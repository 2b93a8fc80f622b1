import subprocess
import sys
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from staffroom.accounts import accounts
from staffroom.connect.forms import SignInForm
from staffroom.connect.vendors import SigningIn
from staffroom.errors import ServiceError
from staffroom.services import calendar, mail
from tests.server.office import files_holding
from tests.servers.dovecot import dovecot_server
from tests.servers.google_calendar import google_server
from tests.servers.graph import graph_server
from tests.servers.imap import PASSWORD, USER
from tests.servers.sign_in import CLIENT, SECRET, sign_in_server
from tests.servers.smtp import smtp_server

both = pytest.mark.parametrize("kind", ["google", "microsoft"])


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with (
        dovecot_server(tmp_path_factory.mktemp("dovecot") / "log", "token") as port,
        smtp_server(token="token") as smtp,
        google_server(USER) as google,
        graph_server(USER) as graph,
    ):
        when = {"start": {"date": "2030-01-01"}, "end": {"date": "2030-01-02"}}
        google.add({"summary": "Dentist", **when})
        yield {
            "STAFFROOM_GMAIL_IMAP_URL": f"imap://127.0.0.1:{port}",
            "STAFFROOM_GMAIL_SMTP_URL": smtp.url,
            "STAFFROOM_GOOGLE_CALENDAR_URL": google.url,
            "STAFFROOM_GRAPH_URL": graph.url,
        }


@pytest.fixture
def vendors(services, tmp_path, monkeypatch):
    with sign_in_server(tmp_path, USER) as vendors:
        for name, value in (services | vendors.settings).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(webbrowser, "open", vendors.consent)
        yield vendors


@pytest.fixture
def sign_in(connect, vendors):
    def sign_in(kind, client=CLIENT, status=0):
        return connect(kind, "--client-id", client, secret=SECRET, status=status)

    return sign_in


def token(**options):
    return accounts().listed[0].sign_in.token(**options)


@both
def test_a_sign_in_is_renewed_until_it_is_revoked_and_then_says_how_to_go_on(kind, sign_in, vendors, connect, home):
    said = sign_in(kind)
    assert f"Signed in as {USER}" in said and "not connected" not in said
    assert [(each.kind, each.address) for each in accounts().listed] == [(kind, USER)]
    assert "in the inbox" in mail.diagnose() and calendar.diagnose() and vendors.renewals == 0
    assert [files_holding(home, secret) for secret in (SECRET, *vendors.live)] == [[], []]
    good, vendors.access_token = vendors.access_token, "token-that-is-refused"
    assert token(refused=True) == "token-that-is-refused"
    vendors.access_token = good
    assert calendar.diagnose() and vendors.renewals == 2

    vendors.down = True
    with pytest.raises(ServiceError):
        token(refused=True)
    vendors.down = False
    assert token(refused=True) == good

    vendors.live.clear()
    advice = f"staffroom connect {kind} {USER}"
    for attempt in (lambda: token(refused=True), mail.diagnose, calendar.diagnose):
        with pytest.raises(ServiceError, match=advice):
            attempt()
    assert advice in connect("list")
    connect(kind, USER)
    assert token() == good and len(accounts().listed) == 1 and advice not in connect("list")


def test_processes_share_one_renewal_and_its_rotated_token(sign_in, vendors):
    vendors.lasts = 1
    sign_in("microsoft")
    vendors.lasts, vendors.access_token = 3600, "second"
    code = "from staffroom.accounts import accounts; print(accounts().listed[0].sign_in.token(), end='')"
    with ThreadPoolExecutor(2) as pool:
        tokens = pool.map(lambda _: subprocess.check_output([sys.executable, "-c", code], text=True), range(2))
    assert (*tokens, token(), vendors.renewals) == ("second", "second", "second", 1)
    vendors.access_token = "third"
    assert token(refused=True) == "third"


@pytest.mark.parametrize(("unticked", "kept"), [("mail.google", ("google", False)), ("calendar", ("standard", True))])
def test_what_was_unticked_at_google_is_left_out(sign_in, vendors, unticked, kept):
    vendors.unticked = unticked
    assert "was not ticked" in sign_in("google")
    assert [(each.kind, bool(each.imap_url)) for each in accounts().listed] == [kept]


@pytest.mark.parametrize(
    ("kind", "fault", "advice"),
    [
        ("google", {"refusal": {"error": "access_denied"}}, "allow access"),
        ("microsoft", {"refusal": {"error": "invalid_client", "error_description": "AADSTS65001"}}, "administrator"),
        ("microsoft", {"unticked": "Mail.Send"}, "administrator"),
    ],
)
def test_a_refused_sign_in_saves_nothing(sign_in, vendors, kind, fault, advice):
    vars(vendors).update(fault)
    assert advice in sign_in(kind, status=1) and accounts().listed == ()


@both
def test_a_wrong_client_id_is_named(sign_in, kind):
    assert "Check the client id" in sign_in(kind, "another", status=1)


@pytest.mark.parametrize(("down", "said"), [(False, "was revoked"), (True, "could not be revoked")])
def test_removal_revokes_at_google_and_deletes_the_events_here(sign_in, vendors, connect, home, down, said):
    sign_in("google")
    assert sorted(files_holding(home, "Dentist")) == ["calendar.sqlite3", "google-calendar.sqlite3"]
    held, vendors.down = accounts().listed[0].sign_in, down
    assert said in connect("remove", USER) and bool(vendors.live) == down
    assert files_holding(home, "Dentist") == []
    with pytest.raises(ServiceError, match="was removed"):
        held.token()


def test_an_answer_for_another_sign_in_is_turned_away(vendors):
    signing_in = SigningIn(SignInForm(kind="google", client_id=CLIENT, client_secret=SECRET))
    [back] = parse_qs(urlsplit(signing_in.url).query)["redirect_uri"]
    assert httpx.get(back, params={"code": "1", "state": "another"}, trust_env=False).status_code == 400
    signing_in.cancel()
    with pytest.raises(ServiceError, match="not finished"):
        signing_in.finish()


def test_a_sign_in_and_a_password_for_one_address_do_not_replace_each_other(sign_in, connect, servers):
    connect("mail", USER, *servers, "--name", "own", secret=PASSWORD)
    assert "more than one way" in sign_in("microsoft")
    connect("change", USER, "--name", "outlook")
    connect("mail", USER, *servers, secret=PASSWORD)
    assert "Name one: own, outlook" in connect("remove", USER, status=1)
    assert [each.kind for each in accounts().listed] == ["standard", "microsoft"]
