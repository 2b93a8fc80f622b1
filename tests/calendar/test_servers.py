"""CalDAV providers' habits and faults, and subscriptions."""

import logging
from urllib.parse import quote

import httpx
import pytest

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.calendar import diagnose, web
from tests.calendar.samples import (
    ME,
    PEOPLE,
    calendar,
    do,
    free,
    ids,
    listed,
    propose,
    review,
    standup,
    starts,
    unfolded,
)
from tests.servers.caldav import PASSWORD, relay
from tests.servers.loopback import http
from tools.calendar import list_events
from tools.calendar_changes import create_event, delete_event, update_event

LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00"}


@pytest.fixture
def provider(account, monkeypatch):
    with relay(account.url) as provider:
        monkeypatch.setenv("STAFFROOM_CALDAV_URL", provider.url)
        yield provider


@pytest.fixture
def scheduling(provider):
    """Says that it mails attendees itself, as iCloud and Nextcloud do."""
    claims = (
        '<schedule-outbox-URL xmlns="urn:ietf:params:xml:ns:caldav">'
        '<href xmlns="DAV:">/out/</href></schedule-outbox-URL>'
        '<calendar-user-address-set xmlns="urn:ietf:params:xml:ns:caldav">'
        f'<href xmlns="DAV:">mailto:{ME}</href></calendar-user-address-set>'
    )
    provider.after = lambda _, body: body.replace(b"</prop>", claims.encode() + b"</prop>", 1)
    return provider


async def test_every_calendar_of_the_account_and_the_local_files_are_read(account, files, monkeypatch):
    account.add_calendar("work")
    account.put("a%20b@c", calendar(review()), "work")
    files.add(standup(rule="FREQ=WEEKLY"), review())
    assert [(e["title"], e.get("calendar", "")[-4:]) for e in await listed()] == [("Standup", ""), ("Review", "work")]
    await do(update_event, id=(await ids())[1], location="Here")
    monkeypatch.setenv("STAFFROOM_CALENDAR", f"{account.user}/work")
    await do(create_event, **LUNCH)
    assert "Lunch" in account.text("work") and "Here" in account.text("work") and "home" in diagnose()


async def test_the_address_may_hold_the_login_and_name_one_calendar(account, monkeypatch):
    account.add_calendar("work")
    account.put("a", calendar(review()), "work")
    account.put("b", calendar(standup()))
    for name in account.settings():
        monkeypatch.delenv(name)
    login = f"//{account.user}:{quote(PASSWORD, safe='')}@"
    monkeypatch.setenv("STAFFROOM_CALDAV_URL", f"{account.url.replace('//', login)}/{account.user}/work")
    assert await starts() == ["03-05T14:00"]


async def test_a_web_page_at_the_root_leads_to_the_well_known_address(account, provider):
    def nextcloud(request):
        if request.path == "/":
            return 405, b"<html>", {}
        return (301, b"", {"Location": f"/{account.user}/"}) if "well-known" in request.path else None

    provider.before = nextcloud
    account.put("a", calendar(review()))
    assert await starts() == ["03-05T14:00"]


async def test_a_server_that_wants_digest_login(provider):
    def baikal(request):
        if not request.headers.get("Authorization", "").startswith("Digest"):
            return 401, b"", {"WWW-Authenticate": 'Digest realm="dav", nonce="1", qop="auth"'}
        request.headers.replace_header("Authorization", provider.requests[0][1]["Authorization"])

    provider.before = baikal
    assert await listed() == []


async def test_only_what_changed_is_fetched(account, provider):
    account.put("first", calendar(review()))
    await listed()
    provider.requests.clear()
    await listed()
    assert [method for method, _, _ in provider.requests] == ["PROPFIND"]
    account.put("second", calendar(standup()))
    account.request("DELETE", "home/first.ics")
    assert {each["title"] for each in await listed()} == {"Standup"}
    assert [body.count("<d:href>") for method, _, body in provider.requests if method == "REPORT"] == [1]


async def test_a_change_in_the_last_moment_is_not_overwritten(account, provider):
    account.put("a", calendar(review()))
    proposal = await propose(update_event, id=(await ids())[0], title="Mine")
    provider.before = lambda request: request.command == "PUT" and account.put("a", calendar(review("LOCATION:Theirs")))
    with pytest.raises(ServiceError, match="changed elsewhere"):
        update_event.act(proposal)
    assert "Theirs" in account.text()


