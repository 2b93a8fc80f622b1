"""Between an RRULE and Graph's pattern and range."""

import re
from datetime import date, datetime, time, tzinfo
from typing import Any

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar.outlook.clock import windows_name
from staffroom.services.calendar.rules import rule_text
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.times import DAY, is_day
from staffroom.services.calendar.zones import in_utc

_DAYS = {day[:2].upper(): day for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")}
_INDEXES = {"1": "first", "2": "second", "3": "third", "4": "fourth", "-1": "last"}
_POSITIONS = {index: position for position, index in _INDEXES.items()}
# Outlook moves a day that a month lacks to the month's last. An RRULE would skip that month.
_OR_LAST = {
    29: {"BYMONTHDAY": "28,29", "BYSETPOS": "-1"},
    30: {"BYMONTHDAY": "28,29,30", "BYSETPOS": "-1"},
    31: {"BYMONTHDAY": "-1"},
}
_SHORTEST = {1: 31, 2: 28, 3: 31, 4: 30, 5: 31, 6: 30, 7: 31, 8: 31, 9: 30, 10: 31, 11: 30, 12: 31}


def as_rule(recurrence: dict[str, Any], zone: tzinfo | None) -> str:
    """`zone` is None for an all-day series."""
    pattern, span = recurrence["pattern"], recurrence["range"]
    kind, interval = pattern["type"], pattern["interval"]
    parts = {"FREQ": re.sub("absolute|relative", "", kind).upper()}
    if interval > 1:
        parts["INTERVAL"] = str(interval)
    if kind.endswith("Yearly"):
        parts["BYMONTH"] = str(pattern["month"])
    if kind.startswith("absolute"):
        day = pattern["dayOfMonth"]
        parts |= _OR_LAST[day] if day > _shortest_month(parts) else {"BYMONTHDAY": str(day)}
    elif kind != "daily":
        parts["BYDAY"] = ",".join(day[:2].upper() for day in pattern["daysOfWeek"])
    if kind == "weekly" and interval > 1:
        parts["WKST"] = (pattern.get("firstDayOfWeek") or "sunday")[:2].upper()
    if kind.startswith("relative"):
        position = _POSITIONS[pattern.get("index") or "first"]
        parts |= {"BYSETPOS": position} if "," in parts["BYDAY"] else {"BYDAY": position + parts["BYDAY"]}
    if span["type"] == "numbered":
        parts["COUNT"] = str(span["numberOfOccurrences"])
    elif span["type"] == "endDate":
        last = date.fromisoformat(span["endDate"])
        parts["UNTIL"] = in_utc(datetime.combine(last, time.max, zone)) if zone else f"{last:%Y%m%d}"
    return rule_text(parts)


def as_recurrence(schedule: Schedule) -> dict[str, Any] | None:
    if not schedule.repeats:
        return None
    if len(schedule.rules) != 1 or schedule.onward or any(map(schedule.lead.first, ("RDATE", "EXRULE"))):
        raise _cannot_repeat()
    rule, start = schedule.rules[0], schedule.wall(schedule.start)
    zone = windows_name(schedule.zone or desk().zone, start.year)
    if not (zone or is_day(schedule.start)):
        raise BadInput(
            say(
                f"Outlook has no time zone like {schedule.zone}. Repeat the event in another zone.",
                f"Outlook 没有与 {schedule.zone} 相同的时区，请改用其他时区设置重复。",
            )
        )
    span = {"type": "noEnd", "startDate": start.date().isoformat(), "recurrenceTimeZone": zone or "UTC"}
    end: dict[str, Any] = {}
    if rule.count:
        end = {"type": "numbered", "numberOfOccurrences": rule.count}
    elif rule.until.year < 9000:
        end = {"type": "endDate", "endDate": (rule.until - DAY * (rule.until.time() < start.time())).date().isoformat()}
    parts = {name: value for name, value in rule.parts.items() if name not in ("COUNT", "UNTIL", "INTERVAL")}
    return {"pattern": _pattern(parts, start, rule.interval), "range": span | end}


def _pattern(parts: dict[str, str], start: datetime, interval: int) -> dict[str, Any]:
    frequency, week_start = parts.pop("FREQ"), parts.pop("WKST", "MO")
    if frequency == "DAILY" and not parts:
        return {"type": "daily", "interval": interval}
    if frequency == "WEEKLY" or (frequency, interval) == ("DAILY", 1):
        days = _days(parts.pop("BYDAY", list(_DAYS)[start.weekday()]))
        if not parts:
            return {"type": "weekly", "interval": interval, "daysOfWeek": days, "firstDayOfWeek": _days(week_start)[0]}
    if frequency == "MONTHLY" and "BYMONTH" not in parts:
        return _within_month("Monthly", parts, start) | {"interval": interval}
    # Without BYMONTH, a yearly rule counts its days through the whole year.
    if frequency == "YEARLY" and (not parts or parts.get("BYMONTH", "").isdecimal()):
        month = parts.setdefault("BYMONTH", str(start.month))
        return _within_month("Yearly", parts, start) | {"interval": interval, "month": int(month)}
    raise _cannot_repeat()


def _within_month(period: str, parts: dict[str, str], start: datetime) -> dict[str, Any]:
    chosen = {name: value for name, value in parts.items() if name != "BYMONTH"} or {"BYMONTHDAY": str(start.day)}
    day = next((day for day, form in _OR_LAST.items() if form == chosen), 0)
    if chosen.keys() == {"BYMONTHDAY"} and chosen["BYMONTHDAY"].isdecimal():
        day = int(chosen["BYMONTHDAY"])
        if day > _shortest_month(parts):
            raise BadInput(
                say(
                    f"Outlook cannot skip the months that have no day {day}. For a month's last day use BYMONTHDAY=-1.",
                    f"Outlook 无法跳过没有 {day} 号的月份。如需每月最后一天，请用 BYMONTHDAY=-1。",
                )
            )
    if day:
        return {"type": f"absolute{period}", "dayOfMonth": min(day, _longest_month(parts))}
    position, days = chosen.get("BYSETPOS", ""), chosen.get("BYDAY", "")
    if not position:
        position, days = days[:-2], days[-2:]
    if chosen.keys() - {"BYDAY", "BYSETPOS"} or not (index := _INDEXES.get(position.lstrip("+"))):
        raise _cannot_repeat()
    return {"type": f"relative{period}", "daysOfWeek": _days(days), "index": index}


def _shortest_month(parts: dict[str, str]) -> int:
    return _SHORTEST[int(parts.get("BYMONTH", 2))]


def _longest_month(parts: dict[str, str]) -> int:
    return max(29, _SHORTEST[int(parts.get("BYMONTH", 1))])


def _days(text: str) -> list[str]:
    if not set(named := text.split(",")) <= _DAYS.keys():
        raise _cannot_repeat()
    return [day for short, day in _DAYS.items() if short in named]


def _cannot_repeat() -> BadInput:
    return BadInput(
        say(
            "Outlook cannot repeat an event that way. It repeats every so many days, on chosen days of the week, or "
            "on one day of a month or year, such as the 5th or the last Friday. Make several series instead.",
            "Outlook 不支持这种重复方式。它只能每隔几天、每周的某几天，或在每月、每年的某一天（如 5 号、最后一个周五）"
            "重复。请分成几个系列。",
        )
    )
