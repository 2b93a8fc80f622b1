"""The requests that make Google's event what the changed iCalendar text says. Nothing is sent here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.calendar import vendors
from staffroom.services.calendar.google.events import ORIGIN, OWN_UID, Reader, is_gone, is_organizer, moment_of
from staffroom.services.calendar.google.fields import PRIVATE_FIELDS, dates, fields, patch, series_fields
from staffroom.services.calendar.google.mirror import readable
from staffroom.services.calendar.ical import Component, digest
from staffroom.services.calendar.people import others
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import split
from staffroom.services.calendar.source import Message
from staffroom.services.vendor_api import Json

_UNMODELLED = (
    *("attachments", "colorId", "conferenceData", "source"),
    *("guestsCanInviteOthers", "guestsCanModify", "guestsCanSeeOtherGuests"),
)
_INHERITED = (
    *_UNMODELLED,
    *("summary", "description", "location", "transparency", "visibility", "reminders", "extendedProperties"),
    *("eventType", "focusTimeProperties", "outOfOfficeProperties"),
)


@dataclass(frozen=True)
class Held:
    """A series as Google has it."""

    schedule: Schedule
    master: Json | None
    """None if the user is invited only to single occurrences."""
    exceptions: dict[datetime, Json]
    """The cancelled ones too."""

    @classmethod
    def of(cls, items: list[Json], reader: Reader) -> Held:
        with readable():
            schedule = Schedule(split(reader.calendar(items))[0])
            single = [each for each in items if "recurringEventId" in each]
            slots = {schedule.slot(moment_of(each["originalStartTime"])): each for each in single}
            return cls(schedule, next((each for each in items if each not in single), None), slots)

    @property
    def is_invitation(self) -> bool:
        return not is_organizer(self.whole[0])

    @property
    def whole(self) -> list[Json]:
        """What to change in order to reach every occurrence."""
        return [self.master] if self.master else [each for each in self.exceptions.values() if not is_gone(each)]


class Plan:
    def __init__(self, wanted: Schedule, addresses: Collection[str], find: Callable[[str], Json | None]) -> None:
        self.wanted, self._addresses = wanted, addresses
        self._origins = {event: find(event.text(ORIGIN)) or {} for event in wanted.series.events}

    def new(self, reader: Reader) -> Json:
        """A series that takes over from another gets what iCalendar does not hold of it."""
        wanted, origin = self.wanted, self._origins[self.wanted.lead]
        whole = series_fields(wanted, self._addresses)
        if origin:
            old = series_fields(Held.of([origin], reader).schedule, self._addresses)
            guests = [_asked_again(each) for each in origin.get("attendees", [])]
            body: Json = {name: origin[name] for name in _INHERITED if name in origin} | {"attendees": guests}
            body |= patch(origin | body, old, whole)
        else:
            body = patch({}, {}, whole)
            if not body["reminders"]["overrides"]:
                body["reminders"] = {"useDefault": True}
        body |= {"start": whole["start"], "end": whole["end"], "recurrence": self._recurrence(whole)}
        extended = body.get("extendedProperties", {})
        extended = extended | {"private": extended.get("private", {}) | {OWN_UID: wanted.series.uid}}
        body |= {"id": digest(wanted.series.uid), "extendedProperties": extended}
        return {name: value for name, value in body.items() if value}

    def of_series(self, held: Held) -> Json:
        if not held.master:
            return {}
        whole = series_fields(self.wanted, self._addresses)
        edits = patch(held.master, series_fields(held.schedule, self._addresses), whole)
        if whole["recurrence"] and edits.keys() & {"start", "recurrence"}:
            edits["recurrence"] = self._recurrence(whole)
        return edits

    def of_occurrences(self, held: Held) -> dict[datetime, Json]:
        """A patch for each slot. An empty one cancels the occurrence."""
        wanted, found = self.wanted, dict[datetime, Json]()
        cancelled = {wanted.slot(day) for day, _ in wanted.dates("EXDATE")}
        for slot in sorted(held.exceptions.keys() | wanted.exceptions.keys() | cancelled):
            old, new = held.schedule.at(slot), wanted.at(slot)
            item = held.exceptions.get(slot) or held.master or {}
            if old and not new:
                found[slot] = {}
            elif new and old:
                before = fields(held.schedule, old, self._addresses)
                edits = self._lost(new.event, item) | patch(item, before, fields(wanted, new, self._addresses))
                found |= {slot: edits} if edits else {}
            elif new and is_gone(item):
                # A series that moves may come to a slot that was cancelled.
                found[slot] = patch({}, {}, fields(wanted, new, self._addresses)) | {"status": "confirmed"}
        return found

    def _lost(self, event: Component, item: Json) -> Json:
        """What an exception had of its own before its series was moved or split."""
        origin = self._origins[event]
        if "recurringEventId" not in origin or origin["id"] == item.get("id"):
            return {}
        return {name: origin[name] for name in _UNMODELLED if name in origin and origin[name] != item.get(name)}

    def _recurrence(self, whole: Json) -> list[str]:
        return [*whole["recurrence"], *dates(self.wanted, "EXDATE")]

    def check(self, held: Held | None, message: Message, reader: Reader) -> None:
        """Refuse what Google cannot hold or say."""
        if message.suggested:
            raise BadInput(
                say(
                    "Another time cannot be proposed through Google's API. Name it in the answer's message.",
                    "无法通过 Google 的接口建议改期，请把时间写在答复的附言里。",
                )
            )
        if held and held.is_invitation and message.answer:
            return vendors.check_same_time("Google", held.schedule, self.wanted, message)
        events = [*self.wanted.series.events, *(held.schedule.series.events if held else [])]
        has_guests = any(others(events, role, self._addresses) for role in ("ORGANIZER", "ATTENDEE"))
        if message.answer and has_guests:
            raise vendors.not_in_calendar("Google")
        edits = [self.of_series(held), *self.of_occurrences(held).values()] if held else [self.new(reader)]
        if held and held.is_invitation:
            return None
        if has_guests and not message.shown and any(each.keys() - PRIVATE_FIELDS for each in edits):
            raise vendors.always_mails("Google")
        return None


def _asked_again(guest: Json) -> Json:
    return guest if guest.get("self") else guest | {"responseStatus": "needsAction"}
