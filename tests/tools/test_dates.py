from datetime import date, datetime, timedelta

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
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
    assert result.shown == "2024年2月7日（周三），7 天后"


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
        ({"nth": 0}, "no number 0"),
        ({"month_offset": 10**9}, "outside the years"),
        ({"day": {"date": "0001-01-01"}, "time": "00:00"}, "outside the years"),
    ],
)
async def test_impossible_fields_are_refused(args, words):
    with pytest.raises(BadInput, match=words):
        await resolve_date.run(args)
