"""The declaration of a team, and of an agent that works alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, get_type_hints

from langgraph.pregel import Pregel

from staffroom.engine.members.check import Check
from staffroom.engine.members.member import Budget, Member, check_name
from staffroom.engine.members.seat import Returns, Seat, Sees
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

    supervised: ClassVar[bool] = True
    """Whether a model makes its plans."""
    strict: ClassVar[bool] = False
    """Whether bad input raises, as a program would expect, or is answered, as a person would."""
    nests: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_name(self.name)
        self.plans_its_own_way = bool(self.prompt or self.model)
        self.prompt = self.prompt or f"You lead a team. Its field: {self.description}"
        seats = [member if isinstance(member, Seat) else Seat(member) for member in self.members]
        self.seats = [
            replace(seat, sees=seat.sees or self.sees, returns=seat.returns or self.returns) for seat in seats
        ]
        self.keys = frozenset(get_type_hints(self.state) if self.state else ()) - {"messages"}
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

    def specialists(self) -> list[Member]:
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
