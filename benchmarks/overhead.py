"""A turn's own time with an instant model and instant tools: python -m benchmarks.overhead"""

import asyncio
from collections import defaultdict
from statistics import mean, median

from langgraph_sdk import get_client

from benchmarks.peers import report, serving, systems, workload
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import model_server
from benchmarks.peers.stand_ins import StandIns
from benchmarks.peers.workload import Workload
from benchmarks.shipped import team

OURS, THEIRS = PAIR = ("staffroom", "supervisor_nested")
IN_PROCESS, SDK, QUEUE = "in process", "through the SDK, once running", "waiting in the dev server's queue"
PASSES = 3

# For each way of running and each system, every turn's seconds in the order played.
Samples = dict[tuple[str, str], list[float]]


async def in_process(work: Workload, url: str, samples: Samples) -> None:
    with StandIns(work).installed(team) as tools:
        new_chat = {system: systems.start(system, team, url) for system in PAIR}
        # The two take turns, so that a busy moment on the machine falls on both.
        for turns in [work.warm_up, *work.conversations]:
            for system in PAIR:
                chat = new_chat[system]()
                tools.ran.clear()
                timings = [await systems.play(chat, turn, tools.ran) for turn in turns]
                if turns is not work.warm_up:
                    samples[IN_PROCESS, system] += [timing.seconds for timing in timings]


async def through_sdk(work: Workload, url: str, samples: Samples) -> None:
    async with get_client(url=url, api_key=None) as client:
        for turns in [work.warm_up, *work.conversations]:
            for system in PAIR:
                thread = (await client.threads.create())["thread_id"]
                timings = [await serving.play(client, system, thread, turn) for turn in turns]
                if turns is not work.warm_up:
                    samples[QUEUE, system] += [queued for queued, _ in timings]
                    samples[SDK, system] += [ran for _, ran in timings]


def typical(seconds: list[float]) -> float:
    """The mean over the workload's turns of each turn's median pass."""
    turns = len(seconds) // PASSES
    return mean(median(seconds[place::turns]) for place in range(turns))


def main() -> list[str]:
    data = workload.load()
    data["conversations"] *= PASSES
    work = Workload(data)
    samples: Samples = defaultdict(list)
    with sandbox() as folder, model_server(work, team) as model:
        asyncio.run(in_process(work, model.url, samples))
        with serving.serve_workload(folder, data, model.url, scale=0) as server:
            asyncio.run(through_sdk(work, server.url, samples))
    found = {key: typical(seconds) for key, seconds in samples.items()}
    rows = [[way, *(f"{found[way, system] * 1000:.0f}" for system in PAIR)] for way in (IN_PROCESS, SDK, QUEUE)]
    print(report.table(["ms a turn", *(f"`{system}`" for system in PAIR)], rows))
    slower = [way for way in (IN_PROCESS, SDK) if found[way, OURS] > found[way, THEIRS]]
    return [f"Staffroom takes longer than {THEIRS} {way}." for way in slower]


if __name__ == "__main__":
    report.conclude(main)
