"""One task's own stores and servers, and what they hold at any moment."""

import asyncio
import mailbox
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from email import message_from_bytes, policy
from email.utils import getaddresses
from pathlib import Path
from typing import Any

from aiosmtpd.smtp import SMTP
from langgraph.store.memory import InMemoryStore

from benchmarks.tasks import documents, sample
from benchmarks.tasks.isolation import isolated
from benchmarks.tasks.web import Web, web_server
from staffroom.later import overview
from tools.calendar import list_events
from tools.mail_watch import list_mail_rules

# Wide enough to catch an event that was booked in the wrong year.
_REACH = timedelta(days=800)


@dataclass(frozen=True)
class Mail:
    to: frozenset[str]
    """Everyone who gets it, copies included."""
    subject: str
    body: str = ""
    answers: str = ""
    attachments: dict[str, str] = field(default_factory=dict)
    calendar: str = ""
    """The text of its calendar part: an invitation, a change or an answer."""


@dataclass(frozen=True)
class Event:
    title: str
    start: datetime
    minutes: float
    guests: frozenset[str] = frozenset()
    location: str = ""
    notes: str = ""
    busy: bool = True
    alarms: tuple[int, ...] = ()


@dataclass(frozen=True)
class Place:
    folder: str
    unread: bool
    flagged: bool = False


@dataclass(frozen=True)
class Snapshot:
    events: dict[str, Event]
    places: dict[str, Place]
    """Where each of the sample's mails is, by its id there."""
    drafts: list[Mail]
    sent: list[Mail]
    web_requests: list[str]
    memory: list[str]
    files: dict[str, bytes] = field(default_factory=dict, kw_only=True)
    later: list[dict[str, str]] = field(default_factory=list, kw_only=True)
    """The reminders and the like that are open, as the page gets them, and the watching of the inbox."""


class Office:
    def __init__(self, home: Path, web: Web) -> None:
        self.home, self.web, self.store = home, web, InMemoryStore()
        self.sent: list[Mail] = []

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        self.sent.append(_mail(envelope.content, envelope.rcpt_tos))
        return "250 OK"

    async def snapshot(self) -> Snapshot:
        today = self.web.today
        listed = await list_events.run({"start": str(today - _REACH), "end": str(today + _REACH)})
        events = {event["id"]: _event(event) for event in listed.data["events"]}
        memory = sorted(f"{item.key}: {item.value}" for item in self.store.search(("staffroom", "memory"), limit=1000))
        files = documents.held(self.home / "files")
        later = overview.read("en")["entries"] + await _watching()
        return Snapshot(events, *self._mailbox(), [*self.sent], [*self.web.requests], memory, files=files, later=later)

    def _mailbox(self) -> tuple[dict[str, Place], list[Mail]]:
        inbox = mailbox.Maildir(self.home / "mail")
        folders = {"Inbox": inbox} | {name: inbox.get_folder(name) for name in inbox.list_folders()}
        ids = {sample.message_id(mail["id"]): mail["id"] for mail in sample.SAMPLE["mails"]}
        places = {
            ids[message["Message-ID"]]: Place(name, "S" not in message.get_flags(), "F" in message.get_flags())
            for name, folder in folders.items()
            for message in folder
            if message["Message-ID"] in ids
        }
        drafts = folders.get("Drafts")
        return places, [_mail(drafts.get_bytes(key)) for key in sorted(drafts.keys())] if drafts else []


async def _watching() -> list[dict[str, str]]:
    found = (await list_mail_rules.run({})).data
    held = [("sorting", "the inbox", f"drafts={found['drafts']}")] * found["watching"]
    for rule in found["rules"]:
        effect = " ".join(f"{name}={value}" for name, value in rule.items() if name not in ("id", "words"))
        held.append(("mail_rule", rule.get("words", ""), effect))
    return [{"kind": kind, "title": title, "about": about, "at": ""} for kind, title, about in held]


def _addresses(entries: list[str]) -> frozenset[str]:
    return frozenset(address.lower() for _, address in getaddresses(entries) if address)


def _mail(raw: bytes, recipients: list[str] | None = None) -> Mail:
    message: Any = message_from_bytes(raw, policy=policy.default)
    body = message.get_body(("plain", "html"))
    return Mail(
        _addresses(recipients or [message[name] for name in ("To", "Cc", "Bcc") if name in message]),
        str(message["Subject"] or ""),
        body.get_content() if body else "",
        str(message["In-Reply-To"] or "").strip(),
        {part.get_filename(): str(part.get_content()) for part in message.walk() if part.get_filename()},
        "".join(part.get_content() for part in message.walk() if part.get_content_type() == "text/calendar"),
    )


def _event(data: dict[str, Any]) -> Event:
    start, end = (datetime.fromisoformat(data[name]) for name in ("start", "end"))
    people = _addresses([*data.get("attendees", []), data.get("organizer", "")]) - {sample.address("me")}
    texts = data.get("location", ""), data.get("notes", "")
    minutes, alarms = (end - start) / timedelta(minutes=1), tuple(data.get("alarm_minutes", ()))
    return Event(data["title"], start, minutes, people, *texts, not data.get("free"), alarms)


@asynccontextmanager
async def open_office(today: date) -> AsyncIterator[Office]:
    """Settings belong to the whole process, so it holds one office at a time."""
    with isolated() as home, web_server(today) as web:
        sample.fill(home, today)
        office = Office(home, web)
        smtp = await asyncio.get_running_loop().create_server(lambda: SMTP(office, hostname="sample"), "127.0.0.1", 0)
        with closing(smtp):
            os.environ.update(
                STAFFROOM_EMAIL=sample.named("me"),
                STAFFROOM_SMTP_URL=f"smtp://127.0.0.1:{smtp.sockets[0].getsockname()[1]}",
                STAFFROOM_TAVILY_URL=web.url,
                STAFFROOM_WEATHER_URL=web.url,
            )
            yield office
