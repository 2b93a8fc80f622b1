"""Runs the systems side by side. Each has a process of its own and holds one conversation at a time."""

import asyncio
import gc
import multiprocessing
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from statistics import geometric_mean
from typing import Any

from benchmarks.peers import prompts, systems
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import Meter, model_server
from benchmarks.peers.stand_ins import StandIns
from benchmarks.peers.workload import BenchmarkError, Workload
from graphs.supervisor import team


@dataclass(frozen=True)
class Race:
    data: Any
    """The workload file's JSON."""
    model: str
    scale: float
    first_agent: str = prompts.FRONT_DESK

    def run(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        workload = Workload(self.data)
        latency = workload.latency(self.model, self.scale)
        # A fork server imports the libraries once for all.
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        context.set_forkserver_preload([__name__])
        with sandbox(), model_server(workload, team) as server, ExitStack() as stack:
            pipes = {}
            for name in names:
                pipes[name], theirs = context.Pipe()
                process = context.Process(target=self._work, args=(name, server.url, theirs))
                process.start()
                theirs.close()
                stack.callback(process.join)
                stack.callback(process.kill)
            for name in names:
                _hear(name, pipes[name])
            server.latency = latency
            server.meters.clear()
            for pipe in pipes.values():
                pipe.send("go")
            return {name: _hear(name, pipes[name]) | _spent(server.meters[name]) for name in names}

    def _work(self, system: str, url: str, pipe: Connection) -> None:
        def warmed_up() -> None:
            gc.collect()
            pipe.send({})
            pipe.recv()

        try:
            with sandbox():
                pipe.send(asyncio.run(self.measure(system, url, warmed_up)))
        except Exception as error:  # The parent has to hear of it, whichever library raised it.
            pipe.send(str(error) if isinstance(error, BenchmarkError) else repr(error))

    async def measure(self, system: str, url: str, warmed_up: Callable[[], None]) -> dict[str, float]:
        workload = Workload(self.data)
        with StandIns(workload).installed(team) as tools:
            new_chat = systems.start(system, team, url, self.first_agent)
            await systems.play(new_chat(), workload.warm_up[0], tools.ran)
            warmed_up()
            tools.scale, timings, began = self.scale, [], time.process_time()
            for turns in workload.conversations:
                chat = new_chat()
                timings.append([await systems.play(chat, turn, tools.ran) for turn in turns])
        return {
            "seconds": geometric_mean(sum(turn.seconds for turn in turns) for turns in timings),
            "first_token_seconds": geometric_mean(turn.first_token for turns in timings for turn in turns),
            "cpu_seconds": time.process_time() - began,
        }


def _hear(system: str, pipe: Connection) -> dict[str, float]:
    try:
        heard = pipe.recv()
    except EOFError:
        heard = "its process ended early."
    if isinstance(heard, str):
        raise BenchmarkError(f"{system} failed: {heard}")
    return {name: round(value, 4) for name, value in heard.items()}


def _spent(meter: Meter) -> dict[str, float]:
    return {
        "model_calls": len(meter.calls),
        "cost": sum(call.cost for call in meter.calls),
        "input_tokens": sum(call.sent for call in meter.calls),
        "cached_tokens": sum(call.hit for call in meter.calls),
        "output_tokens": sum(call.output for call in meter.calls),
    }
