"""Turns the encodings and formats that mail arrives in into plain text."""

import io
import re
from email.errors import HeaderParseError
from email.header import decode_header

import lxml.html
import webencodings

from staffroom.errors import BadInput

MOST_PDF_PAGES = 1000

# Controls, lone surrogates, and the marks that hide text or reverse how it is shown.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_PARAGRAPH = re.compile("p|h[1-6]|blockquote|pre|table|[uod]l|hr")
_LINE = re.compile("div|li|tr|d[td]|section|article|header|footer|center|address|caption")


def decode(data: bytes, charset: str | None) -> str:
    return str(webencodings.decode(data, webencodings.lookup(charset or "") or webencodings.UTF8)[0])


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
    lines = (re.sub(r"\s+", " ", line).strip(" |") for line in tidy(parser.close()).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader:
    """A target for lxml's parser. No tree is built, so there is no depth at which text is lost."""

    def __init__(self) -> None:
        self.pieces = ["\n"]
        self.open: list[tuple[bool, bool, str, int]] = [(False, False, "", 0)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        hidden |= tag in ("title", "script", "style", "template") or "hidden" in attributes
        hidden |= bool(_HIDDEN.search(attributes.get("style", "")))
        if not hidden:
            self._break(tag)
            if mark := {"br": "\n", "li": "- ", "img": attributes.get("alt", "")}.get(tag):
                self.pieces.append(mark)
        link = attributes.get("href", "") if tag == "a" else ""
        self.open.append((hidden, verbatim or tag == "pre", link, len(self.pieces)))

    def data(self, text: str) -> None:
        hidden, verbatim, _, _ = self.open[-1]
        if not hidden and (verbatim or text.strip() or not self.pieces[-1].endswith(("\n", " "))):
            self.pieces.append(text if verbatim else re.sub(r"\s+", " ", text))

    def end(self, tag: str) -> None:
        hidden, _, link, first = self.open.pop()
        if hidden:
            return
        if link.startswith(("http://", "https://")) and "".join(self.pieces[first:]).strip() not in ("", link):
            self.pieces.append(f" ({link})")
        if tag in ("td", "th") and not self.pieces[-1].endswith(("\n", "| ")):
            self.pieces.append(" | ")
        self._break(tag)

    def close(self) -> str:
        return "".join(self.pieces)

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
