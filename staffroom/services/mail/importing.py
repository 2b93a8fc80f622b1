"""Copies .eml and .mbox files into the local Maildir."""

import codecs
import io
import math
import re
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from staffroom.errors import BadInput
from staffroom.services.mail import folders, mime
from staffroom.services.mail.account import LOCAL
from staffroom.services.mail.entry import Rows
from staffroom.services.mail.filings import Filings
from staffroom.services.mail.folders import DISCARDED
from staffroom.services.mail.index import Arrival, Index
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.message import MOST_BYTES, Mail
from staffroom.services.mail.store import Marks
from staffroom.services.mail.sync import sync

# The standard library splits at any "From ", which cuts a mail in two where an exporter did not escape its text.
_SEPARATOR = re.compile(rb"From \S.{0,300} [A-Z][a-z]{2} +\d\d?,? +(?:\d{4} )?\d\d?:\d\d|From (?:-|MAILER-DAEMON)?\s*$")
_ESCAPED = re.compile(rb">+From ")
_READ, _EXPUNGED, _DELETED = 0x1, 0x8, 0x200000
_BATCH_CHARACTERS = 2_000_000


class Progress(NamedTuple):
    mails: int
    share: float
    """Of the file."""
    earlier_mails: int = 0
    """Those stored before, which must be indexed first so that nothing is added twice."""


def import_file(path: Path, report: Callable[[Progress], None] = lambda _: None) -> tuple[int, int, list[str]]:
    """How many mails were added, how many were there already, and what could not be read."""
    problems = []
    try:
        file = path.open("rb")
    except OSError as error:
        return 0, 0, [f"{path}: {error.strerror}"]
    with file, Mailbox(LOCAL) as box:
        sync(box.store, box.index, math.inf, progress=lambda left: report(Progress(0, 0, left)))
        size, is_mbox = path.stat().st_size, path.suffix.lower() != ".eml"
        if filed := {each.id for filing in Filings(box.name).latest_first() for each in filing.mails}:
            sync(box.store, box.index, math.inf, only=DISCARDED)
        intake = _Intake(box.index, _exported_from(path), filed)
        for line, raw in _split(file) if is_mbox or not size else [(1, file.read(min(size, MOST_BYTES + 1)))]:
            try:
                intake.take(raw)
            except BadInput as error:
                problems.append(f"{path}, mail at line {line}: {error}" if is_mbox else f"{path}: {error}")
            report(Progress(intake.added + intake.present, 1 if file.closed else file.tell() / max(size, 1)))
        intake.index_batch()
        sync(box.store, box.index, math.inf)
    if not (intake.added or intake.present or problems):
        problems.append(f"{path}: it is empty")
    return intake.added, intake.present, problems


class _Intake:
    """Indexes mail as it is stored, so that none is read twice and an import that is stopped leaves little to do."""

    def __init__(self, index: Index, exported_from: str, filed: set[str]) -> None:
        """`filed` holds the mails that the user has moved. One that they deleted is not brought back."""
        self._filed = filed
        self.added = self.present = 0
        self._index, self._exported_from, self._maildir = index, exported_from, Maildir()
        self._live: set[str] = set()
        self._batch: list[Arrival] = []
        self._characters = 0

    def take(self, raw: bytes) -> None:
        mail = Mail(raw)
        role = _role(mail) or self._exported_from or "inbox"
        unread = role not in ("sent", "drafts") and not _was_read(mail)
        found = self._index.find(mail.id)
        known = mail.id in self._live or (found and (found.is_listed or found.id in self._filed))
        place = None if known else self._maildir.deliver(mail.id, mime.as_sent(raw), unread, role)
        self.added += bool(place)
        self.present += not place
        # Thunderbird leaves a deleted copy behind when it moves a mail, and that must not shut out the live one.
        if role in DISCARDED:
            return
        self._live.add(mail.id)
        if place:
            self._batch.append(Arrival(place, Marks(unread), Rows(mail, time.time())))
            self._characters += len(mail.body) + 2000
        if self._characters > _BATCH_CHARACTERS:
            self.index_batch()

    def index_batch(self) -> None:
        self._index.add(self._batch)
        self._batch, self._characters = [], 0


def _split(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each mail with the number of its first line. One past the size limit is cut just after it."""
    start, mail = 1, io.BytesIO()
    for number, line in enumerate(chain(_lines(file), [b"From -"]), 1):
        if b"From " in line:
            if _SEPARATOR.match(line.removeprefix(codecs.BOM_UTF8)):
                if (raw := mail.getvalue()) and not raw.isspace():
                    yield start, raw
                start, mail = number, io.BytesIO()
                continue
            line = line[1:] if _ESCAPED.match(line) else line
        if mail.tell() <= MOST_BYTES:
            mail.write(line)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    # Text mode knows all three line ends, and Latin-1 gives every byte back unchanged.
    wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    file.seek(0)
    with io.TextIOWrapper(file, "utf-16" if wide else "latin-1", "replace", newline="") as lines:
        while line := lines.readline(1_000_000):
            yield line.encode("utf-8" if wide else "latin-1")


def _exported_from(path: Path) -> str:
    # Apple Mail exports a mailbox as NAME.mbox/mbox.
    if path.name == "mbox":
        return folders.role_by_name(path.absolute().parent.stem)
    # People name a file as they like, so only Spam.mbox and its like are taken for a folder. "Bulk" may mean "many".
    role = folders.role_by_name(path.stem) if path.suffix.lower() == ".mbox" and path.stem.lower() != "bulk" else ""
    return role if role in DISCARDED else ""


def _role(mail: Mail) -> str:
    """The folder that Thunderbird or Google Takeout recorded, if either did."""
    if _mozilla_flags(mail, "x-mozilla-status") & _EXPUNGED or _mozilla_flags(mail, "x-mozilla-status2") & _DELETED:
        return "trash"
    return (folders.role_by_labels(mail.labels) or "archive") if mail.labels else ""


def _was_read(mail: Mail) -> bool:
    """As mutt, Thunderbird and Google Takeout record it."""
    thunderbird = _mozilla_flags(mail, "x-mozilla-status") & _READ
    return bool("R" in mail.header("status") or thunderbird or folders.was_opened(mail.labels))


def _mozilla_flags(mail: Mail, header: str) -> int:
    value = mail.header(header)
    return int(value, 16) if re.fullmatch("[0-9a-fA-F]{4,8}", value) else 0
