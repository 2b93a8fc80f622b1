"""What a member is told about its step."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from langchain_core.messages import BaseMessage

from staffroom.engine.records import Job, Pending, Report

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
SET_ASIDE = "(This text was set aside.)"
_OUTSIDE = re.compile(r"<outside>.*?</outside>", re.DOTALL)


def outside(text: str) -> str:
    """Mark text that a stranger may have written. It cannot close the mark itself."""
    return "<outside>\n" + re.sub(r"(?i)<(?=\s*/?\s*outside)", "‹", text) + "\n</outside>"


def without_outside(message: BaseMessage) -> BaseMessage:
    return message.model_copy(update={"content": _OUTSIDE.sub(SET_ASIDE, message.text)})


def filled(template: str, inputs: Mapping[str, str]) -> str:
    """What fills a placeholder is never read for more of them."""
    return PLACEHOLDER.sub(lambda match: inputs.get(match[1], match[0]), template)


def today(now: datetime) -> str:
    return f"{now:%A %Y-%m-%d %H:%M} in {now.tzinfo} (UTC{now:%z})"


def _fortnight(stamp: str) -> str:
    """Models miscount days, so they get the dates to copy."""
    day = datetime.fromisoformat(stamp.split()[1])
    monday = day - timedelta(days=day.weekday())
    days = [f"{monday + timedelta(days=offset):%a %m-%d}" for offset in range(14)]
    return f"This week: {', '.join(days[:7])}. Next week: {', '.join(days[7:])}."


def listing(entries: dict[str, str]) -> str:
    return "\n".join(f"- {key}: {value}" for key, value in entries.items())


def proposed(proposals: list[Pending]) -> str:
    return "\n".join(f"Proposed, not yet approved: {proposal['description']}" for proposal in proposals)


def result(report: Report) -> str:
    """A step's result as another model reads it."""
    history = [
        f"{message.type}: {message.text} {getattr(message, 'tool_calls', '') or ''}".strip()
        for message in report.get("history", [])[:-1]
    ]
    ids = f"Ids:\n{listing(report['refs'])}" if report["refs"] else ""
    found = [report["data"]] if "data" in report else [report["text"], ids]
    parts = [*history, *found, proposed(report["proposals"]), *report["notices"]]
    cited = {link: title for link, title in report["sources"].items() if link not in report["text"]}
    return outside("\n".join(filter(None, [*parts, f"Sources:\n{listing(cited)}" if cited else ""])))


def brief(job: Job, with_preferences: bool) -> str:
    scene, task = job["scene"], job["step"]["task"]
    # What changes least comes first, where the provider's cache can cover it.
    sections = {
        "The user's preferences": listing(scene["preferences"]) if with_preferences else "",
        "Now": f"{_fortnight(scene['today'])} It is {scene['today']}.",
        "The last exchange": scene["last_exchange"],
        "The user's words (background)": scene["request"] if scene["request"] != task else "",
        "Earlier steps": job["given"],
        "Your task": task,
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)
