"""What an invitation says, with its times in the user's zone. Outlook leaves them out of the mail's text."""

from collections.abc import Iterable
from typing import Any

from staffroom.desk import desk
from staffroom.errors import BadInput
from staffroom.services.mail.mailboxes import Mailboxes

MOST_EVENTS = 10


def events(calendars: Iterable[str]) -> list[dict[str, Any]]:
    # The calendar is slow to import, and most mail holds no invitation.
    from staffroom.services.calendar import ical, series, times
    from staffroom.services.calendar.schedule import UNREADABLE, Schedule
    from staffroom.services.calendar.zones import zone_name

    def describe(each: series.Series) -> dict[str, Any]:
        event = each.master or each.events[0]
        found: dict[str, Any] = {
            "title": event.text("SUMMARY")[:200],
            "location": event.text("LOCATION")[:300],
            "repeats": event.text("RRULE")[:200],
            "one_of_a_series": bool(event.first("RECURRENCE-ID")),
            "kind": "cancel" if each.is_cancelled(event) else each.calendar.text("METHOD").lower()[:20],
            "comment": event.text("COMMENT")[:500],
        }
        if found["kind"] == "counter":
            found["meaning"] = "a guest proposes this time instead; the meeting has not moved"
        try:
            schedule = Schedule(each)
            for name, moment in (("start", schedule.start), ("end", schedule.end)):
                found[name] = (moment if times.is_day(moment) else times.local(moment, desk().zone)).isoformat()
            if zone_name(schedule.form) and not each.zones.of(schedule.form):
                found["problem"] = f"its time zone {zone_name(schedule.form)[:60]!r} is unknown"
        except UNREADABLE as error:
            if event.first("DTSTART") or not each.is_cancelled(event):
                found["problem"] = f"its time cannot be read: {error}"
        return {name: value for name, value in found.items() if value}

    described: list[dict[str, Any]] = []
    for calendar in calendars:
        try:
            described += map(describe, series.split(ical.parse(calendar.encode()))[: MOST_EVENTS + 1])
        except ValueError as error:
            described.append({"problem": f"the calendar part cannot be read: {error}"})
    more = [{"problem": "there are more events: read the attachment"}] * (len(described) > MOST_EVENTS)
    return described[:MOST_EVENTS] + more


def invitations(mail_id: str) -> list[bytes]:
    """Each distinct calendar part of a mail, in UTF-8. Many senders put the same one in twice."""
    with Mailboxes() as boxes:
        _, mail = boxes.read(mail_id)
    if not (calendars := mail.calendars):
        raise BadInput(f"Mail {mail_id} holds no invitation.")
    return [calendar.encode() for calendar in calendars]


def addressed_to(mail_id: str) -> list[str]:
    """The addresses that a mail was delivered or written to, in lower case."""
    with Mailboxes() as boxes:
        _, mail = boxes.read(mail_id)
    people = mail.people("delivered-to") + mail.people("x-original-to") + mail.to + mail.cc
    return list(dict.fromkeys(person.key for person in people))
