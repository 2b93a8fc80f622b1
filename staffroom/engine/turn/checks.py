"""Applies a team's check to an answer, and sends one that fails it to be corrected. No word is ever taken out."""

from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.engine import links
from staffroom.engine.job import Background, Job
from staffroom.engine.marks import outside
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.team import Team
from staffroom.engine.state import Report, Step, pooled, texts, title

_EVIDENCE = 12_000


async def vet(report: Report, team: Team, job: Job | None, known: Background) -> None:
    """Notes what is doubtful in the report, and makes its unknown links plain text."""
    evidence = pooled(known.evidence, report["evidence"])
    report["text"] = links.only_given(report["text"], evidence["links"])
    check = team.check
    if not check or check.name in report["checked"] or report["status"] in ("failed", "broken"):
        return
    if job and check.name in job.checks_above and not team.named(check.by):
        return
    if report["author"] == "code" or not (check.members or report["author"] == "supervisor"):
        return

    def faults(text: str) -> list[str]:
        return check.find(text, texts(evidence), known.request) if text else []

    report["doubts"], unchecked = await in_thread(lambda: (faults(report["text"]), faults("\n".join(report["wrote"]))))
    # A draft is already saved, and the user reads a proposal before it goes, so those are marked and not sent back.
    report["unchecked"] = [*report["unchecked"], *unchecked]
    report["checked"], report["wrote"] = [*report["checked"], check.name], []


def send_back(step: Step, report: Report, team: Team) -> bool:
    """Turns the step into the one that corrects its answer, if anyone can. That is tried once."""
    check = team.check
    if not check or step.get("corrects") or not report.get("doubts"):
        return False
    if team.named(check.by):
        step["member"] = check.by
    elif not (check.tools and isinstance(team.named(step["member"]), Agent)):
        return False
    evidence = "\n".join(texts(report["evidence"]))[-_EVIDENCE:]
    step["title"] = say("Correct the answer to: ", "更正回答：") + title(step)
    step["task"] = (
        f"Correct the answer below, written for this task: {step['task']}\n"
        f"These parts of it failed a check: {'; '.join(report['doubts'])}. {check.instruction} "
        "Then write the whole answer again, with its links and any question, as if for the first time.\n"
        f"{outside(report['text'])}" + (f"\nWhat its writer had found:\n{outside(evidence)}" if evidence else "")
    )
    step["corrects"] = True
    if "typed" in report and report["typed"]["format"]:
        step["format"] = report["typed"]["format"]
    if step["purpose"] == "relay":
        step["purpose"] = "fixed"
    step.pop("look_up", None)
    return True
