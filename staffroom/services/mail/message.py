"""One mail, read from its bytes."""

import codecs
import hashlib
import mimetypes
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime

from staffroom.errors import BadInput
from staffroom.services.mail import address, text

MOST_BYTES = 100_000_000
TOO_LARGE = f"it is larger than {MOST_BYTES // 1_000_000} MB"

_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:")
_LONGEST_STUB = 1000
_TELLING_HEADERS = ("message-id", "from", "to", "cc", "date", "subject")


class _Unfolded(Compat32):
    """Headers as plain strings. The modern policy is several times slower, and raises on headers of real mail."""

    charset: str | None

    def __init__(self, charset: str | None = None) -> None:
        # A policy refuses plain assignment.
        object.__setattr__(self, "charset", charset)

    def header_fetch_parse(self, name: str, value: str) -> str:
        return re.sub(r"[\r\n]", "", text.decode(value.encode(errors="surrogateescape"), self.charset)).strip()


@dataclass(frozen=True)
class Attachment:
    name: str
    type: str
    charset: str | None
    data: bytes

    @property
    def kind(self) -> str:
        """Many senders label every file as plain bytes, and then its name says more."""
        return (self.type == "application/octet-stream" and mimetypes.guess_type(self.name)[0]) or self.type

    @property
    def is_calendar(self) -> bool:
        return self.kind in ("text/calendar", "application/ics")

    def as_text(self) -> str:
        if self.kind == "application/pdf":
            return text.from_pdf(self.data)
        if self.kind == "message/rfc822":
            return Mail(self.data).as_text()
        if self.kind == "text/html":
            return text.from_html(text.decode_html(self.data, self.charset))
        if self.kind.startswith(("text/", "message/")) or self.kind.endswith(("/json", "/xml", "/ics")):
            return text.tidy(text.decode(self.data, self.charset))
        raise BadInput(f"{self.name} is {self.kind}. Only text, HTML, PDF and attached mail can be read.")


class Mail:
    def __init__(self, raw: bytes) -> None:
        if len(raw) > MOST_BYTES:
            raise BadInput(TOO_LARGE)
        self.attachments: list[Attachment] = []
        self.has_html = False
        try:
            self._message = message_from_bytes(_mend_headers(raw), policy=_Unfolded())
            if not any(name in self._message for name in _TELLING_HEADERS):
                raise BadInput("it does not start with mail headers such as From or Subject")
            if not raw.isascii():
                _set_header_charsets(self._message)
            self.body = text.tidy(self._read(self._message))
            self.subject = text.from_header(self.header("subject"))
            self.authors, self.to, self.cc = self.people("from"), self.people("to"), self.people("cc")
        except (RecursionError, ValueError, LookupError, TypeError) as error:
            raise BadInput(f"its structure is damaged ({type(error).__name__})") from None
        self.sender = ", ".join(map(str, self.authors)) or text.from_header(self.header("from"))

    def header(self, name: str) -> str:
        return self._message.get(name, "")

    def people(self, name: str) -> list[address.Person]:
        return [person for value in self._message.get_all(name, []) for person in address.in_header(value)]

    def message_ids(self, name: str) -> list[str]:
        return re.findall(r"<[!-;=?-~]{1,900}>", self.header(name))

    @property
    def id(self) -> str:
        """Made from the content, so it is the same in every process, folder and export of the mail."""
        # An mbox changes line ends and puts ">" before some lines.
        parts = [*map(self.header, (*_TELLING_HEADERS, "content-type")), re.sub("(?m)^>+(?=From )", "", self.body)]
        digest = hashlib.sha256("\0".join("".join(part.split()) for part in parts).encode())
        for attachment in self.attachments:
            digest.update(attachment.name.encode() + attachment.data.translate(None, b"\r\n>"))
        return digest.hexdigest()[:12]

    @property
    def date(self) -> datetime | None:
        """When it was written, or else when the last server took it in."""
        for value in (self.header("date"), self.header("received").rpartition(";")[2]):
            try:
                moment = parsedate_to_datetime(value)
            except (ValueError, OverflowError):
                continue
            if 1970 <= moment.year < 9999:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return None

    @property
    def calendars(self) -> list[str]:
        texts = [text.decode(each.data, each.charset) for each in self.attachments if each.is_calendar]
        return list({"".join(each.split()): each for each in texts}.values())

    def attachment(self, name: str) -> Attachment:
        for attachment in self.attachments:
            if attachment.name == name:
                return attachment
        raise BadInput(f"That mail has no attachment {name!r}. It has: {[each.name for each in self.attachments]}.")

    def as_text(self) -> str:
        fields = {"From": self.sender, "Date": text.one_line(self.header("date")), "Subject": self.subject}
        fields |= {"To": ", ".join(map(str, self.to)), "Cc": ", ".join(map(str, self.cc))}
        return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + f"\n{self.body}"

    def _read(self, part: Message) -> str:
        """The text that a part adds to the body. What is not body is kept as an attachment."""
        kind = part.get_content_type()
        if kind.startswith("multipart/") and part.is_multipart():
            texts = [(child, found) for child in _children(part) if (found := self._read(child)).strip()]
            if kind == "multipart/alternative" and texts:
                plain = min(texts, key=lambda pair: pair[0].get_content_type() != "text/plain")[1]
                rich = next((found for _, found in reversed(texts) if found != plain), "")
                return f"{plain.rstrip()}\n\n{rich}" if _is_stub(plain, rich) else plain
            return "\n\n".join(found.rstrip() for _, found in texts)
        name, data = _file_name(part), _content(part)
        # A multipart whose boundary never comes is shown as the text that it is.
        readable = kind in ("text/plain", "text/html", "message/delivery-status") or kind.startswith("multipart/")
        attached = part.get_content_disposition() == "attachment" or (name and part is not self._message)
        if attached or not readable:
            self.attachments.append(Attachment(self._free_name(name, kind), kind, part.get_content_charset(), data))
            return ""
        if kind == "text/html":
            self.has_html = True
            return text.from_html(text.decode_html(data, part.get_content_charset()))
        content = text.decode(data, part.get_content_charset())
        if str(part.get_param("format")).lower() == "flowed":
            return text.from_flowed(content, str(part.get_param("delsp")).lower() == "yes")
        return content

    def _free_name(self, name: str, kind: str) -> str:
        name = name or "attachment" + (mimetypes.guess_extension(kind) or "")
        taken = any(attachment.name == name for attachment in self.attachments)
        return f"{len(self.attachments) + 1}-{name}" if taken else name


