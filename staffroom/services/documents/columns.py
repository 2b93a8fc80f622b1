"""One column of a sheet, read as numbers or dates in the one way that fits all of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.documents import values
from staffroom.services.documents.content import Row
from staffroom.services.documents.values import Amount, Mark, Order

ROW_NUMBER = -1


@dataclass
class Style:
    """How the user says that numbers and dates are written, and the guesses that were made where they did not."""

    mark: Mark | None = None
    order: Order | None = None
    guesses: dict[str, str] = field(default_factory=dict)


@dataclass
class Column:
    name: str
    index: int
    rows: Sequence[Row]
    style: Style

    def text(self, row: Row) -> str:
        return str(row.number) if self.index == ROW_NUMBER else row.cell(self.index).text

    def amount(self, row: Row) -> Amount | None:
        if self.index != ROW_NUMBER and (stored := row.cell(self.index).amount):
            return stored
        found = values.readings(text := self.text(row))
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if self.style.mark or len(self._marks) == 1:
            return found[self.style.mark or next(iter(self._marks))]
        if self._marks:
            raise BadInput(
                f"Row {row.number}: {text!r} can be read in two ways, and {self.name} uses both decimal marks. "
                "Ask the user, and give decimal_mark."
            )
        self.style.guesses.setdefault(
            self.name,
            say(
                f"In {self.name}, a point was taken as the decimal mark: {text} in row {row.number} is {found['.']}.",
                f"“{self.name}”列按小数点为“.”读取：第 {row.number} 行的 {text} 即 {found['.']}。",
            ),
        )
        return found["."]

    def day(self, row: Row) -> date | None:
        found = values.days(text := self.text(row))
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if self.style.order or len(self._orders) == 1:
            return found[self.style.order or next(iter(self._orders))]
        raise BadInput(
            f"Row {row.number}: {text!r} in {self.name} may have the day or the month first. "
            "Ask the user, and give date_order."
        )

    @cached_property
    def _marks(self) -> set[Mark]:
        own = values.marks_shown(self.text(row) for row in self.rows if not row.cell(self.index).amount)
        return own or values.marks_shown(cell.text for row in self.rows[:200] for cell in row.cells if not cell.amount)

    @cached_property
    def _orders(self) -> set[Order]:
        texts = {self.text(row) for row in self.rows}
        shown = {next(iter(found)) for text in texts if len(found := values.days(text)) == 1}
        # Nobody writes the month first with dots.
        return shown or ({"dmy"} if any(re.match(r"\d\d?\.\d\d?\.", text) for text in texts) else set())
