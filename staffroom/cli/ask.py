"""`staffroom ask`: one turn. Standard output holds the answer and nothing else."""

import asyncio
import gc
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from staffroom.desk import Desk, at, say
from staffroom.engine.memory.thread import language
from staffroom.errors import BadInput
from staffroom.markdown import readable
from staffroom.terminal.local import local_thread
from staffroom.terminal.text import harmless
from staffroom.terminal.thread import Event, Standing
from staffroom.terminal.turn import Decision, Request, play

if TYPE_CHECKING:
    from staffroom.terminal.screen import Screen


def run(options: Namespace) -> int:
    if not (text := " ".join(options.text).strip()):
        raise BadInput("TEXT is empty. Write what you would like done.")
    # Starting makes few cycles and many objects, which the collector would otherwise go through again and again.
    gc.set_threshold(200_000)
    with at(Desk(language([HumanMessage(text)]))):
        return asyncio.run(_ask(options.graph, text))


async def _ask(graph: str, text: str) -> int:
    view = _Plain()
    async with local_thread(InMemorySaver(), graph, None) as thread:
        standing = await play(thread, text, view)
    if standing.pauses and view.on_terminal:
        view.note(say("The proposals that you left open were not carried out.", "未答复的操作均未执行。"))
    elif standing.pauses:
        view.answer(standing.text.removeprefix(standing.answer))
        view.note(
            say(
                "Nothing was done: this needs your approval. Run it on a terminal, or use `staffroom chat`.",
                "未执行任何操作：这需要你的批准。请在终端中运行，或使用 `staffroom chat`。",
            )
        )
    return int(standing.record.get("failed", False))


class _Plain:
    def __init__(self) -> None:
        self.on_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        self.gap = ""

    async def watch(self, events: AsyncIterator[Event]) -> None:
        async for _ in events:
            pass

    def catch_up(self, standing: Standing) -> None:
        """Nobody else has this thread."""

    saw = catch_up

    def answer(self, text: str) -> None:
        if sys.stdout.isatty():
            from rich.console import Console

            from staffroom.terminal.prose import Prose

            Console().print(Prose(text), new_line_start=bool(self.gap))
        else:
            sys.stdout.buffer.write(f"{self.gap}{harmless(readable(text))}\n".encode())
            sys.stdout.flush()
        self.gap = "\n"

    def note(self, text: str) -> None:
        print(text, file=sys.stderr)

    async def decide(self, requests: Sequence[Request], error: str) -> list[Decision] | None:
        return await self._screen.decide(requests, error) if self.on_terminal else None

    @cached_property
    def _screen(self) -> Screen:
        # Imported here, so that the first request does not wait for rich and prompt_toolkit.
        from rich.console import Console

        from staffroom.terminal.review import Review
        from staffroom.terminal.screen import Screen

        console = Console(stderr=True)
        return Screen(console, Review(console))
