"""A SQLite cache of every calendar, so that a look at one week reads only that week.

A series is stored when its document changes. Its occurrences are worked out when a period is first looked at.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, tzinfo
from functools import cache

from staffroom import settings
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar.event import Event, details, id_suffix, label, series_id
from staffroom.services.calendar.ical import digest, parse
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, split
from staffroom.services.calendar.source import Document, Source
from staffroom.services.calendar.times import Moment, seconds

FORMAT = 1
MAX_OCCURRENCES = 100_000
_DAY = 86_400
_PERIOD = 32 * _DAY
_TABLES = """
CREATE TABLE calendars (calendar TEXT PRIMARY KEY, tag TEXT);
CREATE TABLE documents (calendar TEXT, address TEXT, version TEXT, failure TEXT, PRIMARY KEY (calendar, address));
CREATE INDEX failures ON documents (calendar) WHERE failure != '';
CREATE TABLE series (
    number INTEGER PRIMARY KEY AUTOINCREMENT, calendar TEXT, address TEXT, key TEXT, id TEXT, uid TEXT, digest TEXT,
    first REAL, last REAL, problem TEXT, details TEXT, text BLOB,
    FOREIGN KEY (calendar, address) REFERENCES documents ON DELETE CASCADE);
CREATE INDEX series_by_document ON series (calendar, address, digest);
CREATE INDEX series_by_id ON series (id);
CREATE INDEX series_by_uid ON series (uid);
CREATE INDEX problems ON series (calendar) WHERE problem != '';
CREATE TABLE periods (period INTEGER PRIMARY KEY, done_up_to INTEGER, made REAL);
CREATE TABLE occurrences (
    period INTEGER REFERENCES periods ON DELETE CASCADE, series INTEGER REFERENCES series ON DELETE CASCADE,
    first REAL, last REAL, suffix TEXT, event INTEGER, start TEXT, end TEXT, problem TEXT);
