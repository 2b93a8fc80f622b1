from datetime import date, datetime, timedelta

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from staffroom.services.dates import Day, weekdays_between
from tools.dates import resolve_date


@pytest.fixture(autouse=True)
def early_on_wednesday_31_january_2024_in_shanghai(monkeypatch):
    monkeypatch.setattr(Desk, "now", lambda self: datetime(2024, 1, 31, 1, 30, tzinfo=self.zone))


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, "2024-01-31"),
        ({"zone": "America/New_York"}, "2024-01-30"),
        ({"day": {"weekday": "mon"}}, "2024-02-05"),
        ({"month_offset": 1}, "2024-02-29"),
        ({"month_offset": -2, "day": {"day_offset": 1}}, "2023-12-01"),
        ({"day": {"date": "2024-02-29"}, "month_offset": 12}, "2025-02-28"),
        ({"day": {"date": "2023-02-03"}, "nth": -1}, "2023-02-28"),
        ({"month_offset": 1, "nth": 15}, "2024-02-15"),
        ({"day": {"date": "2024-11-01", "weekday": "thu"}, "nth": 4}, "2024-11-28"),
        ({"day": {"weekday": "fri"}, "nth": -1}, "2024-01-26"),
    ],
)
async def test_fields_give_the_day(args, expected):
    assert (await resolve_date.run(args)).data["date"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "2027-03-04": "2027-03-04",
        "2027-03-04-7": "2027-02-25",
        "today": "2024-01-31",
        "": "2024-01-31",
        "Tomorrow": "2024-02-01",
        "+1": "2024-02-01",
        1: "2024-02-01",
        "-7": "2024-01-24",
        "+2w": "2024-02-14",
        "wed": "2024-01-31",
        "mon": "2024-02-05",
        "mon+0w": "2024-01-29",
        "Friday + 1w": "2024-02-09",
        "fri-1w": "2024-01-26",
    }.items(),
)
def test_one_string_gives_the_day(text, expected):
    assert Day.model_validate(text).resolve(date(2024, 1, 31)).isoformat() == expected


@pytest.mark.parametrize("text", ["next friday", "fri+1", "20270304", "2027", "2027-03", "03/04/2027", True])
async def test_a_day_outside_the_grammar_is_answered_with_the_grammar(text):
    with pytest.raises(BadInput, match=r"fri\+1w"):
        await resolve_date.run({"day": text})


def test_models_are_shown_a_day_as_one_string():
    shown = resolve_date.parameters["properties"]["day"]
    assert shown.keys() == {"type", "description"} and shown["type"] == "string" and "fri+1w" in shown["description"]


async def test_next_wednesday_in_chinese():
    with at(Desk(language="zh")):
        result = await resolve_date.run({"day": {"weekday": "wed", "week_offset": 1}})
    assert result.shown == "2024年2月7日（周三），7 天后\n\n农历癸卯年腊月廿八"


async def test_days_between():
    result = await resolve_date.run({"until": "2024-03-01"})
    assert (result.data["days_between"], result.data["weekdays_between"]) == (30, 22)
    assert "Friday 1 March 2024: 30" in result.shown


def test_weekdays_agree_with_counting():
    for first in (date(2024, 1, number) for number in range(1, 8)):
        for span in range(20):
            counted = sum((first + timedelta(step + 1)).weekday() < 5 for step in range(span))
            assert weekdays_between(first + timedelta(span), first) == counted


async def test_a_time_in_other_zones_when_only_one_has_changed_its_clocks():
    args = {"day": {"date": "2024-03-15"}, "time": "15:00", "zone": "America/New_York", "to_zones": ["Europe/London"]}
    result = await resolve_date.run(args)
    assert result.data["times"] == {
        "America/New_York": "2024-03-15T15:00:00-04:00",
        "Asia/Shanghai": "2024-03-16T03:00:00+08:00",
        "Europe/London": "2024-03-15T19:00:00+00:00",
    }
    assert "Asia/Shanghai (UTC+08:00): 03:00, Saturday 16 March 2024" in result.shown


