"""What a caller may send: nothing oversized, and no option that reaches past the graph."""

import json
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from staffroom.server.files import is_upload
from staffroom.server.refusal import Refusal

MAX_BYTES = 2 * 1024 * 1024
PAYLOAD = "staffroom.payload"
"""The key of the parsed body in the scope."""


class Screening:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # An upload is no JSON, and its route has a limit of its own.
        if scope["type"] == "http" and not is_upload(scope):
            await self._request(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._socket(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = bytearray()
        try:
            _check_size(int(Headers(scope=scope).get("content-length", 0)))
            async for chunk in Request(scope, receive).stream():
                body += chunk
                _check_size(len(body))
            scope[PAYLOAD] = _screened(bytes(body))
        except Refusal as refusal:
            return await refusal.send(scope, receive, send)
        except ClientDisconnect:
            return
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, again, send)

    async def _socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def screened() -> Message:
            message = await receive()
            frame = message.get("bytes") or (message.get("text") or "").encode()
            try:
                _check_size(len(frame))
                _screened(frame)
            except Refusal as refusal:
                await refusal.send(scope, receive, send)
                raise WebSocketDisconnect(1008) from None
            return message

        await self.app(scope, screened, send)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(413, f"A request can have at most {MAX_BYTES:,} bytes.")


def _screened(body: bytes) -> Any:
    try:
        return json.loads(body, object_hook=_check_object)
    except RecursionError:
        raise Refusal(422, "The request is nested too deeply.") from None
    except ValueError:
        return None  # The route says what is wrong with it.


def _check_object(value: dict[str, Any]) -> dict[str, Any]:
    if value.get("webhook") and "assistant_id" in value:
        raise Refusal(422, "Webhooks are switched off: one would post the thread to another address.")
    # LangGraph keeps a run's resume values and its checkpointer under such keys of `configurable`.
    if any(key.startswith("__pregel") for key in value):
        raise Refusal(422, "Keys that start with __pregel are LangGraph's own.")
    return value
