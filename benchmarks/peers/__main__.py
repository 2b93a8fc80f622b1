"""Time Staffroom beside its peers on an ideal model with modelled latency. docs/speed.md has the method."""

import argparse
import json
import math
from pathlib import Path

from benchmarks.peers import chart, prompts, report, workload
from benchmarks.peers.race import Race
from benchmarks.peers.systems import SYSTEMS


def main() -> list[str]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--workload", type=Path, default=workload.DEFAULT, metavar="FILE")
    parser.add_argument("--model", default="flash", help="one of the workload's models")
    parser.add_argument(
        "--time-scale",
        type=float,
        default=1,
        metavar="X",
        help="multiplies model and tool delays; seconds are wall time and are not scaled back",
    )
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="run only these")
    parser.add_argument("--first-agent", choices=workload.AGENTS, help="who opens in swarm and openai_agents")
    parser.add_argument("--forgetful", action="store_true", help="the model leaves out optional fields")
    parser.add_argument("--sdk", action="store_true", help="through the SDK, with each peer on a stock `langgraph dev`")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also write an SVG chart")
    parser.add_argument("--check", action="store_true", help="fail below the floors set for the default workload")
    options = parser.parse_args()
    if not 0 < options.time_scale < math.inf:
        parser.error("--time-scale must be above zero")
    first = workload.AGENTS[options.first_agent][0] if options.first_agent else prompts.FRONT_DESK
    possible = [system for system in SYSTEMS if not (options.sdk and system == "openai_agents")]
    if set(options.system or ()) - set(possible):
        parser.error("openai_agents is not a graph, so it cannot run with --sdk")
    race = Race(workload.load(options.workload), options.model, options.time_scale, first, options.forgetful)
    if options.check and workload.Workload(race.data).result_tokens is not None:
        parser.error("--check goes by the assumed result lengths, so the workload must not set result_tokens")
    results = (race.run_through_sdk if options.sdk else race.run)(list(dict.fromkeys(options.system or possible)))
    print(json.dumps(results) if options.json else report.comparison(results))
    if options.chart:
        kind = "A forgetful" if options.forgetful else "An ideal"
        title = f"{kind} model with modelled “{options.model}” latency. Shorter is better."
        options.chart.write_text(chart.chart(results, title), encoding="utf-8")
    return report.missed_floors(results) if options.check else []


if __name__ == "__main__":
    report.conclude(main)
