"""Reads a specialist's messages: what it has found and proposed, and whether its step is over."""

import json
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage, ToolMessage

from staffroom.engine import links
from staffroom.engine.approval.proposals import tool_of
from staffroom.engine.job import Job
from staffroom.engine.state import Evidence, Pending, Stopped, ToolOutcome, pooled
from staffroom.toolkit import Tool

OUTCOME = "outcome"
"""The mark that holds a tool's outcome: on its message, or for a look-up on the brief."""


class Work:
    def __init__(self, job: Job, messages: Sequence[BaseMessage], tools: Sequence[Tool]) -> None:
        self.job, self.messages, self.tools = job, messages, {tool.name: tool for tool in tools}
        self.outcomes: list[ToolOutcome] = []
        self.last_round: list[ToolOutcome] = []
        for message in messages:
            if outcome := message.response_metadata.get(OUTCOME):
                self.outcomes.append(outcome)
                self.last_round += [outcome] if isinstance(message, ToolMessage) else []
            elif getattr(message, "tool_calls", None):
                self.last_round = []
        self.found = [outcome for outcome in self.outcomes if outcome["kind"] == "found"]
        self.worked = [one for one in self.outcomes if one["kind"] in ("found", "made", "proposed")]
        self.sources = {link: title for outcome in self.found for link, title in outcome["sources"].items()}

    def evidence(self) -> Evidence:
        """A draft or a proposal is the model's own words, and so is a link that a result repeats from its call."""
        found = pooled()
        for outcome in self.worked:
            written = links.find(json.dumps(outcome["args"], ensure_ascii=False).replace("\\n", "\n"))
            known = {*found["links"], *self.job.background.evidence["links"]}
            found["coined"] += [link for link in written if link not in known]
            if outcome["kind"] == "found":
                public = found["public"] if outcome["sources"] else found["derived"]
                (found["private"] if outcome["private"] else public).append(outcome["text"])
                found["links"] += [*links.find(outcome["text"].replace("\\n", "\n")), *outcome["sources"]]
        found["pages"] += self.sources
        found["coined"] = [link for link in found["coined"] if link not in self.sources]
        return pooled(found)

    def job_so_far(self) -> Job:
        known = self.job.background
        pending = [*known.pending, *self.proposals()]
        evidence = pooled(known.evidence, self.evidence())
        return replace(self.job, background=replace(known, evidence=evidence, pending=pending))

    def proposals(self) -> list[Pending]:
        held: dict[str, Pending] = {}
        for outcome in self.outcomes:
            if outcome["kind"] == "withdrew":
                held.pop(outcome["id"], None)
            elif outcome["kind"] == "proposed":
                made = outcome["proposal"]
                # Three mails stand alone, but a mail after a move is likely to announce it.
                tells = tool_of(made, self.tools).tells_of_others
                own = [other for other in held.values() if tells and other["name"] != made["name"]]
                bases = [base["id"] for base in (*self.job.background.pending, *own) if base["id"] != made["id"]]
                held[made["id"]] = made | {"built_on": bases}
        return list(held.values())

    def waits_for_a_search(self) -> bool:
        return any(not tool_of(proposal, self.tools).act for proposal in self.proposals())

    def stops(self) -> list[Stopped]:
        return [outcome for outcome in self.last_round if outcome["kind"] == "stopped"]

    def closing(self) -> str | None:
        """The step's last words if its tools ended it, so that no model has to write them."""
        if self.messages[-1].type != "tool":
            return None
        read = [outcome for outcome in self.last_round if outcome["kind"] == "found"]
        if stops := self.stops():
            # A peer that hands over has no chance to word what it just looked up.
            shown = (outcome["shown"] or outcome["text"] for outcome in read)
            return "\n\n".join(shown) if stops[0]["status"] == "moved" else "\n\n".join(stop["text"] for stop in stops)
        needs_reading = any(
            outcome["kind"] == "failed"
            or ((outcome["kind"] == "found" or outcome.get("caution")) and not ends(outcome))
            for outcome in self.last_round
        )
        if not self.waits_for_a_search() and (needs_reading or not any(map(ends, self.last_round))):
            return None
        return "\n\n".join(outcome["shown"] for outcome in read if ends(outcome))

    def words(self) -> str:
        """Its last reply, and what it wrote beside calls that the user sees. Beside others it only thinks aloud."""
        held, kept, beside = {proposal["id"] for proposal in self.proposals()}, [], ""
        for message in self.messages[:-1]:
            outcome: ToolOutcome | None = message.response_metadata.get(OUTCOME)
            if message.type == "ai":
                beside = message.text if getattr(message, "tool_calls", None) else ""
            elif outcome and (outcome["kind"] in ("made", "stopped") or ends(outcome) or _proposes(outcome, held)):
                kept.append(beside.strip())
        return "\n\n".join(dict.fromkeys(filter(None, [*kept, self.messages[-1].text])))


def made_in(messages: Sequence[BaseMessage]) -> list[str]:
    """What was saved. A revision has the id of the draft that it replaces, and so takes its place."""
    outcomes = filter(None, (message.response_metadata.get(OUTCOME) for message in messages))
    made = {next(iter(one["refs"]), one["shown"]): one["shown"] for one in outcomes if one["kind"] == "made"}
    return list(filter(None, made.values()))


def _proposes(outcome: ToolOutcome, ids: set[str]) -> bool:
    return outcome["kind"] == "proposed" and outcome["proposal"]["id"] in ids


def ends(outcome: ToolOutcome) -> bool:
    return bool(outcome.get("ends_step"))
