"""The text and the tables of Word files and slides."""

import re
from collections.abc import Iterator
from typing import Any

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.documents import limits
from staffroom.services.documents.content import Cell, Reading, Sheet, ranges

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{}~\n])")


def read(data: bytes, kind: str) -> Reading:
    import anydoc

    from staffroom.services.documents import marking

    notes, margins, changes = [], [], 0
    if kind in ("docx", "odt", "pptx"):
        archive = limits.unpack(data)
        if kind == "pptx":
            parts, pictures = marking.slides(archive)
            if named := ranges(pictures):
                notes.append(
                    say(f"Slides with only a picture, not read: {named}.", f"第 {named} 张幻灯片只有图片，未能读取。")
                )
        else:
            parts, changes = marking.word(archive) if kind == "docx" else marking.open_text(archive)
            margins = marking.margins(archive)
        data = marking.repacked(archive, parts) if parts else data
    elif kind == "doc" or (kind == "rtf" and re.search(rb"\\(?:deleted|revised)\b", data)):
        notes.append(
            say(
                f"In a .{kind} file, tracked changes cannot be told from the text. Save it as .docx to see any.",
                f".{kind} 文件中的修订无法与正文区分，另存为 .docx 才能看到。",
            )
        )
    if changes:
        notes.append(
            say(f"It has tracked changes that are not accepted yet: {changes}.", f"其中有 {changes} 处修订尚未接受。")
        )
    if not (text := _ESCAPE.sub(r"\1", anydoc.to_markdown_bytes(data)).strip()) and not margins:
        raise BadInput(say("The document holds no text. It may be a scan.", "文档中没有文字，可能是扫描件。"))
    return Reading("\n\n".join([text, *margins]), notes)


def tables(data: bytes) -> list[Sheet]:
    """Cells as they are displayed, with any tracked changes accepted."""
    import anydoc

    sheets = []
    for number, table in enumerate((each.table for each in anydoc.to_document(data).blocks if each.table), 1):
        sheet = Sheet(f"Table {number}")
        for row, slots in enumerate(table.grid, 1):
            sheet.add(row, [Cell(" ".join("".join(_texts(slot.cell)).split())) for slot in slots])
        sheets.append(sheet)
    return sheets


def _texts(node: Any) -> Iterator[str]:
    yield getattr(node, "text", None) or " " * (getattr(node, "kind", "") in ("paragraph", "line_break"))
    for child in getattr(node, "blocks", None) or getattr(node, "content", None) or ():
        yield from _texts(child)
