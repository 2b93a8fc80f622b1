"""A copy of a calendar's events as Google gave them, kept up to date with sync tokens.

Google tells of one changed occurrence at a time, and a series can be read only from all of its parts.
"""

import json
import sqlite3
from contextlib import AbstractContextManager
from functools import partial
from uuid import uuid4

from staffroom.accounts import accounts
from staffroom.services.calendar.google.events import is_gone, series_of, uid_of
from staffroom.services.calendar.ical import digest
from staffroom.services.database import transaction
from staffroom.services.vendor_api import Json, Refused, VendorApi, understood

FORMAT = 1
_TABLES = """
CREATE TABLE calendars (calendar TEXT PRIMARY KEY, token TEXT, stamp TEXT);
CREATE TABLE events (
    calendar TEXT, id TEXT, series TEXT, uid TEXT, mailed_uid TEXT, mark TEXT, item TEXT, PRIMARY KEY (calendar, id));
CREATE INDEX events_by_series ON events (calendar, series, id, uid, mark)
"""
readable = partial(understood, "Google")


def every(api: VendorApi, path: str, params: Json) -> list[Json]:
    with readable():
        return [item for page in api.pages(path, params) for item in page.get("items", [])]


class Mirror:
    def __init__(self, api: VendorApi, path: str, key: str) -> None:
        self._api, self._path, self._key = api, path, key

    def sync(self) -> str:
        """Returns a stamp that changes when an event does."""
        with _open() as db:
            token, _ = self._state(db)
        try:
            pages = self._pages(token)
        except Refused as error:
            if error.status != 410 or not token:
                raise
            token, pages = "", self._pages("")
        with _open() as db, readable():
            items = [item for page in pages for item in page.get("items", [])]
            latest, stamp = self._state(db)
            if not token:
                db.execute("DELETE FROM events WHERE calendar = ?", (self._key,))
            elif latest != token and not items:
                return stamp
            for item in items:
                self._store(db, item)
            state = pages[-1].get("nextSyncToken", ""), uuid4().hex if items or not token else stamp
            if state != (latest, stamp):
                db.execute("REPLACE INTO calendars VALUES (?, ?, ?)", (self._key, *state))
        return state[1]

    def _state(self, db: sqlite3.Connection) -> tuple[str, str]:
        row = db.execute("SELECT token, stamp FROM calendars WHERE calendar = ?", (self._key,)).fetchone()
        return row or ("", "")

    def _pages(self, token: str) -> list[Json]:
        return list(self._api.pages(self._path, {"maxResults": 2500} | ({"syncToken": token} if token else {})))

    def _store(self, db: sqlite3.Connection, item: Json) -> None:
        if (is_gone(item) and not item.get("recurringEventId")) or item.get("eventType") == "workingLocation":
            # Cancelled occurrences stay, because the deletion of their series can be undone.
            db.execute("DELETE FROM events WHERE calendar = ? AND series = ? AND uid != ''", (self._key, item["id"]))
            db.execute("DELETE FROM events WHERE calendar = ? AND id = ?", (self._key, item["id"]))
            return
        text, uid = json.dumps(item, sort_keys=True), "" if is_gone(item) else uid_of(item)
        row = self._key, item["id"], series_of(item), uid, item.get("iCalUID"), digest(text), text
        db.execute("REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def listing(self) -> dict[str, tuple[str, str]]:
        """For each document's address, the id of its series and a mark of its content."""
        with _open() as db:
            wanted = "SELECT series, uid, mark FROM events WHERE calendar = ? ORDER BY series, id"
            rows = db.execute(wanted, (self._key,)).fetchall()
        uids: dict[str, str] = {}
        marks: dict[str, str] = {}
        for series, uid, mark in rows:
            uids[series], marks[series] = uids.get(series) or uid, marks.get(series, "") + mark
        found: dict[str, tuple[str, str]] = {}
        for series, uid in uids.items():
            if uid:
                address = f"{digest(uid)}.ics"
                found[f"{digest(f'id {series}')}.ics" if address in found else address] = series, marks[series]
        return found

    def items(self, series: list[str]) -> dict[str, list[Json]]:
        found: dict[str, list[Json]] = {each: [] for each in series}
        with _open() as db:
            wanted = "SELECT item FROM events WHERE calendar = ? AND series = ? ORDER BY id"
            for each, items in found.items():
                items += [json.loads(text) for (text,) in db.execute(wanted, (self._key, each))]
        return found

    def item(self, id: str) -> Json | None:
        with _open() as db:
            row = db.execute("SELECT item FROM events WHERE calendar = ? AND id = ?", (self._key, id)).fetchone()
        return json.loads(row[0]) if row else None

    def own_uid(self, mailed: str) -> str:
        with _open() as db:
            wanted = "SELECT uid FROM events WHERE calendar = ? AND mailed_uid = ? AND uid != '' ORDER BY id"
            return next((uid for (uid,) in db.execute(wanted, (self._key, mailed))), "")


def forget(calendars: list[str]) -> None:
    """A mirror's key starts with its calendar's."""
    with _open() as db:
        for table in ("events", "calendars"):
            db.executemany(f"DELETE FROM {table} WHERE instr(calendar, ?) = 1", [(key,) for key in calendars])


def _open() -> AbstractContextManager[sqlite3.Connection]:
    return transaction(accounts().folder("cache") / "google-calendar.sqlite3", _TABLES, FORMAT, is_cache=True)
