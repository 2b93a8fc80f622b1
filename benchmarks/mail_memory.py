"""Time and memory for large mail and a large import: `python -m benchmarks.mail_memory`."""

import argparse
import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO

from tests.servers.smtp import smtp_server

BASE_MEGABYTES, TIMES_THE_MAIL = 150, 4
FORWARD = """
import asyncio, sys
from tools.mail_writing import send_email
send_email.act(asyncio.run(send_email.run({"to": "lee@example.org", "forward": sys.argv[1]})).proposal)
"""
# A child's peak starts at its parent's size, and this process holds what the SMTP server received.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


def write_mail(file: BinaryIO, number: int, words: str, attachment_bytes: int) -> None:
    file.write(
        f"From: Person {number % 300} <person{number % 300}@example.com>\nTo: me@example.com\nSubject: Report\n"
        f"Date: 4 Jan 2027 10:00:00 +0000\nMessage-ID: <{number}@example.com>\n"
        f"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{words}\n".encode()
    )
    if attachment_bytes:
        file.write(b"--b\nContent-Type: text/csv; name=rows.csv\nContent-Transfer-Encoding: base64\n\n")
        lines = base64.encodebytes("张三,chairs,480.00\r\n".encode() * 57)
        for _ in range(attachment_bytes // len(base64.decodebytes(lines))):
            file.write(lines)
    file.write(b"--b--\n")


def run(*arguments: str) -> tuple[dict[str, float], str]:
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, sys.executable, *arguments], text=True)
    output, _, peak = printed.rstrip().rpartition("\n")
    return {"seconds": round(time.perf_counter() - start, 1), "peak_mb": round(int(peak) / 1e6)}, output


def call(name: str, **args: Any) -> tuple[dict[str, float], str]:
    return run("-m", "staffroom", "tool", name, json.dumps(args))


def one_mail(folder: Path, megabytes: int) -> dict[str, Any]:
    with (path := folder / "large.eml").open("wb") as file:
        write_mail(file, 0, "See the file.", megabytes * 1_000_000)
    steps = {"import": run("-m", "staffroom", "import", str(path))[0]}
    mail_id = json.loads(call("search_email")[1])["emails"][0]["id"]
    steps["read"] = call("read_email", id=mail_id)[0]
    steps["read the attachment"] = call("read_email", id=mail_id, attachment="rows.csv")[0]
    steps["draft a forward"] = call("draft_email", forward=mail_id)[0]
    steps["send a forward"] = run("-c", FORWARD, mail_id)[0]
    return {"most_mb": round(BASE_MEGABYTES + TIMES_THE_MAIL * path.stat().st_size / 1e6), "steps": steps}


def mbox(folder: Path, megabytes: int) -> dict[str, Any]:
    """Mail of 300 words, one in ten with a 300 kB attachment."""
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("bcdfglmnprstaeiou", k=7)) for _ in range(20_000)]
    count = 0
    with (path := folder / "all.mbox").open("wb") as file:
        while file.tell() < megabytes * 1_000_000:
            count += 1
            file.write(b"From a@example.com Mon Jan  4 10:00:00 2027\n")
            write_mail(file, count, " ".join(draw.choices(vocabulary, k=300)), 0 if count % 10 else 300_000)
    steps = {"import": run("-m", "staffroom", "import", str(path))[0]}
    steps["next search"] = call("search_email", query=vocabulary[0])[0]
    return {"mails": count, "most_mb": BASE_MEGABYTES, "steps": steps}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attachments", type=int, nargs="*", default=[25, 70], metavar="MB")
    parser.add_argument("--mbox", type=int, nargs="*", default=[1000], metavar="MB")
    options = parser.parse_args()
    report = {}
    with smtp_server(most_bytes=0) as postbox:
        postbox.fault = "forget"
        os.environ.update(STAFFROOM_IMAP_URL="", STAFFROOM_SMTP_URL=postbox.url, STAFFROOM_EMAIL="me@example.com")
        os.environ.pop("STAFFROOM_DATABASE_URL", None)  # It holds the user's accounts.
        for name, job, sizes in (("attachment", one_mail, options.attachments), ("mbox", mbox, options.mbox)):
            for size in sizes:
                with tempfile.TemporaryDirectory() as folder:
                    os.environ["STAFFROOM_HOME"] = f"{folder}/home"
                    report[f"{size} MB {name}"] = job(Path(folder), size)
    print(json.dumps(report))
    return int(any(step["peak_mb"] > job["most_mb"] for job in report.values() for step in job["steps"].values()))


if __name__ == "__main__":
    sys.exit(main())
