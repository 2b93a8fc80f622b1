"""Carries out a decided pause: in order, each action at most once, and none that rests on one that did not happen."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from staffroom.bridge import wait
from staffroom.desk import say
from staffroom.engine import own_context
from staffroom.engine.approval import decisions, ledger, proposals
from staffroom.engine.marks import outside
from staffroom.engine.state import Outcome, Pause, Pending, Receipt, Verdict
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError, StaffroomError
from staffroom.markdown import plain
from staffroom.toolkit import Proposal, Tool

Fate = Literal["as shown", "changed", "waiting", "lost"]
"""What became of a proposal, as those built on it see it. `lost`: it failed for good, or nobody knows."""


@dataclass
class Settlement:
    receipts: dict[str, Receipt] = field(default_factory=dict)
    waiting: list[Pending] = field(default_factory=list)
    """Proposals to show again."""
    fault: str = ""
    settled: list[str] = field(default_factory=list)
    remake: list[tuple[Pending, str]] = field(default_factory=list)
    """Proposals for a model to make again, each with the reason."""
    searches: list[Pending] = field(default_factory=list)
    """Searches that may now be made."""
    user_words: list[str] = field(default_factory=list)


def answer_again() -> str:
    return say(
        "This was answered differently before, or a run was stopped. Please answer again.",
        "此前的答复与这次不同，或有运行被中止。请再答复一次。",
    )


def carry_out(pause: Pause, tools: Mapping[str, Tool], turn: str) -> Settlement:
    going = _CarryingOut(pause, tools, turn)
    for proposal, verdict in _in_order(pause, tools):
        with own_context.as_proposed(proposal):
            going.fates[proposal["id"]] = going.settle(proposal, verdict)
    with suppress(ServiceError):
        ledger.end_pause(pause["id"])
    return going.outcome


def _in_order(pause: Pause, tools: Mapping[str, Tool]) -> list[tuple[Pending, Verdict]]:
    def is_early(proposal: Pending) -> bool:
        goes_first = proposals.tool_of(proposal, tools).goes_first
        return bool(goes_first and goes_first(proposal["args"]))

    ordered: list[tuple[Pending, Verdict]] = []
    for proposal, verdict in zip(pause["proposals"], pause["decided"]["verdicts"], strict=True):
        passed = [at for at, (one, _) in enumerate(ordered) if one["name"] == proposal["name"] and not is_early(one)]
        ordered.insert(passed[0] if passed and is_early(proposal) else len(ordered), (proposal, verdict))
    return ordered


class _CarryingOut:
    def __init__(self, pause: Pause, tools: Mapping[str, Tool], turn: str) -> None:
        self.pause, self.tools, self.turn = pause, tools, turn
        self.outcome = Settlement()
        self.fates: dict[str, Fate] = {}
        self.news: dict[str, str] = {}
        """For a model: what happened to each changed proposal."""

    def settle(self, proposal: Pending, verdict: Verdict) -> Fate:
        tool, id = proposals.tool_of(proposal, self.tools), proposal["id"]
        if proposal.get("edited"):
            self.outcome.user_words.append(proposal["description"])
        if earlier := already(proposal):
            self.outcome.receipts[id] = earlier
            self.outcome.settled.append(id)
            # What went out then may not be this edit, so nothing that tells of the edit may follow.
            return "as shown" if earlier["outcome"] in ("done", "partly") and not proposal.get("edited") else "lost"
        bases = [one["id"] for one in self.pause["proposals"] if self._is_base(one, proposal)]
        fates = {self.fates[base] for base in bases}
        news = [self.news[base] for base in bases if base in self.news]
        if not verdict["approved"]:
            return self._rejected(proposal, verdict["feedback"], news)
        if fates & {"waiting", "lost"}:
            held = say("held back, as what it rests on did not go through", "因其依赖的操作未成功，暂未执行")
            return self._show_again(proposal, "not done", held)
        if news and tool.tells_of_others:
            return self._outdated(proposal, news)
        if not tool.tells_of_others and set(self.fates.values()) - {"as shown"}:
            # Its checks counted on the proposals before it.
            with suppress(StaffroomError):
                fresh = wait(proposals.made_again(proposal, tool, proposal["args"]))
                if fresh["caution"] not in ("", proposal["caution"]):
                    return self._show_again(fresh, "not done", decisions.surprise(proposal, fresh))
        return self._act(proposal, tool)

    def _is_base(self, base: Pending, proposal: Pending) -> bool:
        earlier = base["id"] in proposal["built_on"] and base["id"] in self.fates
        return earlier and proposals.tool_of(base, self.tools).worth_telling

    def _rejected(self, proposal: Pending, feedback: str, news: list[str]) -> Fate:
        id = proposal["id"]
        self.outcome.settled.append(id)
        self.news[id] = f"The user rejected this, so it has not happened:\n{outside(proposal['description'])}"
        if feedback:
            self.outcome.user_words.append(feedback)
            waiting = [one for one in self.outcome.waiting if self._is_base(one, proposal)]
            reasons = [*news, *(f"Still only proposed:\n{outside(one['description'])}" for one in waiting)]
            self.outcome.remake.append((proposal, "\n".join([*reasons, self.news[id], f"The user says: {feedback}"])))
        self._receipt(
            proposal, "not done", say("sent back", "已退回") if feedback else say("as you chose", "按你的决定")
        )
        return "changed"

    def _outdated(self, proposal: Pending, news: list[str]) -> Fate:
        why = say("held back, as you changed what it rests on", "因你更改了其依赖的操作，暂未执行")
        if proposal.get("edited"):
            # No model may rewrite the user's own words.
            return self._show_again(proposal, "not done", why)
        shown = outside(proposal["description"])
        self.news[proposal["id"]] = f"This was held back and is being made again:\n{shown}"
        self.outcome.remake.append((proposal, "\n".join([*news, f"So your proposal was held back:\n{shown}"])))
        self._receipt(proposal, "not done", why)
        return "changed"

    def _act(self, proposal: Pending, tool: Tool) -> Fate:
        id = proposal["id"]
        try:
            if not ledger.note_answer(self.pause["id"], self.pause["decided"]["fingerprint"]):
                self.outcome.waiting.append(proposal)
                self.outcome.fault = answer_again()
                return "waiting"
            if not tool.act:
                self.outcome.searches.append(proposal)
                self.outcome.user_words += proposals.queries(tool, proposal["args"])
                return "as shown"
            receipt = self._once(proposal, tool)
        except (BadInput, ServiceError) as error:
            return self._failed(proposal, tool, error)
        self.outcome.receipts[id] = receipt
        self.outcome.settled += [id, proposals.fingerprint(self.turn, proposal["name"], proposal["args"])]
        if receipt["outcome"] in ("unknown", "not done"):
            return "lost"
        if proposal.get("edited"):
            shown = outside(proposal["description"])
            self.news[id] = f"The user edited an earlier proposal. This is what was carried out:\n{shown}"
            return "changed"
        return "as shown"

    def _once(self, proposal: Pending, tool: Tool) -> Receipt:
        assert tool.act
        id = proposal["id"]
        while not ledger.claim(id):
            if earlier := already(proposal):
                return earlier
        try:
            made = Proposal(proposal["args"], proposal["description"], proposal["sealed"], proposal["version"])
            receipt = Receipt(outcome="done", text=tool.act(made))
        except BadInput, ServiceError:
            ledger.release(id)
            raise
        except PartlyDone as partly:
            receipt = Receipt(outcome="partly", text=str(partly))
            self._offer(partly, proposal)
        except OutcomeUnknown as error:
            receipt = Receipt(outcome="unknown", text=f"{proposal['label']}: {plain(str(error))}")
        except Exception as error:
            logging.getLogger(__name__).error("%s failed", tool.name, exc_info=error)
            receipt = _unknown(proposal)
        # The claim alone keeps it from being repeated, so a full disk must not cost the receipt.
        with suppress(ServiceError):
            ledger.close(id, receipt["outcome"] + _form(proposal))
        return receipt

    def _offer(self, partly: PartlyDone, proposal: Pending) -> None:
        if partly.rest and (tool := self.tools.get(partly.rest[0])):
            with suppress(StaffroomError):
                if (result := wait(tool.run(partly.rest[1]))).proposal:
                    scope = f"{self.turn}/{proposal['id']}"
                    rest = proposals.pending(tool.name, result, scope, proposal["member"], proposal["task"])
                    self.outcome.waiting.append(rest)

    def _failed(self, proposal: Pending, tool: Tool, error: StaffroomError) -> Fate:
        """Nothing happened, so it stays proposed, as it would go out now."""
        try:
            proposal = wait(proposals.made_again(proposal, tool, proposal["args"]))
        except BadInput:
            if not proposal.get("edited"):
                self._receipt(proposal, "failed", plain(str(error)))
                return "lost"
        except StaffroomError:
            pass
        self.outcome.fault = self.outcome.fault or str(error)
        return self._show_again(proposal, "failed", plain(str(error)))

    def _show_again(self, proposal: Pending, outcome: Outcome, why: str) -> Fate:
        self._receipt(proposal, outcome, why)
        self.outcome.waiting.append(proposal)
        self.outcome.fault = self.outcome.fault or f"{proposal['label']}: {why}"
        return "waiting"

    def _receipt(self, proposal: Pending, outcome: Outcome, why: str) -> None:
        self.outcome.receipts[proposal["id"]] = Receipt(outcome=outcome, text=f"{proposal['label']} — {why}")


def already(proposal: Pending) -> Receipt | None:
    """The receipt for an action that another run has started."""
    try:
        state = ledger.state_of(proposal["id"])
    except ServiceError:
        return None  # Then no claim can be made either, and that failure is told.
    if not state:
        return None
    outcome, mark, form = state.partition(":")
    if outcome not in ("done", "partly"):
        return _unknown(proposal)
    if mark + form != _form(proposal):
        other = say("another version of it was carried out earlier", "此前已执行了它的另一个版本")
        return Receipt(outcome="not done", text=f"{proposal['label']} — {other}")
    earlier = say("earlier, and not repeated", "此前已执行，未重复")
    return Receipt(outcome="done" if outcome == "done" else "partly", text=f"{proposal['label']} — {earlier}")


def _form(proposal: Pending) -> str:
    """An action and its edits share one claim, so the record says which of them went out."""
    return f":{proposals.fingerprint(proposal['args'])}" if proposal.get("edited") else ""


def _unknown(proposal: Pending) -> Receipt:
    advice = say(
        "it was started, but its outcome is unknown. It will not be repeated, so please check whether it happened.",
        "已开始，但结果未知。不会重复执行，请自行确认是否已完成。",
    )
    return Receipt(outcome="unknown", text=f"{proposal['label']} — {advice}")
