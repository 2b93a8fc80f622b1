"""Notes, alarms, video links, other times, and guests' answers."""

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from tests.calendar.samples import (
    LONG_UID,
    ME,
    PEOPLE,
    THEIRS,
    attached,
    calendar,
    do,
    event,
    ids,
    listed,
    propose,
    review,
    standup,
    starts,
)
from tools.calendar import look_at_days
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event

LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00", "attendees": ["ann@example.org"]}
LINK = "https://meet.example/j/1?pwd=a,b"
WITH_BO = [f"ORGANIZER:mailto:{ME}", "ATTENDEE;CN=Bo:mailto:bo@example.org"]


def text(message):
    return message.get_body("plain").get_content()


def counter(*lines):
    return event("Review", "20270305T080000Z", "20270305T093000Z", *WITH_BO, "COMMENT:My train is late", *lines)


async def test_a_note_goes_in_each_mail_and_not_into_the_event(store, smtp):
    await do(create_event, **LUNCH, message="My treat;\nEND:VEVENT")
    await do(update_event, id=(await ids())[0], start="2027-03-05T13:00", message="晚一点")
    assert "treat" not in store.text() and "晚一点" not in store.text()
    await do(delete_event, id=(await ids())[0], message="I am ill.")
    assert [text(each).splitlines()[0] for each in smtp.received] == ["My treat;", "晚一点", "I am ill."]
    assert r"COMMENT:My treat\;\nEND:VEVENT" in attached(smtp.received[0])


async def test_a_note_that_nobody_gets_is_warned_of(files):
    assert "nobody gets the note" in (await create_event.run(LUNCH | {"message": "Hello"})).caution


async def test_a_note_is_mailed_although_the_server_schedules(account, scheduling, smtp):
    account.put("a", calendar(review(*PEOPLE)))
    proposal = await propose(delete_event, id=(await ids())[0], message="I am ill.")
    assert "server itself mails" in proposal.description and "Mails “Cancelled: Review”" in proposal.description
    delete_event.act(proposal)
    assert [text(each).splitlines()[0] for each in smtp.received] == ["I am ill."]


async def test_an_alarm_stays_with_the_user(store, smtp):
    proposal = await propose(create_event, **LUNCH, alarm=60)
    assert "1 hour before" in proposal.description
    create_event.act(proposal)
    await do(update_event, id=(await ids())[0], alarm=0)
    assert (await listed())[0]["alarm_minutes"] == [0] and "SEQUENCE:0" in store.text()
    await do(update_event, id=(await ids())[0], clear=["alarm"])
    assert "VALARM" not in store.text()
    assert ["VALARM" in attached(each) for each in smtp.received] == [False]


async def test_the_standing_video_link_is_a_fact_or_a_setting(store, smtp, monkeypatch):
    with pytest.raises(BadInput, match="STAFFROOM_VIDEO_LINK"):
        await propose(create_event, **LUNCH, video="usual")
    monkeypatch.setenv("STAFFROOM_VIDEO_LINK", LINK)
    await do(create_event, **LUNCH, video="usual")
    assert (await listed())[0]["location"] == LINK and text(smtp.received[0]).count(LINK) == 1
    with at(Desk(preferences={"会议链接": "https://room.example/mei。"}, grounds=[])):
        with pytest.raises(BadInput, match="Never make one up"):
            await propose(create_event, **LUNCH, video="https://made-up.example/1")
        await do(update_event, id=(await ids())[0], video="usual", location="Room 4")
    assert [(each["location"], each["video"]) for each in await listed()] == [("Room 4", "https://room.example/mei")]
    await do(update_event, id=(await ids())[0], clear=["video"])
    assert "CONFERENCE" not in store.text() and "Room 4" in store.text()


