"""The weather at a place: forecasts, recent days and the archive, in the place's own time."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from staffroom.errors import BadInput
from staffroom.services import open_meteo
from staffroom.services.dates import Day
from staffroom.services.places import Place

MAX_DAYS = 31
FIRST_DAY = date(1940, 1, 1)
_AHEAD = timedelta(days=15)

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


class _Reply(BaseModel):
    daily: dict[str, list[Any]]
    hourly: dict[str, list[Any]] = {}
    current: Reading = {}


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
    query |= {"start_date": first, "end_date": last, "temperature_unit": "fahrenheit" if fahrenheit else "celsius"}
    blocks = (("daily", _DAILY, True), ("hourly", _HOURLY, hourly), ("current", _CURRENT, first <= today <= last))
    for block, fields, needed in blocks:
        if needed:
            query[block] = ",".join(field for name, field in fields.items() if not (archived and name in _NOT_ARCHIVED))
    [reply] = open_meteo.get(open_meteo.address("archive" if archived else "forecast"), _Reply, query)
    days = [reading for reading in _rows(reply.daily, _DAILY) if "high" in reading]
    if not days:
        raise BadInput(f"Open-Meteo has no weather for {start} at that place. Tell the user so.")
    return Weather(
        now=_reading(reply.current, _CURRENT),
        days=days,
        hours=[reading for reading in _rows(reply.hourly, _HOURLY) if "temperature" in reading],
        missing=[each for each in wanted if all(reading["time"] != each.isoformat() for reading in days)],
    )


def _rows(columns: dict[str, list[Any]], fields: dict[str, str]) -> list[Reading]:
    return [_reading(dict(zip(columns, row, strict=True)), fields) for row in zip(*columns.values(), strict=False)]


def _reading(values: Reading, fields: dict[str, str]) -> Reading:
    return {name: values[field] for name, field in ({"time": "time"} | fields).items() if values.get(field) is not None}
