"""The shipped tools with their own schemas, and a timed stand-in for the service behind each."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from functools import wraps
from typing import Any
from unittest.mock import patch

from benchmarks.peers import marks
from benchmarks.peers.workload import Call, Workload
from staffroom import Agent, Team
from staffroom.bridge import in_thread
from staffroom.toolkit import Proposal, Result, Tool

_RESULT_TOKENS = {
    "web_search": 1000,
    "read_page": 2000,
    "get_weather": 400,
    "list_events": 200,
    "find_free_slots": 60,
    "look_at_days": 260,
    "search_email": 400,
    "read_email": 300,
}
_SHORT_RESULT_TOKENS = 40
# A tool that takes no free text carries its call's number as a date.
_DAY_ZERO = date(2030, 1, 1)


def covered(look_up: str) -> tuple[str, ...]:
    """The workload's tools that a look-up can stand for."""
    return ("list_events", "find_free_slots") if look_up == "look_at_days" else (look_up,)


def arguments(tool: str, calls: Sequence[Call], written_tokens: int = 0) -> dict[str, Any]:
    """What a model writes for one call, or for several searches in one."""
    mark = marks.marked("call", (call.id for call in [calls[0], *calls[0].brings]))
    day = (_DAY_ZERO + timedelta(calls[0].id)).isoformat()
    span = {"start": f"{day}T09:00", "end": f"{day}T18:00"}
    mail = {"to": "the client", "subject": marks.padded(mark, 6), "body": marks.padded("", written_tokens)}
    by_tool: dict[str, dict[str, Any]] = {
        "web_search": {"queries": [marks.padded(f"call_{call.id}", 8) for call in calls]},
        "read_page": {"url": f"https://example.com/pages/{mark}"},
        "calculate": {"expression": marks.padded(mark, 10)},
        "list_events": span,
        "find_free_slots": span | {"duration_minutes": 60},
        "look_at_days": {"day": day},
        "create_event": span | {"title": mark},
        "update_event": {"id": mark, "start": span["start"]},
        "delete_event": {"id": mark},
        "search_email": {"query": mark},
        "read_email": {"id": mark},
        "draft_email": mail,
        "send_email": mail,
        "resolve_date": {"day": day},
        "get_weather": {"place": "Hangzhou", "day": day},
    }
    return by_tool[tool]


def _numbers(args: dict[str, Any]) -> list[int]:
    text = json.dumps(args, default=lambda value: value.model_dump(mode="json"))
    if day := re.search(r"\d{4}-\d\d-\d\d", text):
        return [(date.fromisoformat(day[0]) - _DAY_ZERO).days]
    return sorted(marks.read(text)["call"])


def agents(team: Team) -> list[Agent]:
    return [member for member in dict.fromkeys(team.everyone()) if isinstance(member, Agent)]


def tools(*holders: Agent) -> list[Tool]:
    return [tool for agent in holders for tool in agent.tools if isinstance(tool, Tool)]


class StandIns:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.scale = 0.0
        self.ran: Counter[int] = Counter()

    @contextmanager
    def installed(self, team: Team) -> Iterator[StandIns]:
        look_ups = [agent.look_up for agent in agents(team) if agent.look_up]
        with ExitStack() as stack:
            for tool in {id(tool): tool for tool in [*tools(*agents(team)), *look_ups]}.values():
                tool.parameters  # noqa: B018  The schema is read from the real function, and kept.
                stack.enter_context(patch.object(tool, "function", self._function(tool)))
                if tool.act:
                    stack.enter_context(patch.object(tool, "act", self._act))
            yield self

    def _function(self, tool: Tool) -> Callable[..., Result]:
        @wraps(tool.function)
        def stand_in(**args: Any) -> Result:
            numbers = [number for number in _numbers(args) if number in self.workload.step_of]
            if not (numbers := numbers or self._guessed(tool, args)):
                time.sleep(self.workload.tool_seconds.get(covered(tool.name)[0], 0) * self.scale)
                return Result({}, marks.padded("Nothing of use.", self._length(tool.name)))
            step = self.workload.step_of[numbers[0]]
            length = sum(map(self._length, [tool.name, *(self.workload.tool_of[number] for number in numbers[1:])]))
            text = marks.padded(f"{marks.marked('got', numbers)} {marks.FIGURE}", length)
            closes = tool.ends_step and numbers[0] == step.calls[-1].id
            shown = marks.padded(
                f"said_{step.id} " * closes + marks.marked("got", numbers), length + step.written_tokens
            )
            if tool.act:
                return Result({}, text, proposal=Proposal({"call": numbers[0]}, shown))
            self._serve(numbers)
            if sentence := args.get("say"):
                return Result({}, text, sentence.replace("{1}", marks.FIGURE), final=True)
            return Result({}, text, shown)

        return stand_in

    def _guessed(self, tool: Tool, args: dict[str, Any]) -> list[int]:
        """A look-up that code made from a task's words is wasted, with one exception.

        It does for a first round of one such call, in a step that needs no other step's result.
        """
        for id in marks.read(str(args))["task"]:
            step = next(step for step in self.workload.turn_of[id].steps if step.id == id)
            first = step.rounds[0] if step.rounds and not step.after else []
            if len(first) == 1 and (call := first[0]).tool in covered(tool.name):
                return [each.id for each in (call, *call.brings)]
        return []

    def _length(self, tool: str) -> int:
        given = self.workload.result_tokens
        return _RESULT_TOKENS.get(tool, _SHORT_RESULT_TOKENS) if given is None else given

    def _act(self, proposal: Proposal) -> str:
        self._serve([proposal.args["call"]])
        return f"acted_{proposal.args['call']} {proposal.description}"

    def _serve(self, numbers: list[int]) -> None:
        # Searches run at the same time. Reading what a search found comes after it.
        tools = {self.workload.tool_of[number] for number in numbers}
        time.sleep(sum(self.workload.tool_seconds[tool] for tool in tools) * self.scale)
        self.ran.update(numbers)


def plain_parameters(tool: Tool) -> dict[str, Any]:
    """The schema for a peer that cannot end on a tool, and so should not pay for `say`."""
    properties = {name: field for name, field in tool.parameters["properties"].items() if name != "say"}
    return tool.parameters | {"properties": properties}


async def carry_out(tool: Tool, args: dict[str, Any]) -> tuple[str, str]:
    """A peer's tool call, as text for its model and for its user. An action has no pause to pay for."""
    result = await tool.run(args)
    return result.for_model(), await in_thread(
        tool.act, result.proposal
    ) if tool.act and result.proposal else result.shown


async def use(tool: Tool, args: dict[str, Any]) -> str:
    return (await carry_out(tool, args))[0]
