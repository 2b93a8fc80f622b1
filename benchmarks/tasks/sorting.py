"""Delivers the labelled mails of `sorting.toml` to a watched inbox, and compares how they are sorted."""

import asyncio
import json
import mailbox
import os
import tomllib
from dataclasses import asdict, dataclass
from email.message import EmailMessage
from email.utils import format_datetime
from pathlib import Path
from typing import Any

from langchain_core.callbacks import get_usage_metadata_callback

from benchmarks.tasks.isolation import isolated
from staffroom.desk import desk
from staffroom.errors import StaffroomError
from staffroom.later import store
from staffroom.models import clients
from staffroom.services.mail.arrivals import Arrivals
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.watch import listening, state, steps
from staffroom.watch.state import NewMail, Sorted, Watch

SAMPLE = tomllib.loads(Path(__file__).with_name("sorting.toml").read_text(encoding="utf-8"))
LEAST_SHARE = 0.9


@dataclass(frozen=True)
class Miss:
    subject: str
    label: str
    sorted_as: str


@dataclass(frozen=True)
class Score:
    mails: int
    right: int
    answers_ignored: int
    passed: bool
    decided_by_code: int
    tokens: int
    misses: list[Miss]


async def measure() -> Score:
    with isolated() as home, get_usage_metadata_callback() as usage:
        os.environ["STAFFROOM_EMAIL"] = SAMPLE["user"]
        await clients.client(clients.choose("mail_sorter", None, None, None))
        _deliver(home)
        await steps.sort()
        with store.transaction() as run, open_mailbox() as box:
            # What needs an answer is still in the queue, for its draft.
            handled: list[Sorted | NewMail] = [*state.history(run), *state.queue(run)]
            outcomes = {box.entry(mail.id).subject: (mail.kind, mail.by) for mail in handled}
    kinds = {subject: kind for subject, (kind, by) in outcomes.items() if kind and by != "nobody"}
    results = [Miss(mail["subject"], mail["label"], kinds.get(mail["subject"], "unsorted")) for mail in SAMPLE["mails"]]
    misses = [each for each in results if each.label != each.sorted_as]
    right = len(results) - len(misses)
    lost = sum((each.label, each.sorted_as) == ("answer", "ignore") for each in misses)
    by_code = sum(by == "code" for _, by in outcomes.values())
    tokens = sum(each["total_tokens"] for each in usage.usage_metadata.values())
    return Score(len(results), right, lost, not lost and right >= LEAST_SHARE * len(results), by_code, tokens, misses)


def _deliver(home: Path) -> None:
    listening.start(Watch(drafts=False, language="en"))
    inbox = mailbox.Maildir(home / "mail")
    for number, person in enumerate(SAMPLE["written_to"]):
        earlier = {"from": SAMPLE["user"], "to": person, "subject": "Notes", "body": "Here are the notes."}
        inbox.get_folder("Sent").add(_message(f"sent-{number}", earlier))
    for number, mail in enumerate(SAMPLE["mails"]):
        inbox.add(_message(f"new-{number}", mail))
    with open_mailbox() as box:
        listening.collect(Arrivals(box))


def _message(id: str, given: dict[str, Any]) -> bytes:
    message = EmailMessage()
    headers = {"From": given["from"], "To": given.get("to", SAMPLE["user"]), "Subject": given["subject"]}
    headers |= {"Date": format_datetime(desk().now()), "Message-ID": f"<{id}@sample.example>"}
    for name, value in (headers | given.get("headers", {})).items():
        message[name] = value
    message.set_content(given["body"])
    return bytes(message)


def run(as_json: bool) -> list[str]:
    """What kept it from running."""
    try:
        score = asyncio.run(measure())
    except StaffroomError as error:
        return [str(error)]
    lines = [f"{miss.label}, sorted as {miss.sorted_as}: {miss.subject}" for miss in score.misses]
    lines += [
        f"{'Passed' if score.passed else 'Failed'}: {score.right} of {score.mails} sorted right, and "
        f"{score.answers_ignored} that need an answer ignored. Code decided {score.decided_by_code}, and the model "
        f"used {score.tokens:,} tokens."
    ]
    print(json.dumps(asdict(score), ensure_ascii=False) if as_json else "\n".join(lines))
    return []
