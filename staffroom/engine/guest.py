"""Any compiled LangGraph agent as a member."""

import time
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.pregel import Pregel

from staffroom.engine.member import Member, check_name
from staffroom.engine.records import Job


@dataclass
class Guest(Member):
    compiled: Pregel
    description: str

    def __post_init__(self) -> None:
        if not isinstance(self.compiled, Pregel) or self.compiled.name == "LangGraph":
            raise ValueError("A member is an Agent, a Team, or a graph compiled with name=...")
        self.name = self.compiled.get_name()
        check_name(self.name)
        self.description = self.description or self.name.replace("_", " ")

    @property
    def graph(self) -> Pregel:
        return self.compiled


class OverBudget(Exception):
    pass


class Meter(BaseCallbackHandler):
    """Counts a member's model calls. It also holds a guest to its share of the budget, which it knows nothing about."""

    raise_error = run_inline = True

    def __init__(self, job: Job, guest: bool) -> None:
        self.guest = guest
        self.allowed, self.until = job["calls"], time.monotonic() + job["seconds"]
        self.calls = self.tokens = 0

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        if self.guest and (self.calls >= self.allowed or time.monotonic() > self.until):
            raise OverBudget
        self.calls += 1

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        usage = getattr(getattr(response.generations[0][0], "message", None), "usage_metadata", None)
        self.tokens += usage["total_tokens"] if usage else 0
