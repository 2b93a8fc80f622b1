"""What is Google's own in the calendar, with events written as its API has them."""

from copy import deepcopy
from datetime import datetime

import pytest

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from tests.calendar.samples import ME, THEIRS, calendar, do, event, free, ids, listed, propose, review, starts
from tests.servers import google_discovery
from tests.servers.api import Request
from tests.servers.caldav import PASSWORD, Account
from tests.servers.google_calendar import moment
from tools.calendar import list_events
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event

ANN, BO, CY = "ann@example.org", "bo@example.org", "cy@example.org"
MEET, MARCH = "https://meet.google.com/abc", ("2027-03-01", "2027-04-01")
LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00"}
WEEKLY = {"recurrence": ["RRULE:FREQ=WEEKLY;COUNT=4"]}
GUESTS = {"attendees": [{"email": ME, "organizer": True}, {"email": ANN, "optional": True, "additionalGuests": 1}]}
INVITED = {"organizer": {"email": BO}, "attendees": [{"email": ME}, {"email": CY}]}
UNMODELLED = {
    "conferenceData": {"entryPoints": [{"entryPointType": "video", "uri": MEET}]},
    "attachments": [{"fileUrl": "https://drive.example/1"}],
    "colorId": "5",
    "description": "<b>Agenda</b><br>Q&amp;A",
    "reminders": {"useDefault": False, "overrides": [{"method": "email", "minutes": 60}]},
}


def meeting(day="01", zone="Asia/Shanghai", **more):
    start, end = ({"dateTime": f"2027-03-{day}T{hour}:00:00+08:00", "timeZone": zone} for hour in (14, 15))
    return {"summary": "Review", "start": start, "end": end, **more}


def instance(google, master, day):
    return google.instance(master, moment(master["start"]).replace(day=day))


@pytest.fixture
def google(google_calendar):
    return google_calendar.server


async def test_pages_sync_tokens_and_their_expiry(google):
    events = [google.add(meeting(f"0{number % 5 + 1}")) for number in range(16)]
    assert len(await listed()) == 16
    google.cancel(events[0])
    google.requests.clear()
    assert len(await listed()) == 15 and ["syncToken" in each.query for each in google.requests] == [False, True]
    del google.events[ME][events[1]["id"]]
    google.oldest_token = 10**6
    assert len(await listed()) == 14


async def test_a_series_keeps_its_zone_and_its_exceptions_come_one_by_one(google):
    master = google.add(meeting("02", "America/Los_Angeles", **WEEKLY))
    assert await starts(*MARCH) == ["03-02T14:00", "03-09T14:00", "03-16T13:00", "03-23T13:00"]
    google.cancel(instance(google, master, 8))
    google.add(instance(google, master, 22) | meeting("25"))
    assert await starts(*MARCH) == ["03-02T14:00", "03-16T13:00", "03-25T14:00"]
    google.add({"id": master["id"], "status": "cancelled"})
    assert await starts(*MARCH) == []
    google.add(master)
    assert (await starts(*MARCH))[:2] == ["03-02T14:00", "03-16T13:00"]


async def test_kinds_of_event_and_of_calendar(google):
    day = {"start": {"date": "2027-03-05"}, "end": {"date": "2027-03-06"}}
    google.calendars[ME]["defaultReminders"] = [{"method": "popup", "minutes": 10}]
    google.add(day | {"summary": "Home", "eventType": "workingLocation"})
    google.add(day | {"summary": "Birthday", "eventType": "birthday"})
    google.add(meeting("05", summary="Focus", eventType="focusTime"))
    others = [("a.calendar.google.com", "reader", True), (BO, "owner", True), (CY, "reader", False)]
    for number, (id, role, selected) in enumerate([*others, (ANN, "freeBusyReader", True)]):
        google.add_calendar(id, role, selected=selected)
        google.add(meeting(f"0{number + 1}"), id)
    found = await listed()
    assert [each["title"] for each in found] == ["Review", "Review", "Birthday", "Focus"]
    assert found[3]["alarm_minutes"] == [10] and await free() == ["09:00-14:00", "15:00-18:00"]
    for each, refusal in zip(found, ["read-only", "read-only", "in Google Calendar"], strict=False):
        with pytest.raises(BadInput, match=refusal):
            await propose(update_event, id=each["id"], title="Mine")
    google.fail("bo@.*events", 500)
    with pytest.raises(ServiceError, match=BO):
        await free()


