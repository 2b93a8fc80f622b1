"""Asks a server that schedules when other people are busy (RFC 6638, section 5)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import uuid4
from xml.etree import ElementTree

from icalendar import vDuration

from staffroom.errors import ServiceError
from staffroom.services.calendar import audience
from staffroom.services.calendar.ical import Component, Property, new_calendar, parse
from staffroom.services.calendar.people import address, person
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.times import Span, zoned
from staffroom.services.calendar.zones import in_utc

_SPACES = {"c": "urn:ietf:params:xml:ns:caldav"}


def request(calendar: Source, addresses: Sequence[str], span: Span) -> bytes:
    asked = Component("VFREEBUSY").add(Property("UID", str(uuid4())), Property("DTSTAMP", in_utc(datetime.now(UTC))))
    asked.add(Property("DTSTART", in_utc(span[0])), Property("DTEND", in_utc(span[1])))
    audience.organize(calendar, asked.add(*(person("ATTENDEE", each) for each in addresses)))
    return new_calendar([asked]).add(Property("METHOD", "REQUEST")).render()


def read(answer: bytes, host: str) -> dict[str, list[Span]]:
    found = {}
    try:
        for each in ElementTree.fromstring(answer).findall("c:response", _SPACES):
            who = "".join(text for part in each.findall("c:recipient", _SPACES) for text in part.itertext()).strip()
            data = each.findtext("c:calendar-data", "", _SPACES).strip()
            if data and each.findtext("c:request-status", "", _SPACES).strip().startswith("2."):
                found[address(Property("ATTENDEE", who))] = _periods(data)
    except ElementTree.ParseError, ValueError, OverflowError:
        raise ServiceError(f"{host} gave free/busy times that cannot be read.") from None
    return found


def _periods(text: str) -> list[Span]:
    parts = [each for calendar in parse(text.encode()).children for each in calendar.children]
    if not any(each.name == "VFREEBUSY" and each.complete for each in parts):
        raise ValueError
    lines = [line for each in parts for line in each.all("FREEBUSY") if line.parameter("FBTYPE").upper() != "FREE"]
    return [
        _period(*period.strip().upper().split("/", 1)) for line in lines for period in line.value.split(",") if period
    ]


def _period(start: str, end: str = "") -> Span:
    first = zoned(datetime.fromisoformat(start), UTC)
    return first, first + vDuration.from_ical(end) if "P" in end else zoned(datetime.fromisoformat(end), UTC)
