"""Free time and clashes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

from staffroom.accounts import accounts
from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.times import DAY, Span, as_time, local, overlap, read_span
from staffroom.services.workdays import WorkingDays

Hours = tuple[timedelta, timedelta]
MAX_DAYS = 3660
_HALF_HOUR = timedelta(minutes=30)


def working_hours(given: str = "") -> Hours:
    text = given or desk().preferences.get("working_hours") or accounts().text("STAFFROOM_WORKING_HOURS", "9-18")
    if found := re.fullmatch(r"\s*(\d\d?)(?::([0-5]\d))?\s*[-–]\s*(\d\d?)(?::([0-5]\d))?\s*", text):
        opens, closes = (timedelta(hours=int(found[at]), minutes=int(found[at + 1] or 0)) for at in (1, 3))
        if opens < closes <= DAY:
            return opens, closes
    fault = f"must be like 09:00-18:00, within one day, not {text[:40]!r}."
    if given:
        raise BadInput(f"working_hours {fault}")
    raise ServiceError(f"Working hours (your preference, or STAFFROOM_WORKING_HOURS) {fault}")


def daily(span: Span, hours: Hours, is_wanted: Callable[[date], bool] = lambda _: True) -> list[Span]:
    """The parts of the range that fall within these hours of the clock, on the days that are wanted."""
    count, zone = (span[1].date() - span[0].date()).days + 1, desk().zone
    if count > MAX_DAYS:
        raise BadInput(f"Free time can be found for at most {MAX_DAYS:,} days at once.")
    windows: list[Span] = []
    for midnight in (as_time(span[0].date() + offset * DAY) for offset in range(count)):
        start, end = max(span[0], local(midnight + hours[0], zone)), min(span[1], local(midnight + hours[1], zone))
        if start < end and is_wanted(midnight.date()):
            windows.append((windows.pop()[0] if windows and windows[-1][1] == start else start, end))
    return windows


@dataclass(frozen=True)
class WorkingTime:
    windows: list[Span]
    days_off: list[date]
    wholly_off: bool
    """The range holds no working day, so its days off were searched."""
    past: bool
    """The range ended before today, so it was searched although it is over."""
    under_way: bool


def working_time(span: Span, hours: Hours, work: WorkingDays | None) -> WorkingTime:
    """From now on. Without `work`, every day counts."""
    now = local(desk().now().replace(second=0, microsecond=0), desk().zone)
    days = [start.date() for start, _ in daily(span, (timedelta(), DAY - timedelta(seconds=1)))]
    off = [day for day in days if work and not work.works(day)]
    wholly_off, past = bool(off) and off == days, span[1] <= local(now.date(), desk().zone)
    skipped = set() if wholly_off else set(off)
    start = span[0] if past else min(max(span[0], now), span[1])
    windows = daily((start, span[1]), hours, lambda day: day not in skipped)
    return WorkingTime(windows, off, wholly_off, past, start > span[0])


def free(windows: Iterable[Span], busy: Iterable[Span], least: timedelta) -> Iterator[Span]:
    ahead = sorted((span for span in busy if span[0] < span[1]), reverse=True)
    taken_until: datetime | None = None
    for start, end in windows:
        start = max(start, taken_until or start)
        while ahead and ahead[-1][0] < end:
            begins, ends = ahead.pop()
            if begins - start >= least:
                yield start, begins
            start = taken_until = max(start, ends)
        if end - start >= least:
            yield start, end


def by_day(slot: Span) -> list[Span]:
    return [
        each for day in range((slot[1].date() - slot[0].date()).days + 1) if (each := _on_day(slot, day))[0] < each[1]
    ]


def _on_day(slot: Span, offset: int) -> Span:
    day, zone = slot[0].date() + offset * DAY, desk().zone
    return max(slot[0], local(day, zone)), min(slot[1], local(day + DAY, zone))


def best(slots: Iterable[Span], length: timedelta) -> list[Span]:
    """Three times to offer: soon, on different days if possible, and neither at lunch nor at the day's edges."""
    starts: list[datetime] = []
    for start, end in islice(slots, 60):
        first = start + (start.replace(minute=0, second=0) - start) % _HALF_HOUR
        rounded = [first + step * _HALF_HOUR for step in range(48) if first + step * _HALF_HOUR + length <= end]
        starts += rounded or [start] * (start + length <= end)
    chosen: list[Span] = []

    def drawbacks(start: datetime) -> tuple[object, ...]:
        opens = start.hour + start.minute / 60
        closes = opens + length / timedelta(hours=1)
        same_day = [other for other, _ in chosen if other.date() == start.date()]
        same_half = sum((other.hour < 12) == (start.hour < 12) for other, _ in chosen)
        awkward = (opens < 13.5 and closes > 12) or start < desk().now() + 2 * _HALF_HOUR
        near = any(abs(other - start) < length + 3 * _HALF_HOUR for other in same_day)
        return (
            awkward,
            len(same_day),
            near,
            start.date(),
            opens < 10 or closes > 17,
            same_half,
            bool(start.minute),
            start,
        )

    while starts and len(chosen) < 3:
        start = min(starts, key=drawbacks)
        chosen.append((start, local(start + length, desk().zone)))
        starts = [each for each in starts if not overlap((each, each + length), chosen[-1])]
    return sorted(chosen)


def proposed(other_than: str = "") -> list[tuple[str, Span]]:
    """The times that this turn's earlier proposals would take, with their titles."""
    return [
        (args.get("title") or say("a move", "日程改期"), read_span(args["start"], args["end"], desk().zone))
        for name, args in desk().pending
        if name in ("create_event", "update_event") and args.get("start") and args.get("id") != other_than
        if not args.get("free")
    ]


def is_leaving(event: Event) -> bool:
    """Whether an earlier proposal moves or cancels it."""
    return any(
        _is_about(args, event.id)
        for name, args in desk().pending
        if name == "delete_event" or (name == "update_event" and args.get("start"))
    )


def earlier_updates(new: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The arguments of this turn's earlier proposals to change the same event."""
    updates = [args for name, args in desk().pending if name == "update_event"]
    return [args for args in updates if _is_about(args, new["id"]) or _is_about(new, args["id"])]


def _is_about(args: Mapping[str, Any], id: str) -> bool:
    # The ids of a series' occurrences sort by time.
    reaches = id >= args["id"] if args.get("later") else args.get("series")
    return args["id"] == id or bool(reaches and id.startswith(args["id"].partition("-")[0]))
