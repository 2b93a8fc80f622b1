"""One live connection. It has a thread and a loop of its own, so it outlasts a run and can hold up nothing else."""

import asyncio
import atexit
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from staffroom.desk import say
from staffroom.mcp.entry import Entry

_THREAD = "staffroom-mcp"
_LARGEST_MESSAGE = 64 * 1024 * 1024
# The library gives a child two seconds to leave, and two more after SIGTERM.
_SECONDS_TO_END = 8
_open: set[Connection] = set()


class Connection:
    def __init__(self, entry: Entry) -> None:
        self.entry, self.calls = entry, 0
        self._client: Future[Any] = Future()
        self._closing: Future[None] = Future()
        self._status, self._last_words = 0, ""
        self._thread = threading.Thread(target=self._run, name=_THREAD, daemon=True)
        # A caller that gives up must not cancel these for the others.
        self._client.set_running_or_notify_cancel()
        self._closing.set_running_or_notify_cancel()
        _open.add(self)
        self._thread.start()

    @property
    def has_worked(self) -> bool:
        return self._client.done() and not self._client.exception()

    @property
    def is_over(self) -> bool:
        return self._closing.done() or (self._client.done() and not (self.has_worked and self._thread.is_alive()))

    async def ask[T](self, request: Callable[[Any], Coroutine[Any, Any, T]], seconds: float) -> T:
        async with asyncio.timeout(seconds):
            client = await asyncio.wrap_future(self._client)
            reply = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(request(client), self._loop))
            try:
                await asyncio.wait([reply])
            except asyncio.CancelledError:
                reply.cancel()
                raise
        if reply.cancelled():
            raise ConnectionError("The connection was closed.")
        return reply.result()

    def close(self) -> None:
        with suppress(Exception):  # Another thread has just closed it.
            self._closing.set_result(None)

    def why(self, error: BaseException, seconds: float) -> str:
        """What went wrong, with no secret in it."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return say(f"it gave no answer within {seconds:g} seconds", f"{seconds:g} 秒内没有响应")
        if isinstance(error, OSError) and error.filename:
            return f"{error.filename}: {error.strerror}"
        if self._status in (401, 403):
            return say(f'HTTP {self._status}: check its "headers"', f'HTTP {self._status}：请检查 "headers"')
        host = urlsplit(self.entry.url).netloc.rpartition("@")[2]
        parts = [host, f"HTTP {self._status}" * (self._status >= 400), str(error) or type(error).__name__]
        said, last = (
            " ".join(self.entry.hidden(t).split()) for t in (": ".join(filter(None, parts)), self._last_words)
        )
        return said[:300] + (f" ({last[-300:]})" if last else "")

    def _run(self) -> None:
        try:
            # A server's own log may hold what it was given, so it goes nowhere but into a failure's reason.
            with tempfile.TemporaryFile("w+", errors="replace") as log:
                try:
                    asyncio.run(self._hold(*self._prepared(log)))
                finally:
                    if not self._client.done():
                        log.seek(0)
                        self._last_words = self.entry.hidden(log.read(1_000_000)).strip()
        except BaseException as error:
            if not self._client.done():
                self._client.set_exception(error if isinstance(error, Exception) else ConnectionError("It was closed."))
        finally:
            _open.discard(self)

    async def _hold(self, client: Any, http: Any) -> None:
        self._loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        closing = asyncio.wrap_future(self._closing)
        closing.add_done_callback(lambda _: self._client.done() or task.cancel())
        async with http or nullcontext(), client:
            self._client.set_result(client)
            await closing

    def _prepared(self, log: Any) -> tuple[Any, Any]:
        """The client, and the HTTP client to close after it. All that blocks is done here, before the loop starts."""
        import httpx
        import httpx2
        from mcp import Client
        from mcp.client.sse import sse_client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        from staffroom.services.exchange import is_loopback

        entry, http = self.entry, None
        headers = {name: value.strip() for name, value in entry.headers.items()}
        options: Any = {"headers": headers, "timeout": None, "event_hooks": {"response": [self._note]}}
        # A proxy cannot reach this machine's own servers, and would be sent their headers.
        options["trust_env"] = not is_loopback(httpx.URL(entry.url))
        if entry.command:
            line = [*_tether(), os.path.expanduser(entry.command), *entry.args]
            cwd = os.path.expanduser(entry.cwd) or None
            started = StdioServerParameters(command=line[0], args=line[1:], env=entry.env, cwd=cwd)
            transport: Any = stdio_client(started, log)
        elif entry.uses_sse:
            made = httpx2.AsyncClient(**options)
            transport = sse_client(entry.url, httpx_client_factory=lambda *_, **__: made)
        else:
            http = httpx2.AsyncClient(**options)
            transport = streamable_http_client(entry.url, http_client=http, max_sse_event_size=_LARGEST_MESSAGE)
        _quieten()
        # A result that breaks the server's own schema is a result all the same.
        return Client(transport, cache=None, validate_tool_results=False), http

    async def _note(self, response: Any) -> None:
        if response.request.method == "POST" or self.entry.uses_sse:
            self._status = response.status_code


def _tether() -> list[str]:
    """On Windows the library ties a server to this process by itself."""
    script = Path(__file__).with_name("tether.py")
    return [sys.executable, "-I", "-S", str(script), str(os.getpid())] if os.name == "posix" else []


def _is_not_ours(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD


def _quieten() -> None:
    """The libraries log whole addresses, and whatever a server prints. Either may hold a key."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("mcp", "client", "httpx2", "httpcore2"):
            logging.getLogger(name).addFilter(_is_not_ours)


@atexit.register
def close_all() -> None:
    for connection in (ending := list(_open)):
        connection.close()
    for connection in ending:
        connection._thread.join(_SECONDS_TO_END)