@pytest.mark.parametrize(
    ("status", "error"), [(403, ServiceError), (507, ServiceError), (504, OutcomeUnknown), (0, OutcomeUnknown)]
)
async def test_a_failed_write_says_whether_it_may_have_happened(provider, smtp, status, error):
    provider.before = lambda request: status and request.command == "PUT" and (status, b"", {})
    provider.after = lambda request, body: None if request.command == "PUT" else body
    with pytest.raises(error):
        await do(create_event, **LUNCH, attendees=["ann@example.org"])
    assert [method for method, _, _ in provider.requests].count("PUT") == 1 and not smtp.received


@pytest.mark.parametrize(
    ("status", "message"), [(401, "iCloud.* app password"), (503, "503"), (200, "not answer as CalDAV")]
)
async def test_a_failing_server_is_never_free_time(provider, status, message):
    assert await free() == ["09:00-18:00"]
    provider.before = lambda _: (status, PASSWORD.encode(), {})
    with pytest.raises(ServiceError, match=message) as failure:
        await free()
    assert PASSWORD not in str(failure.value)
    with pytest.raises(ServiceError, match=message):
        diagnose()


def test_no_password_goes_in_clear_beyond_loopback(monkeypatch):
    monkeypatch.setattr(web, "_exchange", lambda *_: pytest.fail("a request was made"))
    monkeypatch.setenv("STAFFROOM_CALDAV_URL", "http://me:secret@dav.invalid/")
    with pytest.raises(ServiceError, match="in clear"):
        diagnose()
    secure = httpx.URL("https://dav.invalid/")
    assert web.follow(secure, "https://p42.dav.invalid/me/").host == "p42.dav.invalid"
    with pytest.raises(ServiceError, match="without https"):
        web.follow(secure, "http://dav.invalid/me/")


async def test_the_server_is_told_not_to_mail_those_whom_we_mail(account, scheduling, smtp):
    await do(create_event, **LUNCH, attendees=["ann@example.org"])
    await do(update_event, id=(await ids())[0], start="2027-03-05T13:00")
    people = [line for line in unfolded(account.text()).splitlines() if line.startswith(("ATTENDEE", "ORGANIZER"))]
    assert ["SCHEDULE-AGENT=CLIENT" in line for line in people] == [True, True] and len(smtp.received) == 2
    await do(delete_event, id=(await ids())[0])
    assert [headers["Schedule-Reply"] for method, headers, _ in scheduling.requests if method == "DELETE"] == ["F"]


async def test_we_do_not_mail_those_whom_the_server_mails(account, scheduling, smtp):
    account.put("a", calendar(review(*PEOPLE)))
    move = {"id": (await ids())[0], "start": "2027-03-05T16:00"}
    with pytest.raises(BadInput, match="notify must be true"):
        await propose(update_event, **move, notify=False)
    proposal = await propose(update_event, **move)
    assert "server itself mails Ann Lee" in proposal.description
    update_event.act(proposal)
    assert not smtp.received and "SCHEDULE-AGENT" not in account.text()


async def test_a_subscription_is_read_only_and_its_address_stays_secret(files, home, monkeypatch, caplog):
    def feed(request):
        request.reply(*((200, calendar(review()).encode()) if "good" in request.path else (404, request.path.encode())))

    caplog.set_level(logging.DEBUG)
    with http(feed) as url:
        monkeypatch.setenv("STAFFROOM_ICS_URLS", f"{url}/s3cret/good.ics")
        assert await free() == ["09:00-14:00", "15:30-18:00"]
        with pytest.raises(BadInput, match="read-only"):
            await propose(delete_event, id=(await ids())[0])
        monkeypatch.setenv("STAFFROOM_ICS_URLS", f"{url}/s3cret/good.ics,{url}/s3cret/gone.ics")
        result = await list_events.run({"start": "2027-03-05", "end": "2027-03-06"})
        assert len(result.data["events"]) == 1 and "subscription 2" in result.notice
        with pytest.raises(ServiceError, match="404") as failure:
            await free()
    assert "s3cret" not in f"{result} {failure.value} {caplog.text}"
    assert not any(b"s3cret" in path.read_bytes() for path in home.rglob("*") if path.is_file())
