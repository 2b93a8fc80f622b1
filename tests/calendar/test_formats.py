"""The ways that calendar programs write times, rules and text."""

from datetime import UTC, datetime

import icalendar
import pytest
import recurring_ical_events
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from staffroom.errors import BadInput
from staffroom.services.calendar import reading
from tests.calendar.samples import calendar, event, listed, review, standup, starts
from tools.calendar import list_events

WEEK = {"start": "2027-03-01", "end": "2027-03-08"}


def zone(name, offset):
    lines = ["DTSTART:16010101T000000", f"TZOFFSETFROM:{offset}", f"TZOFFSETTO:{offset}", "X-NOTE:x"]
    return "\r\n".join(["BEGIN:VTIMEZONE", f"TZID:{name}", "BEGIN:STANDARD", *lines, "END:STANDARD", "END:VTIMEZONE"])


@pytest.mark.parametrize(
    ("start", "extra", "expected"),
    [
        (";TZID=Europe/Berlin:20270305T090000", [], "16:00"),
        (";TZID=W. Europe Standard Time:20270305T090000", [], "16:00"),
        (";TZID=/mozilla.org/20050126_1/Europe/Berlin:20270305T090000", [], "16:00"),
        (';TZID="Here, There":20270305T090000', [zone(r"Here\, There", "+0300")], "14:00"),
        (";TZID=(UTC+05:30) Delhi:20270305T090000", [zone("(UTC+05:30) Delhi", "+0530")], "11:30"),
        (";TZID=EST:20270305T090000", [zone("EST", "+1000")], "07:00"),
        ("20270305T090000", ["X-WR-TIMEZONE:Europe/Berlin"], "16:00"),
        (":2027-03-05T09:00:00Z", [], "17:00"),
    ],
)
async def test_zones(files, start, extra, expected):
    files.add(event("A", start, ""), *extra)
    assert await starts() == [f"03-05T{expected}"]


async def test_two_files_may_give_one_zone_name_different_rules(files):
    for name, offset in (("a", "+0100"), ("b", "+0200")):
        files.add(zone("Customized", offset), event(name, ";TZID=Customized:20270305T090000", ""), name=name)
    assert await starts() == ["03-05T15:00", "03-05T16:00"]


async def test_a_broken_zone_is_named(files):
    files.add(zone("Odd", "+0100").replace("X-NOTE:x", "RRULE:COUNT=2"), event("A", ";TZID=Odd:20270305T090000", ""))
    assert "'Odd' is unknown" in (await list_events.run(WEEK)).notice


async def test_a_series_keeps_its_clock_time_when_the_clocks_change(files):
    files.add(event("A", ";TZID=America/New_York:20270308T090000", "", "DURATION:PT1H", "RRULE:FREQ=WEEKLY"))
    assert await starts("2027-03-08", "2027-03-16") == ["03-08T22:00", "03-15T21:00"]


async def test_hours_are_exact_and_days_follow_the_clock(files):
    start = ";TZID=Europe/Berlin:20270327T120000"
    files.add(event("A", start, "", "DURATION:P1D"), event("B", start, "", "DURATION:PT24H"))
    assert [each["end"][11:16] for each in await listed("2027-03-27", "2027-03-28")] == ["18:00", "19:00"]


@pytest.mark.parametrize(
    ("rule", "lines", "days"),
    [
        ("FREQ=DAILY;BYDAY=MO, TU, FR;", [], [1, 2, 5]),
        ("freq=daily;until=20270303", [], [1, 2, 3]),
        ("FREQ=DAILY;UNTIL=20270303T015959Z", [], [1, 2]),
        ("FREQ=DAILY;COUNT=3;UNTIL=99991231T235959Z", ["EXDATE;VALUE=DATE:20270302"], [1, 3]),
        ("FREQ=DAILY;COUNT=4", ["EXDATE;TZID=Asia/Tokyo:20270301T110000,20270303T110000"], [2, 4]),
        ("FREQ=DAILY", ["EXRULE:FREQ=WEEKLY;BYDAY=TU,SA,SU"], [1, 3, 4, 5]),
        (
            "FREQ=WEEKLY",
            ["RDATE:20270301T020000Z,20270304T020000Z", "RDATE;VALUE=PERIOD:20270306T020000Z/PT2H"],
            [1, 4, 6],
        ),
        ("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", [], [1]),
    ],
)
async def test_rules(files, rule, lines, days):
    files.add(standup(*lines, rule=rule))
    assert await starts() == [f"03-0{day}T10:00" for day in days]


