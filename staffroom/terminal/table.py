"""A Markdown table that fits the window with its words whole."""

import re

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import TableElement
from rich.table import Column, Table
from rich.text import Text

# Chinese may wrap anywhere, but not to fewer than four characters a line. A longer word than this is an address.
_WORD = re.compile(r"[\u2e80-\uffef]{1,4}|[^\s\u2e80-\uffef]{1,24}")
_GAP = 3


class FittedTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            texts = ["\n".join(map(str, [column.header, *column.cells])) for column in table.columns]
            if widths := _widths(texts, options.max_width - _GAP * len(texts)):
                for column, width in zip(table.columns, widths, strict=True):
                    column.max_width, column.overflow = width, "fold"
                yield table
            else:
                yield _row_by_row(table)


def _widths(texts: list[str], room: int) -> list[int] | None:
    """The widest columns give way first, each down to its longest word."""
    least = [max(map(cell_len, _WORD.findall(text)), default=1) for text in texts]
    most = [max(map(cell_len, text.split("\n"))) for text in texts]
    for cap in range(room, 0, -1):
        widths = [max(low, min(high, cap)) for low, high in zip(least, most, strict=True)]
        if sum(widths) <= room:
            return widths
    return None


def _row_by_row(table: Table) -> Table:
    """Each cell on a line of its own, beside its heading."""
    lines = Table(Column(overflow="fold"), Column(overflow="fold"), box=None, show_header=False)
    rows = list(zip(*(column.cells for column in table.columns), strict=True)) or [(Text(),) * len(table.columns)]
    for place, row in enumerate(rows):
        if place:
            lines.add_row()
        for column, cell in zip(table.columns, row, strict=True):
            lines.add_row(column.header, cell)
    return lines