CREATE INDEX occurrences_by_time ON occurrences (period, last);
CREATE INDEX occurrences_by_series ON occurrences (series)
"""
_lock = threading.Lock()


@contextmanager
def exclusive() -> Iterator[sqlite3.Connection]:
    """One transaction, which also keeps out every other thread and process."""
    path = settings.folder("cache") / "calendar.sqlite3"
    try:
        with _lock:
            if not path.exists():
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=120, isolation_level=None)) as db, db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("BEGIN IMMEDIATE")
                (found,) = db.execute("PRAGMA user_version").fetchone()
                if found > FORMAT:
                    raise ServiceError(f"{path} was written by a newer Staffroom. Upgrade, or delete that file.")
                if not found:
                    for statement in [*_TABLES.split(";"), f"PRAGMA user_version = {FORMAT}"]:
                        db.execute(statement)
                yield db
    except sqlite3.DatabaseError as error:
        raise ServiceError(f"The calendar index {path} cannot be used ({error}). It is safe to delete.") from None


def refresh(source: Source) -> None:
    with exclusive() as db:
        if db.execute("SELECT 1 FROM calendars WHERE calendar = ? AND tag = ?", (source.key, source.tag)).fetchone():
            return
        known = dict(db.execute("SELECT address, version FROM documents WHERE calendar = ?", (source.key,)))
    current = source.versions()
    if current == known and not source.tag:
        return
    changed = list(source.fetch([address for address, version in current.items() if known.get(address) != version]))
    with exclusive() as db:
        gone = [(source.key, address) for address in known.keys() - current.keys()]
        db.executemany("DELETE FROM documents WHERE calendar = ? AND address = ?", gone)
        for document in changed:
            _store(db, source, document)
        db.execute("REPLACE INTO calendars VALUES (?, ?)", (source.key, source.tag or None))


def _store(db: sqlite3.Connection, source: Source, document: Document) -> None:
    place, where = (source.key, document.address), _place(source, document.address)
    stored = db.execute("SELECT version FROM documents WHERE calendar = ? AND address = ?", place).fetchone()
    if stored == (document.version,):
        return
    found: list[Series] = []
    failure = document.failure
    if not failure:
        try:
            root = parse(document.data)
            found = split(root)
            failure = "" if root.children[-1].complete else "its text is cut short"
        except ValueError as error:
            failure = str(error)
    db.execute(
        "INSERT INTO documents VALUES (?, ?, ?3, ?4) ON CONFLICT DO UPDATE SET version = ?3, failure = ?4",
        (*place, document.version, failure and f"{where}: {failure}"),
    )
    old = dict(db.execute("SELECT digest, number FROM series WHERE calendar = ? AND address = ?", place))
    for series in found:
        text = series.alone(brief=True).render()
        mark = digest(series.key.encode() + text)
        if old.pop(mark, None) is None:
            names = (series.key, series_id(*place, series.key), series.uid, mark)
            row = (*place, *names, *_summary(series, where), text)
            db.execute("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    db.executemany("DELETE FROM series WHERE number = ?", [(number,) for number in old.values()])


def _summary(series: Series, where: str) -> tuple[float | None, float | None, str, str]:
    try:
        schedule = Schedule(series)
        return *schedule.bounds(), "", json.dumps([details(event, schedule) for event in series.events])
    except UNREADABLE as error:
        return None, None, label(series.title, where, error), ""


def _place(source: Source, address: str) -> str:
    return address if source.key == "local" else source.name


def locate(sources: Mapping[str, Source], *, id: str = "", uid: str = "") -> list[tuple[Source, str, str]]:
    """The source, document address and key of each series that has this id or UID."""
    with exclusive() as db:
        rows = db.execute("SELECT calendar, address, key FROM series WHERE id = ? OR uid = ?", (id, uid)).fetchall()
    return [(source, row[1], row[2]) for source in sources.values() for row in rows if row[0] == source.key]


def documents_with(calendar: str, uids: Sequence[str]) -> list[str]:
    with exclusive() as db:
        wanted = "SELECT DISTINCT address FROM series WHERE +calendar = ? AND uid IN (SELECT value FROM json_each(?))"
        return [address for (address,) in db.execute(wanted, (calendar, json.dumps(uids)))]


def failures(sources: Iterable[str]) -> list[str]:
    with exclusive() as db:
        rows = db.execute("SELECT calendar, failure FROM documents WHERE failure != ''").fetchall()
    return [failure for calendar, failure in rows if calendar in sources]


def between(
    sources: Mapping[str, Source], start: datetime, end: datetime, zone: tzinfo
) -> tuple[list[Event], list[str]]:
    """The events that touch the range, and a line for each that cannot be read."""
    low, high = seconds(start) - _DAY, seconds(end) + _DAY
    periods = range(int(low // _PERIOD), int(high // _PERIOD) + 1)
    with exclusive() as db:
        _expand(db, periods)
        broken = db.execute("SELECT calendar, problem FROM series WHERE problem != ''").fetchall()
        rows = db.execute(
            """SELECT calendar, address, uid, id || suffix, details, event, start, end, o.problem
            FROM occurrences o JOIN series ON number = series
            WHERE period BETWEEN ? AND ? AND o.last >= ? AND o.first <= ? LIMIT ?""",
            (periods[0], periods[-1], low, high, MAX_OCCURRENCES + 1),
        ).fetchall()
    if len(rows) > MAX_OCCURRENCES:
        raise _too_many()
    problems = [problem for calendar, problem in broken if calendar in sources]
    events: dict[object, Event] = {}
    loaded, rank = cache(json.loads), {key: place for place, key in enumerate(sources)}
    for calendar, address, uid, id, about, number, first, last, problem in sorted(
        (row for row in rows if row[0] in sources), key=lambda row: (rank[row[0]], row[3])
    ):
        source, about = sources[calendar], loaded(about)[number]
        if problem:
            problems.append(label(about["title"], _place(source, address), problem))
            continue
        event = Event.of(id, _moment(first), _moment(last), about, source.name, zone)
        if event.touches(start, end) and not about["cancelled"]:
            # An event that is in two calendars, or in two periods, is listed once.
            events.setdefault((uid, event.span, event.title), event)
            if about["doubt"]:
                problems.append(label(event.title, _place(source, address), about["doubt"]))
    return sorted(events.values(), key=lambda event: (event.span, event.title)), list(dict.fromkeys(problems))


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
