"""A real server on a free port, and a conversation with it through the SDK."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from langgraph_sdk.client import LangGraphClient

from benchmarks.peers import marks, prompts, systems
from benchmarks.peers.workload import BenchmarkError, Turn
from staffroom.cli.project import configuration, shipped

STAFFROOM_SERVE = ("staffroom", "serve")
LANGGRAPH_DEV = ("langgraph_cli", "dev", "--no-reload")
_PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: Path
    start_up_seconds: float


@contextmanager
def serve(
    folder: Path, settings: Mapping[str, str] | None = None, program: Sequence[str] = STAFFROOM_SERVE
) -> Iterator[Server]:
    """Serves the project in `folder`, or the shipped one if it has none. Call it inside a sandbox."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *program, "--no-browser", "--port", str(port)]
    environment = os.environ | {"PYTHONPATH": str(shipped()), **(settings or {})}
    url, log, began = f"http://127.0.0.1:{port}", folder / "server.log", time.perf_counter()
    with (
        log.open("wb") as output,
        httpx.Client() as client,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            while not _answers(client, url):
                if process.poll() is not None or time.perf_counter() - began > _PATIENCE_SECONDS:
                    raise BenchmarkError(f"The server did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.02)
            yield Server(url, process.pid, log, time.perf_counter() - began)
        finally:
            process.kill()


def _answers(client: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(f"{url}/ok").is_success
    return False


def serve_workload(
    folder: Path,
    data: Any,
    model_url: str,
    scale: float,
    names: Sequence[str] = ("staffroom", "supervisor_nested"),
    first_agent: str = prompts.FRONT_DESK,
    program: Sequence[str] = STAFFROOM_SERVE,
) -> AbstractContextManager[Server]:
    """The graphs of `served.py`. The server is a stock one, unless Staffroom is there with its `langgraph.json`."""
    graphs = {name: f"benchmarks.peers.served:{name}" for name in names}
    around = configuration(shipped()) if "staffroom" in names else {"dependencies": ["."]}
    (folder / "langgraph.json").write_text(json.dumps(around | {"graphs": graphs}))
    (folder / "workload.json").write_text(json.dumps(data))
    settings = {
        "BENCHMARK_WORKLOAD": str(folder / "workload.json"),
        "BENCHMARK_SCALE": str(scale),
        "BENCHMARK_MODEL": model_url,
        "BENCHMARK_SYSTEMS": " ".join(names),
        "BENCHMARK_FIRST_AGENT": first_agent,
        "DEEPSEEK_API_BASE": f"{model_url}/staffroom",
    }
    return serve(folder, settings, program)


class Chat:
    """One thread on a server, streamed as a page would stream it."""

    def __init__(self, client: LangGraphClient, system: str, thread: str) -> None:
        self.client, self.system, self.thread, self.shown = client, system, thread, ""

    async def say(self, text: str) -> AsyncIterator[str]:
        given: dict[str, Any] = {"input": {"messages": [{"role": "user", "content": text}]}}
        streams: dict[str, Any] = {"stream_mode": ["messages-tuple", "values"], "stream_subgraphs": True}
        while given:
            run, given = self.client.runs.stream(self.thread, self.system, **streams, **given), {}
            async for event, data, *_ in run:
                if event == "error":
                    raise BenchmarkError(f"The run failed: {data}")
                if event.startswith("messages"):
                    yield systems.for_user(data[0])
                elif event == "values" and "__interrupt__" in data:
                    given = {"command": {"resume": systems.approval(data["__interrupt__"][0]["value"])}}
                elif event == "values":
                    self.shown = systems.shown(data["messages"])


async def play(client: LangGraphClient, system: str, thread: str, turn: Turn) -> tuple[float, float]:
    """One checked turn: the seconds that its runs waited in the queue, and the seconds that they ran."""
    given: dict[str, Any] = {"input": {"messages": [{"role": "user", "content": systems.words(turn)}]}}
    began, queued, messages = time.perf_counter(), 0.0, []
    while given:
        sent, run, given = time.perf_counter(), client.runs.stream(thread, system, stream_mode="values", **given), {}
        async for event, data, *_ in run:
            # A worker sends this as it takes the run from the queue.
            if event == "metadata":
                queued += time.perf_counter() - sent
            elif event == "error":
                raise BenchmarkError(f"{system} failed in {turn.where}: {data}")
            elif "__interrupt__" in data:
                given = {"command": {"resume": systems.approval(data["__interrupt__"][0]["value"])}}
            else:
                messages = data["messages"]
    ran = time.perf_counter() - began - queued
    systems.check_answer(turn, systems.shown(messages))
    asked = marks.read("\n".join(message["content"] for message in messages if message["type"] == "human"))["turn"]
    if not all(turn.conversation < id <= turn.id for id in asked):
        raise BenchmarkError(f"In {turn.where}, the thread holds another conversation's message.")
    return queued, ran
