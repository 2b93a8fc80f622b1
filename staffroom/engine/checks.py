"""A team's check on what its models write, and the step that corrects an answer that fails it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from langgraph.config import get_stream_writer

from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.engine import plan, records
from staffroom.engine.brief import outside
from staffroom.engine.records import Report, Step, Turn

_EVIDENCE = 12_000


@dataclass(frozen=True)
class Check:
    find: Callable[[str, Sequence[str], str], list[str]]
    """Takes an answer, the texts that it may rest on and the user's words. Returns the passages at fault."""
    by: str
    """The specialist that corrects a faulty answer."""
    instruction: str
    members: bool = True
    """False checks only what supervisors write."""

    async def faults(self, turn: Turn, report: Report) -> list[str]:
        scene = plan.scene_so_far(turn)
        return await in_thread(self.find, report["text"], scene["grounds"] + report["grounds"], scene["request"])

    async def receive(self, turn: Turn, step: Step, report: Report) -> None:
        """Accept the report, or turn its step into the one that corrects it. That is tried once."""
        if draft := step.get("draft"):
            mended = report["status"] == "done"
            report = records.merge(step["id"], draft["status"], (report if mended else draft)["text"], [draft, report])
        elif report["status"] not in ("done", "asked") or not (self.members or report.get("unchecked")):
            step["report"] = report
            return
        if not (faults := await self.faults(turn, report)):
            step["report"] = report
            return
        get_stream_writer()({"type": "withdraw", "step": step["id"]})
        if draft:
            step["report"] = _struck_out(report, faults)
        else:
            self._send_back(step, report, faults)

    def _send_back(self, step: Step, report: Report, faults: list[str]) -> None:
        evidence = "\n".join(report["grounds"])[-_EVIDENCE:]
        step["title"] = say("Correct the answer to: ", "更正回答：") + records.title(step)
        step["task"] = (
            f"Correct the answer below, written for this task: {step['task']}\n"
            f"These parts of it failed a check: {'; '.join(faults)}. {self.instruction} "
            "Then write the whole answer again, with its links, as if for the first time.\n"
            f"{outside(report['text'])}" + (f"\nWhat its writer had found:\n{outside(evidence)}" if evidence else "")
        )
        step["member"], step["draft"], step["relayed"] = self.by, report, False
        step.pop("look_up", None)


def _struck_out(report: Report, faults: list[str]) -> Report:
    passages = "|".join(map(re.escape, sorted(faults, key=len, reverse=True)))
    text = re.sub(rf"(?<![\d/=-])(?<!\d[.,])(?:{passages})(?![.,]?\d)", "[?]", report["text"])
    notice = say(
        "[?] marks what could not be verified and was left out. Ask again to have it worked out.",
        "[?] 处的内容未能核实，已略去。可以再问一次，让我重新计算。",
    )
    return report | {"text": text, "notices": [*report["notices"], notice]}
