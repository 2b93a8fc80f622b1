"""Stops a thread's runs before it is deleted. The dev server forgets them and lets them go on."""

import re
from contextlib import suppress
from typing import Any

from langgraph_sdk import get_client
from langgraph_sdk.errors import NotFoundError, UnprocessableEntityError
from starlette.types import ASGIApp, Receive, Scope, Send

from staffroom.server.screening import PAYLOAD
from staffroom.server.storage import open_savers

_MAX_RUNS = 1000


class StopRunsOfDeleted:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if open_savers:
            for thread in _to_be_deleted(scope):
                # The route itself says what is wrong with an id.
                with suppress(NotFoundError, UnprocessableEntityError):
                    await _stop_runs(thread)
        await self.app(scope, receive, send)


def _to_be_deleted(scope: Scope) -> list[str]:
    route = f"{scope.get('method')} {scope.get('path')}"
    if one := re.fullmatch(r"DELETE /threads/([^/]+)", route):
        return [one[1]]
    asked: Any = scope.get(PAYLOAD)
    if route == "POST /threads/prune" and isinstance(asked, dict) and asked.get("strategy", "delete") == "delete":
        return [str(id) for id in asked["thread_ids"]] if isinstance(asked.get("thread_ids"), list) else []
    return []


async def _stop_runs(thread: str) -> None:
    server = get_client(api_key=None)
    # In the order that a run passes through, so that none slips between the two.
    waiting = await server.runs.list(thread, status="pending", limit=_MAX_RUNS)
    running = await server.runs.list(thread, status="running", limit=_MAX_RUNS)
    if not (ids := [run["run_id"] for run in (*waiting, *running)]):
        return
    await server.runs.cancel_many(thread_id=thread, run_ids=ids)
    for run in running:
        await server.runs.join(thread, run["run_id"])
    # The wait above gives up after half a second.
    open_savers[0].runs_of_deleted_threads.update(ids)
