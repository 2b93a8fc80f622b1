"""What the engine keeps in a thread. All of it is plain JSON, so any checkpointer can store it."""

from typing import Any, Literal, NotRequired, TypedDict

from langchain_core.messages import AnyMessage

FORMAT = 2

Status = Literal["done", "asked", "moved", "failed", "broken"]
"""`asked` ends in a question for the user, and `moved` in a handover to a peer.

After `failed` the supervisor plans again. After `broken` it does not, because the model or a service is at fault.
"""
USABLE: tuple[Status, ...] = ("done", "moved")


class Spent(TypedDict):
    calls: int
    tokens: int
    tool_calls: int
    seconds: float


class Evidence(TypedDict):
    """What an answer may rest on."""

    public: list[str]
    """The user's own words, and the web."""
    private: list[str]
    """Mail, events and whatever else a private tool returned."""
    derived: list[str]
    """Calculations, and answers that passed their check."""
    links: list[str]
    """Addresses that the user or a source gave. Only these are clickable."""
    pages: list[str]
    """Addresses that the user typed or a search returned. Only these may be opened."""
    coined: list[str]
    """Addresses that a model made up and saved, as in a draft. Reading one back does not make it given."""


class Pending(TypedDict):
    """A proposal, with what is needed to check it and make it again."""

    id: str
    name: str
    args: dict[str, Any]
    description: str
    label: str
    sealed: dict[str, Any]
    version: str
    caution: str
    built_on: list[str]
    member: str
    task: str
    edited: NotRequired[bool]


class Verdict(TypedDict):
    approved: bool
    feedback: str


class Decided(TypedDict):
    verdicts: list[Verdict]
    fingerprint: str
    """Stands for the user's answer in the record of actions."""
    run: str
    """The run that brought it."""


class Pause(TypedDict):
    """One showing of some proposals. Whatever the user says next ends it: to ask again is a new pause."""

    id: str
    proposals: list[Pending]
    fault: str
    """Why the user is asked again."""
    question_open: bool
    """The answer also asks something, so a bare "yes" may be meant for that."""
    decided: NotRequired[Decided]


Outcome = Literal["done", "partly", "unknown", "failed", "not done"]


class Receipt(TypedDict):
    outcome: Outcome
    text: str


class Call(TypedDict):
    name: str
    args: dict[str, Any]
    seconds: float
    text: str
    """What the model reads."""
    notice: str
    sent: list[str]
    """Words that left the machine and that the user must be told of."""


class Worked(Call):
    refs: dict[str, str]
    caution: str
    ends_step: bool


class Found(Worked):
    kind: Literal["found"]
    shown: str
    sources: dict[str, str]
    private: bool


class Made(Worked):
    """Something that needs no approval was saved, such as a draft."""

    kind: Literal["made"]
    shown: str


class Proposed(Worked):
    kind: Literal["proposed"]
    proposal: Pending


class Withdrew(Call):
    kind: Literal["withdrew"]
    id: str


class Stopped(Call):
    kind: Literal["stopped"]
    status: Status
    peer: str


class Failed(Call):
    kind: Literal["failed"]


ToolOutcome = Found | Made | Proposed | Withdrew | Stopped | Failed


class Handover(TypedDict):
    peer: str
    task: str


class Passed(TypedDict):
    """What a task's `finish` leaves for the later tasks of its own list."""

    text: str
    """Their models read this in place of the step's text."""
    data: Any


class Typed(TypedDict):
    """An answer in a `response_format`."""

    format: str
    """The format's id. With none, `given` is the object itself, as a seated graph made it."""
    given: Any
    """What the object is built from."""
    data: Any
    """The object as JSON."""
    partial: NotRequired[bool]
    """It covers only some of the steps whose results are shown."""


class Report(TypedDict):
    step: str
    status: Status
    text: str
    made: list[str]
    """Drafts, formatted by code. They are shown even if the step is hidden."""
    wrote: list[str]
    """The model's own prose inside drafts and proposals."""
    refs: dict[str, str]
    sources: dict[str, str]
    evidence: Evidence
    notices: list[str]
    proposals: list[Pending]
    spent: Spent
    timeline: list[dict[str, Any]]
    unchecked: list[str]
    """Passages that failed a check and stay, marked."""
    checked: list[str]
    """The checks that have seen it."""
    may_mislead: bool
    """A reader could think that something was sent or changed."""
    author: Literal["code", "specialist", "supervisor"]
    doubts: NotRequired[list[str]]
    """Passages of `text` that failed the team's check."""
    corrects: NotRequired[bool]
    passed: NotRequired[Passed]
    typed: NotRequired[Typed]
    listed: NotRequired[list[str]]
    """The `sources` that the text lists itself."""
    handover: NotRequired[Handover]
    history: NotRequired[list[AnyMessage]]


Purpose = Literal["handoff", "relay", "speak", "reply", "fixed"]
"""Why a step exists.

`handoff`: the supervisor planned it. `relay`: a team passes on the step that it was given. `speak`: a swarm's peer has
the conversation. `reply`: the supervisor's own words. `fixed`: code planned it.
"""