async def test_a_time_that_comes_twice_is_a_caution():
    result = await resolve_date.run({"day": {"date": "2024-11-03"}, "time": "01:30", "zone": "America/New_York"})
    assert "twice" in result.caution and result.data["times"]["America/New_York"].endswith("-04:00")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"day": {"date": "2024-03-10"}, "time": "02:30", "zone": "America/New_York"}, "does not exist"),
        ({"to_zones": ["Mars/Olympus"]}, "Mars/Olympus"),
        ({"zone": "America"}, "America"),
        ({"zone": "../x"}, "zone"),
        ({"month_offset": 1, "nth": 30}, "has 29"),
        ({"holiday": "Festivus"}, "No holiday called"),
        ({"holiday": "day"}, "No holiday called"),
        ({"holiday": "Easter", "year": 9999}, "No holiday called"),
        ({"lunar": "13-1"}, "such as 8-15"),
        ({"lunar": "L6-1", "year": 2024}, "no leap month 6"),
        ({"lunar": "1-1", "year": 1500}, "1901 to 2099"),
        ({"country": "Atlantis"}, "No holidays are known"),
        ({"nth": 0}, "no number 0"),
        ({"month_offset": 10**9}, "outside the years"),
        ({"day": {"date": "0001-01-01"}, "time": "00:00"}, "outside the years"),
    ],
)
async def test_impossible_fields_are_refused(args, words):
    with pytest.raises(BadInput, match=words):
        await resolve_date.run(args)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"holiday": "春节"}, "2024-02-10"),
        ({"holiday": "Chinese New Year", "year": 2027}, "2027-02-06"),
        ({"holiday": "除夕", "year": 2025}, "2025-01-28"),
        ({"holiday": "中秋"}, "2024-09-17"),
        ({"holiday": "the Mid-Autumn Festival"}, "2024-09-17"),
        ({"holiday": "清明节"}, "2024-04-04"),
        ({"holiday": "冬至"}, "2024-12-21"),
        ({"holiday": "国庆"}, "2024-10-01"),
        ({"holiday": "New Year"}, "2025-01-01"),
        ({"holiday": "圣诞节"}, "2024-12-25"),
        ({"holiday": "Easter", "country": "DE"}, "2024-03-31"),
        ({"holiday": "Pfingstmontag", "country": "Germany"}, "2024-05-20"),
        ({"holiday": "Thanksgiving"}, "2024-11-28"),
        ({"holiday": "Thanksgiving", "country": "CA"}, "2024-10-14"),
        ({"holiday": "Labour Day"}, "2024-05-01"),
        ({"holiday": "Labor Day", "country": "US"}, "2024-09-02"),
        ({"holiday": "summer bank holiday", "country": "the UK"}, "2024-08-26"),
        ({"holiday": "summer bank holiday", "country": "GB-SCT"}, "2024-08-05"),
        ({"lunar": "12-23"}, "2024-02-02"),
        ({"lunar": "08-15", "year": 2025}, "2025-10-06"),
        ({"lunar": "L6-1"}, "2025-07-25"),
    ],
)
async def test_holidays_and_lunar_dates_give_the_day(args, expected):
    assert (await resolve_date.run(args)).data["date"] == expected


async def test_a_holiday_comes_with_its_days_off_and_make_up_days():
    with at(Desk(language="zh")):
        shown = (await resolve_date.run({"holiday": "国庆节"})).shown
    assert "休息日：2024年10月1日（周二） – 2024年10月7日（周一）" in shown
    assert "调休上班：2024年9月29日（周日）、2024年10月12日（周六）" in shown
    result = await resolve_date.run({"day": "2024-02-04", "until": "2024-02-19"})
    assert (result.data["working_day"], result.data["working_days_between"]) == (True, 7)
    assert "month 12, day 25" in result.for_model()


@pytest.mark.parametrize(
    ("zone", "fact", "setting", "works"),
    [
        ("Asia/Shanghai", "", "", [False, True]),
        ("PRC", "", "", [False, True]),
        ("US/Eastern", "", "", [True, False]),
        ("UTC", "", "", [True, True]),
        ("UTC", "美国", "", [True, False]),
        ("Asia/Shanghai", "the United States", "", [True, False]),
        ("UTC", "US", "cn", [False, True]),
        ("Asia/Shanghai", "", "none", [True, True]),
    ],
)
async def test_the_country_is_the_setting_or_the_fact_or_that_of_the_zone(monkeypatch, zone, fact, setting, works):
    monkeypatch.setenv("STAFFROOM_COUNTRY", setting)
    with at(Desk(preferences={"timezone": zone, "country": fact})):
        results = [await resolve_date.run({"day": day}) for day in ("2024-10-01", "2024-07-04")]
    assert [result.data["working_day"] for result in results] == works and not results[0].notice


async def test_an_unknown_country_is_said(monkeypatch):
    with at(Desk(preferences={"country": "Narnia"})):
        assert "go by your time zone" in (await resolve_date.run({})).notice
    monkeypatch.setenv("STAFFROOM_COUNTRY", "US-XX")
    with pytest.raises(ServiceError, match="STAFFROOM_COUNTRY"):
        await resolve_date.run({})
