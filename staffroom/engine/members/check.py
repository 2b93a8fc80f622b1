"""The declaration of a team's check on what its models write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from staffroom.toolkit import Tool


@dataclass(frozen=True)
class Check:
    find: Callable[[str, Sequence[str], str], list[str]]
    """Takes an answer, the texts that it may rest on and the user's words. Returns the passages at fault."""
    by: str
    """The specialist that corrects a faulty answer."""
    instruction: str
    members: bool = True
    """False checks only what supervisors write."""
    tools: Sequence[Tool] = ()
    """In a graph that lacks `by`, the answer's author corrects it with these."""

    @property
    def name(self) -> str:
        return f"{self.by}: {self.instruction}"
