"""The iTIP messages (RFC 5546) that tell people of a change."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from staffroom.desk import at, desk, say
from staffroom.language import language_of
from staffroom.services.calendar.edits import REPETITION, stamp
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.people import USER_MARK, address, guest, is_user, mailbox, own_address
from staffroom.services.calendar.series import TIMES, Series
from staffroom.services.calendar.stored import Stored
from staffroom.services.calendar.times import in_words

Kind = Literal["invitation", "update", "cancellation", "accept", "decline", "tentative"]
Response = Literal["accept", "decline", "tentative"]
ANSWERS = {"accept": "ACCEPTED", "decline": "DECLINED", "tentative": "TENTATIVE"}
# Nothing else leaves: comments, categories, reminders and other programs' own lines may be private.
_FRAME = (*TIMES, *REPETITION, "UID", "SEQUENCE", "DURATION", "STATUS", "TRANSP", "CLASS", "ORGANIZER", "ATTENDEE")
_LINKS = ("URL", "ATTACH", "CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")
_TEXTS = ("SUMMARY", "LOCATION", "DESCRIPTION", *_LINKS)
_HEADINGS = {
    "invitation": ("Invitation", "邀请"),
    "update": ("Updated invitation", "邀请已更新"),
    "cancellation": ("Cancelled", "已取消"),
    "accept": ("Accepted", "已接受"),
    "decline": ("Declined", "已拒绝"),
    "tentative": ("Tentative", "暂定"),
}


@dataclass(frozen=True)
class Letter:
    to: list[str]
    subject: str
    body: str
    ics: str
    method: str
    occurrences: list[str]
    """The RECURRENCE-IDs that it is about, in ISO 8601. Empty for a whole event or series."""
    also: list[str]
    """What it tells beyond the occurrence that the user is shown."""


def letter(kind: Kind, to: list[str], stored: Stored, events: list[Component], about: Event) -> list[Letter]:
    if not to:
        return []
    series = stored.series
    method = "REPLY" if kind in ANSWERS else "CANCEL" if kind == "cancellation" else "REQUEST"
    copies = [_outgoing(event, method, to, about.title, stored.source.addresses) for event in events]
    calendar = Series(series.key, copies, series.calendar, series.zones).alone()
    calendar.set("METHOD", method)
    with at(replace(desk(), language=_language(about, to))):
        subject = " ".join(f"{say(*_HEADINGS[kind])}: {about.title}".split())
        lines = [subject, in_words(about.start, about.end, about.all_day, desk().zone)]
    lines += [about.details["location"], about.details["notes"]] if method == "REQUEST" else []
    moments = [series.recurrence(event) for event in events]
    occurrences = [moment.isoformat() for moment in moments if moment and all(moments)]
    body, ics = "\n".join(filter(None, lines)), calendar.render().decode(errors="replace")
    return [Letter(to, subject, body, ics, method, occurrences, _beyond(copies, about) if method == "REQUEST" else [])]


def _language(about: Event, to: list[str]) -> str:
    """That of the event, which its guests can read, and never that of the user's last message."""
    for text in (about.title, about.details["notes"], " ".join(entry.rpartition("<")[0] for entry in to)):
        if found := language_of(text) or ("en" if re.search("[a-z]{2}", text) else re.search("[一-鿿]", text) and "zh"):
            return found
    return "en"


def _beyond(events: list[Component], about: Event) -> list[str]:
    shown = {"", about.title, about.details["location"], about.details["notes"], *about.details["attendees"]}
    told = [_readable(line) for event in events for name in _TEXTS for line in event.all(name)]
    told += [mailbox(line) for event in events for line in event.all("ATTENDEE") if not is_user(line)]
    return [text for text in told if text not in shown]


def _readable(line: Property) -> str:
    if line.parameter("ENCODING").upper() != "BASE64":
        return line.text
    return say("A file: ", "文件：") + (line.parameter("FILENAME") or line.parameter("FMTTYPE"))


def _outgoing(event: Component, method: str, to: list[str], title: str, account: Collection[str]) -> Component:
    copy = event.only(*_FRAME, *(_TEXTS if method == "REQUEST" else ()))
    if method != "REQUEST":
        copy.set("SUMMARY", title)
    stamp(copy)
    if method == "REPLY":
        copy.put("ATTENDEE", [each for each in copy.all("ATTENDEE") if is_user(each, account)][:1])
    if method == "CANCEL":
        copy.put("ATTENDEE", map(guest, to))
        copy.set("STATUS", "CANCELLED")
    for role in ("ORGANIZER", "ATTENDEE"):
        copy.put(role, filter(None, [_by_address(each, account) for each in copy.all(role)]))
    return copy


def _by_address(person: Property, account: Collection[str]) -> Property | None:
    """A server's path for someone means nothing outside that server, and neither do its notes on them."""
    mail = address(person) or (own_address() if is_user(person, account) else "")
    for name in ("SCHEDULE-AGENT", "SCHEDULE-STATUS", "EMAIL", USER_MARK):
        person = person.having(name, "")
    kept = person.value.lower() == f"mailto:{mail}"
    return Property(person.head, person.value if kept else f"mailto:{mail}") if mail else None
