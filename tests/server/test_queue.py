"""Our one patch to the dev server, held against the library that it patches."""

import ast
import asyncio
from importlib.metadata import distribution

import httpx
from starlette.responses import Response

from staffroom.server import queue


def source(file):
    return ast.parse(distribution("langgraph-runtime-inmem").locate_file(f"langgraph_runtime_inmem/{file}").read_text())


def named(parent, name):
    [found] = [node for node in parent.body if getattr(node, "name", "") == name]
    return found


def test_the_library_is_still_as_the_patch_expects():
    """If this fails after an upgrade, read the new `Runs.next`: mend the patch, or drop it if the wait has gone."""
    take = named(named(source("ops.py"), "Runs"), "next")
    assert ast.unparse(take.args) == "wait: bool, limit: int=1"
    assert [ast.unparse(mark) for mark in take.decorator_list] == ["staticmethod"]
    assert ast.unparse(take.body[1:3]) == (
        "now = datetime.now(UTC)\nif wait:\n    await asyncio.sleep(0.5)\nelse:\n    await asyncio.sleep(0)"
    )
    assert ast.unparse(take).count("sleep(") == 2
    loop = ast.unparse(named(source("queue.py"), "queue"))
    assert "in ops.Runs.next(wait=wait, limit=runners.qsize())" in loop and "sleep(" not in loop


async def test_an_idle_queue_sleeps_until_a_request_wakes_it(monkeypatch):
    class Runs:
        async def next(wait, limit=1):
            yield wait, limit

    async def app(scope, receive, send):
        await receive()
        await Response()(scope, receive, send)

    monkeypatch.setattr(queue, "LONGEST_PAUSE", 3600)
    pace = queue.patch(Runs)
    pace._last -= 100_000
    taking = asyncio.ensure_future(anext(Runs.next(wait=True, limit=7)))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(queue.WakeQueue(app, pace))) as client:
        await client.get("http://localhost/ok")
        assert not (await asyncio.wait([taking], timeout=0.05))[0]
        await client.post("http://localhost/runs")
    assert await asyncio.wait_for(taking, 60) == (False, 7)