def _set_header_charsets(message: Message) -> None:
    """A part's headers are judged together, because a word or two of GBK can pass for UTF-8."""
    declared = next(filter(None, message.get_charsets()), None)
    for part in message.walk():
        headers = " ".join(value for _, value in part.raw_items()).encode(errors="surrogateescape")
        part.policy = _Unfolded(text.unlabelled_charset(headers, declared))


def _is_stub(plain: str, rich: str) -> bool:
    """Whether a short alternative lacks most of the other's words, as "View this mail in a browser" does."""
    if len(plain) > _LONGEST_STUB:
        return False
    words, said = re.findall(r"\w+", re.sub(r"https?://\S+", "", rich).lower()), plain.lower()
    return sum(word in said for word in words) < len(words) / 2


def _mend_headers(raw: bytes) -> bytes:
    """The parser takes one ill-formed line for the end of the headers, so fold such a line into the one before."""
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    end = found.start() if (found := re.search(rb"\n\r?\n", raw)) else len(raw)
    lines = raw[:end].split(b"\n")
    fields = {number: field for number, line in enumerate(lines) if (field := _FIELD.match(line))}
    for number in range(max(fields, default=-1) + 1):
        if field := fields.get(number):
            lines[number] = field[1] + b":" + lines[number][field.end() :]
        elif number and not lines[number].startswith((b" ", b"\t")):
            lines[number] = b" " + lines[number]
    return b"\n".join(lines) + raw[end:]


def _children(part: Message) -> list[Message]:
    return [child for child in part.get_payload() if isinstance(child, Message)]


def _content(part: Message) -> bytes:
    if part.is_multipart():
        verbatim = Compat32(max_line_length=None)
        inner = b"".join(child.as_bytes(policy=verbatim) for child in _children(part))
        # The parser reads an attached mail as it stands, even where it was sent in base64.
        part, encoding = Message(), part.get("content-transfer-encoding", "")
        part["Content-Transfer-Encoding"] = encoding
        part.set_payload(inner.decode("ascii", "surrogateescape"))
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _file_name(part: Message) -> str:
    value = part.get_param("filename", header="content-disposition") or part.get_param("name") or ""
    if isinstance(value, tuple):
        value = text.decode(value[2].encode("raw-unicode-escape"), value[0])
    return text.from_header(value)
