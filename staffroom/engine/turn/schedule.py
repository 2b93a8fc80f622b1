"""The `schedule` node: takes in the members' reports and starts the steps that can start. It asks no model."""

from collections.abc import Sequence
from concurrent.futures import Future

from langgraph.config import get_stream_writer

from staffroom.desk import say
from staffroom.engine import run
from staffroom.engine.job import Job
from staffroom.engine.members.team import Team
from staffroom.engine.state import USABLE, Report, State, Step, Turn, Update, count, fresh_id, working_copy
from staffroom.engine.turn import checks, moves, results


async def schedule(state: State, team: Team, job: Job | None) -> Update:
    turn = working_copy(state["turn"])
    take_reports(turn, state["reports"], team)
    turn["running"] = [step["id"] for step in moves.wave(turn)]
    if len(turn["running"]) > len(moves.ready(turn)):
        run.current().reports |= {slot(turn, id): Future() for id in turn["running"]}
    peers = [step["id"].rstrip("'") for step in turn["steps"] if step["purpose"] == "speak"]
    return {"turn": turn} | ({"active_agent": peers[-1]} if peers else {})


def slot(turn: Turn, step: str) -> str:
    """A step that is passed on keeps its id, so the id alone does not tell the levels apart."""
    return f"{turn['id']}:{step}"


def take_reports(turn: Turn, reports: Sequence[Report], team: Team) -> None:
    steps, found = {step["id"]: step for step in turn["steps"]}, results.by_step(reports)
    new, turn["reports_read"] = reports[turn["reports_read"] :], len(reports)
    for report in new:
        count(turn["spent"], report["spent"])
        for proposal in report["proposals"]:
            turn["receipts"].pop(proposal["id"], None)
    run.allowance().account(turn)
    for step in (steps[report["step"]] for report in new):
        result = found[step["id"]]
        if not turn["out_of_budget"] and checks.send_back(step, result, team):
            get_stream_writer()({"type": "withdraw", "step": step["id"]})
            continue
        step["status"] = result["status"]
        if step["purpose"] == "speak" and "handover" in result:
            _hand_over(turn, result, found)


def _hand_over(turn: Turn, report: Report, found: dict[str, Report]) -> None:
    """The conversation goes on to the next peer, unless it would only go round: back to one with no work done since."""
    peer, task = report["handover"]["peer"], report["handover"]["task"]
    for step in reversed([step for step in turn["steps"] if step["purpose"] == "speak"]):
        if step["id"].rstrip("'") == peer:
            nobody = "None of the teams could take this on. Try asking in another way."
            turn["notices"].append(say(nobody, "没有团队能够处理这个请求。请换一种说法。"))
            return
        if (result := found[step["id"]])["text"] or result["made"] or result["proposals"]:
            break
    done = [step["id"] for step in turn["steps"] if step.get("status") in USABLE]
    turn["steps"].append(Step(id=fresh_id(peer, turn["steps"]), purpose="speak", member=peer, task=task, after=done))
