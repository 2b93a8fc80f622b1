"""Reads a turn that was stored in format 1, where each step held its own report."""

from typing import Any

from staffroom.claims import asks_something
from staffroom.engine.approval.proposals import fingerprint
from staffroom.engine.state import Pause, Pending, Report, State, Step, ended, new_report, new_turn


def upgraded(state: Any) -> State:
    old = state["turn"]
    if old["phase"] == "over":
        return state | {"turn": ended(new_turn("", old["heard"], "en", "")), "reports": []}
    scene = old["scene"]
    turn = new_turn(scene["id"], scene["id"].partition("/")[2], scene["language"], scene["today"])
    reports = [_report(step["report"]) for step in old["steps"] if _finished(step)]
    turn["steps"] = [_step(step) for step in old["steps"]]
    if old["remark"]:
        turn["steps"].append(Step(id="remark", purpose="reply", member="", task="", after=[], status="done"))
        reports.append(new_report("remark", "done", old["remark"]))
    turn |= {"heard": old["heard"], "inputs": scene.get("inputs", {}), "settled": scene["settled"]}
    turn |= {"notices": [*old["notices"], *old["receipts"]], "reports_read": len(reports)}
    turn["supervised"] = turn["wants_plan"] = old["phase"] == "plan"
    turn["spent"] |= {"calls": old["calls"], "tokens": old["tokens"], "seconds": old["seconds"]}
    if old["phase"] == "approve":
        question = any(report["status"] == "asked" or asks_something(report["text"]) for report in reports)
        proposals = [_pending(proposal) for proposal in old["proposals"]]
        turn["pause"] = Pause(
            id=_old_pause(old), proposals=proposals, fault=old.get("fault", ""), question_open=question
        )
        answers = [message.id for message in state["messages"] if "staffroom" in message.response_metadata]
        turn |= {"answered": True, "reports_shown": len(reports), "answer_id": "".join(answers[-1:])}
    return state | {"turn": turn, "reports": reports}


def open_pause(turn: Any) -> str | None:
    """The id of the pause that a stored turn, of either format, waits at."""
    if turn.get("format") == 1:
        return _old_pause(turn) if turn["phase"] == "approve" else None
    return (turn.get("pause") or {}).get("id")


def _old_pause(old: Any) -> str:
    return fingerprint(old["scene"]["id"], old["proposals"], old.get("fault"))


def _finished(step: Any) -> bool:
    return step.get("report", {}).get("status", "skipped") != "skipped"


def _step(old: Any) -> Step:
    kept = ("id", "member", "task", "after", "title", "look_up", "data_only", "hide", "closed")
    step: Any = {key: old[key] for key in kept if key in old} | {"purpose": "fixed"}
    return step | ({"status": old["report"]["status"]} if _finished(old) else {})


def _report(old: Any) -> Report:
    report: Any = new_report(old["step"], old["status"], old["text"])
    report["evidence"] |= {"private": old["grounds"], "links": old["links"], "pages": old["links"]}
    report["proposals"] = [_pending(proposal) for proposal in old["proposals"]]
    return report | {key: old[key] for key in ("refs", "sources", "notices", "timeline")}


def _pending(old: Any) -> Pending:
    label = old["description"].strip().partition("\n")[0].replace("**", "")
    return {key: old[key] for key in old if key != "given"} | {
        "label": label,
        "version": old["sealed"].get("version", ""),
    }  # type: ignore[return-value]
