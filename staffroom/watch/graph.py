"""The graph that works through the queue, so that a server shows the work as runs. It does not read its messages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel import Pregel

from staffroom.bridge import in_thread
from staffroom.desk import Desk, at, say
from staffroom.engine.memory import facts
from staffroom.later import store, user
from staffroom.watch import state as stored
from staffroom.watch.state import Watch


class State(MessagesState):
    sorted: dict[str, int]


def build() -> Pregel:
    builder = StateGraph(State, input_schema=MessagesState)
    builder.add_sequence([("sort", _sort), ("draft", _draft)]).add_edge(START, "sort")
    return builder.compile(name="inbox_watch")


async def _sort(state: State) -> dict[str, Any]:
    from staffroom.watch import steps

    async with _at_work() as watch:
        return {"sorted": dict(await steps.sort()) if watch else {}}


async def _draft(state: State) -> dict[str, Any]:
    from staffroom.watch import steps

    async with _at_work() as watch:
        drafts = await steps.draft(watch) if watch else 0
        answer, know, ignore = (state["sorted"].get(kind, 0) for kind in ("answer", "know", "ignore"))
        text = say(
            f"Needs an answer: {answer}. Worth knowing: {know}. Ignored: {ignore}. Drafts: {drafts}.",
            f"需要回复 {answer} 封，值得一看 {know} 封，已忽略 {ignore} 封，草稿 {drafts} 份。",
        )
        if not (drafts or state["sorted"]):
            text = say(
                "No mail was sorted. This graph takes no requests: ask `supervisor` about watching and rules.",
                "没有分类任何邮件。这里不处理请求：如需关注收件箱或修改规则，请对 `supervisor` 说。",
            )
        return {"messages": [AIMessage(text)]}


@asynccontextmanager
async def _at_work() -> AsyncIterator[Watch | None]:
    """None if the inbox is not watched, or another run is at work on it."""
    turn = ExitStack()
    try:
        is_ours = await in_thread(turn.enter_context, store.database.alone("inbox-queue"))
        watch, place = await in_thread(_setting, await facts.stored())
        with at(place):
            yield watch if is_ours else None
    finally:
        await asyncio.shield(in_thread(turn.close))


def _setting(memory: dict[str, str]) -> tuple[Watch | None, Desk]:
    with store.transaction() as run:
        watch = stored.watch(run)
        place = user.desk_of(run, watch.language if watch else "")
    return watch, replace(place, preferences=memory or place.preferences)
