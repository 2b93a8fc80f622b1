"""Recorded model replies. Their dates are kept as placeholders, so that they fit any day."""

import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from staffroom.desk import desk

RECORDINGS = Path(__file__).with_name("recordings.json")
NOT_RECORDED = (
    "This is the demo, which knows only its recorded conversations. "
    "To ask anything else, run `staffroom serve` and give the page a model key."
)


def days(today: date) -> dict[str, date]:
    monday = today + timedelta(days=7 - today.weekday())
    return {"tomorrow": today + timedelta(1), "thursday": monday + timedelta(3), "friday": monday + timedelta(4)}


def spellings(today: date) -> dict[str, str]:
    """Each way that a model may write the conversations' dates, by placeholder, the longest first."""
    written: dict[str, str] = {}
    for name, day in days(today).items():
        chinese, weekday = f"{day.month}月{day.day}日", "一二三四五六日"[day.weekday()]
        forms = {
            "iso": day.isoformat(),
            "d month y": f"{day.day} {day:%B %Y}",
            "month d y": f"{day:%B} {day.day}, {day.year}",
            "d month": f"{day.day} {day:%B}",
            "month d": f"{day:%B} {day.day}",
            "d mon": f"{day.day} {day:%b}",
            "mon d": f"{day:%b} {day.day}",
            "年月日": f"{day.year}年{chinese}",
            "月日": chinese,
            "周": f"周{weekday}",
            "星期": f"星期{weekday}",
        }
        written |= {f"<{name} {form}>": text for form, text in forms.items()}
    return written


def place(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Where a request stands: the user's words or the specialist's task, and the replies given to them so far."""
    last = max(at for at, message in enumerate(messages) if message["role"] == "user")
    cue = str(messages[last]["content"]).rpartition("## Your task\n")[2].partition("\n\n")[0].strip()
    return {"cue": cue, "round": sum(message["role"] == "assistant" for message in messages[last:])}


def reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    text = RECORDINGS.read_text(encoding="utf-8")
    for placeholder, written in spellings(desk().now().date()).items():
        text = text.replace(placeholder, written)
    wanted = place(messages).items()
    unknown = {"content": NOT_RECORDED, "calls": []}
    return next((recorded for recorded in json.loads(text)["replies"] if wanted <= recorded.items()), unknown)
