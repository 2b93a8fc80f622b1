"""Events from the index: those of a range, or the nearest that a search finds."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo
from functools import cache
from typing import Any

from staffroom.errors import BadInput
from staffroom.services.calendar import index
from staffroom.services.calendar.event import Event, id_suffix, label
from staffroom.services.calendar.ical import parse
from staffroom.services.calendar.people import address_in, known_as
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.series import Series, split
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.times import Moment, Span, local, seconds

MAX_OCCURRENCES = 100_000
MAX_SERIES = 300
"""How many series, the nearest first, a search with an open end looks into."""
EACH_SERIES = 5
"""How many occurrences of one series it gives."""
_DAY = 86_400
_PERIOD = 32 * _DAY


def between(
    sources: Mapping[str, Source], start: datetime, end: datetime, zone: tzinfo
) -> tuple[list[Event], list[str]]:
    """The events that touch the range, and a line for each that cannot be read."""
    low, high = seconds(start) - _DAY, seconds(end) + _DAY
    periods = range(int(low // _PERIOD), int(high // _PERIOD) + 1)
    with index.exclusive() as db:
        _expand(db, periods)
        rows = db.execute(
            """SELECT calendar, address, uid, id, details, suffix, event, start, end, o.problem
            FROM occurrences o JOIN series ON number = series
            WHERE period BETWEEN ? AND ? AND o.last >= ? AND o.first <= ? LIMIT ?""",
            (periods[0], periods[-1], low, high, MAX_OCCURRENCES + 1),
        ).fetchall()
        if len(rows) > MAX_OCCURRENCES:
            raise _too_many()
        events, problems = _events(db, sources, rows, zone)
    return [event for event in events if event.touches(start, end)], problems


def nearest(
    sources: Mapping[str, Source], search: Search, edge: datetime, zone: tzinfo, *, back: bool
) -> tuple[list[Event], list[str], bool]:
    """What is found after `edge`, or before it; what cannot be read; and whether more was left out."""
    at, rows = seconds(edge), []
    side = (
        "first <= ?1 + 86400 ORDER BY max(0, ?1 - last)" if back else "last >= ?1 - 86400 ORDER BY max(0, first - ?1)"
    )
    with index.exclusive() as db:
        found = [
            (row, numbers)
            for row in db.execute(f"SELECT calendar, address, uid, id, details, text FROM series WHERE {side}", (at,))
            if row[0] in sources and (numbers := _matching(search, row[4]))
        ]
    more = len(found) > MAX_SERIES
    for (*about, text), numbers in found[:MAX_SERIES]:
        near = _nearest_of(split(parse(text))[0], numbers, at, zone, back)
        more |= len(near) > EACH_SERIES
        rows += [(*about, *each[2:]) for each in near[:EACH_SERIES]]
    with index.exclusive() as db:
        return *_events(db, sources, rows, zone), more


def _matching(search: Search, details: str) -> set[int]:
    return {
        number for number, about in enumerate(json.loads(details)) if not about["cancelled"] and search.finds(about)
    }


def _nearest_of(series: Series, numbers: set[int], at: float, zone: tzinfo, back: bool) -> list[tuple[Any, ...]]:
    def is_wanted(row: tuple[Any, ...]) -> bool:
        start, end = (local(_moment(text), zone).timestamp() for text in row[4:6])
        return row[3] in numbers and (start < at if back else end > at or start == at)

    # Changed occurrences come with any range, so only the rule's own need a wider one.
    by_rule = any(series.events[number] is series.master for number in numbers)
    for days in (45, 400, 4000, 40_000) if by_rule else (1,):
        low, high = (at - days * _DAY, at) if back else (at, at + days * _DAY)
        rows = [row for row in _occurrences(series, low, high) if row[6] or is_wanted(row)]
        if sum(low <= row[0] <= high for row in rows) > EACH_SERIES:
            break
    return sorted(rows, reverse=back)


def _events(
    db: sqlite3.Connection, sources: Mapping[str, Source], rows: Iterable[Any], zone: tzinfo
) -> tuple[list[Event], list[str]]:
    loaded, rank = cache(json.loads), {key: place for place, key in enumerate(sources)}
    rows = sorted((row for row in rows if row[0] in sources), key=lambda row: (rank[row[0]], row[3], row[5]))
    broken = db.execute("SELECT calendar, problem FROM series WHERE problem != ''").fetchall()
    hidden = index.hidden(db, sources, {row[2] for row in rows})
    problems = [problem for calendar, problem in broken if calendar in sources]
    address_of = cache(address_in)
    events: dict[object, tuple[Event, Source]] = {}
    by_organizer: dict[object, tuple[str, Span, str]] = {}
    for calendar, address, uid, id, about, suffix, number, first, last, problem in rows:
        source, about = sources[calendar], loaded(about)[number]
        if id in hidden or (about["cancelled"] and not problem):
            continue
        if reason := problem or about["doubt"]:
            problems.append(label(about["title"], index.place_name(source, address), reason))
        if not problem:
            event = Event.of(id + suffix, _moment(first), _moment(last), about, source, zone)
            # An event that is in two calendars, or in two periods, is listed once.
            same, organizer = (uid, event.span, event.title), address_of(about["organizer"])
            # Google and Outlook invite with a UID of their own.
            twin = by_organizer.setdefault((organizer, *same[1:]), same)
            if organizer and twin in events and _are_two_accounts(source, events[twin][1]):
                same = twin
            first_copy = events.setdefault(same, (event, source))
            if _are_two_accounts(source, first_copy[1]) and _weight(event, source) > _weight(*first_copy):
                events[same] = event, source
    found = sorted((event for event, _ in events.values()), key=lambda event: (event.span, event.title))
    return found, list(dict.fromkeys(problems))


def _are_two_accounts(one: Source, other: Source) -> bool:
    return one is not other and "local" not in (one.key, other.key) and one.account != other.account


def _weight(event: Event, source: Source) -> tuple[bool, bool, bool]:
    """A meeting that one address has declined still takes the time of the other, and only its organiser can move it."""
    return event.busy, source.writable, address_in(event.details["organizer"]) in known_as(source)


def _expand(db: sqlite3.Connection, periods: Sequence[int]) -> None:
    """Series are numbered as they arrive, so each period needs only those after the last that it has seen."""
    # Governments change clock rules, so what was worked out is kept for only a week.
    db.execute("DELETE FROM periods WHERE made < ?", (time.time() - 7 * _DAY,))
    (newest,) = db.execute("SELECT coalesce(max(number), 0) FROM series").fetchone()
    done = dict(db.execute("SELECT period, done_up_to FROM periods WHERE period >= ?", (periods[0],)))
    due = {period: done.get(period, 0) for period in periods if done.get(period, 0) < newest}
    if not due:
        return
    db.executemany(
        "INSERT INTO periods VALUES (?, ?2, ?) ON CONFLICT DO UPDATE SET done_up_to = ?2",
        [(period, newest, time.time()) for period in due],
    )
    low, high, count = min(due) * _PERIOD, (max(due) + 1) * _PERIOD, 0
    wanted = "SELECT number, text FROM series WHERE number > ? AND first <= ? AND last >= ?"
    for number, text in db.execute(wanted, (min(due.values()), high + _DAY, low - _DAY)):
        rows = []
        for row in _occurrences(split(parse(text))[0], low, high):
            touched = range(int(max(row[0], low) // _PERIOD), int(min(row[1], high) // _PERIOD) + 1)
            rows += [(period, number, *row) for period in touched if due.get(period, number) < number]
            if count + len(rows) > 2 * MAX_OCCURRENCES:
                raise _too_many()
        db.executemany("INSERT INTO occurrences VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        count += len(rows)


def _occurrences(series: Series, low: float, high: float) -> Iterator[tuple[float, float, str, int, str, str, str]]:
    numbers = {event: number for number, event in enumerate(series.events)}
    try:
        schedule = Schedule(series)
        for each in schedule.around(datetime.fromtimestamp(low, UTC), datetime.fromtimestamp(high, UTC)):
            start, end = each.start.isoformat(), each.end.isoformat()
            yield seconds(each.start), seconds(each.end), id_suffix(schedule, each), numbers[each.event], start, end, ""
    except UNREADABLE as error:
        yield low, high, "", 0, "", "", str(error)


def _moment(text: str) -> Moment:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)


def _too_many() -> BadInput:
    return BadInput(f"That range holds more than {MAX_OCCURRENCES:,} events. Ask for a shorter one.")
