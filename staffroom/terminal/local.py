"""A thread whose graph runs in this process."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from langchain_core.messages import AIMessageChunk
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from staffroom import settings
from staffroom.cli.project import load_graph
from staffroom.errors import BadInput, ServiceError
from staffroom.server import storage
from staffroom.terminal.text import one_line
from staffroom.terminal.thread import DEFAULT_GRAPH, Event, Standing, Token

_RETRY_SECONDS = 0.1


class LocalThread:
    def __init__(self, graph: Any, config: Any) -> None:
        self.graph, self.config = graph, config
        self.id: str = config["configurable"]["thread_id"]

    @asynccontextmanager
    async def held(self, waiting: Callable[[], None]) -> AsyncIterator[None]:
        if isinstance(self.graph.checkpointer, InMemorySaver):
            yield
            return
        lock = FileLock(settings.folder("locks") / hashlib.sha256(self.id.encode()).hexdigest()[:32], mode=0o600)
        if not _taken(lock):
            waiting()
            while not _taken(lock):  # noqa: ASYNC110 - another process holds it, and a blocked wait would ignore Ctrl-C
                await asyncio.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            lock.release()

    async def run(self, input: Any = None, resume: Any = None) -> AsyncGenerator[Event]:
        given = Command(resume=resume) if resume else input
        parts = self.graph.astream(given, self.config, stream_mode=["messages", "custom"], subgraphs=True)
        try:
            async with aclosing(parts):
                async for _, mode, part in parts:
                    if mode == "custom":
                        yield part
                    elif isinstance(part[0], AIMessageChunk):
                        yield Token(part[1].get("step"), part[0])
        except Exception as error:  # A user's own graph can raise anything, and the thread outlives it.
            logging.getLogger(__name__).exception("The run failed")
            raise ServiceError(one_line(f"The run failed with {type(error).__name__}: {error}")) from error

    async def standing(self) -> Standing:
        state = await self.graph.aget_state(self.config)
        return Standing.of(state.values, {pause.id: pause.value for pause in state.interrupts})


def _taken(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@asynccontextmanager
async def local_thread(saver: BaseCheckpointSaver, graph: str | None, id: str | None) -> AsyncIterator[LocalThread]:
    """The thread with that id, or a new one, with the user's long-term memory."""
    # A traceback can quote a stranger's text, so it must not reach the terminal.
    logging.basicConfig(
        filename=settings.folder("logs") / "terminal.log", encoding="utf-8", format="%(asctime)s %(name)s %(message)s"
    )
    if id is not None:
        saved = await saver.aget_tuple({"configurable": {"thread_id": id}})
        if saved is None:
            raise BadInput(f"There is no thread {id!r}. Leave out --thread to start one.")
        graph = graph or dict(saved.metadata).get("graph_id")  # type: ignore[assignment]
    graph = graph or DEFAULT_GRAPH
    config = {"configurable": {"thread_id": id or str(uuid4())}, "metadata": {"graph_id": graph}}
    compiled = load_graph(graph)
    async with storage.store() as store:
        yield LocalThread(compiled.copy({"checkpointer": saver, "store": store}), config)
