"""One occurrence as the user sees it."""

from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime, tzinfo

from typing_extensions import TypedDict

from staffroom.services.calendar.ical import Component, digest
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.series import address, mailbox, own_address
from staffroom.services.calendar.times import Moment, Span, is_day, local
from staffroom.services.calendar.zones import zone_name

SLOT = "%Y%m%dT%H%M%S"


class Details(TypedDict):
    """What does not depend on the day, the user's zone or their address, so that it can be stored."""

    title: str
    location: str
    notes: str
    organizer: str
    attendees: list[str]
    declined: list[str]
    free: bool
    cancelled: bool
    doubt: str


@dataclass(frozen=True)
class Event:
    id: str
    start: datetime
    end: datetime
    all_day: bool
    details: Details
    calendar: str

    @classmethod
    def of(cls, id: str, start: Moment, end: Moment, details: Details, calendar: str, zone: tzinfo) -> "Event":
        return cls(id, local(start, zone), local(end, zone), is_day(start), details, calendar)

    @property
    def title(self) -> str:
        return self.details["title"]

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def repeats(self) -> bool:
        return "-" in self.id

    @property
    def declined(self) -> bool:
        return bool(self.details["declined"]) and own_address() in self.details["declined"]

    @property
    def busy(self) -> bool:
        return not (self.details["free"] or self.details["cancelled"] or self.declined)

    def touches(self, start: datetime, end: datetime) -> bool:
        return self.start < end and (self.end > start or self.start == start)

    def matches(self, query: str) -> bool:
        about = self.details
        text = " ".join([self.title, about["location"], about["notes"], about["organizer"], *about["attendees"]])
        return all(word in text.casefold() for word in query.casefold().split())


def details(event: Component, schedule: Schedule) -> Details:
    series, people = schedule.series, event.all("ATTENDEE")
    found = Details(
        title=event.text("SUMMARY"),
        location=event.text("LOCATION"),
        notes=event.text("DESCRIPTION"),
        organizer="".join(map(mailbox, event.all("ORGANIZER")[:1])),
        attendees=list(filter(None, map(mailbox, people))),
        declined=[mail for one in people if one.parameter("PARTSTAT").upper() == "DECLINED" and (mail := address(one))],
        free=event.text("TRANSP").upper() == "TRANSPARENT" or event.text("X-MICROSOFT-CDO-BUSYSTATUS") == "FREE",
        cancelled=series.is_cancelled(event),
        doubt="",
    )
    start = event.first("DTSTART")
    if start and zone_name(start) and not series.zones.of(start) and not is_day(series.zones.read(start)):
        found["doubt"] = f"its time zone {zone_name(start)[:60]!r} is unknown, so it is shown in yours"
    elif event in schedule.backwards:
        found["doubt"] = "it ends before it starts, so its length is unknown"
    elif "\ufffd" in found["title"] + found["location"]:
        found["doubt"] = "some of its text is not UTF-8"
    return found


def series_id(calendar: str, document: str, key: str) -> str:
    return b32encode(bytes.fromhex(digest(f"{calendar}\n{document}\n{key}"))[:5]).decode().lower()


def id_suffix(schedule: Schedule, occurrence: Occurrence) -> str:
    return f"-{occurrence.slot:{SLOT}}" if schedule.repeats else ""


def label(title: str, place: str, reason: object) -> str:
    return f"“{title[:80] or 'An untitled event'}” in {place}: {reason}"
