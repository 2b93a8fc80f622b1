"""The `answer` node: puts a turn's answer together from its steps' own words. Code adds to them and never cuts."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.types import Overwrite

from staffroom.claims import asks_for_action, asks_something
from staffroom.desk import LAST_ANSWER, REFERENCE, say
from staffroom.engine import links
from staffroom.engine.approval import pause
from staffroom.engine.job import Job
from staffroom.engine.members.response_format import KEY
from staffroom.engine.members.team import Team
from staffroom.engine.state import (
    USABLE,
    Pending,
    Report,
    State,
    Status,
    Step,
    Turn,
    Update,
    ended,
    new_report,
    speaks,
    title,
    working_copy,
)
from staffroom.engine.turn import message, moves, results, typed_result
from staffroom.markdown import plain

_ANSWERED = (*USABLE, "asked")


async def answer(state: State, team: Team, job: Job | None) -> Update:
    turn, found = working_copy(state["turn"]), results.by_step(state["reports"])
    told = results.messages(turn, found)
    if job:
        report = _for_team_above(turn, found, job)
        if job.step["member"] == team.name:
            await typed_result.give(report, turn, found, team, job, job.background)
        if team.specialists() == [team]:
            # It is one step of the timeline above, which lists a step's tool calls.
            report["timeline"] = [call for entry in report["timeline"] for call in entry["tools"]]
        return {"messages": told, "report": report}
    if moves.needs_plan(turn):
        turn["notices"].append(_limit())
    whole = summed_up(turn, found, to_user=True)
    _open_pause(turn, state["reports"], found)
    # The next answer holds all that the waiting one did, so it takes its place.
    replaces = any(earlier.id == turn["answer_id"] for earlier in state["messages"])
    stale: list[BaseMessage] = [RemoveMessage(turn["answer_id"])] if replaces else []
    turn["answer_id"] = turn["answer_id"] if turn["answer_id"] and not replaces else str(uuid4())
    turn["answered"] = True
    known = await results.background(state, team, None, state["reports"])
    if not moves.needs_plan(turn):
        await typed_result.give(whole, turn, found, team, None, known)
    note = _what_was_not_done(turn, list(found.values()), team, known.request)
    said = message.answer(turn, whole, team, known.evidence, note)
    said_above = any(found[id]["text"] or found[id]["made"] for id in turn.get("steps_told", ()))
    if (said_above and not whole["text"]) or _only_passes_on(list(found.values())):
        said.response_metadata["staffroom"]["passes_on"] = True
    update: Update = {"messages": [*stale, *told, said]}
    update |= {KEY: whole.get("typed")} if team.gives_objects else {}
    return update | ({"turn": turn} if turn["pause"] else {"turn": ended(turn), "reports": Overwrite([])})


def _only_passes_on(found: list[Report]) -> bool:
    """A turn that only saved or sent the last answer does not take its place: "now mail it" means the same text."""
    calls = (call for result in found for entry in result["timeline"] for call in entry.get("tools", ()))
    names_it = any(LAST_ANSWER in REFERENCE.findall(str(call["args"])) for call in calls)
    return names_it and all(result["made"] or result["proposals"] for result in found)


def _what_was_not_done(turn: Turn, found: list[Report], team: Team, request: str) -> str:
    """What code says beside words that could be taken for a receipt."""
    misleading = [result for result in found if result["may_mislead"]]
    # Where no action is on offer or asked for, "done" speaks of the work itself.
    if not misleading or not (any(tool.act for tool in team.approvable().values()) or asks_for_action(request)):
        return ""
    acted = any(receipt["outcome"] in ("done", "partly", "unknown") for receipt in turn["receipts"].values())
    if acted and all(result["proposals"] for result in misleading):
        return ""
    return message.nothing_done(
        but_what_is_shown=acted or any(result["made"] for result in found) or bool(turn["notices"])
    )


def _limit() -> str:
    return say(
        "I stopped at this turn's limit of model calls or time, so the request may be only partly done.",
        "本轮的模型调用次数或时间已达上限，请求可能只完成了一部分。",
    )


def _open_pause(turn: Turn, reports: Sequence[Report], found: dict[str, Report]) -> None:
    """It holds what is still waiting and what is new: in the plan's order, but never before what it is built on."""
    before, places = turn["pause"], {step["id"]: place for place, step in enumerate(turn["steps"])}
    new = sorted(reports[turn["reports_shown"] :], key=lambda report: places[report["step"]])
    turn["reports_shown"] = len(reports)
    held = [*(before["proposals"] if before else []), *(one for report in new for one in report["proposals"])]
    left = {proposal["id"]: proposal for proposal in held}
    ordered: list[Pending] = []
    while left:
        free = (id for id, proposal in left.items() if left.keys().isdisjoint(proposal["built_on"]))
        ordered.append(left.pop(next(free, next(iter(left)))))
    said = (result for result in found.values() if result["text"] and result["author"] != "code")
    question = any(result["status"] == "asked" or asks_something(result["text"]) for result in said)
    turn["pause"] = pause.opened(ordered, before["fault"] if before else "", question) if ordered else None


