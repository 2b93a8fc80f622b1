"""The one approval flow, for teams and for agents used as tools.

A pause is one showing of some proposals. Every word that the user says to it is noted in the record of actions, outside
the thread. An action starts only while all those words are one and the same approval, so no stop, fork, rollback or
replay can bring an old yes back. Whatever is in doubt becomes a new pause.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langgraph.types import interrupt

from staffroom.bridge import in_thread
from staffroom.desk import UNATTENDED, say
from staffroom.engine.approval import decisions, ledger
from staffroom.engine.approval.carry_out import Settlement, already, answer_again, carry_out
from staffroom.engine.approval.proposals import fingerprint
from staffroom.engine.state import Decided, Pause, Pending, Receipt
from staffroom.errors import ServiceError, StaffroomError
from staffroom.replies import names_the_action, yes_or_no
from staffroom.toolkit import Tool


@dataclass(frozen=True)
class ThisRun:
    """What the present run brought. LangGraph's memory of earlier runs' answers is never read."""

    id: str
    steps_on: bool
    """It goes on from a breakpoint, and so may finish what the run before it began."""
    answer: Any = None
    """None unless it answers this very pause."""
    follows_another: bool = False
    """An earlier run brought an answer here and did not finish."""


def opened(proposals: Sequence[Pending], fault: str = "", question_open: bool = False) -> Pause:
    return Pause(id=uuid4().hex, proposals=list(proposals), fault=fault, question_open=question_open)


async def advance(pause: Pause, run: ThisRun, tools: Mapping[str, Tool], turn: str) -> Pause | Settlement:
    """One move: wait for an answer, take one in, or carry it out. A decided pause is stored before anything is done."""
    if run.answer is not None:
        return await _take(pause, run.answer, run.id, tools)
    decided = pause.get("decided")
    if decided and (decided["run"] == run.id or run.steps_on):
        # One thread does it all, so a cancelled run cannot stop between an action and its record.
        return await in_thread(carry_out, pause, tools, turn)
    if not decided and not run.follows_another:
        _wait(pause, tools)
    await end(pause)
    return await _still_waiting(pause["proposals"], answer_again())


def _wait(pause: Pause, tools: Mapping[str, Tool]) -> NoReturn:
    interrupt(decisions.question(pause, tools))
    raise RuntimeError("LangGraph answered a pause that this run did not.")


async def _take(pause: Pause, given: Any, run: str, tools: Mapping[str, Tool]) -> Pause | Settlement:
    shown = pause["proposals"]
    answer = decisions.spelled_out(given, len(shown))
    # If the record cannot be used, carrying out finds that too, and does nothing.
    with suppress(ServiceError):
        await in_thread(ledger.note_answer, pause["id"], fingerprint(answer))
    try:
        final, verdicts = await decisions.read(answer, shown, tools)
        fault = next(filter(None, map(decisions.surprise, shown, final, strict=False)), "")
    except StaffroomError as error:
        final, fault = shown, str(error)
    if fault:
        await end(pause)
        return await _still_waiting(final, fault)
    decided = Decided(verdicts=verdicts, fingerprint=fingerprint(answer), run=run)
    return pause | {"proposals": final, "decided": decided}


async def _still_waiting(proposals: list[Pending], fault: str) -> Settlement:
    started = await _started(proposals)
    return Settlement(receipts=started, waiting=[one for one in proposals if one["id"] not in started], fault=fault)


async def _started(proposals: list[Pending]) -> dict[str, Receipt]:
    """A crash or a stop may have come after an approval and before its receipt."""
    found = {proposal["id"]: await in_thread(already, proposal) for proposal in proposals}
    return {id: receipt for id, receipt in found.items() if receipt}


async def end(pause: Pause) -> None:
    """No answer to it approves anything any more."""
    with suppress(ServiceError):
        await in_thread(ledger.end_pause, pause["id"])


async def hear(
    pause: Pause, messages: Sequence[BaseMessage], run: str, tools: Mapping[str, Tool]
) -> Pause | Settlement:
    """What the user's new messages do to a pause: a plain yes or no decides it, and anything else withdraws it.

    `run` is the run that brought them, or empty if that was an earlier one.
    """
    said = {_decision(pause, message) for message in messages}
    if said in ({True}, {False}):
        return await _take(pause, said.pop(), run, tools)
    await end(pause)
    withdrawn = say(" (withdrawn)", "（已撤回）")
    receipts = {one["id"]: Receipt(outcome="not done", text=one["label"] + withdrawn) for one in pause["proposals"]}
    return Settlement(receipts | await _started(pause["proposals"]))


def _decision(pause: Pause, message: BaseMessage) -> bool | None:
    only_text = all(part["type"] == "text" for part in message.content_blocks)
    if (message.id or "").startswith(UNATTENDED):
        return None
    if not only_text or (pause["question_open"] and not names_the_action(message.text)):
        return None
    return yes_or_no(message.text)
