"""What needs a real `langgraph dev`."""

import pytest
from langgraph_sdk import get_sync_client

from staffroom.errors import BadInput, ServiceError
from staffroom.terminal.remote import remote_thread
from tests.servers.langgraph_dev import langgraph_dev
from tests.servers.loopback import http
from tests.terminal.scenes import converse, leave_open, take_up
from tests.terminal.terminal import terminal

TOKEN = "a-token-that-is-only-for-these-tests"


@pytest.fixture(scope="module")
def served(services, tmp_path_factory):
    with langgraph_dev(tmp_path_factory.mktemp("served"), services[2] | {"STAFFROOM_TOKEN": TOKEN}) as server:
        yield server.url


@pytest.fixture
def url(served, monkeypatch):
    monkeypatch.setenv("STAFFROOM_TOKEN", TOKEN)
    return served


@pytest.fixture
def client(url):
    with get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        yield client


def test_a_conversation_on_a_server_and_its_taking_up(url, client, model, postbox):
    with terminal("chat", "--url", url) as chat:
        converse(chat, model, postbox)
        thread = leave_open(chat, model)
    assert "interrupted" in [run["status"] for run in client.runs.list(thread, limit=100)]
    with terminal("chat", "--url", url, "--thread", thread) as chat:
        take_up(chat, postbox)


async def test_a_thread_keeps_its_graph_and_wrong_names_are_explained(url):
    async with remote_thread(url, "writing", None) as first, remote_thread(url, None, first.id) as again:
        assert again.graph == "writing"
    for graph, id, why in [("nope", None, "Choose from: assistant"), (None, "nope", "There is no thread 'nope'")]:
        with pytest.raises(BadInput, match=why):
            await remote_thread(url, graph, id).__aenter__()


async def test_only_our_token_is_sent_and_a_refusal_names_it(monkeypatch):
    monkeypatch.setenv("STAFFROOM_TOKEN", "wrong")
    monkeypatch.setenv("LANGSMITH_API_KEY", "private")
    heard = []
    with (
        http(lambda request: (heard.append((request.headers, request.body())), request.reply(401, {}))) as url,
        pytest.raises(ServiceError, match="Set STAFFROOM_TOKEN"),
    ):
        await remote_thread(url, None, None).__aenter__()
    assert heard[0][0]["Authorization"] == "Bearer wrong"
    assert "private" not in str(heard[0][0])
