"""Turns the encodings and formats that mail arrives in into plain text."""

import io
import re
from email.errors import HeaderParseError
from email.header import decode_header

from staffroom.patterns import deferred
from staffroom.services.mail.charsets import charset, decode

# Controls, lone surrogates, and the marks that hide text or reverse how it is shown.
_UNSEEN = deferred("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_RUN = deferred(rf"{ENCODED_WORD}(?:\s*{ENCODED_WORD})*")
_COLOURS = deferred(r"\x1b\[[0-9;]*m")
_OTHER_BREAKS = deferred("[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def one_line(text: str) -> str:
    return " ".join(_UNSEEN.sub("", " ".join(text.split())).split())


def tidy(text: str) -> str:
    return _visible(text).rstrip().lstrip("\n")


def _visible(text: str) -> str:
    return _UNSEEN.sub("", _OTHER_BREAKS.sub("\n", _COLOURS.sub("", text).replace("\r\n", "\n")))


def stretch(data: bytes, label: str | None, start: int, length: int) -> str:
    """Part of a text file, which is never held whole as a string."""
    found = ""
    with io.TextIOWrapper(io.BytesIO(data), charset(data, label), "replace") as file:
        for piece in map(_visible, iter(lambda: file.read(1_000_000), "")):
            found += piece[start:]
            start = max(0, start - len(piece))
            if len(found) > length:
                return found[:length]
    return found.rstrip()


def from_header(value: str) -> str:
    return one_line(_ENCODED_RUN.sub(_decode_words, value))


def _decode_words(run: re.Match[str]) -> str:
    try:
        return "".join(decode(data, (label or "").partition("*")[0]) for data, label in decode_header(run[0]))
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
