"""The iTIP messages (RFC 5546) that tell people of a change."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from staffroom.desk import at, desk, say
from staffroom.language import language_of
from staffroom.services.calendar.edits import REPETITION, stamp
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.extras import VIDEO_LINES
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.people import (
    USER_MARK,
    address,
    address_in,
    all_own,
    guest,
    is_user,
    known_as,
    mailbox,
    own_address,
    person,
)
from staffroom.services.calendar.series import TIMES, Series
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.stored import Stored
from staffroom.services.calendar.times import in_words

Response = Literal["accept", "decline", "tentative"]
Kind = (
    Literal["invitation", "update", "cancellation", "ending", "replacement", "decline_onward", "time_kept"] | Response
)
ANSWERS = {"accept": "ACCEPTED", "decline": "DECLINED", "tentative": "TENTATIVE"}
# Nothing else leaves: comments, categories, reminders and other programs' own lines may be private.
_FRAME = (*TIMES, *REPETITION, "UID", "SEQUENCE", "DURATION", "STATUS", "TRANSP", "CLASS", "ORGANIZER", "ATTENDEE")
_LINKS = ("URL", "ATTACH", *VIDEO_LINES)
_TEXTS = ("SUMMARY", "LOCATION", "DESCRIPTION", *_LINKS)
_KINDS = {
    "invitation": ("REQUEST", "Invitation", "邀请"),
    "update": ("REQUEST", "Updated invitation", "邀请已更新"),
    "ending": ("REQUEST", "Cancelled from this date on", "自此次起取消"),
    "replacement": ("REQUEST", "Replaced by a new invitation from this date on", "自此次起由新邀请取代"),
    "cancellation": ("CANCEL", "Cancelled", "已取消"),
    "accept": ("REPLY", "Accepted", "已接受"),
    "decline": ("REPLY", "Declined", "已拒绝"),
    "decline_onward": ("REPLY", "Declined from this date on", "自此次起不再参加"),
    "tentative": ("REPLY", "Tentative", "暂定"),
    "time_kept": ("DECLINECOUNTER", "The time stays", "时间不变"),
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
    sender: str = ""
    """The user's address that it goes from."""


def letter(
    kind: Kind,
    to: list[str],
    stored: Stored,
    events: list[Component],
    about: Event,
    note: str = "",
    instead: Event | None = None,
) -> list[Letter]:
    """An answer with `instead` proposes that time, which `events` must then hold."""
    if not to:
        return []
    series, (method, *heading) = stored.series, _KINDS[kind]
    method = "COUNTER" if instead else method
    copies = [_outgoing(event, method, to, about.title, stored.source) for event in events]
    for copy in copies:
        copy.set("COMMENT", note)
    calendar = Series(series.key, copies, series.calendar, series.zones).alone()
    calendar.set("METHOD", method)
    with at(replace(desk(), language=_language(about, to))):
        proposing = say(", new time proposed", "，建议改期") if instead else ""
        subject = " ".join(f"{say(*heading)}{proposing}: {about.title}".split())
        lines = [subject, _when(about), say("Proposed: ", "建议改到：") + _when(instead) if instead else ""]
    texts = (about.details["location"], about.details["video"], about.details["notes"])
    lines += dict.fromkeys(texts) if kind in ("invitation", "update") else []
    moments = [series.recurrence(event) for event in events]
    occurrences = [moment.isoformat() for moment in moments if moment and all(moments)]
    body, ics = "\n".join(filter(None, lines)), calendar.render().decode(errors="replace")
    also = beyond(copies, about, known_as(stored.source)) if method == "REQUEST" else []
    return [
        Letter(to, subject, f"{note}\n\n{body}".strip(), ics, method, occurrences, also, _sender(copies, stored.source))
    ]


def to_each(
    kind: Kind, to: list[str], stored: Stored, events: list[Component], about: Event, note: str
) -> list[Letter]:
    """Someone who is invited to one occurrence is not sent the rest."""
    invited = {event: set(map(address, event.all("ATTENDEE"))) for event in events}
    groups: dict[tuple[Component, ...], list[str]] = {}
    for entry in to:
        groups.setdefault(tuple(event for event in events if address_in(entry) in invited[event]), []).append(entry)
    return [each for theirs, people in groups.items() for each in letter(kind, people, stored, [*theirs], about, note)]


def removals(
    to: list[str], stored: Stored, events: list[Component], number: int, about: Event, note: str
) -> list[Letter]:
    for event in events:
        event.set("UID", stored.series.uid)
        event.set("SEQUENCE", str(number))
    return to_each("cancellation", to, stored, events, about, note)


def _sender(events: list[Component], source: Source) -> str:
    """Other programs believe a letter only if it comes from the address that it speaks for."""
    own = known_as(source).intersection(all_own())
    people = (address(each) for role in ("ORGANIZER", "ATTENDEE") for event in events for each in event.all(role))
    return next((each for each in people if each in own), own_address(source))


def _when(event: Event) -> str:
    return in_words(event.start, event.end, event.all_day, desk().zone)


def _language(about: Event, to: list[str]) -> str:
    """That of the event, which its guests can read, and never that of the user's last message."""
    for text in (about.title, about.details["notes"], " ".join(entry.rpartition("<")[0] for entry in to)):
        if found := language_of(text) or ("en" if re.search("[a-z]{2}", text) else re.search("[一-鿿]", text) and "zh"):
            return found
    return "en"


def beyond(events: list[Component], about: Event, account: Collection[str]) -> list[str]:
    details = about.details
    shown = {"", about.title, details["location"], details["notes"], details["video"], *details["attendees"]}
    told = [_readable(line) for event in events for name in _TEXTS for line in event.all(name)]
    told += [mailbox(line) for event in events for line in event.all("ATTENDEE") if not is_user(line, account)]
    return [text for text in told if text not in shown]


def _readable(line: Property) -> str:
    if line.parameter("ENCODING").upper() != "BASE64":
        return line.text
    return say("A file: ", "文件：") + (line.parameter("FILENAME") or line.parameter("FMTTYPE"))


def _outgoing(event: Component, method: str, to: list[str], title: str, source: Source) -> Component:
    copy = event.only(*_FRAME, *(_TEXTS if method == "REQUEST" else ()))
    if method != "REQUEST":
        copy.set("SUMMARY", title)
    stamp(copy)
    if method in ("REPLY", "COUNTER"):
        copy.put("ATTENDEE", [each for each in copy.all("ATTENDEE") if is_user(each, known_as(source))][:1])
    if method == "CANCEL":
        copy.put("ATTENDEE", map(guest, to))
        copy.set("STATUS", "CANCELLED")
    if method == "DECLINECOUNTER":
        copy.put("ATTENDEE", [person("ATTENDEE", entry) for entry in to])
    for role in ("ORGANIZER", "ATTENDEE"):
        copy.put(role, filter(None, [_by_address(each, source) for each in copy.all(role)]))
    return copy


def _by_address(line: Property, source: Source) -> Property | None:
    """A server's path for someone means nothing outside that server, and neither do its notes on them."""
    mail = address(line) or (own_address(source) if is_user(line, known_as(source)) else "")
    for name in ("SCHEDULE-AGENT", "SCHEDULE-STATUS", "EMAIL", USER_MARK):
        line = line.having(name, "")
    kept = line.value.lower() == f"mailto:{mail}"
    return Property(line.head, line.value if kept else f"mailto:{mail}") if mail else None
