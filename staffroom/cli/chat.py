"""`staffroom chat`: a conversation on one thread, in this process or on a server."""

import asyncio
import shlex
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, suppress

from langchain_core.messages import HumanMessage
from prompt_toolkit import PromptSession
from prompt_toolkit.history import InMemoryHistory
from rich.console import Console

from staffroom.desk import Desk, at, say
from staffroom.engine.memory.thread import language
from staffroom.errors import StaffroomError
from staffroom.server import storage
from staffroom.speech import language_of_machine
from staffroom.terminal import waiting
from staffroom.terminal.keyboard import interruptible
from staffroom.terminal.local import local_thread
from staffroom.terminal.remote import remote_thread
from staffroom.terminal.review import Review
from staffroom.terminal.screen import Screen
from staffroom.terminal.thread import Standing, Thread


def run(options: Namespace) -> int:
    asyncio.run(_open(options))
    return 0


async def _open(options: Namespace) -> None:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        thread: Thread
        source: waiting.Source
        if options.url is not None:
            thread = remote = await enter(remote_thread(options.url, options.graph, options.thread))
            source = waiting.Remote(remote.client)
        else:
            saver = await enter(storage.checkpointer())
            thread, source = await enter(local_thread(saver, options.graph, options.thread)), waiting.Local(saver)
        command = ["staffroom", "chat", *(["--url", options.url] if options.url else [])]
        notices = waiting.Notices(source, Console(), thread.id, command)
        await _Chat(thread, await thread.standing(), notices).hold(shlex.join([*command, "--thread", thread.id]))


class _Chat:
    def __init__(self, thread: Thread, standing: Standing, notices: waiting.Notices) -> None:
        console, self.notices = notices.console, notices
        self.thread, self.earlier, self.screen = thread, standing, Screen(console, Review(console))
        self.screen.saw(standing)
        self.history = InMemoryHistory()
        self.said = [message for message in standing.messages if message.type == "human"]

    def desk(self) -> Desk:
        if self.said:
            return Desk(language(self.said))
        return Desk(language_of_machine())

    async def hold(self, again: str) -> None:
        self._greet()
        if self.earlier.waits:
            await self._turn(None)
        with suppress(EOFError):
            while True:
                with at(self.desk()):
                    await self.notices.tell()
                self.screen.console.line()
                with suppress(KeyboardInterrupt):
                    if text := (await self._message()).strip():
                        await self._turn(text)
        if self.said:
            with at(self.desk()):
                self.screen.note(say("To go on: ", "继续此对话：") + again)

    async def _message(self) -> str:
        if sys.stdin.isatty():
            return await PromptSession[str]([("bold", "> ")], history=self.history).prompt_async()
        self.screen.asked(line := input())  # noqa: ASYNC250 - nothing else runs between turns
        return line

    def _greet(self) -> None:
        with at(self.desk()):
            self.screen.note(
                say(
                    f"Thread {self.thread.id}\nCtrl-C cancels a turn · Ctrl-D leaves",
                    f"对话 {self.thread.id}\nCtrl-C 取消本轮 · Ctrl-D 退出",
                )
            )
        if self.said:
            self.screen.console.line()
            self.screen.asked(self.said[-1].text)
            self.screen.answer(self.earlier.answer)

    async def _turn(self, text: str | None) -> None:
        dismisses = text == waiting.DISMISS
        if text and not dismisses:
            self.said.append(HumanMessage(text))
        with at(self.desk()):
            try:
                await (self.notices.dismiss() if dismisses else self._play(text))
            except StaffroomError as error:
                self.screen.note(str(error), "red")

    async def _play(self, text: str | None) -> None:
        try:
            with interruptible():
                await self.screen.turn(self.thread, text)
        except KeyboardInterrupt:
            self.screen.cancelled(await self.thread.standing())
