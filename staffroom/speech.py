"""The language in which the running code speaks to the user. `desk.at` sets it."""

import locale
from contextvars import ContextVar

language: ContextVar[str] = ContextVar("language", default="en")


def language_of_machine() -> str:
    return "zh" if (locale.getlocale()[0] or "").startswith(("zh", "Chinese")) else "en"


def say(english: str, chinese: str) -> str:
    return chinese if language.get() == "zh" else english
