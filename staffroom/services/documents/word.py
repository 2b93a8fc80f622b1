"""Lays Markdown out as a Word file."""

import io
from datetime import UTC, datetime
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.shared import Pt
from markdown_it.tree import SyntaxTreeNode

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}


def write(tree: SyntaxTreeNode) -> bytes:
    document = docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    # The template names a Japanese font for East Asian text.
    for language in document.settings.element.iter(qn("w:themeFontLang")):
        language.set(qn("w:eastAsia"), "zh-CN")
    for node in tree.children:
        _block(document, node)
    written = io.BytesIO()
    document.save(written)
    return written.getvalue()


def _block(document: Any, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
    if node.type == "heading":
        _inline(document.add_heading(level=int(node.tag[1])), node)
    elif node.type == "paragraph":
        _inline(document.add_paragraph(style=style), node)
    elif node.type in ("fence", "code_block"):
        document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = "Consolas"
    elif node.type == "table":
        _table(document, [row for part in node.children for row in part.children])
    elif node.type in ("bullet_list", "ordered_list"):
        _list(document, node, depth)
    else:
        for child in node.children:
            _block(document, child, "Quote", depth)


def _list(document: Any, node: SyntaxTreeNode, depth: int) -> None:
    level = f" {min(depth + 1, 3)}" * bool(depth)
    style = document.styles[("List Number" if node.type == "ordered_list" else "List Bullet") + level]
    # Without a numbering of its own, a list would count on from the one before.
    numbering = document.part.numbering_part.element
    own = numbering.add_num(numbering.num_having_numId(style.element.pPr.numPr.numId.val).abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(int(node.attrs.get("start", 1)))
    for item in node.children:
        for at, child in enumerate(item.children):
            if at or child.type != "paragraph":
                _block(document, child, f"List Continue{level}", depth + 1)
                continue
            paragraph = document.add_paragraph(style=style)
            numbered = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            numbered.get_or_add_ilvl().val, numbered.get_or_add_numId().val = 0, own.numId
            _inline(paragraph, child)


def _table(document: Any, rows: list[SyntaxTreeNode]) -> None:
    table = document.add_table(0, len(rows[0].children), "Table Grid")
    for row in rows:
        for target, cell in zip(table.add_row().cells, row.children, strict=False):
            _inline(target.paragraphs[0], cell, ("bold",) * (cell.type == "th"))
    document.add_paragraph().paragraph_format.space_after = Pt(0)


def _inline(paragraph: Any, node: SyntaxTreeNode, styles: tuple[str, ...] = ()) -> None:
    """A link's address is spelled out and a picture is left out, so that opening the file fetches nothing."""
    if node.type in ("softbreak", "hardbreak"):
        paragraph.add_run().add_break()
    elif node.type in ("text", "code_inline"):
        font = paragraph.add_run(node.content).font
        for style in styles:
            setattr(font, style, True)
    for child in node.children:
        _inline(paragraph, child, (*styles, _STYLES[node.type]) if node.type in _STYLES else styles)
    if node.type == "link" and node.markup != "autolink":
        paragraph.add_run(f" ({node.attrs['href']})")
