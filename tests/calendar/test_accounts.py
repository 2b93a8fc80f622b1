"""Several accounts at once."""

import os
import threading

import pytest

from staffroom.accounts import Accounts, handed, values
from staffroom.errors import ServiceError
from staffroom.watch.free_times import free_from
from tests.calendar.samples import ME, attached, calendar, do, free, ids, listed, propose, review, standup, starts
from tests.servers.caldav import PASSWORD, Account, relay
from tests.servers.smtp import smtp_server
from tools.calendar import list_events, look_at_days
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event

WORK, ALIAS = "me@work.example", "sales@work.example"
LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00"}


@pytest.fixture
def work(add_account, radicale_url):
    """A second account, with its own CalDAV and SMTP servers."""
    work = Account(radicale_url)
    with relay(work.url) as work.relay, smtp_server() as work.smtp:
        login = {"caldav_url": work.relay.url, "caldav_user": work.user, "caldav_password": PASSWORD}
        add_account(name="work", address=f"Me <{WORK}>", aliases=(ALIAS,), smtp_url=work.smtp.url, **login)
        yield work


async def test_all_are_read_at_once_and_named(account, provider, work):
    account.put("a", calendar(standup()))
    work.put("a", calendar(review()))
    both = threading.Barrier(2, timeout=30)
    provider.before = work.relay.before = lambda request: request.command == "REPORT" and both.wait() is None
    assert await free() == ["09:00-10:00", "10:30-14:00", "15:30-18:00"]
    found = (await look_at_days.run({"query": "review"})).data["events"]
    assert [each["calendar"] for each in found] == [f"{work.user}/home (work)"]
    assert "/home (main)" in (await propose(create_event, **LUNCH)).description
    proposal = await propose(create_event, **LUNCH, calendar="work")
    create_event.act(proposal)
    assert "/home (work)" in proposal.description and "Lunch" in work.text() and "Lunch" not in account.text()


async def test_one_that_fails_is_named_hides_nothing_and_is_never_free(account, provider, work):
    account.put("a", calendar(standup()))
    work.put("a", calendar(review()))
    monday = (await ids())[0]
    provider.before = lambda _: (401, b"", {})
    result = await list_events.run({"start": "2027-03-01", "end": "2027-03-08"})
    assert [each["title"] for each in result.data["events"]] == ["Review"] and "main: " in result.notice
    assert "unknown" in (await look_at_days.run({"day": "2027-03-05"})).data["free"]
    assert "may be taken: main" in (await create_event.run(LUNCH | {"calendar": "work"})).notice
    for asking in (free(), propose(create_event, **LUNCH), propose(delete_event, id=monday)):
        with pytest.raises(ServiceError, match=r"main: .*refused the login"):
            await asking
    with pytest.raises(ServiceError, match="main: "):
        free_from(None)
    work.relay.before = provider.before
    with pytest.raises(ServiceError, match=r"main: .*STAFFROOM_CALDAV_USER.* work: .*of the account work"):
        await listed()


async def test_mail_goes_from_the_calendars_account_and_the_other_address_is_a_guest(account, smtp, work):
    proposal = await propose(create_event, **LUNCH, calendar="work", attendees=[ME])
    create_event.act(proposal)
    (mail,) = work.smtp.received
    assert f"It goes from {WORK}" in proposal.description and not smtp.received
    assert (mail["From"], mail["To"]) == (f"Me <{WORK}>", ME) and f"ORGANIZER:mailto:{WORK}" in attached(mail)


async def test_an_invitation_to_an_alias_is_kept_and_answered_by_its_account(account, smtp, work, invite):
    mail_id = await invite("Come", review("ORGANIZER:mailto:bo@example.org", f"ATTENDEE:mailto:{ALIAS}"), to=ALIAS)
    result = await respond_to_invitation.run({"mail_id": mail_id, "response": "decline"})
    respond_to_invitation.act(result.proposal)
    (mail,) = work.smtp.received
    assert mail["From"] == f"Me <{ALIAS}>" and f"DECLINED:mailto:{ALIAS}" in attached(mail)
    assert "Review" in work.text() and not (result.caution or smtp.received) and await free() == ["09:00-18:00"]


async def test_no_other_account_mails_for_one_that_cannot(smtp, add_account, radicale_url):
    work = Account(radicale_url)
    add_account(name="work", address=WORK, caldav_url=work.url, caldav_user=work.user, caldav_password=PASSWORD)
    proposal = await propose(create_event, **LUNCH, attendees=["ann@example.org"])
    create_event.act(proposal)
    assert f"SMTP server for {WORK}" in proposal.description and not smtp.received


async def test_two_users_in_one_process_see_only_their_own(radicale_url, tmp_path):
    users = []
    for name, event in {"ann": review(), "bo": standup(rule="FREQ=WEEKLY")}.items():
        (server := Account(radicale_url)).put("a", calendar(event))
        own = values.Account("main", caldav_url=server.url, caldav_user=server.user, caldav_password=PASSWORD)
        users.append(Accounts({**os.environ, "STAFFROOM_HOME": str(tmp_path / name)}, (own,)))
    for user, start in [*zip(users, ["03-05T14:00", "03-01T10:00"], strict=True)] * 2:
        with handed(user):
            assert await starts() == [start]
            await do(update_event, id=(await ids())[0], notes="Mine", series=True)
    assert b"Review" not in (tmp_path / "bo/cache/calendar.sqlite3").read_bytes() and not (tmp_path / "home").exists()
