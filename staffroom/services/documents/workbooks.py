"""The cells of Excel and OpenDocument sheets."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

from staffroom.desk import say
from staffroom.patterns import deferred
from staffroom.services.documents import limits, prose, recalculate, values
from staffroom.services.documents.content import Cell, Sheet, ranges
from staffroom.services.documents.recalculate import Place
from staffroom.services.documents.values import Amount

NO_VALUE = "#NO-VALUE"

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HIDDEN_ROW = re.compile(rb'<row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_SUMS_UP = deferred(r"(?i)(?:SUM|SUBTOTAL|AVERAGE)\((?:\d+,)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+")
_EMPTY = Cell()


def xlsx(data: bytes) -> list[Sheet]:
    from openpyxl.utils import column_index_from_string, range_boundaries

    archive = limits.unpack(data)
    parts = {name: archive.read(name) for name in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)}
    limits.check_cells(sum(xml.count(b"</c>") for xml in parts.values()))
    formulas: dict[Place, str] = {}
    if any(map(_FORMULA.search, parts.values())):
        formulas = {
            (page.title, cell.row, cell.column): str(cell.value)
            for page in _pages(data, cached=False)
            for cell in _cells(page)
            if cell.data_type == "f"
        }
    pages = _pages(data, cached=True)
    stored = {
        (page.title, cell.row, cell.column): (
            "" if cell.value is None and cell.data_type == "str" else cell.value,
            form,
        )
        for page in pages
        for cell in _cells(page)
        if cell.value is not None or (page.title, cell.row, cell.column) in formulas
        for form in [cell.number_format or ""]
    }
    # Programs that cannot work formulas out save them with no value, or all with zero.
    all_zero = not any(stored[place][0] for place in formulas)
    stale = [place for place in formulas if stored[place][0] is None or (all_zero and stored[place][0] == 0)]
    for place, value in zip(stale, recalculate.values(data, stale) if stale else [], strict=True):
        form = stored[place][1]
        stored[place] = (NO_VALUE if value is None else _dated(value, form, pages[0].parent.epoch), form)

    grids: dict[str, dict[int, dict[int, Cell]]] = {page.title: {} for page in pages}
    for (title, row, column), (value, form) in stored.items():
        summed = _SUMS_UP.search(formulas.get((title, row, column), ""))
        is_total = bool(summed and column_index_from_string(summed[1]) == column)
        grids[title].setdefault(row, {})[column] = _cell(value, *_format(form))._replace(is_total=is_total)
    sheets = []
    for page in pages:
        xml = parts.get(page._worksheet_path, b"")
        merged = (range_boundaries(area.decode()) for area in _MERGED.findall(xml))
        sheet = _sheet(page.title, grids[page.title], ((left, top, bottom) for left, top, _, bottom in merged))
        sheet.notes += _notes(sheet, page.sheet_state != "visible", list(map(int, _HIDDEN_ROW.findall(xml))))
        sheets.append(sheet)
    return sheets


def other(data: bytes, kind: str) -> list[Sheet]:
    """.xls, .xlsb and .ods. One library gives the exact values, and the other each cell as it is displayed."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    displayed = [[cell.text for row in each.rows for cell in row.cells if cell.text] for each in prose.tables(data)]
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets, count = [], 0
    for listed in book.sheets_metadata:
        page = book.get_sheet_by_name(listed.name, load_merged_cells=kind == "xls")
        limits.check_cells(count := count + page.height * page.width)
        filled = [
            (row, column, value)
            for row, line in enumerate(page.to_python(skip_empty_area=False), 1)
            for column, value in enumerate(line, 1)
            if str(value).strip()
        ]
        twin = next((texts for texts in displayed if len(texts) == len(filled)), None)
        grid: dict[int, dict[int, Cell]] = {}
        for (row, column, value), text in zip(filled, twin or [""] * len(filled), strict=True):
            shown = next(iter(values.readings(text).values()), None)
            grid.setdefault(row, {})[column] = _cell(value, shown.unit if shown else "")
        areas = page.merged_cell_ranges if kind == "xls" else None
        merged = ((left + 1, top + 1, bottom + 1) for (top, left), (bottom, _) in areas or ())
        sheet = _sheet(listed.name, grid, merged)
        sheet.notes += _notes(sheet, listed.visible != SheetVisibleEnum.Visible, [])
        if twin is not None:
            displayed.remove(twin)
        elif filled:
            name = sheet.name
            sheet.notes.append(say(f"Currency formats in {name} were not read.", f"未能读取“{name}”中的货币格式。"))
        sheets.append(sheet)
    return sheets


