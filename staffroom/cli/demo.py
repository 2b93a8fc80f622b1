"""`staffroom demo`: the example conversations, through the real graphs and tools, on recordings and sample data."""

import asyncio
import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from staffroom.cli import project
from staffroom.demo.stage import SAMPLES, stage

NOTICE = (
    "This is a demo. The graphs and tools are real. The model's replies are model-written recordings, played at a set "
    "pace. Search results, weather, calendar and mail are sample data, in a temporary folder."
)


def run(options: Namespace) -> int:
    console = Console()
    console.print(NOTICE, style="yellow", highlight=False)
    with stage() as folder:
        if options.serve:
            return _serve(folder / "project", options)
        asyncio.run(_play(console))
    console.print("\nTo ask your own questions, run `staffroom serve` and give the page a model key.", style="yellow")
    return 0


async def _play(console: Console) -> None:
    from langgraph.checkpoint.memory import InMemorySaver

    from staffroom.terminal.screen import play_turn
    from staffroom.terminal.turn import Decision, Request

    async def approve(requests: Sequence[Request]) -> list[Decision]:
        console.print("> yes (the demo answers for you)", style="bold", highlight=False)
        return [{"type": "approve"} for _ in requests]

    graph = project.load_graph("supervisor", project.shipped()).copy({"checkpointer": InMemorySaver()})
    for number, request in enumerate(SAMPLES["requests"]):
        console.rule(style="dim")
        console.print(f"> {request}\n", style="bold", highlight=False)
        await play_turn(graph, {"configurable": {"thread_id": str(number)}}, request, approve, console)
    console.rule(style="dim")
    console.print("The demo does not wait for 07:30. This is the brief that would then wait for you.\n", style="yellow")
    await play_turn(graph, {"configurable": {"thread_id": "brief"}}, SAMPLES["brief"], approve, console)
    console.rule(style="dim")
    console.print("Suppose that you have said “Watch my inbox”, and a mail arrives.\n", style="yellow")
    await _watch(console)


async def _watch(console: Console) -> None:
    from staffroom.demo import inbox
    from staffroom.later import store, waiting
    from staffroom.terminal.prose import Prose
    from staffroom.watch.graph import build

    inbox.receive()
    await build().ainvoke({"messages": []})
    with store.transaction() as run:
        for item in waiting.items(run):
            console.print(Prose(f"**{item.title}**\n\n{item.body}"))


def _serve(folder: Path, options: Namespace) -> int:
    from staffroom.cli.serve import serve
    from staffroom.demo import inbox
    from staffroom.later import runs, store

    configuration = project.anchored(project.shipped())
    # The page offers a description's list items as things to ask.
    description = "\n".join([NOTICE, *(f"- {request}" for request in SAMPLES["requests"])])
    configuration["graphs"] = {"supervisor": configuration["graphs"]["supervisor"] | {"description": description}}
    # The server starts on these as soon as it is up, so a draft and a brief wait behind the page's bell.
    inbox.receive()
    with store.transaction() as run:
        runs.enqueue(run, runs.Request("demo", "Morning brief", SAMPLES["brief"]))
    folder.mkdir()
    (folder / "langgraph.json").write_text(json.dumps(configuration), encoding="utf-8")
    return serve(folder, options.port, not options.no_browser)
