"""CalDAV providers' habits and faults, and subscriptions."""

import logging
import re
from urllib.parse import quote

import httpx
import pytest

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.calendar import diagnose, web
from tests.calendar.samples import (
    LONG_UID,
    PEOPLE,
    THEIRS,
    calendar,
    do,
    event,
    free,
    ids,
    listed,
    propose,
    review,
    standup,
    starts,
    unfolded,
)
from tests.servers.caldav import PASSWORD
from tests.servers.loopback import http
from tools.calendar import list_events
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event

LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00"}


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
    monkeypatch.setattr(web, "exchange", lambda *_: pytest.fail("a request was made"))
    monkeypatch.setenv("STAFFROOM_CALDAV_URL", "http://me:secret@dav.invalid/")
    with pytest.raises(ServiceError, match="in clear"):
        diagnose()
    secure = httpx.URL("https://dav.invalid/")
    assert web.follow(secure, "https://p42.dav.invalid/me/").host == "p42.dav.invalid"
    with pytest.raises(ServiceError, match="without https"):
        web.follow(secure, "http://dav.invalid/me/")


async def test_a_server_that_schedules_is_left_to_do_it(account, scheduling, smtp):
    receipt = await do(create_event, **LUNCH, attendees=["Ann <ann@example.org>"])
    assert receipt.endswith("The calendar server tells Ann.")
    await do(update_event, id=(await ids())[0], start="2027-03-05T13:00")
    assert "SCHEDULE-AGENT" not in unfolded(account.text())
    await do(delete_event, id=(await ids())[0])
    assert not smtp.received


@pytest.mark.parametrize(("notify", "header"), [(True, "T"), (False, "F")])
async def test_a_server_that_schedules_answers_the_organiser(account, scheduling, smtp, invite, notify, header):
    proposal = await propose(respond_to_invitation, mail_id=await invite("Come", review(*THEIRS)), response="accept")
    assert "server itself mails Bo" in proposal.description
    respond_to_invitation.act(proposal)
    await do(update_event, id=(await ids())[0], notes="Bring slides")
    assert "SCHEDULE-AGENT" not in unfolded(account.text())
    await do(delete_event, id=(await ids())[0], notify=notify)
    assert [headers["Schedule-Reply"] for method, headers, _ in scheduling.requests if method == "DELETE"] == [header]
    assert not smtp.received


async def test_an_event_that_kept_the_server_silent_is_handed_back_to_it(account, scheduling, smtp):
    silent = [line.replace(":mailto", ";SCHEDULE-AGENT=CLIENT:mailto") for line in PEOPLE]
    account.put("a", calendar(review(*silent)))
    account.put("b", calendar(standup(*silent)))
    await do(update_event, id=(await listed(query="review"))[0]["id"], start="2027-03-05T16:00")
    await do(delete_event, id=(await ids())[0], series=True)
    assert "SCHEDULE-AGENT" not in unfolded(account.text())
    assert [message["Subject"] for message in smtp.received] == ["Cancelled: Standup"]


async def test_with_a_server_that_does_not_schedule_we_mail(account, smtp):
    await do(create_event, **LUNCH, attendees=["ann@example.org"])
    assert len(smtp.received) == 1 and "SCHEDULE-AGENT" not in unfolded(account.text())


@pytest.mark.parametrize("whole_report", [False, True])
async def test_an_item_that_is_listed_but_not_there_spoils_nothing(account, provider, whole_report):
    def vanish(request):
        if request.command == "REPORT":
            account.request("DELETE", "home/ghost.ics")
            return whole_report and (404, b"", {})

    account.put("a", calendar(review()))
    account.put("ghost", calendar(standup()))
    provider.before = vanish
    assert await free() == ["09:00-14:00", "15:30-18:00"]


async def test_an_item_or_a_calendar_that_fails_is_named_and_asked_for_again(account, provider):
    account.add_calendar("work")
    account.put("a", calendar(review()))
    account.put("b", calendar(standup(rule="FREQ=WEEKLY")), "work")
    week = {"start": "2027-03-01", "end": "2027-03-08"}
    for faults in ({"PROPFIND": 403}, {"REPORT": 404, "GET": 500}):
        provider.before = lambda r, faults=faults: (
            "work" in r.path and r.command in faults and (faults[r.command], b"", {})
        )
        result = await list_events.run(week)
        assert [each["title"] for each in result.data["events"]] == ["Review"] and "work" in result.notice
    provider.before = None
    result = await list_events.run(week)
    assert len(result.data["events"]) == 2 and not result.notice


