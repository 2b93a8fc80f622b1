"""The filters and groups of a sum, as they are written: `Region = North`, `month(Date)`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from staffroom.errors import BadInput
from staffroom.patterns import deferred
from staffroom.services.documents import values
from staffroom.services.documents.columns import Column
from staffroom.services.documents.content import Row
from staffroom.services.documents.values import folded, label

_CONDITION = deferred(r"(.+?)\s*(>=|<=|!=|<>|==|!~|[=<>~])\s*(.*)", re.DOTALL)
_SIGNS = str.maketrans({"＝": "=", "＜": "<", "＞": ">", "！": "!", "｜": "|", "≥": ">=", "≤": "<=", "≠": "!="})
_AND = deferred(r"(?i)\s+and\s+|&&|并且|且|[;；]")
_OR = deferred(r"(?i)(?:\sor\s|\||或)[^=<>~|]*[^=<>~|\s]\s*[=<>~]")
_PERIOD = deferred(r"(?i)(year|quarter|month|day)\((.+)\)")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_A_PERIOD = deferred(r"\d{4}-(?:(?P<quarter>q[1-4])|\d\d(?P<day>-\d\d)?)")


@dataclass(frozen=True)
class Key:
    """A column, or the year, quarter, month or day of its dates."""

    column: str
    period: str = ""

    @classmethod
    def parse(cls, written: str) -> Key:
        found = _PERIOD.fullmatch(written.strip())
        return cls(found[2], found[1].lower()) if found else cls(written.strip())

    def of(self, column: Column, row: Row) -> str | None:
        """None where a date is needed and the cell holds something else."""
        if not self.period or not column.text(row):
            return column.text(row)
        month = values.month(column.text(row)) if self.period != "day" else None
        if not (day := month or column.day(row)):
            return None
        if self.period == "quarter":
            return f"{day.year}-Q{(day.month + 2) // 3}"
        return day.isoformat()[: {"year": 4, "month": 7, "day": 10}[self.period]]


@dataclass(frozen=True)
class Condition:
    key: Key
    test: str
    choices: tuple[str, ...]

    @classmethod
    def all_in(cls, written: str) -> list[Condition]:
        """`A = 1 and B = 2` is two, and `Land = Trinidad and Tobago` is one."""
        parts = _AND.split(written := written.translate(_SIGNS))
        return list(map(cls._parse, parts if all(map(_CONDITION.fullmatch, parts)) else [written]))

    @classmethod
    def _parse(cls, written: str) -> Condition:
        if not (found := _CONDITION.fullmatch(written.strip())):
            raise BadInput(f"Write a condition as COLUMN, one of = != < <= > >= ~ !~, and a value, not {written!r}.")
        if _OR.search(found[3]):
            raise BadInput(f"Write either of two values as COLUMN = A|B, or make a call for each, not {written!r}.")
        choices = tuple(folded(choice).strip("\"'") for choice in found[3].split("|"))
        return cls(Key.parse(found[1]), {"==": "=", "<>": "!="}.get(found[2], found[2]), choices)

    def on(self, column: Column) -> Callable[[Row], bool | None]:
        """The test gives None for a row whose cell cannot be compared."""
        tests = [self._one(column, choice) for choice in self.choices]

        def passes(row: Row) -> bool | None:
            results = [test(row) for test in tests]
            return None if None in results and not any(results) else any(results) != self.test.startswith("!")

        return passes

    def _one(self, column: Column, choice: str) -> Callable[[Row], bool | None]:
        if "~" in self.test:
            return lambda row: choice in folded(self.key.of(column, row) or "")
        compare: Callable[[Any, Any], bool] = _ORDERINGS.get(self.test, operator.eq)
        key, is_ordering = self.key, self.test in _ORDERINGS
        sample = [column.text(row) for row in column.rows[:50]]
        if month := values.month(choice):
            choice = f"{month:%Y-%m}" if any(map(_is_date, sample)) else choice
        elif len(set(values.days(choice).values())) == 1 and not values.amount(choice, "."):
            choice = next(iter(values.days(choice).values())).isoformat()
        has_dates = any(_is_date(text) and not values.readings(text) for text in sample)
        if period := _A_PERIOD.fullmatch(choice):
            if any(map(_is_date, sample)):
                key = Key(key.column, "quarter" if period["quarter"] else "day" if period["day"] else "month")
        elif re.fullmatch(r"\d{4}", choice) and (has_dates or key.period):
            key = Key(key.column, "year")
        elif key.period or (has_dates and is_ordering):
            raise BadInput(f"Compare dates with 2027, 2027-Q1, 2027-03 or 2027-03-08, not {choice!r}.")
        elif (wanted := values.amount(choice, ".")) and (is_ordering or not re.match(r"0\d", choice)):

            def by_number(row: Row) -> bool | None:
                if found := column.amount(row):
                    return compare(found.value, wanted.value)
                return None if is_ordering and column.text(row) else False

            return by_number
        elif is_ordering:
            raise BadInput(f"{self.test} needs a number or a date, not {choice!r}.")

        def by_text(row: Row) -> bool | None:
            text = key.of(column, row)
            return None if text is None else bool(text or not is_ordering) and compare(label(text), label(choice))

        return by_text


def _is_date(text: str) -> bool:
    return bool(values.days(text) or values.month(text))
