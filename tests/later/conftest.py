import json
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import time_machine
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from staffroom.later import entries, schedule, store, waiting
from staffroom.later.entries import Entry
from tests.servers.loopback import http


@pytest.fixture
def clock():
    """It stands at 10:00 on Monday 4 March 2030 in Shanghai until it is moved."""
    with time_machine.travel(datetime(2030, 3, 4, 2, tzinfo=UTC), tick=False) as traveller:
        yield traveller


@contextmanager
def phone_server():
    """Takes Apprise's json:// pushes, and refuses them while `down`."""
    phone = SimpleNamespace(pushes=[], down=False)

    def take(request):
        body = request.body()
        phone.pushes += [] if phone.down else [body["message"]]
        request.reply(500 if phone.down else 200, {})

    with http(take) as url:
        phone.url = url.replace("http://", "json://") + "/"
        yield phone


@pytest.fixture
def phone(monkeypatch):
    with phone_server() as server:
        monkeypatch.setenv("STAFFROOM_NOTIFY_URLS", server.url)
        yield server


def add(kind, text, *when):
    with store.transaction() as run:
        return entries.add(run, Entry(kind, text, schedule.read(*when) if when else None))


def add_due(kind, text, seconds_ago=0):
    start = (datetime.now(UTC) - timedelta(seconds=seconds_ago)).isoformat()
    with store.transaction() as run:
        return entries.add(run, Entry(kind, text, schedule.Schedule(start, "", "UTC")))


def until(found):
    deadline = time.monotonic() + 120
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def waits():
    with store.transaction() as run:
        return waiting.items(run)


class Served:
    """The calls that background work makes to a server, answered by a graph in this process."""

    def __init__(self, team):
        self.memory = InMemoryStore()
        self.graph = team.compile(checkpointer=InMemorySaver(), store=self.memory)
        self.threads = self.runs = self.store = self

    async def create(self, **_):
        pass

    async def wait(self, thread, graph, input, **_):
        state = await self.graph.ainvoke(input, {"configurable": {"thread_id": thread}})
        return {"messages": [json.loads(message.model_dump_json()) for message in state["messages"]]}

    async def search_items(self, namespace, **_):
        return {"items": [item.dict() for item in self.memory.search(tuple(namespace))]}
