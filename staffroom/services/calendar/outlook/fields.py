"""An iCalendar event as the fields of a Graph event, and which of them a change touches."""

import html
from collections.abc import Collection
from datetime import datetime
from typing import Any

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar.event import details
from staffroom.services.calendar.ical import Property
from staffroom.services.calendar.outlook.clock import written
from staffroom.services.calendar.outlook.events import JOINING, TEAMS, Item
from staffroom.services.calendar.outlook.recurrence import as_recurrence
from staffroom.services.calendar.people import address, others
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.times import as_time, is_day
from staffroom.services.calendar.vendors import lead, place_with

PRIVATE_FIELDS = {"isReminderOn", "reminderMinutesBeforeStart"}
"""Outlook tells no guest when only these change."""
_TOGETHER = ({"start", "end", "isAllDay"}, PRIVATE_FIELDS)


def fields(schedule: Schedule, occurrence: Occurrence, addresses: Collection[str], *, is_new: bool = False) -> Item:
    event, zone = occurrence.event, schedule.zone or as_time(occurrence.start).tzinfo or desk().zone
    about = details(event, schedule)
    alarms, place = about["alarms"], about["location"]
    if len(alarms) > 1:
        raise BadInput(
            say("Outlook keeps one alarm for an event. Choose one.", "Outlook 的日程只能有一个提醒，请选一个。")
        )
    # A Teams link belongs to the event that it was made for.
    link = "" if event.first(TEAMS) and not is_new else about["video"]
    return {
        "subject": event.text("SUMMARY"),
        "body": {"contentType": "text", "content": event.text("DESCRIPTION")},
        "location": {"displayName": place_with(place, link)},
        "isAllDay": is_day(occurrence.start),
        "start": written(occurrence.start, zone),
        "end": written(occurrence.end, zone),
        "showAs": "free" if about["free"] or {*about["declined"]} & {*addresses} else "busy",
        "sensitivity": {"PRIVATE": "private", "CONFIDENTIAL": "confidential"}.get(event.text("CLASS"), "normal"),
        "isReminderOn": bool(alarms),
        "reminderMinutesBeforeStart": alarms[0] if alarms else 0,
        "attendees": [_attendee(each) for each in others([event], "ATTENDEE", addresses) if address(each)],
    }


def series_fields(schedule: Schedule, addresses: Collection[str], *, is_new: bool = False) -> Item:
    return fields(schedule, lead(schedule), addresses, is_new=is_new) | {"recurrence": as_recurrence(schedule)}


def exceptions(
    held: Schedule, wanted: Schedule, addresses: Collection[str], *, is_new: bool = False
) -> dict[datetime, Item]:
    """The fields to set on single occurrences, by slot. None are given for one that is to be cancelled."""
    found: dict[datetime, Item] = {}
    for day, _ in wanted.dates("EXDATE"):
        if held.at(slot := wanted.slot(day)):
            found[slot] = {}
    for slot in sorted(held.exceptions.keys() | wanted.exceptions.keys()):
        if (old := held.at(slot)) and (new := wanted.at(slot)):
            edits = changed(fields(held, old, addresses), fields(wanted, new, addresses, is_new=is_new))
            found |= {slot: edits} if edits else {}
    return found


def changed(old: Item, new: Item) -> Item:
    names = {name for name in new if _gist(name, new[name]) != _gist(name, old[name])}
    names = names.union(*(group for group in _TOGETHER if group & names))
    return {name: value for name, value in new.items() if name in names}


def with_joining(notes: str, body: str) -> Item:
    """New notes for an online meeting, which stops being one if its body loses the part on how to join."""
    if not (joining := JOINING.search(body)):
        raise BadInput(
            say(
                "New notes would remove this online meeting's joining details. Change the notes in Outlook.",
                "修改备注会删掉该在线会议的入会信息，请在 Outlook 中修改。",
            )
        )
    before = body[: joining.start()]
    start = next((at for tag in ('<div class="me-email-text"', "<div") if (at := before.rfind(tag)) >= 0), len(before))
    part = body[start : joining.end()]
    part += "</div>" * (part.count("<div") - part.count("</div"))
    text = html.escape(notes).replace("\n", "<br>")
    return {"contentType": "html", "content": f"<html><body><div>{text}</div>{part}</body></html>"}


def _gist(name: str, value: Any) -> Any:
    """Outlook orders the guests itself, and names them from its directory."""
    return sorted((each["emailAddress"]["address"], each["type"]) for each in value) if name == "attendees" else value


def _attendee(person: Property) -> Item:
    kind = "optional" if person.parameter("ROLE").upper() == "OPT-PARTICIPANT" else "required"
    return {
        "emailAddress": {"address": address(person), "name": person.parameter("CN") or address(person)},
        "type": "resource" if person.parameter("CUTYPE").upper() in ("RESOURCE", "ROOM") else kind,
    }
