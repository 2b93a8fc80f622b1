"""Lets any thread of this process start a job's next round at once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_listening: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}


def wake(job: str) -> None:
    """A job in another process finds the work at its next round."""
    for event, (name, loop) in list(_listening.items()):
        if name == job:
            with suppress(RuntimeError):  # Its loop has just closed.
                loop.call_soon_threadsafe(event.set)


@contextmanager
def listening(job: str) -> Iterator[asyncio.Event]:
    event = asyncio.Event()
    _listening[event] = job, asyncio.get_running_loop()
    try:
        yield event
    finally:
        del _listening[event]
