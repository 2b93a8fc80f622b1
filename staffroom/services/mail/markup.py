"""HTML as the text that a reader would see."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

import lxml.html

from staffroom.patterns import deferred
from staffroom.services.mail.text import tidy

_HIDDEN = deferred(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_STRUCK = deferred(r"text-decoration[^;]*line-through", re.IGNORECASE)
_LIST_STYLE = deferred(r"list-style[^;]*(lower|upper)-(alpha|latin|roman)", re.IGNORECASE)
_PARAGRAPH = deferred("p|h[1-6]|blockquote|pre|table|[uod]l|hr")
_LINE = deferred("div|li|tr|d[td]|section|article|header|footer|center|address|caption")
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_LONGEST_REPEATED_CELL = 200
_MOST_REPEATED = 1_000_000


def from_html(markup: str) -> str:
    """Each link's address follows its text."""
    parser = lxml.html.HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)
    # Mail often goes on after its closing tags, where the parser would stop.
    parser.feed(re.sub(r"(?i)</(?:html|body)>", "", markup).encode(errors="replace") or b" ")
    lines = (re.sub(r"\s+", " ", line).lstrip().rstrip(" |") for line in tidy(parser.close()).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Element(NamedTuple):
    hidden: bool
    verbatim: bool
    attributes: dict[str, str]
    first_piece: int


@dataclass
class _List:
    style: str
    """As in the `type` of an <ol>, or empty for bullets."""
    step: int = 1
    start: int | None = None
    items: list[tuple[int, int | None]] = field(default_factory=list)
    """The piece that holds each item's mark, and the number that the item asks for."""


class _Spanning(NamedTuple):
    text: str
    columns: int
    last_row: float


@dataclass
class _Table:
    row: int = 0
    column: int = 0
    spanning: dict[int, _Spanning] = field(default_factory=dict)
    """Cells that reach down into later rows, by column."""


class _Reader:
    """A target for lxml's parser. No tree is built, so there is no depth at which text is lost."""

    def __init__(self) -> None:
        self.pieces = ["\n"]
        self.open = [_Element(False, False, {}, 0)]
        self.lists = [_List("")]
        self.tables = [_Table()]
        self.repeated = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        hidden |= tag in ("title", "script", "style", "template") or "hidden" in attributes
        hidden |= bool(_HIDDEN.search(attributes.get("style", "")))
        if not hidden:
            self._break(tag)
            self._begin(tag, attributes)
        self.open.append(_Element(hidden, verbatim or tag == "pre", attributes, len(self.pieces)))

    def data(self, text: str) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        if not hidden and (verbatim or text.strip() or not self.pieces[-1].endswith(("\n", " "))):
            self.pieces.append(text if verbatim else re.sub(r"\s+", " ", text))

    def end(self, tag: str) -> None:
        hidden, _, attributes, first = self.open.pop()
        if hidden:
            return
        if tag == "a":
            self._end_link(first, attributes.get("href", "").strip())
        elif tag in ("ol", "ul"):
            self._number(self.lists.pop())
        # Letters stay as they are, so that "1st" is still found.
        elif tag == "sup" and re.match(r"\s*[-−+]?\d", "".join(self.pieces[first:])):
            self._enclose(first, "^(", ")")
        if tag in ("s", "strike", "del") or _STRUCK.search(attributes.get("style", "")):
            self._enclose(first, "[struck out: ", "]")
        if tag in ("td", "th"):
            self._end_cell(first, attributes)
        elif tag == "tr":
            self._repeat_spanning_cells()
        elif tag in ("thead", "tbody", "tfoot"):
            self.tables[-1].spanning.clear()
        elif tag == "table":
            self.tables.pop()
        self._break(tag)

    def close(self) -> str:
        return "".join(self.pieces)

    def _begin(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("td", "th"):
            self._repeat_spanning_cells()
        elif tag == "tr":
            self.tables[-1].row += 1
            self.tables[-1].column = 0
        elif tag == "table":
            self.tables.append(_Table())
        elif tag in ("ol", "ul"):
            style = _numbering(attributes) if tag == "ol" else ""
            self.lists.append(_List(style, -1 if "reversed" in attributes else 1, _whole(attributes, "start")))
        elif tag == "li":
            self.lists[-1].items.append((len(self.pieces), _whole(attributes, "value")))
            self.pieces.append("- ")
        elif tag == "input" and attributes.get("type", "").lower() in ("checkbox", "radio"):
            self.pieces.append("[x] " if "checked" in attributes else "[ ] ")
        elif mark := {"br": "\n", "img": attributes.get("alt", "")}.get(tag):
            self.pieces.append(mark)

    def _number(self, listed: _List) -> None:
        first = len(listed.items) if listed.step < 0 else 1
        number = first if listed.start is None else listed.start
        for piece, asked in listed.items if listed.style else ():
            number = number if asked is None else asked
            # A cell or a struck passage may since have joined the mark to other text.
            if self.pieces[piece : piece + 1] == ["- "]:
                self.pieces[piece] = f"{_numeral(number, listed.style)}. "
            number += listed.step

    def _end_link(self, first: int, link: str) -> None:
        if link.lower().startswith(("http://", "https://")):
            if "".join(self.pieces[first:]).strip() not in ("", link):
                self.pieces.append(f" ({link})")
        elif link.lower().startswith(("mailto:", "tel:")):
            target = unquote(link.partition(":")[2].partition("?")[0])
            if re.sub(r"\W", "", target).lower() not in re.sub(r"\W", "", "".join(self.pieces[first:])).lower():
                self.pieces.append(f" ({target})")

    def _enclose(self, first: int, opening: str, closing: str) -> None:
        content = "".join(self.pieces[first:])
        if core := content.lstrip().rstrip(" |\n"):
            self.pieces[first:] = [content.replace(core, opening + core + closing, 1)]

    def _end_cell(self, first: int, attributes: dict[str, str]) -> None:
        content = "".join(self.pieces[first:])
        core = content.strip().rstrip(" |\n")
        table, columns = self.tables[-1], min(max(_whole(attributes, "colspan") or 1, 1), 99)
        rows = _whole(attributes, "rowspan")
        # A cell of several blocks lays out the page, and is no column, unless it shifts the rows below.
        if rows not in (None, 1) and len(core) <= _LONGEST_REPEATED_CELL:
            self.pieces[first:] = [cell := " ".join(core.split()) + " | " * columns]
        elif "\n" in core and content.endswith("\n"):
            cell = " | " * columns
        else:
            self.pieces[first:] = [core + (cell := " | " * columns)]
        if rows is not None and rows != 1:
            # rowspan=0 reaches to the end of its group of rows.
            table.spanning[table.column] = _Spanning(cell, columns, table.row + (rows or float("inf")) - 1)
        table.column += columns

    def _repeat_spanning_cells(self) -> None:
        """Repeated in each row that it covers, so that the cells beside it stay under their headings."""
        table = self.tables[-1]
        while (cell := table.spanning.get(table.column)) and cell.last_row >= table.row:
            if self.repeated > _MOST_REPEATED:
                return
            self.pieces.append(cell.text)
            self.repeated += len(cell.text)
            table.column += cell.columns

    def _break(self, tag: str) -> None:
        if _PARAGRAPH.fullmatch(tag):
            # An item's first paragraph stays on the line of its mark.
            if not (tag == "p" and self.pieces[-1] == "- "):
                self.pieces.append("\n\n")
        elif _LINE.fullmatch(tag) and not self.pieces[-1].endswith("\n") and (tag, self.pieces[-1]) != ("div", "- "):
            self.pieces.append("\n")


def _whole(attributes: dict[str, str], name: str) -> int | None:
    return int(found[1]) if (found := re.match(r"\s*(-?\d{1,9})", attributes.get(name, ""))) else None


def _numbering(attributes: dict[str, str]) -> str:
    if not (styled := _LIST_STYLE.search(attributes.get("style", ""))):
        return attributes.get("type") or "1"
    letter = "i" if styled[2].lower() == "roman" else "a"
    return letter.upper() if styled[1].lower() == "upper" else letter


def _numeral(number: int, style: str) -> str:
    if style in ("a", "A") and 0 < number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 0 < number < 40:
        roman = "x" * (number // 10) + _ONES[number % 10]
        return roman.upper() if style == "I" else roman
    return str(number)
