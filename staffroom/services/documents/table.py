"""Finds the table in a sheet: its header, its columns, and the rows that only sum up others."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from staffroom.errors import BadInput
from staffroom.patterns import deferred
from staffroom.services.documents import values
from staffroom.services.documents.columns import ROW_NUMBER, Column, Style
from staffroom.services.documents.content import Cell, Row, Sheet
from staffroom.services.documents.values import folded

_HEADER_WITHIN = 50
_TOTAL_WORDS = (
    r"(?:grand |sub[- ]?)?totals?|sum|summe|gesamt|average|合 ?计|总 ?计|小 ?计|共计|累计|汇总|总额|合計|總計|平均值?"
)
# "West total" is one, and "Lump sum" is not.
_TOTAL = deferred(
    rf"(?:{_TOTAL_WORDS}|.{{1,40}}(?:[ (](?:sub-?)?total|[合小总]计|汇总))(?: due| amount|金额)?\)? ?(?:\(.*\))? ?:?"
)
_MAYBE_TOTAL = deferred(rf"(?<![a-z])(?:{_TOTAL_WORDS}|balance|amount due)(?![a-z])")
_CURRENCY_COLUMN = deferred(r"(?:.* )?(?:currency|ccy)(?: code)?|.*(?:币种|币别|货币)")


class NoSuchColumn(BadInput):
    pass


class Table:
    def __init__(self, sheet: Sheet, names: Sequence[str], style: Style) -> None:
        """`names` are the columns that will be asked for. The header is the first row that has most of them."""
        self.sheet, self._style = sheet, style
        top = sheet.rows[:_HEADER_WITHIN]
        usual = Counter(map(_filled, sheet.rows)).most_common(1)[0][0]
        header = max(
            top, key=lambda row: (sum(bool(_matches(row, name)) for name in names), min(_filled(row), max(usual, 2)))
        )
        has_header = any(_matches(header, name) for name in names) or _is_headings(header)
        self.header = header if has_header else Row(header.number - 1, [])
        body = [row for row in sheet.rows if row.number > self.header.number and row.cells != self.header.cells]
        self.rows: list[Row] = []
        self.totals: list[Row] = []
        self.doubtful: list[Row] = []
        """Called a total, but like the other rows in every other way, and so counted."""
        self._sort(body, usual)

    def column(self, name: str) -> Column:
        found = _matches(self.header, name)
        if len(found) > 1:
            choices = ", ".join(f"{_letters(at)} ({self.header.cell(at).text})" for at in found)
            raise BadInput(f"More than one column fits {name!r}: {choices}. Give its letter.")
        widest = max(len(row.cells) for row in self.sheet.rows[:_HEADER_WITHIN])
        found = found or [at for at in range(widest) if _letters(at) == name.strip()]
        if not found and folded(name) != "row":
            names = " | ".join(cell.text for cell in (self.header.cells or self.sheet.rows[0].cells))[:600]
            raise NoSuchColumn(f"{self.sheet.name} has no column {name!r}. It has: {names}")
        index = found[0] if found else ROW_NUMBER
        return Column(self.header.cell(index).text or name if found else name, index, self.rows, self._style)

    def currency(self) -> Column | None:
        found = [at for at, cell in enumerate(self.header.cells) if _CURRENCY_COLUMN.fullmatch(folded(cell.text))]
        return self.column(_letters(found[0])) if len(found) == 1 else None

    def later_headers(self) -> list[int]:
        """Rows of words alone that follow a gap, with numbers under them: other tables may start there."""
        return [
            row.number
            for before, row, after in zip(self.rows, self.rows[1:], self.rows[2:], strict=False)
            if row.number > before.number + 1 and _filled(row) > 1 and _is_headings(row) and not _is_headings(after)
        ]

    def check_widths(self) -> None:
        if not (self.sheet.is_csv and self.header.cells):
            return
        if wide := next((row for row in self.rows if len(row.cells) > len(self.header.cells)), None):
            raise BadInput(
                f"Row {wide.number} has more fields than the header, so its columns may have shifted: "
                f"{[cell.text[:30] for cell in wide.cells[:20]]}. A value that holds the separator needs quotes."
            )

    def _sort(self, body: list[Row], usual: int) -> None:
        has_labels = sum(map(_is_labelled, body[:100])) * 2 > len(body[:100])
        section = 0
        sums = _Sums(self.rows)
        for row in body:
            labels = [folded(cell.text) for cell in row.cells if not cell.amount and len(cell.text) < 80]
            hinted = any(map(_MAYBE_TOTAL.search, labels))
            named = hinted and any(map(_TOTAL.fullmatch, labels))
            sparse, last = _filled(row) < usual, row is body[-1] and usual <= 2
            bare = has_labels and not _is_labelled(row) and len(self.rows) > 1
            if (
                any(cell.is_total for cell in row.cells)
                or (named and (sparse or last))
                or ((named or bare or (hinted and (sparse or last))) and sums.are_in(row, section))
            ):
                self.totals.append(row)
                section = len(self.rows)
                continue
            self.rows.append(row)
            if named or (sparse and (hinted or (bare and row is body[-1]))):
                self.doubtful.append(row)


class _Sums:
    """Running sums of a growing list of rows, worked out only as far as they are asked for."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._running: dict[int, list[Decimal]] = defaultdict(lambda: [Decimal(0)])

    def are_in(self, row: Row, section: int) -> bool:
        """Whether it holds the sum of a column: of all the rows so far, or of those from `section` on."""
        for at, cell in enumerate(row.cells):
            if not (number := _number(cell)):
                continue
            running = self._running[at]
            for earlier in self._rows[len(running) - 1 :]:
                running.append(running[-1] + (_number(earlier.cell(at)) or 0))
            if number in (running[-1], running[-1] - running[section]):
                return True
        return False


def _number(cell: Cell) -> Decimal | None:
    found = cell.amount or values.amount(cell.text, ".") or values.amount(cell.text, ",")
    return found.value if found else None


def _is_headings(row: Row) -> bool:
    """Its only numbers, if it has any, are years that follow each other."""
    years = sorted(number for number in map(_number, row.cells) if number)
    return not years or (len(years) > 1 and 1990 <= years[0] <= 2100 and all(b - a == 1 for a, b in pairwise(years)))


def has_heading(sheet: Sheet, name: str) -> bool:
    return any(_matches(row, name) for row in sheet.rows[:_HEADER_WITHIN])


def _filled(row: Row) -> int:
    return sum(bool(cell.text) for cell in row.cells)


def _is_labelled(row: Row) -> bool:
    return any(
        cell.text and not cell.amount and not cell.text.isdigit() and _number(cell) is None for cell in row.cells
    )


def _matches(header: Row, name: str) -> list[int]:
    """A name may be given without its unit: Amount for "Amount (USD)"."""
    wanted, texts = _bare(name), [_bare(cell.text) for cell in header.cells]
    exact = [at for at, text in enumerate(texts) if text == wanted]
    return exact or [at for at, text in enumerate(texts) if text.startswith((f"{wanted}(", f"{wanted}["))]


def _bare(name: str) -> str:
    """A form marks the columns that must be filled in with a star."""
    return re.sub(r"[\s_\"'`]", "", folded(name)).strip("*")


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
