"""Starts any of the systems, holds a conversation with it, and checks that it left nothing out."""

import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from benchmarks.peers import marks, prompts
from benchmarks.peers.ideal import text_of
from benchmarks.peers.rivals import Rivals, modelled
from benchmarks.peers.workload import BenchmarkError, Turn
from staffroom import Team

SYSTEMS = (
    "staffroom",
    "supervisor_nested",
    "supervisor_flat",
    "tools_nested",
    "tools_flat",
    "swarm",
    "openai_agents",
    "one_agent",
    "swarm_direct",
    "one_agent_direct",
)


class Chat(Protocol):
    shown: str
    """All that the last turn left for the user to read."""

    def say(self, text: str) -> AsyncIterator[str]:
        """Run one turn, and yield text as a client would get it."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    first_token: float


class GraphChat:
    def __init__(self, graph: Any) -> None:
        self.graph, self.shown = graph, ""
        self.config = {"configurable": {"thread_id": str(uuid4())}}

    async def say(self, text: str) -> AsyncIterator[str]:
        given: Any = {"messages": [("user", text)]}
        while given:
            run = self.graph.astream(given, self.config, stream_mode=["messages", "values"], subgraphs=True)
            given = None
            async for path, mode, part in run:
                if mode == "messages":
                    yield for_user(vars(part[0]))
                elif mode == "values" and not path and "__interrupt__" in part:
                    given = Command(resume=approval(part["__interrupt__"][0].value))
                elif mode == "values" and not path:
                    messages = part["messages"]
        self.shown = shown(list(map(vars, messages)))


def approval(request: Mapping[str, Any]) -> dict[str, Any]:
    return {"decisions": [{"type": "approve"} for _ in request["action_requests"]]}


def shown(messages: Sequence[Mapping[str, Any]]) -> str:
    asked = max(place for place, message in enumerate(messages) if message["type"] == "human")
    return "\n".join(filter(None, map(for_user, messages[asked:])))


def for_user(message: Mapping[str, Any]) -> str:
    """A model's text, or the wording of a tool that returns directly."""
    if message["type"] in ("ai", "AIMessageChunk"):
        return text_of(message)
    return message["artifact"] if isinstance(message.get("artifact"), str) else ""


def start(
    system: str, team: Team, url: str, first_agent: str = prompts.FRONT_DESK, checkpointer: Any = None
) -> Callable[[], Chat]:
    """Build a system on the model at `url`. What comes back opens a new conversation with it."""
    url, checkpointer = f"{url}/{system}", checkpointer or InMemorySaver()
    if system == "openai_agents":
        try:
            from benchmarks.peers import openai_agents
        except ModuleNotFoundError as error:
            raise BenchmarkError(f"{error}. Install the package with its `bench` extra.") from None
        agent = openai_agents.build(team, url, first_agent)
        return lambda: openai_agents.Chat(agent)
    if system == "staffroom":
        os.environ["DEEPSEEK_API_BASE"] = url
        graph = team.compile(checkpointer=checkpointer, store=InMemoryStore())
    else:
        graph = getattr(Rivals(team, modelled(url), first_agent), system)(checkpointer=checkpointer)
    return lambda: GraphChat(graph)


def words(turn: Turn) -> str:
    return f"{turn.user} turn_{turn.id}"


async def play(chat: Chat, turn: Turn, ran: Counter[int] | None) -> Timing:
    """`ran` counts each tool call. It is None where the tools run in another process."""
    owed = {step.id for step in turn.steps if step.owed}
    began, first = time.perf_counter(), None
    async for text in chat.say(words(turn)):
        if first is None and owed & marks.read(text)["said"]:
            first = time.perf_counter() - began
    seconds = time.perf_counter() - began
    for call in (call for step in turn.steps for call in step.calls):
        if ran is not None and ran[call.id] != 1:
            raise BenchmarkError(f"In {turn.where}, {call.tool} ran {ran[call.id]} times. {chat.shown[-300:]}")
    check_answer(turn, chat.shown)
    return Timing(seconds, first or seconds)


def check_answer(turn: Turn, text: str) -> None:
    said = marks.read(text)["said"]
    if skipped := [step for step in turn.steps if step.owed and step.id not in said]:
        raise BenchmarkError(f"In {turn.where}, the answer of {skipped[0].agent} was skipped. {text[-300:]}")
    if said - {step.id for step in turn.steps}:
        raise BenchmarkError(f"In {turn.where}, the answer holds part of another turn's.")
