"""What the index keeps of a mail, on the way in and on the way out."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from staffroom.services.mail import folders, quotations, words
from staffroom.services.mail.message import Mail
from staffroom.services.mail.store import Place

_OPENING = 6000
_LONGEST_CALENDAR = 20_000

Standing = Literal["placed", "unplaced", "discarded"]
"""What an exported mail's labels say of where it was. It counts only while the mail is in the archive."""


class Details(TypedDict):
    to: list[str]
    opening: str
    """The start of the text, without what it quotes."""
    goes_on: bool
    attachments: list[str]
    calendars: list[str]
    date_is_sure: bool


class Copy(NamedTuple):
    place: Place
    role: str
    unread: bool


@dataclass(frozen=True)
class Entry:
    id: str
    subject: str
    sender: str
    date: datetime
    details: Details
    copies: list[Copy]

    @property
    def unread(self) -> bool:
        return any(copy.unread for copy in self.copies)

    @property
    def folder(self) -> str:
        roles = (role for role in ("inbox", "drafts", "sent", "archive") if self.places(role))
        return next(roles, "archive" if self.places(folders.EVERYTHING) else self.copies[0].place.folder.lstrip("."))

    def places(self, role: str) -> list[Place]:
        return [copy.place for copy in self.copies if copy.role == role]


class Rows:
    """The attachments are let go, so a batch stays small."""

    def __init__(self, mail: Mail, arrived: float) -> None:
        self.id = mail.id
        self.second = int(mail.date.timestamp() if mail.date else arrived)
        own, names = quotations.own_words(mail.subject, mail.body[: 10 * _OPENING]), [a.name for a in mail.attachments]
        details = Details(
            to=[str(person) for person in mail.to],
            opening=own[:_OPENING],
            goes_on=len(own) > _OPENING,
            attachments=names,
            calendars=[each for each in mail.calendars[:5] if len(each) <= _LONGEST_CALENDAR],
            date_is_sure=mail.date_is_sure,
        )
        self.mail = (
            *(mail.id, mail.header("message-id"), mail.subject, mail.sender),
            *(_standing(mail), bool(names), json.dumps(details, ensure_ascii=False)),
        )
        texts = (mail.sender, " \n".join(map(str, mail.to + mail.cc)), mail.subject, " \n".join(names), mail.body)
        self.texts = tuple(map(words.for_index, texts))
        self.people = [
            (person.address, person.name, words.name_spellings(" ".join(person)))
            for person in {*mail.authors, *mail.to, *mail.cc}
        ]


def _standing(mail: Mail) -> Standing:
    role = folders.role_by_labels(mail.labels)
    if role in folders.DISCARDED:
        return "discarded"
    return "unplaced" if mail.labels and not role else "placed"
