"""How a week's agenda grows from 1,000 to 10,000 events: python -m benchmarks.calendar_scale [--json]"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

SIZES = (1_000, 10_000)
CALLS = 200
WEEK = json.dumps({"start": "2027-03-01", "end": "2027-03-08"})
STAFFROOM = [sys.executable, "-m", "staffroom"]


def calendar(size: int, shape: str) -> str:
    """One event in ten repeats weekly, and 20 of those never end.

    A `longer` calendar has 1,000 events a year and goes further back. A `busier` one has them all in ten years.
    """
    chance, latest = random.Random(1), datetime(2027, 9, 1, 9, tzinfo=UTC)
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:benchmark"]
    for number in range(size):
        days = number * 365 // 1000 if shape == "longer" else number * 3650 // size
        start = latest - timedelta(days=days, hours=-chance.randrange(9))
        lines += ["BEGIN:VEVENT", f"UID:{number}@example.org", "DTSTAMP:20270101T000000Z", f"SUMMARY:Meeting {number}"]
        lines += [f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}", "DURATION:PT45M", "LOCATION:Room 4"]
        lines += [f"DESCRIPTION:{'What we will talk about. ' * 8}", "ATTENDEE;CN=Ann Lee:mailto:ann@example.org"]
        if number % 10 == 0:
            lines.append("RRULE:FREQ=WEEKLY" + ("" if number % (size // 20) == 0 else ";COUNT=12"))
        lines.append("END:VEVENT")
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


def run(arguments: list[str], environment: dict[str, str], calls: int = 0) -> tuple[float, float, list[float], int]:
    """One process: its seconds and peak megabytes, the seconds of each call, and the events that a call gave."""
    began, times, reply = time.perf_counter(), [], b'{"events": []}'
    with subprocess.Popen(
        STAFFROOM + arguments, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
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
    return time.perf_counter() - began, megabytes, times, len(json.loads(reply)["events"])


def measure(shape: str, way: str, size: int) -> dict[str, str | float]:
    with tempfile.TemporaryDirectory() as home:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("STAFFROOM_")}
        environment |= {"STAFFROOM_HOME": home, "STAFFROOM_TIMEZONE": "Europe/Berlin", "PYTHON_DOTENV_DISABLED": "1"}
        path = Path(home, "calendar" if way == "one file" else "downloads", "all.ics")
        path.parent.mkdir()
        path.write_text(calendar(size, shape))
        first = [run(["import", str(path)], environment)] if way == "import" else []
        first.append(run(["tool", "list_events"], environment, 1))
        fresh = [run(["tool", "list_events"], environment, 1) for _ in range(5)]
        warm = run(["tool", "list_events"], environment, CALLS)
    return {
        "shape": shape,
        "way": way,
        "events": size,
        "in_week": warm[3],
        "first_s": round(sum(each[0] for each in first), 1),
        "fresh_process_s": round(statistics.median(each[0] for each in fresh), 2),
        "warm_ms": round(statistics.median(warm[2]) * 1000, 1),
        "peak_mb": round(max(each[1] for each in [*first, *fresh, warm])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = [measure(*case) for case in product(("longer", "busier"), ("import", "one file"), SIZES)]
    if options.json:
        print(json.dumps(rows))
        return
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        print("".join(f"{cell:>17}" for cell in cells))


if __name__ == "__main__":
    main()
