"""A fixed list of tasks: the same plan that a supervisor would make, with no planning call."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NotRequired, TypedDict

from langgraph.pregel import Pregel

from staffroom.desk import say
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.member import Member
from staffroom.engine.members.response_format import Formats, declared
from staffroom.engine.members.rounds import Rounds
from staffroom.engine.members.seat import Seat
from staffroom.engine.members.team import Team
from staffroom.engine.state import Evidence, Step, Turn
from staffroom.errors import BadInput

_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")


@dataclass(frozen=True)
class Written:
    """What a task's `finish` is given."""

    text: str
    """The agent's answer."""
    request: str
    """The user's words, and the list's inputs."""
    evidence: Evidence
    """All that the turn has found so far."""
    earlier: Mapping[str, Any]
    """The `data` of the tasks that this one comes after, by id. For one with no `finish`, its typed answer."""
    structured_response: Any = None
    """The agent's typed answer, if it gave one."""


@dataclass(frozen=True)
class Finished:
    text: str
    """The step's result."""
    for_models: str = ""
    """What the agents of later tasks read, if it is not `text`."""
    data: Any = None
    """JSON for the `finish` of later tasks."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The addresses that `text` lists as its sources, with their titles. The answer lists no others for this step."""
    unchecked: Sequence[str] = ()
    """Passages of `text` that nothing supports. The user is told of them."""


@dataclass(frozen=True)
class Task:
    id: str
    description: str
    expected_output: str = ""
    agent: Member | None = None
    """With none, a supervisor assigns the task when its turn comes."""
    after: Sequence[str] = ()
    look_up: dict[str, Any] | None = None
    show: bool | None = None
    """By default the answer is the results that no other task waits for."""
    _: KW_ONLY
    title: tuple[str, str] | None = None
    """What the user is shown in place of the description, in English and in Chinese."""
    rounds: int | None = None
    """The most replies in which the agent may call tools before it must answer. It needs the `Rounds` middleware."""
    finish: Callable[[Written], Finished] | None = None
    """Code that makes the result from the agent's answer, in place of any check. A StaffroomError ends the list."""
    response_format: Any = None
    """The schema that this task's answer must fit, in place of its agent's own."""


class Inputs(TypedDict):
    inputs: NotRequired[dict[str, Any]]


class Tasks(Team):
    supervised, strict = False, True

    def __init__(
        self,
        name: str,
        description: str,
        members: Sequence[Member | Seat | Pregel],
        tasks: Sequence[Task],
        *,
        message_fills: str = "",
        **options: Any,
    ) -> None:
        """`message_fills` names the placeholder that the user's message fills."""
        self.tasks, self.message_fills = tasks, message_fills
        self._formats = {task.id: declared(task.response_format, f"Task {task.id!r}") for task in tasks}
        self.assigner = f"{name}_team"
        if any(task.agent is None for task in tasks):
            members = [*members, Team(self.assigner, description, members)]
        super().__init__(name, description, members, **{"state": Inputs, **options})
        ids = [task.id for task in tasks]
        for task in tasks:
            if ids.count(task.id) > 1:
                raise ValueError(f"Two tasks have the id {task.id!r}.")
            if unknown := [id for id in task.after if id not in ids]:
                raise ValueError(f"Task {task.id!r} waits for {unknown[0]!r}, which is not a task.")
            if task.agent and not self.seat_of(task.agent.name):
                raise ValueError(f"Task {task.id!r} is for {task.agent.name!r}, which is not a member.")
            if task.rounds is not None and not any(
                isinstance(one, Rounds) for one in getattr(task.agent, "middleware", ())
            ):
                raise ValueError(f"Task {task.id!r} limits its rounds, so its agent needs middleware=[Rounds()].")
        try:
            check_order({task.id: list(task.after) for task in tasks})
        except BadInput as error:
            raise ValueError(str(error)) from None

    def specialists(self) -> list[Member]:
        """To a team above, the list is one piece of work."""
        return [self]

    def formats(self) -> Formats:
        return {**super().formats(), **{one.id: one for one in self._formats.values() if one}}

    def request(self, state: Mapping[str, Any]) -> str:
        return "\n".join([self.description, *(f"{name}: {value}" for name, value in state.get("inputs", {}).items())])

    def open(self, turn: Turn, request: str, state: Mapping[str, Any], scope: str) -> None:
        inputs = {name: str(value) for name, value in state.get("inputs", {}).items()}
        if scope:
            inputs.setdefault(self.message_fills, request)
        elif request != self.request(state):
            inputs[self.message_fills] = request
        turn["inputs"] = inputs
        for member in self.everyone():
            if isinstance(member, Agent):
                fill([member.role, member.goal, member.backstory], inputs, f"The agent {member.name!r}")
        awaited = {id for task in self.tasks for id in task.after}
        for task in self.tasks:
            text = task.description + (f"\nExpected output: {task.expected_output}" if task.expected_output else "")
            step = Step(
                id=scope + task.id,
                purpose="fixed",
                member=task.agent.name if task.agent else self.assigner,
                task=fill(text, inputs, f"Task {task.id!r}"),
                after=[scope + id for id in task.after],
                hide=task.id in awaited if task.show is None else not task.show,
            )
            if task.look_up is not None:
                step["look_up"] = fill(task.look_up, inputs, f"Task {task.id!r}")
            if task.title:
                step["title"] = say(*task.title)
            if task.rounds is not None:
                step["rounds"] = task.rounds
            if wanted := self._formats[task.id]:
                step["format"] = wanted.id
            turn["steps"].append(step)


def fill(template: Any, inputs: Mapping[str, Any], owner: str) -> Any:
    if isinstance(template, dict):
        return {key: fill(value, inputs, owner) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, inputs, owner) for value in template]
    if not isinstance(template, str):
        return template
    if missing := [name for name in _PLACEHOLDER.findall(template) if name not in inputs]:
        raise BadInput(f"{owner} needs the input {missing[0]!r}. Give it under `inputs`.")
    return filled(template, inputs)


def filled(template: str, inputs: Mapping[str, str]) -> str:
    """What fills a placeholder is never read for more of them."""
    return _PLACEHOLDER.sub(lambda match: inputs.get(match[1], match[0]), template)


def check_order(waits: dict[str, list[str]]) -> None:
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        raise BadInput(f"These wait for each other in a cycle: {' -> '.join(error.args[1])}.") from None
