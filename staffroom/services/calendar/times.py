"""Times as the user gives and sees them.

They carry a fixed offset, because Python compares and subtracts two times of one zone by the wall clock.
"""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.dates import day_in_words

Moment = date | datetime
"""A day, a time in a zone, or a floating time, which is the same on the clock wherever the user is."""
Span = tuple[datetime, datetime]

DAY = timedelta(days=1)
YEARS = range(1000, 9000)


def is_day(moment: Moment) -> bool:
    return not isinstance(moment, datetime)


def as_time(moment: Moment) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def zoned(moment: Moment, zone: tzinfo | None) -> datetime:
    moment = as_time(moment)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def bounded(moment: Moment) -> Moment:
    """Some programs write "for ever" as the last day of 9999, which leaves no room for an offset."""
    return moment if 1 < moment.year < 9999 else date(max(2, moment.year), 1, 1)


def local(moment: Moment, zone: tzinfo) -> datetime:
    there = zoned(bounded(moment), zone).astimezone(UTC).astimezone(zone)
    return there.replace(tzinfo=timezone(there.utcoffset() or timedelta()), fold=0)


def seconds(moment: Moment) -> float:
    """For sorting and indexing. It is up to a day out for a moment that has no zone."""
    return zoned(moment, UTC).timestamp()


def read(text: str) -> Moment:
    text = text.strip().upper()
    try:
        if text.endswith(("T24:00", "T24:00:00")):
            return as_time(read(text[:10]) + DAY)
        moment = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(
            say(
                f"{text[:40]!r} is not a date or a time. Write it like 2027-03-05T14:00.",
                f"{text[:40]!r} 不是日期或时间，请写成 2027-03-05T14:00 这样的形式。",
            )
        ) from None
    if moment.year not in YEARS:
        raise BadInput(
            say(
                f"{text} is outside the years {YEARS[0]} to {YEARS[-1]}.",
                f"{text} 不在 {YEARS[0]} 至 {YEARS[-1]} 年之间。",
            )
        )
    return moment


def read_span(start: str, end: str, zone: tzinfo) -> Span:
    span = local(read(start), zone), local(read(end), zone)
    if span[1] < span[0]:
        raise BadInput(f"The end, {end}, is before the start, {start}.")
    return span


def overlap(one: Span, other: Span) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])


def hours_in_words(start: datetime, end: datetime) -> str:
    """For a reader who knows the day that it starts on."""
    if start.date() == end.date():
        return f"{start:%H:%M}–{end:%H:%M}"
    if end.time() == time() and end.date() == start.date() + DAY:
        return f"{start:%H:%M}–24:00"
    return f"{start:%H:%M} – {day_in_words(end)} {end:%H:%M}"


def days_in_words(first: date, last: date) -> str:
    return day_in_words(first) + (f" – {day_in_words(last)}" if last > first else "")


def in_words(start: datetime, end: datetime, all_day: bool = False, zone: ZoneInfo | None = None) -> str:
    """In `zone`, which is then named, or else as the times are."""
    if all_day:
        return days_in_words(start.date(), end.date() - DAY) + say(", all day", " 全天")
    if zone is None:
        return f"{day_in_words(start)} {hours_in_words(start, end)}"
    start, end = local(start, zone), local(end, zone)
    offsets = " → ".join(dict.fromkeys(str(moment.tzname()) for moment in (start, end)))
    name = offsets if "UTC" in zone.key else f"{zone.key}, {offsets}"
    return f"{in_words(start, end)} ({name})"
