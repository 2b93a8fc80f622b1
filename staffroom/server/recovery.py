"""Keeps the dev server's thread list true to SQLite. Its own copy is up to ten seconds old after a crash."""

import asyncio
import json
import logging
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import httpx
from langgraph_sdk import get_client
from langgraph_sdk.client import LangGraphClient
from langgraph_sdk.errors import NotFoundError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from staffroom.server.storage import Saver, open_savers

_WRITES_A_RECORD = re.compile(r"POST /threads(/[^/]+/copy)?|PATCH /threads/[^/]+")
_SERVER_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PAGE = 1000
# Each refresh is a run, and start-up waits for them.
_MAX_REFRESHED = 50


class KeepRecords:
    """Stores a thread's metadata before the caller hears that it was created or changed."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (open_savers and _WRITES_A_RECORD.fullmatch(f"{scope.get('method')} {scope.get('path')}")):
            return await self.app(scope, receive, send)
        # This preference would have the answer leave the record out.
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"prefer"]
        answer: list[Message] = []

        async def hold(message: Message) -> None:
            answer.append(message)

        await self.app(scope, receive, hold)
        if answer[0]["status"] == 200:
            record = json.loads(b"".join(message.get("body", b"") for message in answer))
            await open_savers[0].keep_metadata(record["thread_id"], record["metadata"])
        for message in answer:
            await send(message)


async def recover(saver: Saver) -> None:
    server = get_client(api_key=None)
    stored, listed = await saver.threads(), await _listed(server)
    if any(record["status"] == "busy" for record in listed.values()):
        with suppress(NotFoundError):
            await server.runs.cancel_many(status="all")
    # A thread that is merely missing may belong to another home folder, or to a file that will be restored.
    for id in (listed.keys() - stored.keys()) & await saver.deleted_threads():
        await server.threads.delete(id)
    behind = []
    for id, (metadata, checkpoint) in stored.items():
        if not _SERVER_ID.fullmatch(id) or (checkpoint and "graph_id" not in metadata):
            continue
        if id not in listed:
            await server.threads.create(thread_id=id, metadata=metadata)
        elif _differs(metadata, listed[id]):
            await server.threads.update(id, metadata=metadata)
        if checkpoint:
            behind.append(id)
    await asyncio.gather(*(_refresh(server, saver, id, listed.get(id)) for id in behind[-_MAX_REFRESHED:]))


def _differs(metadata: dict[str, Any], record: Any) -> bool:
    return record["metadata"] | metadata != record["metadata"]


async def _listed(server: LangGraphClient) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    fields: Any = ["thread_id", "metadata", "status", "updated_at"]
    while page := await server.threads.search(limit=_PAGE, offset=len(listed), select=fields, sort_by="thread_id"):
        listed |= {record["thread_id"]: record for record in page}
    return listed


async def _assistant(server: LangGraphClient, ran: dict[str, Any]) -> str:
    with suppress(NotFoundError, KeyError):
        return (await server.assistants.get(ran["assistant_id"]))["assistant_id"]
    return ran["graph_id"]


async def _refresh(server: LangGraphClient, saver: Saver, id: str, record: Any) -> None:
    """A run with no input changes nothing in a thread at rest, and gives its record the true status and values."""
    last = await saver.aget_tuple({"configurable": {"thread_id": id, "checkpoint_ns": ""}})
    assert last
    changed = datetime.fromisoformat(last.checkpoint["ts"])
    if record and record["status"] != "busy" and datetime.fromisoformat(record["updated_at"]) >= changed:
        return
    try:
        state = await server.threads.get_state(id)
        answered = any(channel == "__resume__" for _, channel, _ in last.pending_writes or ())
        if not answered and all(task["interrupts"] for task in state["tasks"]):
            ran: Any = last.metadata
            # The assistant that it last ran on may have been lost with the server's records.
            await server.runs.wait(id, await _assistant(server, ran), raise_error=False)
    except httpx.HTTPStatusError as error:
        logging.getLogger(__name__).warning("Thread %s is listed without its messages: %s", id, error)
