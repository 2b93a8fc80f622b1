"""Annotations are evaluated late, so they may name a class further down, or one that only a type checker imports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from langchain.tools import ToolRuntime
from pydantic import BaseModel

from staffroom import Agent, with_approval
from staffroom.testing import answer, call, scripted
from staffroom.toolkit import tool

if TYPE_CHECKING:
    from collections.abc import Sequence
    from sqlite3 import Connection


@tool()
def price(leg: Leg) -> Sequence[str]:
    """Price a leg."""
    return [leg.city]


@with_approval
def book(city: str) -> Sequence[str]:
    """Book a trip."""
    return [city.upper()]


def whose(runtime: ToolRuntime[Any]) -> str:
    """Name the office."""
    return f"{runtime.context.name} {runtime.context.database}"


class Route(TypedDict):
    legs: list[Leg]


@dataclass
class Office:
    name: str
    database: Connection | None = None


class Leg(BaseModel):
    city: str


def test_tools_formats_and_contexts_take_them():
    planner = Agent("planner", "Plans.", tools=[price, book, whose], response_format=Route, context_schema=Office)
    oslo = {"city": "Oslo"}
    replies = [[call("price", leg=oslo), call("whose")], call("book", **oslo), answer(legs=[oslo])]
    with scripted(planner, context={"name": "North", "database": "open"}, planner=replies) as talk:
        talk.say("Go")
        assert [made["result"] for made in talk.steps[0]["tools"][:2]] == ['{"value":["Oslo"]}', "North open"]
        assert "OSLO" in talk.approve()
        assert talk.structured_response == {"legs": [Leg(city="Oslo")]}
