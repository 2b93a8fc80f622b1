"""Makes a file of Markdown text, or of tables."""

import csv
import io
import re
import zipfile
import zlib
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.patterns import deferred
from staffroom.services.documents import limits, text_tables, values
from staffroom.services.documents.content import Cell, Sheet

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

ENDINGS = ("md", "txt", "docx", "csv", "xlsx")
MOST_CHARACTERS = 1_000_000

_LONGEST_CELL = 32_767
_NOT_IN_XML = deferred("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Not a telephone number, a code with leading zeros or a long id, which would all lose digits.
_NUMBER = deferred(
    rf"(?P<sign>-?)(?P<before>(?:{values.CURRENCY}|￥) ?)?"
    r"(?P<digits>(?:0|[1-9]\d{0,9}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.(?P<decimals>\d+))?)"
    rf"(?:(?P<percent>%)|(?P<after> ?(?:{values.CURRENCY}|万元)))?",
    re.ASCII,
)
_BOLD = deferred(r"\*\*([^\s*](?:[^*\n]*[^\s*])?)\*\*")
_LETTER = "\ufffe"
_CELL_BORDER = deferred(r"(?<!\\)\|")
_STARTS_FORMULA = deferred(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@＝＋－＠])")


def from_markdown(text: str, ending: str) -> bytes:
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"The text is past the limit of {MOST_CHARACTERS:,} characters.")
    text = _NOT_IN_XML.sub("", text)
    if ending in ("md", "txt"):
        return (text.rstrip("\n") + "\n").encode()
    if ending == "docx":
        from staffroom.services.documents import word

        return word.write(_tree(text))
    tables = markdown_tables(text) or markdown_tables(_ruled(text))
    return from_sheets(tables or [text_tables.delimited(text, "Sheet1")], ending)


def _ruled(text: str) -> str:
    """Rows between bars are meant as a table, though the rule under the first is missing or has the wrong width."""
    rows = [line for line in text.splitlines() if line.strip("|:- \t")]
    if not rows or not all(row.startswith("|") for row in rows):
        return ""
    return "\n".join([rows[0], "|" + "-|" * _width(rows[0]), *rows[1:]])


def _width(row: str) -> int:
    return len(_CELL_BORDER.split(row.lstrip("> \t").removeprefix("|").rstrip("| \t")))


def as_markdown(sheets: list[Sheet]) -> str:
    parts = []
    for sheet in (each for each in sheets if each.rows):
        width = max(len(row.cells) for row in sheet.rows)
        lines = [f"| {' | '.join(plain(row.cell(at).text) for at in range(width))} |" for row in sheet.rows]
        parts += [f"## {plain(sheet.name)}", *map(plain, sheet.notes)]
        parts.append("\n".join([lines[0], "|" + " --- |" * width, *lines[1:]]))
    return "\n\n".join(parts)


def is_same(old: bytes, new: bytes) -> bool:
    """An office file also holds the time at which it was written, which does not count."""

    def parts(data: bytes) -> dict[str, bytes]:
        archive = limits.unpack(data)
        return {name: archive.read(name) for name in archive.namelist() if name != "docProps/core.xml"}

    try:
        return old == new or (old[:2] == new[:2] == b"PK" and parts(old) == parts(new))
    except zipfile.BadZipFile, zlib.error, RuntimeError, BadInput:
        return False


def from_sheets(sheets: list[Sheet], ending: str) -> bytes:
    if not (sheets := [sheet for sheet in sheets if sheet.rows]):
        raise BadInput("There is no table to write.")
    if ending == "xlsx":
        return _workbook(sheets)
    if len(sheets) > 1:
        raise BadInput(f"A CSV file holds one table, and there are {len(sheets)}. Write .xlsx, or a file for each.")
    written = io.StringIO()
    csv.writer(written).writerows([_inert(cell.text) for cell in row.cells] for row in sheets[0].rows)
    # Without the mark at the start, Excel shows Chinese garbled.
    return written.getvalue().encode("utf-8-sig", "replace")


def _inert(text: str) -> str:
    """Where the list separator is a semicolon, a spreadsheet starts a new cell after each one."""
    return text if values.readings(text) and not text.startswith("+") else _STARTS_FORMULA.sub(r"\1'", text)