class Step(TypedDict):
    id: str
    purpose: Purpose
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
    rounds: NotRequired[int]
    """The most replies in which its agent may call tools."""
    format: NotRequired[str]
    """The id of the format to answer in, where it is not the member's own."""
    call_id: NotRequired[str]
    corrects: NotRequired[bool]
    """Its first answer failed a check, and it now writes the second."""
    status: NotRequired[Status]
    closed: NotRequired[bool]
    """The supervisor has seen its result and planned on."""


class Turn(TypedDict):
    format: int
    id: str
    asked: str
    """The id of the message that opened the turn."""
    heard: str
    """Stands for the last user message that the turn has taken in."""
    language: str
    today: str
    inputs: dict[str, str]
    supervised: bool
    """A model plans it, and plans again after a failure or a review."""
    wants_plan: bool
    steps: list[Step]
    running: list[str]
    """The steps that are with their members now."""
    reports_read: int
    reports_shown: int
    spent: Spent
    out_of_budget: bool
    broken: bool
    """The supervisor's own model call failed."""
    notices: list[str]
    handover: Handover | None
    answer_id: str
    answered: bool
    pause: Pause | None
    receipts: dict[str, Receipt]
    """By proposal."""
    settled: list[str]
    """Ids of proposals that the user has decided. They cannot be made again."""
    user_words: list[str]
    """What the user wrote or cleared at a pause."""
    unreported: NotRequired[bool]
    """Its notices show what a stopped step had saved, which may hold private text or a stranger's."""
    told: NotRequired[list[str]]
    """The notices, and the ids of the receipts, in answers that stay in the thread."""
    steps_told: NotRequired[list[str]]
    """The steps whose results are in those answers."""
    aside_before: NotRequired[list[str]]
    """What had been set aside before this turn met the provider's filter."""


class State(TypedDict):
    messages: list[AnyMessage]
    turn: Turn
    reports: list[Report]
    """This turn's, in the order that they came."""
    summary: NotRequired[str]
    aside: NotRequired[list[str]]
    """Ids of messages that trip the provider's filter and are no longer sent."""
    active_agent: NotRequired[str]


Update = dict[str, Any]


def nothing_spent() -> Spent:
    return Spent(calls=0, tokens=0, tool_calls=0, seconds=0)


def count(total: Spent, more: Spent) -> None:
    """Adds the model's share. Time and tool calls are read from the run's allowance."""
    total["calls"] += more["calls"]
    total["tokens"] += more["tokens"]


def pooled(*parts: Evidence) -> Evidence:
    def every(kind: Literal["public", "private", "derived", "links", "pages", "coined"]) -> list[str]:
        return list(dict.fromkeys(text for part in parts for text in part[kind]))

    coined = every("coined")
    return Evidence(
        public=every("public"),
        private=every("private"),
        derived=every("derived"),
        links=[link for link in every("links") if link not in coined],
        pages=every("pages"),
        coined=coined,
    )


def texts(evidence: Evidence) -> list[str]:
    return [*evidence["public"], *evidence["private"], *evidence["derived"]]


def new_report(step: str, status: Status, text: str = "", *parts: Report) -> Report:
    """It keeps what its `parts` found, made and proposed."""
    return Report(
        step=step,
        status=status,
        text=text,
        made=[made for part in parts for made in part["made"]],
        wrote=[text for part in parts for text in part["wrote"]],
        refs={id: label for part in parts for id, label in part["refs"].items()},
        sources={link: title for part in parts for link, title in part["sources"].items()},
        listed=[link for part in parts for link in part.get("listed", [])],
        evidence=pooled(*(part["evidence"] for part in parts)),
        notices=[notice for part in parts for notice in part["notices"]],
        proposals=[proposal for part in parts for proposal in part["proposals"]],
        spent=nothing_spent(),
        timeline=[entry for part in parts for entry in part["timeline"]],
        unchecked=[passage for part in parts for passage in part["unchecked"]],
        checked=[],
        may_mislead=any(part["may_mislead"] for part in parts),
        author="specialist",
    )


def new_turn(id: str, asked: str, language: str, today: str) -> Turn:
    return Turn(
        format=FORMAT,
        id=id,
        asked=asked,
        heard=asked,
        language=language,
        today=today,
        inputs={},
        supervised=False,
        wants_plan=False,
        steps=[],
        running=[],
        reports_read=0,
        reports_shown=0,
        spent=nothing_spent(),
        out_of_budget=False,
        broken=False,
        notices=[],
        handover=None,
        answer_id="",
        answered=False,
        pause=None,
        receipts={},
        settled=[],
        user_words=[],
    )


def ended(turn: Turn) -> Turn:
    """All that is worth storing of a turn once its last answer is in the thread."""
    return new_turn("", "", turn["language"], "") | {"heard": turn["heard"], "answered": True}


def working_copy(turn: Turn) -> Turn:
    """A checkpoint may still be being written from the original, so it must not change."""
    copy: Any = {key: value.copy() if isinstance(value, list | dict) else value for key, value in turn.items()}
    copy["steps"] = [step.copy() for step in turn["steps"]]
    return copy


def speaks(step: Step) -> bool:
    return step["purpose"] == "speak" and not step.get("corrects")


def title(step: Step) -> str:
    return step.get("title", step["task"])


def fresh_id(id: str, taken: list[Step]) -> str:
    while any(step["id"] == id for step in taken):
        id += "'"
    return id
