"""What is Outlook's own in the calendar, with events written as Graph has them."""

from datetime import UTC, datetime

import pytest

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.calendar.agenda import Calendars
from tests.calendar.samples import ME, THEIRS, calendar, do, event, free, ids, listed, propose, review, starts
from tests.mail.samples import mail
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event
from tools.mail import search_email

ANN, BO = "ann@example.org", "bo@example.org"
TEAMS = "https://teams.microsoft.com/l/meetup-join/1"
JOINING = (
    f'<div class="me-email-text"><div>{"_" * 80}</div><div><a href="{TEAMS}">Join</a></div><div>{"_" * 80}</div></div>'
)
ONLINE = {"onlineMeeting": {"joinUrl": TEAMS}, "body": {"contentType": "html", "content": f"<b>Agenda</b>{JOINING}"}}
WEEKLY = {
    "recurrence": {
        "pattern": {"type": "weekly", "interval": 1, "daysOfWeek": ["monday"], "firstDayOfWeek": "sunday"},
        "range": {"type": "numbered", "numberOfOccurrences": 4, "startDate": "2027-03-01"},
    }
}
MARCH = "2027-03-01", "2027-04-01"
LUNCH = {"title": "Lunch", "start": "2027-03-05T12:00"}


def who(address, **more):
    return {"emailAddress": {"name": address[:-12].title(), "address": address}, **more}


GUESTS = {"attendees": [who(ANN, type="optional", status={"response": "accepted"})]}
INVITED = {"isOrganizer": False, "organizer": who(BO), "attendees": [who("team@example.org", type="required")]}


def meeting(day="01", zone="China Standard Time", **more):
    start, end = ({"dateTime": f"2027-03-{day}T{hour}:00:00", "timeZone": zone} for hour in (14, 15))
    return {"subject": "Review", "start": start, "end": end, **more}


@pytest.fixture
def graph(outlook_calendar):
    return outlook_calendar.graph


@pytest.fixture
def outlook(graph):
    return graph.calendars


async def mailed(graph, method, part):
    ics = calendar(f"METHOD:{method}", part).encode()
    graph.mail.add(mail(method, sender=BO, to=ME, files=[("a.ics", "text/calendar", ics)]), graph.mail.known["inbox"])
    return (await search_email.run({"query": method})).data["emails"][0]["id"]


async def test_a_series_keeps_its_windows_zone_and_its_exceptions(outlook):
    master = outlook.add(meeting(zone="Pacific Standard Time", **WEEKLY, **GUESTS))
    master["_cancelled"].add(datetime(2027, 3, 8, tzinfo=UTC).date())
    master["_changed"][datetime(2027, 3, 22, tzinfo=UTC).date()] = meeting("23", "UTC", subject="Moved", showAs="free")
    found = await listed(*MARCH)
    assert [(each["title"], each["start"][5:16]) for each in found] == [
        ("Review", "03-02T06:00"),
        ("Review", "03-16T05:00"),
        ("Moved", "03-23T22:00"),
    ]
    assert found[0]["alarm_minutes"] == [15] and ANN in str(found[0]) and "outlook_" not in str(found)


async def test_pages_are_turned_and_an_unchanged_calendar_costs_one_request(graph, outlook):
    events = [outlook.add(meeting(f"0{number % 5 + 1}")) for number in range(25)]
    assert len(await listed()) == 25
    graph.requests.clear()
    assert len(await listed()) == 25 and len(graph.requests) == 2
    del outlook.events[events[0]["id"]]
    outlook.add(meeting("05", showAs="oof", subject="Away"))
    assert [each["title"] for each in await listed()].count("Review") == 24 and graph.most_open <= 4


async def test_a_calendar_that_fails_leaves_no_time_free_and_anothers_is_read_only(graph, outlook):
    shared = outlook.add_calendar("Bo's", owner={"address": BO})
    outlook.add(meeting("05"), shared)
    with pytest.raises(BadInput, match="read-only"):
        await propose(delete_event, id=(await ids())[0])
    graph.fail(f"{shared[:10]}.*events", 500)
    with pytest.raises(ServiceError, match="Bo's"):
        await free()


