"""The declaration of a team, and of an agent that works alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, get_type_hints

from langgraph.pregel import Pregel

from staffroom.engine.members.check import Check
from staffroom.engine.members.member import Budget, Member, check_name
from staffroom.engine.members.response_format import KEY, Formats, declared
from staffroom.engine.members.seat import Guest, Returns, Seat, Sees
from staffroom.engine.state import State, Step, Turn
from staffroom.models.clients import Model

NODES = ("intake", "plan", "schedule", "answer", "approval", "summarise")
_RESERVED = ("supervisor", "approval", "summarise")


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
    budget: Budget = Budget()  # noqa: RUF009
    response_format: Any = None
    """A Pydantic model, a dataclass, a TypedDict or a JSON schema for the team's `structured_response`."""
    context_schema: type | None = None
    """The fields of a run's context that its members' tools read."""

    supervised: ClassVar[bool] = True
    """Whether a model makes its plans."""
    strict: ClassVar[bool] = False
    """Whether bad input raises, as a program would expect, or is answered, as a person would."""
    nests: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_name(self.name)
        self.format = declared(self.response_format, self.name)
        self.plans_its_own_way = bool(self.prompt or self.model)
        self.prompt = self.prompt or f"You lead a team. Its field: {self.description}"
        seats = [member if isinstance(member, Seat) else Seat(member) for member in self.members]
        self.seats = [
            replace(seat, sees=seat.sees or self.sees, returns=seat.returns or self.returns) for seat in seats
        ]
        self.keys = frozenset(get_type_hints(self.state) if self.state else ()) - {"messages", KEY}
        if not self.seats:
            raise ValueError(f"{self.name} has no members.")
        if taken := self.keys & {"report", *get_type_hints(State)}:
            raise ValueError(f"{self.name}: the state key {min(taken)!r} is the engine's own.")
        named: dict[str, Member] = {}
        for member in list(self.everyone())[1:]:
            if isinstance(member, Team) and not member.nests:
                raise ValueError(f"{member.name} is a swarm, whose peers speak to the user, so it cannot be a member.")
            if member.name in _RESERVED or named.setdefault(member.name, member) != member:
                raise ValueError(f"{self.name}: the name {member.name!r} is already in use.")
        self.approvable()

    def everyone(self) -> Iterator[Member]:
        yield self
        for seat in self.seats:
            yield from seat.member.everyone()

    def formats(self) -> Formats:
        return {**super().formats(), **{id: one for seat in self.seats for id, one in seat.member.formats().items()}}

    @cached_property
    def gives_objects(self) -> bool:
        """Whether its runs have a `structured_response`."""
        guests = (member.graph for member in self.everyone() if isinstance(member, Guest))
        declares = self.state and KEY in get_type_hints(self.state)
        return bool(self.formats() or declares or any(KEY in graph.channels for graph in guests))

    def context_for(self, name: str) -> type | None:
        seat = self.seat_of(name)
        return (seat.member.context_for(name) if seat else None) or self.context_schema

    def specialists(self) -> list[Member]:
        if self.format:
            # A handoff straight to one of its members would pass its format by.
            return [self]
        return list({one.name: one for seat in self.seats for one in seat.member.specialists()}.values())

    def seat_of(self, name: str) -> Seat | None:
        """The seat of the member with that name, or of the team that holds it."""
        direct = (seat for seat in self.seats if seat.member.name == name)
        above = (seat for seat in self.seats if seat.member.named(name))
        return next(direct, None) or next(above, None)

    def check_its_check(self) -> None:
        """Only once it is seated is it known who its peers are."""
        check = self.check
        if check and not check.tools and not any(peer.named(check.by) for peer in (self, *self.other_peers)):
            raise ValueError(f"{self.name}: its check names {check.by!r}, which is not a member.")

    def node_of(self, member: Member) -> str:
        return f"{member.name}_member" if member.name in NODES else member.name

    def request(self, state: Mapping[str, Any]) -> str:
        """What a run that brings no message is taken to ask."""
        return ""

    def open(self, turn: Turn, request: str, state: Mapping[str, Any], scope: str) -> None:
        """Give the turn its steps where they are known without asking a model. `scope` goes before their ids."""
        turn["supervised"] = turn["wants_plan"] = True


class Solo(Team):
    """One agent that speaks to the user itself, with no supervisor's call before it."""

    supervised = False

    def __init__(self, agent: Member) -> None:
        super().__init__(
            agent.name, agent.description, [agent], sees="conversation", prompt=agent.prompt or "", model=agent.model
        )

    def open(self, turn: Turn, request: str, state: Mapping[str, Any], scope: str) -> None:
        turn["steps"].append(Step(id=self.name, purpose="fixed", member=self.name, task=request, after=[]))