def _tree(text: str) -> SyntaxTreeNode:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # CommonMark sees no bold in **结论：**正文, for want of a space. A letter inside the stars makes it do so.
    marked = _BOLD.sub(rf"**{_LETTER}\1{_LETTER}**", text)
    # As a link's definition, a line such as "[1]: https://…" would vanish.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    tokens = parser.parse(marked)
    lines, width = re.split(r"\r\n?|\n", text), 0
    for token in tokens:
        for part in (token, *(token.children or ())):
            part.content = part.content.replace(_LETTER, "")
            part.content = re.sub(r"<br ?/?>", "\n", part.content) if part.type == "text" else part.content
        width = 0 if token.type == "table_open" else width + (token.type == "th_open")
        if width and token.type == "tr_open" and token.map:
            _check_width(lines[token.map[0]], width)
    return SyntaxTreeNode(tokens)


def _check_width(row: str, width: int) -> None:
    """Markdown drops the cells that have no heading."""
    if _width(row) > width:
        raise BadInput(
            f"This row has more cells than its table has headings: {row[:200]!r}. In a cell, write \\| for |."
        )


def markdown_tables(text: str) -> list[Sheet]:
    """Each table is named after the heading above it."""
    sheets, heading = list[Sheet](), ""
    for node in _tree(text).walk():
        if node.type == "heading":
            heading = _words(node)
        elif node.type == "table":
            sheets.append(Sheet(heading or f"Sheet{len(sheets) + 1}"))
        elif node.type == "tr":
            sheets[-1].add(len(sheets[-1].rows) + 1, [Cell(_words(cell)) for cell in node.children])
    return sheets


def _words(node: SyntaxTreeNode) -> str:
    if node.type == "em":  # In a cell, 2*3*4 is a size.
        return node.markup + "".join(map(_words, node.children)) + node.markup
    inner = "".join(map(_words, node.children)) if node.children else node.content
    return f"{inner} ({node.attrs['href']})" if node.type == "link" and node.attrs["href"] != inner else inner


def _workbook(sheets: list[Sheet]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    limits.check_cells(sum(len(row.cells) for sheet in sheets for row in sheet.rows))
    book = Workbook()
    book.remove(book.worksheets[0])
    for sheet in sheets:
        page = book.create_sheet(re.sub(r"[\\/*?:\[\]']", " ", sheet.name)[:28].strip() or None)
        widths: dict[str, int] = {}
        for number, row in enumerate(sheet.rows, 1):
            for column, cell in enumerate(row.cells, 1):
                if not cell.text:
                    continue
                target = _put(page.cell(number, column), cell)
                if number == 1:
                    target.font = Font(bold=True)
                width = len(cell.text.encode("gb18030", "replace"))
                widths[target.column_letter] = max(widths.get(target.column_letter, 8), min(width, 60))
        for letter, width in widths.items():
            page.column_dimensions[letter].width = width + 2
        page.freeze_panes = "A2"
    written = io.BytesIO()
    book.save(written)
    return written.getvalue()


def _put(target: Any, cell: Cell) -> Any:
    text = _NOT_IN_XML.sub("", cell.text)
    if len(text) > _LONGEST_CELL:
        raise BadInput(f"A cell of a sheet can hold {_LONGEST_CELL:,} characters, and {text[:30]!r}… has more.")
    if (found := _NUMBER.fullmatch(text)) and len(digits := found["sign"] + found["digits"].replace(",", "")) <= 16:
        decimals, percent = found["decimals"] or "", found["percent"] or ""
        before, after = (f'"{found[side]}"' if found[side] else "" for side in ("before", "after"))
        target.value = Decimal(digits).scaleb(-2 * bool(percent))
        form = ("#,##0" if "," in text else "0") + f".{'0' * len(decimals)}" * bool(decimals)
        target.number_format = before + form + percent + after
    elif cell.amount:
        target.value = cell.amount.value.scaleb(-2 * (cell.amount.unit == "%"))
        target.number_format = {"": "General", "%": "0.00%"}.get(cell.amount.unit, f'#,##0.00" {cell.amount.unit}"')
    elif re.fullmatch(r"(?:19|2\d)\d\d-\d\d-\d\d", text, re.ASCII) and values.days(text):
        target.value = date.fromisoformat(text)
    else:
        target.value = text
        # The library takes text that starts with = for a formula.
        target.data_type = "s"
        if _STARTS_FORMULA.match(text):
            target.quotePrefix = True
    return target
