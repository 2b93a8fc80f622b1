"""Reads a workload file, and numbers its turns, steps and tool calls."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, ValidationError

from staffroom.toolkit import explain

DEFAULT = Path(__file__).parents[1] / "workload.json"
AGENTS = {
    "research": ("research_expert", ["web_search", "read_page"]),
    "math": ("math_expert", ["calculate"]),
    "calendar": ("calendar_agent", ["list_events", "find_free_slots", "create_event", "update_event", "delete_event"]),
    "email": ("email_agent", ["search_email", "read_email", "draft_email", "send_email"]),
    "date": ("date_agent", ["resolve_date"]),
    "weather": ("weather_agent", ["get_weather"]),
    "advisor": ("life_advisor", []),
    "writer": ("writer", []),
    "editor": ("editor", []),
}
_PLAIN_DATA = {"list_events", "find_free_slots", "get_weather"}


class BenchmarkError(Exception):
    """The workload is unusable, or a system did not do all of it."""


class Latency(BaseModel):
    first_token_s: NonNegativeFloat
    tokens_per_s: PositiveFloat


class _Step(BaseModel):
    agent: str
    after: list[str] = []
    rounds: list[list[str]] = []
    answer_tokens: NonNegativeInt
    written_tokens: NonNegativeInt = 0


class _Turn(BaseModel):
    user: str
    steps: list[_Step] = Field(min_length=1)


class _Conversation(BaseModel):
    id: str | int
    turns: list[_Turn] = Field(min_length=1)


class _File(BaseModel):
    models: dict[str, Latency]
    tool_seconds: dict[str, NonNegativeFloat]
    brief_tokens: NonNegativeInt
    result_tokens: NonNegativeInt | None = None
    conversations: list[_Conversation] = Field(min_length=1)


@dataclass(frozen=True)
class Call:
    id: int
    tool: str
    brings: tuple[Call, ...] = ()
    """For a mail search, the reads that come straight after it. Its result holds their text."""


@dataclass(eq=False)
class Step:
    id: int
    agent: str
    calls: list[Call]
    rounds: list[list[Call]]
    """The calls that a model makes, which leaves out those that a search brings."""
    answer_tokens: int
    written_tokens: int
    after: list[Step] = field(default_factory=list)
    feeds: list[Step] = field(default_factory=list)

    @property
    def owed(self) -> bool:
        """The user is owed every step's answer, except plain data that only feeds another step."""
        return not (self.feeds and self.calls and all(call.tool in _PLAIN_DATA for call in self.calls))


@dataclass(eq=False)
class Turn:
    id: int
    conversation: int
    where: str
    user: str
    steps: list[Step]
    """Each comes later than those that it waits for."""


class Workload:
    def __init__(self, data: Any) -> None:
        try:
            file = _File.model_validate(data)
        except ValidationError as error:
            raise BenchmarkError(f"The workload is malformed: {explain(error)}") from None
        self.models, self.tool_seconds, self.brief_tokens = file.models, file.tool_seconds, file.brief_tokens
        self.result_tokens = file.result_tokens
        self._numbers = itertools.count(1)
        self.conversations = [self._conversation(each) for each in file.conversations]
        self.warm_up = self._conversation(_warm_up(self.tool_seconds))
        self.turns = {turn.id: turn for turns in [*self.conversations, self.warm_up] for turn in turns}
        self.turn_of = {step.id: turn for turn in self.turns.values() for step in turn.steps}
        self.step_of = {call.id: step for turn in self.turns.values() for step in turn.steps for call in step.calls}
        self.tool_of = {call.id: call.tool for step in self.step_of.values() for call in step.calls}

    def latency(self, model: str, scale: float) -> Latency:
        if model not in self.models:
            raise BenchmarkError(f"The workload has no model {model!r}. Choose from: {', '.join(self.models)}.")
        given = self.models[model]
        return Latency(first_token_s=given.first_token_s * scale, tokens_per_s=given.tokens_per_s / scale)

    def _conversation(self, given: _Conversation) -> list[Turn]:
        number = next(self._numbers)
        places = [f"conversation {given.id!r}, turn {place + 1}" for place in range(len(given.turns))]
        return [
            Turn(next(self._numbers), number, where, turn.user, self._steps(turn.steps, where))
            for where, turn in zip(places, given.turns, strict=True)
        ]

    def _steps(self, given: Sequence[_Step], where: str) -> list[Step]:
        steps = [self._step(each, where) for each in given]
        for place, step in enumerate(steps):
            for name in dict.fromkeys(given[place].after):
                # A name stands for that agent's earlier steps or, if it has none, for its later ones.
                named = [other for other, each in enumerate(given) if each.agent == name and other != place]
                if not named:
                    raise BenchmarkError(f"In {where}, a step comes after {name!r}, which has no other step there.")
                for other in [other for other in named if other < place] or named:
                    step.after.append(steps[other])
                    steps[other].feeds.append(step)
        try:
            return list(TopologicalSorter({step: step.after for step in steps}).static_order())
        except CycleError:
            raise BenchmarkError(f"In {where}, steps wait for each other in a cycle.") from None

    def _step(self, given: _Step, where: str) -> Step:
        if given.agent not in AGENTS:
            raise BenchmarkError(f"In {where}, there is no agent {given.agent!r}. Choose from: {', '.join(AGENTS)}.")
        agent, tools = AGENTS[given.agent]
        for tool in itertools.chain(*given.rounds):
            if tool not in tools:
                own = ", ".join(tools) or "none"
                raise BenchmarkError(f"In {where}, {given.agent} has no tool {tool!r}. Its tools: {own}.")
            if tool not in self.tool_seconds:
                raise BenchmarkError(f"In {where}, {tool} has no entry in tool_seconds.")
        rounds = [[Call(next(self._numbers), tool) for tool in calls] for calls in given.rounds if calls]
        calls = list(itertools.chain(*rounds))
        return Step(next(self._numbers), agent, calls, _folded(rounds), given.answer_tokens, given.written_tokens)


def _folded(rounds: list[list[Call]]) -> list[list[Call]]:
    """Reading straight after a mail search is one round with it."""
    for calls, following in itertools.pairwise(rounds):
        if search := next((call for call in calls if call.tool == "search_email"), None):
            reads = tuple(call for call in following if call.tool == "read_email")
            calls[calls.index(search)] = replace(search, brings=reads)
            following[:] = [call for call in following if call not in reads]
    return [calls for calls in rounds if calls]


def _warm_up(timed: Mapping[str, float]) -> _Conversation:
    """Every agent and tool once, so that nothing is built for the first time on the clock."""
    steps = [
        _Step(agent=name, rounds=[[tool for tool in tools if tool in timed]], answer_tokens=20)
        for name, (_, tools) in AGENTS.items()
    ]
    return _Conversation(id="warm-up", turns=[_Turn(user="Warm up.", steps=steps)])


def load(path: Path = DEFAULT) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BenchmarkError(f"{path} cannot be read as JSON: {error}") from None


def repeated(conversations: int, turns: int, period: int | None = None) -> Any:
    """The default workload's turns, or the first `period` of them, dealt round and round into a new shape."""
    data = load()
    source: Iterator[Any] = itertools.cycle([turn for each in data["conversations"] for turn in each["turns"]][:period])
    dealt = [{"id": number, "turns": list(itertools.islice(source, turns))} for number in range(conversations)]
    return data | {"conversations": dealt}
