"""What the engine keeps in a thread. All of it is plain JSON, so any checkpointer can store it."""

from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from langgraph.managed import RemainingSteps
from typing_extensions import TypedDict

from staffroom.desk import Desk

FORMAT = 1

Status = Literal["done", "asked", "moved", "failed", "skipped", "broken"]
"""`asked` ends in a question for the user, and `moved` in a handover to a peer.

After `failed` the supervisor plans again. After `broken` it does not, because the model itself is at fault.
"""


class Scene(TypedDict):
    """What every step of a turn shares."""

    id: str
    request: str
    language: str
    today: str
    preferences: dict[str, str]
    last_exchange: str
    grounds: list[str]
    links: list[str]
    settled: list[str]
    """Ids of proposals that the user has decided in this turn. They cannot be made again."""
    researched: bool
    """The work rests on the web, so every link in it must come from a source."""
    inputs: NotRequired[dict[str, str]]


class Pending(TypedDict):
    """A proposal, with what is needed to make it again."""

    id: str
    name: str
    args: dict[str, Any]
    description: str
    sealed: dict[str, Any]
    caution: str
    built_on: list[str]
    member: str
    task: str
    given: str
    edited: NotRequired[bool]


class Report(TypedDict):
    step: str
    status: Status
    text: str
    refs: dict[str, str]
    sources: dict[str, str]
    """The pages that the answer rests on. `links` holds every address that a search returned."""
    links: list[str]
    grounds: list[str]
    notices: list[str]
    proposals: list[Pending]
    calls: int
    tokens: int
    seconds: float
    timeline: list[dict[str, Any]]
    data: NotRequired[str]
    """The look-up as a model reads it, where `text` is the same worded for the user."""
    unchecked: NotRequired[bool]
    """A supervisor with no check of its own wrote part of the text."""
    peer: NotRequired[str]
    handover: NotRequired[str]
    history: NotRequired[list[AnyMessage]]


class Step(TypedDict):
    id: str
    member: str
    """A direct member of the team, or any agent beneath one."""
    task: str
    after: list[str]
    title: NotRequired[str]
    """What the user is shown in place of a task that code wrote for a model."""
    look_up: NotRequired[dict[str, Any]]
    data_only: NotRequired[bool]
    hide: NotRequired[bool]
    review: NotRequired[bool]
    call_id: NotRequired[str]
    relayed: NotRequired[bool]
    """The team passes on the task that it was given, as it came."""
    draft: NotRequired[Report]
    """The answer that a check rejected and this step corrects."""
    report: NotRequired[Report]
    closed: NotRequired[bool]
    """Its handoff call has been answered."""


class Job(TypedDict):
    """One step as its member receives it."""

    step: Step
    scene: Scene
    given: str
    pending: list[Pending]
    conversation: list[tuple[str, str]]
    calls: int
    seconds: float


class Turn(TypedDict):
    format: int
    heard: str
    """The id of the last user message that this turn has taken in."""
    phase: Literal["plan", "work", "approve", "over"]
    scene: Scene
    steps: list[Step]
    remark: str
    """The supervisor's own words."""
    notices: list[str]
    proposals: list[Pending]
    receipts: list[str]
    calls: int
    tokens: int
    seconds: float
    max_calls: int
    max_seconds: float
    answer: NotRequired[str]
    """A plain yes or no that arrived as a message during the pause."""
    fault: NotRequired[str]
    """Why the pause asks again."""
    peer: NotRequired[list[str]]
    """The peer that gets the conversation next, and its task."""
    handover: NotRequired[str]
    """The task that the active peer was handed."""
    passed: NotRequired[list[str]]
    aside: NotRequired[list[str]]


def _gather(held: list[Report], new: list[Report] | None) -> list[Report]:
    return [] if new is None else held + new


class Conversation(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class TeamState(Conversation):
    turn: Turn
    reports: Annotated[list[Report], _gather]
    summary: str
    aside: list[str]
    """Ids of messages that trip the provider's filter and are no longer sent."""
    job: Job
    report: Report
    remaining_steps: RemainingSteps


def report(step: str, status: Status, text: str = "", **known: Any) -> Report:
    empty = Report(
        step=step,
        status=status,
        text=text,
        refs={},
        sources={},
        links=[],
        grounds=[],
        notices=[],
        proposals=[],
        calls=0,
        tokens=0,
        seconds=0,
        timeline=[],
    )
    return empty | known  # type: ignore[return-value]


def merge(step: str, status: Status, text: str, parts: list[Report]) -> Report:
    """One report that keeps what the parts found, proposed and spent."""
    whole: Any = report(step, status, text)
    for part in parts:
        whole["refs"] |= part["refs"]
        whole["sources"] |= part["sources"]
        for key in ("links", "grounds", "notices", "proposals", "timeline", "calls", "tokens"):
            whole[key] += part[key]
    return whole


def new_turn(scene: Scene, heard: str, calls: int, seconds: float) -> Turn:
    return Turn(
        format=FORMAT,
        heard=heard,
        phase="plan",
        scene=scene.copy(),
        steps=[],
        remark="",
        notices=[],
        proposals=[],
        receipts=[],
        calls=0,
        tokens=0,
        seconds=0,
        max_calls=calls,
        max_seconds=seconds,
    )


def finished(turn: Turn) -> Any:
    """All that is worth storing of a turn once its answer is in the thread."""
    return {"format": turn["format"], "heard": turn["heard"], "phase": "over", "steps": []}


def working_copy(turn: Turn) -> Turn:
    """A checkpoint may still be being written from the original, so it must not change."""
    copy: Any = {key: value.copy() if isinstance(value, list | dict) else value for key, value in turn.items()}
    copy["steps"] = [step.copy() for step in turn["steps"]]
    return copy


def title(step: Step) -> str:
    return step.get("title", step["task"])


def desk_for(scene: Scene) -> Desk:
    return Desk(scene["language"], scene["preferences"])
