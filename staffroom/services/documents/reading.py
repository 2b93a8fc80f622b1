"""Reads a PDF or an office file by what it holds, whatever it is called."""

from dataclasses import replace

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.documents import limits, pdf, prose, workbooks
from staffroom.services.documents.content import Reading, Sheet

ENDINGS = ("pdf", "docx", "doc", "odt", "rtf", "xlsx", "xlsm", "xlsb", "xls", "ods", "csv", "pptx", "ppt", "odp")
_OFFICE = "application/vnd.openxmlformats-officedocument"
MEDIA_TYPES = {
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "pptx": f"{_OFFICE}.presentationml.presentation",
    "csv": "text/csv",
    "md": "text/markdown",
}
"""Those that not every system knows, or knows rightly."""

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SHEETS = ("xlsx", "xls", "xlsb", "ods")
_PAGES_AT_A_GLANCE = 5


def kind_of(data: bytes) -> str | None:
    """None for anything but a PDF or an office file."""
    # Some servers put a few lines before a PDF. An archive or a mail that holds one goes on after its end.
    has_preamble = b"%PDF-" in data[:1000] and data[-100:].rstrip(b"\0\r\n ").endswith(b"%%EOF")
    if data[:1000].lstrip().startswith(b"%PDF-") or has_preamble:
        limits.check_size(len(data))
        return "pdf"
    if not data.startswith((_ZIP, _OLE, b"{\\rtf")):
        return None
    limits.check_size(len(data))
    import anydoc

    with limits.damage_named():
        names = limits.unpack(data).namelist() if data.startswith(_ZIP) else []
        if data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
            raise limits.locked()
        kind = anydoc.format_from_bytes(data)
    if kind == "xlsx" and "xl/workbook.xml" not in names:
        return "xlsb" if names else "xls"
    return kind


def read(data: bytes, kind: str) -> Reading:
    if kind in _SHEETS:
        found = sheets(data, kind)
        return Reading("\n\n".join(each.as_text() for each in found), [note for each in found for note in each.notes])
    with limits.damage_named():
        return pdf.read(data) if kind == "pdf" else prose.read(data, kind)


def sheets(data: bytes, kind: str) -> list[Sheet]:
    if kind == "pdf":
        raise BadInput(say("A PDF has no cells. Read it, and calculate.", "PDF 没有单元格，请先读取再计算。"))
    with limits.damage_named():
        if kind not in _SHEETS:
            tables = prose.tables(data)
            notes = prose.read(data, kind).notes if tables else []
            return [replace(table, notes=list(notes)) for table in tables]
        return workbooks.xlsx(data) if kind == "xlsx" else workbooks.other(data, kind)


def glance(data: bytes) -> str:
    """Words for an index, many times faster than `read`. No formula is worked out and no change is marked."""
    import anydoc

    with limits.damage_named():
        try:
            return anydoc.to_markdown_bytes(data).replace("\\", "")
        except anydoc.NeedsOcrError as scans:
            return pdf.read(data, _PAGES_AT_A_GLANCE).text if len(scans.pages) < scans.page_count else ""
