"""Small SQLite files, each stamped with its format."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from staffroom.errors import ServiceError

_locks: dict[Path, threading.Lock] = {}


@contextmanager
def transaction(path: Path, tables: str, format: int, *, is_cache: bool) -> Iterator[sqlite3.Connection]:
    """It keeps out every other thread and process. A cache in an older format starts again, empty."""
    advice = " It is safe to delete." if is_cache else ""
    try:
        with _locks.setdefault(path, threading.Lock()):
            if not path.exists():
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=120, isolation_level=None)) as db, db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE")
                (found,) = db.execute("PRAGMA user_version").fetchone()
                if found > format:
                    raise ServiceError(f"{path} was written by a newer Staffroom. Upgrade Staffroom.{advice}")
                if found < format:
                    old = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
                    drops = [f"DROP TABLE {name}" for (name,) in db.execute(old) if is_cache]
                    for statement in [*reversed(drops), *tables.split(";"), f"PRAGMA user_version = {format}"]:
                        db.execute(statement)
                yield db
    except (sqlite3.DatabaseError, OSError) as error:
        raise ServiceError(f"{path} cannot be used ({error}).{advice}") from None