async def test_only_what_changes_is_sent_so_an_online_meeting_stays_one(graph, outlook):
    held = outlook.add(meeting(**ONLINE, **GUESTS, showAs="oof", categories=["Red"]))
    ((id, notes, video),) = [(each["id"], each["notes"], each["video"]) for each in await listed()]
    assert (notes, video) == ("Agenda", TEAMS)
    await do(update_event, id=id, start="2027-03-02T09:00")
    await do(update_event, id=id, alarm=5)
    assert [sorted(each.body) for each in graph.writes] == [
        ["end", "isAllDay", "start"],
        ["isReminderOn", "reminderMinutesBeforeStart"],
    ]
    assert outlook.mailed == [("update", [ANN])] and held["body"] == ONLINE["body"]
    await do(update_event, id=id, notes="<i>New</i>", invite=[BO])
    assert (
        held["body"]["content"] == f"<html><body><div>&lt;i&gt;New&lt;/i&gt;</div>{JOINING}</body></html>"
        and held["onlineMeeting"]
    )
    assert [each["type"] for each in held["attendees"]] == ["optional", "required"] and held["showAs"] == "oof"


async def test_outlook_alone_mails_the_guests(graph, outlook):
    proposal = await propose(create_event, **LUNCH, attendees=[ANN], location="Room 4", video="https://meet.example/1")
    assert f"Outlook itself mails {ANN}" in proposal.description
    create_event.act(proposal)
    (found,) = await listed()
    assert (found["location"], found["video"]) == ("Room 4", "https://meet.example/1")
    result = await delete_event.run({"id": found["id"], "message": "I am ill."})
    assert "I am ill." in result.proposal.description and not result.caution
    delete_event.act(result.proposal)
    assert outlook.mailed == [("invitation", [ANN]), ("cancellation", [ANN], "I am ill.")]
    assert not outlook.events and not graph.mail.received


async def test_the_card_shows_what_a_new_guest_gets_of_other_occurrences(outlook):
    own = {"body": {"contentType": "text", "content": "Our limit is 40k"}}
    outlook.add(meeting(**WEEKLY))["_changed"][datetime(2027, 3, 8, tzinfo=UTC).date()] = own
    result = await update_event.run({"id": (await ids())[0], "invite": [ANN], "series": True})
    assert "Our limit is 40k" in result.proposal.description and "New guests" in result.caution


@pytest.mark.parametrize(
    ("has", "args", "words"),
    [
        (GUESTS, {"title": "New", "notify": False}, "cannot be stopped"),
        ({}, {"invite": [ANN], "notify": False}, "cannot be stopped"),
        (ONLINE, {"video": "https://meet.example/1"}, "cannot be changed"),
        ({"onlineMeeting": {"joinUrl": TEAMS}}, {"notes": "New"}, "joining details"),
        (WEEKLY, {"start": "2027-03-08T09:00"}, "day of another one"),
    ],
)
async def test_what_outlook_cannot_do_is_refused_before_approval(outlook, has, args, words):
    outlook.add(meeting(**has))
    with pytest.raises(BadInput, match=words):
        await propose(update_event, id=(await ids())[0], **args)


async def test_a_change_between_the_last_read_and_the_write_is_not_overwritten(graph, outlook):
    held = outlook.add(meeting())
    graph.before = lambda request: request.method == "PATCH" and outlook.touch(held)
    with pytest.raises(ServiceError, match="changed elsewhere"):
        await do(update_event, id=(await ids())[0], title="Mine")
    graph.fail("PATCH", 409, "ErrorIrresolvableConflict")
    with pytest.raises(ServiceError, match="changed elsewhere"):
        await do(update_event, id=(await ids())[0], title="Mine")
    assert held["subject"] == "Review"


async def test_a_lost_reply_is_unknown_and_makes_no_twin(graph, outlook):
    proposal = await propose(create_event, **LUNCH, attendees=[ANN])
    graph.fail("POST")
    with pytest.raises(OutcomeUnknown):
        create_event.act(proposal)
    with pytest.raises(ServiceError):
        create_event.act(proposal)
    assert len(outlook.events) == len(outlook.mailed) == 1 and graph.writes[0].body["transactionId"]


async def test_a_series_that_moves_gets_its_exceptions_back_or_says_that_it_did_not(graph, outlook):
    outlook.add(meeting(**WEEKLY))
    first, second, third, _ = await ids(*MARCH)
    await do(delete_event, id=second)
    await do(update_event, id=third, title="Special")
    await do(update_event, id=first, start="2027-03-02T09:00", series=True)
    found = await listed(*MARCH)
    assert [(e["start"][8:13], e["title"]) for e in found] == [
        ("02T09", "Review"),
        ("16T09", "Special"),
        ("23T09", "Review"),
    ]
    graph.fail("DELETE", 400)
    with pytest.raises(OutcomeUnknown, match="Only a part"):
        await do(update_event, id=found[0]["id"], start="2027-03-02T10:00", series=True)


