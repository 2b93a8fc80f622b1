"""The loopback address to which a vendor sends the browser back after a sign-in."""

import hmac
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from staffroom.errors import ServiceError
from staffroom.speech import say

_MOST_BYTES = 64 * 1024
_BACK = "You can close this tab and go back to Staffroom.\n可以关闭此标签页，回到 Staffroom。"
_STRAY = "This is not the sign-in that Staffroom is waiting for.\n这不是 Staffroom 正在等待的登录。"


class Redirect(ThreadingHTTPServer):
    """Google answers in the query and Microsoft in a form. Anything without the sign-in's `state` is turned away."""

    allow_reuse_address = False

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise ServiceError(
                say(
                    f"Cannot listen for the sign-in on port {port} ({error}). Choose another with --port.",
                    f"无法在端口 {port} 上等待登录（{error}）。请用 --port 另选一个。",
                )
            ) from None
        self.state = ""
        self.answers: queue.Queue[dict[str, str] | None] = queue.Queue()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Redirect
    timeout = 10

    def do_GET(self) -> None:
        self._take(urlsplit(self.path).query)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        self._take(self.rfile.read(min(int(length), _MOST_BYTES) if length.isdecimal() else 0).decode(errors="replace"))

    def _take(self, fields: str) -> None:
        answer, state = dict(parse_qsl(fields)), self.server.state
        ours = bool(state) and hmac.compare_digest(answer.get("state", "").encode(), state.encode())
        self.send_response(200 if ours else 400)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write((_BACK if ours else _STRAY).encode())
        if ours:
            self.server.answers.put(answer)

    def log_message(self, *_: object) -> None:
        """The address holds the authorisation code."""
