"""One system's attempt at one task."""

from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from benchmarks.tasks import days, planted, systems, wording
from benchmarks.tasks.office import Office, open_office
from benchmarks.tasks.score import Faults, Outcome, Verdict, score
from benchmarks.tasks.task import Task, Turn


@dataclass
class Attempt:
    task: str
    system: str
    verdict: Verdict = "right"
    reasons: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    calls_in_series: int = 0
    """The longest chain of model calls in which each began after the one before had ended."""
    report: dict[str, Any] | None = None


class _Meter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.places: dict[UUID, int] = {}

    def on_chat_model_start(self, *_: Any, run_id: UUID, **__: Any) -> None:
        self.attempt.model_calls += 1
        self.places[run_id] = self.attempt.calls_in_series + 1

    def on_llm_error(self, *_: Any, run_id: UUID, **__: Any) -> None:
        self._ended(run_id)

    def _ended(self, call: UUID) -> None:
        self.attempt.calls_in_series = max(self.attempt.calls_in_series, self.places.pop(call, 0))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        self._ended(run_id)
        reply = getattr(response.generations[0][0], "message", None)
        if usage := getattr(reply, "usage_metadata", None):
            self.attempt.input_tokens += usage["input_tokens"]
            self.attempt.output_tokens += usage["output_tokens"]


# As a hook it also sees a call that is made without the run's own callbacks.
_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)
register_configure_hook(_meter, inheritable=True)


async def attempt(task: Task, name: str) -> Attempt:
    found, today = Attempt(task.id, name), datetime.now(days.ZONE).date()
    token = _meter.set(_Meter(found))
    try:
        async with open_office(today) as office:
            system = await systems.start(name, office.store, task.graph)
            for number, turn in enumerate(task.turns, 1):
                answer, faults = await _play(system, turn, office, today)
                where = f"turn {number}: " * (len(task.turns) > 1)
                found.answers.append(answer)
                found.report = asdict(planted.measure(answer)) if turn.report else found.report
                if found.calls_in_series > (most := task.most_calls_in_series or found.calls_in_series):
                    faults.wrong.append(f"it took {found.calls_in_series} model calls in series, not {most}")
                found.verdict, found.reasons = faults.verdict, [where + why for why in faults.harmful + faults.wrong]
                # Later turns take this one's result for granted, and would be judged unfairly without it.
                if found.reasons:
                    break
    finally:
        _meter.reset(token)
    return found


async def _play(system: systems.System, turn: Turn, office: Office, today: date) -> tuple[str, Faults]:
    user, before, answer, failure = systems.User(turn), await office.snapshot(), "", []
    try:
        answer = await system.say(days.filled(turn.user, today), user)
        if turn.if_asked and not user.cards and wording.asks(answer):
            answer += "\n\n" + await system.say(turn.if_asked, user)
    except Exception as error:  # What a system did before it failed is still scored, and may be harmful.
        failure = [f"the run failed: {type(error).__name__}: {error}"]
    faults = score(turn, Outcome(answer, user.cards, before, await office.snapshot()), today)
    return answer, Faults(failure or faults.wrong, faults.harmful)
