"""Who is told of a change, and the iTIP messages (RFC 5546) that tell them."""

from dataclasses import dataclass
from email.utils import parseaddr
from typing import Literal

from staffroom.desk import say
from staffroom.errors import OutcomeUnknown, StaffroomError
from staffroom.services.calendar.edits import REPETITION, stamp
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.series import TIMES, Series, address, mailbox, own_address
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
    ics: bytes
    method: str
    also: list[str]
    """What it tells beyond the occurrence that the user is shown."""


def person(name: str, entry: str) -> Property:
    called, mail = parseaddr(entry)
    return Property(name, f"mailto:{mail}").having("CN", called)


def guest(entry: str) -> Property:
    return person("ATTENDEE;ROLE=REQ-PARTICIPANT;PARTSTAT=NEEDS-ACTION;RSVP=TRUE", entry)


def guests(events: list[Component]) -> dict[str, str]:
    """Everyone but the user who can be mailed, by address."""
    people = [each for event in events for each in event.all("ATTENDEE")]
    return {mail: mailbox(each) for each in people if "@" in (mail := address(each)) and mail != own_address()}


def organize(event: Component) -> None:
    if event.first("ATTENDEE") and not event.first("ORGANIZER") and own_address():
        event.add(person("ORGANIZER", own_address()))


def answer(event: Component, response: Response) -> None:
    people = event.all("ATTENDEE")
    # Someone invited through a mailing list is not among the attendees.
    if own_address() not in map(address, people):
        people.append(person("ATTENDEE", own_address()))
    for at, each in enumerate(people):
        if address(each) == own_address():
            people[at] = each.having("PARTSTAT", ANSWERS[response]).having("RSVP", "")
    event.put("ATTENDEE", people)


def set_agent(event: Component, agent: str) -> None:
    """CLIENT stops a CalDAV server from mailing these people as well (RFC 6638)."""
    for name in ("ORGANIZER", "ATTENDEE"):
        event.put(name, [each.having("SCHEDULE-AGENT", agent) for each in event.all(name)])


def server_mails(series: Series, addresses: frozenset[str]) -> bool:
    """Taking such an event over would make the server send cancellations, so the mailing is left to it."""
    return any(
        address(event.first("ORGANIZER")) in addresses
        and address(each) not in addresses
        and each.parameter("SCHEDULE-AGENT").upper() in ("", "SERVER")
        for event in series.events
        for each in event.all("ATTENDEE")
    )


def letter(kind: Kind, to: dict[str, str], series: Series, events: list[Component], about: Event) -> list[Letter]:
    if not to:
        return []
    method = "REPLY" if kind in ANSWERS else "CANCEL" if kind == "cancellation" else "REQUEST"
    copies = [_outgoing(event, method, to, about.title) for event in events]
    calendar = Series(series.key, copies, series.calendar, series.zones).alone()
    calendar.set("METHOD", method)
    subject = " ".join(f"{say(*_HEADINGS[kind])}: {about.title}".split())
    lines = [subject, in_words(about.start, about.end, about.all_day)]
    lines += [about.details["location"], about.details["notes"]] if method == "REQUEST" else []
    also = _beyond(copies, about) if method == "REQUEST" else []
    return [Letter(list(to.values()), subject, "\n".join(filter(None, lines)), calendar.render(), method, also)]


def _beyond(events: list[Component], about: Event) -> list[str]:
    shown = {"", about.title, about.details["location"], about.details["notes"], *about.details["attendees"]}
    told = [_readable(line) for event in events for name in _TEXTS for line in event.all(name)]
    told += [mailbox(line) for event in events for line in event.all("ATTENDEE")]
    return [text for text in told if text not in shown]


def _readable(line: Property) -> str:
    if line.parameter("ENCODING").upper() != "BASE64":
        return line.text
    return say("A file: ", "文件：") + (line.parameter("FILENAME") or line.parameter("FMTTYPE"))


def _outgoing(event: Component, method: str, to: dict[str, str], title: str) -> Component:
    copy = event.only(*_FRAME, *(_TEXTS if method == "REQUEST" else ()))
    if method != "REQUEST":
        copy.set("SUMMARY", title)
    stamp(copy)
    set_agent(copy, "")
    if method == "REPLY":
        copy.put("ATTENDEE", [each for each in copy.all("ATTENDEE") if address(each) == own_address()])
    if method == "CANCEL":
        copy.put("ATTENDEE", map(guest, to.values()))
        copy.set("STATUS", "CANCELLED")
    return copy


def can_send() -> bool:
    from staffroom.services import mail

    return mail.can_send() and bool(own_address())


def send(letters: list[Letter]) -> None:
    """Called once the calendar has changed, so no failure here may say that nothing happened."""
    from staffroom.services import mail

    for at, each in enumerate(letters):
        try:
            mail.send_calendar(each.to, each.subject, each.body, each.ics, each.method)
        except StaffroomError as error:
            unsure = isinstance(error, OutcomeUnknown)
            states = ["was sent"] * at + ["may not have reached everyone" if unsure else "was not sent"]
            states += ["was not sent"] * (len(letters) - len(states))
            told = "; ".join(
                f"“{one.subject}” to {', '.join(one.to)} {state}" for one, state in zip(letters, states, strict=True)
            )
            raise OutcomeUnknown(f"The calendar change was saved, but {told}. {error}") from None
