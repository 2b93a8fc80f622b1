"""Makes a file of Markdown text, or of tables."""

import csv
import io
import re
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from staffroom.errors import BadInput
from staffroom.services.documents import limits, text_tables, values
from staffroom.services.documents.content import Cell, Sheet

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

ENDINGS = ("md", "txt", "docx", "csv", "xlsx")
MOST_CHARACTERS = 1_000_000

_LONGEST_CELL = 32_767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Not a telephone number, a code with leading zeros or a long id, which would all lose digits.
_NUMBER = re.compile(r"-?([$€£¥]?)(?:0|[1-9]\d{0,9}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.(\d+))?(%?)", re.ASCII)
_STARTS_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@＝＋－＠])")


def from_markdown(text: str, ending: str) -> bytes:
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"The text is past the limit of {MOST_CHARACTERS:,} characters.")
    text = _NOT_IN_XML.sub("", text)
    if ending in ("md", "txt"):
        return (text.rstrip("\n") + "\n").encode()
    if ending == "docx":
        from staffroom.services.documents import word

        return word.write(_tree(text))
    return from_sheets(markdown_tables(text) or [text_tables.delimited(text, "Sheet1")], ending)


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


def _tree(text: str) -> "SyntaxTreeNode":
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text))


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


def _words(node: "SyntaxTreeNode") -> str:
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
    if (number := _NUMBER.fullmatch(text)) and len(digits := re.sub(r"[^-\d.]", "", text)) <= 16:
        currency, decimals, percent = number.groups("")
        target.value = Decimal(digits).scaleb(-2 * bool(percent))
        whole = f'"{currency}"' * bool(currency) + ("#,##0" if "," in text else "0")
        target.number_format = whole + f".{'0' * len(decimals)}" * bool(decimals) + percent
    elif re.fullmatch(r"(?:19|2\d)\d\d-\d\d-\d\d", text, re.ASCII) and values.days(text):
        target.value = date.fromisoformat(text)
    else:
        target.value = text
        # The library takes text that starts with = for a formula.
        target.data_type = "s"
        if _STARTS_FORMULA.match(text):
            target.quotePrefix = True
    return target
