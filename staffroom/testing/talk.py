"""One conversation with a team, in this process."""

from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.types import Command

from staffroom.engine.members.response_format import KEY
from staffroom.engine.memory.thread import record
from staffroom.testing.script import Call, Script


def decide(*decisions: str | dict[str, Any]) -> dict[str, Any]:
    """One decision for each proposal: "approve", "reject" or an `edit`."""
    return {"decisions": [{"type": one} if isinstance(one, str) else one for one in decisions]}


def edit(name: str, args: dict[str, Any]) -> dict[str, Any]:
    return {"type": "edit", "edited_action": {"name": name, "args": args}}


class Talk:
    def __init__(
        self, declared: Any, store: BaseStore | None = None, context: Any = None, model: Script | None = None
    ) -> None:
        """`declared` is an Agent, a Team, a Tasks or a Swarm. `context` goes with every run."""
        if not hasattr(declared, "compile"):
            raise TypeError("Give the declaration, such as `supervisor.team`, and not its compiled graph.")
        self.graph = declared.compile(checkpointer=InMemorySaver(), store=store)
        self.config: RunnableConfig = {"configurable": {"thread_id": str(uuid4())}}
        self.context, self.model = context, model or Script()
        self.state: dict[str, Any] = {}

    def say(self, text: str, **options: Any) -> str:
        return self.run({"messages": [("user", text)]}, **options)

    def approve(self) -> str:
        return self._decide_all("approve")

    def reject(self) -> str:
        return self._decide_all("reject")

    def _decide_all(self, decision: str) -> str:
        if not self.pause:
            raise AssertionError(f"Nothing is waiting, so there is nothing to {decision}.")
        return self.resume(decide(*[decision] * len(self.proposals)))

    def resume(self, answer: Any) -> str:
        return self.run(Command(resume=answer))

    def run(self, given: Any, **options: Any) -> str:
        """Any input that the graph takes. The answer is returned."""
        self.state = self.graph.invoke(given, self.config, **{"context": self.context, **options})
        self.model.raise_complaints()
        return self.state["messages"][-1].text

    @property
    def pause(self) -> Any:
        pauses = self.state.get("__interrupt__", [])
        assert len(pauses) <= 1
        return pauses[0].value if pauses else None

    @property
    def proposals(self) -> list[Call]:
        return [(one["name"], one["args"]) for one in self.pause["action_requests"]] if self.pause else []

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The last turn's steps, each with its `member`, `task`, `after`, `status`, `text` and `tools`."""
        return record(self.state["messages"][-1]).get("steps", [])

    @property
    def plan(self) -> list[str]:
        return [step["member"] for step in self.steps]

    @property
    def calls(self) -> list[Call]:
        return [(made["name"], made["args"]) for step in self.steps for made in step["tools"]]

    @property
    def structured_response(self) -> Any:
        return self.state.get(KEY)
