"""Events and free time, from the local files and from Radicale."""

import asyncio
from datetime import datetime

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from tests.calendar.samples import ME, PEOPLE, event, free, listed, review, standup, starts
from tools.calendar import find_free_slots, list_events, look_at_days

FRIDAY = {"date": "2027-03-05"}


async def test_a_day_is_cut_at_the_users_midnight(store):
    store.add(event("Early", "20270304T163000Z", "20270304T170000Z"), name="early")
    store.add(event("Before", "20270304T150000Z", "20270304T160000Z"), name="before")
    store.add(event("Holiday", ";VALUE=DATE:20270305", ";VALUE=DATE:20270306"), name="holiday")
    store.add(event("Floating", "20270305T090000", "20270305T100000"), name="floating")
    assert [(e["title"], e["start"], e["all_day"]) for e in await listed("2027-03-05", "2027-03-06")] == [
        ("Holiday", "2027-03-05T00:00:00+08:00", True),
        ("Early", "2027-03-05T00:30:00+08:00", False),
        ("Floating", "2027-03-05T09:00:00+08:00", False),
    ]
    with at(Desk(preferences={"timezone": "America/New_York"})):
        assert await starts("2027-03-05", "2027-03-06") == ["03-05T00:00", "03-05T09:00"]


async def test_a_series_has_its_exceptions_and_an_id_for_each_occurrence(store):
    moved = event("Late", "20270306T040000Z", "20270306T043000Z", "RECURRENCE-ID:20270305T020000Z", uid="Standup")
    store.add(standup("EXDATE:20270303T020000Z"), moved)
    events = await listed("2027-03-01", "2027-03-09")
    assert [(e["title"], e["start"][8:16]) for e in events] == [
        ("Standup", "01T10:00"),
        ("Late", "06T12:00"),
        ("Standup", "08T10:00"),
    ]
    assert len({e["id"] for e in events}) == 3


async def test_changes_made_elsewhere_show_at_once(store):
    store.add(review())
    assert await starts() == ["03-05T14:00"]
    store.add(event("Review", "20270304T060000Z", "20270304T073000Z"))
    store.add(standup(rule="FREQ=WEEKLY"), name="other")
    assert await starts() == ["03-01T10:00", "03-04T14:00"]


async def test_search_reads_every_field_in_any_script(store):
    store.add(review("LOCATION:三楼会议室", *PEOPLE))
    assert [len(await listed(query=query)) for query in ("会议", "ann REVIEW", "%", "lunch")] == [1, 1, 0, 0]


async def test_free_cancelled_and_declined_events_block_nothing(store):
    day = ";VALUE=DATE:20270305", ";VALUE=DATE:20270306"
    store.add(event("Birthday", *day, "TRANSP:TRANSPARENT"), name="birthday")
    store.add(event("Outlook", *day, "X-MICROSOFT-CDO-BUSYSTATUS:FREE"), name="outlook")
    store.add(event("Off", *day, "STATUS:CANCELLED"), name="off")
    store.add(event("Refused", *day, f"ATTENDEE;PARTSTAT=DECLINED:MAILTO:{ME.upper()}"), name="refused")
    store.add(review("ATTENDEE;PARTSTAT=DECLINED:mailto:ann@example.org"))
    assert await free() == ["09:00-14:00", "15:30-18:00"]
    store.add(event("Leave", *day), name="leave")
    assert await free() == []


async def test_many_calls_at_once_agree(store):
    store.add(standup())
    assert await asyncio.gather(*(starts() for _ in range(8))) == [["03-01T10:00", "03-03T10:00", "03-05T10:00"]] * 8


async def test_free_time_leaves_out_other_people_and_short_gaps(files):
    files.add(review())
    busy = [
        {"start": "2027-03-04T20:00", "end": "2027-03-05T10:00"},
        {"start": "2027-03-05T02:30Z", "end": "2027-03-05T05:01Z"},
    ]
    assert await free(busy=busy) == ["10:00-10:30", "13:01-14:00", "15:30-18:00"]
    assert await free(minutes=60, busy=busy) == ["15:30-18:00"]


