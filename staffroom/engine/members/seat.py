"""A member's place in a team: what it is shown, and what comes back."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from langgraph.pregel import Pregel

from staffroom.engine.members.member import Member, check_name

Sees = Literal["task", "conversation"]
Returns = Literal["last_message", "full_history"]
State = dict[str, Any]


@dataclass
class Guest(Member):
    """Any compiled LangGraph agent as a member."""

    graph: Pregel
    description: str

    def __post_init__(self) -> None:
        if not isinstance(self.graph, Pregel) or self.graph.name == "LangGraph":
            raise ValueError("A member is an Agent, a Team, or a graph compiled with name=...")
        self.name = self.graph.get_name()
        check_name(self.name)
        self.context_schema = self.graph.context_schema
        self.description = self.description or self.name.replace("_", " ")

    def has_other_tools(self) -> bool:
        return True

    def __hash__(self) -> int:
        return id(self.graph)


@dataclass
class Seat:
    who: Member | Pregel
    description: str = ""
    """What a compiled graph is for. Agents and teams carry their own."""
    _: KW_ONLY
    sees: Sees | None = None
    returns: Returns | None = None
    reshape_input: Callable[[State, State], State] | None = None
    """Takes the member's input and the team's state, and returns the input to use."""
    reshape_output: Callable[[State], State] | None = None
    """Takes the member's output. Of what it returns, `messages` is the answer and the team's own keys are kept."""

    def __post_init__(self) -> None:
        if self.sees not in (None, "task", "conversation") or self.returns not in (
            None,
            "last_message",
            "full_history",
        ):
            raise ValueError("`sees` is 'task' or 'conversation', and `returns` is 'last_message' or 'full_history'.")
        self.member = self.who if isinstance(self.who, Member) else Guest(self.who, self.description)
