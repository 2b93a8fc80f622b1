"""A thread on a running server, reached through langgraph-sdk."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from json import JSONDecodeError
from typing import Any

import httpx
from langchain_core.messages import AIMessageChunk
from langgraph_sdk import get_client
from langgraph_sdk.errors import NotFoundError, UnprocessableEntityError

from staffroom import settings
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.terminal.text import one_line
from staffroom.terminal.thread import DEFAULT_GRAPH, Event, Standing, Token

_ALREADY_OVER = (404, 409)


class RemoteThread:
    def __init__(self, client: Any, url: str, graph: str, id: str) -> None:
        self.client, self.url, self.graph, self.id = client, url, graph, id

    @asynccontextmanager
    async def held(self, waiting: Callable[[], None]) -> AsyncIterator[None]:
        """A server has no lock to take. It refuses our run if another slips in first."""
        with _explained(self.url):
            runs = await self.client.runs.list(self.id)
            if active := [run["run_id"] for run in runs if run["status"] in ("pending", "running")]:
                waiting()
            for run in active:
                await self.client.runs.join(self.id, run)
        yield

    async def run(self, input: Any = None, resume: Any = None) -> AsyncGenerator[Event]:
        running: dict[str, str] = {}
        parts = self.client.runs.stream(
            self.id,
            self.graph,
            input=input,
            command={"resume": resume} if resume else None,
            stream_mode=["messages-tuple", "custom"],
            stream_subgraphs=True,
            multitask_strategy="reject",
            on_disconnect="cancel",
            on_run_created=running.update,
        )
        with _explained(self.url):
            try:
                async for part in parts:
                    match part.event.partition("|")[0], part.data:
                        case "custom", event:
                            yield event
                        case "messages", [{"type": "AIMessageChunk"} as chunk, tags]:
                            yield Token(tags.get("step"), AIMessageChunk(content=chunk["content"], id=chunk["id"]))
                        case "error", fault:
                            raise ServiceError(one_line(f"The run failed with {fault['error']}: {fault['message']}"))
                running.clear()
            finally:
                if running:
                    await self._cancel(running["run_id"])

    async def _cancel(self, run: str) -> None:
        """Hanging up cancels too, but a proxy may not pass that on."""
        try:
            await self.client.runs.cancel(self.id, run, wait=True)
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in _ALREADY_OVER:
                raise

    async def standing(self) -> Standing:
        with _explained(self.url):
            state = await self.client.threads.get_state(self.id)
        return Standing.of(state["values"] or {}, {pause["id"]: pause["value"] for pause in state["interrupts"]})


@asynccontextmanager
async def remote_thread(url: str, graph: str | None, id: str | None) -> AsyncIterator[RemoteThread]:
    """The thread with that id, or a new one."""
    if not url.startswith(("http://", "https://")):
        raise BadInput(f"--url must start with http:// or https://, not {url!r}.")
    token = settings.text("STAFFROOM_TOKEN")
    with _explained(url):
        # api_key=None keeps a LangSmith key in the environment from being sent to this server.
        client = get_client(url=url, api_key=None, headers={"Authorization": f"Bearer {token}"} if token else None)
        async with client:
            graphs = {assistant["graph_id"] for assistant in await client.assistants.search(limit=1000)}
            if id is not None:
                try:
                    known = await client.threads.get(id)
                except NotFoundError, UnprocessableEntityError:
                    raise BadInput(f"There is no thread {id!r} at {url}. Leave out --thread to start one.") from None
                graph = graph or (known["metadata"] or {}).get("graph_id")
            graph = graph or DEFAULT_GRAPH
            if graph not in graphs:
                raise BadInput(one_line(f"There is no graph {graph!r}. Choose from: {', '.join(sorted(graphs))}."))
            yield RemoteThread(client, url, graph, id or (await client.threads.create(graph_id=graph))["thread_id"])


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status == 409:
            raise ServiceError(
                say(
                    "This thread is busy elsewhere, so nothing was sent. Try again.",
                    "此对话正在别处运行，因此没有发送。请重试。",
                )
            ) from None
        advice = "Set STAFFROOM_TOKEN to its token." if status in (401, 403) else str(error)[:300]
        raise ServiceError(one_line(f"The server at {url} answered {status}. {advice}")) from None
    except (httpx.TransportError, httpx.InvalidURL, JSONDecodeError) as error:
        raise ServiceError(f"Cannot reach {url} ({error!r}). Is `staffroom serve` running there?") from None
