"""Patterns over natural language. There are many and they are long, so each is compiled when it is first used."""

import re
from functools import cached_property
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str) -> None:
        self.pattern = source

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII | re.IGNORECASE | re.MULTILINE)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._compiled, name))


def pattern(*choices: str) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _Deferred("|".join(choices)))
