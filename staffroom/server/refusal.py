"""How the server says no, over HTTP and over a WebSocket."""

from collections.abc import Mapping

from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketClose


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    async def send(self, scope: Scope, receive: Receive, send: Send, headers: Mapping[str, str] | None = None) -> None:
        if scope["type"] == "websocket":
            await WebSocketClose(1008, str(self)[:120])(scope, receive, send)
        else:
            await JSONResponse({"detail": str(self)}, self.status, headers)(scope, receive, send)
