"""Runs the systems side by side. Each has a process of its own and holds one conversation at a time."""

import asyncio
import gc
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from statistics import geometric_mean
from typing import Any

from langgraph_sdk import get_client

from benchmarks.peers import prompts, serving, systems
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import model_server
from benchmarks.peers.stand_ins import StandIns
from benchmarks.peers.workload import BenchmarkError, Latency, Turn, Workload
from benchmarks.shipped import team

# A system computes for about a quarter of this in each model call, so the cores stay mostly idle.
_WAIT_FOR_EACH_SYSTEM = 0.08


@dataclass(frozen=True)
class Race:
    data: Any
    """The workload file's JSON."""
    model: str
    scale: float
    first_agent: str = prompts.FRONT_DESK
    forgetful: bool = False

    def run(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        workload = Workload(self.data)
        latency = workload.latency(self.model, self.scale)
        # Forking saves importing the libraries again. It comes before the server's thread exists.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with sandbox(), ExitStack() as stack:
            pipes = {}
            for name in names:
                pipes[name], theirs = context.Pipe()
                process = context.Process(target=self._work, args=(name, theirs))
                process.start()
                theirs.close()
                stack.callback(process.join)
                stack.callback(process.kill)
            server = stack.enter_context(model_server(workload, team, self.forgetful))
            with ThreadPoolExecutor(len(names)) as pool:
                list(pool.map(lambda name: _ask(name, pipes[name], server.url), names))
            server.latency = latency
            server.meters.clear()
            with ThreadPoolExecutor(_at_once(latency)) as pool:
                timings = pool.map(lambda name: _ask(name, pipes[name], "go"), names)
            return {name: found | server.meters[name].totals() for name, found in zip(names, timings, strict=True)}

    def run_through_sdk(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        """Each system has a `langgraph dev` of its own: a stock one, or for Staffroom one with its `langgraph.json`."""
        workload = Workload(self.data)
        latency = workload.latency(self.model, self.scale)
        with sandbox() as folder, model_server(workload, team, self.forgetful) as server, ExitStack() as stack:
            urls = {}
            for name in names:
                (folder / name).mkdir()
                how = self.scale, [name], self.first_agent, serving.LANGGRAPH_DEV
                urls[name] = stack.enter_context(serving.serve_workload(folder / name, self.data, server.url, *how)).url

            def play(conversations: Sequence[Sequence[Turn]], at_once: int) -> list[dict[str, float]]:
                with ThreadPoolExecutor(at_once) as pool:
                    return list(pool.map(lambda name: asyncio.run(_converse(name, urls[name], conversations)), names))

            play([workload.warm_up], len(names))
            server.latency = latency
            server.meters.clear()
            # Each system is now two processes: its server and its client.
            timings = play(workload.conversations, max(1, _at_once(latency) // 2))
            return {name: found | server.meters[name].totals() for name, found in zip(names, timings, strict=True)}

    def _work(self, system: str, pipe: Connection) -> None:
        def warmed_up() -> None:
            gc.collect()
            pipe.send({})
            pipe.recv()

        try:
            with sandbox():
                pipe.send(asyncio.run(self._measure(system, pipe.recv(), warmed_up)))
        except Exception as error:  # The parent has to hear of it, whichever library raised it.
            pipe.send(str(error) if isinstance(error, BenchmarkError) else repr(error))

    async def _measure(self, system: str, url: str, warmed_up: Callable[[], None]) -> dict[str, float]:
        workload = Workload(self.data)
        with StandIns(workload).installed(team) as tools:
            new_chat = systems.start(system, team, url, self.first_agent)
            await systems.play(new_chat(), workload.warm_up[0], tools.ran)
            warmed_up()
            tools.scale, timings, began = self.scale, [], time.process_time()
            for turns in workload.conversations:
                chat = new_chat()
                timings.append([await systems.play(chat, turn, tools.ran) for turn in turns])
        return _means(timings) | {"cpu_seconds": time.process_time() - began}


async def _converse(system: str, url: str, conversations: Sequence[Sequence[Turn]]) -> dict[str, float]:
    timings = []
    async with get_client(url=url, api_key=None) as client:
        for turns in conversations:
            chat = serving.Chat(client, system, (await client.threads.create())["thread_id"])
            try:
                timings.append([await systems.play(chat, turn, None) for turn in turns])
            except BenchmarkError as error:
                raise BenchmarkError(f"{system} failed: {error}") from None
    return {name: round(value, 4) for name, value in _means(timings).items()}


def _means(timings: Sequence[Sequence[systems.Timing]]) -> dict[str, float]:
    return {
        "seconds": geometric_mean(sum(turn.seconds for turn in turns) for turns in timings),
        "first_token_seconds": geometric_mean(turn.first_token for turns in timings for turn in turns),
    }


def _at_once(latency: Latency) -> int:
    """The shorter the waits, the fewer systems run together, so that none is timed waiting for a core."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, int(cores * latency.first_token_s / _WAIT_FOR_EACH_SYSTEM))


def _ask(system: str, pipe: Connection, word: str) -> dict[str, float]:
    try:
        pipe.send(word)
        heard = pipe.recv()
    except EOFError, ConnectionError:
        heard = "its process ended early."
    if isinstance(heard, str):
        raise BenchmarkError(f"{system} failed: {heard}")
    return {name: round(value, 4) for name, value in heard.items()}