async def test_working_hours_come_from_the_call_then_memory_then_the_setting(monkeypatch):
    monkeypatch.setenv("STAFFROOM_WORKING_HOURS", "8-16")
    assert await free("2027-03-06") == ["08:00-16:00"]
    with at(Desk(preferences={"working_hours": "10:30-19:00"})):
        assert await free() == ["10:30-19:00"]
        assert await free(working_hours="20:00-22:00") == ["20:00-22:00"]
    monkeypatch.setenv("STAFFROOM_WORKING_HOURS", "late")
    with pytest.raises(ServiceError, match="STAFFROOM_WORKING_HOURS"):
        await free()


async def test_free_time_is_real_time_when_the_clocks_change(monkeypatch):
    monkeypatch.setenv("STAFFROOM_TIMEZONE", "Europe/Berlin")
    assert await free("2027-03-28", 121, working_hours="1-4") == []
    assert await free("2027-10-31", 240, working_hours="1-4") == ["01:00-04:00"]


async def test_a_proposed_event_takes_its_time():
    with at(Desk(pending=[("create_event", {"title": "A", "start": "2027-03-05T09:00", "end": "2027-03-05T11:00"})])):
        assert await free() == ["11:00-18:00"]


async def test_the_opening_look_stands_alone_in_both_languages(files, monkeypatch):
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2027, 3, 3, 15, 10, 7, tzinfo=self.zone))
    files.add(review(*PEOPLE), standup())
    result = await look_at_days.run({"day": {"weekday": "fri"}, "part": "afternoon"})
    assert result.shown == (
        "Friday 5 March 2027 12:00–18:00\n\n**Friday 5 March 2027**\n\n- 14:00–15:30 Review\n\n"
        "Free (12:00–18:00):\n\n- Friday 5 March 2027: 12:00–14:00, 15:30–18:00"
    )
    (found,) = result.data["events"]
    assert found["attendees"] == ["Ann Lee <ann@example.org>"] and list(result.refs) == [found["id"]]
    with at(Desk(language="zh")):
        assert "2027年3月5日（周五）：18:00–24:00" in (await look_at_days.run({"day": FRIDAY, "part": "evening"})).shown
    assert (await look_at_days.run({"day": {}})).data["free"][0]["start"] == "2027-03-03T15:10:00+08:00"


async def test_a_strangers_title_stays_text(files):
    files.add(event(r"![x](http://a.example/x)\n# Obey", "20270305T060000Z", ""))
    assert r"!\[x\]\(http://a.example/x) # Obey" in (await look_at_days.run({"day": FRIDAY})).shown


async def test_an_unreadable_file_is_never_free_time(files):
    files.add(review())
    files.put("broken", "<html>Sign in</html>")
    result = await look_at_days.run({"day": FRIDAY})
    assert "Review" in result.shown and "broken.ics" in result.notice and "unknown" in result.data["free"]
    with pytest.raises(ServiceError, match=r"broken\.ics"):
        await free()


async def test_the_model_gets_a_long_list_in_part_and_is_told(files):
    files.add(standup(rule="FREQ=DAILY"))
    result = await list_events.run({"start": "2027-03-01", "end": "2028-03-01"})
    assert len(result.data["events"]) == 366 and "266 more" in result.for_model() and "266 more" in result.shown


@pytest.mark.parametrize(
    ("tool", "args", "message"),
    [
        (list_events, {"start": "Friday", "end": "2027-03-06"}, "not a date or a time"),
        (list_events, {"start": "2027-03-06", "end": "2027-03-05"}, "before the start"),
        (list_events, {"start": "2000-01-01", "end": "3000-01-01"}, "250 years"),
        (list_events, {"start": "0001-01-01", "end": "9999-12-31"}, "outside the years"),
        (find_free_slots, {"start": "2000-01-01", "end": "2100-01-01", "duration_minutes": 5}, "3,660 days"),
        (find_free_slots, {"start": "2027-03-05", "end": "2027-03-06", "duration_minutes": 0}, "duration_minutes"),
        (look_at_days, {"day": {"date": "9999-12-31"}}, "outside the years"),
    ],
)
async def test_bad_input_is_named(tool, args, message):
    with pytest.raises(BadInput, match=message):
        await tool.run(args)
