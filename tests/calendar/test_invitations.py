"""What attendees and organisers are sent."""

import re

import icalendar
import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from tests.calendar.samples import (
    ME,
    PEOPLE,
    THEIRS,
    attached,
    do,
    event,
    free,
    ids,
    listed,
    propose,
    review,
    standup,
)
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event

LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00", "attendees": ['"Lee, Ann" <ann@example.org>']}


async def test_an_invitation_an_update_and_a_cancellation_are_each_sent_once(store, smtp):
    proposal = await propose(create_event, **LUNCH)
    assert "Mails “Invitation: Lunch” to" in proposal.description and not smtp.received
    assert create_event.act(proposal) == "Booked Lunch, Friday 5 March 2027 12:00–13:00. Mailed Lee, Ann."
    await do(update_event, id=(await ids())[0], start="2027-03-05T13:00")
    await do(delete_event, id=(await ids())[0])
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["ann@example.org"]] * 3
    sent = [icalendar.Calendar.from_ical(attached(message)) for message in smtp.received]
    assert [(each["METHOD"], each.events[0].sequence, each.events[0].start.hour) for each in sent] == [
        ("REQUEST", 0, 12),
        ("REQUEST", 1, 13),
        ("CANCEL", 2, 13),
    ]
    assert len({each.events[0].uid for each in sent}) == 1
    for each in sent:
        assert each.events[0]["ORGANIZER"] == f"mailto:{ME}" and not each.get_missing_tzids()
        assert each.events[0]["ATTENDEE"].params["CN"] == "Lee, Ann" and b"SCHEDULE-AGENT" not in each.to_ical()


async def test_one_occurrence_is_announced_alone(store, smtp):
    store.add(standup(*PEOPLE))
    monday, wednesday, _ = await ids()
    await do(update_event, id=monday, start="2027-03-01T11:00")
    await do(delete_event, id=wednesday)
    moved, cancelled = map(attached, smtp.received)
    assert "RECURRENCE-ID:20270301T020000Z" in moved and "PARTSTAT=NEEDS-ACTION" in moved and "RRULE" not in moved
    assert "RECURRENCE-ID:20270303T020000Z" in cancelled and "METHOD:CANCEL" in cancelled


async def test_someone_removed_gets_a_cancellation(store, smtp):
    store.add(review(*PEOPLE))
    await do(update_event, id=(await ids())[0], invite=["cy@example.org"], uninvite=["ann"])
    assert [(m["Subject"], e.rcpt_tos) for m, e in zip(smtp.received, smtp.envelopes, strict=True)] == [
        ("Updated invitation: Review", ["cy@example.org"]),
        ("Cancelled: Review", ["ann@example.org"]),
    ]
    assert (await listed())[0]["attendees"] == ["cy@example.org"]


async def test_without_notify_nobody_is_mailed(files, smtp):
    assert "Nobody was mailed" in await do(create_event, **LUNCH, notify=False) and not smtp.received


async def test_without_smtp_nothing_claims_to_be_sent(store):
    proposal = await propose(create_event, **LUNCH)
    assert proposal.args["notify"] is False and "STAFFROOM_SMTP_URL" in proposal.description
    assert "Nobody was mailed" in create_event.act(proposal)


async def test_someone_elses_meeting_is_not_announced_in_their_name(store, smtp):
    store.add(review(*THEIRS))
    (id,) = await ids()
    proposal = await propose(update_event, id=id, start="2027-03-05T16:00")
    assert "only your copy" in proposal.description
    update_event.act(proposal)
    assert not smtp.received
    await do(delete_event, id=id)
    assert smtp.envelopes[0].rcpt_tos == ["bo@example.org"] and "PARTSTAT=DECLINED" in attached(smtp.received[0])


async def test_accepting_and_then_declining(store, smtp, invite):
    mail_id = await invite("Review", review(*THEIRS, "BEGIN:VALARM", "ACTION:EMAIL", "END:VALARM"))
    await do(respond_to_invitation, mail_id=mail_id, response="accept")
    assert await free() == ["09:00-14:00", "15:30-18:00"] and "VALARM" not in store.text()
    await do(respond_to_invitation, mail_id=mail_id, response="decline")
    assert await free() == ["09:00-18:00"] and len(await listed()) == 1
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["bo@example.org"]] * 2
    replies = [icalendar.Calendar.from_ical(attached(message)) for message in smtp.received]
    assert [(r["METHOD"], r.events[0]["ATTENDEE"].params["PARTSTAT"]) for r in replies] == [
        ("REPLY", "ACCEPTED"),
        ("REPLY", "DECLINED"),
    ]


