"""An iCalendar event as the fields of a Google event, and the patch that makes one into another."""

import html
from collections.abc import Collection
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar.event import details
from staffroom.services.calendar.google.events import CONFERENCE, MARKUP, is_organizer
from staffroom.services.calendar.ical import Property
from staffroom.services.calendar.people import address, is_user, others
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.times import Moment, is_day, zoned
from staffroom.services.calendar.vendors import lead, place_with, time_line
from staffroom.services.vendor_api import Json

PRIVATE_FIELDS = {"reminders", "transparency"}
"""They belong to the user's own copy."""


def fields(schedule: Schedule, occurrence: Occurrence, addresses: Collection[str]) -> Json:
    event, zone = occurrence.event, _zone(schedule)
    about, has_conference = details(event, schedule), bool(event.first(CONFERENCE))
    is_free = about["free"]
    answers = [each.parameter("PARTSTAT") for each in event.all("ATTENDEE") if is_user(each, addresses)]
    # A ticket has no guest list at Google, so one that is declined is kept as free time.
    if not event.first("ORGANIZER") and answers:
        is_free = "DECLINED" in answers or (is_free and is_day(occurrence.start))
    reminders = [{"method": "popup", "minutes": minutes} for minutes in about["alarms"]]
    return {
        "summary": about["title"],
        "description": _as_text(about["notes"]),
        "location": place_with(about["location"], "" if has_conference else about["video"]),
        "start": _written(occurrence.start, zone),
        "end": _written(occurrence.end, zone),
        "transparency": "transparent" if is_free else "opaque",
        "visibility": "private" if event.text("CLASS") in ("PRIVATE", "CONFIDENTIAL") else "default",
        "reminders": {"useDefault": False, "overrides": reminders},
        "attendees": [_attendee(each) for each in others([event], "ATTENDEE", addresses) if address(each)],
        "conferenceData": has_conference,
    }


def series_fields(schedule: Schedule, addresses: Collection[str]) -> Json:
    """Without the cancelled occurrences, which Google keeps apart."""
    rules = [f"{name}:{line.value}" for name in ("RRULE", "EXRULE") for line in schedule.lead.all(name)]
    return fields(schedule, lead(schedule), addresses) | {"recurrence": rules + dates(schedule, "RDATE")}


def dates(schedule: Schedule, name: str) -> list[str]:
    zone, moments = _zone(schedule), sorted({schedule.moment(schedule.slot(day)) for day, _ in schedule.dates(name)})
    lines = (time_line(name, _on_clock(each, zone), str(zone)) for each in moments)
    return [f"{line.head}:{line.value}" for line in lines]


def patch(item: Json, old: Json, new: Json) -> Json:
    """What to send to change `item`, whose fields are `old`. Whatever it does not name stays as it is."""
    edits = {name: value for name, value in new.items() if value != old.get(name)}
    if edits.keys() & {"start", "end"}:
        # Google merges a patch into the old time, so the form that no longer applies is taken out.
        edits |= {name: dict.fromkeys(item.get(name, {})) | new[name] for name in ("start", "end")}
    if edits.pop("conferenceData", None) is False and old:
        edits["conferenceData"] = None
    if edits.pop("attendees", None) is not None:
        before, after = ({each["email"] for each in side.get("attendees", [])} for side in (old, new))
        leaving = before - after
        staying = [each for each in item.get("attendees", []) if each.get("email", "").lower() not in leaving]
        joining = [each for each in new["attendees"] if each["email"] not in before]
        edits |= {"attendees": staying + joining} if before != after else {}
    _check(item, edits)
    return edits


def _check(item: Json, edits: Json) -> None:
    is_fixed = item.get("locked") or item.get("eventType") in ("birthday", "fromGmail")
    # The change would reach every guest, while the user is told that only their copy changes.
    is_shared = item.get("guestsCanModify") and not is_organizer(item)
    is_cut = item.get("attendeesOmitted") and "attendees" in edits
    if (is_fixed or is_shared or is_cut) and edits.keys() - PRIVATE_FIELDS:
        raise BadInput(
            say(
                "This event cannot be changed that way here. Change it in Google Calendar.",
                "无法在这里这样修改该日程，请在 Google 日历中修改。",
            )
        )


def _zone(schedule: Schedule) -> tzinfo:
    if isinstance(schedule.zone, ZoneInfo) or schedule.zone is UTC:
        return schedule.zone
    if schedule.zone and schedule.rules:
        raise BadInput(
            say(
                "This series has a time zone that Google does not know. Create it anew, with a zone's usual name.",
                "该系列使用了 Google 不认识的时区。请用通用的时区名称重新创建。",
            )
        )
    return desk().zone


def _on_clock(moment: Moment, zone: tzinfo) -> Moment:
    return zoned(moment, zone).astimezone(zone) if isinstance(moment, datetime) else moment


def _written(moment: Moment, zone: tzinfo) -> Json:
    text = _on_clock(moment, zone).isoformat()
    return {"dateTime": text, "timeZone": str(zone)} if isinstance(moment, datetime) else {"date": text}


def _as_text(notes: str) -> str:
    """Google shows a description as HTML."""
    is_plain = "<" not in notes and not MARKUP.search(notes)
    return notes if is_plain else html.escape(notes, quote=False).replace("\n", "<br>")


def _attendee(person: Property) -> Json:
    about = {
        "displayName": person.parameter("CN"),
        "optional": person.parameter("ROLE").upper() == "OPT-PARTICIPANT",
        "resource": person.parameter("CUTYPE").upper() in ("RESOURCE", "ROOM"),
    }
    return {"email": address(person)} | {name: value for name, value in about.items() if value}
