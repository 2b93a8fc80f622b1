"""The record of actions and of answers to pauses.

It lives outside the thread, because forks and retries rewind a thread and not the world.
"""

import time

from staffroom.database import Database

FORMAT = 1
State = str
"""`started`, or else how the action ended."""

# Another process that holds a claim younger than this is probably still at work.
_PATIENCE_SECONDS = 5
_ENDED = "ended"
_TABLE = "CREATE TABLE IF NOT EXISTS actions (id TEXT PRIMARY KEY, state TEXT, at DOUBLE PRECISION)"
_run = Database("actions", "The record of actions", FORMAT, [_TABLE], schema="staffroom").run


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
