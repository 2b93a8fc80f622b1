"""How a week's agenda grows from 1,000 to 10,000 events: python -m benchmarks.calendar_scale [--json]"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from subprocess import PIPE, Popen

SIZES = (1_000, 10_000)
YEARS = {"ten years": 10, "one year": 1}
ROUNDS, CALLS = 5, 40
WEEK = json.dumps({"start": "2027-03-01", "end": "2027-03-08"})
LIST = ["tool", "list_events"]


def calendar(size: int, shape: str) -> str:
    """One event in ten repeats weekly, and 20 of those never end.

    A `longer` calendar has 1,000 events a year and goes further back. The others spread them over a fixed time.
    """
    chance, latest = random.Random(1), datetime(2027, 9, 1, 9, tzinfo=UTC)
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:benchmark"]
    for number in range(size):
        days = number * 365 * YEARS.get(shape, size // 1000) // size
        start = latest - timedelta(days=days, hours=-chance.randrange(9))
        lines += ["BEGIN:VEVENT", f"UID:{number}@example.org", "DTSTAMP:20270101T000000Z", f"SUMMARY:Meeting {number}"]
        lines += [f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}", "DURATION:PT45M", "LOCATION:Room 4"]
        lines += [f"DESCRIPTION:{'What we will talk about. ' * 8}", "ATTENDEE;CN=Ann Lee:mailto:ann@example.org"]
        if number % 10 == 0:
            lines.append("RRULE:FREQ=WEEKLY" + ("" if number % (size // 20) == 0 else ";COUNT=12"))
        lines.append("END:VEVENT")
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    calls: list[float]
    """The seconds that each took. The first includes the start of the process."""
    events: int


def run(home: Path, arguments: list[str], calls: int = 0) -> Run:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STAFFROOM_")}
    environment |= {"STAFFROOM_HOME": str(home), "STAFFROOM_TIMEZONE": "Europe/Berlin", "PYTHON_DOTENV_DISABLED": "1"}
    began, times, reply = time.perf_counter(), [], b'{"events": []}'
    with Popen([sys.executable, "-m", "staffroom", *arguments], env=environment, stdin=PIPE, stdout=PIPE) as child:
        assert child.stdin and child.stdout
        for _ in range(calls):
            asked = time.perf_counter()
            child.stdin.write(WEEK.encode() + b"\n")
            child.stdin.flush()
            reply = child.stdout.readline()
            times.append(time.perf_counter() - asked)
        child.stdin.close()
        child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"staffroom {arguments[0]} failed: {reply.decode()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Run(time.perf_counter() - began, megabytes, times, len(json.loads(reply)["events"]))


def load(home: Path, text: str, way: str) -> list[Run]:
    path = home / ("calendar" if way == "one file" else "downloads") / "all.ics"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    imported = [run(home, ["import", str(path)])] if way == "import" else []
    return [*imported, run(home, LIST, 1)]


def measure(shape: str, way: str) -> list[dict[str, str | float]]:
    with tempfile.TemporaryDirectory() as folder:
        first = {size: load(Path(folder, str(size)), calendar(size, shape), way) for size in SIZES}
        # The sizes take turns and the best round counts, so that other work on the machine favours neither.
        later: dict[int, list[Run]] = {size: [] for size in SIZES}
        for _, size in product(range(ROUNDS), SIZES):
            later[size].append(run(Path(folder, str(size)), LIST, 1 + CALLS))
    return [
        {
            "shape": shape,
            "way": way,
            "events": size,
            "in_week": runs[0].events,
            "first_s": round(sum(each.seconds for each in first[size]), 1),
            "fresh_process_s": round(min(each.calls[0] for each in runs), 2),
            "warm_ms": round(min(statistics.median(each.calls[1:]) for each in runs) * 1000, 1),
            "peak_mb": round(max(each.megabytes for each in first[size] + runs)),
        }
        for size, runs in later.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = [row for case in product(("longer", *YEARS), ("import", "one file")) for row in measure(*case)]
    if options.json:
        print(json.dumps(rows))
        return
    print("".join(f"{name:>17}" for name in rows[0]))
    for row in rows:
        print("".join(f"{cell:>17}" for cell in row.values()))


if __name__ == "__main__":
    main()
