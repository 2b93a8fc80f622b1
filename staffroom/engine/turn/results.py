"""What a turn's steps have brought so far, and what follows from it for the next step."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage, ToolMessage

from staffroom.claims import questions
from staffroom.engine.job import Background, Job
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts, thread
from staffroom.engine.state import USABLE, Pending, Report, State, Step, Turn, new_report, pooled
from staffroom.engine.step import brief
from staffroom.engine.turn.moves import ancestors

_HEADINGS = {
    "done": "Done. The user will see this as it stands, so do not repeat it.",
    "moved": "Done.",
    "asked": "It asked the user a question.",
    "failed": "It failed. Plan another way, or tell the user what could not be done.",
    "broken": "It failed.",
    None: "Not run.",
}


def by_step(reports: Sequence[Report]) -> dict[str, Report]:
    """A step that ran twice has one result, which keeps all that both runs found."""
    found: dict[str, Report] = {}
    for report in reports:
        id = report["step"]
        found[id] = _merged(found[id], report) if id in found else report
    return found


def _merged(first: Report, second: Report) -> Report:
    corrected = second.get("corrects", False)
    # If a correction fails, the first answer stands, with its doubts.
    last = first if corrected and second["status"] != "done" else second
    whole = new_report(first["step"], first["status"] if corrected else second["status"], last["text"], first, second)
    whole |= {"author": last["author"], "checked": last["checked"], "doubts": last.get("doubts", [])}
    if corrected and last is second and not questions(second["text"]):
        _ask_again(first, whole)
    if typed := last.get("typed"):
        whole["typed"] = typed
    if handover := second.get("handover") or first.get("handover"):
        whole["handover"] = handover
    return whole


def _ask_again(first: Report, corrected: Report) -> None:
    """A correction must not cost the user a question. A doubted figure in one keeps its mark."""
    asked = " ".join(questions(first["text"]))
    corrected["text"] = "\n\n".join(filter(None, [corrected["text"], asked]))
    corrected["doubts"] = [*corrected["doubts"], *(doubt for doubt in first.get("doubts", []) if doubt in asked)]


async def background(state: State, team: Team, job: Job | None, reports: Sequence[Report]) -> Background:
    """All that the thread, or the team above, and these reports have established."""
    turn, preferences = state["turn"], await facts.recall()
    if job:
        known = replace(job.background, preferences=preferences, inputs=turn["inputs"] or job.background.inputs)
    else:
        private = any(tool.private for member in team.everyone() for tool in member.own_tools())
        foreign = any(member.has_other_tools() for member in team.everyone())
        known = thread.background(state, turn, preferences, private or foreign)
    results = by_step(reports).values()
    checked = pooled()
    checked["derived"] = [
        text
        for result in results
        if result["status"] in USABLE and not result.get("doubts") and not result["unchecked"]
        for text in (result["text"], *result["made"])
    ]
    return replace(known, evidence=pooled(known.evidence, *(result["evidence"] for result in results), checked))


def for_step(known: Background, turn: Turn, step: Step, reports: Sequence[Report]) -> Background:
    results, members = by_step(reports), {one["id"]: one["member"] for one in turn["steps"]}
    given = [f"{id} ({members[id]}):\n{brief.result(results[id], turn['receipts'])}" for id in step["after"]]
    before = [one for id in ancestors(turn, step) for one in results[id]["proposals"] if _is_open(one, turn)]
    earlier = "\n".join([known.earlier_steps, *given]).strip()
    # Of two steps by one member, the nearer gets its name.
    nearest_last = [*ancestors(turn, step)[len(step["after"]) :][::-1], *step["after"]]
    answers = {name: results[id]["text"] for id in nearest_last for name in (members[id], id)}
    return replace(
        known, earlier_steps=earlier, pending=[*known.pending, *before], answers={**known.answers, **answers}
    )


def _is_open(proposal: Pending, turn: Turn) -> bool:
    waiting = turn["pause"]["proposals"] if turn["pause"] else []
    return proposal["id"] not in turn["receipts"] or any(one["id"] == proposal["id"] for one in waiting)


def message_id(turn: Turn, step: Step) -> str:
    return f"result-{turn['asked']}-{step['id']}"


def in_full(turn: Turn, step: Step, results: dict[str, Report]) -> str:
    found = brief.result(results[step["id"]], turn["receipts"]) if "status" in step else ""
    return f"{_HEADINGS[step.get('status')]}\n{found}"


def messages(turn: Turn, results: dict[str, Report]) -> list[BaseMessage]:
    """The answer to each open handoff call, then the working of members that return all of it."""
    steps = [step for step in turn["steps"] if not step.get("closed")]
    answers: list[BaseMessage] = [
        ToolMessage(
            _HEADINGS[step.get("status")],
            id=message_id(turn, step),
            tool_call_id=step["call_id"],
            name=step["member"],
            status="success" if step.get("status") in (*USABLE, "asked") else "error",
        )
        for step in steps
        if "call_id" in step
    ]
    for step in steps:
        working = results[step["id"]].get("history", []) if step["id"] in results else []
        answers += [thread.stamped(message, step=step["id"]) for message in working if message.type != "human"]
    return answers
