"""How the server says no, over HTTP and over a WebSocket."""

import sqlite3
from collections.abc import Mapping

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from staffroom import disk


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    async def send(self, scope: Scope, receive: Receive, send: Send, headers: Mapping[str, str] | None = None) -> None:
        if scope["type"] == "websocket":
            await WebSocketClose(1008, str(self)[:120])(scope, receive, send)
        else:
            await JSONResponse({"detail": str(self)}, self.status, headers)(scope, receive, send)


class NameDiskFaults:
    """Answers 507 with the cause, in place of a bare 500."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def watched(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            await self.app(scope, receive, watched)
        except (disk.DiskError, OSError, sqlite3.Error) as error:
            cause = error if isinstance(error, disk.DiskError) else disk.fault(error)
            if not cause or answered or scope["type"] != "http":
                raise
            await Refusal(507, str(cause)).send(scope, receive, send)
