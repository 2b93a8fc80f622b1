"""A small store that processes share: SQLite in the home folder, or PostgreSQL at STAFFROOM_DATABASE_URL."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from staffroom import disk, settings
from staffroom.errors import ServiceError

Run = Callable[..., list[tuple]]
"""Takes a statement with `?` for each value, and the values."""


@dataclass(frozen=True)
class Database:
    name: str
    title: str
    """What errors call it, such as "The record of actions"."""
    format: int
    tables: Sequence[str]
    schema: str
    """Its place in PostgreSQL."""
    if_damaged: str = ""
    """What the user can do about a damaged file."""

    def transaction(self) -> AbstractContextManager[Run]:
        """One at a time, across all processes. It is on disk when the block ends, and undone by any error."""
        return self._on_postgres() if settings.database_url() else self._on_sqlite()

    def run(self, statement: str, *values: object) -> list[tuple]:
        with self.transaction() as run:
            return run(statement, *values)

    @contextmanager
    def alone(self, task: str) -> Iterator[bool]:
        """True for one caller at a time, and False at once for the others. A killed process gives up its turn."""
        if settings.database_url():
            with self._connection(autocommit=True) as database:
                lock = "SELECT pg_try_advisory_lock(hashtextextended(%s, 0))"
                yield database.execute(lock, [f"staffroom.{self.name}.{task}"]).fetchone()[0]
            return
        from filelock import FileLock, Timeout

        try:
            held = FileLock(self._path().with_name(f"{task}.lock"), mode=0o600, thread_local=False).acquire(timeout=0)
        except Timeout:
            yield False
        else:
            with held:
                yield True

    def _path(self) -> Path:
        return settings.folder(self.name) / f"{self.name}.sqlite"

    @contextmanager
    def _on_sqlite(self) -> Iterator[Run]:
        path = self._path()
        try:
            # Closing any descriptor of a file drops the locks that this process's other threads hold on it.
            if not path.exists():
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                self._check(version)
                for statement in () if version else (*self.tables, f"PRAGMA user_version = {self.format}"):
                    database.execute(statement)
                yield lambda statement, *values: database.execute(statement, values).fetchall()
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            advice = self.if_damaged if damaged else ""
            unusable = ServiceError(f"{self.title} in {path.parent} could not be used: {error}. {advice}".strip())
            raise disk.fault(error) or unusable from None

    @contextmanager
    def _on_postgres(self) -> Iterator[Run]:
        with self._connection() as database:

            def run(statement: str, *values: object) -> list[tuple]:
                result = database.execute(statement.replace("?", "%s"), values)
                return result.fetchall() if result.description else []

            run("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", f"staffroom.{self.name}")
            database.execute(f"SET LOCAL search_path = {self.schema}; SET LOCAL synchronous_commit = on")
            if run("SELECT to_regclass(?)", f"{self.schema}.format") == [(None,)]:
                stamp = f"CREATE TABLE format AS SELECT {self.format} AS version"
                database.execute("; ".join([f"CREATE SCHEMA IF NOT EXISTS {self.schema}", *self.tables, stamp]))
            self._check(run("SELECT version FROM format")[0][0])
            yield run

    @contextmanager
    def _connection(self, autocommit: bool = False) -> Iterator[Any]:
        try:
            import psycopg
        except ImportError:
            raise ServiceError("STAFFROOM_DATABASE_URL needs Staffroom's `postgres` extra.") from None
        try:
            with psycopg.connect(settings.database_url(), connect_timeout=10, autocommit=autocommit) as database:
                yield database
        except psycopg.Error as error:
            # Its text can repeat the address, password and all.
            raise ServiceError(
                f"{self.title} in PostgreSQL could not be used ({type(error).__name__}). "
                "Check STAFFROOM_DATABASE_URL, or on Aegra DATABASE_URL."
            ) from None

    def _check(self, version: int) -> None:
        if version > self.format:
            raise ServiceError(f"{self.title} was written by a newer Staffroom. Upgrade Staffroom.")
