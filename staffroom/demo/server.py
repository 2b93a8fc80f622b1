"""Stands in for DeepSeek, Tavily and Open-Meteo on loopback, so that the real clients and tools run."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from staffroom.demo import replay

# Slow enough to watch. It says nothing of a real model's speed.
_FIRST_TOKEN_SECONDS, _CHUNK_SECONDS, _CHUNK = 0.5, 0.01, 8


class _Handler(BaseHTTPRequestHandler):
    samples: dict[str, Any]

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        self._send(self._places(query) if "name" in query else self._weather(query))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" in request:
            with suppress(ConnectionError):
                self._model(request)
            return
        asked = json.dumps(request, ensure_ascii=False).lower()
        pages = [page for page in self.samples["pages"] if any(cue in asked for cue in [page["url"], *page["cues"]])]
        self._send({"results": [page | {"raw_content": page["content"]} for page in pages], "failed_results": []})

    def _places(self, query: dict[str, str]) -> dict[str, Any]:
        wanted, language = query["name"].lower(), int(query.get("language") == "zh")
        return {
            "results": [
                place | {"name": place["names"][language], "timezone": "Asia/Shanghai"}
                for place in self.samples["places"]
                if any(name.lower().startswith(wanted) for name in place["names"])
            ]
        }

    def _weather(self, query: dict[str, str]) -> dict[str, Any]:
        day, values = query["start_date"], self.samples["weather"]
        hourly = {name: [at for at in row for _ in range(6)] for name, row in values.items() if len(row) == 4}
        return {
            "daily": {name: row[-1:] for name, row in values.items()} | {"time": [day]},
            "hourly": hourly | {"time": [f"{day}T{hour:02}:00" for hour in range(24)]},
        }

    def _model(self, request: dict[str, Any]) -> None:
        recorded = replay.reply(request["messages"])
        text = recorded["content"]
        calls = [
            {"index": index, "id": f"call_{uuid4().hex}", "type": "function"}
            | {"function": {"name": call["name"], "arguments": json.dumps(call["args"])}}
            for index, call in enumerate(recorded["calls"])
        ]
        message = {"role": "assistant"} | ({"tool_calls": calls} if calls else {})
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        time.sleep(_FIRST_TOKEN_SECONDS)
        if not request.get("stream"):
            self._send({"choices": [end | {"message": message | {"content": text}}]})
            return
        self._start("text/event-stream")
        parts = [{"role": "assistant", "content": text[at : at + _CHUNK]} for at in range(0, len(text), _CHUNK)]
        for choice in [*({"index": 0, "delta": part} for part in parts), end | {"delta": message}]:
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            time.sleep(_CHUNK_SECONDS)
        self.wfile.write(b"data: [DONE]\n\n")

    def _start(self, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def _send(self, value: dict[str, Any]) -> None:
        self._start("application/json")
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def sample_server(samples: dict[str, Any]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Samples", (_Handler,), {"samples": samples})) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
