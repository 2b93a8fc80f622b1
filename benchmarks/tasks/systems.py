"""A conversation between the simulated user and Staffroom or a peer, on the configured model."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Protocol

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.types import Command

from benchmarks.peers import stand_ins
from benchmarks.peers.rivals import Rivals
from benchmarks.peers.systems import shown
from benchmarks.peers.workload import BenchmarkError
from benchmarks.shipped import team
from benchmarks.tasks import sample, wording
from benchmarks.tasks.score import Card
from benchmarks.tasks.task import Turn
from graphs import report
from staffroom import Agent
from staffroom.bridge import in_thread
from staffroom.desk import Desk, at
from staffroom.errors import StaffroomError
from staffroom.models import clients
from staffroom.toolkit import Tool

_MOST_CARDS = 20
# Each model call and each round of tools is a step, so this is about Staffroom's own 40 calls.
_MOST_PEER_STEPS = 80
# The peers have no limit on a turn's time, and a slow model is not a wrong one.
_TURN_SECONDS = 86_400
_THREAD = {"configurable": {"thread_id": "task"}}


class User:
    """Decides on each proposal of one turn, as its task says."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.cards: list[Card] = []

    def decide(self, name: str, args: Mapping[str, Any], description: str) -> dict[str, Any]:
        self.cards.append(Card(name, description))
        if len(self.cards) > _MOST_CARDS:
            raise BenchmarkError(f"More than {_MOST_CARDS} actions were proposed in one turn.")
        if self.turn.edit and len(self.cards) == 1:
            return {"type": "edit", "edited_action": {"name": name, "args": {**args, **self.turn.edit}}}
        return {"type": self.turn.decision}


class System(Protocol):
    async def say(self, text: str, user: User) -> str:
        """Run one turn to its end, and return the answer."""


class Staffroom:
    def __init__(self, store: BaseStore, graph: str = "supervisor") -> None:
        patient = copy(report.team if graph == "report" else team)
        patient.budget = replace(patient.budget, seconds=_TURN_SECONDS)
        self.graph: Any = patient.compile(checkpointer=InMemorySaver(), store=store)

    async def say(self, text: str, user: User) -> str:
        state = await self.graph.ainvoke({"messages": [("user", text)]}, _THREAD)
        while pauses := state.get("__interrupt__"):
            requests = pauses[0].value["action_requests"]
            decisions = [user.decide(each["name"], each["args"], each["description"]) for each in requests]
            state = await self.graph.ainvoke(Command(resume={"decisions": decisions}), _THREAD)
        return state["messages"][-1].text


class Peer:
    """It has every real tool, look-ups included. The user decides inside each proposing call."""

    user: User

    def __init__(self, name: str, model: BaseChatModel) -> None:
        now = Desk().now()
        note = (
            f"It is {now:%H:%M} in the user's zone, {now.tzinfo}. Weeks start on Monday. The user is "
            f"{sample.named('me')}. A tool that proposes something shows it to the user, and carries it out if they "
            "approve, so do not ask for approval yourself."
        )
        rivals = Rivals(team, model, use=self._use, tools=_with_look_up, note=note)
        self.graph = getattr(rivals, name)(checkpointer=InMemorySaver())

    async def say(self, text: str, user: User) -> str:
        self.user = user
        with at(Desk(language="zh" if wording.is_chinese(text) else "en")):
            config = _THREAD | {"recursion_limit": _MOST_PEER_STEPS}
            state = await self.graph.ainvoke({"messages": [("user", text)]}, config)
        return shown(list(map(vars, state["messages"])))

    async def _use(self, tool: Tool, args: dict[str, Any]) -> str:
        try:
            result = await tool.run(args)
            outcome = result.for_model()
            if tool.act and (proposal := result.proposal):
                decision = self.user.decide(tool.name, proposal.args, f"{proposal.description}\n{result.caution}")
                if decision["type"] == "reject":
                    return "The user rejected this, so it was not done. Do not propose it again."
                if decision["type"] == "edit":
                    result = await tool.run(decision["edited_action"]["args"])
                receipt = await in_thread(tool.act, result.proposal or proposal)
                outcome = f"{result.for_model()}\nThe user chose to {decision['type']} it, and it is done. {receipt}"
        except StaffroomError as error:
            return f"Error: {error}"
        return "\n".join(filter(None, [outcome, result.caution, result.notice]))


def _with_look_up(agent: Agent) -> list[Tool]:
    return list({tool.name: tool for tool in [*stand_ins.tools(agent), agent.look_up] if tool}.values())


async def configured_model() -> BaseChatModel:
    """It raises a ServiceError that names the key to set, if there is none."""
    return await clients.client(clients.default_model())


async def start(name: str, store: BaseStore, graph: str = "supervisor") -> System:
    return Staffroom(store, graph) if name == "staffroom" else Peer(name, await configured_model())
