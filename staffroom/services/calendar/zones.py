"""Reads and writes a calendar's times in its own zones.

icalendar keeps one table of zones for the whole process, so two files that give one name different rules
(Outlook's "Customized Time Zone") would share the first. Here each calendar has its own.
"""

import re
from datetime import UTC, date, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

from icalendar import Component as Parsed
from icalendar import Timezone
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from staffroom.services.calendar.ical import Component, Property, parse
from staffroom.services.calendar.times import Moment, bounded, is_day, zoned

_OBSERVANCE = ("DTSTART", "TZOFFSETFROM", "TZOFFSETTO", "RRULE", "RDATE")


class Zones:
    def __init__(self, calendar: Component) -> None:
        self.defined = {zone.text("TZID"): zone for zone in calendar.children if zone.name == "VTIMEZONE"}
        self.default = _known(calendar.text("X-WR-TIMEZONE"))

    def is_standard(self, name: str) -> bool:
        """A place's name says more than the rules that came with it, which age. A bare "EST" does not."""
        return bool(_known(name)) and ("/" in name or name in WINDOWS_TO_OLSON or name not in self.defined)

    def find(self, name: str) -> tzinfo | None:
        if self.is_standard(name):
            return _known(name)
        return _custom(self.defined[name].render()) if name in self.defined else None

    def of(self, line: Property) -> tzinfo | None:
        if line.value.upper().endswith("Z"):
            return self.default or UTC
        return self.find(name) if (name := zone_name(line)) else self.default

    def read(self, line: Property, value: str | None = None) -> Moment:
        """The line's time, or the one of its several times that is given."""
        value = (line.value if value is None else value).strip().upper()
        try:
            if len(value) <= 10 or (line.parameter("VALUE").upper() == "DATE" and value[8:15] == "T000000"):
                return date.fromisoformat(value.partition("T")[0].rstrip("Z"))
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f"{value[:40]!r} is not a date or a time") from None
        if moment.tzinfo:
            return moment.astimezone(self.default or UTC)
        return moment.replace(tzinfo=self.of(line))

    def write(self, name: str, moment: Moment, like: Property, user: tzinfo) -> Property:
        """A line in the zone and form of `like`. A time without a zone is taken to be in that zone already."""
        if not isinstance(moment, datetime):
            return Property(f"{name};VALUE=DATE", f"{moment:%Y%m%d}")
        zone = self.of(like) or user
        moment = zoned(bounded(moment), zone).astimezone(zone)
        # The second of two equal clock times in autumn can be written only in UTC.
        if moment.fold or like.value.upper().endswith("Z") or is_day(self.read(like)):
            return Property(name, in_utc(moment))
        return Property(name, f"{moment:%Y%m%dT%H%M%S}").having("TZID", zone_name(like))


def zone_name(line: Property) -> str:
    return line.parameter("TZID").replace("\\", "")


def in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"


@cache
def definition(zone: ZoneInfo, first_year: int, last_year: int) -> Component:
    rules = Timezone.from_tzinfo(zone, first_date=date(first_year, 1, 1), last_date=date(last_year, 12, 31))
    return parse(b"BEGIN:VCALENDAR\r\n" + rules.to_ical()).children[0].children[0]


@lru_cache(1000)
def _known(name: str) -> ZoneInfo | None:
    # Thunderbird and Evolution put their own prefix before the name: /mozilla.org/20050126_1/Europe/Paris.
    parts = WINDOWS_TO_OLSON.get(name, name).split("/")[-3:]
    for skipped in range(len(parts)):
        try:
            return ZoneInfo("/".join(parts[skipped:]))
        except KeyError, ValueError, OSError:
            continue
    return None


@lru_cache(100)
def _custom(text: bytes) -> tzinfo | None:
    zone = Timezone()
    zone.add("TZID", "Custom")
    try:
        for part in parse(b"BEGIN:VCALENDAR\r\n" + text).children[0].children[0].children:
            rules = " ".join(rule.value.upper() for rule in part.all("RRULE"))
            if re.search(r"FREQ=(?!YEARLY)|BY(HOUR|MINUTE|SECOND)=\d+,", rules):
                return None
            lines = [each for name in _OBSERVANCE for each in part.all(name)]
            zone.add_component(Parsed.from_ical(Component(part.name).add(*lines).render()))
        found = zone.to_tz(lookup_tzid=False)
        # dateutil finds a fault in a rule only when it first uses it.
        datetime(2100, 1, 1, tzinfo=found).utcoffset()
        return found
    except ValueError, TypeError, IndexError:
        return None
