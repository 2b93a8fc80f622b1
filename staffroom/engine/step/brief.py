"""What a member is told about its step."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta

from staffroom.engine.job import Job
from staffroom.engine.marks import outside
from staffroom.engine.memory.thread import listing
from staffroom.engine.state import Pending, Receipt, Report, texts


def today(now: datetime) -> str:
    return f"{now:%A %Y-%m-%d %H:%M} in {now.tzinfo} (UTC{now:%z})"


def _fortnight(stamp: str) -> str:
    """Models miscount days, so they get the dates to copy."""
    day = datetime.fromisoformat(stamp.split()[1])
    monday = day - timedelta(days=day.weekday())
    days = [f"{monday + timedelta(days=offset):%a %m-%d}" for offset in range(14)]
    return f"This week: {', '.join(days[:7])}. Next week: {', '.join(days[7:])}."


def proposed(proposal: Pending, receipts: Mapping[str, Receipt]) -> str:
    if receipt := receipts.get(proposal["id"]):
        return f"Put to the user. Outcome: {receipt['outcome']}. {receipt['text']}"
    return f"Proposed, not yet approved: {proposal['description']}"


def result(report: Report, receipts: Mapping[str, Receipt]) -> str:
    """A step's result as another model reads it."""
    history = [
        f"{message.type}: {message.text} {getattr(message, 'tool_calls', '') or ''}".strip()
        for message in report.get("history", [])[:-1]
    ]
    data = texts(report["evidence"])[:1] if report["author"] == "code" else []
    calls = (call for entry in report["timeline"] for call in entry["tools"]) if data else ()
    data = [*(f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)} gave:" for call in calls), *data]
    ids = f"Ids:\n{listing(report['refs'])}" if report["refs"] else ""
    typed = f"As JSON: {json.dumps(report['typed']['data'], ensure_ascii=False)}" if "typed" in report else ""
    found = data or [*report["made"], report["text"], typed, ids]
    doubted = [*report["unchecked"], *report.get("doubts", [])]
    cited = {link: title for link, title in report["sources"].items() if link not in report["text"]}
    parts = [
        *history,
        *found,
        f"Not verified: {'; '.join(doubted)}" if doubted else "",
        *(proposed(proposal, receipts) for proposal in report["proposals"]),
        *report["notices"],
        f"Sources:\n{listing(cited)}" if cited else "",
    ]
    return outside("\n".join(filter(None, parts)))


def brief(job: Job, with_preferences: bool) -> str:
    known, task = job.background, job.step["task"]
    # What changes least comes first, where the provider's cache can cover it.
    sections = {
        "The user's preferences": listing(known.preferences) if with_preferences else "",
        "Now": f"{_fortnight(known.today)} It is {known.today}.",
        "The last exchange": known.last_exchange,
        "The user's words (background)": known.request if known.request != task else "",
        "Earlier steps": known.earlier_steps,
        "Your task": task,
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)
