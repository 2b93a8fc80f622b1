"""Starts a run as soon as it is asked for. This is the only patch to the dev server.

Its `Runs.next` reads the clock, sleeps half a second, and then takes only runs older than that reading.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Crons and delayed runs come with no request, so an idle queue still looks this often.
LONGEST_PAUSE = 0.5
_SHORTEST_PAUSE = 0.003
PATCHED = "The queue starts runs on request."


class Pace:
    """The queue looks often just after a request, and ever less often as that recedes."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()
        self._last = time.monotonic()

    def wake(self) -> None:
        self._last = time.monotonic()
        self._woken.set()

    async def pause(self) -> None:
        seconds = min(max((time.monotonic() - self._last) / 4, _SHORTEST_PAUSE), LONGEST_PAUSE)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        self._woken.clear()


class WakeQueue:
    def __init__(self, app: ASGIApp, pace: Pace) -> None:
        self.app, self.pace = app, pace

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket" and scope.get("method") != "POST":
            return await self.app(scope, receive, send)

        async def wake_on_message() -> Message:
            message = await receive()
            self.pace.wake()
            return message

        await self.app(scope, wake_on_message, send)
        # A request that waited for its run has just freed the thread for the next in line.
        self.pace.wake()


def patch(runs: Any) -> Pace:
    """`runs` is the class `Runs` of `langgraph_runtime_inmem.ops`."""
    pace, take = Pace(), runs.next

    async def next(wait: bool, limit: int = 1) -> AsyncIterator[Any]:
        if wait:
            await pace.pause()
        async for taken in take(wait=False, limit=limit):
            yield taken

    runs.next = staticmethod(next)
    logging.getLogger(__name__).info(PATCHED)
    return pace
