"""Lets logic be written once and called from both synchronous and asynchronous code."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

# asyncio's own pool has six threads on two cores, and LangGraph needs them: slow mail servers must not fill it.
_pool = ThreadPoolExecutor(64, thread_name_prefix="staffroom")
# `cache` lets threads that come at once each make their own.
_starting = threading.Lock()
_caller: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("caller")


async def in_thread[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_caller.set, loop)
    return await loop.run_in_executor(_pool, partial(context.run, partial(function, *args, **kwargs)))


def wait_where_called[T](work: Coroutine[Any, Any, T]) -> T:
    """Inside `in_thread`, run a coroutine on the loop that called it, to which a user's clients may be bound."""
    loop = _caller.get(None)
    return asyncio.run_coroutine_threadsafe(work, loop).result() if loop and loop.is_running() else wait(work)


def in_background[**P, T](name: str, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Not in the pool, whose threads Python waits for: a slow server must not hold up the program's exit."""
    ended: Future[T] = Future()
    ended.set_running_or_notify_cancel()

    def work() -> None:
        try:
            ended.set_result(function(*args, **kwargs))
        except Exception as error:
            ended.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name=name, daemon=True).start()
    return ended


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="staffroom-loop", daemon=True).start()
    return loop


def wait[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine from synchronous code. One lasting loop serves all callers, so connections are reused."""
    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()
