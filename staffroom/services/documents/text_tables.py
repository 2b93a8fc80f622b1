"""Tables that come as text: CSV and HTML."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from staffroom.errors import BadInput
from staffroom.services.documents import limits
from staffroom.services.documents.content import Cell, Sheet

_DELIMITERS = "\t;|,"


def delimited(text: str, name: str) -> Sheet:
    stated = re.match(r'"?sep=(.)"?\r?\n', text)
    delimiter = stated[1] if stated else max(_DELIMITERS, key=lambda each: _even_rows(text[:100_000], each))
    limits.check_cells(text.count(delimiter) or text.count("\n"))
    sheet = Sheet(name, is_csv=True)
    lines = io.StringIO(text[stated.end() if stated else 0 :], newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=delimiter != "\t")
    try:
        for number, fields in enumerate(reader, 1):
            limits.check_cells(number // 10)
            # Banks write ="0042" so that Excel keeps the zeros.
            sheet.add(number, [Cell(" ".join(re.sub(r'^="(.*)"$', r"\1", field).split())) for field in fields])
    except csv.Error as error:
        after = sheet.rows[-1].number if sheet.rows else 0
        raise BadInput(f"A quotation mark is out of place after row {after}: {error}.") from None
    return sheet


def _even_rows(sample: str, delimiter: str) -> int:
    """csv.Sniffer is misled by a title above the header, and by decimal commas."""
    rows = islice(csv.reader(io.StringIO(sample, newline=None), delimiter=delimiter, skipinitialspace=True), 200)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def html(text: str) -> list[Sheet]:
    import lxml.html

    with limits.damage_named():
        page = lxml.html.fromstring(text.encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    sheets = []
    for number, table in enumerate(page.xpath("descendant-or-self::table[not(.//table)]"), 1):
        sheet = Sheet(f"Table {number}")
        for at, row in enumerate(table.iter("tr"), 1):
            cells = []
            for cell in row.iter("td", "th"):
                span = int(width) if re.fullmatch(r"[0-9]{1,2}", width := cell.get("colspan", "")) else 1
                cells += [Cell(" ".join(cell.text_content().split())), *[Cell()] * (span - 1)]
            sheet.add(at, cells)
        sheets.append(sheet)
    return sheets
