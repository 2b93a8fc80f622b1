from datetime import UTC, datetime

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.later import schedule, wording

pytestmark = pytest.mark.usefixtures("clock")


def coming(when, count=3):
    return [f"{datetime.fromtimestamp(moment, UTC):%m-%d %H:%M}" for moment in when.coming(count)]


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ("2030-03-08T15:00", "03-08T15:00"),
        ("2030-03-08 15:00", "03-08T15:00"),
        ("2030-03-08 9:05", "03-08T09:05"),
        ("2030-03-08T07:00Z", "03-08T15:00"),
        ("2030-03-08", "03-08T09:00"),
        ("Friday 15:00", "03-08T15:00"),
        ("fri+1w 15:00", "03-15T15:00"),
        ("mon 9:00", "03-11T09:00"),
        ("tomorrow", "03-05T09:00"),
        ("today", "03-04T12:00"),
        ("7:30", "03-05T07:30"),
        ("17：30", "03-04T17:30"),
        ("+20m", "03-04T10:20"),
        ("+1h30m", "03-04T11:30"),
    ],
)
def test_a_time_is_read_in_the_users_zone(given, start):
    assert schedule.read(given).start == f"2030-{start}:00+08:00"


@pytest.mark.parametrize(
    ("given", "every"),
    [
        *((given, "") for given in ("", "soon", "25:00", "2030-03-04T09:00", "2030-02-30", "9999-12-31", "+9999999d")),
        *(("7:30", every) for every in ("often", "FREQ=SECONDLY", "FREQ=MINUTELY", "FREQ=DAILY;UNTIL=20200101")),
        ("7:30", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"),
    ],
)
def test_a_time_that_is_unclear_or_never_comes_is_refused(given, every):
    with pytest.raises(BadInput):
        schedule.read(given, every)


def test_a_time_that_the_clocks_skip_or_repeat_comes_once():
    with at(Desk(preferences={"timezone": "Europe/London"})):
        assert coming(schedule.read("2030-03-30T01:30", "day")) == ["03-30 01:30", "03-31 01:30", "04-01 00:30"]
        assert coming(schedule.read("2030-10-26T01:30", "daily")) == ["10-26 00:30", "10-27 00:30", "10-28 01:30"]
        assert coming(schedule.read("2030-03-31T00:30", "hour")) == ["03-31 00:30", "03-31 01:30", "03-31 02:30"]


def test_a_short_month_has_its_last_day_and_a_holiday_is_no_working_day():
    assert coming(schedule.read("2030-03-31T12:00", "monthly")) == ["03-31 04:00", "04-30 04:00", "05-31 04:00"]
    assert coming(schedule.read("2030-03-31T12:00", "3 months")) == ["03-31 04:00", "06-30 04:00", "09-30 04:00"]
    with at(Desk(preferences={"timezone": "Europe/London"})):
        # Good Friday and Easter Monday lie between.
        assert coming(schedule.read("2030-04-18T07:30", "working days"), 2) == ["04-18 06:30", "04-23 06:30"]


@pytest.mark.parametrize(
    ("every", "english", "chinese"),
    [
        ("working day", "every working day at 07:30", "每个工作日 07:30"),
        ("every 2 weeks", "every 2 weeks on Tuesday at 07:30", "每2周的周二 07:30"),
        ("month", "every month on day 5 at 07:30", "每个月的5日 07:30"),
        ("year", "every year on 5 March at 07:30", "每年的3月5日 07:30"),
        ("FREQ=MONTHLY;BYDAY=-1FR", "every month on the last Friday at 07:30", "每个月的最后一个周五 07:30"),
        ("FREQ=MONTHLY;BYMONTHDAY=-1", "every month on the last day at 07:30", "每个月的最后一天 07:30"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,15", "every month on day 1, 15 at 07:30", "每个月的1、15日 07:30"),
        ("FREQ=DAILY;COUNT=5", "every day at 07:30, 5 times in all", "每天 07:30，共5次"),
        (
            "FREQ=DAILY;UNTIL=20300630",
            "every day at 07:30, until Sunday 30 June 2030",
            "每天 07:30，直到2030年6月30日（周日）",
        ),
        ("weekly", "every week on Tuesday at 07:30", "每周的周二 07:30"),
        (
            "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH",
            "every 2 weeks on Monday, Thursday at 07:30",
            "每2周的周一、周四 07:30",
        ),
    ],
)
def test_a_repetition_is_put_in_words(every, english, chinese):
    assert wording.repetition(when := schedule.read("7:30", every)) == english
    with at(Desk("zh")):
        assert wording.repetition(when) == chinese
