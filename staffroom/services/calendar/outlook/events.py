"""A Graph event, with its exceptions, as iCalendar."""

import re
from datetime import UTC, date, datetime, tzinfo
from typing import Any

from staffroom.desk import desk
from staffroom.services.calendar.extras import ATTACHED, Extras
from staffroom.services.calendar.ical import Component, Property, new_calendar
from staffroom.services.calendar.outlook.clock import day_of, instant, zone_called
from staffroom.services.calendar.outlook.recurrence import as_rule
from staffroom.services.calendar.times import Moment
from staffroom.services.calendar.vendors import person_line, place_and_link, time_line
from staffroom.services.calendar.zones import in_utc

Item = dict[str, Any]

IDENTITY = "id,iCalUId,transactionId,isOrganizer,changeKey,type"
CONTENT = (
    f"{IDENTITY},subject,body,start,end,isAllDay,originalStart,originalStartTimeZone,recurrence,location,organizer,"
    "attendees,responseStatus,showAs,sensitivity,isCancelled,isReminderOn,reminderMinutesBeforeStart,onlineMeeting,"
    "lastModifiedDateTime,hasAttachments"
)
OWN_UID = "staffroom:"
"""Outlook gives a new event a UID of its own, so ours is kept in the transactionId, after this."""
ORIGIN = "X-STAFFROOM-OUTLOOK-ID"
TEAMS = "X-MICROSOFT-SKYPETEAMSMEETINGURL"
JOINING = re.compile(r"_{20,}.*?[^_\s].*_{20,}", re.DOTALL)
"""How to join an online meeting. Outlook writes it into the body, between two rules."""
FREE = ("free", "workingElsewhere")
ANSWERS = {"accepted": "ACCEPTED", "declined": "DECLINED", "tentativelyAccepted": "TENTATIVE"}
_FOREIGN_UID = b"vCal-Uid\x01\x00\x00\x00".hex()


def uid_of(item: Item) -> str:
    own = item.get("transactionId") or ""
    return own.removeprefix(OWN_UID) if own.startswith(OWN_UID) and item.get("isOrganizer") else mailed_uid(item)


def mailed_uid(item: Item) -> str:
    """The UID in mail about it. Outlook wraps one from another program in its own form (MS-OXCICAL 2.1.3.1.1.20.26)."""
    uid: str = item.get("iCalUId") or item["id"]
    if wrapped := re.fullmatch(f"[0-9a-f]{{80}}{_FOREIGN_UID}((?:[0-9a-f]{{2}})+)", uid.lower()):
        return bytes.fromhex(wrapped[1]).rstrip(b"\0").decode(errors="replace")
    return uid


