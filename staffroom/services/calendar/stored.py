"""A series read afresh from where it is kept, to be changed and written back."""

from dataclasses import dataclass
from datetime import datetime

from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import index
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.copies import Copy
from staffroom.services.calendar.event import SLOT, Event, details, id_suffix, series_id
from staffroom.services.calendar.ical import Component, digest, parse
from staffroom.services.calendar.people import address, all_own
from staffroom.services.calendar.rules import rule_parts
from staffroom.services.calendar.schedule import UNREADABLE, Occurrence, Schedule
from staffroom.services.calendar.series import Series, sequence, split
from staffroom.services.calendar.source import Message, Source, WritesAllMail, changed_elsewhere, read_only
from staffroom.services.calendar.times import seconds

_BOOKKEEPING = ("DTSTAMP", "LAST-MODIFIED", "SEQUENCE", "UID")


@dataclass
class Stored:
    source: Source
    address: str
    version: str | None
    root: Component
    series: Series
    uid: str
    as_read: str = ""
    """Its substance before any change."""

    @classmethod
    def new(cls, source: Source, calendar: Component) -> Stored:
        root = Component("", children=[calendar])
        series = split(root)[0]
        return cls(source, f"{digest(series.uid)}.ics", None, root, series, series.uid)

    @classmethod
    def load(cls, source: Source, address: str, key: str) -> Stored:
        if not source.writable:
            raise read_only(source.name)
        (document,) = source.fetch([address])
        if document.failure:
            raise ServiceError(f"{source.name}: {document.failure}.")
        try:
            root = parse(document.data or b"")
            found = split(root)
            series = next(each for each in found if each.key == key)
        except ValueError, StopIteration:
            raise changed_elsewhere() from None
        # Once changed, it would pass for the latest revision of the events that share its UID, and hide them.
        if series.key != series.uid and [each.uid for each in found].count(series.uid) > 1:
            for event in series.events:
                event.set("UID", key)
        stored = cls(source, address, document.version, root, series, series.uid)
        stored.as_read = stored.substance()
        return stored

    @property
    def id(self) -> str:
        return series_id(self.source.key, self.address, self.series.key)

    def schedule(self) -> Schedule:
        try:
            return Schedule(self.series)
        except UNREADABLE as error:
            raise BadInput(say(f"The event cannot be used: {error}.", f"无法使用该日程：{error}。")) from None

    def substance(self) -> str:
        try:
            return substance(Schedule(self.series), self.series.events)
        except UNREADABLE:
            return ""

    def event(self, schedule: Schedule, occurrence: Occurrence) -> Event:
        id, about = self.id + id_suffix(schedule, occurrence), details(occurrence.event, schedule)
        return Event.of(id, occurrence.start, occurrence.end, about, self.source, desk().zone)

    def text(self) -> bytes | None:
        """None once its document holds nothing."""
        kept = [each.name for part in [self.root, *self.root.children] for each in part.children]
        return None if set(kept) <= {"VCALENDAR", "VTIMEZONE"} else self.root.render()

    def save(self, message: Message | None = None) -> None:
        if message and isinstance(self.source, WritesAllMail):
            self.source.save_with(self.address, self.text(), self.version, message)
        else:
            self.source.save(self.address, self.text(), self.version, reply=bool(message and message.shown))


Found = tuple[Stored, Schedule, Occurrence]


def other_copies(calendars: Calendars, stored: Stored) -> list[Copy]:
    with index.exclusive() as db:
        group = [each for group in index.copies(db, calendars.sources, [stored.uid]) for each in group]
    own = [each for each in group if each.id == stored.id]
    return [each for each in group if own and own[0].is_same_event(each) and not each.cancelled]


def find(calendars: Calendars, id: str) -> Found:
    name, _, slot = id.partition("-")
    missing = BadInput(
        say(
            f"There is no event {id[:40]!r}. It may have been moved or cancelled: look at the calendar again.",
            f"找不到日程 {id[:40]!r}。它可能已改期或取消，请重新查看日历。",
        )
    )
    places = index.locate(calendars.sources, id=name)
    if len(places) > 1:
        raise ServiceError(f"Two events have the id {name}. Change this one in another calendar program.")
    if not places:
        calendars.raise_if_an_account_failed()
        raise missing
    stored = Stored.load(*places[0])
    schedule = stored.schedule()
    with index.exclusive() as db:
        if name in index.hidden(db, calendars.sources, [stored.series.uid]):
            raise missing
    try:
        when = datetime.strptime(slot, SLOT) if schedule.repeats else schedule.wall(schedule.start)  # noqa: DTZ007
        occurrence = schedule.at(when)
    except UNREADABLE:
        raise missing from None
    if not occurrence or stored.id + id_suffix(schedule, occurrence) != id:
        raise missing
    return stored, schedule, occurrence


def fingerprint(events: list[Component]) -> str:
    """Changes when the events do, but not when a server sorts their lines or restamps them."""
    lines = [sorted(line.replace("\n ", "") for line in event.without(*_BOOKKEEPING).lines) for event in events]
    return digest(ascii(sorted(lines)))


def version(schedule: Schedule, occurrence: Occurrence, whole: bool) -> str:
    """That of one occurrence ignores the others, so that several of one series can be approved together."""
    if whole:
        return fingerprint(schedule.series.events)
    about = occurrence.event.without("ORGANIZER", "ATTENDEE", "EXDATE")
    people = set(map(address, occurrence.event.all("ATTENDEE"))) - {"", *all_own()}
    return f"{fingerprint([about])} {seconds(occurrence.start)} {sorted(people)}"


def substance(schedule: Schedule, events: list[Component]) -> str:
    """What the events say, however a server rewrites them, and whoever has answered."""
    rules = [sorted(rule_parts(line.value).items()) for event in events for line in event.all("RRULE")]
    skipped = [seconds(day) for day, _ in schedule.dates("EXDATE") if schedule.master in events]
    told = [
        (
            sequence(event),
            [seconds(moment) for moment in schedule.span(event)],
            [event.text(name).split() for name in ("SUMMARY", "LOCATION", "DESCRIPTION", "TRANSP")],
            schedule.series.is_cancelled(event),
            sorted(map(address, event.all("ATTENDEE"))),
        )
        for event in events
    ]
    return digest(ascii([sorted(told), sorted(rules), sorted(skipped)]))
