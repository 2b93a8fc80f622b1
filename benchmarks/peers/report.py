"""Figures as Markdown tables, and the verdict that ends a benchmark."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence

from benchmarks.peers.workload import BenchmarkError

Results = Mapping[str, Mapping[str, float]]
FLOORS = {
    "supervisor_nested": 2.8,
    "supervisor_flat": 1.9,
    "tools_nested": 2.6,
    "tools_flat": 1.85,
    "swarm": 1.43,
    "openai_agents": 1.43,
    "one_agent": 0.97,
}
_WARM_COST_SHARE = 0.55


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---", *["---:"] * (len(heads) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, cells)) + " |" for cells in lines)


def _ratio(results: Results, system: str, figure: str) -> float | None:
    both = system != "staffroom" and {system, "staffroom"} <= results.keys()
    return results[system][figure] / results["staffroom"][figure] if both else None


def comparison(results: Results) -> str:
    heads = ["system", "model calls", "seconds", "Staffroom is faster by", "first token, s", "cost", "warm cost"]
    rows = [
        [
            f"`{system}`",
            found["model_calls"],
            f"{found['seconds']:.2f}",
            f"{ratio:.2f}x" if (ratio := _ratio(results, system, "seconds")) else "",
            f"{found['first_token_seconds']:.2f}",
            *(f"{found[cost] / 1_000_000:.2f}M" for cost in ("cost", "warm_cost")),
        ]
        for system, found in results.items()
    ]
    return table(heads, rows)


def missed_floors(results: Results) -> list[str]:
    missed = [
        f"Staffroom is {ratio:.2f}x as fast as {system}; the floor is {floor}x."
        for system, floor in FLOORS.items()
        if (ratio := _ratio(results, system, "seconds")) and ratio < floor
    ]
    if (ratio := _ratio(results, "supervisor_nested", "warm_cost")) and 1 / ratio > _WARM_COST_SHARE:
        missed.append(f"Warm, Staffroom costs {1 / ratio:.2f} of supervisor_nested; the limit is {_WARM_COST_SHARE}.")
    return missed


def conclude(benchmark: Callable[[], list[str]]) -> None:
    """Run a benchmark that returns its failed checks, and exit by them."""
    try:
        failures = benchmark()
    except BenchmarkError as error:
        failures = [str(error)]
    for failure in failures:
        print(f"Failed: {failure}", file=sys.stderr)
    sys.exit(1 if failures else 0)
