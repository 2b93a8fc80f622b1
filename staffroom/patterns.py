"""Patterns over natural language. There are many and they are long, so each is compiled when it is first used."""

import re
from functools import cached_property
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._compiled, name))


def deferred(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but a stand-in: the functions of `re` do not take it, and it is not a match's `re`."""
    return cast("re.Pattern[str]", _Deferred(source, flags))


def pattern(*choices: str) -> re.Pattern[str]:
    return deferred("|".join(choices), re.ASCII | re.IGNORECASE | re.MULTILINE)
