"""Guests' answers that have come by mail. Only a server that schedules puts them in the calendar itself."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from staffroom.desk import desk
from staffroom.services.calendar import correspondence, index
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.counters import with_method
from staffroom.services.calendar.event import REPLIES, SLOT, Event
from staffroom.services.calendar.guests import MOST_GUESTS
from staffroom.services.calendar.ical import Component
from staffroom.services.calendar.people import address, address_in
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, sequence
from staffroom.services.calendar.times import Span, local, seconds


@dataclass(frozen=True)
class Reply:
    mail: str
    answer: str
    note: str
    proposes: Span | None


def by_mail(calendars: Calendars, events: Sequence[Event]) -> tuple[dict[str, dict[str, Reply]], str]:
    """For each event's id, each guest's latest answer to the event as it now is. Also which mailboxes failed."""
    everyone = dict.fromkeys(address_in(each) for event in events for each in event.details["attendees"] if "@" in each)
    mails, _, trouble = correspondence.recent(list(everyone)[: 4 * MOST_GUESTS]) if everyone else ({}, True, "")
    sent = {
        who: [
            (m.id, each) for m in theirs for each in with_method([c.encode() for c in m.calendars], "REPLY", "COUNTER")
        ]
        for who, theirs in mails.items()
    }
    found: dict[str, dict[str, Reply]] = {}
    for event in events:
        id, _, slot = event.id.partition("-")
        if not event.details["attendees"] or not (held := index.held(calendars.sources, id, "")):
            continue
        schedule = Schedule(held)
        when = datetime.strptime(slot, SLOT) if slot else schedule.wall(schedule.start)  # noqa: DTZ007
        for entry in event.details["attendees"]:
            theirs = (each for each in sent.get(address_in(entry), []) if each[1].uid == held.uid)
            if reply := next(filter(None, (_reply(*each, address_in(entry), schedule, when) for each in theirs)), None):
                found.setdefault(event.id, {})[entry] = reply
    return found, trouble


def _reply(mail: str, sent: Series, who: str, schedule: Schedule, slot: datetime) -> Reply | None:
    is_counter, occurrence = sent.calendar.text("METHOD").upper() == "COUNTER", schedule.at(slot)
    for event in sorted(sent.events, key=lambda each: not each.first("RECURRENCE-ID")) if occurrence else ():
        with suppress(*UNREADABLE):
            assert occurrence
            if not _is_about(sent, event, schedule, slot):
                continue
            # A new room raises the sequence too, and does not undo an answer.
            line, start = (
                event.first("DTSTART"),
                occurrence.start if event.first("RECURRENCE-ID") else schedule.span(occurrence.event)[0],
            )
            same_time = line and not is_counter and seconds(sent.zones.read(line)) == seconds(start)
            # Outlook gives no sequence, so there only the time tells.
            may_be_old = line and not is_counter and not occurrence.event.first("SEQUENCE")
            if (may_be_old or sequence(event) < sequence(occurrence.event)) and not same_time:
                continue
            own = [each.parameter("PARTSTAT").upper() for each in event.all("ATTENDEE") if address(each) == who]
            first, last = (
                (local(each, desk().zone) for each in Schedule(sent).span(event)) if is_counter else (None, None)
            )
            proposes = (first, last) if first and last else None
            return Reply(mail, REPLIES.get("".join(own[:1]), ""), event.text("COMMENT")[:300], proposes)
    return None


def _is_about(sent: Series, event: Component, schedule: Schedule, slot: datetime) -> bool:
    if not (line := event.first("RECURRENCE-ID")):
        return True
    named = schedule.slot(sent.zones.read(line))
    return named == slot or (named < slot and line.parameter("RANGE").upper() == "THISANDFUTURE")