async def test_an_invitation_to_one_occurrence_keeps_the_series(store, invite):
    store.add(standup(*THEIRS))
    moved = event("Standup", "20270303T050000Z", "20270303T053000Z", "RECURRENCE-ID:20270303T020000Z", *THEIRS)
    await do(respond_to_invitation, mail_id=await invite("Moved", moved), response="tentative")
    assert [each["start"][8:13] for each in await listed()] == ["01T10", "03T13", "05T10"]


@pytest.mark.parametrize(
    ("held", "method", "message"),
    [
        (PEOPLE, "REQUEST", "different organiser"),
        ([*THEIRS, "SEQUENCE:3"], "REQUEST", "newer version"),
        (THEIRS, "CANCEL", "not an invitation"),
    ],
)
async def test_a_mail_cannot_replace_what_it_should_not(files, invite, held, method, message):
    files.add(review(*held))
    with pytest.raises(BadInput, match=message):
        await propose(
            respond_to_invitation, mail_id=await invite("X", review(*THEIRS), method=method), response="accept"
        )


async def test_an_invitation_holds_no_text_that_the_proposal_did_not_show(store, smtp):
    own = ["RECURRENCE-ID:20270303T020000Z", "DESCRIPTION:Our limit is 40k"]
    private = ["COMMENT:between us", "X-NOTE:between us", "ATTACH:https://example.org/pay.xlsx"]
    store.add(standup(*private), event("Prep", "20270303T050000Z", "20270303T053000Z", *own, uid="Standup"))
    proposal = await propose(update_event, id=(await ids())[0], invite=["cy@example.org"], series=True)
    assert "New guests" in (await update_event.run(proposal.args)).caution
    update_event.act(proposal)
    for text in ("Prep", "Our limit is 40k", "https://example.org/pay.xlsx"):
        assert text in attached(smtp.received[0]) and text in proposal.description
    assert "between us" not in attached(smtp.received[0]) and store.text().count("between us") == 2


async def test_someone_removed_is_not_told_the_new_title_or_place(files, smtp):
    files.add(review(*PEOPLE))
    await do(update_event, id=(await ids())[0], uninvite=["ann"], title="Secret", location="Secret")
    assert "SUMMARY:Review" in attached(smtp.received[0]) and "Secret" not in attached(smtp.received[0])


@pytest.mark.parametrize(("sequence", "notes"), [(0, "Mine"), (1, "Theirs")])
async def test_answering_keeps_reminders_and_whatever_is_newer_than_the_mail(files, invite, sequence, notes):
    alarm = ["BEGIN:VALARM", "ACTION:DISPLAY", "TRIGGER:-PT30M", "END:VALARM"]
    moved = event("Standup", "20270303T050000Z", "", "RECURRENCE-ID:20270303T020000Z", "SEQUENCE:2", *THEIRS)
    files.add(standup(*THEIRS, "DESCRIPTION:Mine", *alarm), moved)
    mail_id = await invite("Standup", standup(*THEIRS, "DESCRIPTION:Theirs", f"SEQUENCE:{sequence}"))
    await do(respond_to_invitation, mail_id=mail_id, response="accept")
    found = await listed()
    assert [each["start"][8:13] for each in found] == ["01T10", "03T13", "05T10"] and found[0]["notes"] == notes
    assert "VALARM" in files.text() and files.text().count("ACCEPTED") == 2


@pytest.mark.parametrize("series", [False, True])
async def test_someone_removed_while_the_event_moves_is_not_told_the_new_time(store, smtp, series):
    store.add(standup(*PEOPLE, "ATTENDEE:mailto:cy@example.org"))
    await do(update_event, id=(await ids())[0], start="2027-03-01T15:00", uninvite=["ann"], series=series)
    moved, cancelled = map(attached, smtp.received)
    assert "DTSTART:20270301T070000Z" in moved and "T070000" not in cancelled and "SEQUENCE:1" in cancelled
    assert "15:00" not in smtp.received[1].get_body(["plain"]).get_content()


