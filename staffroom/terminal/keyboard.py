"""Keys: Ctrl-C while work is under way, and questions that earlier keys cannot answer."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.input.typeahead import clear_typeahead, store_typeahead
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from rich.console import Console


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C cancels the block, which then raises KeyboardInterrupt. Other keys wait, unechoed, for the next prompt."""
    if not sys.stdin.isatty():
        yield
        return
    keys, task, pressed = get_app_session().input, asyncio.current_task(), False
    assert task

    def listen() -> None:
        nonlocal pressed
        typed = keys.read_keys()
        if all(press.key != Keys.ControlC for press in typed):
            store_typeahead(keys, typed)
        elif not pressed:
            clear_typeahead(keys)
            pressed = task.cancel()

    try:
        with keys.raw_mode(), keys.attach(listen):
            yield
    except asyncio.CancelledError:
        if pressed and not task.uncancel():
            raise KeyboardInterrupt from None
        raise


async def typed(console: Console, question: str, default: str = "", **options: Any) -> str:
    """What the user types once the question is asked. Ctrl-C raises KeyboardInterrupt, and Ctrl-D EOFError."""
    if not sys.stdin.isatty():
        raise EOFError  # All that a pipe holds was written before the question.
    output = create_output(cast(TextIO, console.file))
    session: PromptSession[str] = PromptSession([("bold", question)], output=output, **options)

    def forget_earlier_keys() -> None:
        while session.input.read_keys():
            pass
        session.input.flush_keys()
        clear_typeahead(session.input)

    with session.input.raw_mode():
        return await session.prompt_async(default=default, pre_run=forget_earlier_keys)
