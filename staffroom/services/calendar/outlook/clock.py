"""Graph's times, and the Windows names of their zones."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from staffroom.desk import desk
from staffroom.services.calendar.ical import Component
from staffroom.services.calendar.times import Moment, as_time, is_day, zoned
from staffroom.services.calendar.zones import Zones

_WINDOWS = {place: name for name, place in WINDOWS_TO_OLSON.items()} | {"UTC": "UTC"}


def zone_called(name: str) -> tzinfo | None:
    return UTC if name in ("UTC", "tzone://Microsoft/Utc") else Zones(Component("VCALENDAR")).find(name)


def instant(value: dict[str, str]) -> datetime:
    if not (zone := zone_called(value["timeZone"])):
        raise ValueError(f"its time zone {value['timeZone'][:60]!r} is unknown")
    return zoned(datetime.fromisoformat(value["dateTime"]), zone)


def day_of(midnight: datetime, zone: tzinfo | None) -> date:
    """An all-day event's midnight comes either as it is on the clock, or moved to UTC."""
    there = midnight.astimezone(zone) if zone and (midnight.hour or midnight.minute) else midnight
    return (there + timedelta(hours=12)).date()


def written(moment: Moment, zone: tzinfo | None = None) -> dict[str, str]:
    """On the clock of `zone`, or else its own. In UTC where Windows has no such zone, or the clock time comes twice."""
    zone = zone or as_time(moment).tzinfo or desk().zone
    there = zoned(moment, zone).astimezone(zone)
    name = windows_name(zone, there.year)
    if is_day(moment):
        return {"dateTime": as_time(moment).isoformat(), "timeZone": name or "UTC"}
    if there.fold or not name:
        there, name = there.astimezone(UTC), "UTC"
    return {"dateTime": there.replace(tzinfo=None).isoformat(timespec="seconds"), "timeZone": name}


def windows_name(zone: tzinfo, year: int) -> str:
    """Graph takes every Windows name, and only some of IANA's. Empty if no Windows zone keeps the same time."""
    if name := _WINDOWS.get(str(zone)):
        return name
    region = str(zone).partition("/")[0]
    hours = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(0, 366 * 24, 6)]
    for place in sorted(_WINDOWS, key=lambda place: not place.startswith(region)):
        other = zone_called(place)
        if other and all(hour.astimezone(zone).utcoffset() == hour.astimezone(other).utcoffset() for hour in hours):
            return _WINDOWS[place]
    return ""
