"""Settles a request for a mail: fills in what a reply, a forward or a saved draft implies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.documents import references
from staffroom.services.mail import account, address, attached, quotations, senders, text, words
from staffroom.services.mail.address import Person, takes_no_replies
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.letter import Letter
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Attachment, Mail
from staffroom.services.mail.people import AddressBook, distinct
from staffroom.services.mail.senders import Sender

FORWARDED = "---------- Forwarded message ----------"
MOST_CHARACTERS = 1_000_000
MOST_SUBJECT_CHARACTERS = 2000

_RE = "re|回复|答复"


@dataclass(frozen=True)
class Request:
    """None means "as the draft or the original has it"."""

    to: Sequence[str] | None = None
    cc: Sequence[str] | None = None
    bcc: Sequence[str] | None = None
    subject: str | None = None
    body: str | None = None
    reply_to: str | None = None
    reply_all: bool = False
    forward: str | None = None
    quote: bool = True
    attachments: Sequence[str] | None = None
    draft: str | None = None
    send_as: str | None = None
    """An address of the user's, or an account's name."""


@dataclass
class _Implied:
    to: list[Person] = field(default_factory=list)
    cc: list[Person] = field(default_factory=list)
    bcc: list[Person] = field(default_factory=list)
    subject: str = ""
    body: str = ""
    quoted: str = ""
    """What a forward passes on."""
    quotation: str = ""
    """What a saved reply quotes."""
    answers: Entry | None = None
    sender: Sender | None = None
    thread: list[str] = field(default_factory=list)
    attachments: dict[str, Attachment] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)


def compose(boxes: Mailboxes, request: Request) -> tuple[Letter, str]:
    """The letter, and anything about it that the user should look at twice."""
    if request.reply_to and request.forward:
        raise BadInput("Give reply_to or forward, not both.")
    if request.reply_all and not request.reply_to:
        raise BadInput("reply_all needs reply_to, the id of the mail to answer.")
    if len(request.body or "") > MOST_CHARACTERS or len(request.subject or "") > MOST_SUBJECT_CHARACTERS:
        raise BadInput(
            say(
                f"A body may have {MOST_CHARACTERS:,} characters and a subject {MOST_SUBJECT_CHARACTERS:,}.",
                f"正文最多 {MOST_CHARACTERS} 个字符，主题最多 {MOST_SUBJECT_CHARACTERS} 个字符。",
            )
        )
    implied = _Implied()
    if request.draft:
        _from_draft(implied, boxes, request.draft)
    if original_id := request.reply_to or request.forward:
        entry, original = boxes.read(original_id)
        if _has_other_origin(implied, original, forwards=bool(request.forward)):
            raise BadInput(
                f"Draft {request.draft} is already a different reply or forward, and cannot be turned into this one. "
                "Leave out the draft's id to write a new mail, or leave out reply_to and forward to keep the draft's."
            )
        implied.sender = implied.sender or senders.for_mail(original, boxes.accounts_with(entry.id), is_own=entry.own)
        if request.forward:
            _from_forward(implied, original, original_id)
        else:
            _from_reply(implied, original, request, is_sent=entry.folder == "sent")
            implied.answers = entry

    book = AddressBook(boxes)

    def settle(asked: Sequence[str] | None, otherwise: list[Person]) -> list[Person]:
        return _usable(otherwise, implied.cautions) if asked is None else book.resolve(asked)

    to = distinct(settle(request.to, implied.to))
    cc = distinct(settle(request.cc, []) + settle(None, implied.cc * (request.cc is None or request.reply_all)), to)
    bcc = distinct(settle(request.bcc, implied.bcc), to + cc)
    body = text.tidy(implied.body if request.body is None else references.filled(request.body))
    if request.quote and implied.quoted and FORWARDED not in body:
        body = text.tidy(f"{body}\n\n{implied.quoted}")
    subject = text.one_line(implied.subject if request.subject is None else request.subject)
    files = implied.attachments if request.attachments is None else attached.named(boxes, request.attachments)
    # RFC 5322 lets a long thread be cut; the first and the latest are what mail programs go by.
    thread = implied.thread[:1] + implied.thread[1:][-20:]
    sender = senders.named(request.send_as) if request.send_as else implied.sender or senders.default()
    letter = Letter(sender.person, to, subject, body, cc, bcc, thread, files, through=sender.account)
    return _as_reply(letter, implied, request), " ".join(implied.cautions + book.cautions)


def _as_reply(letter: Letter, implied: _Implied, request: Request) -> Letter:
    quotation, original = implied.quotation, implied.answers
    if original and request.reply_to and not quotation:
        moment, in_chinese = original.date.astimezone(desk().zone), any(map(words.is_unspaced, letter.body[:20]))
        quotation = quotations.for_reply(original.sender, moment, original.details["opening"], in_chinese)
    if request.quote and not quotations.split_reply(letter.body)[1]:
        letter = replace(letter, quotation=quotation)
    if not original:
        return letter
    readers = [person for each in original.details["to"] + original.details["cc"] for person in address.in_header(each)]
    left_out = [] if original.details["bulk"] else distinct(_without_user(readers), letter.everyone)
    return replace(letter, answers=original.id, left_out=left_out)


def _usable(people: list[Person], cautions: list[str]) -> list[Person]:
    """One broken address in the original must not stop a reply to the rest."""
    usable = []
    for person in people:
        try:
            usable.append(address.parse(str(person._replace(name=person.name[:200]))))
        except BadInput:
            broken = person.address[:100]
            cautions.append(say(f"{broken} is left out: it is not a mail address.", f"{broken} 不是有效地址，已略去。"))
    return usable


def _from_draft(implied: _Implied, boxes: Mailboxes, draft_id: str) -> None:
    entry, draft = boxes.read(draft_id)
    if not entry.places("drafts"):
        raise BadInput(f"Mail {draft_id} is not a draft.")
    implied.sender = senders.for_mail(draft, boxes.accounts_with(entry.id), is_own=True)
    implied.to, implied.cc, implied.bcc = draft.to, draft.cc, draft.people("bcc")
    implied.subject, implied.body = draft.subject, draft.body
    implied.quoted = "".join(draft.body.partition(FORWARDED)[1:])
    implied.thread = _ancestors(draft)
    if not implied.quoted:
        implied.body, implied.quotation = quotations.split_reply(draft.body)
        implied.answers = boxes.by_message_id(implied.thread[-1]) if implied.thread else None
    implied.attachments = _files(draft, draft_id)
    if draft.has_html:
        implied.cautions.append(say("The draft's formatting is lost: it goes as plain text.", "草稿将以纯文本发出。"))


def _has_other_origin(draft: _Implied, original: Mail, forwards: bool) -> bool:
    """A draft does not record which of its fields came from its original, so they cannot be swapped for another's."""
    if not (draft.quoted or draft.thread or _has_prefix(_RE, draft.subject)):
        return False
    if forwards != bool(draft.quoted):
        return True
    if draft.thread:
        return draft.thread[-1:] != _thread(original)[-1:]
    if forwards:
        return draft.quoted.split() != _quoted(original).split()
    return draft.subject != _prefixed("Re", _RE, original.subject)


