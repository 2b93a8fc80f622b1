"""Mail that could not go when the calendar changed."""

import re
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError
from tests.calendar.samples import PEOPLE, THEIRS, do, ids, listed, propose, review, standup
from tests.servers.caldav import relay
from tools.calendar import look_at_days
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event
from tools.calendar_notices import send_event_notices

LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00", "attendees": ["ann@example.org", "cy@example.org"]}


@pytest.fixture
def unmailed(smtp):
    async def change(tool, **args):
        smtp.fault = "reject_data"
        with pytest.raises(PartlyDone) as partly:
            await do(tool, **args)
        smtp.fault = ""
        return partly.value

    return change


async def waiting():
    return [(each["subject"], *each["to"]) for each in (await look_at_days.run({})).data.get("unsent_notices", [])]


async def test_a_cancellation_that_was_not_mailed_is_sent_later_and_only_once(store, smtp, unmailed):
    store.add(review(*PEOPLE))
    partly = await unmailed(delete_event, id=(await ids())[0])
    assert str(partly).startswith("Cancelled Review, Friday 5 March 2027 14:00–15:30. Not mailed: Ann Lee.")
    assert await listed() == [] and "“Cancelled: Review”" in (await look_at_days.run({})).notice
    name, args = partly.rest
    offered, in_another_thread = await propose(send_event_notices, **args), await propose(send_event_notices)
    assert name == "send_event_notices" and "ann@example.org" in offered.description
    smtp.fault = "reject_data"
    with pytest.raises(ServiceError, match="spam"):
        send_event_notices.act(offered)
    smtp.fault = ""
    assert send_event_notices.act(offered) == "Mailed Ann Lee."
    with pytest.raises(BadInput, match="No such notice"):
        send_event_notices.act(in_another_thread)
    assert [message["Subject"] for message in smtp.received] == ["Cancelled: Review"] and await waiting() == []


async def test_only_the_guest_who_bounced_is_tried_again(files, smtp):
    smtp.refuse = {"cy@example.org"}
    with pytest.raises(PartlyDone, match=r"Mailed 1 person\. Not mailed: cy@example.org") as partly:
        await do(create_event, **LUNCH)
    smtp.refuse = set()
    await do(send_event_notices, **partly.value.rest[1])
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["ann@example.org"], ["cy@example.org"]]


@pytest.mark.parametrize(
    ("language", "ending"),
    [
        ("en", r"13:00\. Not mailed: [^:]+\. \S+ refused the mail\."),
        ("zh", r"13:00。未能通知[^。]+。\S+ 拒绝了这封邮件。"),
    ],
)
async def test_a_partly_done_receipt_gives_one_short_cause(files, unmailed, language, ending):
    with at(Desk(language=language)):
        partly = await unmailed(create_event, **LUNCH)
    assert re.search(ending + "$", str(partly))


async def test_a_notice_that_may_have_gone_is_not_sent_again(files, smtp):
    smtp.fault = "drop_after_data"
    with pytest.raises(PartlyDone, match="may not have reached") as partly:
        await do(create_event, **LUNCH)
    assert partly.value.rest is None and await waiting() == [] and len(await listed()) == 1


@pytest.mark.parametrize(("tool", "args"), [(update_event, {"start": "2027-03-05T13:00"}), (delete_event, {})])
async def test_a_notice_that_a_later_change_outdates_does_not_go(store, smtp, unmailed, tool, args):
    proposal = await propose(send_event_notices, **(await unmailed(create_event, **LUNCH)).rest[1])
    await do(tool, id=(await ids())[0], **args, notify=False)
    with pytest.raises(BadInput, match="has changed"):
        send_event_notices.act(proposal)
    assert not smtp.received and await waiting() == []


async def test_a_change_elsewhere_outdates_a_notice_but_a_reply_does_not(store, unmailed):
    store.add(review(*PEOPLE))
    await unmailed(update_event, id=(await ids())[0], location="Here")
    store.put("event", store.text().replace("ACCEPTED", "DECLINED"))
    assert len(await waiting()) == 1
    store.put("event", store.text().replace("Here", "There"))
    assert await waiting() == []


async def test_a_notice_outlives_changes_that_it_is_not_about(store, unmailed):
    store.add(standup(*PEOPLE, "ATTENDEE:mailto:cy@example.org"))
    monday, wednesday, friday = await ids()
    await unmailed(delete_event, id=monday)
    await unmailed(update_event, id=wednesday, uninvite=["cy"])
    await do(update_event, id=friday, start="2027-03-05T11:00")
    await do(update_event, id=wednesday, start="2027-03-03T11:00")
    assert sorted(await waiting()) == [
        ("Cancelled: Standup", "Ann Lee <ann@example.org>", "cy@example.org"),
        ("Cancelled: Standup", "cy@example.org"),
    ]
    await do(update_event, id=wednesday, invite=["cy@example.org"])
    assert len(await waiting()) == 1


async def test_only_the_latest_answer_waits(store, invite, unmailed):
    mail_id = await invite("Come", review(*THEIRS))
    for response in ("accept", "decline", "accept"):
        await unmailed(respond_to_invitation, mail_id=mail_id, response=response)
    assert await waiting() == [("Accepted: Review", "Bo <bo@example.org>")]


async def test_a_notice_is_dropped_when_asked_or_when_its_event_is_over(files, smtp, unmailed, monkeypatch):
    await unmailed(create_event, **LUNCH)
    await do(send_event_notices, discard=True)
    await unmailed(create_event, **LUNCH)
    assert len(await waiting()) == 1
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 3, 6, tzinfo=self.zone))
    assert await waiting() == [] and not smtp.received


async def test_notices_in_a_newer_format_are_refused(files, home, unmailed):
    await unmailed(create_event, **LUNCH)
    with closing(sqlite3.connect(home / "calendar" / ".notices.sqlite3")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ServiceError, match="newer Staffroom"):
        await propose(send_event_notices)


async def test_a_change_that_the_server_did_not_confirm_is_announced_only_if_it_happened(account, smtp, monkeypatch):
    with relay(account.url) as provider:
        monkeypatch.setenv("STAFFROOM_CALDAV_URL", provider.url)
        provider.before = lambda request: request.command == "PUT" and (504, b"", {})
        with pytest.raises(OutcomeUnknown):
            await do(create_event, **LUNCH | {"title": "Lost"})
        provider.before, provider.after = None, lambda request, body: None if request.command == "PUT" else body
        with pytest.raises(OutcomeUnknown):
            await do(create_event, **LUNCH)
        monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 2, 25, tzinfo=self.zone))
        assert await waiting() == [("Invitation: Lunch", *LUNCH["attendees"])] and not smtp.received
