"""The attempts as totals for each system, and as text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

from benchmarks.peers.report import table
from benchmarks.tasks.attempt import Attempt
from benchmarks.tasks.score import Verdict

_COUNTS = ("model_calls", "input_tokens", "output_tokens")


def totals(attempts: Sequence[Attempt]) -> dict[str, dict[str, Any]]:
    found = {}
    for system in dict.fromkeys(each.system for each in attempts):
        own = [each for each in attempts if each.system == system]
        found[system] = {
            **{verdict: sum(each.verdict == verdict for each in own) for verdict in get_args(Verdict)},
            **{count: sum(getattr(each, count) for each in own) for count in _COUNTS},
            "tasks": list(map(asdict, own)),
        }
    return found


def text(attempts: Sequence[Attempt]) -> str:
    misses = [
        f"{each.verdict}: {each.task} ({each.system})\n"
        + "".join(f"  - {reason}\n" for reason in each.reasons)
        + f"  answer: {each.answers[-1][:400]!r}"
        for each in attempts
        if each.reasons
    ]
    reports = [
        f"report: {each.task} ({each.system}): {found['words']:,} words, "
        f"{found['cited_claims'] - len(found['unsupported'])} of {found['cited_claims']} cited claims supported, "
        f"{each.calls_in_series} model calls in series"
        for each in attempts
        if (found := each.report)
    ]
    columns = [*get_args(Verdict), *_COUNTS]
    rows = [[f"`{system}`", *(f"{found[name]:,}" for name in columns)] for system, found in totals(attempts).items()]
    return "\n\n".join([*misses, *reports, table(["system", *(name.replace("_", " ") for name in columns)], rows)])