async def test_a_change_from_one_occurrence_onward(files):
    later = event(
        "Standup", "20270303T040000Z", "20270303T050000Z", "RECURRENCE-ID;RANGE=THISANDFUTURE:20270303T020000Z"
    )
    files.add(standup(), later)
    assert await starts() == ["03-01T10:00", "03-03T12:00", "03-05T12:00"]


async def test_a_higher_sequence_is_a_revision_and_a_reused_uid_is_not(files):
    files.add(review("SEQUENCE:2"), event("Review", "20270301T060000Z", "", "SEQUENCE:1"))
    files.add(event("A", "20270302T060000Z", "", uid="1"), event("B", "20270303T060000Z", "", uid="1"), name="feed")
    assert await starts() == ["03-02T14:00", "03-03T14:00", "03-05T14:00"]


async def test_an_event_without_end_is_listed_once(files):
    files.add(event("Ever", ";VALUE=DATE:19000101", ";VALUE=DATE:99991231"))
    assert len(await listed("2027-01-01", "2028-01-01")) == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\r\n", "\r").encode(),
        lambda text: text.replace("\r\n", " \n\n").encode(),
        lambda text: text.encode().replace("评".encode(), b"\xe8\r\n\t\xaf\x84"),
    ],
)
async def test_ways_of_saving_text(files, save):
    files.put("a", save(calendar(event(r"评审\, two", "20270305T060000Z", ""))))
    assert [each["title"] for each in await listed()] == ["评审, two"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (event("Bad", "tomorrow", ""), "not a date"),
        (event("Bad", "", ""), "no start"),
        (event("Bad", "20270301T000000Z", "").removesuffix("END:VEVENT"), "cut short"),
        (event("Bad", "20270301T000000Z", "", "DURATION:long"), "duration"),
        (event("Bad", "20270301T000000Z", "", "RRULE:FREQ=SECONDLY"), "by the second"),
        (event("Bad", "20270301T000000Z", "", "RRULE:FREQ=MINUTELY"), "times a day"),
        (event("Bad", "20270301T000000Z", "", "RRULE:FREQ=DAILY;INTERVAL=0"), "not valid"),
        (event("Bad", "20270301T000000Z", "", "RRULE:FREQ=SOMETIMES"), "not valid"),
        (event("Bad", "20000301T000000Z", "", "RRULE:FREQ=HOURLY;COUNT=999999"), "repeated more than"),
        (event("Bad", "20270301T000000Z", "", "RRULE:RSCALE=CHINESE;FREQ=YEARLY"), "Gregorian"),
        (event("Bad", ";TZID=Atlantis:20270301T090000", ""), "Atlantis"),
        (event("Bad", "20270301T090000Z", "20270301T080000Z"), "ends before"),
    ],
)
async def test_one_bad_event_is_named_and_hides_no_other(files, bad, reason):
    files.add(bad, review())
    result = await list_events.run(WEEK)
    assert result.data["events"][-1]["title"] == "Review"
    assert "“Bad” in event.ics" in result.notice and reason in result.notice


async def test_too_many_occurrences_are_refused_and_spoil_nothing(files, monkeypatch):
    monkeypatch.setattr(reading, "MAX_OCCURRENCES", 100)
    files.add(standup(rule="FREQ=DAILY"))
    with pytest.raises(BadInput, match="shorter"):
        await listed("2027-01-01", "2200-01-01")
    assert len(await listed()) == 7


@settings(max_examples=30, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dates(datetime(2019, 1, 1, tzinfo=UTC).date(), datetime(2027, 4, 1, tzinfo=UTC).date()),
    st.sampled_from(["Europe/Berlin", "America/Los_Angeles", "Australia/Sydney"]),
    st.sampled_from(
        [
            "DAILY",
            "WEEKLY;BYDAY=SU,TU",
            "WEEKLY;WKST=SU;BYDAY=SU,TU",
            "WEEKLY;BYDAY=MO,FR;BYSETPOS=1",
            "MONTHLY;BYDAY=-1FR",
            "MONTHLY",
            "YEARLY",
        ]
    ),
    st.integers(1, 5),
    st.sampled_from(["", ";COUNT=40", ";UNTIL=20270420T120000Z"]),
)
async def test_series_agree_with_another_implementation(files, day, place, pattern, interval, limit):
    start, end = (f";TZID={place}:{day:%Y%m%d}T{hour}3000" for hour in (21, 22))
    text = calendar(event("A", start, end, f"RRULE:FREQ={pattern};INTERVAL={interval}{limit}"))
    files.put("a", text)
    span = datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 6, 1, tzinfo=UTC)
    expected = recurring_ical_events.of(icalendar.Calendar.from_ical(text)).between(*span)
    found = [datetime.fromisoformat(each["start"]) for each in await listed(*(moment.isoformat() for moment in span))]
    assert found == sorted(each.start for each in expected)
