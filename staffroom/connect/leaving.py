"""A trial cannot be stopped half way. But if the user has left it by the time it ends, nothing is saved."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from staffroom.errors import BadInput
from staffroom.speech import say

_left: ContextVar[threading.Event | None] = ContextVar("left", default=None)


@contextmanager
def watched() -> Iterator[threading.Event]:
    """Set the event when the user leaves."""
    with _left.set(left := threading.Event()):
        yield left


def stop_if_left() -> None:
    if (left := _left.get()) and left.is_set():
        raise BadInput(say("Nothing was saved.", "未保存任何内容。"))
