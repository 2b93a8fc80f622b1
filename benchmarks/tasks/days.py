"""Days relative to today, so that the sample and the tasks work on any date."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Asia/Shanghai")
DAY = r"[+-]\d+|(?:mon|tue|wed|thu|fri|sat|sun)[+-]\d+w"
"""`+1` is tomorrow, and `tue+1w` is Tuesday of next week. Weeks start on Monday."""
MOMENT = rf"(?:{DAY}) \d\d:\d\d"
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def day(text: str, today: date) -> date:
    if text.endswith("w"):
        return today + timedelta(days=_WEEKDAYS.index(text[:3]) - today.weekday(), weeks=int(text[3:-1]))
    return today + timedelta(days=int(text))


def moment(text: str, today: date) -> datetime:
    """A day and a time, such as `tue+1w 15:00`."""
    which, clock = text.split()
    return datetime.combine(day(which, today), time.fromisoformat(clock), ZONE)


def filled(text: str, today: date) -> str:
    """`text` with each `{+3}` spelled out in English and each `{+3 zh}` in Chinese."""

    def spelled(match: re.Match[str]) -> str:
        found = day(match[1], today)
        return f"{found.year}年{found.month}月{found.day}日" if match[2] else f"{found.day} {found:%B %Y}"

    return re.sub(rf"\{{({DAY})( zh)?\}}", spelled, text)
