"""Applies a task's `finish` to its agent's answer."""

from collections.abc import Callable, Sequence

from staffroom.bridge import in_thread
from staffroom.desk import at
from staffroom.engine.job import Job
from staffroom.engine.members.response_format import as_object
from staffroom.engine.members.tasks import Finished, Written
from staffroom.engine.state import Passed, Report, pooled
from staffroom.errors import StaffroomError


async def apply(
    finish: Callable[[Written], Finished], report: Report, job: Job, earlier: Sequence[Report], scope: str
) -> None:
    """`scope` is what goes before a task's id in its step's."""
    known = job.background
    written = Written(
        report["text"],
        "\n".join(dict.fromkeys([known.request, *(known.inputs or {}).values()])),
        pooled(known.evidence, report["evidence"]),
        {
            one["step"].removeprefix(scope): one["passed"]["data"]
            if "passed" in one
            else as_object(one["typed"], job.formats)
            for one in earlier
            if "passed" in one or "typed" in one
        },
        as_object(report.get("typed"), job.formats),
    )
    try:
        with at(known.desk()):
            finished = await in_thread(finish, written)
    except StaffroomError as error:
        report["status"], report["text"], report["sources"] = "broken", str(error), {}
        return
    report["text"], report["unchecked"] = finished.text, list(finished.unchecked)
    report["sources"], report["listed"] = dict(finished.sources), list(finished.sources)
    report["passed"] = Passed(text=finished.for_models, data=finished.data)
    # A correction would have a model write again what code has made.
    report["checked"] = list(job.checks_above)


def as_passed_on(report: Report) -> Report:
    """A result as the later tasks of its own list read it."""
    if "passed" not in report or not report["passed"]["text"]:
        return report
    read = report | {"text": report["passed"]["text"], "sources": {}, "unchecked": []}
    read.pop("typed", None)
    return read
