"""A run that is stopped in the queue never reaches the graph, and its words may have been a refusal."""

import re
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from staffroom.bridge import in_thread
from staffroom.engine.approval import ledger
from staffroom.engine.turn.upgrade import open_pause
from staffroom.errors import ServiceError
from staffroom.server import own_api
from staffroom.server.screening import PAYLOAD


class EndPauseOfStopped:
    """Ends a thread's pause before one of its runs is cancelled or displaced, so that the next yes is asked again."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if id := _stops_a_run_of(scope):
            async with own_api.thread(scope, f"/threads/{id}") as thread:
                state = await own_api.read(thread, "state") if await own_api.active_runs(thread) else None
            if state and (pause := open_pause((state["values"] or {}).get("turn") or {})):
                with suppress(ServiceError):
                    await in_thread(ledger.end_pause, pause)
        await self.app(scope, receive, send)


def _stops_a_run_of(scope: Scope) -> str | None:
    route = f"{scope.get('method')} {scope.get('path')}"
    asked: Any = scope[PAYLOAD] if isinstance(scope.get(PAYLOAD), dict) else {}
    if found := re.fullmatch(r"POST /threads/([\w-]+)/runs/[\w-]+/cancel|DELETE /threads/([\w-]+)/runs/[\w-]+", route):
        return found[1] or found[2]
    if asked.get("multitask_strategy") in ("interrupt", "rollback"):
        found = re.fullmatch(r"POST /threads/([\w-]+)/runs(?:/wait|/stream)?", route)
    elif route == "POST /runs/cancel":
        found = re.fullmatch(r"([\w-]+)", str(asked.get("thread_id") or ""))
    return found[1] if found else None
