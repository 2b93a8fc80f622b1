"""Copies .eml and .mbox files into the local Maildir."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from staffroom.errors import BadInput
from staffroom.services.mail import text
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.message import MOST_BYTES, Mail
from staffroom.services.mail.store import DISCARDED, role_by_name

# The standard library splits at any "From ", which cuts a mail in two where an exporter did not escape its text.
_SEPARATOR = re.compile(rb"From \S.{0,300} [A-Z][a-z]{2} +\d\d?,? +(?:\d{4} )?\d\d?:\d\d|From (?:-|MAILER-DAEMON)?\s*$")
_ESCAPED = re.compile(rb">+From ")
_READ, _EXPUNGED, _DELETED = 0x1, 0x8, 0x200000


def import_file(path: Path) -> tuple[int, int, list[str]]:
    """How many mails were added, how many were there already, and what could not be read."""
    live: set[str] = set()
    added, present, problems = 0, 0, []
    # Apple Mail exports a mailbox as NAME.mbox/mbox.
    exported_from = role_by_name(path.absolute().parent.stem) if path.name == "mbox" else ""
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
            mail_id, role = mail.id, _role(mail) or exported_from or "inbox"
            unread = role not in ("sent", "drafts") and not _was_read(mail)
            known = mail_id in live or box.index.find(mail_id)
            if not known and maildir.deliver(mail_id, raw.removeprefix(codecs.BOM_UTF8).lstrip(), unread, role):
                added += 1
            else:
                present += 1
            # Thunderbird leaves a deleted copy behind when it moves a mail, and that must not shut out the live one.
            if role not in DISCARDED:
                live.add(mail_id)
        box.refresh()
    if not (added or present or problems):
        problems.append(f"{path}: it is empty")
    return added, present, problems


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
    with io.TextIOWrapper(file, "latin-1", newline="") as lines:
        while line := lines.readline(1_000_000):
            yield line.encode("latin-1")


def _role(mail: Mail) -> str:
    """The folder that Thunderbird or Google Takeout recorded, if either did."""
    if _mozilla_flags(mail, "x-mozilla-status") & _EXPUNGED or _mozilla_flags(mail, "x-mozilla-status2") & _DELETED:
        return "trash"
    if not (labels := _gmail_labels(mail)):
        return ""
    roles = set(map(role_by_name, labels))
    return next((role for role in (*DISCARDED, "drafts", "inbox", "sent") if role in roles), "archive")


def _was_read(mail: Mail) -> bool:
    """As mutt, Thunderbird and Google Takeout record it."""
    thunderbird = _mozilla_flags(mail, "x-mozilla-status") & _READ
    return bool("R" in mail.header("status") or thunderbird or "Opened" in _gmail_labels(mail))


def _mozilla_flags(mail: Mail, header: str) -> int:
    value = mail.header(header)
    return int(value, 16) if re.fullmatch("[0-9a-fA-F]{4,8}", value) else 0


def _gmail_labels(mail: Mail) -> list[str]:
    return [label.strip() for label in text.from_header(mail.header("x-gmail-labels")).split(",") if label]