@pytest.mark.parametrize("etag", [b"", b'<getetag>W/"1"</getetag>'])
async def test_a_server_without_etags_shows_later_edits_and_loses_none(account, provider, etag):
    provider.after = lambda _, body: re.sub(rb"<getetag>[^<]*</getetag>", etag, body)
    account.put("a", calendar(review()))
    await listed()
    account.put("a", calendar(review("LOCATION:Theirs")))
    assert (await listed())[0]["location"] == "Theirs"
    await do(update_event, id=(await ids())[0], title="Mine")
    proposal = await propose(delete_event, id=(await ids())[0])
    account.put("a", calendar(review("LOCATION:Again")))
    with pytest.raises(ServiceError, match="changed elsewhere"):
        delete_event.act(proposal)


@pytest.mark.parametrize("where", ["inbox", "principal"])
async def test_new_events_go_to_the_accounts_default_calendar(account, provider, where):
    def link(name, path):
        return f'<{name} xmlns="urn:ietf:params:xml:ns:caldav"><href xmlns="DAV:">{path}</href></{name}>'.encode()

    account.add_calendar("family")
    account.add_calendar("mine")
    default = link("schedule-default-calendar-URL", f"/{account.user}/mine/")
    inbox = b'<multistatus xmlns="DAV:"><response><href>/in/</href>%s</response></multistatus>' % default
    provider.before = lambda request: request.path == "/in/" and (207, inbox, {})
    told = link("schedule-inbox-URL", "/in/") if where == "inbox" else default
    provider.after = lambda r, body: (
        body.replace(b"</prop>", told + b"</prop>", 1) if r.headers["Depth"] == "0" else body
    )
    await do(create_event, **LUNCH)
    assert "Lunch" in account.text("mine")


async def test_with_no_default_a_shared_calendar_is_the_last_choice(account, provider):
    account.add_calendar("mine")
    shared = b'<shared-owner xmlns="http://calendarserver.org/ns/"/>'
    provider.after = lambda _, body: re.sub(rb"(/home/</href>.*?<resourcetype>)", rb"\1" + shared, body, count=1)
    await do(create_event, **LUNCH)
    assert "Lunch" in account.text("mine")


@pytest.mark.parametrize("uid", ["short", LONG_UID])
async def test_an_event_both_imported_and_on_the_server_is_one_event(account, files, bring, uid):
    bring(review(uid=uid), standup())
    account.put("a", calendar(review(uid=uid).replace("T06", "T05")))
    account.put("b", calendar(standup()))
    assert await starts() == ["03-01T10:00", "03-03T10:00", "03-05T10:00", "03-05T13:00"]
    monday, *_, id = await ids()
    await do(update_event, id=id, start="2027-03-05T16:00", title="Second look")
    await do(delete_event, id=monday)
    assert await starts() == ["03-03T10:00", "03-05T10:00", "03-05T16:00"]
    await do(delete_event, id=id)
    assert await starts() == ["03-03T10:00", "03-05T10:00"] and uid not in files.text()


async def test_an_imported_cancellation_hides_the_servers_copy(account, bring):
    account.put("a", calendar(review(uid=LONG_UID)))
    bring("METHOD:CANCEL", event("Review", "", "", "SEQUENCE:1", uid=LONG_UID))
    assert await listed() == []


async def test_a_feeds_days_block_nothing_and_its_copy_of_an_import_is_not_listed_twice(bring, monkeypatch):
    days = event("初一", ";VALUE=DATE:20270305", ""), event("Week 9", "20270301T000000", "20270308T000000")
    leave = event("Leave", ";VALUE=DATE:20270304", "", "TRANSP:OPAQUE")
    bring(review(uid=LONG_UID))
    with http(lambda request: request.reply(200, calendar(*days, leave, review(uid=LONG_UID)).encode())) as url:
        monkeypatch.setenv("STAFFROOM_ICS_URLS", url)
        proposal = await propose(update_event, id=(await listed(query="review"))[0]["id"], start="2027-03-05T16:30")
        assert "is read-only, and stays" in proposal.description
        update_event.act(proposal)
        assert (await free(), await free("2027-03-04")) == (["09:00-16:30"], [])


async def test_we_do_not_mail_those_whom_the_server_mails(account, scheduling, smtp):
    account.put("a", calendar(review(*PEOPLE)))
    move = {"id": (await ids())[0], "start": "2027-03-05T16:00"}
    with pytest.raises(BadInput, match="cannot be stopped"):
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


@pytest.mark.parametrize("get_too", [False, True])
async def test_an_item_that_is_missing_once_is_not_lost(account, provider, get_too):
    account.put("a", calendar(review()))
    missing = f"<href>/{account.user}/home/a.ics</href><status>HTTP/1.1 404 Not Found</status>"
    answers = {"REPORT": (207, f'<multistatus xmlns="DAV:"><response>{missing}</response></multistatus>'.encode(), {})}
    answers |= {"GET": (404, b"", {})} if get_too else {}
    provider.before = lambda request: answers.get(request.command)
    assert await starts() == ([] if get_too else ["03-05T14:00"])
    provider.before = None
    assert await starts() == ["03-05T14:00"]
