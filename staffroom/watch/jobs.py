"""While the inbox is watched a server listens, starts a run for what has come, and clears what has been answered."""

import asyncio
import threading
import time
from typing import TYPE_CHECKING, Any
from uuid import NAMESPACE_URL, uuid5

import httpx

from staffroom.bridge import in_background, in_thread
from staffroom.desk import at, desk, say
from staffroom.errors import ServiceError
from staffroom.later import store, user, waiting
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


async def _listen(_: LangGraphClient) -> None:
    """Until watching is switched off or approved anew, in this process or another."""
    stop, watch = threading.Event(), await in_thread(_watch)
    listening = asyncio.wrap_future(in_background("staffroom-inbox", _listen_in_thread, stop))
    try:
        while watch and not listening.done() and await in_thread(_watch) == watch:
            await asyncio.wait([listening], timeout=_CHECK_SECONDS)
    finally:
        stop.set()
    await listening


def _listen_in_thread(stop: threading.Event) -> None:
    from staffroom.watch import listening

    listening.listen(stop)


def _awaiting_answers() -> list[str]:
    """The ids of the items that ask the user for an answer."""
    with store.transaction() as run:
        rows = run("SELECT id FROM waiting WHERE id LIKE ?", f"{state.ANSWER_ITEM}%") if state.watch(run) else []
    return [id for (id,) in rows]


def clear_answered() -> None:
    """Once a mail is answered or thrown away, wherever that was done, its item no longer waits."""
    from staffroom.services.mail.mailboxes import Mailboxes

    items = _awaiting_answers()
    with Mailboxes(unattended=True) as boxes:
        is_whole = not boxes.refresh().waiting
        mails = {item: boxes.find(item.split("/")[1]) for item in items}
        is_whole &= not boxes.failed
    with store.transaction() as run:
        for item, mail in mails.items():
            if (mail.answered or mail.folder in ("trash", "junk")) if mail else is_whole:
                waiting.dismiss(run, item)


def _seconds_to_wait() -> float | None:
    """None if no mail is due."""
    with store.transaction() as run:
        times = [mail.noticed for mail in state.due(run)]
    if not times:
        return None
    return min(min(max(times) + LULL_SECONDS, min(times) + _LONGEST_GATHERING) - time.time(), LULL_SECONDS)


async def _sort(server: LangGraphClient) -> None:
    while (seconds := await in_thread(_seconds_to_wait)) is not None and seconds > 0:  # noqa: ASYNC110
        await asyncio.sleep(seconds)
    if seconds is None:
        return
    try:
        await _run(server)
    except Exception:
        await in_thread(_postpone)
        raise


async def _run(server: LangGraphClient) -> None:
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


async def _is_served(server: LangGraphClient) -> bool:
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
    Job("inbox-answers", lambda _: in_thread(clear_answered), every=120, wanted=lambda: bool(_awaiting_answers())),
]
