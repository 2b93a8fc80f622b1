"""Shows turns on a terminal: the live tree, the answer, the approval cards and the closing figures."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.messages import HumanMessage
from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from staffroom.desk import Desk, at, say
from staffroom.engine.memory.thread import language
from staffroom.markdown import block
from staffroom.terminal.keyboard import interruptible
from staffroom.terminal.local import LocalThread
from staffroom.terminal.progress import Progress
from staffroom.terminal.prose import Prose
from staffroom.terminal.text import harmless, one_line
from staffroom.terminal.thread import Event, Standing, Thread
from staffroom.terminal.turn import Answerer, Decision, Request, play


class Screen:
    def __init__(self, console: Console, answerer: Answerer) -> None:
        self.console, self.answerer = console, answerer
        self.seconds = 0.0
        self.seen: set[str | None] = set()

    async def turn(self, thread: Thread, text: str | None) -> Standing:
        self.seconds = 0
        standing = await play(thread, text, self)
        if standing.pauses:
            self.note(say("These proposals still wait, and none was carried out.", "这些操作仍待批准，均未执行。"))
        self.note(_figures(standing, self.seconds))
        return standing

    async def watch(self, events: AsyncIterator[Event]) -> None:
        progress = Progress()
        try:
            with Live(progress, console=self.console, transient=True, refresh_per_second=10):
                async for event in events:
                    progress.take(event)
        finally:
            self.seconds += time.monotonic() - progress.started
            if progress.plan:
                self.console.print(progress.tree())
                self.console.line()

    def cancelled(self, standing: Standing) -> None:
        if standing.finished:
            self.answer(standing.finished)
            self.note(
                say(
                    "Cancelled. This much was finished; “go on” does the rest.",
                    "已取消。以上是已完成的部分，输入“继续”可完成其余部分。",
                )
            )
        else:
            self.note(say("Cancelled. The thread is kept.", "已取消本轮，对话仍然保留。"))

    def saw(self, standing: Standing) -> None:
        self.seen = {message.id for message in standing.messages}

    def catch_up(self, standing: Standing) -> None:
        unseen = [message for message in standing.spoken if message.id not in self.seen]
        # A question with no answer may be this terminal's own, from a turn that was cancelled.
        if any(message.type == "ai" for message in unseen):
            self.note(say("Meanwhile, elsewhere on this thread:", "在此期间，此对话在别处有新内容："))
            for message in unseen:
                if message.type == "human":
                    self.asked(message.text)
                else:
                    self.answer(standing.answer if message is standing.messages[-1] else message.text)
        self.saw(standing)

    def asked(self, text: str) -> None:
        self.console.print(Text.assemble(("> ", "bold"), harmless(text)))

    def answer(self, text: str) -> None:
        self.console.print(Prose(text))
        self.console.line()

    def note(self, text: str, style: str = "dim") -> None:
        # The terminal does the wrapping, so that a command in a note can be copied whole.
        self.console.print(Text(harmless(text), style), soft_wrap=True)

    async def decide(self, requests: Sequence[Request], error: str) -> list[Decision] | None:
        for place, request in enumerate(requests, 1):
            count = f" {place}/{len(requests)}" if len(requests) > 1 else ""
            title = Text(say("Needs your approval", "需要你的批准") + count)
            body = request.description or block(json.dumps(request.args, ensure_ascii=False, indent=2))
            # Our own descriptions begin by saying what would be done.
            if not body.startswith("**"):
                title.append(f": {one_line(request.name)}")
            self.console.print(Panel(Prose(body), title=title, title_align="left", border_style="yellow"))
        if error:
            self.note(error, "red")
        decisions = await self.answerer(requests)
        self.console.line()
        return decisions


def _figures(standing: Standing, measured: float) -> str:
    match standing.record:
        case {"seconds": seconds, "model_calls": calls, "tokens": tokens}:
            return say(
                f"{seconds:.1f} s · {calls} model call{'s' * (calls != 1)}" + f" · {tokens:,} tokens" * bool(tokens),
                f"{seconds:.1f} 秒 · {calls} 次模型调用" + f" · {tokens:,} 词元" * bool(tokens),
            )
    return say(f"{measured:.1f} s", f"{measured:.1f} 秒")


async def play_turn(graph: Any, config: Any, text: str, answerer: Answerer, console: Console | None = None) -> Standing:
    """Show one turn of a graph that has a checkpointer. Ctrl-C cancels it and raises KeyboardInterrupt."""
    with at(Desk(language([HumanMessage(text)]))), interruptible():
        screen, thread = Screen(console or Console(), answerer), LocalThread(graph, config)
        screen.saw(await thread.standing())
        return await screen.turn(thread, text)
