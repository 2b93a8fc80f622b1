"""One step as its member receives it. It is built from the thread when the step starts, and is never stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from langchain_core.messages import BaseMessage

from staffroom.desk import UNATTENDED, Desk
from staffroom.engine.members.response_format import Formats, ResponseFormat
from staffroom.engine.state import Evidence, Pending, Step, texts
from staffroom.toolkit import Tool


@dataclass(frozen=True)
class Background:
    """What is known when a step starts."""

    turn: str
    request: str
    language: str
    today: str
    preferences: Mapping[str, str]
    last_exchange: str
    conversation: Sequence[BaseMessage]
    evidence: Evidence
    settled: Sequence[str] = ()
    inputs: Mapping[str, str] | None = None
    earlier_steps: str = ""
    """The results that the step waited for, as a model reads them."""
    pending: Sequence[Pending] = ()
    """What those steps proposed."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """Their own words, by member and by step, and the thread's "last answer"."""

    def desk(self) -> Desk:
        pending = [(proposal["name"], proposal["args"]) for proposal in self.pending]
        pages = frozenset(self.evidence["pages"])
        place = Desk(self.language, self.preferences, texts(self.evidence), pages, pending, self.answers)
        others = bool(self.evidence["private"] or self.evidence["links"] or self.earlier_steps)
        return replace(place, request=self.request, has_read_others=others, unattended=self.unattended)

    @property
    def unattended(self) -> bool:
        """The turn's id holds its message's, and no run's context, configuration or metadata can change it."""
        return f"/{UNATTENDED}" in self.turn


@dataclass(frozen=True)
class Job:
    step: Step
    background: Background
    checks_above: Sequence[str] = ()
    """The checks that teams further out will apply."""
    lent_tools: Sequence[Tool] = ()
    """What an author gets, in place of its own tools, to correct its answer."""
    formats: Formats = field(default_factory=dict)
    """All that are declared in the outermost team."""
    format: ResponseFormat | None = None
    """The one that this step's answer must fit."""


_current: ContextVar[Job] = ContextVar("job")


def current() -> Job:
    return _current.get()


@contextmanager
def working_on(job: Job) -> Iterator[None]:
    with _current.set(job):
        yield