def _dated(value: Any, form: str, epoch: datetime) -> Any:
    """A date or a time is a number, which only its cell's format tells from any other."""
    from openpyxl.styles.numbers import is_date_format, is_timedelta_format
    from openpyxl.utils.datetime import from_excel

    if type(value) in (int, float) and is_date_format(form):
        with suppress(OverflowError, ValueError):
            return from_excel(value, epoch, timedelta=is_timedelta_format(form))
    return value


def _pages(data: bytes, cached: bool) -> list[Any]:
    from openpyxl import load_workbook

    return list(load_workbook(io.BytesIO(data), read_only=True, data_only=cached, keep_links=False).worksheets)


def _cells(page: Any) -> Iterator[Any]:
    from openpyxl.cell.read_only import EMPTY_CELL

    # The size that a sheet states is often wrong, and rows past it would be dropped.
    page.reset_dimensions()
    spanned = 0
    for row in page.iter_rows():
        limits.check_cells((spanned := spanned + len(row) + 1) // 10)
        yield from (cell for cell in row if cell is not EMPTY_CELL)


@lru_cache(256)
def _format(form: str) -> tuple[str, int]:
    """The unit that a number format shows, and how many decimals at least."""
    first = form.partition(";")[0]
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|[\\\"]", lambda part: part[1] or "", first)
    found = re.search(f"{values.CURRENCY}|%|￥", shown)
    decimals = re.search(r"\.(0+)", shown)
    # 万元 shows the same number in another scale, so it is no currency to add to the rest.
    unit = "万元" if "万元" in shown else values.unit_of(found[0]) if found else ""
    return unit, len(decimals[1]) if decimals else 0


def _cell(value: Any, unit: str, decimals: int = 0) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A sheet shows 15 digits. The rest is left over from binary fractions.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}").scaleb(2 * (unit == "%"))
        if len(f"{number:f}".partition(".")[2]) < decimals:
            number = Decimal(f"{number:.{decimals}f}")
        amount = Amount(number, unit)
        return Cell(str(amount), amount)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return Cell(" ".join(str(value).split()))


def _sheet(name: str, grid: dict[int, dict[int, Cell]], merged: Iterable[tuple[int, int, int]]) -> Sheet:
    """A label that is merged down several rows belongs to each of them. A number counts once."""
    spanned = 0
    for column, top, bottom in merged:
        label = grid.get(top, {}).get(column)
        if label and not label.amount and not values.readings(label.text):
            limits.check_cells((spanned := spanned + bottom - top) // 10)
            for row in filter(grid.__contains__, range(top + 1, bottom + 1)):
                grid[row].setdefault(column, label)
    sheet = Sheet(name)
    for row, cells in sorted(grid.items()):
        sheet.add(row, [cells.get(column, _EMPTY) for column in range(1, max(cells) + 1)])
    return sheet


def _notes(sheet: Sheet, is_hidden: bool, hidden_rows: list[int]) -> list[str]:
    name, notes = sheet.name, []
    if is_hidden:
        notes.append(say(f"The sheet {name} is hidden, and is included.", f"工作表“{name}”是隐藏的，已包括在内。"))
    if rows := ranges(sorted({row.number for row in sheet.rows}.intersection(hidden_rows))):
        notes.append(say(f"Hidden rows of {name} are included: {rows}.", f"已包括“{name}”中隐藏的第 {rows} 行。"))
    if rows := ranges([row.number for row in sheet.rows if any(cell.text == NO_VALUE for cell in row.cells)]):
        notes.append(
            say(
                f"Formulas in {name} have no saved value and could not be worked out. Rows: {rows}.",
                f"“{name}”第 {rows} 行的公式没有保存结果，也无法算出。",
            )
        )
    return notes
