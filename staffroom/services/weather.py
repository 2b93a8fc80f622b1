"""The weather at a place: forecasts, recent days and the archive, in the place's own time."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any

from pydantic import BaseModel

from staffroom.errors import BadInput
from staffroom.services import open_meteo
from staffroom.services.dates import Day
from staffroom.services.places import Place

MAX_DAYS = 31
FIRST_DAY = date(1940, 1, 1)
_DAY = timedelta(days=1)
_AHEAD = 15 * _DAY

Reading = dict[str, Any]

_CURRENT = {
    "code": "weather_code",
    "temperature": "temperature_2m",
    "feels_like": "apparent_temperature",
    "humidity": "relative_humidity_2m",
    "wind": "wind_speed_10m",
    "precipitation": "precipitation",
}
_HOURLY = _CURRENT | {"rain_chance": "precipitation_probability", "uv": "uv_index"}
_DAILY = {
    "code": "weather_code",
    "low": "temperature_2m_min",
    "high": "temperature_2m_max",
    "wind": "wind_speed_10m_max",
    "precipitation": "precipitation_sum",
    "rain_chance": "precipitation_probability_max",
    "uv": "uv_index_max",
    "sunrise": "sunrise",
    "sunset": "sunset",
}
_NOT_ARCHIVED = ("rain_chance", "uv")


class _Reply(BaseModel, defer_build=True):
    daily: dict[str, list[Any]]
    hourly: dict[str, list[Any]] = {}
    current: Reading = {}
    utc_offset_seconds: int | None = None


@dataclass(frozen=True)
class Weather:
    """Each reading has a local `time`, and leaves out what the service does not know."""

    now: Reading
    days: list[Reading]
    hours: list[Reading]
    missing: list[date]
    """The days that were asked for and are out of range."""


def look_up(place: Place, day: Day, count: int, *, hourly: bool, fahrenheit: bool) -> Weather:
    moment = datetime.now(place.timezone)
    today = moment.date()
    # The service counts its 15 days from the date in UTC.
    horizon = min(today, moment.astimezone(UTC).date()) + _AHEAD
    start = day.resolve(today)
    if start > horizon or start + timedelta(days=count) <= FIRST_DAY:
        raise BadInput(f"{start} is out of range: there is weather from {FIRST_DAY} to {horizon}. Tell the user so.")
    wanted = [start + timedelta(days=offset) for offset in range(count)]
    first, last = max(start, FIRST_DAY), min(wanted[-1], horizon)
    archived = (today - first).days > MAX_DAYS
    query: dict[str, Any] = {"latitude": place.latitude, "longitude": place.longitude, "timezone": place.timezone}
    # The service cuts its days by today's offset, so across a clock change an hour of ours lies in the next of its.
    margin = _DAY if hourly and _offsets(first, last + _DAY, place.timezone) != {moment.utcoffset()} else timedelta()
    query |= {"start_date": max(first - margin, FIRST_DAY), "end_date": min(last + margin, horizon)}
    query["temperature_unit"] = "fahrenheit" if fahrenheit else "celsius"
    blocks = (("daily", _DAILY, True), ("hourly", _HOURLY, hourly), ("current", _CURRENT, first <= today <= last))
    for block, fields, needed in blocks:
        if needed:
            query[block] = ",".join(field for name, field in fields.items() if not (archived and name in _NOT_ARCHIVED))
    [reply] = open_meteo.get(open_meteo.address("archive" if archived else "forecast"), _Reply, query)

    def asked_for(columns: dict[str, list[Any]], fields: dict[str, str]) -> list[Reading]:
        readings = (_on_the_clock(row, reply.utc_offset_seconds, place.timezone) for row in _rows(columns, fields))
        return [reading for reading in readings if str(first) <= reading.get("time", "")[:10] <= str(last)]

    days = [reading for reading in asked_for(reply.daily, _DAILY) if "high" in reading]
    if not days:
        raise BadInput(f"Open-Meteo has no weather for {start} at that place. Tell the user so.")
    return Weather(
        now=_on_the_clock(_reading(reply.current, _CURRENT), reply.utc_offset_seconds, place.timezone),
        days=days,
        hours=[reading for reading in asked_for(reply.hourly, _HOURLY) if "temperature" in reading],
        missing=[each for each in wanted if all(reading["time"] != each.isoformat() for reading in days)],
    )


def _offsets(first: date, last: date, zone: tzinfo | None) -> set[timedelta | None]:
    return {datetime.combine(day, time(), zone).utcoffset() for day in (first, last)}


def _on_the_clock(reading: Reading, offset: int | None, zone: tzinfo | None) -> Reading:
    """The service writes all its times with one offset, whatever the clocks there showed on the day."""
    if offset is None:
        return reading
    written = timezone(timedelta(seconds=offset))
    return reading | {
        name: f"{datetime.fromisoformat(reading[name]).replace(tzinfo=written).astimezone(zone):%Y-%m-%dT%H:%M}"
        for name in ("time", "sunrise", "sunset")
        if "T" in reading.get(name, "")
    }


def _rows(columns: dict[str, list[Any]], fields: dict[str, str]) -> list[Reading]:
    return [_reading(dict(zip(columns, row, strict=True)), fields) for row in zip(*columns.values(), strict=False)]


def _reading(values: Reading, fields: dict[str, str]) -> Reading:
    return {name: values[field] for name, field in ({"time": "time"} | fields).items() if values.get(field) is not None}
