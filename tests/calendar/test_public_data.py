import json
import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events

from staffroom.services.calendar import import_file
from staffroom.services.calendar.times import local
from tests.calendar.samples import listed
from tests.public import DATA, needs_data
from tools.calendar import find_free_slots

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
pytestmark = needs_data


@pytest.mark.parametrize("path", sorted(DATA.glob("ics/*/*.ics")), ids=lambda path: path.name)
async def test_every_event_is_at_the_time_that_another_reader_gives(path):
    assert import_file(path)[2] == []
    other = icalendar.Calendar.from_ical(re.sub(rb"(?<=[A-Z]{2},) (?=[A-Z]{2}\b)", b"", path.read_bytes()))
    year, zone = min(event.start.year for event in other.events), ZoneInfo("Asia/Shanghai")
    span = datetime(year - 1, 1, 1, tzinfo=UTC), datetime(year + 2, 1, 1, tzinfo=UTC)
    expected = [
        (local(each.start, zone).isoformat(), local(each.end, zone).isoformat())
        for each in recurring_ical_events.of(other).between(*span)
    ]
    found = await listed(*(moment.isoformat() for moment in span))
    assert expected and [(each["start"], each["end"]) for each in found] == sorted(expected)


def moment(day, hours):
    return (
        datetime.combine(date(2027, 3, 1 + DAYS.index(day)), datetime.min.time()) + timedelta(hours=hours)
    ).isoformat()


async def test_every_gold_meeting_lies_in_a_slot_and_no_slot_is_busy():
    for problem in map(json.loads, (DATA / "natural_plan" / "calendar_scheduling.jsonl").read_text().splitlines()):
        ranges = problem["third_party_constraints"]["disallowed_ranges"]
        busy = [{name: moment(each["day"], each[name]) for name in ("start", "end")} for each in ranges]
        args = {"start": "2027-03-01", "end": "2027-03-06", "duration_minutes": float(problem["duration"]) * 60}
        result = await find_free_slots.run(args | {"busy": busy})
        slots = [(slot["start"][:19], slot["end"][:19]) for slot in result.data["slots"]]
        day, *clock = re.search(r"(\w+), (\d+):(\d+) - (\d+):(\d+)", problem["golden_plan"]).groups()
        start, end = (moment(day, int(clock[at]) + int(clock[at + 1]) / 60) for at in (0, 2))
        assert any(first <= start and end <= last for first, last in slots), problem["id"]
        assert not any(first < each["end"] and each["start"] < last for first, last in slots for each in busy)