async def test_a_series_that_takes_over_keeps_what_icalendar_does_not_hold(outlook):
    old = outlook.add(meeting(**WEEKLY, **ONLINE, **GUESTS, showAs="oof", categories=["Red"]))
    await do(update_event, id=(await ids(*MARCH))[2], start="2027-03-16T09:00", later=True)
    assert await starts(*MARCH) == ["03-01T14:00", "03-08T14:00", "03-16T09:00", "03-23T09:00"]
    _, new = outlook.events.values()
    assert all(new[name] == old[name] for name in ("body", "showAs", "categories"))
    assert (await listed(*MARCH))[3]["location"] == TEAMS
    assert outlook.mailed == [("invitation", [ANN]), ("update", [ANN])]


async def test_an_invitation_is_answered_by_outlook(graph, outlook):
    outlook.add(meeting(**WEEKLY, **INVITED))
    first, second, third, _ = await ids(*MARCH)
    await do(respond_to_invitation, id=first, response="accept", series=True, message="Gladly")
    await do(respond_to_invitation, id=second, response="tentative", new_start="2027-03-09T10:00")
    await do(delete_event, id=third)
    times = {"start": "2027-03-09T10:00:00", "end": "2027-03-09T11:00:00"}
    later = {name: {"dateTime": time, "timeZone": "China Standard Time"} for name, time in times.items()}
    assert outlook.mailed == [
        ("accept", [BO], {"comment": "Gladly"}),
        ("tentativelyAccept", [BO], {"proposedNewTime": later}),
        ("decline", [BO]),
    ]
    await do(delete_event, id=first, series=True, notify=False)
    assert len(outlook.mailed) == 3 and not outlook.events and not graph.mail.received


async def test_a_mailed_invitation_is_answered_only_as_outlook_holds_it(graph, outlook):
    args = {"mail_id": await mailed(graph, "REQUEST", review(*THEIRS, "SEQUENCE:1", uid="审@x")), "response": "accept"}
    with pytest.raises(BadInput, match="not there"):
        await propose(respond_to_invitation, **args)
    held = outlook.add(meeting("04", **INVITED), uid="审@x")
    with pytest.raises(BadInput, match="another time"):
        await propose(respond_to_invitation, **args)
    outlook.touch(held).update(meeting("05"))
    await do(respond_to_invitation, **args)
    assert outlook.mailed == [("accept", [BO])] and len(graph.writes) == 1


async def test_a_ticket_is_the_users_own_event_and_can_be_answered_again(graph, outlook):
    mail_id = await mailed(graph, "PUBLISH", review())
    for response, shown_as in (("accept", "busy"), ("decline", "free"), ("accept", "busy")):
        await do(respond_to_invitation, mail_id=mail_id, response=response)
        assert [each["showAs"] for each in outlook.events.values()] == [shown_as]
    assert not outlook.mailed


async def test_a_guests_proposal_finds_the_meeting_by_outlooks_uid(graph, outlook):
    await do(create_event, **LUNCH, attendees=[BO])
    (held,) = outlook.events.values()
    people = f"ORGANIZER:mailto:{ME}", f"ATTENDEE:mailto:{BO}"
    counter = event("Lunch", "20270305T050000Z", "20270305T060000Z", *people, uid=held["iCalUId"])
    mail_id = await mailed(graph, "COUNTER", counter)
    with pytest.raises(BadInput, match="say so in a mail"):
        await propose(respond_to_invitation, mail_id=mail_id, response="decline")
    await do(respond_to_invitation, mail_id=mail_id, response="accept")
    assert await starts() == ["03-05T13:00"] and outlook.mailed[-1] == ("update", [BO])


def test_guests_busy_times_come_from_their_schedules(outlook):
    times = {name: meeting("05", "UTC")[name] for name in ("start", "end")}
    outlook.schedules = {ANN: [times | {"status": "oof"}, times | {"status": "free"}], BO: []}
    source, strangers = next(iter(Calendars().sources.values())), [f"{n}@example.com" for n in range(25)]
    start, end = datetime(2027, 3, 5, 14, tzinfo=UTC), datetime(2027, 3, 5, 15, tzinfo=UTC)
    assert source.busy_times([*strangers, ANN, BO], (start, end)) == {ANN: [(start, end)], BO: []}
    assert source.busy_times([BO], (start, start.replace(month=9))) == {BO: []}
