"""A user's own graph, for the server: a context goes in and a typed answer comes out."""

from dataclasses import dataclass
from datetime import date

from langgraph.runtime import get_runtime
from pydantic import BaseModel

from staffroom import Agent, Team


@dataclass
class Branch:
    branch: int


class Stock(BaseModel):
    count: int
    until: date


def count_stock() -> str:
    """Count the branch's stock."""
    return f"Branch {get_runtime(Branch).context.branch} has 3."


clerk = Agent("clerk", "Counts stock.", "[clerk]", [count_stock], response_format=Stock)
graph = Team("shop", "A shop.", [clerk], prompt="[shop]", context_schema=Branch).compile()
