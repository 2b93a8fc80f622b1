"""How a warm mail search grows with the mailbox: `python -m benchmarks.mail_scale`."""

import argparse
import asyncio
import itertools
import json
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from typing import Any

from staffroom.services.mail.maildir import Maildir
from tools.mail import search_email

MOST_GROWTH = 2
MOST_MEGABYTES = 300
RARE_HITS = 5
ME = "me@example.com"
START = datetime(2022, 1, 1, tzinfo=UTC)

SEARCHES: dict[str, dict[str, Any]] = {
    "newest": {},
    "common word": {"query": "meeting"},
    "two common words": {"query": "meeting budget"},
    "rare word": {"query": "zeppelin"},
    "common and rare word": {"query": "meeting zeppelin"},
    "absent word": {"query": "nowhere"},
    "common Chinese word": {"query": "会议"},
    "rare Chinese word": {"query": "麒麟"},
    "sender": {"sender": "person7@example.com"},
    "word in one early month": {"query": "meeting", "since": "2022-03-01", "before": "2022-04-01"},
    "unread": {"unread": True},
    "recipient": {"to": "person7@example.com", "limit": 3},
    "waiting on me": {"waiting_on": "me"},
    "waiting on them": {"waiting_on": "them"},
    "waiting on them, in one early month": {
        "waiting_on": "them",
        "since": "2022-03-01",
        "before": "2022-04-01",
        "limit": 3,
    },
}


def fill(count: int) -> None:
    """Five years of mail with 300 people, half of it replies and a third in Chinese, with words drawn by Zipf's law."""
    draw = random.Random(count)
    english = ["meeting", "budget", *("".join(draw.choices("bcdfglmnprstaeiou", k=7)) for _ in range(20_000))]
    chinese = ["会议", "预算", *("".join(chr(0x4E00 + draw.randrange(3000)) for _ in "ab") for _ in range(20_000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(english) + 1)))
    maildir, person, is_own = Maildir(), 0, False
    for number in range(count):
        vocabulary, space = (english, " ") if number % 3 else (chinese, "")
        lines = [space.join(draw.choices(vocabulary, cum_weights=weights, k=10)) for _ in range(15)]
        if number % (count // RARE_HITS) == 0:
            lines.append("meeting zeppelin 麒麟")
        is_reply = number > 0 and draw.random() < 0.5
        person = person if is_reply else draw.randrange(300)
        is_own = not is_own if is_reply else draw.random() < 0.2
        people = [f"Person {person} <person{person}@example.com>", ME]
        head = (
            f"From: {people[is_own]}\nTo: {people[not is_own]}\nSubject: {lines[0]}\n"
            f"Date: {format_datetime(START + timedelta(days=1825) * number / count)}\n"
            f"Message-ID: <{number}@example.com>\nContent-Type: text/plain; charset=utf-8\n"
        )
        if is_reply:
            head += f"In-Reply-To: <{number - 1}@example.com>\n"
        elif not is_own and draw.random() < 0.5:
            head += "List-Id: <news.example.com>\n"
        raw = "\n".join([head, *lines]).encode()
        maildir.deliver(f"{number:012}", raw, number % 20 == 0, "sent" if is_own else "inbox")


async def timed(home: Path, args: dict[str, Any]) -> tuple[float, int]:
    os.environ["STAFFROOM_HOME"] = str(home)
    start = time.perf_counter()
    result = await search_email.run(args)
    return time.perf_counter() - start, len(result.data["emails"])


async def measure(folder: Path, sizes: list[int], rounds: int) -> dict[str, Any]:
    homes = [folder / name for name in ("small", "large")]
    indexing = []
    for home, size in zip(homes, sizes, strict=True):
        os.environ["STAFFROOM_HOME"] = str(home)
        fill(size)
        indexing.append(round((await timed(home, {}))[0], 1))
    searches = {}
    for name, args in SEARCHES.items():
        # The sizes take turns, so that other load on the machine falls on both.
        runs = [[await timed(home, args) for home in homes] for _ in range(rounds)]
        small, large = (statistics.median(run[side][0] for run in runs) * 1000 for side in (0, 1))
        hits = [found for _, found in runs[-1]]
        searches[name] = {"ms": [round(small, 2), round(large, 2)], "growth": round(large / small, 2), "hits": hits}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"mails": sizes, "first_search_seconds": indexing, "peak_mb": round(peak / 1e6), "searches": searches}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[5000, 50_000])
    parser.add_argument("--rounds", type=int, default=51)
    options = parser.parse_args()
    os.environ.update(STAFFROOM_EMAIL=ME, STAFFROOM_IMAP_URL="", STAFFROOM_MAIL_SYNC_SECONDS="86400")
    os.environ.pop("STAFFROOM_DATABASE_URL", None)  # It holds the user's accounts.
    with tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(measure(Path(folder), options.sizes, options.rounds))
    print(json.dumps(report))
    growth = max(search["growth"] for search in report["searches"].values())
    return int(growth > MOST_GROWTH or report["peak_mb"] >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
