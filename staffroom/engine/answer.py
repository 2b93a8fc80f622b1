"""Puts a turn's answer together from its steps' own words. No model retells anything."""

from typing import Any
from urllib.parse import quote

from langchain_core.messages import AIMessage

from staffroom.desk import say
from staffroom.engine import plan, records
from staffroom.engine.records import FORMAT, Pending, Report, Status, Turn
from staffroom.markdown import plain

_REFS = 60


def summed_up(turn: Turn, job: str = "") -> Report:
    """The turn as one report: what a nested team hands back for its `job`, or else what the user is shown."""
    finished = [step for step in turn["steps"] if step.get("report", {}).get("status") in ("done", "asked", "moved")]
    # A step is hidden only if another did something with its result: otherwise the user would never learn it.
    used = {id for step in finished for id in step["after"]}
    texts = [step["report"]["text"] for step in finished if not (step.get("hide") and step["id"] in used)]
    open_steps = [step for step in turn["steps"] if step not in finished and not step.get("closed")]
    statuses = {step["report"]["status"] for step in turn["steps"] if "report" in step and not step.get("closed")}
    status: Status = next((kind for kind in ("broken", "asked", "failed", "moved") if kind in statuses), "done")
    whole = records.merge(job, status, "", plan.reports(turn))
    if job:
        texts += [step["report"]["text"] for step in open_steps if "report" in step]
    elif open_steps and status != "asked":
        lines = [
            f"- {plain(records.title(step))[:200]} {step.get('report', {}).get('text', '')}".strip()
            for step in open_steps
        ]
        texts.append("\n".join([say("Not done:", "未完成："), *lines]))
    whole["text"] = "\n\n".join(filter(None, [*texts, turn["remark"]]))
    whole["notices"] = list(dict.fromkeys(whole["notices"] + turn["notices"]))
    whole["calls"], whole["tokens"] = turn["calls"], turn["tokens"]
    return whole


def waiting(proposals: list[Pending]) -> str:
    title = say(
        "**Waiting for your approval.** Nothing below has been done yet.", "**等待你的批准。** 以下操作尚未执行。"
    )
    return "\n\n".join([title, *map(described, proposals)]) if proposals else ""


def described(proposal: Pending) -> str:
    return proposal["description"] + (f"\n\n⚠ {plain(proposal['caution'])}" if proposal["caution"] else "")


def sources(report: Report) -> str:
    lines = [
        f"- [{plain(title or link)}]({quote(link, safe=':/?#@!$&*+,;=%~')})"
        for link, title in report["sources"].items()
    ]
    return "\n".join([say("Sources:", "来源："), *lines]) if lines else ""


def refusal(text: str, name: str) -> AIMessage:
    """The answer to a message that opened no turn."""
    record = _record(records.report("", "broken"), waiting_from=len(text))
    return AIMessage(text, name=name, response_metadata={"staffroom": record})


def message(turn: Turn, name: str, id: str | None, broken: bool) -> AIMessage:
    whole = summed_up(turn)
    whole["status"], whole["seconds"] = "broken" if broken else whole["status"], turn["seconds"]
    parts = [whole["text"], sources(whole), *whole["notices"], *turn["receipts"], waiting(turn["proposals"])]
    text = "\n\n".join(filter(None, parts)) or say("There was nothing to do.", "没有需要处理的事项。")
    record = _record(whole, waiting_from=len(text) - len(parts[-1]), receipts=len(turn["receipts"]))
    return AIMessage(text, id=id, name=name, response_metadata={"staffroom": record})


def _record(whole: Report, waiting_from: int, receipts: int = 0) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "failed": whole["status"] == "broken",
        "waiting_from": waiting_from,
        "receipts": receipts,
        "model_calls": whole["calls"],
        "tokens": whole["tokens"],
        "seconds": round(whole["seconds"], 3),
        "steps": whole["timeline"],
        "refs": dict(list(whole["refs"].items())[:_REFS]),
        "links": list(whole["sources"]),
    }
