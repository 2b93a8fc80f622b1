"""One mail, read from its bytes."""

import hashlib
import mimetypes
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import Message
from functools import cached_property

from staffroom.errors import BadInput
from staffroom.services.documents import reading
from staffroom.services.mail import address, charsets, mime, sent_time, text
from staffroom.services.mail.markup import from_html

MOST_BYTES = 100_000_000
TOO_LARGE = f"it is larger than {MOST_BYTES // 1_000_000} MB"
MOST_BODY_BYTES = 4_000_000
"""Text past this is read as an attachment."""

_LONGEST_STUB = 1000
_TELLING_HEADERS = ("message-id", "from", "to", "cc", "date", "subject")
_PIECE = 1_000_000
_CALENDARS = ("text/calendar", "application/ics", "text/x-vcalendar")
_BY_NAME = {"ics": "text/calendar", "eml": "message/rfc822", "htm": "text/html", "html": "text/html"}


@dataclass(frozen=True)
class Attachment:
    name: str
    type: str
    charset: str | None
    data: bytes

    @property
    def kind(self) -> str:
        """Senders label a file as their own machine does, so its name and first bytes say more."""
        if self.data[:1000].lstrip().startswith(b"%PDF-"):
            return "application/pdf"
        ending = self.name.rpartition(".")[2].lower()
        # Many web programs export a table as HTML and call it a sheet.
        if ending in ("xls", "doc") and re.search(rb"(?i)<(?:html|table)\b", self.data[:2000]):
            return "text/html" if charsets.is_text(self.data) else self.type
        return _BY_NAME.get(ending, self.type)

    @property
    def is_calendar(self) -> bool:
        return self.kind in _CALENDARS

    @classmethod
    def of_file(cls, name: str, data: bytes) -> Attachment:
        name = name.rpartition("/")[2]
        kind = reading.MEDIA_TYPES.get(name.rpartition(".")[2].lower()) or mimetypes.guess_type(name)[0]
        label = charsets.charset(data, None) if (kind or "").startswith("text/") else None
        return cls(name, kind or "application/octet-stream", "utf-8" if label == "utf-8-sig" else label, data)

    def as_text(self, start: int = 0, length: int = MOST_BYTES) -> str:
        kind = self.kind
        if document := reading.kind_of(self.data):
            whole = text.tidy(reading.read(self.data, document).whole())
        elif kind == "message/rfc822":
            whole = Mail(self.data).as_text()
        elif kind == "text/html" and len(self.data) <= MOST_BODY_BYTES:
            whole = from_html(charsets.decode_html(self.data, self.charset))
        elif kind.startswith("text/") or charsets.is_text(self.data):
            return text.stretch(self.data, self.charset, start, length)
        else:
            raise BadInput(f"{self.name} is {kind}. Only text, HTML, PDF, office files and mail can be read.")
        return whole[start : start + length]


