"""Threads and long-term memory, in SQLite under the home folder. Several processes may have them open at once."""

import json
import re
import sqlite3
import time
import zlib
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any

import aiosqlite
from filelock import FileLock
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

from staffroom import disk, settings
from staffroom.bridge import in_thread
from staffroom.errors import ServiceError
from staffroom.server import runtime
from staffroom.server.saving import GuardedSaver

FORMATS = {"threads": 2, "memory": 1}
"""Format 2 stores a thread as its changes, compressed. Threads in format 1 are read as they are."""
_WORTH_COMPRESSING = 1000
_STARTED_MS = time.time_ns() // 1_000_000

open_savers: list[Saver] = []
"""A server opens the checkpointer itself and does not hand it to its app, which finds it here."""


class Compressed(JsonPlusSerializer):
    """Half of a turn's bytes are the checkpoints' version numbers, which are mostly zeros."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return (f"{kind}+zlib", zlib.compress(data, 1)) if len(data) > _WORTH_COMPRESSING else (kind, data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, plus, _ = data[0].partition("+zlib")
        return super().loads_typed((kind, zlib.decompress(data[1])) if plus else data)


class Saver(GuardedSaver):
    """Checkpoints, and beside them each thread's metadata, which the dev server saves only every ten seconds."""

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        # After a crash the dev server replays runs from an old list, where a "yes" could answer a later pause.
        if _is_from_before_start(str(config["configurable"].get("run_id"))):
            raise ServiceError("The server stopped during this run, so it is not repeated. Send it again.")
        return await super().aget_tuple(config)

    async def keep_metadata(self, thread_id: str, metadata: dict[str, Any]) -> None:
        await self._change(["INSERT OR REPLACE INTO threads VALUES (?, ?)"], thread_id, json.dumps(metadata))

    async def threads(self) -> dict[str, tuple[dict[str, Any], str | None]]:
        """Each thread's metadata and the id of its last checkpoint, the least recently changed first."""
        async with self.lock:
            kept = await self.conn.execute_fetchall("SELECT thread_id, metadata FROM threads")
            latest = await self.conn.execute_fetchall(
                "SELECT thread_id, metadata, checkpoint_id FROM checkpoints WHERE rowid IN (SELECT last FROM"
                " (SELECT rowid AS last, max(checkpoint_id) FROM checkpoints WHERE checkpoint_ns = ''"
                " GROUP BY thread_id)) ORDER BY checkpoint_id"
            )
        found: dict[str, tuple[dict[str, Any], str | None]] = {id: (json.loads(text), None) for id, text in kept}
        for id, text, checkpoint in latest:
            ran = {key: value for key, value in json.loads(text).items() if key in ("graph_id", "assistant_id")}
            found[id] = (found.pop(id, ({}, None))[0] | ran, checkpoint)
        return found

    async def deleted_threads(self) -> set[str]:
        """The ids that have ever been deleted. One may be in use again."""
        async with self.lock:
            return {id for (id,) in await self.conn.execute_fetchall("SELECT thread_id FROM deleted")}

    async def adelete_thread(self, thread_id: str) -> None:
        erase = [f"DELETE FROM {table} WHERE thread_id = ?" for table in ("checkpoints", "writes", "threads")]
        await self._change([*erase, "INSERT OR IGNORE INTO deleted VALUES (?)"], str(thread_id))
        # The write-ahead log still holds the deleted text.
        await self._change(["PRAGMA wal_checkpoint(TRUNCATE)"])

    async def adelete_for_runs(self, run_ids: Iterable[str]) -> None:
        of_runs = "FROM checkpoints WHERE json_extract(CAST(metadata AS TEXT), '$.run_id') IN"
        of_runs += " (SELECT value FROM json_each(?))"
        key = "thread_id, checkpoint_ns, checkpoint_id"
        await self._change(
            [f"DELETE FROM writes WHERE ({key}) IN (SELECT {key} {of_runs})", f"DELETE {of_runs}"],
            json.dumps([str(id) for id in run_ids]),
        )

    async def _change(self, statements: list[str], *values: str) -> None:
        async with self.lock:
            try:
                for statement in statements:
                    await self.conn.execute_fetchall(statement, values)
                await self.conn.commit()
            except sqlite3.Error:
                await self.conn.rollback()
                raise


def _is_from_before_start(run_id: str) -> bool:
    """A version 7 UUID begins with its time in milliseconds. That says nothing if the clock has been set back."""
    made = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", run_id)
    return bool(made and int(made[1] + made[2], 16) < _STARTED_MS <= time.time() * 1000)


@asynccontextmanager
async def checkpointer() -> AsyncIterator[Saver]:
    async with _connection("threads", _lay_out_threads) as connection:
        saver = Saver(connection, serde=Compressed())
        await saver.setup()
        await connection.execute_fetchall("CREATE TABLE IF NOT EXISTS deleted (thread_id TEXT PRIMARY KEY)")
        open_savers.append(saver)
        try:
            yield saver
        finally:
            open_savers.remove(saver)


@asynccontextmanager
async def store() -> AsyncIterator[AsyncSqliteStore]:
    async with _connection("memory", lambda new: SqliteStore(new).setup(), isolation_level=None) as connection:
        memory = AsyncSqliteStore(connection)
        await memory.setup()
        yield memory


async def check() -> None:
    async with checkpointer(), store():
        pass


def _lay_out_threads(database: sqlite3.Connection) -> None:
    SqliteSaver(database).setup()
    database.execute("CREATE TABLE threads (thread_id TEXT PRIMARY KEY, metadata TEXT NOT NULL)")


@asynccontextmanager
async def _connection(
    name: str, lay_out: Callable[[sqlite3.Connection], None], **options: Any
) -> AsyncIterator[aiosqlite.Connection]:
    runtime.refuse_files_in_a_deployment()
    async with aiosqlite.connect(await in_thread(_file, name, lay_out), timeout=30, **options) as connection:
        await connection.execute_fetchall("PRAGMA secure_delete = ON")
        yield connection


def _file(name: str, lay_out: Callable[[sqlite3.Connection], None]) -> Path:
    try:
        path = settings.folder(name) / f"{name}.sqlite"
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            if not path.exists():
                _create(path, lay_out)
        with closing(sqlite3.connect(path, timeout=30)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version < FORMATS[name]:
                database.execute(f"PRAGMA user_version = {FORMATS[name]}")
    except (sqlite3.Error, OSError) as error:
        unusable = ServiceError(f"{name}/{name}.sqlite in the home folder (STAFFROOM_HOME) is unusable: {error}.")
        raise disk.fault(error) or unusable from None
    if version > FORMATS[name]:
        raise ServiceError(f"{path} was written by a newer Staffroom. Upgrade Staffroom.")
    return path


def _create(path: Path, lay_out: Callable[[sqlite3.Connection], None]) -> None:
    """The library's migrations cannot be taken up again after a crash, so the file appears only when it is whole."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as database:
        lay_out(database)
        database.execute("PRAGMA journal_mode = WAL")
    draft.replace(path)
