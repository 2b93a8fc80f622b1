"""Date arithmetic. A model names a day in a fixed grammar and code works it out, since models miscount."""

import re
from calendar import monthrange
from datetime import date as Date
from datetime import timedelta
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, model_validator

from staffroom.desk import say
from staffroom.errors import BadInput

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Part = Literal["morning", "afternoon", "evening"]
PART_HOURS: dict[Part, tuple[int, int]] = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 24)}

_FORMS = "2027-03-04, today, tomorrow, -7, fri (the coming one), fri+0w (this week's), fri+1w (next week's), fri-1w"
_NEAR = {"yesterday": -1, "today": 0, "tomorrow": 1}
_GRAMMAR = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)|(?P<near>yesterday|today|tomorrow)"
    r"|(?P<weekday>(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|sat(?:urday)?))?"
    r"(?:(?P<count>[+-]\d{1,7}|^\d{1,3})(?P<unit>[dw]?))?"
)


class Day(BaseModel):
    """A day counted from today. Models are shown one string, because they fill four fields in contradiction."""

    model_config = ConfigDict(extra="forbid")

    date: Date | None = None
    day_offset: int = 0
    weekday: Weekday | None = None
    week_offset: int | None = None

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"type": "string", "description": _FORMS}

    @model_validator(mode="before")
    @classmethod
    def _from_either_form(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value not in (None, "")}
        if not isinstance(given, str | int | Date):
            return given
        parts = _GRAMMAR.fullmatch(re.sub(r"\s*([+-])\s*", r"\1", str(given).strip().lower()))
        if parts is None or (parts["weekday"] and parts["count"] and parts["unit"] != "w"):
            raise ValueError(f"write a day as one of: {_FORMS}")
        fields: dict[str, Any] = {"date": parts["date"], "day_offset": _NEAR.get(parts["near"], 0)}
        if parts["weekday"]:
            fields["weekday"] = parts["weekday"][:3]
        if parts["unit"] == "w":
            fields["week_offset"] = int(parts["count"])
        elif parts["count"]:
            fields["day_offset"] = _NEAR.get(parts["near"], 0) + int(parts["count"])
        return fields

    def resolve(self, today: Date) -> Date:
        """Weeks start on Monday. Offsets count from `date` where it is given."""
        try:
            day = (self.date or today) + timedelta(days=self.day_offset, weeks=self.week_offset or 0)
            if self.weekday is None:
                return day
            ahead = get_args(Weekday).index(self.weekday) - day.weekday()
            if self.week_offset is not None:
                return day + timedelta(days=ahead)
            if ahead and (self.date or self.day_offset):
                raise BadInput(f"{day} is a {day:%A}, which does not agree with weekday={self.weekday}.")
            return day + timedelta(days=ahead % 7)
        except OverflowError:
            raise BadInput("That day is outside the years 1 to 9999.") from None


def zone_named(name: str) -> ZoneInfo:
    # Not left to pydantic: it would read the zone's file on the event loop.
    try:
        return ZoneInfo(name.strip())
    except KeyError, ValueError, OSError:
        raise BadInput(
            say(
                f"{name[:60]!r} is not a time zone's name, such as Europe/London.",
                f"{name[:60]!r} 不是时区名称，请写成 Asia/Shanghai 这样的形式。",
            )
        ) from None


def day_in_words(day: Date) -> str:
    weekday = "一二三四五六日"[day.weekday()]
    return say(f"{day:%A} {day.day} {day:%B %Y}", f"{day.year}年{day.month}月{day.day}日（周{weekday}）")


def add_months(day: Date, months: int) -> Date:
    """A day that the new month lacks becomes its last: a month after 31 January is the end of February."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise BadInput("That day is outside the years 1 to 9999.")
    return Date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def nth_in_month(day: Date, nth: int, weekday: Weekday | None) -> Date:
    """The nth day, or the nth such weekday, of the month that `day` is in. -1 is the last."""
    days = [day.replace(day=number + 1) for number in range(monthrange(day.year, day.month)[1])]
    days = [each for each in days if weekday in (None, get_args(Weekday)[each.weekday()])]
    if not 0 < abs(nth) <= len(days):
        raise BadInput(f"{day:%B %Y} has {len(days)} such days, so there is no number {nth}.")
    return days[nth - 1 if nth > 0 else nth]


def weekdays_between(first: Date, last: Date) -> int:
    """Mondays to Fridays after the earlier day, up to and including the later."""
    weeks, rest = divmod(abs((last - first).days), 7)
    return weeks * 5 + sum((min(first, last).weekday() + step + 1) % 7 < 5 for step in range(rest))