async def test_only_what_changes_is_sent(google):
    id = google.add(meeting(**UNMODELLED, **GUESTS))["id"]
    (found,) = await listed()
    assert (found["notes"], found["video"], found["alarm_minutes"]) == ("Agenda\nQ&A", MEET, [60])
    await do(update_event, id=found["id"], start="2027-03-02T09:00", invite=[BO])
    held = google.events[ME][id]
    assert sorted(google.writes[0].body) == ["attendees", "end", "start"] and held.items() >= UNMODELLED.items()
    assert [each.get("additionalGuests") for each in held["attendees"]] == [None, 1, None]
    await do(update_event, id=found["id"], alarm=5)
    assert google.mailed == [("update", [ANN, BO])] and list(google.writes[1].body) == ["reminders"]
    await do(update_event, id=found["id"], notes="<i>New</i> &amp;", clear=["video"])
    (found,) = await listed()
    assert found["notes"] == "<i>New</i> &amp;" and "<" not in google.events[ME][id]["description"]
    assert not found.get("video") and "attachments" in google.events[ME][id]


async def test_a_series_that_is_split_or_moved_loses_nothing(google):
    master = google.add(meeting(**UNMODELLED, **GUESTS, recurrence=["RRULE:FREQ=WEEKLY;COUNT=5"]))
    google.add(instance(google, master, 15) | {"colorId": "9", "summary": "Special"})
    google.cancel(instance(google, master, 22))
    await do(update_event, id=(await ids(*MARCH))[1], later=True, start="2027-03-08T16:00")
    await do(update_event, id=(await ids(*MARCH))[1], series=True, start="2027-03-09T16:00")
    found = await listed(*MARCH)
    assert [each["start"][5:16] for each in found] == ["03-01T14:00", "03-09T16:00", "03-16T16:00", "03-30T16:00"]
    old, new, special = (each for each in google.events[ME].values() if each["status"] != "cancelled")
    assert all(each.items() >= UNMODELLED.items() for each in (old, new)) and new["attendees"] == old["attendees"]
    assert (special["colorId"], found[2]["title"]) == ("9", "Special")
    assert {kind for kind, _ in google.mailed} == {"invitation", "update"}


async def test_google_alone_mails_the_guests(google, smtp):
    video = "https://meet.example/1"
    proposal = await propose(
        create_event, **LUNCH, attendees=[ANN], location="Room 4", video=video, repeat="FREQ=DAILY"
    )
    assert f"Google itself mails {ANN}" in proposal.description and not google.writes
    create_event.act(proposal)
    first, second, _ = await listed()
    assert (first["location"], first["video"]) == ("Room 4", video)
    await do(delete_event, id=second["id"])
    assert await starts() == ["03-05T12:00", "03-07T12:00"]
    await do(delete_event, id=first["id"], series=True)
    assert google.mailed == [("invitation", [ANN]), *[("cancellation", [ANN])] * 2]
    assert not (await listed() or smtp.received)


async def test_a_lost_reply_makes_no_twin(google):
    proposal = await propose(create_event, **LUNCH)
    google.fail("POST")
    with pytest.raises(OutcomeUnknown):
        create_event.act(proposal)
    with pytest.raises(ServiceError, match="already"):
        create_event.act(proposal)
    await do(delete_event, id=(await ids())[0])
    create_event.act(proposal)
    assert await starts() == ["03-05T12:00"] and len(google.events[ME]) == 1


async def test_a_late_conflict_changes_nothing_and_half_a_change_is_told(google):
    master = google.add(meeting(**WEEKLY))
    google.add(instance(google, master, 8) | {"summary": "Special"})
    google.before = lambda request: request.method == "PATCH" and google.touch(master)
    with pytest.raises(ServiceError, match="changed elsewhere"):
        await do(update_event, id=(await ids())[0], title="Mine", series=True)
    assert google.events[ME][master["id"]]["summary"] == "Review"
    google.before = lambda request: None
    google.fail("PATCH", 400, skip=1)
    with pytest.raises(OutcomeUnknown, match="Only a part"):
        await do(update_event, id=(await ids())[0], start="2027-03-01T09:00", series=True)


