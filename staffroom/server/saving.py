"""When a run's checkpoints cannot or must not be saved: the disk is full, or its thread has been deleted."""

import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from staffroom import disk

_RECENT_THREADS = 64


@dataclass
class _Latest:
    """The answer of a thread's latest run."""

    run: object = None
    answer: str = ""


class Unsaved(disk.DiskError):
    """A run goes on after a failed save and raises at its end, so the answer is read when the error is."""

    def __init__(self, cause: disk.DiskError, latest: _Latest) -> None:
        super().__init__(str(cause))
        self.latest = latest

    def __str__(self) -> str:
        warning = "This turn was not saved, but what you approved may have been done. "
        warning += "本轮未能保存，但你批准的操作可能已经执行。"
        return "\n\n".join(filter(None, [self.latest.answer, f"{self.args[0]}\n{warning}"]))


class GuardedSaver(AsyncSqliteSaver):
    @cached_property
    def runs_of_deleted_threads(self) -> set[str]:
        """A cancelled run still saves what it has, which would bring its thread back."""
        return set()

    @cached_property
    def _latest(self) -> Any:
        return lru_cache(_RECENT_THREADS)(lambda thread: _Latest())

    async def aput(self, config: RunnableConfig, *checkpoint: Any, **named: Any) -> RunnableConfig:
        if self._is_deleted(config):
            return config
        async with self._saving(config):
            return await super().aput(config, *checkpoint, **named)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        if self._is_deleted(config):
            return
        async with self._saving(config) as latest:
            if not config["configurable"].get("checkpoint_ns"):
                latest.answer = _answer_in(writes) or latest.answer
            await super().aput_writes(config, writes, task_id, task_path)

    def _is_deleted(self, config: RunnableConfig) -> bool:
        return str(config["configurable"].get("run_id")) in self.runs_of_deleted_threads

    @asynccontextmanager
    async def _saving(self, config: RunnableConfig) -> AsyncIterator[_Latest]:
        latest = self._latest(str(config["configurable"]["thread_id"]))
        if latest.run != (run := config["configurable"].get("run_id")):
            latest.run, latest.answer = run, ""
        try:
            yield latest
        except sqlite3.Error as error:
            # An open transaction would keep other processes out of the file.
            async with self.lock:
                with suppress(sqlite3.Error):
                    await self.conn.rollback()
            if cause := disk.fault(error):
                raise Unsaved(cause, latest) from error
            raise


def _answer_in(writes: Sequence[tuple[str, Any]]) -> str:
    written = [value for channel, value in writes if channel == "messages"]
    messages = [each for value in written for each in (value if isinstance(value, list) else [value])]
    return messages[-1].text if messages and isinstance(messages[-1], AIMessage) else ""
