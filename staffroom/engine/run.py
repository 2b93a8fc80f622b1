"""What the nodes of one run share in memory. None of it is stored, and a run that resumes starts without it."""

import asyncio
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.config import get_config

from staffroom.engine.members.member import Budget
from staffroom.engine.state import Report, Spent, State, ToolOutcome, Turn, nothing_spent

# LangGraph keeps keys with this prefix out of checkpoints and streams, and our server refuses them from clients.
KEY = "__pregel_staffroom_run"


class OverBudget(Exception):
    pass


class Allowance:
    """What is left of a turn's budget. Every step draws on the same one."""

    def __init__(self, budget: Budget, spent: Spent) -> None:
        self.budget = budget
        self._calls, self._tool_calls = budget.calls - spent["calls"], budget.tool_calls - spent["tool_calls"]
        self._until = time.monotonic() + budget.seconds - spent["seconds"]
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        return self._until - time.monotonic()

    @property
    def used_up(self) -> bool:
        return self._calls <= 0 or self.seconds <= 0

    def account(self, turn: Turn) -> None:
        turn["out_of_budget"] = self.used_up
        turn["spent"]["seconds"] = self.budget.seconds - self.seconds
        turn["spent"]["tool_calls"] = self.budget.tool_calls - self._tool_calls

    def take_call(self) -> None:
        with self._lock:
            if self.used_up:
                raise OverBudget
            self._calls -= 1

    def take_tool_calls(self, count: int) -> bool:
        with self._lock:
            if enough := count <= self._tool_calls:
                self._tool_calls -= count
            return enough


class Meter(BaseCallbackHandler):
    """Counts the model calls beneath it, whoever makes them, and stops those that the allowance cannot cover."""

    raise_error = run_inline = True

    def __init__(self, allowance: Allowance) -> None:
        self.allowance, self.spent = allowance, nothing_spent()

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self.allowance.take_call()
        self.spent["calls"] += 1

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        usage = getattr(getattr(response.generations[0][0], "message", None), "usage_metadata", None)
        self.spent["tokens"] += usage["total_tokens"] if usage else 0


@dataclass
class Run:
    synchronous: bool
    brings: Literal["input", "resume", "nothing"] = "input"
    stepped: bool = False
    """It has breakpoints, so no member's work may start before its node."""
    context: Any = None
    """As the caller gave it."""
    contexts: dict[Any, Any] = field(default_factory=dict)
    """The same, as an instance of each schema that a member declares."""
    id: str = field(default_factory=lambda: uuid4().hex)
    allowance: Allowance | None = None
    preferences: dict[str, str] | None = None
    reports: dict[str, Future[Report | None]] = field(default_factory=dict)
    """By step, for steps that wait inside their node. None: the step gave no report."""
    look_ups: dict[str, asyncio.Task[ToolOutcome]] = field(default_factory=dict)
    """Those begun while the plan was still being written."""
    stopped_teams: dict[str, State] = field(default_factory=dict)
    """How far each nested team had come when the turn was stopped, by the id of its own turn."""

    @property
    def steps_on(self) -> bool:
        """It only takes a run further that a breakpoint held."""
        return self.stepped and self.brings == "nothing"


def current() -> Run:
    return get_config()["configurable"][KEY]


def allowance() -> Allowance:
    left = current().allowance
    assert left, "The outermost graph's nodes set it."
    return left
