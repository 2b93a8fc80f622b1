"""Starts background work with the server, and serves what waits and what is set, under `/later`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any
from uuid import UUID

import httpx
from langgraph_sdk import get_client
from langgraph_sdk.client import LangGraphClient
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from staffroom import settings
from staffroom.bridge import in_thread
from staffroom.errors import BadInput, StaffroomError
from staffroom.later import changes, entries, overview, paused, store
from staffroom.server import runtime
from staffroom.server.storage import Saver, open_savers
from staffroom.toolkit import explain
from staffroom.watch.state import Kind

_Short = Annotated[str, Field(max_length=200)]


class _Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: changes.Action | None = None
    text: Annotated[str, Field(max_length=entries.LONGEST_TEXT)] = ""
    at: _Short = ""
    every: _Short = ""


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    words: Annotated[str, Field(max_length=500)] = ""
    sender: _Short = ""
    subject: _Short = ""
    sort: Kind | None = None
    move_to: _Short = ""
    mark_read: bool = False


class _RuleChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: _Short | None = None
    rule: _Rule | None


class _Dismissal(BaseModel):
    ids: Annotated[list[Annotated[str, Field(pattern=r"^[^\x00]*$")]], Field(max_length=1000)]
    snooze: bool = False


@asynccontextmanager
async def working(app: Starlette) -> AsyncIterator[None]:
    app.state.own_client = server = _own_client(app)
    work = asyncio.create_task(_work(server))
    yield
    work.cancel()
    with suppress(asyncio.CancelledError):
        await work


async def _work(server: LangGraphClient) -> None:
    loop = await in_thread(import_module, "staffroom.later.loop")
    await loop.serve(server)


def _own_client(app: Starlette) -> LangGraphClient:
    """It calls this very process, with no socket."""
    if not runtime.is_aegra():
        return get_client(api_key=None, timeout=None)
    token = settings.text("STAFFROOM_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    return LangGraphClient(httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers))


def _route(path: str, method: str, answer: Callable[[Request, str], Awaitable[Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            found = await answer(request, "zh" if request.query_params.get("language") == "zh" else "en")
        except ValidationError as error:
            return JSONResponse({"detail": explain(error)}, 422)
        except StaffroomError as error:
            return JSONResponse({"detail": str(error)}, 422 if isinstance(error, BadInput) else 500)
        return Response(store.dump(found), media_type="application/json", headers={"Cache-Control": "no-store"})

    return Route(path, endpoint, methods=[method])


async def _overview(request: Request, language: str) -> dict[str, Any]:
    server: LangGraphClient = request.app.state.own_client
    if open_savers:
        approvals = await _stored_approvals(server, open_savers[0])
    else:
        listed = await server.threads.search(status="interrupted", limit=paused.MOST_THREADS)
        approvals = [await _approval(server, thread) for thread in listed]
    watch = await _watch_overview()
    return await in_thread(overview.read, language, approvals) | await in_thread(watch.read, language)


async def _watch_overview() -> ModuleType:
    """Late, since it brings the mail libraries."""
    return await in_thread(import_module, "staffroom.watch.overview")


async def _stored_approvals(server: LangGraphClient, saver: Saver) -> list[dict[str, Any] | None]:
    """The dev server's own list misses what was proposed or decided in the terminal."""
    found = [each for each in await paused.threads(saver) if each.graph and _is_uuid(each.thread)]
    ids = [each.thread for each in found]
    fields: Any = ["thread_id", "metadata", "status"]
    listed = await server.threads.search(ids=ids, limit=len(ids), select=fields) if ids else []
    records, approvals = {record["thread_id"]: record for record in listed}, []
    for each in found:
        # The page can open only a thread that the server lists.
        record = records.get(each.thread) or await server.threads.create(
            thread_id=each.thread, graph_id=each.graph, if_exists="do_nothing"
        )
        if record["status"] != "busy":
            approvals.append(overview.approval(each.thread, (record["metadata"] or {}).get("title", ""), each.pauses))
    return approvals


def _is_uuid(id: str) -> bool:
    """A program may keep threads of its own in the file, under ids that no server takes."""
    with suppress(ValueError):
        return str(UUID(id)) == id
    return False


async def _approval(server: LangGraphClient, thread: Any) -> dict[str, Any] | None:
    pauses = [pause for group in (thread.get("interrupts") or {}).values() for pause in group]
    # Aegra's list of threads leaves their pauses out.
    if not pauses:
        with suppress(httpx.HTTPStatusError):
            tasks = (await server.threads.get_state(thread["thread_id"]))["tasks"]
            pauses = [pause for task in tasks for pause in task["interrupts"]]
    title = (thread["metadata"] or {}).get("title", "")
    return overview.approval(thread["thread_id"], title, [pause["value"] for pause in pauses])


async def _dismiss(request: Request, language: str) -> dict[str, Any]:
    asked = _Dismissal.model_validate_json(await request.body())
    await in_thread(overview.dismiss, asked.ids, asked.snooze)
    return await _overview(request, language)


async def _change(request: Request, language: str) -> dict[str, Any]:
    """The caller is the user, so this needs no approval."""
    change = _Change.model_validate_json(await request.body())
    await in_thread(overview.change, language, request.path_params["id"], **change.model_dump())
    return await _overview(request, language)


async def _change_rule(request: Request, language: str) -> dict[str, Any]:
    asked = _RuleChange.model_validate_json(await request.body())
    await in_thread((await _watch_overview()).change, language, asked.id, asked.rule and asked.rule.model_dump())
    return await _overview(request, language)


routes = [
    _route("/later", "GET", _overview),
    _route("/later/dismiss", "POST", _dismiss),
    _route("/later/entries/{id}", "POST", _change),
    _route("/later/rules", "POST", _change_rule),
]
