"""The ideal model behind a chat completions API on loopback, with the workload's latency and a meter."""

import itertools
import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from uuid import uuid4

from benchmarks.peers import marks
from benchmarks.peers.ideal import IdealModel, Reply, text_of
from benchmarks.peers.workload import BenchmarkError, Latency, Workload
from staffroom import Team

INSTANT = Latency(first_token_s=0, tokens_per_s=float("inf"))
_HIT, _MISS, _OUTPUT = 1, 50, 200
_CHUNK = 10 * marks.BYTES_PER_TOKEN
# Far more than any system needs for a step or a tool call. It ends a system that goes round in circles.
_MOST_CALLS_EACH = 12


@dataclass(frozen=True)
class Usage:
    role: str
    sent: int
    hit: int
    output: int

    @property
    def cost(self) -> int:
        return self.hit * _HIT + (self.sent - self.hit) * _MISS + self.output * _OUTPUT


class Meter:
    """One system's calls and its prefix cache, which matches whole messages and keeps replies too."""

    def __init__(self) -> None:
        self.calls: list[Usage] = []
        self.by_turn: Counter[int] = Counter()
        self._openings: set[str] = set()
        self._prefixes: set[int] = set()

    def charge(self, role: str, turn: int, request: dict[str, Any], answer: dict[str, Any]) -> Usage:
        first, *rest = map(_as_read, request["messages"])
        tools = json.dumps([tool["function"] for tool in request.get("tools") or []], ensure_ascii=False)
        self._openings.add(first + tools)
        prefix = sent = hit = 0
        for part in [first + tools, *rest]:
            prefix, sent = hash((prefix, part)), sent + marks.tokens(part)
            hit = sent if prefix in self._prefixes else hit
            self._prefixes.add(prefix)
        self._prefixes.add(hash((prefix, _as_read(answer))))
        self.calls.append(Usage(role, sent, hit, marks.tokens(_body(answer))))
        self.by_turn[turn] += 1
        return self.calls[-1]

    def totals(self) -> dict[str, float]:
        """`warm_cost` is the cost had every system prompt, with its tools, been in the cache from the start."""
        cost = sum(call.cost for call in self.calls)
        return {
            "model_calls": len(self.calls),
            "cost": cost,
            "warm_cost": cost - (_MISS - _HIT) * sum(map(marks.tokens, self._openings)),
            "input_tokens": sum(call.sent for call in self.calls),
            "cached_tokens": sum(call.hit for call in self.calls),
            "output_tokens": sum(call.output for call in self.calls),
        }


def _body(message: dict[str, Any]) -> str:
    functions = [call["function"] for call in message.get("tool_calls") or []]
    calls = (each["name"] + json.dumps(json.loads(each["arguments"]), ensure_ascii=False) for each in functions)
    return text_of(message) + "".join(calls)


def _as_read(message: dict[str, Any]) -> str:
    return f"<{message['role']}>{_body(message)}"


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, workload: Workload, team: Team, forgetful: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.latency = IdealModel(workload, team, forgetful), INSTANT
        self.url = f"http://127.0.0.1:{self.server_port}"
        """A system's base address is this, a slash and its name."""
        self.meters: dict[str, Meter] = defaultdict(Meter)
        self.faults: list[str] = []
        self._lock = threading.Lock()

    def answer(self, system: str, request: dict[str, Any]) -> tuple[dict[str, Any], Usage]:
        role, turn, reply = self.model.reply(system, request["messages"])
        offered = {tool["function"]["name"] for tool in request.get("tools") or []}
        if missing := {name for name, _ in reply.calls} - offered:
            raise BenchmarkError(f"{role} was not offered {min(missing)}.")
        message = _message(reply)
        with self._lock:
            meter = self.meters[system]
            if meter.by_turn[turn.id] > _MOST_CALLS_EACH * sum(1 + len(step.calls) for step in turn.steps):
                raise BenchmarkError(f"{role} goes round in circles in {turn.where}.")
            return message, meter.charge(role, turn.id, request, message)


def _message(reply: Reply) -> dict[str, Any]:
    functions = [{"name": name, "arguments": json.dumps(args)} for name, args in reply.calls]
    calls = [{"id": uuid4().hex, "type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    text = message["content"]
    for at in range(0, len(text), _CHUNK):
        yield {"role": "assistant", "content": text[at : at + _CHUNK]}
    for index, call in enumerate(message.get("tool_calls", [])):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        for at in range(0, len(arguments), _CHUNK):
            piece = {"arguments": arguments[at : at + _CHUNK]}
            part = {"function": piece} if at else call | {"function": piece | {"name": name}}
            yield {"role": "assistant", "tool_calls": [part | {"index": index}]}


def _size(delta: dict[str, Any]) -> int:
    return len(delta.get("content") or "".join(delta["tool_calls"][0]["function"].values()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        # Waits count from here, so the time that this server takes to think is inside the modelled latency.
        first = time.monotonic() + self.server.latency.first_token_s
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system = self.path.split("/")[1]
        try:
            message, usage = self.server.answer(system, request)
        except BenchmarkError as error:
            self.server.faults.append(f"{system}: {error}")
            return self._whole(400, {"error": {"message": str(error)}})
        writing = usage.output / self.server.latency.tokens_per_s
        head = {"id": uuid4().hex, "created": 0, "model": request["model"]}
        counts = {"prompt_tokens": usage.sent, "completion_tokens": usage.output}
        tail = head | {"usage": counts | {"total_tokens": usage.sent + usage.output}}
        finish = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if not request.get("stream"):
            _wait_until(first + writing)
            return self._whole(200, tail | {"object": "chat.completion", "choices": [finish | {"message": message}]})
        deltas, kind = list(_deltas(message)), {"object": "chat.completion.chunk"}
        chunks = [head | kind | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append(tail | kind | {"choices": [finish | {"delta": {}}]})
        events = [f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks]
        events[-1] += b"data: [DONE]\n\n"
        self._start(200, "text/event-stream", sum(map(len, events)))
        # A piece goes out once its last token is written, so no call can be acted on before it is due.
        written = list(itertools.accumulate([*map(_size, deltas), 0]))
        for size, event in zip(written, events, strict=True):
            _wait_until(first + writing * size / max(1, written[-1]))
            self.wfile.write(event)

    def _whole(self, status: int, value: dict[str, Any]) -> None:
        data = json.dumps(value).encode()
        self._start(status, "application/json", len(data))
        self.wfile.write(data)

    def _start(self, status: int, kind: str, length: int) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _wait_until(moment: float) -> None:
    if (left := moment - time.monotonic()) > 0:
        time.sleep(left)


@contextmanager
def model_server(workload: Workload, team: Team, forgetful: bool = False) -> Iterator[ModelServer]:
    """It answers at once until it is given a `latency`."""
    with ModelServer(workload, team, forgetful) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
    if server.faults:
        raise BenchmarkError(server.faults[0])
