"""What comes next in a turn. It depends on the turn's record and on nothing else."""

from typing import Literal

from staffroom.engine.state import USABLE, Step, Turn

Move = Literal["plan", "schedule", "members", "answer", "approval", "end"]


def next_move(turn: Turn) -> Move:
    if turn["answered"]:
        return "approval" if turn["pause"] else "end"
    if turn["running"]:
        return "members"
    if ready(turn):
        return "schedule"
    return "plan" if needs_plan(turn) and not turn["out_of_budget"] else "answer"


def ready(turn: Turn) -> list[Step]:
    """The steps that can start now. One that waits for a step that did not succeed never can."""
    usable = {step["id"] for step in turn["steps"] if step.get("status") in USABLE}
    waiting = (step for step in turn["steps"] if "status" not in step and not step.get("closed"))
    return [step for step in waiting if usable.issuperset(step["after"])]


def needs_plan(turn: Turn) -> bool:
    fresh = [step for step in turn["steps"] if not step.get("closed")]
    if not turn["supervised"] or turn["broken"] or any(step.get("status") in ("broken", "asked") for step in fresh):
        return False
    work = (step for step in fresh if step["purpose"] != "reply")
    return turn["wants_plan"] or any(step.get("review") or step.get("status") == "failed" for step in work)


def wave(turn: Turn) -> list[Step]:
    """The ready steps, and those that would otherwise be kept waiting by a step that they do not need.

    The graph moves on only when a whole wave has ended, so the latter go along and wait for their inputs in their node.
    """
    going = ready(turn)
    usable = {step["id"] for step in turn["steps"] if step.get("status") in USABLE}
    later = [step for step in turn["steps"] if "status" not in step and not step.get("closed") and step not in going]

    def gains(step: Step) -> bool:
        ids = {one["id"] for one in going}
        return (usable | ids).issuperset(step["after"]) and not ids.issubset(ancestors(turn, step))

    while step := next(filter(gains, later), None):
        later.remove(step)
        going.append(step)
    return going


def ancestors(turn: Turn, step: Step) -> list[str]:
    after = {one["id"]: one["after"] for one in turn["steps"]}
    found = list(step["after"])
    for id in found:
        found.extend(further for further in after[id] if further not in found)
    return found
