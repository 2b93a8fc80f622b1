"""Score whole requests on the configured model, for Staffroom and its peers. docs/quality.md has the method."""

import argparse
import importlib
import json
import sys
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.tasks.isolation import isolated

PEERS = ("one_agent", "supervisor_flat", "supervisor_nested", "tools_flat", "tools_nested", "swarm")


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tasks", description=__doc__)
    parser.add_argument("--peer", action="append", default=[], choices=PEERS, help="run this system too")
    parser.add_argument("--no-staffroom", action="store_true", help="run only the peers")
    parser.add_argument("--only", nargs="+", action="extend", metavar="NAME", help="ids or groups; * matches anything")
    parser.add_argument("--limit", type=count, metavar="N", help="N tasks, spread evenly over those chosen")
    parser.add_argument("--jobs", type=count, default=4, metavar="N", help="tasks at once (default 4)")
    parser.add_argument("--tasks", action="append", default=[], type=Path, metavar="FILE", help="other tasks to run")
    parser.add_argument("--sorting", action="store_true", help="score the sorting of 60 new mails instead")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.no_staffroom and not options.peer:
        parser.error("--no-staffroom needs a --peer")
    return options


def run(options: argparse.Namespace) -> list[str]:
    from benchmarks.tasks import task

    if options.sorting:
        from benchmarks.tasks import sorting

        return sorting.run(options.json)
    tasks = task.load(options.tasks)
    if options.only:
        fitting = {
            name: [each for each in tasks if fnmatch(each.id, name) or each.group == name] for name in options.only
        }
        if unknown := [name for name, found in fitting.items() if not found]:
            return [f"No task or group is called {unknown[0]!r}. The tasks: {', '.join(each.id for each in tasks)}."]
        tasks = [each for each in tasks if any(each in found for found in fitting.values())]
    wanted = min(options.limit or len(tasks), len(tasks))
    tasks = [tasks[place * len(tasks) // wanted] for place in range(wanted)]
    try:
        from benchmarks.tasks import jobs, summary
    except ModuleNotFoundError as error:
        return [f"{error}. Install the package with its `bench` extra."]

    names = ["staffroom"] * (not options.no_staffroom) + list(dict.fromkeys(options.peer))
    ids, attempts = [each.id for each in tasks], []
    for found in jobs.run(tasks, names, options.jobs):
        attempts.append(found)
        print(f"{len(attempts)}/{len(ids) * len(names)} {found.system} {found.task}: {found.verdict}", file=sys.stderr)
    attempts.sort(key=lambda each: (names.index(each.system), ids.index(each.task)))
    print(json.dumps(summary.totals(attempts), ensure_ascii=False) if options.json else summary.text(attempts))
    return []


def main() -> None:
    options = arguments()
    # This reads the user's `.env`. The graphs are imported only once all but its model settings are hidden.
    importlib.import_module("staffroom.settings")
    with isolated():
        from benchmarks.peers import report

        report.conclude(lambda: run(options))


if __name__ == "__main__":
    main()
