"""What a team needs to know of any member, be it an agent, a team or somebody else's graph."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.pregel import Pregel

from staffroom.bridge import wait
from staffroom.models.clients import Model
from staffroom.toolkit import Tool


class Member(ABC):
    name: str
    description: str
    prompt: str | None = None
    model: Model | None = None
    look_up: Tool | None = None
    cites: bool = False
    preferences: bool = True

    @property
    @abstractmethod
    def graph(self) -> Pregel:
        """The member at work on one job, inside a team."""

    def everyone(self) -> Iterator["Member"]:
        """This member and all beneath it."""
        yield self

    def specialists(self) -> list["Member"]:
        return [self]

    def actions(self) -> dict[str, Tool]:
        """The proposing tools held here or beneath."""
        return {}

    def needs_conversation(self) -> bool:
        return False


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,51}", name):
        raise ValueError(f"{name!r} cannot name a member: use up to 52 ASCII letters, digits, _ and -.")


def node(function: Callable[[Any], Coroutine[Any, Any, Any]], name: str | None = None) -> RunnableLambda:
    """A graph node that serves both `invoke` and `ainvoke`."""
    return Node(lambda state: wait(function(state)), afunc=function, name=name or function.__name__)


class Node(RunnableLambda):
    # RunnableLambda reads its function's source, to look for graphs inside and to describe each run.
    deps = []  # noqa: RUF012

    def __repr__(self) -> str:
        return f"Node({self.name})"
