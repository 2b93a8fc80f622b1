"""One occurrence as the user sees it."""

from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime, time, tzinfo
from typing import TypedDict

from staffroom.services.calendar.extras import alarms_of, video_of
from staffroom.services.calendar.ical import Component, digest
from staffroom.services.calendar.people import USER_MARK, address, known_as, mailbox
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.series import sequence
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.times import Moment, Span, as_time, is_day, local, seconds
from staffroom.services.calendar.zones import zone_name

SLOT = "%Y%m%dT%H%M%S"
REPLIES = {"ACCEPTED": "accepted", "DECLINED": "declined", "TENTATIVE": "tentative", "DELEGATED": "delegated"}
_THE_USER = "the user"
_NEARLY_A_DAY = 23 * 3600


class Details(TypedDict):
    """What does not depend on the day, the user's zone or their address, so that it can be stored."""

    title: str
    location: str
    notes: str
    video: str
    alarms: list[int]
    organizer: str
    attendees: list[str]
    replies: dict[str, str]
    """By attendee, for those who have answered."""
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
    declined: bool
    """By the user."""

    @classmethod
    def of(cls, id: str, start: Moment, end: Moment, details: Details, source: Source, zone: tzinfo) -> Event:
        declined = any(each in {_THE_USER, *known_as(source)} for each in details["declined"] if each)
        return cls(id, local(start, zone), local(end, zone), is_day(start), details, source.name, declined)

    @property
    def title(self) -> str:
        return self.details["title"]

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def moments(self) -> tuple[Moment, Moment]:
        return (self.start.date(), self.end.date()) if self.all_day else self.span

    @property
    def repeats(self) -> bool:
        return "-" in self.id

    @property
    def busy(self) -> bool:
        return not (self.details["free"] or self.details["cancelled"] or self.declined)

    def touches(self, start: datetime, end: datetime) -> bool:
        return self.start < end and (self.end > start or self.start == start)


def details(event: Component, schedule: Schedule) -> Details:
    series, people = schedule.series, event.all("ATTENDEE")
    refused = [each for each in people if each.parameter("PARTSTAT").upper() == "DECLINED"]
    found = Details(
        title=event.text("SUMMARY"),
        location=event.text("LOCATION"),
        notes=event.text("DESCRIPTION"),
        video=video_of(event),
        alarms=alarms_of(event),
        organizer="".join(map(mailbox, event.all("ORGANIZER")[:1])),
        attendees=list(filter(None, map(mailbox, people))),
        replies={mailbox(each): reply for each in people if (reply := REPLIES.get(each.parameter("PARTSTAT").upper()))},
        declined=[_THE_USER if each.parameter(USER_MARK) else address(each) or each.value.lower() for each in refused],
        free=_is_free(event, schedule),
        cancelled=series.is_cancelled(event) or _falls_with_its_series(event, schedule),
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


def _is_free(event: Component, schedule: Schedule) -> bool:
    marks = {event.text("TRANSP").upper(), event.text("X-MICROSOFT-CDO-BUSYSTATUS").upper()} - {""}
    if marks or schedule.series.calendar.text("METHOD").upper() != "PUBLISH":
        return bool(marks & {"TRANSPARENT", "FREE"})
    # Published lunar dates, holidays and birthdays seldom say that they take no time.
    start, end = schedule.span(event)
    return as_time(start).time() == time() and seconds(end) - seconds(start) >= _NEARLY_A_DAY


def _falls_with_its_series(event: Component, schedule: Schedule) -> bool:
    """Cancelling a series cancels its changed occurrences, except one that was sent again afterwards."""
    master = schedule.master
    if not master or not schedule.series.is_cancelled(master):
        return False
    return not (sequence(event) > sequence(master) and event.text("DTSTAMP") > master.text("DTSTAMP") > "")


def series_id(calendar: str, document: str, key: str) -> str:
    return b32encode(bytes.fromhex(digest(f"{calendar}\n{document}\n{key}"))[:5]).decode().lower()


def id_suffix(schedule: Schedule, occurrence: Occurrence) -> str:
    return f"-{occurrence.slot:{SLOT}}" if schedule.repeats else ""


def label(title: str, place: str, reason: object) -> str:
    return f"“{title[:80] or 'An untitled event'}” in {place}: {reason}"
