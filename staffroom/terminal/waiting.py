"""Tells a chat what waits: due reminders, briefs, and approvals on other threads."""

import shlex
from typing import Any, Protocol

import httpx
from rich.console import Console

from staffroom.bridge import in_thread
from staffroom.desk import desk, say
from staffroom.engine.memory import facts
from staffroom.errors import ServiceError, StaffroomError
from staffroom.later import due, overview, paused, presence
from staffroom.markdown import plain
from staffroom.server import storage
from staffroom.terminal.prose import Prose
from staffroom.terminal.text import one_line

DISMISS = "/dismiss"
_MOST_SHOWN = 10


class Source(Protocol):
    async def read(self) -> dict[str, Any]:
        """What the server's `/later` gives."""

    async def dismiss(self, ids: list[str]) -> None: ...


class Local:
    def __init__(self, saver: storage.Saver) -> None:
        self.saver = saver

    async def read(self) -> dict[str, Any]:
        # No server may be running, and a reminder must still come, in the user's zone.
        if not await in_thread(presence.is_served):
            async with storage.store() as memory:
                items = await in_thread(memory.search, facts.NAMESPACE, limit=facts.MAX_FACTS)
            await in_thread(due.follow_user, {item.key: str(item.value.get("value", "")) for item in items})
        await in_thread(due.fire)
        approvals = [overview.approval(each.thread, "", each.pauses) for each in await paused.threads(self.saver)]
        return await in_thread(overview.read, desk().language, approvals)

    async def dismiss(self, ids: list[str]) -> None:
        await in_thread(overview.dismiss, ids)


class Remote:
    def __init__(self, client: Any) -> None:
        self.http = client.http

    async def read(self) -> dict[str, Any]:
        try:
            return await self.http.get("/later", params={"language": desk().language})
        except httpx.HTTPStatusError as error:
            # Any LangGraph server can be chatted with, and only ours has this route.
            if error.response.status_code == 404:
                return {"approvals": [], "waiting": []}
            raise

    async def dismiss(self, ids: list[str]) -> None:
        await self.http.post("/later/dismiss", json={"ids": ids})


class Notices:
    """Each thing is told once in a chat."""

    def __init__(self, source: Source, console: Console, thread: str, command: list[str]) -> None:
        """`command` opens a chat on the same server."""
        self.source, self.console, self.command = source, console, command
        self.threads, self.items = {thread}, list[str]()

    async def tell(self) -> None:
        try:
            found = await self.source.read()
        except (StaffroomError, httpx.HTTPError) as error:
            return self._note(say("What waits could not be read: ", "无法读取待处理事项：") + str(error))
        approvals = [one for one in found["approvals"] if one["thread"] not in self.threads]
        items = [one for one in found["waiting"] if one["id"] not in self.items]
        if not (approvals or items):
            return
        self.threads |= {one["thread"] for one in approvals}
        self.items += [one["id"] for one in items[:_MOST_SHOWN]]
        self.console.line()
        self.console.print(say("Waiting for you", "等你处理"), style="bold yellow")
        for one in approvals[:_MOST_SHOWN]:
            gist = "; ".join(text.strip().partition("\n")[0] for text in one["proposals"])
            self._show(say("In another thread: ", "在另一个对话中：") + gist)
            self._note(say("To decide: ", "前往处理：") + shlex.join([*self.command, "--thread", one["thread"]]))
        for one in items[:_MOST_SHOWN]:
            self._show(_item(one))
        if more := len(approvals[_MOST_SHOWN:]) + len(items[_MOST_SHOWN:]):
            self._note(say(f"And {more} more.", f"另有 {more} 项。"))
        if items:
            self._note(say(f"Type {DISMISS} to clear the above.", f"输入 {DISMISS} 可清除以上内容。"))

    async def dismiss(self) -> None:
        """Only what this chat has shown. An approval waits until it is answered."""
        try:
            await self.source.dismiss(self.items)
        except httpx.HTTPError as error:
            raise ServiceError(one_line(f"Nothing was dismissed: {error}")) from None
        self._note(say(f"Dismissed: {len(self.items)}.", f"已清除 {len(self.items)} 项。"))
        self.items = []

    def _show(self, markdown: str) -> None:
        self.console.line()
        self.console.print(Prose(markdown))

    def _note(self, text: str) -> None:
        self.console.print(one_line(text), style="dim", markup=False, highlight=False, soft_wrap=True)


def _item(one: dict[str, Any]) -> str:
    head = [f"**{plain(one['title'])}**", one["when"], say("late", "已延误") if one["late"] else ""]
    return "\n\n".join(filter(None, [" · ".join(filter(None, head)), one["body"], plain(one["push_fault"])]))
