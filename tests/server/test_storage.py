import asyncio
import sqlite3
from contextlib import closing
from uuid import UUID

import pytest
from langgraph.checkpoint.base import empty_checkpoint

from staffroom.errors import ServiceError
from staffroom.server import storage


async def put(saver, thread, run):
    config = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
    config = await saver.aput(config, empty_checkpoint(), {"run_id": run}, {})
    await saver.aput_writes(config, [("messages", run)], "task")


@pytest.mark.parametrize("name", ["threads", "memory"])
async def test_files_are_private_and_stamped_and_a_newer_one_is_refused(home, name):
    await asyncio.gather(*(storage.check() for _ in range(4)))
    path = home / name / f"{name}.sqlite"
    assert path.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == ({"threads": 2, "memory": 1}[name],)
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(ServiceError, match="newer Staffroom"):
        await storage.check()


async def test_a_damaged_file_is_named_and_left_alone(home):
    await storage.check()
    (home / "threads/threads.sqlite").write_text("not a database, but long enough to be read as one")
    with pytest.raises(ServiceError, match=r"threads\.sqlite"):
        await storage.check()
    assert (home / "threads/threads.sqlite").read_text().startswith("not a database")


async def test_memory_written_from_a_thread_shows_on_another_connection():
    async with storage.store() as one, storage.store() as other:
        await asyncio.to_thread(one.put, ("facts",), "city", {"value": "北京"})
        assert [item.value for item in await asyncio.to_thread(other.search, ("facts",))] == [{"value": "北京"}]


async def test_rolling_a_run_back_removes_its_checkpoints_alone():
    async with storage.checkpointer() as saver:
        await put(saver, "thread", "kept")
        await put(saver, "thread", "undone")
        await saver.adelete_for_runs(["undone"])
        assert [saved.metadata["run_id"] async for saved in saver.alist(None)] == ["kept"]
        assert await saver.conn.execute_fetchall("SELECT count(*) FROM writes") == [(1,)]


async def test_a_run_from_before_the_start_cannot_read_its_thread():
    async with storage.checkpointer() as saver:
        with pytest.raises(ServiceError, match="not repeated"):
            await saver.aget_tuple({"configurable": {"thread_id": "t", "run_id": UUID(int=7 << 76 | 2 << 62)}})
