"""The language in which the running code speaks to the user. `desk.at` sets it."""

import locale
import os
from contextvars import ContextVar

language: ContextVar[str] = ContextVar("language", default="en")


def language_of_machine() -> str:
    """The variables come first, since the locale that they name may not be installed, as in a container."""
    named = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), locale.getlocale()[0] or "")
    return "zh" if named.startswith(("zh", "Chinese")) else "en"


def say(english: str, chinese: str) -> str:
    return chinese if language.get() == "zh" else english
