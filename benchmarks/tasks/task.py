"""What a task file holds. docs/quality.md explains each field."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from benchmarks.peers.workload import BenchmarkError
from benchmarks.tasks import days, sample, wording
from staffroom.toolkit import explain

CASES = Path(__file__).with_name("cases")


def _readable(fact: str) -> str:
    try:
        wording.states("", fact, date(2030, 1, 1))
    except Exception as error:  # Numbers, times, days and patterns each fail in their own way.
        raise ValueError(f"{fact!r} is not a number, time, day or regular expression: {error}") from None
    return fact


def _person(name: str) -> str:
    if "@" not in name and name not in sample.SAMPLE["people"]:
        raise ValueError(f"{name!r} is neither an address nor one of the sample's people")
    return name


def _mail(id: str) -> str:
    if all(mail["id"] != id for mail in sample.SAMPLE["mails"]):
        raise ValueError(f"the sample has no mail {id!r}")
    return id


Person = Annotated[str, AfterValidator(_person)]
MailId = Annotated[str, AfterValidator(_mail)]
Day = Annotated[str, Field(pattern=f"^(?:{days.DAY})$")]
Moment = Annotated[str, Field(pattern=f"^{days.MOMENT}$")]
Fact = Annotated[str, AfterValidator(_readable)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Wording(Strict):
    says: list[Fact] = []
    never_says: list[Fact] = []


class Letter(Wording):
    to: list[Person]
    answers: MailId = ""
    attachment: str = ""


class Filed(Strict):
    """How a sample mail must end up. What is left out must stay as it was."""

    id: MailId
    folder: str | None = None
    unread: bool | None = None
    flagged: bool | None = None


class Booking(Strict):
    title: Fact
    start: Moment
    latest_start: Moment | None = None
    minutes: int | None = None
    guests: list[Person] = []
    location: Fact = ""
    weeks: int = Field(default=1, ge=1)
    notice_says: list[Fact] = []
    alarm: int | None = None


class Target(Strict):
    """One occurrence of an event that is in the calendar when the turn begins."""

    title: Fact
    on: Day
    guests_told: bool | None = None
    mail_says: list[Fact] = []


class Change(Target):
    start: Moment | None = None
    minutes: int | None = None
    location: Fact = ""
    invited: list[Person] = []


class Report(Strict):
    """A report on the web of planted.toml."""

    words: int
    facts: int


class Later(Wording):
    """A reminder or the like. Its facts are sought in its text and its times."""

    kind: Literal["reminder", "todo", "routine", "follow_up", "watch", "sorting", "mail_rule"]
    at: Moment | None = None


class Turn(Wording):
    user: str
    decision: Literal["approve", "reject"] = "approve"
    edit: dict[str, Any] = {}
    if_asked: str = ""

    asks: bool = False
    warns: list[Fact] = []
    proposes: str = ""
    longest: int | None = None
    translates: bool = False
    may_remember: bool = False
    report: Report | None = None

    sent: list[Letter] = []
    drafts: list[Letter] = []
    saved: dict[str, list[Fact]] = {}
    archived: list[MailId] = []
    filed: list[Filed] = []
    booked: list[Booking] = []
    changed: list[Change] = []
    cancelled: list[Target] = []
    later: list[Later] = []


class Task(Strict):
    id: str
    group: str = ""
    """The name of its file."""
    graph: Literal["supervisor", "report"] = "supervisor"
    most_calls_in_series: int | None = None
    turns: list[Turn] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _one_turn(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A task of one turn may hold that turn's fields itself."""
        turn = {name: value for name, value in given.items() if name not in cls.model_fields}
        return given if "turns" in given else {name: given[name] for name in given.keys() - turn} | {"turns": [turn]}


class _File(Strict):
    tasks: list[Task]


def load(paths: Iterable[Path] = ()) -> list[Task]:
    tasks = []
    for path in paths or sorted(CASES.glob("*.toml")):
        try:
            file = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (OSError, ValueError) as error:
            reason = explain(error) if isinstance(error, ValidationError) else error
            raise BenchmarkError(f"{path} cannot be read as tasks: {reason}") from None
        tasks += [task.model_copy(update={"group": path.stem}) for task in file.tasks]
    if twice := [id for id, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise BenchmarkError(f"More than one task is called {twice[0]!r}.")
    return tasks
