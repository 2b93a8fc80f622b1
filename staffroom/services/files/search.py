"""Searches the files folder and the attachments of mail together."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from staffroom.errors import BadInput, ServiceError
from staffroom.services.files import opening
from staffroom.services.files.index import SECONDS, open_index
from staffroom.services.folder import Folder
from staffroom.services.mail import contents, words
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Attachment
from staffroom.services.mail.query import Query, Term

_NOT_OPENED = "[Not opened yet. Use read_file.]"


@dataclass(frozen=True)
class Match:
    reference: str
    date: datetime
    text: str
    sender: str = ""
    subject: str = ""


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    more: bool = False
    waiting: int = 0
    """Files and mails that are not indexed yet."""
    gaps: list[str] = field(default_factory=list)
    mail_fault: str = ""


def search(query: str, limit: int) -> Found:
    """With no words, it lists the folder alone."""
    with open_index(Folder()) as index:
        found = Found(waiting=index.refresh(), gaps=_bearing_on(query, index.gaps()))
        hits = index.search(query, limit + 1)
    found.more = len(hits) > limit
    for hit in hits[:limit]:
        found.matches.append(Match(hit.file.name, datetime.fromtimestamp(hit.file.changed_ns / 1e9, UTC), hit.text))
    if query.strip():
        try:
            _add_attachments(found, query, limit)
        except ServiceError as error:
            found.mail_fault = str(error)
    return found


def _bearing_on(query: str, gaps: list[str]) -> list[str]:
    """Any words may be in a scan, but a search for a file's name misses nothing in other files."""
    name = words.fold(query.strip())
    if "." in name and opening.ending(name) in contents.ENDINGS:
        return [gap for gap in gaps if name in words.fold(gap)]
    return gaps if name else []


def _add_attachments(found: Found, query: str, limit: int) -> None:
    with Mailboxes() as boxes:
        mails = boxes.search(Query(((Term("", query),),), has_attachment=True, limit=limit))
        found.more |= mails.more
        found.waiting += mails.gaps.waiting
        # A file that was sent on would be found, and added up, twice.
        seen: set[int] = set()
        deadline = time.monotonic() + SECONDS
        for entry in reversed(mails.entries):
            for file in boxes.read(entry.id)[1].attachments:
                if _is_wanted(file, query) and hash(file.data) not in seen:
                    seen.add(hash(file.data))
                    is_quick = len(file.data) <= contents.MOST_BYTES and time.monotonic() < deadline
                    text, reference = _text(file) if is_quick else _NOT_OPENED, f"{entry.id}/{file.name}"
                    found.matches.append(Match(reference, entry.date, text, entry.sender, entry.subject))
        found.mail_fault = boxes.trouble


def _is_wanted(file: Attachment, query: str) -> bool:
    """A small picture is a logo in a signature, unless it is asked for by name."""
    is_trimming = file.is_calendar or (file.type.startswith("image/") and len(file.data) < 30_000)
    return not is_trimming or any(term in words.fold(file.name) for term in words.terms(query))


def _text(file: Attachment) -> str:
    try:
        return opening.read(file).whole()
    except BadInput as error:
        return f"[{error}]"
