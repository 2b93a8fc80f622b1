"""A full disk. SQLite gives the same error when a file reaches `max_page_count`."""

import errno
import os
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import START, MessagesState, StateGraph

from staffroom import disk, settings
from staffroom.server import storage
from staffroom.server.refusal import NameDiskFaults
from tests.servers.loopback import free_port

CONFIG = {"configurable": {"thread_id": "thread", "checkpoint_ns": ""}}
LONG = random.Random(1).randbytes(200_000).hex()


async def test_a_turn_that_cannot_be_saved_names_the_cause_and_keeps_its_receipt():
    async with storage.checkpointer() as saver:

        async def send(_):
            await saver.conn.execute_fetchall("PRAGMA max_page_count = 1")
            return {"messages": [AIMessage("Sent to ann@example.com.", additional_kwargs={"padding": LONG})]}

        graph = StateGraph(MessagesState).add_node(send).add_edge(START, "send").compile(saver)
        with pytest.raises(disk.DiskError, match=r"^Sent to ann@example.com\.\s+The disk is full") as raised:
            await graph.ainvoke({"messages": [("user", "yes")]}, CONFIG)
        assert isinstance(raised.value, RuntimeError), "the server hides the text of other kinds"
        assert not saver.conn.in_transaction
        await saver.conn.execute_fetchall("PRAGMA max_page_count = 100000")
        assert await saver.aput(CONFIG, empty_checkpoint(), {}, {})


async def test_a_route_answers_507():
    async with storage.checkpointer() as saver:
        await saver.conn.execute_fetchall("PRAGMA max_page_count = 1")
        app = NameDiskFaults(lambda *_: saver.keep_metadata("thread", {"title": LONG}))
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            answer = await client.post("http://localhost/threads")
    assert answer.status_code == 507 and "The disk is full" in answer.text


def test_a_command_names_it(tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = [sys.executable, "-m", "staffroom", "serve", "--no-browser", "--port", str(free_port())]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, preexec_fn=no_room, text=True, timeout=120)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1 and "The disk is full" in line


def test_a_read_only_home_or_file_is_named(tmp_path, monkeypatch):
    (tmp_path / "file.sqlite").touch()
    with (
        closing(sqlite3.connect(f"file:{tmp_path}/file.sqlite?mode=ro", uri=True)) as database,
        pytest.raises(disk.DiskError, match="read-only"),
        disk.faults_named(),
    ):
        database.execute("CREATE TABLE t (a)")

    def refuse(path, *_):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(disk.DiskError, match=r"home is read-only.*STAFFROOM_HOME"):
        settings.folder("mail")


def test_other_faults_are_not_blamed_on_the_disk():
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(sqlite3.Error), disk.faults_named():
        database.execute("SELECT * FROM nothing")
    assert disk.fault(ConnectionRefusedError(errno.ECONNREFUSED, "refused")) is None
