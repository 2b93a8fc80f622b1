"""A server that has just let a whole timeout pass gets only a moment, so that it does not hold up every call."""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

MOMENT = 2.0
_REMEMBERED_SECONDS = 300
"""After that it gets the whole timeout once more: it may only be slow."""
_silent_until: dict[Hashable, float] = {}


@contextmanager
def waiting(server: Hashable, seconds: float, silence: type[Exception]) -> Iterator[float]:
    """Gives the timeout to use. Not for a write: giving up early would leave its outcome unknown."""
    was_silent = time.monotonic() < _silent_until.get(server, 0)
    try:
        yield min(seconds, MOMENT) if was_silent else seconds
    except silence:
        if not was_silent:
            _silent_until[server] = time.monotonic() + _REMEMBERED_SECONDS
        raise
    _silent_until.pop(server, None)
