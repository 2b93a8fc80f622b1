"""The language in which the running code speaks to the user. `desk.at` sets it."""

from contextvars import ContextVar

language: ContextVar[str] = ContextVar("language", default="en")


def say(english: str, chinese: str) -> str:
    return chinese if language.get() == "zh" else english
