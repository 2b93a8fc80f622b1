"""A stand-in for Open-Meteo's geocoding, forecast and archive that refuses what the real ones refuse."""

import threading
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

from tests.servers.loopback import http

# Name, region and country as "English/Chinese"; then country code, latitude, longitude, zone and population.
PLACES = [
    ("Beijing/北京", "Chongqing/重庆市", "China/中国", "CN", 30.7, 108.7, "Asia/Shanghai", None),
    ("Beijing/北京市", "Beijing/北京市", "China/中国", "CN", 39.9, 116.4, "Asia/Shanghai", 18_960_744),
    ("Shanghai/上海", "Shanghai/上海市", "China/中国", "CN", 31.2, 121.5, "Asia/Shanghai", 24_874_500),
    ("Paris/巴黎", "Texas/德克萨斯州", "United States/美国", "US", 33.7, -95.6, "America/Chicago", 24_782),
    ("Paris/巴黎", "Île-de-France/法兰西岛", "France/法国", "FR", 48.9, 2.3, "Europe/Paris", 2_138_551),
    ("Springfield", "Illinois", "United States", "US", 39.8, -89.6, "America/Chicago", 114_394),
    ("Springfield", "Missouri", "United States", "US", 37.2, -93.3, "America/Chicago", 169_176),
    ("Salem", "Tamil Nadu", "India", "IN", 11.7, 78.2, "Asia/Kolkata", 829_267),
    ("Salem", "Indiana", "United States", "US", 38.6, -86.1, "America/Indiana/Indianapolis", 6_217),
    ("Perth", "Western Australia", "Australia", "AU", -32.0, 115.9, "Australia/Perth", 1_896_548),
    ("Perth", "Ontario", "Canada", "CA", 44.9, -76.2, "America/Toronto", 5_930),
    ("Bathinda", "Punjab", "India", "IN", 30.2, 74.9, "Asia/Kolkata", 285_788),
    ("Bath", "England", "United Kingdom", "GB", 51.4, -2.4, "Europe/London", 94_782),
    ("London/伦敦", "England/英格兰", "United Kingdom/英国", "GB", 51.5, -0.1, "Europe/London", 8_961_989),
    ("Kiritimati", "Line Islands", "Kiribati", "KI", 1.9, -157.4, "Pacific/Kiritimati", 7_369),
    ("Pago Pago", "Eastern District", "American Samoa", "AS", -14.3, -170.7, "Pacific/Pago_Pago", 11_500),
]
HOURLY = {
    "weather_code": 61,
    "temperature_2m": 18.5,
    "apparent_temperature": 17.2,
    "relative_humidity_2m": 64,
    "wind_speed_10m": 9.4,
    "precipitation": 0.2,
    "precipitation_probability": 55,
    "uv_index": 2.1,
}
DAILY = {
    "weather_code": 61,
    "temperature_2m_min": 12.3,
    "temperature_2m_max": 21.4,
    "wind_speed_10m_max": 14.8,
    "precipitation_sum": 4.8,
    "precipitation_probability_max": 70,
    "uv_index_max": 4.5,
    "sunrise": "T06:12",
    "sunset": "T18:40",
}


@dataclass
class OpenMeteo:
    url: str = ""
    requests: list[dict] = field(default_factory=list)
    """Each has path and query."""
    daily: dict = field(default_factory=DAILY.copy)
    hourly: dict = field(default_factory=HOURLY.copy)
    """The value of each variable, the same on every day and in every hour."""
    on_request: Callable[[], object] = lambda: None
    """Runs before each reply, so a test can hold replies back."""
    _failures: list[tuple[int, str]] = field(default_factory=list)
    _slots: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(5))

    def fail(self, status, reason="Daily API request limit exceeded.", times=1):
        self._failures = [(status, reason)] * times

    def answer(self, request):
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        self.requests.append({"path": address.path, "query": query})
        if not self._slots.acquire(blocking=False):
            return request.reply(429, {"error": True, "reason": "Too many concurrent requests"})
        self.on_request()
        self._slots.release()
        if self._failures:
            status, reason = self._failures.pop()
            return request.reply(status, {"error": True, "reason": reason})
        if address.path not in ("/v1/search", "/v1/forecast", "/v1/archive"):
            return request.reply(404, {"error": True, "reason": "Not Found"})
        try:
            searching = address.path == "/v1/search"
            return request.reply(200, _search(query) if searching else self._weather(address.path, query))
        except (KeyError, ValueError) as error:
            return request.reply(400, {"error": True, "reason": str(error)})

    def _weather(self, path, query):
        today, archive = datetime.now(UTC).date(), path == "/v1/archive"
        low, high = (date(1940, 1, 1), today) if archive else (today - timedelta(93), today + timedelta(15))
        first, last = date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"])
        if not low <= first <= last <= high:
            raise ValueError(f"Parameter 'start_date' is out of allowed range from {low} to {high}")
        if archive and any(word in str(query) for word in ("probability", "uv_index")):
            raise ValueError("Cannot initialize the variable from an invalid String value")
        now = datetime.now(ZoneInfo(query["timezone"]))
        days = [str(first + timedelta(offset)) for offset in range((last - first).days + 1)]
        hours = [f"{day}T{hour:02}:00" for day in days for hour in range(24)]
        reply = {"latitude": float(query["latitude"]), "longitude": float(query["longitude"])}
        # Today's offset, whatever the dates.
        reply["utc_offset_seconds"] = int(now.utcoffset().total_seconds())
        for block, times, values in (("daily", days, self.daily), ("hourly", hours, self.hourly)):
            if block in query:
                reply[block] = {"time": times} | {
                    name: [time + values[name] if name.startswith("sun") else values[name] for time in times]
                    for name in query[block].split(",")
                }
        if "current" in query:
            values = {name: self.hourly[name] for name in query["current"].split(",")}
            reply["current"] = {"time": f"{now:%Y-%m-%dT%H:00}", "interval": 900} | values
        return reply


def _search(query):
    wanted, count = query["name"].lower(), int(query.get("count", 10))
    if not 1 <= count <= 100:
        raise ValueError("Parameter count must be between 1 and 100.")
    language = -1 if query.get("language") == "zh" else 0
    results = []
    for *names, code, latitude, longitude, zone, population in PLACES:
        name, region, country = (each.split("/")[language] for each in names)
        if name.lower().startswith(wanted) if len(wanted) > 2 else name.lower() == wanted:
            place = {"name": name, "admin1": region, "country": country, "country_code": code, "timezone": zone}
            place |= {"latitude": latitude, "longitude": longitude}
            results.append(place | ({"population": population} if population else {}))
    return {"generationtime_ms": 0.5} | ({"results": results[:count]} if results else {})


@contextmanager
def open_meteo_server():
    server = OpenMeteo()
    with http(server.answer) as server.url:
        yield server
