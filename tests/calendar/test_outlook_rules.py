"""Rules and zones on the way to Graph and back. The stand-in works out a pattern's days without any RRULE."""

from datetime import timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from staffroom.errors import BadInput
from staffroom.services.calendar.ical import parse
from staffroom.services.calendar.outlook.clock import windows_name
from staffroom.services.calendar.outlook.events import Reader
from staffroom.services.calendar.outlook.fields import series_fields
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import split
from tests.calendar.samples import ME, calendar, event
from tests.servers.graph.calendar import Calendars, days

FORMS = [";TZID=America/Los_Angeles:{}T230000", ";TZID=Asia/Shanghai:{}T003000", ";VALUE=DATE:{}"]


def schedule(start, rule):
    return Schedule(split(parse(calendar(event("A", start, "", f"RRULE:{rule}")).encode()))[0])


def slots(of):
    start = of.wall(of.start)
    return [each.slot for each in islice(of.around(start, start + timedelta(4000)), 9)]


@pytest.mark.parametrize(
    ("day", "rule"),
    [
        ("20270301", "FREQ=DAILY;INTERVAL=3;COUNT=5"),
        ("20270301", "FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR"),
        ("20270301", "FREQ=DAILY;UNTIL=20270305T120000Z"),
        ("20270301", "FREQ=WEEKLY;UNTIL=20270322"),
        ("20270301", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU"),
        ("20270301", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU;WKST=SU"),
        ("20270305", "FREQ=MONTHLY;INTERVAL=2"),
        ("20270131", "FREQ=MONTHLY;BYMONTHDAY=-1"),
        ("20270130", "FREQ=MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1"),
        ("20270326", "FREQ=MONTHLY;BYDAY=-1FR"),
        ("20270309", "FREQ=MONTHLY;BYDAY=TU;BYSETPOS=2"),
        ("20270331", "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"),
        ("20270331", "FREQ=YEARLY"),
        ("20270228", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=-1"),
        ("20271125", "FREQ=YEARLY;BYMONTH=11;BYDAY=4TH"),
    ],
)
def test_a_rule_has_the_same_days_at_outlook_and_when_read_back(day, rule):
    for form in FORMS:
        ours, outlook = schedule(form.format(day), rule), Calendars(ME)
        held = outlook.add(series_fields(ours, [ME]))
        back = Schedule(split(Reader(outlook.whole(held), ME, frozenset()).calendar())[0])
        assert list(islice(days(held["recurrence"]), 9)) == [each.date() for each in slots(ours)]
        assert slots(back) == slots(ours) and back.start == ours.start


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=HOURLY",
        "FREQ=DAILY;INTERVAL=2;BYDAY=MO",
        "FREQ=WEEKLY;BYMONTH=3",
        "FREQ=MONTHLY",
        "FREQ=MONTHLY;BYMONTHDAY=1,29",
        "FREQ=MONTHLY;BYDAY=MO",
        "FREQ=MONTHLY;BYDAY=5MO",
        "FREQ=MONTHLY;BYDAY=1MO,-1MO",
        "FREQ=YEARLY;BYMONTH=3,9",
        "FREQ=YEARLY;BYDAY=13MO",
    ],
)
def test_a_rule_that_graph_cannot_express_is_refused(rule):
    with pytest.raises(BadInput, match="Outlook cannot"):
        series_fields(schedule("20270329T020000Z", rule), [ME])


def test_a_zone_gets_the_name_of_a_windows_zone_that_keeps_its_time():
    assert windows_name(ZoneInfo("Asia/Kolkata"), 2027) == "India Standard Time"
    assert windows_name(ZoneInfo("Europe/Amsterdam"), 2027).startswith(("W. Europe", "Central Europe", "Romance"))
    with pytest.raises(BadInput, match="no time zone like"):
        series_fields(schedule(";TZID=Antarctica/Troll:20270301T090000", "FREQ=DAILY"), [ME])
