"""Background requests. Each becomes an ordinary run on a thread of its own, and its answer then waits for the user."""

import asyncio
import json
import logging
import time
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any
from uuid import NAMESPACE_URL, uuid5

import httpx

from staffroom import settings
from staffroom.bridge import in_thread
from staffroom.database import Run
from staffroom.desk import UNATTENDED, at, desk, say
from staffroom.later import alarm, cap, store, user, waiting
from staffroom.later.waiting import Item, Kind
from staffroom.markdown import plain
from staffroom.server import runtime

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient

RUN_JOB = "runs"
LATE_SECONDS = 300
MOST_TRIES = 3
_RETRY_SECONDS = 120
_LONGEST_RUN = 900


@dataclass
class Request:
    id: str
    """The same for the same occurrence, which is then run only once."""
    title: str
    """As for a waiting item: no stranger's text."""
    words: str
    """The engine takes these for the user's own, so name a mail by its id and never quote it."""
    kind: Kind = "brief"
    source: str = ""
    language: str = ""
    graph: str = ""
    push: bool = True
    due: float = field(default_factory=lambda: time.time())
    stale_at: float | None = None
    tries: int = 0
    failures: int = 0
    """Tries that ended with an answer that the model could not be reached or used."""

    @property
    def thread(self) -> str:
        return str(uuid5(NAMESPACE_URL, f"staffroom:{self.id}"))


def enqueue(run: Run, request: Request) -> bool:
    """False if a request with this id has ever been made."""
    if first := store.claim(run, f"request/{request.id}", request.due):
        run("INSERT INTO requests VALUES (?, ?, ?)", request.id, request.due, store.dump(asdict(request)))
        alarm.wake(RUN_JOB)
    return first


def withdraw(run: Run, source: str) -> None:
    for request in queued(run):
        if request.source == source:
            _remove(run, request)


def queued(run: Run) -> list[Request]:
    return [Request(**json.loads(record)) for (record,) in run("SELECT record FROM requests")]


def is_due() -> bool:
    return bool(store.database.run("SELECT 1 FROM requests WHERE at <= ? LIMIT 1", time.time()))


async def run_due(server: LangGraphClient) -> None:
    """For one process at a time, and one run after another, so that the cap is passed by at most one run."""
    while request := await in_thread(_take):
        try:
            async with asyncio.timeout(_LONGEST_RUN):
                answer = await _ask(server, request)
        except (httpx.HTTPError, TimeoutError) as error:
            logging.getLogger(__name__).error("A background run failed: %r", error)
            answer = {"error": type(error).__name__}
        await in_thread(_finish, request, answer)


def _take() -> Request | None:
    now = time.time()
    with store.transaction() as run:
        for (record,) in run("SELECT record FROM requests WHERE at <= ? ORDER BY at, id", now):
            request = Request(**json.loads(record))
            if request.stale_at is not None and now > request.stale_at:
                _give_up(run, request, "It was too late to be of use.", "时间已过，不再执行。", push=False)
            elif request.tries >= MOST_TRIES:
                _give_up(run, request, "The server stopped during each try.", "每次执行时服务器都停止了。", push=True)
            elif cap.allows(run):
                request.tries += 1
                _keep(run, request, now)
                return request
    return None


async def _ask(server: LangGraphClient, request: Request) -> dict[str, Any]:
    """After a crash the same message is sent again, and the engine goes on with its turn or gives its answer."""
    graph = request.graph or settings.text("STAFFROOM_BACKGROUND_GRAPH", "supervisor")
    metadata = {"title": request.title[:120], "assistant_id": graph}
    await server.threads.create(thread_id=request.thread, graph_id=graph, metadata=metadata, if_exists="do_nothing")
    message = {"role": "user", "content": request.words, "id": f"{UNATTENDED}{request.thread}-{request.failures}"}
    given: Any = {"messages": [message]}
    state: Any = await server.runs.wait(
        request.thread, graph, input=given, multitask_strategy="enqueue", raise_error=False
    )
    if "__error__" not in state and state.get("messages") and state["messages"][-1].get("type") == "ai":
        return state["messages"][-1]
    if await _was_stopped(server, request.thread):
        return {"stopped": True}
    return {"error": str(state.get("__error__", {}).get("error", "Error"))}


async def _was_stopped(server: LangGraphClient, thread: str) -> bool:
    """By the user, who may have deleted its thread. On Aegra a process that shuts down could look the same."""
    if runtime.is_aegra():
        return False
    try:
        return [run["status"] for run in await server.runs.list(thread, limit=1)] in ([], ["interrupted"])
    except httpx.HTTPStatusError as error:
        return error.response.status_code == 404


def _finish(request: Request, answer: dict[str, Any]) -> None:
    facts = answer.get("response_metadata", {}).get("staffroom", {})
    failed = facts.get("failed", answer.get("type") != "ai")
    text = str(answer.get("content", ""))
    said = text[: facts.get("waiting_from")].rstrip()
    with store.transaction() as run, at(user.desk_of(run, request.language)):
        cap.spend(run, facts.get("tokens", 0))
        if answer.get("stopped"):
            _give_up(run, request, "It was stopped before it had finished.", "它在完成前被停止了。", push=False)
            return
        if failed and request.tries < MOST_TRIES:
            # A laptop that has just woken often has no network yet.
            request.failures += bool(facts)
            _keep(run, request, time.time() + _RETRY_SECONDS * request.tries)
            return
        _remove(run, request)
        if failed:
            item = _item(request, "notice", say("Failed: ", "失败：") + request.title, said or _unrun(answer))
            _tell_of_fault(run, request, replace(item, thread=request.thread), push=True)
        else:
            item = _item(request, request.kind, request.title, said)
            item.thread, item.proposes = request.thread, len(text) > facts.get("waiting_from", len(text))
            waiting.post(run, item, push=request.push)


def _tell_of_fault(run: Run, request: Request, item: Item, *, push: bool) -> None:
    """A routine that keeps failing has one notice, and one push a day."""
    today = f"failed/{request.source or request.id}/{desk().now().date()}"
    waiting.replace(run, item, push=push and request.push and store.claim(run, today, item.at))


def _unrun(answer: dict[str, Any]) -> str:
    kind = plain(answer.get("error", "Error"))
    return say(
        f"The server could not run it ({kind}). See its log, and check that it has the graph in "
        "STAFFROOM_BACKGROUND_GRAPH, by default `supervisor`.",
        f"服务器无法执行（{kind}）。请查看日志，并确认 STAFFROOM_BACKGROUND_GRAPH 的图（默认 `supervisor`）存在。",
    )


def _give_up(run: Run, request: Request, english: str, chinese: str, *, push: bool) -> None:
    _remove(run, request)
    with at(user.desk_of(run, request.language)):
        title = say("Not run: ", "未执行：") + request.title
        _tell_of_fault(run, request, _item(request, "notice", title, say(english, chinese)), push=push)


def _item(request: Request, kind: Kind, title: str, body: str) -> Item:
    late = kind != "notice" and time.time() - request.due > LATE_SECONDS
    return Item(request.id, kind, title, body, source=request.source, due=request.due, late=late)


def _keep(run: Run, request: Request, start: float) -> None:
    run("UPDATE requests SET at = ?, record = ? WHERE id = ?", start, store.dump(asdict(request)), request.id)


def _remove(run: Run, request: Request) -> None:
    run("DELETE FROM requests WHERE id = ?", request.id)
