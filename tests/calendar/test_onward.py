"""An occurrence and all later ones."""

from datetime import UTC, datetime

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from tests.calendar.samples import PEOPLE, THEIRS, attached, calendar, do, event, ids, listed, propose, standup, starts
from tools.calendar_changes import delete_event, update_event

MARCH = ("2027-03-01", "2027-04-01")
RULES = ["FREQ=WEEKLY;COUNT=4", "FREQ=WEEKLY;UNTIL=20270322T020000Z"]


def moved(day, *lines):
    start, end = f"202703{day}T050000Z", f"202703{day}T053000Z"
    return event("Standup", start, end, f"RECURRENCE-ID:202703{day}T020000Z", *lines)


@pytest.mark.parametrize("rule", [*RULES, "FREQ=WEEKLY"])
async def test_cancelling_keeps_the_earlier_ones_and_tells_guests_why(store, smtp, rule):
    store.add(standup(*PEOPLE, rule=rule), moved("08", *PEOPLE), moved("22", *PEOPLE, "ATTENDEE:mailto:cy@example.org"))
    proposal = await propose(delete_event, id=(await ids(*MARCH))[2], later=True, message="The project is over.")
    assert "this and all later" in proposal.description and "The project is over." in proposal.description
    assert "and all later ones" in delete_event.act(proposal)
    assert await starts("2027-03-01", "2028-01-01") == ["03-01T10:00", "03-08T13:00"]
    ann, cy = smtp.received
    assert ann["Subject"] == "Cancelled from this date on: Standup" and "0322T05" not in attached(ann)
    assert ann.get_body("plain").get_content().startswith("The project is over.")
    assert "METHOD:CANCEL" in attached(cy) and "RRULE" not in attached(cy)


@pytest.mark.parametrize("rule", RULES)
async def test_a_change_starts_a_new_series_with_the_remaining_exceptions(store, smtp, rule):
    store.add(standup(*PEOPLE, "EXDATE:20270315T020000Z", rule=rule), moved("22", *PEOPLE))
    result = await update_event.run({"id": (await ids(*MARCH))[1], "later": True, "start": "2027-03-08T10:15"})
    assert not result.caution
    update_event.act(result.proposal)
    assert await starts(*MARCH) == ["03-01T10:00", "03-08T10:15", "03-22T13:00"]
    assert [bool(each.get("replies")) for each in await listed(*MARCH)] == [True, False, False]
    new, old = map(attached, smtp.received)
    assert "UID:Standup" in old and "UID:Standup" not in new


async def test_an_all_day_series_and_one_in_another_zone_split_too(store):
    store.add(event("Rota", ";VALUE=DATE:20270301", "", "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH"))
    await do(update_event, id=(await ids(*MARCH))[1], later=True, title="Duty")
    found = [(each["title"], each["start"][8:10]) for each in await listed(*MARCH)]
    assert found == [("Rota", "01"), ("Duty", "04"), ("Duty", "15"), ("Duty", "18"), ("Duty", "29")]
    store.add(event("Call", ";TZID=America/New_York:20270301T090000", "", "RRULE:FREQ=WEEKLY;COUNT=3"), name="call")
    await do(update_event, id=(await listed(*MARCH, query="call"))[1]["id"], later=True, location="Here")
    assert [each["start"][11:13] for each in await listed(*MARCH, query="call")] == ["22", "22", "21"]


async def test_from_the_first_occurrence_it_is_the_whole_series(store):
    store.add(standup())
    await do(update_event, id=(await ids())[0], later=True, title="Sync")
    assert store.text().count("BEGIN:VEVENT") == 1
    await do(delete_event, id=(await ids())[0], later=True)
    assert "VEVENT" not in store.text()


async def test_losing_past_occurrences_is_warned_of(files, monkeypatch):
    files.add(standup())
    whole = {"id": (await ids())[2], "series": True}
    assert not (await delete_event.run(whole)).caution
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 3, 4, tzinfo=UTC).astimezone(self.zone))
    assert "past occurrences" in (await delete_event.run(whole)).caution
    assert not (await delete_event.run(whole | {"later": True})).caution
    with at(Desk("zh")):
        assert "已经过去" in (await update_event.run(whole | {"start": "2027-03-05T11:00"})).caution


async def test_a_guest_can_leave_from_a_day_on_and_cannot_split(store, smtp):
    store.add(standup(*THEIRS))
    with pytest.raises(BadInput, match="Only the organiser"):
        await propose(update_event, id=(await ids())[1], later=True, title="Mine")
    await do(delete_event, id=(await ids())[1], later=True)
    assert await starts() == ["03-01T10:00"]
    assert "RANGE=THISANDFUTURE:20270303T020000Z" in attached(smtp.received[0])


async def test_if_the_old_series_cannot_be_ended_the_new_one_is_taken_back(account, provider):
    account.put("old", calendar(standup()))
    proposal = await propose(update_event, id=(await ids())[1], later=True, title="Sync")
    provider.before = lambda request: request.command == "PUT" and "old" in request.path and (403, b"", {})
    with pytest.raises(ServiceError, match="refused"):
        update_event.act(proposal)
    assert [each["title"] for each in await listed()] == ["Standup"] * 3