@pytest.mark.parametrize(
    ("title", "language", "subject"),
    [
        ("Security review", "zh", "Accepted: Security review"),
        ("Budget", "zh", "Accepted: Budget"),
        ("Lunch with 张伟", "zh", "Accepted: Lunch with 张伟"),
        ("安全评审", "en", "已接受: 安全评审"),
        ("周会", "en", "已接受: 周会"),
    ],
)
async def test_a_notice_is_in_the_language_of_its_event(files, smtp, invite, title, language, subject):
    mail_id = await invite("Come", event(title, "20270305T060000Z", "20270305T070000Z", *THEIRS))
    with at(Desk(language=language)):
        await do(respond_to_invitation, mail_id=mail_id, response="accept")
    body = smtp.received[0].get_body(["plain"]).get_content()
    assert smtp.received[0]["Subject"] == subject and ("March" in body) == (language == "zh") and "Shanghai" in body


async def test_an_invitation_to_a_second_address_is_answered_by_that_address(store, smtp, invite):
    mail_id = await invite("Come", review(*THEIRS).replace(ME, "m.e@example.org"), to="m.e@example.org")
    args = {"mail_id": mail_id, "response": "decline"}
    assert "given as m.e@example.org" in (await respond_to_invitation.run(args)).caution
    await do(respond_to_invitation, **args)
    reply = icalendar.Calendar.from_ical(attached(smtp.received[0])).events[0]["ATTENDEE"]
    assert (reply, dict(reply.params)) == ("mailto:m.e@example.org", {"PARTSTAT": "DECLINED"})
    assert ME not in store.text() and await free() == ["09:00-18:00"]


async def test_where_several_invited_addresses_could_be_the_users_none_is_guessed(files, smtp, invite):
    to = "m.e@example.org, cy@example.org"
    args = {
        "mail_id": await invite("Come", review(*THEIRS).replace(ME, "m.e@example.org"), to=to),
        "response": "accept",
    }
    assert "no invited address is answered" in (await respond_to_invitation.run(args)).caution
    with pytest.raises(BadInput, match="does not invite"):
        await propose(respond_to_invitation, **args, answer_as="zed@example.org")
    await do(respond_to_invitation, **args, answer_as="m.e@example.org")
    assert (await listed())[0]["replies"]["accepted"] == ["m.e@example.org"]


@pytest.mark.parametrize("uid", [None, "ticket"])
@pytest.mark.parametrize("in_one_part", [False, True])
async def test_every_event_of_a_mail_is_proposed_and_saved(store, invite, uid, in_one_part):
    out = event("Train out", "20270301T010000Z", "20270301T030000Z", uid=uid)
    home = event("Train home", "20270305T090000Z", "20270305T110000Z", uid=uid)
    parts, more = ([out, home], [out]) if in_one_part else ([out], [home, out])
    args = {"mail_id": await invite("Booking", *parts, method="PUBLISH", attached=more), "response": "accept"}
    assert "Train out" not in (await propose(respond_to_invitation, **args, only="home")).description
    proposal = await propose(respond_to_invitation, **args)
    assert re.findall(r"Accept: ([\w ]+)", proposal.description) == ["Train out", "Train home"]
    respond_to_invitation.act(proposal)
    await do(respond_to_invitation, **args)
    assert [each["title"] for each in await listed()] == ["Train out", "Train home"]


async def test_an_invitation_that_was_cancelled_since_is_not_answered(bring, invite):
    bring("METHOD:CANCEL", event("Review", "", "", "SEQUENCE:1", *THEIRS))
    with pytest.raises(BadInput, match="cancelled since"):
        await propose(respond_to_invitation, mail_id=await invite("Come", review(*THEIRS)), response="accept")
    await do(respond_to_invitation, mail_id=await invite("Again", review("SEQUENCE:2", *THEIRS)), response="accept")
    assert len(await listed()) == 1


async def test_a_servers_path_for_someone_is_never_used_as_an_address(files, smtp):
    files.add(
        review(
            f"ORGANIZER;EMAIL={ME}:/aMe/principal/",
            "ATTENDEE;CN=Ann;EMAIL=ann@example.org:/aAnn/principal/",
            "ATTENDEE;CN=Bo:/principals/users/bo@example.org/",
        )
    )
    proposal = await propose(update_event, id=(await ids())[0], start="2027-03-05T16:00")
    assert "No address is known for Bo" in proposal.description
    update_event.act(proposal)
    sent = attached(smtp.received[0])
    assert smtp.envelopes[0].rcpt_tos == ["ann@example.org"] and "principal" not in sent and f"mailto:{ME}" in sent
