"""Fifty conversations at once on one `staffroom serve`, for 2,000 turns: python -m benchmarks.load"""

import asyncio
import subprocess
import time
from statistics import median, quantiles

import httpx
from langgraph_sdk import get_client
from langgraph_sdk.client import LangGraphClient

from benchmarks.peers import report, serving, workload
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import model_server
from benchmarks.peers.workload import BenchmarkError, Turn, Workload
from benchmarks.shipped import team
from staffroom.engine.memory import summary

CONVERSATIONS, TURNS = 50, 2 * summary.MAX_TURNS
MEMORY_EVERY = 250
# The dev server holds each thread's state in memory, and a thread grows until it is first summarised.
FILLED = CONVERSATIONS * summary.MAX_TURNS
MOST_GROWTH = 1.1
LONGEST_STALL = 1.0


class Load:
    def __init__(self, server: serving.Server) -> None:
        self.server = server
        self.seconds: list[float] = []
        self.pings: list[float] = []
        self.megabytes: dict[int, float] = {}
        self.failures: list[str] = []

    async def run(self, work: Workload) -> None:
        async with get_client(url=self.server.url, api_key=None) as client:
            thread = (await client.threads.create())["thread_id"]
            await serving.play(client, "staffroom", thread, work.warm_up[0])
            pinging = asyncio.create_task(self._ping())
            await asyncio.gather(*(self._converse(client, turns) for turns in work.conversations))
            if pinging.done():
                self.failures.append(f"The server stopped answering: {pinging.exception()!r}")
            pinging.cancel()

    async def _converse(self, client: LangGraphClient, turns: list[Turn]) -> None:
        thread = (await client.threads.create())["thread_id"]
        for turn in turns:
            began = time.perf_counter()
            try:
                await serving.play(client, "staffroom", thread, turn)
            except (BenchmarkError, httpx.HTTPError) as error:
                self.failures.append(repr(error))
            self.seconds.append(time.perf_counter() - began)
            if (done := len(self.seconds)) % MEMORY_EVERY == 0:
                self.megabytes[done] = await asyncio.to_thread(_megabytes, self.server.pid)

    async def _ping(self) -> None:
        """The graphs and the API share one event loop, so whatever holds it up delays this."""
        async with httpx.AsyncClient(timeout=60) as client:
            while True:
                began = time.perf_counter()
                (await client.get(f"{self.server.url}/ok")).raise_for_status()
                self.pings.append(time.perf_counter() - began)
                await asyncio.sleep(0.05)


def main() -> list[str]:
    data = workload.repeated(CONVERSATIONS, TURNS)
    work = Workload(data)
    with (
        sandbox() as folder,
        model_server(work, team) as model,
        serving.serve_workload(folder, data, model.url, scale=1) as server,
    ):
        model.latency = work.latency("flash", 1)
        load = Load(server)
        asyncio.run(load.run(work))
        # The dev server raises at any blocking call on its loop, and this finds one that was caught.
        blocking = server.log.read_text().count("Blocking call to")
    rows: list[list[object]] = [
        [f"turns, in {CONVERSATIONS} conversations at once", f"{len(load.seconds):,}"],
        ["failed or mixed", len(load.failures)],
        ["seconds a turn: median, 95th percentile", _spread(load.seconds, 1, ".1f")],
        ["blocking calls on the event loop", blocking],
        ["ms to answer `/ok`: median, 95th percentile", _spread(load.pings, 1000, ".0f")],
        ["ms to answer `/ok`: longest", f"{max(load.pings) * 1000:.0f}"],
    ]
    rows += [[f"server memory after {turns:,} turns, MB", f"{size:.0f}"] for turns, size in load.megabytes.items()]
    print(report.table(["under load", "measured"], rows))
    growth = max(size for turns, size in load.megabytes.items() if turns > FILLED) / load.megabytes[FILLED]
    checks = {
        "A call blocked the event loop.": blocking,
        f"The server stalled for over {LONGEST_STALL:g} s.": max(load.pings) > LONGEST_STALL,
        f"Memory grew {growth:.2f}x after turn {FILLED}; the limit is {MOST_GROWTH}x.": growth > MOST_GROWTH,
    }
    return load.failures[:5] + [failure for failure, failed in checks.items() if failed]


def _megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def _spread(values: list[float], unit: int, form: str) -> str:
    return f"{median(values) * unit:{form}}, {quantiles(values, n=20)[-1] * unit:{form}}"


if __name__ == "__main__":
    report.conclude(main)
