"""A SQLite cache of every calendar, so that a look at one week reads only that week.

A series is stored when its document changes. Its occurrences are worked out when a period is first looked at.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from staffroom.accounts import accounts
from staffroom.services.calendar import departed
from staffroom.services.calendar.copies import Copy
from staffroom.services.calendar.event import details, label, series_id
from staffroom.services.calendar.ical import digest, parse
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, sequence, split
from staffroom.services.calendar.source import Document, Source
from staffroom.services.calendar.times import seconds
from staffroom.services.database import transaction

FORMAT = 4
_TABLES = """
CREATE TABLE calendars (calendar TEXT PRIMARY KEY, tag TEXT);
CREATE TABLE owners (account TEXT, calendar TEXT, PRIMARY KEY (account, calendar));
CREATE TABLE documents (calendar TEXT, address TEXT, version TEXT, failure TEXT, PRIMARY KEY (calendar, address));
CREATE INDEX failures ON documents (calendar) WHERE failure != '';
CREATE TABLE series (
    number INTEGER PRIMARY KEY AUTOINCREMENT, calendar TEXT, address TEXT, key TEXT, id TEXT, uid TEXT, digest TEXT,
    first REAL, last REAL, problem TEXT, details TEXT, edition TEXT, text BLOB,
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
CREATE INDEX occurrences_by_series ON occurrences (series);
CREATE TABLE own_changes (id TEXT, scope TEXT, before TEXT, after TEXT, fields TEXT, made REAL)
"""


def exclusive() -> AbstractContextManager[sqlite3.Connection]:
    return transaction(accounts().folder("cache") / "calendar.sqlite3", _TABLES, FORMAT, is_cache=True)


def refresh(source: Source) -> None:
    # Some sources ask their server for it, which must not happen under the lock.
    tag = source.tag
    with exclusive() as db:
        db.execute("INSERT OR IGNORE INTO owners VALUES (?, ?)", (source.account.id, source.key))
        if db.execute("SELECT 1 FROM calendars WHERE calendar = ? AND tag = ?", (source.key, tag)).fetchone():
            return
        known = dict(db.execute("SELECT address, version FROM documents WHERE calendar = ?", (source.key,)))
    current = source.versions()
    if current == known and not tag:
        return
    changed = list(source.fetch([address for address, version in current.items() if known.get(address) != version]))
    with exclusive() as db:
        gone = [(source.key, address) for address in known.keys() - current.keys()]
        if source.writable and source.key != "local":
            vanished = [(source.key, each.address) for each in changed if each.data is None and not each.failure]
            _note_departures(db, source, gone + vanished)
        db.executemany("DELETE FROM documents WHERE calendar = ? AND address = ?", gone)
        for document in changed:
            _store(db, source, document)
        # What the server did not give is asked for again next time.
        settled = tag and not any(document.failure or document.data is None for document in changed)
        db.execute("REPLACE INTO calendars VALUES (?, ?)", (source.key, tag if settled else None))


def forget(account: str) -> list[str]:
    """Deletes all that was read for the saved account with this id, and returns the keys of its calendars."""
    with exclusive() as db:
        keys = db.execute("DELETE FROM owners WHERE account = ? RETURNING calendar", (account,)).fetchall()
        db.executemany("DELETE FROM own_changes WHERE id IN (SELECT id FROM series WHERE calendar = ?)", keys)
        for table in ("documents", "calendars"):
            db.executemany(f"DELETE FROM {table} WHERE calendar = ?", keys)
    return [key for (key,) in keys]


def _note_departures(db: sqlite3.Connection, source: Source, places: list[tuple[str, str]]) -> None:
    wanted, leaving = "SELECT uid FROM series WHERE calendar = ? AND address = ?", set(places)
    for group in copies(db, {source.key, "local"}, [uid for place in places for (uid,) in db.execute(wanted, place)]):
        gone = [each for each in group if (each.calendar, each.address) in leaving and each.whole]
        departed.note(source.key, (each.id for each in group if each.is_local and any(map(each.is_same_event, gone))))


def _store(db: sqlite3.Connection, source: Source, document: Document) -> None:
    place, where = (source.key, document.address), place_name(source, document.address)
    stored = db.execute("SELECT version FROM documents WHERE calendar = ? AND address = ?", place).fetchone()
    if document.version and stored == (document.version,):
        return
    found: list[Series] = []
    failure = document.failure
    if not failure and document.data is not None:
        try:
            root = parse(document.data)
            for calendar in root.children:
                if not source.writable and not calendar.first("METHOD"):
                    calendar.set("METHOD", "PUBLISH")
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
            db.execute("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    db.executemany("DELETE FROM series WHERE number = ?", [(number,) for number in old.values()])


def _summary(series: Series, where: str) -> tuple[float | None, float | None, str, str, str | None]:
    """Its bounds, why it cannot be read, the details of its events, and what `Copy` needs of it."""
    lead = (master := series.master) or series.events[0]
    called_off = master is not None and series.is_cancelled(master)
    edition = [sequence(lead), lead.text("LAST-MODIFIED"), called_off, master is not None]
    try:
        schedule = Schedule(series)
        about = json.dumps([details(event, schedule) for event in series.events])
        return *schedule.bounds(), "", about, json.dumps([lead.text("SUMMARY"), str(seconds(schedule.start)), *edition])
    except UNREADABLE as error:
        if called_off:
            # A cancellation need not repeat the event's times.
            return None, None, "", "", json.dumps([lead.text("SUMMARY"), "", *edition])
        return None, None, label(series.title, where, error), "", None


def place_name(source: Source, address: str) -> str:
    return address if source.key == "local" else source.name


def copies(db: sqlite3.Connection, sources: Collection[str], uids: Iterable[str]) -> list[list[Copy]]:
    """For each of these UIDs that is in several documents, its copies."""
    found = defaultdict(list)
    wanted = """SELECT calendar, address, id, uid, edition FROM series
        WHERE +key = +uid AND edition NOT NULL AND uid IN (
            SELECT uid FROM series WHERE uid IN (SELECT value FROM json_each(?)) GROUP BY uid HAVING count(*) > 1)"""
    for row in db.execute(wanted, (json.dumps(list(uids)),)):
        if row[0] in sources:
            found[row[3]].append(row)
    return [[Copy(*row[:4], *json.loads(row[4])) for row in rows] for rows in found.values() if rows[1:]]


def hidden(db: sqlite3.Connection, sources: Mapping[str, Source], uids: Iterable[str]) -> set[str]:
    """The ids of the copies that another copy stands for, or stood for until it was deleted."""
    groups = copies(db, sources, uids)
    doubles = {each.id for group in groups for each in group if any(other.hides(each, sources) for other in group)}
    return doubles | departed.ids(sources)


def held(sources: Mapping[str, Source], id: str, uid: str) -> Series | None:
    """The series of this id, or failing that one of this UID, as it was last read."""
    with exclusive() as db:
        wanted = "SELECT calendar, id, text FROM series WHERE id = ?1 OR uid = ?2 ORDER BY id != ?1"
        rows, unseen = db.execute(wanted, (id, uid)).fetchall(), hidden(db, sources, [uid])
    return next((split(parse(row[2]))[0] for row in rows if row[0] in sources and row[1] not in unseen), None)


def locate(sources: Mapping[str, Source], *, id: str = "", uid: str = "") -> list[tuple[Source, str, str]]:
    """The source, document address and key of each series that has this id or UID."""
    with exclusive() as db:
        wanted, unlisted = (
            "SELECT calendar, address, key, id FROM series WHERE id = ? OR uid = ?",
            departed.ids(sources),
        )
        rows = [row for row in db.execute(wanted, (id, uid)) if row[3] not in unlisted]
    return [(source, row[1], row[2]) for source in sources.values() for row in rows if row[0] == source.key]


def list_again(uids: Sequence[str]) -> None:
    """Importing an event anew brings back one that was deleted from the account."""
    with exclusive() as db:
        wanted = "SELECT id FROM series WHERE uid IN (SELECT value FROM json_each(?))"
        departed.forget({id for (id,) in db.execute(wanted, (json.dumps(uids),))})


def documents_with(calendar: str, uids: Sequence[str]) -> list[str]:
    with exclusive() as db:
        wanted = "SELECT DISTINCT address FROM series WHERE +calendar = ? AND uid IN (SELECT value FROM json_each(?))"
        return [address for (address,) in db.execute(wanted, (calendar, json.dumps(uids)))]


def failures(sources: Iterable[str]) -> list[str]:
    with exclusive() as db:
        rows = db.execute("SELECT calendar, failure FROM documents WHERE failure != ''").fetchall()
    return [failure for calendar, failure in rows if calendar in sources]
