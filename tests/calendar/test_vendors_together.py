"""A Google account at home and a Microsoft one at work."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from staffroom.accounts import Account
from staffroom.errors import OutcomeUnknown, PartlyDone, ServiceError
from tests.calendar import test_outlook as outlook
from tests.calendar.outlook import OutlookCalendar
from tests.calendar.samples import ME, calendar, do, event, free, ids, listed, propose, review
from tests.calendar.test_google import ANN, BO, GUESTS, LUNCH, WEEKLY, instance, meeting
from tests.mail.two_accounts import WORK, using
from tests.servers.google_calendar import google_server
from tests.servers.graph import graph_server
from tests.servers.smtp import smtp_server
from tools.calendar import find_free_slots, look_at_days
from tools.calendar_changes import create_event, delete_event, update_event
from tools.calendar_notices import send_event_notices

ROOM = "four@resource.calendar.google.com"


@pytest.fixture
def two():
    with google_server(ME) as google, graph_server(WORK) as graph, smtp_server(token="token") as smtp:
        home, work = Account("home", smtp_url=smtp.url, **google.account), Account("work", **graph.account)
        with using(home, work):
            yield SimpleNamespace(google=google, graph=graph, smtp=smtp, home=home, work=work)


@pytest.mark.parametrize(
    ("tool", "args"), [(delete_event, {}), (delete_event, {"later": True}), (update_event, {"title": "Short review"})]
)
async def test_a_note_that_google_has_no_room_for_goes_as_an_ordinary_mail(two, tool, args):
    two.google.add(meeting(**WEEKLY, attendees=[{"email": ANN}, {"email": ROOM, "resource": True}]))
    proposal = await propose(tool, id=(await ids("2027-03-08", "2027-03-09"))[0], message="I am ill.", **args)
    assert all(each in proposal.description for each in ("I am ill.", f"It goes from {ME}", "Google itself mails"))
    tool.act(proposal)
    (mail,) = two.smtp.received
    assert (mail["From"], mail["To"], mail.get_content_type()) == (ME, ANN, "text/plain")
    assert mail.get_content().startswith("I am ill.") and len(two.google.mailed) == 1


async def test_the_note_does_not_show_the_guests_to_each_other(two):
    two.google.add(meeting(guestsCanSeeOtherGuests=False, attendees=[{"email": ANN}, {"email": BO}]))
    await do(delete_event, id=(await ids())[0], message="I am ill.")
    (sent,) = two.smtp.envelopes
    assert sent.rcpt_tos == [ANN, BO] and ANN.encode() not in sent.content


@pytest.mark.parametrize("failure", [OutcomeUnknown, PartlyDone])
async def test_the_note_waits_if_googles_reply_is_lost_or_the_mail_is_refused(two, failure):
    two.google.add(meeting(**deepcopy(GUESTS)))
    two.google.fail("DELETE") if failure is OutcomeUnknown else two.smtp.refuse.add(ANN)
    with pytest.raises(failure):
        await do(delete_event, id=(await ids())[0], message="I am ill.")
    two.smtp.refuse.clear()
    await do(send_event_notices)
    assert len(two.smtp.received) == len(two.google.mailed) == 1


async def test_outlook_carries_the_note_of_a_cancellation_and_not_that_of_an_invitation(two):
    def mails():
        return [each for each in two.graph.writes if each.path.endswith("sendMail")]

    await do(create_event, **LUNCH, attendees=[ANN], calendar="work", message="My treat.")
    assert len(mails()) == 1
    await do(delete_event, id=(await ids())[0], message="I am ill.")
    assert (two.graph.writes[-1].body, len(mails()), two.smtp.received) == ({"comment": "I am ill."}, 1, [])


async def test_a_colleagues_calendar_and_a_rooms_take_none_of_the_users_time(two):
    for id, role in [(BO, "writer"), (ROOM, "owner")]:
        two.google.add_calendar(id, role)
        two.google.add(meeting("05"), id)
    OutlookCalendar(two.graph).put("a", calendar(review()))
    (own,) = two.graph.calendars.listed
    two.graph.calendars.add_calendar("Calendar", isDefaultCalendar=True)
    own |= {"name": "Bo Li", "isDefaultCalendar": False, "owner": {"name": "Bo Li", "address": BO}}
    assert await free() == ["09:00-18:00"]
    with using(replace(two.home, aliases=(BO,))):
        assert await free() == ["09:00-14:00", "15:00-18:00"]


async def test_free_time_names_each_calendar_that_is_not_counted(two):
    for id, role in [(ANN, "freeBusyReader"), (BO, "reader"), (WORK, "freeBusyReader")]:
        two.google.add_calendar(id, role)
    two.graph.calendars.add_calendar("Cy Wu", owner={"name": "Cy Wu", "address": "cy@example.org"})
    asked = {"start": "2027-03-05", "end": "2027-03-06", "duration_minutes": 30}
    for found in await find_free_slots.run(asked), await look_at_days.run({}):
        assert found.data["calendars_not_counted"] == [ANN, BO, "Cy Wu"]
        assert all(each in found.notice for each in (ANN, BO, "Cy Wu", "alias"))
    with using(replace(two.home, aliases=(ANN, BO)), two.work):
        assert (await look_at_days.run({})).data["calendars_not_counted"] == [ANN, "Cy Wu"]


@pytest.mark.parametrize(("reach", "at_outlook"), [({}, True), ({"series": True}, True), ({"later": True}, False)])
async def test_a_card_says_that_new_guests_get_the_attachments(two, reach, at_outlook):
    two.google.add(meeting(**WEEKLY, attachments=[{"fileUrl": "https://drive.example/1"}]))
    two.graph.calendars.add(outlook.meeting(**outlook.WEEKLY, subject="Pay", hasAttachments=True))
    two.graph.calendars.add(outlook.meeting(**outlook.WEEKLY, subject="Bare"))
    told = {}
    for each in await listed("2027-03-08", "2027-03-09"):
        inviting = await update_event.run({"id": each["id"], "invite": [ANN], **reach})
        told[each["title"]] = "New guests also get the event's attachments." in inviting.caution
        assert "attachments" not in (await update_event.run({"id": each["id"], "title": "New", **reach})).caution
    assert told == {"Review": True, "Pay": at_outlook, "Bare": False}


async def test_of_a_meeting_in_both_accounts_the_organisers_copy_is_listed(two):
    await do(create_event, title="Review", start="2027-03-05T14:00", attendees=[ME], calendar="work")
    guest = {"organizer": {"email": WORK}, "attendees": [{"email": ME, "responseStatus": "accepted"}]}
    two.google.add(meeting("05", **guest))
    assert [each["calendar"] for each in await listed()] == ["Calendar (work)"]
    assert await free() == ["09:00-14:00", "15:00-18:00"]


async def test_a_meeting_that_one_address_declined_still_takes_the_time_of_the_other(two):
    guest = {"organizer": {"email": BO}, "attendees": [{"email": ME, "responseStatus": "declined"}]}
    two.google.add(meeting("05", **guest))
    invited = f"ORGANIZER:mailto:{BO}", f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{WORK}"
    OutlookCalendar(two.graph).put("a", calendar(event("Review", "20270305T060000Z", "20270305T070000Z", *invited)))
    assert len(await listed()) == 1 and await free() == ["09:00-14:00", "15:00-18:00"]


async def test_an_event_never_goes_to_another_account_than_the_card_meant(two):
    two.google.calendars[ME]["summary"] = "Calendar"
    with using(two.work):
        proposal = await propose(create_event, **LUNCH, attendees=[ANN])
    with pytest.raises(ServiceError, match="accounts have changed"):
        create_event.act(proposal)
    assert not two.google.writes and not two.graph.writes
    with using(two.work, two.home):
        create_event.act(proposal)
    assert len(two.graph.writes) == 1


async def test_a_change_that_cannot_be_made_names_the_true_cause(two):
    OutlookCalendar(two.graph).put("a", calendar(review()))
    proposal = await propose(delete_event, id=(await ids())[0])
    with using(two.home), pytest.raises(ServiceError, match="accounts have changed"):
        delete_event.act(proposal)
    with google_server(BO) as third, using(two.home, two.work, Account("club", **third.account)):
        for each in (two.google, two.graph):
            each.fail("GET", 500)
        with pytest.raises(ServiceError, match=r"home: .* work: "):
            delete_event.act(proposal)


@pytest.mark.parametrize(
    ("scope", "skip", "failure", "words"),
    [
        ("series", 1, OutcomeUnknown, r"differ.*Own, Tuesday 16 March 2027 14:00.*cancelled: 2027-03-22"),
        ("later", 0, OutcomeUnknown, "twice"),
        ("later", 1, ServiceError, "guests got an invitation to the new series and its cancellation"),
    ],
)
async def test_a_series_that_stops_half_way_says_what_to_check(two, scope, skip, failure, words):
    master = two.google.add(meeting(**WEEKLY, **deepcopy(GUESTS)))
    two.google.add(instance(two.google, master, 15) | meeting("16", summary="Own"))
    two.google.cancel(instance(two.google, master, 22))
    two.google.fail("PATCH", 403, skip=skip)
    with pytest.raises(failure, match=words):
        await do(update_event, id=(await ids("2027-03-08", "2027-03-09"))[0], start="2027-03-08T16:00", **{scope: True})