def _from_reply(implied: _Implied, original: Mail, request: Request, is_sent: bool) -> None:
    others, asked_for, readers = map(_without_user, (original.authors, original.people("reply-to"), original.to))
    # A reply to one's own mail goes on to those who got it. A web site's form is also "from" the user, but was
    # never in Sent, and names the visitor in Reply-To.
    if readers and not others and (is_sent or not asked_for):
        author = readers
    else:
        author = asked_for or others or _without_user(original.cc) or original.to
    implied.to = implied.to or author
    if request.reply_all:
        implied.cc += _without_user(author + original.to + original.cc)
    chosen = request.to is None and implied.to == author
    if chosen and (unread := ", ".join(person.address for person in author if takes_no_replies(person))):
        implied.cautions.append(say(f"{unread} probably takes no replies.", f"{unread} 很可能不接收回复。"))
    if chosen and author is asked_for and distinct(author, others):
        asked = ", ".join(person.address for person in author)
        implied.cautions.append(
            say(
                f"That mail asks for replies to go to {asked}, not to its sender.",
                f"原邮件要求回复到 {asked}，而非发件人。",
            )
        )
    implied.subject = implied.subject or _prefixed("Re", _RE, original.subject)
    implied.thread = _thread(original)


def _without_user(people: list[Person]) -> list[Person]:
    return distinct(person for person in people if not account.is_own(person))


def _from_forward(implied: _Implied, original: Mail, mail_id: str) -> None:
    implied.subject = implied.subject or _prefixed("Fwd", "fwd?|转发", original.subject)
    if not implied.quoted:
        implied.attachments |= _files(original, mail_id)
    implied.quoted, implied.thread = _quoted(original), _thread(original)


def _quoted(original: Mail) -> str:
    return f"{FORWARDED}\n{original.as_text()}"


def _thread(original: Mail) -> list[str]:
    return _ancestors(original) + original.message_ids("message-id")[:1]


def _ancestors(mail: Mail) -> list[str]:
    return mail.message_ids("references") or mail.message_ids("in-reply-to")[:1]


def _files(mail: Mail, mail_id: str) -> dict[str, Attachment]:
    return {f"{mail_id}/{attachment.name}": attachment for attachment in mail.attachments}


def _prefixed(prefix: str, already: str, subject: str) -> str:
    return subject if _has_prefix(already, subject) else f"{prefix}: {subject}"


def _has_prefix(prefixes: str, subject: str) -> bool:
    return bool(re.match(rf"(?i)(?:{prefixes})\s*[:：]", subject))
