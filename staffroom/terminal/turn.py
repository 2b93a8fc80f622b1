"""One turn: runs and pauses in alternation, until the answer is whole or the user leaves a question open."""

from asyncio import CancelledError
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.replies import yes_or_no
from staffroom.terminal.thread import Event, Standing, Thread

Decision = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """One action that waits for a decision."""

    name: str
    args: dict[str, Any]
    description: str
    allowed: Sequence[str]
    schema: Mapping[str, Any]
    again: bool = False
    """The last answer could not be used, so this is asked once more."""


Answerer = Callable[[Sequence[Request]], Awaitable[list[Decision] | None]]
"""Decides on the requests that have just been shown. None leaves the whole pause open, with nothing done."""


class View(Protocol):
    async def watch(self, events: AsyncIterator[Event]) -> None: ...

    def catch_up(self, standing: Standing) -> None:
        """Shows the turns that were made elsewhere since it last saw the thread."""

    def saw(self, standing: Standing) -> None: ...

    def answer(self, text: str) -> None: ...

    def note(self, text: str) -> None: ...

    async def decide(self, requests: Sequence[Request], error: str) -> list[Decision] | None: ...


async def play(thread: Thread, text: str | None, view: View) -> Standing:
    """Without `text`, it takes up the pause that the thread waits at."""

    def waiting() -> None:
        view.note(say("Waiting for a turn that runs elsewhere on this thread.", "此对话正在别处运行，等待其结束。"))

    async with thread.held(waiting):
        standing = await thread.standing()
        view.catch_up(standing)
        # The graph would take a plain yes as approval, even of proposals that were never shown here.
        if text is not None and not (standing.waits and yes_or_no(text) is not None):
            standing = await _run(thread, view, input={"messages": [{"role": "user", "content": text}]})
            shown = ""
        else:
            shown = standing.answer
            if standing.waits and not standing.pauses:
                standing = await _run(thread, view)
    while True:
        if new := _unseen(standing.answer, shown):
            view.answer(new)
        shown = standing.answer
        if not standing.pauses:
            return standing
        # By id, so that a decision never lands on a later pause that another client has brought about.
        resume = {}
        for id, pause in standing.pauses.items():
            if (decisions := await view.decide(_requests(pause), pause.get("error", ""))) is None:
                return standing
            resume[id] = {"decisions": decisions}
        async with thread.held(waiting):
            before, standing = standing, await thread.standing()
            if standing.pauses.keys() != resume.keys():
                view.note(
                    say(
                        "These proposals were answered elsewhere meanwhile, so your answer was not used.",
                        "这些操作已在别处处理，你的答复没有被采用。",
                    )
                )
                if standing.messages[-1].id != before.messages[-1].id:
                    view.catch_up(standing)
                    shown = standing.answer
                continue
            try:
                standing = await _run(thread, view, resume=resume)
            except CancelledError, ServiceError:
                view.note(say("What you approved may already have been done.", "你批准的操作可能已经执行。"))
                raise


async def _run(thread: Thread, view: View, **given: Any) -> Standing:
    async with aclosing(thread.run(**given)) as events:
        await view.watch(events)
    view.saw(standing := await thread.standing())
    if not standing.text and not standing.pauses:
        raise ServiceError(say("The run ended without an answer.", "运行已结束，但没有给出回答。"))
    return standing


def _requests(pause: Any) -> list[Request]:
    match pause:
        case {"action_requests": actions, "review_configs": configs}:
            reviews = {config["action_name"]: config for config in configs}
            return [
                Request(
                    action["name"],
                    action["args"],
                    action.get("description", ""),
                    reviews[action["name"]]["allowed_decisions"],
                    reviews[action["name"]].get("args_schema", {}),
                    again=bool(pause.get("error")),
                )
                for action in actions
            ]
    raise ServiceError(f"The graph paused for something other than an approval: {pause!r}. Answer it in Studio.")


def _unseen(text: str, shown: str) -> str:
    """A proposal that is made again adds text in the middle of the answer, so cutting off a prefix is not enough."""
    if not shown:
        return text.strip()
    seen, kept = Counter(_blocks(shown)), []
    for block in _blocks(text):
        seen[block] -= 1
        if seen[block] < 0:
            kept.append(block)
    return "\n\n".join(kept)


def _blocks(text: str) -> Iterator[str]:
    # Imported here: most runs of `staffroom ask` never get this far.
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    starts = [token.map[0] for token in MarkdownIt().parse(text) if token.map and _begins_a_block(token)]
    return filter(None, ("\n".join(lines[a:b]).rstrip() for a, b in pairwise([0, *starts, len(lines)])))


def _begins_a_block(token: Any) -> bool:
    """Receipts are one list, which grows from pause to pause, so each item counts alone."""
    return token.level == 0 or (token.level == 1 and token.type == "list_item_open")
