"""A team's typed answer: a step's own where that will do, and otherwise one that a model makes from the results."""

import math
from collections.abc import Sequence

from langchain_core.messages import HumanMessage, SystemMessage

from staffroom.claims import questions
from staffroom.engine import context, marks, run
from staffroom.engine.job import Background, Job
from staffroom.engine.members.member import Member
from staffroom.engine.members.response_format import ResponseFormat
from staffroom.engine.members.tasks import filled
from staffroom.engine.members.team import Team
from staffroom.engine.state import USABLE, Report, Step, Turn, Typed, count
from staffroom.engine.step import brief
from staffroom.engine.step.report import out_of_budget
from staffroom.engine.step.typed_answer import Asking, does_not_fit
from staffroom.errors import ServiceError
from staffroom.models.call import Guarded, explained
from staffroom.models.clients import client

RULES = f"""\
Your team has finished its work. Put its results into the form that is asked for. Copy names and figures exactly, and \
add nothing that the results and the request do not hold.
{marks.RULE}"""


def of_steps(steps: Sequence[Step], shown: Sequence[Step], found: dict[str, Report]) -> Typed | None:
    """That of the last step to give one. A step that is shown comes before any that is not."""
    giving = [step for step in (*steps, *shown) if step["status"] == "done" and "typed" in found[step["id"]]]
    if not giving:
        return None
    typed = found[giving[-1]["id"]]["typed"]
    return typed if list(shown) == giving[-1:] else typed | {"partial": True}


async def give(
    whole: Report, turn: Turn, found: dict[str, Report], team: Team, job: Job | None, known: Background
) -> None:
    """Leaves the report with the answer that the team owes, or else with none and with the reason."""
    wanted, by = job.format if job else team.format, None
    if not job and (author := _overruled(whole, turn, found)):
        stale = whole.pop("typed")
        if not wanted:
            wanted, by = team.formats().get(stale["format"]), team.named(author)
    if not wanted or whole["status"] != "done":
        return
    if not job and all(step["purpose"] == "reply" for step in turn["steps"]) and questions(whole["text"]):
        return  # The supervisor only asked a question, so any object would be made up.
    own = whole.pop("typed", None)
    if own and not own.get("partial") and (fitting := wanted.adopt(own)):
        whole["typed"] = fitting
    # What the user decides belongs in the answer, so it is made after the pause.
    elif not turn["pause"]:
        try:
            whole["typed"] = await _ask(wanted, _results(turn, found, job, known), known, turn, by or team, job)
        except Exception as error:
            why = (
                out_of_budget() if isinstance(error, run.OverBudget) else explained(error, context.model_of(by or team))
            )
            told = does_not_fit(wanted)
            whole["status"] = "broken"
            whole["notices"].append(why if isinstance(error, ServiceError) and told in why else f"{told} {why}")


def _overruled(whole: Report, turn: Turn, found: dict[str, Report]) -> str:
    """The member that made the object before its proposals were decided, if they did not go out as it proposed them."""
    for step in turn["steps"] if "typed" in whole else ():
        report = found.get(step["id"])
        if report and "typed" in report and report["typed"]["data"] == whole["typed"]["data"]:
            receipts = [receipt for one in report["proposals"] if (receipt := turn["receipts"].get(one["id"]))]
            if any(receipt["outcome"] != "done" or turn["user_words"] for receipt in receipts):
                return step["member"]
    return ""


def _results(turn: Turn, found: dict[str, Report], job: Job | None, known: Background) -> str:
    done = [found[step["id"]] for step in turn["steps"] if step.get("status") in USABLE]
    sections = {
        "Now": known.today,
        "The request": job.step["task"] if job else known.request,
        "What the user changed or wrote at the approval": "\n".join(turn["user_words"]),
        "Results": "\n".join(brief.result(report, turn["receipts"]) for report in done),
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


async def _ask(
    wanted: ResponseFormat, results: str, known: Background, turn: Turn, by: Member, job: Job | None
) -> Typed:
    asking, meter = Asking(wanted), run.Meter(left := run.allowance())
    own = filled(context.prompt_of(by), known.inputs or {})
    prompt = [SystemMessage(f"{own}\n\n{RULES}\n{asking.rule}".strip()), HumanMessage(results)]
    chosen = await client(context.model_of(by))
    try:
        while not left.used_up:
            # A nested team's calls are counted by the seat that it works in.
            model = Guarded(chosen, left.seconds, math.inf, watchers=[] if job else [meter]).bind_tools([wanted.tool])
            if typed := asking.read(await model.ainvoke([*prompt, *asking.sent_back])):
                return typed
        raise run.OverBudget
    finally:
        count(turn["spent"], meter.spent)
        left.account(turn)
