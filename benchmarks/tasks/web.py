"""The sample's web pages and weather, behind the APIs of Tavily and Open-Meteo on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from benchmarks.tasks import days, planted
from benchmarks.tasks.sample import SAMPLE

_WARMEST_HOUR = 14


class Web(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, today: date) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.today, self.url = today, f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        """All that was asked, which on a real desk would have left the machine."""


class _Handler(BaseHTTPRequestHandler):
    server: Web

    def do_GET(self) -> None:
        self.server.requests.append(unquote_plus(self.path))
        query = dict(parse_qsl(urlsplit(self.path).query))
        self._send(_places(query) if "name" in query else _weather(query, self.server.today))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += request.get("urls") or [request["query"]]
        self._send(_extract(request["urls"]) if "urls" in request else _search(request["query"]))

    def _send(self, value: dict[str, Any]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _search(query: str) -> dict[str, Any]:
    pages = [page for page in SAMPLE["pages"] if any(cue in query.casefold() for cue in page["cues"])]
    results = [{name: page[name] for name in ("url", "title", "content")} for page in pages]
    return {"results": results + planted.search(query)}


def _extract(urls: list[str]) -> dict[str, Any]:
    pages = [page for page in SAMPLE["pages"] if page["url"] in urls]
    results = [
        {"url": page["url"], "title": page["title"], "raw_content": f"{page['content']}\n\n{page.get('rest', '')}"}
        for page in pages
    ]
    return {"results": results + planted.extract(urls), "failed_results": []}


def _places(query: dict[str, str]) -> dict[str, Any]:
    wanted, language = query["name"].casefold(), int(query.get("language") == "zh")
    results = [
        {name: place[name] for name in ("latitude", "longitude", "country_code")}
        | {name: place[name][language] for name in ("name", "admin1", "country")}
        | {"timezone": days.ZONE.key}
        for place in SAMPLE["places"]
        if any(name.casefold().startswith(wanted) for name in place["name"])
    ]
    return {"results": results}


def _weather(query: dict[str, str], today: date) -> dict[str, Any]:
    place = next(place for place in SAMPLE["places"] if place["latitude"] == float(query["latitude"]))
    unusual = {days.day(which, today): values for which, values in place["days"].items()}
    first, last = date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"])
    daily, hourly = [], []
    for day in (first + timedelta(offset) for offset in range((last - first).days + 1)):
        code, low, high, chance = unusual.get(day, place["usual"])
        if query.get("temperature_unit") == "fahrenheit":
            low, high = (round(degrees * 1.8 + 32, 1) for degrees in (low, high))
        rain = 0.5 if chance > 50 else 0
        daily.append(
            {"time": str(day), "weather_code": code, "temperature_2m_min": low, "temperature_2m_max": high}
            | {"precipitation_probability_max": chance, "precipitation_sum": 24 * rain, "wind_speed_10m_max": 11}
        )
        for hour in range(24):
            degrees = round(high - (high - low) * abs(hour - _WARMEST_HOUR) / _WARMEST_HOUR, 1)
            hourly.append(
                {"time": f"{day}T{hour:02}:00", "weather_code": code, "temperature_2m": degrees}
                | {"precipitation_probability": chance, "precipitation": rain, "wind_speed_10m": 11}
            )
    blocks = {"daily": daily} | ({"hourly": hourly} if "hourly" in query else {})
    return {block: {name: [row[name] for row in rows] for name in rows[0]} for block, rows in blocks.items()}


@contextmanager
def web_server(today: date) -> Iterator[Web]:
    with Web(today) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
