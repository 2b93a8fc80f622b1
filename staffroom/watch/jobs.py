"""The two things that a server does while the inbox is watched: it listens, and it starts a run for what has come."""

import asyncio
import threading
import time
from typing import TYPE_CHECKING, Any
from uuid import NAMESPACE_URL, uuid5

import httpx

from staffroom.bridge import in_thread
from staffroom.desk import at, desk, say
from staffroom.errors import ServiceError
from staffroom.later import store, user
from staffroom.later.jobs import Job
from staffroom.watch import state
from staffroom.watch.state import Watch

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient

GRAPH = "inbox_watch"
# Mail that arrives together is sorted together: a run waits for a short lull, but not for ever.
LULL_SECONDS, _LONGEST_GATHERING = 1.5, 20
_CHECK_SECONDS = 5


def _watch() -> Watch | None:
    with store.transaction() as run:
        return state.watch(run)


async def _listen(_: "LangGraphClient") -> None:
    """Until watching is switched off or approved anew, in this process or another."""
    stop, watch = threading.Event(), await in_thread(_watch)
    listening = asyncio.ensure_future(in_thread(_listen_in_thread, stop))
    try:
        while watch and not listening.done() and await in_thread(_watch) == watch:
            await asyncio.wait([listening], timeout=_CHECK_SECONDS)
    finally:
        stop.set()
    await listening


def _listen_in_thread(stop: threading.Event) -> None:
    from staffroom.watch import listening

    listening.listen(stop)


def _seconds_to_wait() -> float | None:
    """None if no mail is due."""
    with store.transaction() as run:
        times = [mail.noticed for mail in state.due(run)]
    if not times:
        return None
    return min(min(max(times) + LULL_SECONDS, min(times) + _LONGEST_GATHERING) - time.time(), LULL_SECONDS)


async def _sort(server: "LangGraphClient") -> None:
    while (seconds := await in_thread(_seconds_to_wait)) is not None and seconds > 0:  # noqa: ASYNC110
        await asyncio.sleep(seconds)
    if seconds is None:
        return
    try:
        await _run(server)
    except Exception:
        await in_thread(_postpone)
        raise


async def _run(server: "LangGraphClient") -> None:
    """A day's runs share a thread."""
    title, words = await in_thread(_wording)
    thread, metadata = str(uuid5(NAMESPACE_URL, f"staffroom:{title}")), {"title": title, "assistant_id": GRAPH}
    given: Any = {"messages": [{"role": "user", "content": words}]}
    if not await _is_served(server):
        from staffroom.watch.graph import build

        await build().ainvoke(given)
        return
    await server.threads.create(thread_id=thread, graph_id=GRAPH, metadata=metadata, if_exists="do_nothing")
    ended: Any = await server.runs.wait(thread, GRAPH, input=given, multitask_strategy="enqueue", raise_error=False)
    if error := ended.get("__error__"):
        raise ServiceError(str(error.get("message") or error.get("error")))


async def _is_served(server: "LangGraphClient") -> bool:
    """A project's own `langgraph.json` need not name the graph."""
    try:
        return bool(await server.assistants.search(graph_id=GRAPH, limit=1))
    except httpx.HTTPStatusError as error:
        if error.response.status_code == 404:
            return False
        raise


def _wording() -> tuple[str, str]:
    with store.transaction() as run, at(user.desk_of(run)):
        return say("New mail, ", "新邮件 ") + str(desk().now().date()), say("Sort the new mail.", "给新邮件分类。")


def _postpone() -> None:
    with store.transaction() as run:
        mails = state.due(run)
        for mail in mails:
            mail.postpone()
        state.update(run, mails)


JOBS = [
    Job(state.LISTEN_JOB, _listen, every=_CHECK_SECONDS, wanted=lambda: bool(_watch())),
    Job(state.SORT_JOB, _sort, every=20, wanted=lambda: _seconds_to_wait() is not None),
]
