"""Runs a plan: which steps can start, and what each is given."""

from staffroom.engine import brief, records
from staffroom.engine.records import Job, Pending, Report, Scene, Step, Turn

_USABLE = ("done", "moved")


def reports(turn: Turn) -> list[Report]:
    return [step["report"] for step in turn["steps"] if "report" in step]


def spent(turn: Turn) -> bool:
    return turn["calls"] >= turn["max_calls"] or turn["seconds"] >= turn["max_seconds"]


def ready(turn: Turn) -> list[Step]:
    """The steps that can start now. Those that never can, because one before them did not finish, are skipped."""
    by_id = {step["id"]: step for step in turn["steps"]}
    while True:
        free = [
            step
            for step in turn["steps"]
            if "report" not in step and all("report" in by_id[id] for id in step["after"])
        ]
        lost = [step for step in free if any(by_id[id]["report"]["status"] not in _USABLE for id in step["after"])]
        if not lost:
            return free
        for step in lost:
            step["report"] = records.report(step["id"], "skipped")


def scene_so_far(turn: Turn) -> Scene:
    """The turn's scene, with all that its finished steps have established."""
    scene = turn["scene"].copy()
    drafts = [step["draft"] for step in turn["steps"] if "draft" in step and "report" not in step]
    found = reports(turn)
    scene["grounds"] = [
        *scene["grounds"],
        *(text for report in found + drafts for text in report["grounds"]),
        *(report["text"] for report in found if report["status"] in _USABLE),
    ]
    scene["links"] = [*scene["links"], *(link for report in found + drafts for link in report["links"])]
    scene["researched"] |= any(report["links"] for report in found + drafts)
    return scene


def jobs(turn: Turn, steps: list[Step], own: Job | None, conversation: list[tuple[str, str]]) -> list[Job]:
    """A job for each step. Steps that run together share out the calls that are left, so none can overspend."""
    by_id = {step["id"]: step for step in turn["steps"]}
    share, extra = divmod(max(0, turn["max_calls"] - turn["calls"]), len(steps))
    scene = scene_so_far(turn)
    made = []
    for place, step in enumerate(steps):
        given = [f"{id} ({by_id[id]['member']}):\n{brief.result(by_id[id]['report'])}" for id in step["after"]]
        made.append(
            Job(
                step={key: value for key, value in step.items() if key != "draft"},  # type: ignore[typeddict-item]
                scene=scene,
                given="\n".join([own["given"], *given] if own else given).strip(),
                pending=(own["pending"] if own else []) + _pending_before(step, by_id),
                conversation=conversation,
                calls=share + (place < extra),
                seconds=turn["max_seconds"] - turn["seconds"],
            )
        )
    return made


def _pending_before(step: Step, by_id: dict[str, Step]) -> list[Pending]:
    before = list(step["after"])
    for id in before:
        before.extend(further for further in by_id[id]["after"] if further not in before)
    return [proposal for id in before for proposal in by_id[id]["report"]["proposals"]]


def in_order(proposals: list[Pending]) -> list[Pending]:
    """The plan's order, except that nothing comes before what it is built on."""
    ordered: list[Pending] = []
    while proposals:
        ids = {proposal["id"] for proposal in proposals}
        ordered.append(next((p for p in proposals if not ids.intersection(p["built_on"])), proposals[0]))
        proposals.remove(ordered[-1])
    return ordered
