"""What Aegra lacks: it starts two runs on one thread at once, and then one turn is lost."""

import asyncio
import os
import re
from typing import Any

import httpx
import psycopg
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from staffroom import settings
from staffroom.errors import ServiceError
from staffroom.server import own_api
from staffroom.server.refusal import Refusal
from staffroom.server.screening import PAYLOAD

_STARTS_A_RUN = re.compile(r"POST (/threads/[^/]+)/(runs|runs/wait|runs/stream|runs/crons|commands)")
# Each request in line holds a connection, and PostgreSQL allows 100 by default.
_MAX_CONNECTIONS = 10


def share_ledger() -> str:
    """Puts the record of actions in Aegra's database, unless it has one of its own, and returns that database."""
    if not (url := settings.text("DATABASE_URL")):
        raise ServiceError("Set DATABASE_URL to the PostgreSQL database that all Aegra processes share.")
    url = re.sub(r"^(\w+)\+\w+://", r"\1://", url)
    os.environ["STAFFROOM_DATABASE_URL"] = settings.text("STAFFROOM_DATABASE_URL", url)
    return url


class OneRunAtATime:
    """Holds a request to start a run until its thread is free, in whichever process the other run is."""

    def __init__(self, app: ASGIApp, database: str) -> None:
        self.app, self.database = app, database
        self.connections = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (route := _STARTS_A_RUN.fullmatch(f"{scope.get('method')} {scope.get('path')}")):
            return await self.app(scope, receive, send)
        asked = scope[PAYLOAD] if isinstance(scope.get(PAYLOAD), dict) else {}
        try:
            if route[2] == "runs/crons":
                raise Refusal(422, "On Aegra a cron could overlap another run on its thread. Create it with no thread.")
            async with own_api.thread(scope, route[1]) as thread:
                lock = await self._wait(thread, route[1], asked)
        except Refusal as refusal:
            return await refusal.send(scope, receive, send)

        async def release_then(message: Message) -> None:
            # Aegra has stored the run by the time it answers, so the next in line sees it.
            await self._release(lock)
            await send(message)

        try:
            await self.app(scope, receive, release_then)
        finally:
            await self._release(lock)

    async def _wait(self, thread: httpx.AsyncClient, key: str, asked: dict[str, Any]) -> psycopg.AsyncConnection:
        """Returns with the thread free and locked. The lock ends with its connection, so a killed process frees it."""
        command, strategy = asked.get("command"), asked.get("multitask_strategy")
        resumes = (isinstance(command, dict) and "resume" in command) or asked.get("method") == "input.respond"
        pause = await _pause(thread) if resumes else None
        while True:
            lock = await self._connect()
            try:
                await lock.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [key])
                if not (active := await own_api.active_runs(thread)):
                    if resumes and await _pause(thread) != pause:
                        raise Refusal(409, "Another run has answered this pause. Read the thread's state again.")
                    return lock
            except BaseException:
                await self._release(lock)
                raise
            await self._release(lock)
            if strategy == "reject":
                raise Refusal(409, "The thread is already running a task.")
            if strategy in ("interrupt", "rollback"):
                for run in active:
                    await thread.post(f"runs/{run}/cancel", params={"wait": 1})
            await asyncio.sleep(0.25)

    async def _connect(self) -> psycopg.AsyncConnection:
        await self.connections.acquire()
        try:
            return await psycopg.AsyncConnection.connect(self.database, autocommit=True)
        except BaseException:
            self.connections.release()
            raise

    async def _release(self, lock: psycopg.AsyncConnection) -> None:
        if not lock.closed:
            await lock.close()
            self.connections.release()


async def _pause(thread: httpx.AsyncClient) -> list[str]:
    state = await own_api.read(thread, "state") or {}
    return [pause["id"] for task in state.get("tasks", []) for pause in task["interrupts"]]