async def test_another_time_is_proposed_and_the_event_stays(store, smtp, invite):
    store.add(event("Dentist", "20270305T083000Z", "20270305T090000Z"), name="dentist")
    args = {"mail_id": await invite("Come", review(*THEIRS)), "response": "tentative", "message": "Later?"}
    assert "Dentist" in (await respond_to_invitation.run(args | {"new_start": "2027-03-05T16:00"})).caution
    assert "proposed Friday 5 March 2027 10:00–11:30" in await do(
        respond_to_invitation, **args, new_start="2027-03-05T10:00"
    )
    assert await starts() == ["03-05T14:00", "03-05T16:30"]
    (sent,) = smtp.received
    assert all(line in attached(sent) for line in ("METHOD:COUNTER", "DTSTART:20270305T020000Z", "COMMENT:Later?"))
    assert "cy@" not in attached(sent) and "Proposed: Friday 5 March 2027 10:00" in text(sent)


async def test_one_occurrence_that_a_server_delivered_is_answered_by_its_id(account, scheduling, smtp):
    account.put("a", calendar(standup(*THEIRS)))
    await do(respond_to_invitation, id=(await ids())[0], response="accept", series=True)
    assert not smtp.received
    await do(respond_to_invitation, id=(await ids())[1], response="decline", new_start="2027-03-04")
    assert [each.get("declined") for each in await listed()] == [None, True, None]
    assert all(t in attached(smtp.received[0]) for t in ("RECURRENCE-ID:20270303T020000Z", "DTSTART:20270304T020000Z"))


async def test_without_smtp_no_time_can_be_proposed(files):
    files.add(review(*THEIRS))
    with pytest.raises(BadInput, match="STAFFROOM_SMTP_URL"):
        await propose(respond_to_invitation, id=(await ids())[0], response="decline", new_start="2027-03-04")


async def test_a_guests_proposal_is_refused_or_taken(store, smtp, invite):
    store.add(review(*WITH_BO, PEOPLE[1]))
    mail_id, before = await invite("Later", counter(), method="COUNTER"), store.text()
    seen = await look_at_days.run({"query": "review", "replies": True})
    assert "Bo: no answer, proposes Friday 5 March 2027 16:00–17:30 (“My train is late”)" in seen.shown
    await do(respond_to_invitation, mail_id=mail_id, response="decline", message="The room is taken.")
    assert store.text() == before and "METHOD:DECLINECOUNTER" in attached(smtp.received[0])
    await do(respond_to_invitation, mail_id=mail_id, response="accept")
    assert await starts() == ["03-05T16:00"]
    told = [sorted(each.rcpt_tos) for each in smtp.envelopes]
    assert told == [["bo@example.org"], ["ann@example.org", "bo@example.org"]]
    with pytest.raises(BadInput, match="has changed since"):
        await propose(respond_to_invitation, mail_id=mail_id, response="accept")


async def test_only_a_guest_can_propose_a_time(files, smtp, invite):
    files.add(review(*PEOPLE))
    with pytest.raises(BadInput, match="not a guest"):
        await propose(respond_to_invitation, mail_id=await invite("X", counter(), method="COUNTER"), response="accept")


@pytest.mark.vendors
async def test_an_answer_by_mail_counts_until_the_meeting_moves(store, smtp, invite):
    async def replies():
        return (await look_at_days.run({"query": "review", "replies": True})).data["events"][0].get("replies", {})

    store.add(review(*WITH_BO, "ATTENDEE:mailto:cy@example.org"))
    both = [f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{name}@example.org" for name in ("bo", "cy")]
    await invite("Yes", review(WITH_BO[0], *both), method="REPLY")
    await do(update_event, id=(await ids())[0], location="Room 4")
    assert await replies() == {"accepted": ["Bo <bo@example.org>"], "no answer": ["cy@example.org"]}
    await do(update_event, id=(await ids())[0], start="2027-03-05T09:00")
    assert await replies() == {}


async def test_an_imported_copy_stays_gone_when_another_program_deletes_the_event(account, bring, home):
    account.put("a", calendar(review(uid=LONG_UID)))
    bring(review(uid=LONG_UID), standup(rule="FREQ=WEEKLY"))
    assert len(await listed()) == 2
    account.request("DELETE", "home/a.ics")
    assert await starts() == ["03-01T10:00"]
    (home / "cache" / "calendar.sqlite3").unlink()
    assert await starts() == ["03-01T10:00"]
    bring(review(uid=LONG_UID))
    assert len(await listed()) == 2