def summed_up(turn: Turn, found: dict[str, Report], to_user: bool) -> Report:
    steps = [step for step in turn["steps"] if "status" in step]
    answered = [step for step in steps if step["status"] in _ANSWERED or speaks(step)]
    # A step is hidden only if another did something with its result: otherwise the user would never learn it.
    used = {id for step in answered if step["purpose"] != "reply" for id in step["after"]}
    shown = [step for step in answered if not (step.get("hide") and step["id"] in used)]
    order = sorted(steps, key=lambda step: _rank(step, found[step["id"]]))
    statuses = {step["status"] for step in steps if not step.get("closed")}
    worst: tuple[Status, ...] = ("broken", "asked", "failed")
    status: Status = "broken" if turn["broken"] else next((kind for kind in worst if kind in statuses), "done")
    # What `finish` passed on was working material: the step that used it answers for its sources and doubts.
    found = found | {
        step["id"]: found[step["id"]] | {"sources": {}, "unchecked": []}
        for step in steps
        if step not in shown and "passed" in found[step["id"]]
    }
    whole = new_report("", status, "", *(found[step["id"]] for step in steps))
    told = turn.get("steps_told", ())
    whole["listed"] += [link for step in steps if step["id"] in told for link in found[step["id"]]["sources"]]
    news = (step for step in order if step["id"] not in told)
    parts = [part for step in news for part in _parts(found[step["id"]], step in shown, to_user)]
    open_steps = [step for step in turn["steps"] if step not in answered and not step.get("closed")]
    if to_user:
        parts.append(_not_done([step for step in open_steps if "status" in step or status != "asked"], found))
        whole["made"] = []
    else:
        parts += [found[step["id"]]["text"] for step in open_steps if "status" in step]
    whole["text"] = "\n\n".join(filter(None, parts))
    whole["unchecked"] = [one for step in steps for one in _unchecked(found[step["id"]], step in shown)]
    whole["notices"] = list(dict.fromkeys(whole["notices"] + turn["notices"]))
    if status == "done" and not moves.needs_plan(turn) and (typed := typed_result.of_steps(steps, shown, found)):
        whole["typed"] = typed
    return whole


def _rank(step: Step, result: Report) -> tuple[bool, ...]:
    """What was asked for comes first: a draft before its ingredients, and written answers before plain data."""
    return step["purpose"] == "reply", not (result["made"] and step["after"]), result["author"] == "code"


def _unchecked(result: Report, shown: bool) -> list[str]:
    return list(dict.fromkeys([*result["unchecked"], *(result.get("doubts", []) if shown else [])]))


def _parts(result: Report, shown: bool, to_user: bool) -> list[str]:
    text = result["text"] if shown else ""
    if not to_user:
        return [text]
    # Every draft that was saved is shown, whatever became of its step.
    made = list(map(links.only_given, result["made"]))
    listed = plain(say("; ", "；").join(_unchecked(result, shown or bool(made))))
    mark = say(
        f"⚠ Unchecked, as no source or calculation gives it: {listed}", f"⚠ 未经核实（没有来源或计算依据）：{listed}"
    )
    return [*made, text, mark if listed and (shown or made) else ""]


def _not_done(steps: list[Step], found: dict[str, Report]) -> str:
    """A short reason goes on its step's line. Anything longer, such as a team's draft, comes before the list."""
    longer, lines = [], [say("Not done:", "未完成：")]
    for step in steps:
        text = found[step["id"]]["text"].strip() if "status" in step else ""
        why = "" if "\n" in text else text
        longer += [text] * (text != why)
        lines.append(f"- {links.only_given(plain(title(step))[:200])} {why}".strip())
    return "\n\n".join([*longer, "\n".join(lines)]) if steps else ""


def _for_team_above(turn: Turn, found: dict[str, Report], job: Job) -> Report:
    steps = turn["steps"]
    if steps and steps[0]["id"] == job.step["id"]:
        passed: Any = dict(found[job.step["id"]])
        return passed | {"unchecked": _unchecked(passed, True), "doubts": []}
    whole = summed_up(turn, found, to_user=speaks(job.step)) | {"step": job.step["id"]}
    parts, replied = list(found.values()), any(step["purpose"] == "reply" for step in steps)
    whole["checked"] = (
        [name for name in parts[0]["checked"] if all(name in p["checked"] for p in parts)] if parts else []
    )
    whole["author"] = "supervisor" if replied else "specialist"
    work = {step.get("status") for step in steps if step["purpose"] != "reply"}
    if speaks(job.step):
        # Its marks are in its text already.
        whole["unchecked"], whole["notices"] = [], whole["notices"] + [_limit()] * moves.needs_plan(turn)
        if turn["handover"] and whole["status"] == "done" and not moves.needs_plan(turn):
            whole |= {"status": "moved", "handover": turn["handover"]}
    elif moves.needs_plan(turn) and whole["status"] == "done":
        whole["status"] = "failed"
    elif replied and whole["status"] == "done" and "done" not in work:
        # Words with no work behind them are no result for later steps to build on.
        whole["status"] = "failed" if work else "asked"
    return whole
