"""Where all that is set for later is kept. An occurrence is claimed and its effect stored in one transaction."""

import json
from typing import Any

from staffroom.database import Database, Run

FORMAT = 1
database = Database(
    "later",
    "The list of reminders and routines",
    FORMAT,
    [
        "CREATE TABLE entries (id TEXT PRIMARY KEY, state TEXT, due DOUBLE PRECISION, record TEXT)",
        "CREATE INDEX entries_by_state ON entries (state, due)",
        "CREATE TABLE waiting (id TEXT PRIMARY KEY, at DOUBLE PRECISION, push_at DOUBLE PRECISION, record TEXT)",
        "CREATE TABLE requests (id TEXT PRIMARY KEY, at DOUBLE PRECISION, record TEXT)",
        "CREATE TABLE claims (id TEXT PRIMARY KEY, at DOUBLE PRECISION)",
        "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT)",
    ],
    schema="staffroom_later",
)
transaction = database.transaction


def claim(run: Run, id: str, at: float) -> bool:
    """True the first time for each id. It is undone with its transaction, so a crash cannot use up a claim."""
    return bool(run("INSERT INTO claims VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id", id, at))


def note(run: Run, name: str, default: Any = None) -> Any:
    """A piece of JSON that a job keeps between its rounds."""
    rows = run("SELECT value FROM notes WHERE name = ?", name)
    return json.loads(rows[0][0]) if rows else default


def keep_note(run: Run, name: str, value: Any) -> None:
    run("INSERT INTO notes VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, dump(value))


def dump(value: Any) -> str:
    # Escaped to ASCII, so that a lone surrogate or a NUL, which PostgreSQL refuses, is kept like any other text.
    return json.dumps(value)
