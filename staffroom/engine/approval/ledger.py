"""The record of actions and of answers to pauses.

It lives outside the thread, because forks and retries rewind a thread and not the world.
"""

import sqlite3
import time
from contextlib import closing
from typing import Literal

from staffroom import disk, settings
from staffroom.errors import ServiceError

FORMAT = 1
State = Literal["started", "done", "unknown"]

# Another process that holds a claim younger than this is probably still at work.
_PATIENCE_SECONDS = 5
_ENDED = "ended"
_TABLE = "CREATE TABLE IF NOT EXISTS actions (id TEXT PRIMARY KEY, state TEXT, at DOUBLE PRECISION)"


def _run(statement: str, *values: object) -> list[tuple]:
    url = settings.text("STAFFROOM_DATABASE_URL")
    return _on_postgres(url, statement, values) if url else _on_sqlite(statement, values)


def _on_sqlite(statement: str, values: tuple) -> list[tuple]:
    path = settings.folder("actions") / "actions.sqlite"
    try:
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            _check(version)
            if not version:
                database.execute(_TABLE)
                database.execute(f"PRAGMA user_version = {FORMAT}")
            return database.execute(statement, values).fetchall()
    except (sqlite3.Error, OSError) as error:
        unusable = ServiceError(f"The record of actions in {path.parent} could not be used: {error}.")
        raise disk.fault(error) or unusable from None


def _on_postgres(url: str, statement: str, values: tuple) -> list[tuple]:
    try:
        import psycopg
    except ImportError:
        raise ServiceError("STAFFROOM_DATABASE_URL needs Staffroom's `postgres` extra.") from None
    try:
        with psycopg.connect(url, connect_timeout=10) as database:
            # Two first callers would otherwise both create the tables, and one would fail.
            database.execute("SELECT pg_advisory_xact_lock(hashtextextended('staffroom.actions', 0))")
            if database.execute("SELECT to_regclass('staffroom.format')").fetchall() == [(None,)]:
                database.execute("CREATE SCHEMA IF NOT EXISTS staffroom; SET LOCAL search_path = staffroom")
                database.execute(f"{_TABLE}; CREATE TABLE format AS SELECT {FORMAT} AS version")
            database.execute("SET LOCAL search_path = staffroom; SET LOCAL synchronous_commit = on")
            _check(database.execute("SELECT version FROM format").fetchall()[0][0])
            result = database.execute(statement.replace("?", "%s"), values)
            return result.fetchall() if result.description else []
    except psycopg.Error as error:
        # Its text can repeat the address, password and all.
        raise ServiceError(
            f"The record of actions in PostgreSQL could not be used ({type(error).__name__}). "
            "Check STAFFROOM_DATABASE_URL, or on Aegra DATABASE_URL."
        ) from None


def _check(version: int) -> None:
    if version > FORMAT:
        raise ServiceError("The record of actions was written by a newer Staffroom. Upgrade Staffroom.")


def claim(id: str) -> bool:
    """True for exactly one caller. The claim is on disk before the action starts."""
    return bool(
        _run("INSERT INTO actions VALUES (?, 'started', ?) ON CONFLICT DO NOTHING RETURNING id", id, time.time())
    )


def note_answer(pause: str, fingerprint: str) -> bool:
    """Whether this is all that the user has ever said to that pause. If not, no answer to it approves any more."""
    rows = _run(
        "INSERT INTO actions VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE"
        " SET state = CASE WHEN actions.state = excluded.state THEN actions.state ELSE ? END RETURNING state",
        f"pause:{pause}",
        fingerprint,
        time.time(),
        _ENDED,
    )
    return rows[0][0] != _ENDED


def end_pause(pause: str) -> None:
    note_answer(pause, _ENDED)


def close(id: str, state: State) -> None:
    _run("UPDATE actions SET state = ? WHERE id = ?", state, id)


def release(id: str) -> None:
    """The action certainly did not happen."""
    _run("DELETE FROM actions WHERE id = ?", id)


def state_of(id: str) -> State | None:
    while rows := _run("SELECT state, at FROM actions WHERE id = ?", id):
        state, started = rows[0]
        if state != "started" or not 0 <= time.time() - started < _PATIENCE_SECONDS:
            return state
        time.sleep(0.1)
    return None
