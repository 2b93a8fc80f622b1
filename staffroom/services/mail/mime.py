"""A mail's parts, as views of its bytes. The standard parser holds ten times a large attachment's size."""

import binascii
import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import Compat32
from itertools import chain, pairwise

from staffroom.errors import BadInput
from staffroom.services.mail import charsets

MOST_HEADER_BYTES = 2_000_000
MOST_PARTS = 10_000

_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:")
_START = re.compile(b"(?:" + codecs.BOM_UTF8 + rb")?\s*")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_HEADER_LINES = re.compile(rb"(?:(?:From |[!-9;-~]*:|[ \t])[^\n]*+\n?)*+(?:\r?\n)?")


class _Unfolded(Compat32):
    """Headers as plain strings. The modern policy is several times slower, and raises on headers of real mail."""

    charset: str

    def __init__(self, charset: str = "utf-8") -> None:
        # A policy refuses plain assignment.
        object.__setattr__(self, "charset", charset)

    def header_fetch_parse(self, name: str, value: str) -> str:
        if not value.isascii():
            value = charsets.decode(value.encode(errors="surrogateescape"), self.charset)
        return re.sub(r"[\r\n]", "", value).strip()


_PARSER = BytesHeaderParser(policy=_Unfolded())


@dataclass(frozen=True)
class Part:
    headers: Message
    body: memoryview
    children: list[Part]

    def walk(self) -> Iterator[Part]:
        yield self
        for child in self.children:
            yield from child.walk()

    def content(self) -> bytes:
        encoding = self.headers.get("content-transfer-encoding", "").lower()
        if encoding == "base64":
            return _from_base64(self.body)
        if encoding == "quoted-printable":
            return binascii.a2b_qp(self.body)
        if "uue" in encoding:
            carrier = Message()
            carrier["Content-Transfer-Encoding"] = encoding
            carrier.set_payload(str(self.body, "ascii", "surrogateescape"))
            return data if isinstance(data := carrier.get_payload(decode=True), bytes) else b""
        return bytes(self.body)


def as_sent(saved: bytes) -> bytes:
    """A mail without what an editor may have put on it: UTF-16, a byte order mark, blank lines, old Mac line ends."""
    if saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        saved = charsets.decode(saved, "utf-16").encode()
    if start := _end(_START, saved):
        saved = saved[start:]
    return saved if b"\n" in saved else saved.replace(b"\r", b"\n")


def parse(raw: bytes) -> Part:
    end = blank.end() if (blank := _BLANK_LINE.search(raw)) else len(raw)
    head = _mended(raw[: min(end, MOST_HEADER_BYTES + 1)])
    size = _end(_HEADER_LINES, head)
    # Mending changes only the lines up to the last header, so the body is as far from the end as it was.
    start = min(end, MOST_HEADER_BYTES + 1) - (len(head) - size)
    root = _part(head[:size], memoryview(raw)[start:], iter(range(MOST_PARTS)))
    if not raw.isascii():
        _set_header_charsets(root)
    return root


def _part(head: bytes, body: memoryview, allowance: Iterator[int], default: str = "text/plain") -> Part:
    if len(head) > MOST_HEADER_BYTES or next(allowance, None) is None:
        raise BadInput(f"it has over {MOST_HEADER_BYTES // 1_000_000} MB of headers or over {MOST_PARTS:,} parts")
    headers = _PARSER.parsebytes(head)
    headers.set_default_type(default)
    children = []
    if headers.get_content_maintype() == "multipart" and (boundary := headers.get_boundary()) is not None:
        inner = "message/rfc822" if headers.get_content_subtype() == "digest" else "text/plain"
        for piece in _between(body, boundary.encode()):
            size = _end(_HEADER_LINES, piece)
            children.append(_part(bytes(piece[:size]), piece[size:], allowance, inner))
    return Part(headers, body, children)


def _between(body: memoryview, boundary: bytes) -> Iterator[memoryview]:
    found = re.finditer(b"--" + re.escape(boundary) + rb"(--)?[ \t]*(?:\r?\n|\r?\Z)", body)
    lines = (line for line in found if not line.start() or body[line.start() - 1] == ord("\n"))
    for opening, following in pairwise(chain(lines, [None])):
        if opening and not opening[1]:
            piece = body[opening.end() : following.start() if following else len(body)]
            # The line end before a boundary belongs to the boundary.
            if piece:
                yield piece[: len(piece) - (2 if piece[-2:] == b"\r\n" else piece[-1:] == b"\n")]


def _end(pattern: re.Pattern[bytes], data: bytes | memoryview) -> int:
    return found.end() if (found := pattern.match(data)) else 0


def _mended(head: bytes) -> bytes:
    """The parser takes one ill-formed line for the end of the headers, so fold such a line into the one before."""
    lines = head.split(b"\n")
    fields = {number: field for number, line in enumerate(lines) if (field := _FIELD.match(line))}
    for number in range(max(fields, default=-1) + 1):
        if field := fields.get(number):
            lines[number] = field[1] + b":" + lines[number][field.end() :]
        elif number and not lines[number].startswith((b" ", b"\t")):
            lines[number] = b" " + lines[number]
    return b"\n".join(lines)


def _set_header_charsets(root: Part) -> None:
    """A part's headers are judged together, because a word or two of GBK can pass for UTF-8."""
    declared = next(filter(None, (part.headers.get_content_charset() for part in root.walk())), "")
    for part in root.walk():
        values = " ".join(value for _, value in part.headers.raw_items() if not value.isascii())
        if data := values.encode(errors="surrogateescape"):
            nearby = "" if "16" in declared or data.decode(errors="ignore").encode() == data else declared
            part.headers.policy = _Unfolded(charsets.charset(data, nearby))


def _from_base64(encoded: memoryview) -> bytes:
    try:
        return binascii.a2b_base64(encoded)
    except binascii.Error:
        pass
    try:
        return binascii.a2b_base64(b"".join((encoded, b"==")))
    except binascii.Error:
        return bytes(encoded)