class Mail:
    def __init__(self, raw: bytes) -> None:
        if len(raw) > MOST_BYTES:
            raise BadInput(TOO_LARGE)
        self.attachments: list[Attachment] = []
        self.has_html = False
        self._names: set[str] = set()
        self._room = MOST_BODY_BYTES
        try:
            root = mime.parse(mime.as_sent(raw))
            self._headers = root.headers
            if not any(name in self._headers for name in _TELLING_HEADERS):
                raise BadInput("it does not start with mail headers such as From or Subject")
            self.body = text.tidy(self._read(root))
            self.subject = text.from_header(self.header("subject"))
            self.authors, self.to, self.cc = self.people("from"), self.people("to"), self.people("cc")
        except (RecursionError, ValueError, LookupError, TypeError) as error:
            raise BadInput(f"its structure is damaged ({type(error).__name__})") from None
        self.sender = ", ".join(map(str, self.authors)) or text.from_header(self.header("from"))

    def header(self, name: str) -> str:
        return self._headers.get(name, "")

    def people(self, name: str) -> list[address.Person]:
        return [person for value in self._headers.get_all(name, []) for person in address.in_header(value)]

    def message_ids(self, name: str) -> list[str]:
        return re.findall(r"<[!-;=?-~]{1,900}>", self.header(name))

    @cached_property
    def id(self) -> str:
        """Made from the content, so it is the same in every process, folder and export of the mail."""
        # An mbox changes line ends and puts ">" before some lines.
        parts = [*map(self.header, (*_TELLING_HEADERS, "content-type")), re.sub("(?m)^>+(?=From )", "", self.body)]
        digest = hashlib.sha256("\0".join("".join(part.split()) for part in parts).encode(errors="replace"))
        for attachment in self.attachments:
            digest.update(attachment.name.encode())
            for start in range(0, len(attachment.data), _PIECE):
                digest.update(attachment.data[start : start + _PIECE].translate(None, b"\r\n>"))
        return digest.hexdigest()[:12]

    @property
    def date(self) -> datetime | None:
        """When it was written, or else when the last server took it in."""
        return self._date if not self._date or self._date.tzinfo else self._date.replace(tzinfo=UTC)

    @property
    def date_is_sure(self) -> bool:
        return bool(self._date and self._date.tzinfo)

    @cached_property
    def _date(self) -> datetime | None:
        return sent_time.of_mail(self.header("date"), self.header("received"))

    @cached_property
    def labels(self) -> list[str]:
        """From Google Takeout."""
        return [label.strip() for label in text.from_header(self.header("x-gmail-labels")).split(",") if label]

    @property
    def is_bulk(self) -> bool:
        """Sent to a list or by a program, as its own headers say."""
        return (
            any(map(self.header, ("list-unsubscribe", "list-id")))
            or self.header("precedence").strip().lower() in ("bulk", "list", "junk", "auto_reply")
            or self.header("auto-submitted").strip().lower().startswith("auto")
        )

    @property
    def calendars(self) -> list[str]:
        texts = [charsets.decode(each.data, each.charset) for each in self.attachments if each.is_calendar]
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

    def _read(self, part: mime.Part) -> str:
        """The text that a part adds to the body. What is not body is kept as an attachment."""
        headers = part.headers
        kind, label = headers.get_content_type(), headers.get_content_charset()
        if part.children:
            texts = [(child, found) for child in part.children if (found := self._read(child)).strip()]
            if kind == "multipart/alternative" and texts:
                plain = min(texts, key=lambda pair: pair[0].headers.get_content_type() != "text/plain")[1]
                rich = next((found for _, found in reversed(texts) if found != plain), "")
                return f"{plain.rstrip()}\n\n{rich}" if _is_stub(plain, rich) else plain
            return "\n\n".join(found.rstrip() for _, found in texts)
        name, data = _file_name(headers), part.content()
        # A multipart whose boundary never comes is shown as the text that it is.
        readable = kind in ("text/plain", "text/html", "message/delivery-status") or kind.startswith("multipart/")
        if not readable or headers.get_content_disposition() == "attachment" or (name and headers is not self._headers):
            self._attach(name, kind, label, data)
            return ""
        if kind == "text/html" and len(data) > self._room:
            data = re.sub(rb"data:image/[\w+.-]+;base64,[\w+/=\s]+", b"", data)
        goes_on = ""
        if len(data) > self._room:
            goes_on = f"\n\n[The whole text is the attachment {self._attach(name, kind, label, data)}.]"
            data = data[: self._room]
        self._room -= len(data)
        if kind == "text/html":
            self.has_html = True
            return from_html(charsets.decode_html(data, label)) + goes_on
        content = charsets.decode(data, label)
        if str(headers.get_param("format")).lower() == "flowed":
            content = text.from_flowed(content, str(headers.get_param("delsp")).lower() == "yes")
        return content + goes_on

    def _attach(self, name: str, kind: str, label: str | None, data: bytes) -> str:
        name = name or "attachment" + (mimetypes.guess_extension(kind) or "")
        if name in self._names:
            name = f"{len(self.attachments) + 1}-{name}"
        self._names.add(name)
        self.attachments.append(Attachment(name, kind, label, data))
        return name


def _is_stub(plain: str, rich: str) -> bool:
    """Whether a short alternative lacks most of the other's words, as "View this mail in a browser" does."""
    if len(plain) > _LONGEST_STUB:
        return False
    words, said = re.findall(r"\w+", re.sub(r"https?://\S+", "", rich).lower()), plain.lower()
    return sum(word in said for word in words) < len(words) / 2


def _file_name(part: Message) -> str:
    value = part.get_param("filename", header="content-disposition") or part.get_param("name") or ""
    if isinstance(value, tuple):
        value = charsets.decode(value[2].encode("raw-unicode-escape"), value[0])
    return text.from_header(value)
