"""Turns the encodings and formats that mail arrives in into plain text."""

import io
import re
from email.errors import HeaderParseError
from email.header import decode_header
from typing import NamedTuple

import lxml.html
import webencodings

from staffroom.errors import BadInput

MOST_PDF_PAGES = 1000

# Controls, lone surrogates, and the marks that hide text or reverse how it is shown.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_STRUCK = re.compile(r"text-decoration[^;]*line-through", re.IGNORECASE)
_META_CHARSET = re.compile(rb"""<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_PARAGRAPH = re.compile("p|h[1-6]|blockquote|pre|table|[uod]l|hr")
_LINE = re.compile("div|li|tr|d[td]|section|article|header|footer|center|address|caption")


def decode(data: bytes, charset: str | None) -> str:
    return str(webencodings.decode(data, webencodings.lookup(charset or "") or webencodings.UTF8)[0])


def unlabelled_charset(data: bytes, nearby: str | None) -> str | None:
    """UTF-8 where it is that, and otherwise the charset that the mail declares in another place."""
    try:
        data.decode()
    except UnicodeDecodeError:
        # ASCII says nothing about these bytes, and neither a header nor a legible <meta> is in UTF-16.
        return None if re.search("(?i)ascii|utf-?16", nearby or "") else nearby
    return "utf-8"


def decode_html(data: bytes, charset: str | None) -> str:
    meta = None if charset else _META_CHARSET.search(data)
    return decode(data, unlabelled_charset(data, meta[1].decode()) if meta else charset)


def one_line(text: str) -> str:
    return " ".join(_UNSEEN.sub("", " ".join(text.split())).split())


def tidy(text: str) -> str:
    return _UNSEEN.sub("", "\n".join(text.splitlines())).rstrip().lstrip("\n")


def from_header(value: str) -> str:
    return one_line(_ENCODED_RUN.sub(_decode_words, value))


def _decode_words(run: re.Match[str]) -> str:
    try:
        return "".join(decode(data, (charset or "").partition("*")[0]) for data, charset in decode_header(run[0]))
    except HeaderParseError:
        return run[0]


def from_flowed(text: str, delete_space: bool) -> str:
    """Joins the soft line breaks of format=flowed (RFC 3676). Quoted lines keep theirs."""
    lines = text.splitlines()
    pieces = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        soft = line.endswith(" ") and line != "-- " and following and ">" not in (line[0], following[0])
        pieces.append((line[:-1] if soft and delete_space else line).removeprefix(" ") + ("" if soft else "\n"))
    return "".join(pieces)


def from_html(markup: str) -> str:
    """What a reader would see, with each link's address after its text."""
    parser = lxml.html.HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)
    # Mail often goes on after its closing tags, where the parser would stop.
    parser.feed(re.sub(r"(?i)</(?:html|body)>", "", markup).encode() or b" ")
    lines = (re.sub(r"\s+", " ", line).lstrip().rstrip(" |") for line in tidy(parser.close()).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Element(NamedTuple):
    hidden: bool
    verbatim: bool
    attributes: dict[str, str]
    first_piece: int


class _Reader:
    """A target for lxml's parser. No tree is built, so there is no depth at which text is lost."""

    def __init__(self) -> None:
        self.pieces = ["\n"]
        self.open = [_Element(False, False, {}, 0)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        hidden |= tag in ("title", "script", "style", "template") or "hidden" in attributes
        hidden |= bool(_HIDDEN.search(attributes.get("style", "")))
        if not hidden:
            self._break(tag)
            if mark := {"br": "\n", "li": "- ", "img": attributes.get("alt", "")}.get(tag):
                self.pieces.append(mark)
        self.open.append(_Element(hidden, verbatim or tag == "pre", attributes, len(self.pieces)))

    def data(self, text: str) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        if not hidden and (verbatim or text.strip() or not self.pieces[-1].endswith(("\n", " "))):
            self.pieces.append(text if verbatim else re.sub(r"\s+", " ", text))

    def end(self, tag: str) -> None:
        hidden, _, attributes, first = self.open.pop()
        if hidden:
            return
        link = attributes.get("href", "") if tag == "a" else ""
        if link.startswith(("http://", "https://")) and "".join(self.pieces[first:]).strip() not in ("", link):
            self.pieces.append(f" ({link})")
        # Letters stay as they are, so that "1st" is still found.
        if tag == "sup" and re.match(r"\s*[-−+]?\d", "".join(self.pieces[first:])):
            self._enclose(first, "^(", ")")
        if tag in ("s", "strike", "del") or _STRUCK.search(attributes.get("style", "")):
            self._enclose(first, "[struck out: ", "]")
        if tag in ("td", "th"):
            self._end_cell(first, attributes.get("colspan", ""))
        self._break(tag)

    def close(self) -> str:
        return "".join(self.pieces)

    def _enclose(self, first: int, opening: str, closing: str) -> None:
        content = "".join(self.pieces[first:])
        if core := content.lstrip().rstrip(" |\n"):
            self.pieces[first:] = [content.replace(core, opening + core + closing, 1)]

    def _end_cell(self, first: int, span: str) -> None:
        content = "".join(self.pieces[first:])
        core = content.strip().rstrip(" |\n")
        # A cell of several blocks lays out the page, and is no column.
        if not ("\n" in core and content.endswith("\n")):
            self.pieces[first:] = [core + " | " * (int(span) if re.fullmatch("[1-9][0-9]?", span) else 1)]

    def _break(self, tag: str) -> None:
        if _PARAGRAPH.fullmatch(tag):
            self.pieces.append("\n\n")
        elif _LINE.fullmatch(tag) and not self.pieces[-1].endswith("\n"):
            self.pieces.append("\n")


def from_pdf(data: bytes) -> str:
    from pypdf import PdfReader

    try:
        pages = PdfReader(io.BytesIO(data)).pages
        if len(pages) > MOST_PDF_PAGES:
            raise ValueError(f"it has more than {MOST_PDF_PAGES} pages")
        text = tidy("\n\n".join(page.extract_text() for page in pages))
    except Exception as error:  # pypdf raises many kinds of error on a damaged file.
        raise BadInput(f"The PDF cannot be read: {error}") from None
    if not text:
        raise BadInput("The PDF holds no text. It may be a scan.")
    return text
