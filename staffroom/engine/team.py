"""The declaration of a team, and the one place where langgraph-supervisor builds its graph."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, get_type_hints

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.warnings import LangGraphDeprecatedSinceV10
from langgraph_supervisor import create_supervisor
from typing_extensions import TypedDict

from staffroom.engine import lead, supervisor
from staffroom.engine.checks import Check
from staffroom.engine.context import context_schema
from staffroom.engine.handoffs import fresh_id
from staffroom.engine.member import Member, check_name, node
from staffroom.engine.records import Conversation, Job, Step, TeamState, Turn, new_turn
from staffroom.engine.seat import Returns, Seat, Sees
from staffroom.engine.summary import add_summary
from staffroom.models.clients import Model
from staffroom.toolkit import Tool

_NODES = (supervisor.NAME, supervisor.LEAVE, lead.APPROVAL, "summarise")


@dataclass(frozen=True)
class Budget:
    """For one turn, all members together. Time spent waiting for the user does not count."""

    calls: int = 40
    seconds: float = 600


@dataclass(eq=False)
class Team(Member):
    name: str
    description: str
    members: Sequence[Member | Seat | Pregel]
    _: KW_ONLY
    prompt: str = ""
    model: Model | None = None
    sees: Sees = "task"
    returns: Returns = "last_message"
    state: type | None = None
    """A TypedDict of the team's own state keys, for its seats' reshaping functions."""
    check: Check | None = None
    budget: Budget = Budget()

    strict: ClassVar[bool] = False
    """Whether bad input raises, as a program would expect, or is answered, as a person would."""

    def __post_init__(self) -> None:
        check_name(self.name)
        self.prompt = self.prompt or f"You lead a team. Its field: {self.description}"
        seats = [member if isinstance(member, Seat) else Seat(member) for member in self.members]
        self.seats = [
            replace(seat, sees=seat.sees or self.sees, returns=seat.returns or self.returns) for seat in seats
        ]
        self.keys = frozenset(get_type_hints(self.state) if self.state else ())
        if not self.seats:
            raise ValueError(f"{self.name} has no members.")
        if taken := self.keys & (get_type_hints(TeamState).keys() - {"messages"}):
            raise ValueError(f"{self.name}: the state key {min(taken)!r} is the engine's own.")
        self.keys -= {"messages"}
        named: dict[str, Member] = {}
        for member in list(self.everyone())[1:]:
            if member.name in _NODES or named.setdefault(member.name, member) != member:
                raise ValueError(f"{self.name}: the name {member.name!r} is already in use.")
        self.actions()

    def everyone(self) -> Iterator[Member]:
        yield self
        for seat in self.seats:
            yield from seat.member.everyone()

    def specialists(self) -> list[Member]:
        return list({one.name: one for seat in self.seats for one in seat.member.specialists()}.values())

    def actions(self) -> dict[str, Tool]:
        return all_actions([seat.member for seat in self.seats])

    def needs_conversation(self) -> bool:
        return any(seat.sees == "conversation" or seat.member.needs_conversation() for seat in self.seats)

    def seat_of(self, name: str) -> Seat | None:
        """The seat of the member with that name, or of the team that holds it."""
        direct = (seat for seat in self.seats if seat.member.name == name)
        above = (seat for seat in self.seats if any(member.name == name for member in seat.member.everyone()))
        return next(direct, None) or next(above, None)

    def request(self, state: Mapping[str, Any]) -> str:
        """What a run that brings no message is taken to ask."""
        return ""

    def open(self, turn: Turn, state: Mapping[str, Any]) -> None:
        """Give the turn its steps where they are known without asking a model."""

    def plans(self, turn: Turn) -> bool:
        """A team that only passed a task on leaves a failure to the supervisor that planned it."""
        return not (turn["steps"] and turn["steps"][0]["id"] == turn["heard"])

    def take_job(self, job: Job, state: Mapping[str, Any]) -> Turn:
        step = job["step"]
        turn = new_turn(job["scene"], step["id"], job["calls"], job["seconds"])
        if step["member"] != self.name:
            turn["steps"] = [step | {"after": [], "relayed": True, "review": False}]
            turn["steps"][0].pop("call_id", None)
        else:
            self.open(turn, state)
        return turn

    def builder(self, leads: bool, others: Sequence[Member] = (), base: type = TeamState) -> StateGraph:
        if self.check and not any(m.name == self.check.by for peer in (self, *others) for m in peer.everyone()):
            raise ValueError(f"{self.name}: its check names {self.check.by!r}, which is not a member.")
        hooks: Any = supervisor.Supervisor(self, leads, others)
        runners: Any = [seat.runner(self.keys) for seat in self.seats]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LangGraphDeprecatedSinceV10)
            builder = create_supervisor(
                runners,
                model=hooks,
                tools=hooks.planner.tools,
                pre_model_hook=node(hooks.before_model),
                post_model_hook=node(hooks.after_model),
                state_schema=self.schema(base),
                # Each seat has already chosen what comes back.
                output_mode="full_history",
                # DeepSeek refuses tool calls that the client made up.
                add_handoff_back_messages=False,
                supervisor_name=supervisor.NAME,
            )
        planner: Any = builder.nodes[supervisor.NAME]
        # It never pauses, and its checkpoints would copy the whole conversation five more times a turn.
        planner.runnable.checkpointer = False
        planner.runnable = planner.runnable.with_config(metadata={"step": supervisor.NAME} if leads else {})
        beyond = [supervisor.LEAVE] if others else [lead.APPROVAL] if leads and self.actions() else []
        planner.ends = (*(seat.member.name for seat in self.seats), *beyond, *([] if others else ["__end__"]))
        return builder

    def schema(self, base: type) -> Any:
        fields = {
            **get_type_hints(self.state or base, include_extras=True),
            **get_type_hints(base, include_extras=True),
        }
        return TypedDict(base.__name__, fields)  # type: ignore[operator]

    @cached_property
    def graph(self) -> Pregel:
        return self.builder(leads=False).compile(name=self.name)

    def compile(self, **options: Any) -> Pregel:
        """The team as the outermost graph. It takes `checkpointer` and `store`, which then serve every member."""
        builder = self.builder(leads=True)
        if actions := self.actions():
            lead.add_approval(builder, actions, lambda state: supervisor.NAME, [supervisor.NAME])
        return outermost(builder, self, self.schema(Conversation), options)


def outermost(builder: StateGraph[Any, Any, Any, Any], top: Member, public: Any, options: dict[str, Any]) -> Pregel:
    add_summary(builder, top)
    # Callers give and get the conversation and the team's own keys; the engine's records are not theirs to set.
    builder.schemas[public] = {key: builder.channels[key] for key in get_type_hints(public)}
    builder.input_schema = builder.output_schema = public
    builder.context_schema = context_schema(top.everyone())
    return builder.compile(name=top.name, **options)


def all_actions(members: Sequence[Member]) -> dict[str, Tool]:
    actions: dict[str, Tool] = {}
    for member in members:
        for name, tool in member.actions().items():
            if actions.setdefault(name, tool) != tool:
                raise ValueError(f"Two different proposing tools are both named {name!r}.")
    return actions


class Solo(Team):
    """One agent that speaks to the user itself, with no supervisor's call before it."""

    @classmethod
    def of(cls, agent: Member) -> "Solo":
        return cls(
            agent.name, agent.description, [agent], sees="conversation", prompt=agent.prompt or "", model=agent.model
        )

    def open(self, turn: Turn, state: Mapping[str, Any]) -> None:
        task = turn.pop("handover", "") or turn["scene"]["request"]
        done = [step["id"] for step in turn["steps"] if step["report"]["status"] in ("done", "moved")]
        id = fresh_id(self.name, turn["steps"])
        turn["steps"].append(Step(id=id, member=self.name, task=task, after=done))

    def plans(self, turn: Turn) -> bool:
        return False
