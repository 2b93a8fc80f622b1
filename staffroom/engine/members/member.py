"""What a team needs to know of any member, be it an agent, a team or somebody else's graph."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from staffroom.engine.members.response_format import Formats, ResponseFormat
from staffroom.models.clients import Model
from staffroom.toolkit import Tool


class Member:
    name: str
    description: str
    prompt: str | None = None
    model: Model | None = None
    look_up: Tool | None = None
    cites: bool = False
    preferences: bool = True
    format: ResponseFormat | None = None
    context_schema: type | None = None
    from_home: bool = False
    """A file in the user's home folder declared it, so a scripted test leaves it out."""
    other_peers: Sequence[Member] = ()
    """In a swarm, those to whom it can hand the conversation."""

    def everyone(self) -> Iterator[Member]:
        """This member and all beneath it."""
        yield self

    def specialists(self) -> list[Member]:
        return [self]

    def formats(self) -> Formats:
        """Those in which it, or any member beneath it, may answer."""
        return {self.format.id: self.format} if self.format else {}

    def context_for(self, name: str) -> type | None:
        """The context schema that is nearest to the member with that name."""
        return self.context_schema

    def own_tools(self) -> list[Tool]:
        return []

    def has_other_tools(self) -> bool:
        """Whether it may use tools of which the engine knows nothing."""
        return False

    def approvable(self) -> dict[str, Tool]:
        """The tools, held here or beneath, whose calls can come before the user."""
        found: dict[str, Tool] = {}
        for tool in (tool for member in self.everyone() for tool in member.own_tools() if tool.act or tool.sends_out):
            if found.setdefault(tool.name, tool) != tool:
                raise ValueError(f"Two different proposing tools are both named {tool.name!r}.")
        return found

    def named(self, name: str) -> Member | None:
        # An agent that works alone has its team's name, and comes after it.
        return next((member for member in reversed([*self.everyone()]) if member.name == name), None)


@dataclass(frozen=True)
class Budget:
    """For one turn, all members together. Time spent waiting for the user does not count."""

    calls: int = 40
    seconds: float = 600
    tool_calls: int = 60


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,51}", name):
        raise ValueError(f"{name!r} cannot name a member: use up to 52 ASCII letters, digits, _ and -.")
