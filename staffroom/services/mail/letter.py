"""An outgoing mail with everything settled, and its bytes."""

import base64
import hashlib
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP, SMTPUTF8
from email.utils import format_datetime, make_msgid

from staffroom.accounts import Account
from staffroom.desk import desk
from staffroom.services.mail import account
from staffroom.services.mail.address import Person
from staffroom.services.mail.message import Attachment, Mail

DRAFT_MARK = "X-Staffroom-Draft"

# Whole lines of base64.
_PIECE = 57 * 10_000


@dataclass(frozen=True)
class Letter:
    sender: Person | None
    to: list[Person]
    subject: str
    body: str
    cc: list[Person] = field(default_factory=list)
    bcc: list[Person] = field(default_factory=list)
    thread: Sequence[str] = ()
    """The Message-IDs of the mails before this one, its parent last."""
    attachments: Mapping[str, Attachment] = field(default_factory=dict)
    """By `MAIL_ID/NAME`, or by name in the files folder."""

    quotation: str = ""
    """Of the mail that it answers. It follows the body."""
    answers: str = ""
    """That mail's id."""
    left_out: Sequence[Person] = ()
    """Those who got that mail and will not get this one."""
    through: Account = field(default_factory=account.first)
    """It sends the mail, and keeps the draft or the copy."""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.body, self.quotation]))

    @property
    def everyone(self) -> list[Person]:
        return self.to + self.cc + self.bcc

    def new_message_id(self) -> str:
        # Left to itself, make_msgid would give away this machine's name.
        domain = self.sender.address.rpartition("@")[2] if self.sender else ""
        return make_msgid(domain=domain if domain and domain.isascii() else "staffroom.invalid")

    def bcc_header(self) -> bytes:
        """To go in front of the user's own copy, and never to the server that sends."""
        return f"Bcc: {_people(self.bcc)}\n".replace("\n", "\r\n").encode() if self.bcc else b""

    def as_bytes(self, message: EmailMessage) -> bytes:
        """Writes out `as_message`. Attachments are encoded here, since the library takes ten times their size."""
        written = io.BytesIO()
        rest = _outline(message)
        for number, attachment in enumerate(self.attachments.values()):
            before, _, rest = rest.partition(base64.b64encode(_stand_in(message, number)) + b"\r\n")
            written.write(before)
            for start in range(0, len(attachment.data), _PIECE):
                written.write(base64.encodebytes(attachment.data[start : start + _PIECE]).replace(b"\n", b"\r\n"))
        written.write(rest)
        return written.getvalue()

    def as_message(self, message_id: str) -> EmailMessage:
        """Without Bcc, and with a stand-in for each attachment's content."""
        # Headers are encoded here and never refolded. The library would decode text that only looks encoded,
        # line breaks included, and it mangles long Message-IDs.
        message = EmailMessage(SMTPUTF8.clone(cte_type="7bit", refold_source="none"))
        headers = {
            "From": _people([self.sender] if self.sender else []),
            "To": _people(self.to),
            "Cc": _people(self.cc),
            "Subject": _encoded(self.subject) or Header(self.subject, header_name="Subject").encode(),
            "Date": format_datetime(desk().now()),
            "Message-ID": message_id,
            "In-Reply-To": "".join(self.thread[-1:]),
            "References": "\n ".join(self.thread),
        }
        for name, value in headers.items():
            if value:
                message.set_raw(name, value)
        message.set_content(self.text, cte=None if self.text.isascii() else "base64")
        for number, attachment in enumerate(self.attachments.values()):
            # Base64 keeps the bytes as they are, and is not allowed for message/ types.
            usable = re.fullmatch(r"(?!message/|multipart/)[\w.+-]+/[\w.+-]+", attachment.type, re.ASCII)
            main, _, sub = (attachment.type if usable else "application/octet-stream").partition("/")
            params = {"charset": attachment.charset} if re.fullmatch(r"[\w-]+", attachment.charset or "") else {}
            name = attachment.name.replace("=?", "=_")
            message.add_attachment(_stand_in(message, number), maintype=main, subtype=sub, filename=name, params=params)
        return message


def _stand_in(message: EmailMessage, number: int) -> bytes:
    """No text in the mail can equal it, because the Message-ID is new."""
    return hashlib.sha256(f"{number} {dict(message.raw_items())['Message-ID']}".encode()).digest()


def _outline(message: EmailMessage) -> bytes:
    """Only an address may need SMTPUTF8: the parts' headers are written in ASCII."""
    for part in message.walk():
        if not (disposition := part["Content-Disposition"]) or disposition.isascii():
            continue
        del part["Content-Disposition"]
        folded = disposition.fold(policy=SMTP)
        part.set_raw("Content-Disposition", folded.partition(":")[2].strip())
    return message.as_bytes()


def draft_mark(mail: Mail) -> str:
    """Stops matching once the user changes the draft in their own mail program."""
    parts = [*map(str, mail.to + mail.cc + mail.people("bcc")), mail.subject, mail.body]
    return hashlib.sha256(repr(parts + [each.name for each in mail.attachments]).encode()).hexdigest()[:32]


def _encoded(text: str) -> str:
    plain = text.isascii() and "=?" not in text and not re.search(r"\S{900}", text)
    return "" if plain else Header(text, "utf-8", header_name="Subject").encode(maxlinelen=76)


def _people(people: Sequence[Person]) -> str:
    return ",\n ".join(f"{name} <{p.address}>" if (name := _encoded(p.name)) else str(p) for p in people)
