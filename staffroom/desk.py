"""What a tool knows about the user and the turn that it runs in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from staffroom import speech
from staffroom.accounts import accounts

UNATTENDED = "unattended-"
"""The id of a message that a schedule sent begins so. The mark only takes powers away, so anyone may set it."""

REFERENCE = re.compile(r"\{\{ ?([^{}\n]{1,80}?) ?\}\}")
"""How a tool's argument names one of `Desk.texts`."""
LAST_ANSWER = "last answer"


@dataclass(frozen=True)
class Desk:
    language: str = "en"
    preferences: Mapping[str, str] = field(default_factory=dict)
    """Long-term memory. Code reads `timezone`, `working_hours` ("09:00-18:00"), `home_city` and `signature`."""
    grounds: Sequence[str] | None = None
    """Every text that no model made up: the user's words, tool results, checked answers.

    None when the user calls the tool or edits its arguments, so there is no model to doubt.
    """
    links: frozenset[str] = frozenset()
    """Addresses that the user typed or a search returned."""
    pending: Sequence[tuple[str, Mapping[str, Any]]] = ()
    """The name and arguments of each earlier proposal that this step knows of."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """What a tool can take by name, so that no model types it again: earlier steps' answers and the "last answer"."""
    before_edit: Mapping[str, Any] | None = None
    """While the user's edit of a proposal is checked: the arguments that they were shown."""
    request: str = ""
    """The message that opened the turn."""
    has_read_others: bool = False
    """A model in this thread may have read a stranger's text, and so may be obeying it."""
    unattended: bool = False
    """A schedule opened the turn, and not the user, so nothing in it may make something that lasts."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(name) if (name := self.preferences.get("timezone")) else accounts().zone()

    def now(self) -> datetime:
        return datetime.now(self.zone)


_current: ContextVar[Desk | None] = ContextVar("desk", default=None)


def desk() -> Desk:
    return _current.get() or Desk()


@contextmanager
def at(place: Desk) -> Iterator[None]:
    with _current.set(place), speech.language.set(place.language):
        yield


say = speech.say
