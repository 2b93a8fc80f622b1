"""The times that a draft offers. They come from the calendar, and code writes them out."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from staffroom.desk import desk
from staffroom.errors import ServiceError
from staffroom.services.calendar import availability
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.times import DAY, Span, local
from staffroom.services.workdays import working_days

_DAYS, _FURTHEST_DAYS, _OFFERED = 14, 730, 3
_QUARTER = timedelta(minutes=15)
# The user has yet to read and send the draft.
_NOTICE = timedelta(hours=2)


def free_from(day: date | None) -> list[Span]:
    """Free working time in the two weeks from that day, or from now."""
    zone, now = desk().zone, desk().now()
    first = day if day and now.date() < day < now.date() + _FURTHEST_DAYS * DAY else now.date()
    soonest = local(now.replace(minute=0, second=0, microsecond=0) + _NOTICE, zone)
    span = max(local(first, zone), soonest), local(first + _DAYS * DAY, zone)
    agenda = Calendars().between(*span)
    if agenda.failures:
        raise ServiceError(" ".join(agenda.failures))
    windows = availability.working_time(span, availability.working_hours(), working_days()).windows
    return list(availability.free(windows, [event.span for event in agenda.events if event.busy], _QUARTER))


def listed(free: Sequence[Span]) -> str:
    return "\n".join(f"{start:%a %Y-%m-%d %H:%M}-{end:%H:%M}" for start, end in free)


def if_free(start: str, length: timedelta, free: Sequence[Span]) -> Span | None:
    try:
        begins = local(datetime.fromisoformat(start), desk().zone)
        span = begins, begins + length
    except ValueError, OverflowError:
        return None
    return span if any(opens <= span[0] and span[1] <= closes for opens, closes in free) else None


def earliest(length: timedelta, free: Sequence[Span]) -> list[Span]:
    """One on each of the first days that have room."""
    by_day = {start.date(): (start, start + length) for start, end in reversed(free) if end - start >= length}
    return sorted(by_day.values())[:_OFFERED]


def written(times: Sequence[Span], in_chinese: bool) -> str:
    lines = []
    for start, end in times:
        offset = f"UTC{start:%z}".removesuffix("00") if start.utcoffset() else "UTC"
        if in_chinese:
            day = f"{start.month}月{start.day}日（周{'一二三四五六日'[start.weekday()]}）"
        else:
            day = f"{start:%A} {start.day} {start:%B}, "
        lines.append(f"- {day}{start:%H:%M}–{end:%H:%M} ({offset})")
    return "\n".join(lines)
