"""What reading a document gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

from staffroom.services.documents.values import Amount


class Cell(NamedTuple):
    text: str = ""
    amount: Amount | None = None
    """Set where the file stores a number. Text that looks like one is read later, with its whole column."""
    is_total: bool = False
    """Its formula sums up cells of its own column."""


class Row(NamedTuple):
    number: int
    cells: list[Cell]

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else Cell()


@dataclass
class Sheet:
    name: str
    rows: list[Row] = field(default_factory=list)
    """Empty rows are left out."""
    notes: list[str] = field(default_factory=list)
    is_csv: bool = False

    def add(self, number: int, cells: list[Cell]) -> None:
        while cells and not cells[-1].text:
            cells.pop()
        if cells:
            self.rows.append(Row(number, cells))

    def as_text(self) -> str:
        lines = (" | ".join(cell.text.replace("|", "\\|") for cell in row.cells) for row in self.rows)
        return "\n".join([f"[Sheet {self.name}: {len(self.rows)} rows]", *lines])


@dataclass(frozen=True)
class Reading:
    text: str
    notes: list[str] = field(default_factory=list)
    """What the text lacks or may get wrong, in the user's language."""
    has_scans: bool = False

    def whole(self) -> str:
        """The notes come first, so that they are on the first page of a long text."""
        return "".join(f"[{note}]\n" for note in self.notes) + self.text


def ranges(numbers: list[int], most: int = 30) -> str:
    """1, 2, 3 and 7 as "1-3, 7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    named = [str(first) if first == last else f"{first}-{last}" for first, last in runs[:most]]
    return ", ".join(named + ["…"] * (len(runs) > most))
