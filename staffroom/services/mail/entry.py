"""What the index keeps of a mail, on the way in and on the way out."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypedDict

from staffroom.services.mail import address, contents, folders, quotations, words
from staffroom.services.mail.conversations import Ties, WaitingOn
from staffroom.services.mail.message import Mail
from staffroom.services.mail.store import Marks, Place

_OPENING = 6000
_LONGEST_CALENDAR = 20_000

Standing = Literal["placed", "unplaced", "discarded"]
"""What an exported mail's labels say of where it was. It counts only while the mail is in the archive."""


class Details(TypedDict):
    to: list[str]
    cc: list[str]
    bulk: bool
    no_reply: bool
    can_unsubscribe: bool
    opening: str
    """The start of the text, without what it quotes."""
    goes_on: bool
    attachments: list[str]
    calendars: list[str]
    date_is_sure: bool


class Copy(NamedTuple):
    place: Place
    role: str
    marks: Marks


@dataclass(frozen=True)
class Entry:
    id: str
    subject: str
    sender: str
    date: datetime
    details: Details
    copies: list[Copy]
    conversation: str
    """The same for mails that answer one another. It can change when a missing link is indexed; `id` does not."""
    author: str
    """The sender's address, in lower case and without a +tag."""
    own: bool
    answered: bool
    waiting_on: WaitingOn | None
    """Set only on a conversation's last mail."""
    accounts: tuple[str, ...] = ()
    """The names of those that hold it, where there are several mailboxes."""

    @property
    def unread(self) -> bool:
        return any(Marks.UNREAD in copy.marks for copy in self.copies)

    @property
    def folder(self) -> str:
        roles = (role for role in ("inbox", "drafts", "sent", "archive") if self.places(role))
        first = self.copies[0]
        other = first.role if first.role in folders.DISCARDED else first.place.folder.lstrip(".")
        return next(roles, "archive" if self.places(folders.EVERYTHING) else other)

    @property
    def is_listed(self) -> bool:
        """False for mail that is only in Trash or Junk."""
        return any(copy.role not in folders.ON_REQUEST for copy in self.copies)

    def places(self, role: str) -> list[Place]:
        return [copy.place for copy in self.copies if copy.role == role]


class Rows:
    """The attachments are let go, so a batch stays small."""

    def __init__(self, mail: Mail, arrived: float, further: bytes = b"") -> None:
        self.id, self.ties = mail.id, Ties.of(mail)
        self.second = int(mail.date.timestamp() if mail.date else arrived)
        own, names = quotations.own_words(mail.subject, mail.body[: 10 * _OPENING]), [a.name for a in mail.attachments]
        details = Details(
            to=[str(person) for person in mail.to],
            cc=[str(person) for person in mail.cc],
            bulk=mail.is_bulk,
            no_reply=any(map(address.takes_no_replies, mail.authors)),
            can_unsubscribe=bool(mail.header("list-unsubscribe")),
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
        body = mail.body + contents.searchable(Mail(further) if further else mail)
        texts = (mail.sender, " \n".join(map(str, mail.to + mail.cc)), mail.subject, " \n".join(names), body)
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
