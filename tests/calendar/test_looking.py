"""Working days, and the look-up's searches. It is 09:00 on Monday 22 February 2027."""

from datetime import datetime

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import ServiceError
from tests.calendar.samples import PEOPLE, event, free, listed, review, standup
from tools.calendar import find_free_slots, look_at_days


async def slots(start, end, **more):
    return await find_free_slots.run({"start": start, "end": end, "duration_minutes": 30, **more})


def days(result):
    return [slot["start"][5:10] for slot in result.data["slots"]]


async def found(**args):
    return [(each["title"], each["start"][:10]) for each in (await look_at_days.run(args)).data["events"]]


async def test_free_time_is_on_working_days():
    result = await slots("2027-04-29", "2027-05-10")
    assert days(result) == ["04-29", "04-30", "05-06", "05-07", "05-08"]
    assert "Saturday 8 May 2027 (make-up working day)" in result.shown and "Labor Day" in result.data["note"]
    assert len(days(await slots("2027-04-29", "2027-05-10", days_off=True))) == 11
    with at(Desk(preferences={"timezone": "Europe/London"})):
        assert days(await slots("2027-03-25", "2027-03-31")) == ["03-25", "03-30"]
    with at(Desk(preferences={"country": "Saudi Arabia"})):
        assert days(await slots("2027-04-01", "2027-04-05")) == ["04-01", "04-04"]


async def test_the_users_own_week(monkeypatch):
    monkeypatch.setenv("STAFFROOM_WORKING_DAYS", "Sat - Mon, wed")
    assert days(await slots("2027-03-01", "2027-03-08")) == ["03-01", "03-03", "03-06", "03-07"]
    monkeypatch.setenv("STAFFROOM_WORKING_DAYS", "most")
    with pytest.raises(ServiceError, match="STAFFROOM_WORKING_DAYS"):
        await free()


async def test_a_range_that_is_all_days_off_is_searched_with_a_note():
    result = await slots("2027-03-06", "2027-03-08")
    assert days(result) == ["03-06", "03-07"] and "falls on days off" in result.shown
    with at(Desk(language="zh")):
        result = await look_at_days.run({"day": "2027-10-01"})
    assert result.data["free"] and "休息日 (国庆节)" in result.shown


async def test_free_time_starts_now(monkeypatch):
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 3, 5, 15, 10, 7, tzinfo=self.zone))
    assert await free() == ["15:10-18:00"]
    assert days(await slots("2027-03-05T09:00", "2027-03-05T12:00")) == []
    assert days(await slots("2027-03-01", "2027-03-09")) == ["03-05", "03-08"]
    assert (await slots("2027-03-04", "2027-03-05")).data["note"] == "This time is past."


async def test_with_no_arguments_the_coming_week_is_shown(files):
    files.add(*(event(f"D{day}", f"2027{day}T060000Z", "") for day in ("0221", "0222", "0228", "0301")))
    placeholders = {"day": None, "days": 0, "part": None, "query": "", "guest": ""}
    assert await found() == await found(**placeholders) == [("D0222", "2027-02-22"), ("D0228", "2027-02-28")]
    assert [title for title, _ in await found(back=True)] == ["D0221", "D0222"]
    assert {each["type"] for each in look_at_days.parameters["properties"].values()} == {"string", "integer", "boolean"}


async def test_a_search_has_an_open_end_and_gives_the_nearest_first(files):
    raj = "ATTENDEE;CN=Raj Patel:mailto:rp@example.org"
    files.add(
        event("Kick-off", "20190304T060000Z", "", raj),
        event("Early", "20270221T230000Z", "20270222T000000Z", raj),
        event("Lunch with Raj", "20270901T040000Z", ""),
        event("Design review", "20350304T060000Z", "", raj),
        event("Tour", "20270301T060000Z", "", "ATTENDEE;CN=Suraj:mailto:su@example.org"),
        event("Off", "20270301T060000Z", "", raj, "STATUS:CANCELLED"),
        review(),
    )
    coming = [("Lunch with Raj", "2027-09-01"), ("Design review", "2035-03-04")]
    assert await found(guest="raj") == await found(guest="Raj", query="meeting", day="today") == coming
    assert [title for title, _ in await found(guest="Raj", back=True)] == ["Early", "Kick-off"]
    assert [title for title, _ in await found(query="all future reviews")] == ["Review", "Design review"]
    assert await found(query="review", day="fri+1w", days=1) == [("Review", "2027-03-05")]
    assert await found(guest="raj", part="afternoon", day="2028-01-01") == coming[1:]
    assert "No events that match “Zed” found for the time from" in (await look_at_days.run({"guest": "Zed"})).shown


async def test_a_search_gives_the_nearest_occurrences_of_a_series_and_says_so(files):
    guested = event("Demo", "20290305T020000Z", "", "RECURRENCE-ID:20290305T020000Z", *PEOPLE, uid="Standup")
    files.add(standup(), guested, event("Audit", "20200601T020000Z", "", "RRULE:FREQ=YEARLY"))
    result = await look_at_days.run({"query": "standup"})
    assert [each["start"][5:10] for each in result.data["events"]] == ["03-01", "03-03", "03-05", "03-08", "03-10"]
    assert "There are more" in result.shown
    assert await found(guest="ann@example.org") == [("Demo", "2029-03-05")]
    assert (await found(query="audit", back=True))[:2] == [("Audit", "2026-06-01"), ("Audit", "2025-06-01")]


@pytest.mark.parametrize("query", ["Jose", "JOSÉ", "Jose\u0301", "ｊｏｓｅ", "muller strasse", "soren"])
async def test_accents_and_widths_do_not_matter(files, query):
    files.add(event("Lunch with José", "20270305T040000Z", "", "LOCATION:Müllerstraße", "DESCRIPTION:Søren too"))
    assert len(await listed(query=query)) == len(await found(query=query)) == 1
