"""A Google event, with its exceptions, as iCalendar."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfo

from staffroom.services.calendar.extras import ATTACHED, Extras
from staffroom.services.calendar.ical import Component, Property, digest, new_calendar
from staffroom.services.calendar.times import Moment, zoned
from staffroom.services.calendar.vendors import person_line, place_and_link, time_line
from staffroom.services.calendar.zones import in_utc
from staffroom.services.vendor_api import Json

OWN_UID = "staffroomUid"
"""An event whose id we choose gets its UID from Google, so ours is kept in this private property."""
ORIGIN = "X-STAFFROOM-GOOGLE-ID"
CONFERENCE = "X-GOOGLE-CONFERENCE"
ANSWERS = {"accepted": "ACCEPTED", "declined": "DECLINED", "tentative": "TENTATIVE"}
MARKUP = re.compile(r"</?(a|b|i|u|p|br|ul|ol|li|div|span|html(-blob)?)(\s[^<>]*)?/?>|&(#?\w+);", re.I)
_NOBODY = "unknownorganizer@calendar.google.com"


def is_gone(item: Json) -> bool:
    return item.get("status") == "cancelled"


def series_of(item: Json) -> str:
    return str(item.get("recurringEventId") or item["id"])


def uid_of(item: Json) -> str:
    # A copy that is made in Google's own programs has the property too.
    own = item.get("extendedProperties", {}).get("private", {}).get(OWN_UID, "")
    return str(own if digest(own) == series_of(item) else item.get("iCalUID") or series_of(item))


def is_organizer(item: Json) -> bool:
    organizer = item.get("organizer", {})
    return bool(organizer.get("self")) or organizer.get("email", _NOBODY) == _NOBODY


@dataclass(frozen=True)
class Reader:
    """Raises ValueError, LookupError or TypeError for an event that is not as Google describes it."""

    user: str
    """Whom Google's `self` stands for. Empty in a calendar that is not the user's to change."""
    zone: str
    reminders: list[Json]
    """The calendar's defaults."""

    def calendar(self, items: list[Json]) -> Component:
        live = sorted((each for each in items if not is_gone(each)), key=lambda each: "recurringEventId" in each)
        name = (live[0].get("originalStartTime") or live[0]["start"]).get("timeZone") or self.zone
        zone = UTC if name == "UTC" else ZoneInfo(name)
        events = [self._event(each, uid_of(live[0]), zone) for each in live]
        if rules := live[0].get("recurrence"):
            events[0].add(*(Property.read(" ".join(line.split())) for line in rules))
            events[0].add(*(_line("EXDATE", each["originalStartTime"], zone) for each in items if is_gone(each)))
        return new_calendar(events)

    def _event(self, item: Json, uid: str, zone: tzinfo) -> Component:
        times = {"DTSTART": "start", "DTEND": "end", "RECURRENCE-ID": "originalStartTime"}
        event = Component("VEVENT").add(*(_line(name, item[key], zone) for name, key in times.items() if key in item))
        changed = in_utc(datetime.fromisoformat(item["updated"])) if "updated" in item else ""
        place, conference = item.get("location", ""), _conference(item)
        place, link = (place, "") if conference else place_and_link(place)
        is_free = item.get("transparency") == "transparent" or item.get("eventType") == "birthday"
        texts = {
            "UID": uid,
            ORIGIN: item["id"],
            ATTACHED: "TRUE" if item.get("attachments") else "",
            "DTSTAMP": changed,
            "LAST-MODIFIED": changed,
            "SEQUENCE": str(item.get("sequence", 0)),
            "SUMMARY": item.get("summary", ""),
            "LOCATION": place,
            "DESCRIPTION": _plain(item.get("description", "")),
            "TRANSP": "TRANSPARENT" if is_free else "OPAQUE",
            "CLASS": "PRIVATE" if item.get("visibility") in ("private", "confidential") else "",
        }
        event.add(*(Property.of_text(name, text) for name, text in texts.items() if text))
        if conference or link:
            event.add(Property(CONFERENCE if conference else "CONFERENCE;VALUE=URI;FEATURE=VIDEO", conference or link))
        reminders = item.get("reminders", {})
        # The API does not tell the defaults for all-day events.
        usual = self.reminders if reminders.get("useDefault") and "dateTime" in item["start"] else []
        Extras(alarms=sorted({each["minutes"] for each in reminders.get("overrides", usual)})).put_on(event)
        return event.add(*self._people(item))

    def _people(self, item: Json) -> list[Property]:
        guests, organizer = item.get("attendees", []), item.get("organizer", {})
        if self.user and is_organizer(item):
            # Google lists the organiser among the guests, which says something only if they do not come.
            guests = [each for each in guests if not each.get("self") or each.get("responseStatus") == "declined"]
            organizer = organizer | {"self": True}
        if is_organizer(item) and not guests:
            return []
        answers = (ANSWERS.get(each.get("responseStatus"), "NEEDS-ACTION") for each in guests)
        return [
            self._person("ORGANIZER", organizer),
            *(
                self._person("ATTENDEE", each)
                .having("PARTSTAT", answer)
                .having("ROLE", "OPT-PARTICIPANT" if each.get("optional") else "REQ-PARTICIPANT")
                .having("CUTYPE", "RESOURCE" if each.get("resource") else "")
                for each, answer in zip(guests, answers, strict=True)
            ),
        ]

    def _person(self, role: str, who: Json) -> Property:
        return person_line(role, (who.get("self") and self.user) or who.get("email"), who.get("displayName"))


def moment_of(value: Json) -> Moment:
    if "date" in value:
        return date.fromisoformat(value["date"])
    moment = datetime.fromisoformat(value["dateTime"])
    return moment if moment.tzinfo else zoned(moment, ZoneInfo(value["timeZone"]))


def _line(name: str, value: Json, zone: tzinfo) -> Property:
    moment = moment_of(value)
    return time_line(name, moment.astimezone(zone) if isinstance(moment, datetime) else moment, str(zone))


def _conference(item: Json) -> str:
    ways = item.get("conferenceData", {}).get("entryPoints", [])
    links = (each.get("uri", "") for each in ways if each.get("entryPointType") == "video")
    return "".join(next(links, item.get("hangoutLink", "")).split())


def _plain(description: str) -> str:
    if not MARKUP.search(description):
        return description
    from staffroom.services.mail.markup import from_html

    return from_html(description.replace("\n", "<br>")).strip()
