"""Copies .eml and .mbox files into the local Maildir."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from staffroom.errors import BadInput
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.message import MOST_BYTES, Mail

# The standard library splits at any "From ", which cuts a mail in two where an exporter did not escape its text.
_SEPARATOR = re.compile(rb"From \S.{0,300} [A-Z][a-z]{2} +\d\d?,? +(?:\d{4} )?\d\d?:\d\d|From (?:-|MAILER-DAEMON)?\s*$")
_ESCAPED = re.compile(rb">+From ")


def import_file(path: Path) -> tuple[int, int, list[str]]:
    """How many mails were added, how many were there already, and what could not be read."""
    added: set[str] = set()
    present, problems = 0, []
    try:
        file = path.open("rb")
    except OSError as error:
        return 0, 0, [f"{path}: {error.strerror}"]
    with file, Mailbox(None) as box:
        box.refresh()
        maildir = Maildir()
        is_mbox = path.suffix.lower() != ".eml"
        for line, raw in _split(file) if is_mbox else [(1, file.read(min(path.stat().st_size, MOST_BYTES + 1)))]:
            try:
                mail = Mail(raw)
            except BadInput as error:
                problems.append(f"{path}, mail at line {line}: {error}" if is_mbox else f"{path}: {error}")
                continue
            if (mail_id := mail.id) in added or box.index.find(mail_id):
                present += 1
            else:
                maildir.deliver(mail_id, raw.removeprefix(codecs.BOM_UTF8).lstrip(), unread=not _was_read(mail))
                added.add(mail_id)
        box.refresh()
    if not (added or present or problems):
        problems.append(f"{path}: it is empty")
    return len(added), present, problems


def _split(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each mail with the number of its first line. One past the size limit is cut just after it."""
    start, raw = 1, bytearray()
    for number, line in enumerate(_lines(file), 1):
        if _SEPARATOR.match(line.removeprefix(codecs.BOM_UTF8)):
            if raw.strip():
                yield start, bytes(raw)
            start, raw = number, bytearray()
        elif len(raw) <= MOST_BYTES:
            raw += line[1:] if _ESCAPED.match(line) else line
    if raw.strip():
        yield start, bytes(raw)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    # Text mode knows all three line ends, and Latin-1 gives every byte back unchanged.
    with io.TextIOWrapper(file, "latin-1", newline="") as text:
        while line := text.readline(1_000_000):
            yield line.encode("latin-1")


def _was_read(mail: Mail) -> bool:
    """As mutt, Thunderbird and Google Takeout record it."""
    thunderbird = re.fullmatch(r"[0-9a-f]{3}[13579bdf]", mail.header("x-mozilla-status"))
    return bool("R" in mail.header("status") or thunderbird or "Opened" in mail.header("x-gmail-labels").split(","))
