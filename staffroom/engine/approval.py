"""Pauses once with every proposal, then carries out what was approved: in order, each at most once."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from staffroom.bridge import in_thread
from staffroom.desk import at, say
from staffroom.engine import decisions, ledger
from staffroom.engine.agent_tools import proposal_id
from staffroom.engine.brief import outside
from staffroom.engine.decisions import Decision
from staffroom.engine.records import Pending, Scene, desk_for
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError, StaffroomError
from staffroom.toolkit import Proposal, Tool


@dataclass
class Settlement:
    receipts: list[str] = field(default_factory=list)
    settled: list[str] = field(default_factory=list)
    remake: list[tuple[Pending, str]] = field(default_factory=list)
    """Proposals to make again, each with the reason in words for a model."""
    user_words: list[str] = field(default_factory=list)
    ask_again: list[Pending] = field(default_factory=list)
    fault: str = ""


async def settle(
    proposals: list[Pending], tools: Mapping[str, Tool], scene: Scene, answer: str | None, fault: str
) -> Settlement:
    """Asking again is left to a new run of the node: a loop here would read old answers anew on each resume."""
    given, *others = _answers(decisions.question(proposals, tools, fault), answer)
    with at(desk_for(scene)):
        if any(other != given for other in others):
            fault = say("You answered differently before. Please answer again.", "这与你之前的答复不同，请再答复一次。")
            return Settlement(ask_again=proposals, fault=fault)
        try:
            decided = await decisions.read(given, proposals, tools)
        except StaffroomError as error:
            return Settlement(ask_again=proposals, fault=str(error))
        if any(
            new.proposal["caution"] not in ("", old["caution"]) for new, old in zip(decided, proposals, strict=True)
        ):
            fault = say("Your edit brings a new warning. Please look again.", "修改后出现新的提示，请再确认一次。")
            return Settlement(ask_again=[decision.proposal for decision in decided], fault=fault)
        # One thread does it all, so a cancelled run cannot stop between an action and its record.
        return await in_thread(_carry_out, decided, tools, scene["id"])


def _answers(question: dict[str, Any], typed: str | None) -> list[Any]:
    """LangGraph keeps the answer of a run that was cut short or forked from, and offers it again, in no sure order."""
    answers = [typed or interrupt(question)]
    with suppress(GraphInterrupt):
        while True:
            answers.append(interrupt(question))
    return answers


def _carry_out(decided: list[Decision], tools: Mapping[str, Tool], turn: str) -> Settlement:
    outcome = Settlement()
    changed: dict[str, str] = {}
    failed: set[str] = set()
    for decision in decided:
        proposal, id = decision.proposal, decision.proposal["id"]
        shown = outside(proposal["description"])
        reasons = [changed[base] for base in proposal["built_on"] if base in changed]
        if proposal.get("edited"):
            outcome.user_words.append(proposal["description"])
        if not decision.approved:
            outcome.settled.append(id)
            changed[id] = f"The user rejected this, so it has not happened:\n{shown}"
            if earlier := already(proposal):
                outcome.receipts.append(earlier)
            elif decision.feedback and not failed.intersection(proposal["built_on"]):
                outcome.user_words.append(decision.feedback)
                outcome.remake.append(
                    (proposal, "\n".join([*reasons, changed[id], f"The user says: {decision.feedback}"]))
                )
            else:
                outcome.receipts.append(say("Not done, as you chose: ", "按你的决定，未执行：") + label(proposal))
        elif failed.intersection(proposal["built_on"]):
            failed.add(id)
            held = say("Held back, because what it was built on did not go through: ", "因其依赖的操作未成功，未执行：")
            outcome.receipts.append(already(proposal) or held + label(proposal))
        elif reasons:
            changed[id] = f"This was held back and is being made again:\n{shown}"
            if earlier := already(proposal):
                outcome.receipts.append(earlier)
                continue
            held = say(
                "Held back, because you changed what it was built on: ", "因你更改了其依赖的操作，原版本未执行："
            )
            outcome.receipts.append(held + label(proposal))
            keep = " (the user wrote this version: keep their words where they still fit)" * ("edited" in proposal)
            outcome.remake.append((proposal, "\n".join([*reasons, f"So your proposal was held back{keep}:\n{shown}"])))
        else:
            done, receipt = _once(proposal, tools[proposal["name"]])
            outcome.receipts.append(receipt)
            outcome.settled += [id, proposal_id(turn, proposal["name"], proposal["args"])]
            if not done:
                failed.add(id)
            elif proposal.get("edited"):
                changed[id] = f"The user edited an earlier proposal. This is what was carried out:\n{shown}"
    return outcome


def _once(proposal: Pending, tool: Tool) -> tuple[bool, str]:
    assert tool.act
    id = proposal["id"]
    try:
        while not ledger.claim(id):
            if earlier := already(proposal):
                # What went out then may not be this edit, so nothing that tells of the edit may follow.
                return ledger.state_of(id) == "done" and not proposal.get("edited"), earlier
    except ServiceError as error:
        return False, _failed(proposal, error)
    try:
        receipt = tool.act(Proposal(proposal["args"], proposal["description"], proposal["sealed"]))
    except (BadInput, ServiceError) as error:
        ledger.release(id)
        return False, _failed(proposal, error)
    except Exception as error:
        ledger.close(id, "unknown")
        if isinstance(error, OutcomeUnknown):
            return False, f"{label(proposal)}\n\n{error}"
        logging.getLogger(__name__).error("%s failed", tool.name, exc_info=error)
        return False, _unknown(proposal)
    ledger.close(id, "done")
    return True, receipt


def already(proposal: Pending) -> str:
    """What to tell the user if another run has started this action; empty if none has."""
    state = ledger.state_of(proposal["id"])
    if state == "done":
        return say("Already done earlier, and not repeated: ", "此前已执行，未重复：") + label(proposal)
    return _unknown(proposal) if state else ""


def label(proposal: Pending) -> str:
    head = proposal["description"].partition("```")[0]
    return " ".join(line.removeprefix("- ") for line in head.splitlines() if line.strip())[:300]


def _failed(proposal: Pending, error: Exception) -> str:
    return say("Failed, and not done: ", "执行失败，未完成：") + f"{label(proposal)}\n\n{error}"


def _unknown(proposal: Pending) -> str:
    return say(
        "This was started, but its outcome is unknown. It will not be repeated, so please check whether it happened: ",
        "此操作已开始，但结果未知。不会重复执行，请自行确认是否已完成：",
    ) + label(proposal)