async def test_an_answer_changes_only_the_users_entry(google, smtp):
    master = google.add(meeting("05", **WEEKLY, **INVITED))
    await do(respond_to_invitation, id=(await ids())[0], response="decline", message="Away")
    own = {"email": ME, "self": True, "responseStatus": "declined", "comment": "Away"}
    assert google.writes[0].body == {"attendees": [own], "attendeesOmitted": True}
    assert await free() == ["09:00-18:00"] != await free("2027-03-12")
    await do(respond_to_invitation, id=(await ids())[0], response="accept", series=True)
    assert await free() != ["09:00-18:00"] and len(google.events[ME][master["id"]]["attendees"]) == 2
    await do(delete_event, id=(await ids())[0], series=True, message="Leaving")
    assert google.mailed == [(each, [BO]) for each in ("declined", "accepted", "declined")]
    assert not (await listed(*MARCH) or smtp.received)


async def test_a_mailed_invitation_is_found_even_if_hidden_and_a_ticket_is_the_users_own(google, invite):
    mail_id = await invite("Come", review(*THEIRS))
    held, google.events[ME] = google.events[ME], {}
    with pytest.raises(BadInput, match="not there"):
        await propose(respond_to_invitation, mail_id=mail_id, response="accept")
    google.events[ME], google.hidden = held, set(held)
    await do(respond_to_invitation, mail_id=mail_id, response="accept")
    assert google.mailed == [("accepted", [BO])] and await starts() == ["03-05T14:00"]
    ticket = await invite("Train", event("Train", "20270304T010000Z", "20270304T020000Z"), method="PUBLISH")
    for response, left in [("decline", "09:00-18:00"), ("accept", "10:00-18:00")]:
        await do(respond_to_invitation, mail_id=ticket, response=response)
        assert await free("2027-03-04") == [left]


@pytest.mark.parametrize(
    "has, tool, args, refusal",
    [
        ({}, update_event, {"invite": [ANN], "notify": False}, "notify"),
        (GUESTS, delete_event, {"message": "Ill"}, "SMTP"),
        (INVITED | {"guestsCanModify": True}, update_event, {"title": "Mine"}, "in Google Calendar"),
    ],
)
async def test_what_google_cannot_do_is_refused_before_approval(google, has, tool, args, refusal):
    google.add(meeting(**deepcopy(has)))
    with pytest.raises(BadInput, match=refusal):
        await propose(tool, id=(await ids())[0], **args)


async def test_a_guests_busy_time_counts_and_a_strangers_is_unknown(google):
    google.busy[ANN] = [{"start": "2027-03-05T02:00:00Z", "end": "2027-03-05T03:00:00Z"}]
    assert await free(people=[ANN, BO]) == ["09:00-10:00", "11:00-18:00"]
    assert datetime.fromisoformat(google.requests[-1].body["timeMin"]).day == 5


async def test_beside_a_caldav_account_a_failure_hides_nothing_and_frees_nothing(google, add_account, radicale_url):
    (work := Account(radicale_url)).put("a", calendar(review()))
    add_account(name="work", caldav_url=work.url, caldav_user=work.user, caldav_password=PASSWORD)
    google.add(meeting())
    google.fail("calendarList", 429)
    assert await starts() == ["03-01T14:00", "03-05T14:00"]
    google.token = lambda refused: "revoked"
    result = await list_events.run({"start": "2027-03-01", "end": "2027-03-08"})
    assert len(result.data["events"]) == 1 and "staffroom connect" in result.notice
    with pytest.raises(ServiceError, match="Google does not accept"):
        await free()


@pytest.mark.skipif(not google_discovery.INSTALLED, reason="needs google-api-python-client")
@pytest.mark.parametrize("body", [{"title": "A"}, {"sequence": "1"}, {"transparency": "free"}])
def test_the_check_against_the_discovery_file_objects(body):
    with pytest.raises(AssertionError, match=next(iter(body))):
        google_discovery.check(Request("PATCH", "calendars/a/events/b", {}, {}, body, ""), 412, {})