class Reader:
    """Raises ValueError, LookupError or TypeError for an event that is not as Graph describes it."""

    def __init__(self, item: Item, user: str, addresses: frozenset[str]) -> None:
        self._item, self._user, self._addresses = item, user, addresses
        repeats = item.get("recurrence")
        names = [repeats and repeats["range"].get("recurrenceTimeZone"), item.get("originalStartTimeZone")]
        self._name = next((name for name in names if name and zone_called(name)), "")
        self._zone: tzinfo = zone_called(self._name) or UTC
        if repeats and not self._name:
            # A zone that is not known is shown as the user's, with a doubt.
            self._name, self._zone = "Customized Time Zone", desk().zone

    def calendar(self) -> Component:
        item, master = self._item, self._event(self._item)
        if item.get("recurrence"):
            master.add(Property("RRULE", as_rule(item["recurrence"], None if item["isAllDay"] else self._zone)))
        start = self._moment(item, "start")
        for occurrence in sorted(item.get("cancelledOccurrences") or []):
            day = date.fromisoformat(occurrence.rpartition(".")[2])
            slot = datetime.combine(day, start.timetz()) if isinstance(start, datetime) else day
            master.add(self._line("EXDATE", slot))
        exceptions = [
            self._event(each).add(self._line("RECURRENCE-ID", self.original_start(each)))
            for each in sorted(item.get("exceptionOccurrences") or [], key=lambda each: each["originalStart"])
        ]
        return new_calendar([master, *exceptions])

    def original_start(self, occurrence: Item) -> Moment:
        moment = datetime.fromisoformat(occurrence["originalStart"])
        return day_of(moment, self._zone) if self._item["isAllDay"] else moment.astimezone(self._zone)

    def _moment(self, item: Item, name: str) -> Moment:
        moment = instant(item[name])
        return day_of(moment, self._zone) if item["isAllDay"] else moment.astimezone(self._zone)

    def _line(self, name: str, moment: Moment) -> Property:
        return time_line(name, moment, self._name)

    def _event(self, item: Item) -> Component:
        event = Component("VEVENT")
        event.add(self._line("DTSTART", self._moment(item, "start")), self._line("DTEND", self._moment(item, "end")))
        changed = in_utc(datetime.fromisoformat(item["lastModifiedDateTime"]))
        notes, teams = (item.get("body") or {}).get("content") or "", (item.get("onlineMeeting") or {}).get("joinUrl")
        place = (item.get("location") or {}).get("displayName") or ""
        place, link = (place, "") if teams else place_and_link(place)
        texts = {
            "UID": uid_of(self._item),
            ORIGIN: self._item["id"],
            ATTACHED: "TRUE" if item.get("hasAttachments") else "",
            "DTSTAMP": changed,
            "LAST-MODIFIED": changed,
            "SUMMARY": item.get("subject") or "",
            "LOCATION": place,
            "DESCRIPTION": (JOINING.sub("", notes) if teams else notes).strip(),
            "TRANSP": "TRANSPARENT" if item.get("showAs") in FREE else "OPAQUE",
            "CLASS": {"private": "PRIVATE", "confidential": "CONFIDENTIAL"}.get(item.get("sensitivity", ""), ""),
            "STATUS": "CANCELLED" if item.get("isCancelled") else "",
        }
        event.add(*(Property.of_text(name, text) for name, text in texts.items() if text))
        if teams:
            event.add(Property(TEAMS, "".join(teams.split())))
        elif link:
            event.add(Property("CONFERENCE;VALUE=URI;FEATURE=VIDEO", link))
        Extras(alarms=[max(0, item["reminderMinutesBeforeStart"])] if item.get("isReminderOn") else []).put_on(event)
        return event.add(*self._people(item))

    def _people(self, item: Item) -> list[Property]:
        guests = [each for each in item.get("attendees") or [] if each.get("emailAddress")]
        organizer = (item.get("organizer") or {}).get("emailAddress") or {}
        if self._item.get("isOrganizer"):
            # A personal account's organiser is often a made-up address at outlook.com.
            guests = [each for each in guests if each["emailAddress"].get("address") != organizer.get("address")]
            return [_person("ORGANIZER", organizer | {"address": self._user}), *map(_guest, guests)] if guests else []
        # The user's answer is kept apart, and someone invited through a list is not among the attendees.
        own = [each for each in guests if (each["emailAddress"].get("address") or "").lower() in self._addresses]
        user = next(iter(own), {"emailAddress": {"address": self._user}}) | {"status": item.get("responseStatus")}
        return [_person("ORGANIZER", organizer), *(_guest(each) for each in guests if each not in own), _guest(user)]


def _person(role: str, who: Item) -> Property:
    return person_line(role, who.get("address"), who.get("name"))


def _guest(attendee: Item) -> Property:
    kind, answer = attendee.get("type"), (attendee.get("status") or {}).get("response", "")
    line = _person("ATTENDEE", attendee["emailAddress"]).having("PARTSTAT", ANSWERS.get(answer, "NEEDS-ACTION"))
    line = line.having("ROLE", "OPT-PARTICIPANT" if kind == "optional" else "REQ-PARTICIPANT")
    return line.having("CUTYPE", "RESOURCE" if kind == "resource" else "")
