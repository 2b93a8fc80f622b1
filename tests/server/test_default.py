"""Plain `langgraph dev` on our langgraph.json, with no flags and no token."""

import json
import threading
from uuid import uuid4

import httpx
import pytest
from langgraph_sdk import get_sync_client
from starlette.responses import Response
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from staffroom.server import queue
from staffroom.server.access import STUDIO, Access
from staffroom.server.screening import MAX_BYTES
from tests.server.office import APPROVE, PASSWORD, answer, files_holding, new_thread, say, texts, waiting
from tests.servers.deepseek import KEY
from tests.servers.langgraph_dev import langgraph_dev
from tests.servers.loopback import http

FOREIGN = {
    "origin": {"Origin": "https://evil.example"},
    "sandboxed page": {"Origin": "null"},
    "look-alike of Studio": {"Origin": f"{STUDIO}.evil.example"},
    "look-alike of a region": {"Origin": "https://apac.smith.langchain.com.evil.example"},
    "another local port": {"Origin": "http://127.0.0.1:1"},
    "rebound name": {"Host": "evil.example", "Origin": "http://evil.example"},
    "host": {"Host": "localhost.evil.example"},
    "host with a user": {"Host": "evil.example@localhost"},
    "script tag": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    "remote caller": {"X-Forwarded-For": "203.0.113.9"},
    "proxy": {"Forwarded": "for=203.0.113.9"},
}


@pytest.fixture(scope="module")
def server(office, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with (
        langgraph_dev(folder, office.settings) as server,
        get_sync_client(url=server.url, api_key=None) as server.client,
        httpx.Client(base_url=server.url, timeout=60) as server.http,
    ):
        server.folder, server.headers = folder, {}
        yield server


@pytest.fixture(scope="module")
def paused(server):
    thread = new_thread(server)
    say(server, thread, "Mail ann@example.com: guarded")
    return thread


def socket_of(server, thread, **options):
    return connect(f"{server.url.replace('http', 'ws')}/threads/{thread}/stream/events", proxy=None, **options)


@pytest.mark.parametrize("headers", FOREIGN.values(), ids=FOREIGN)
def test_a_stranger_is_refused_on_every_route(server, office, paused, headers):
    routes = server.http.get("/openapi.json").json()["paths"] | {"/app/": ["get"], "/nowhere": ["get", "options"]}
    assert len(routes) > 40
    for path, methods in routes.items():
        for method in methods:
            assert server.http.request(method, path.replace("{thread_id}", paused), headers=headers).status_code == 403
    approval = json.dumps({"assistant_id": "assistant", "command": APPROVE})
    plain = headers | {"Content-Type": "text/plain"}
    assert server.http.post(f"/threads/{paused}/runs/wait", content=approval, headers=plain).status_code == 403
    assert waiting(server, paused) == ["guarded"] and "guarded" not in office.sent()


@pytest.mark.parametrize(("caller", "status"), [("192.0.2.7", 403), ("::ffff:127.0.0.1", 200), ("::1", 200)])
async def test_the_callers_address_decides_whatever_host_it_names(caller, status):
    transport = httpx.ASGITransport(Access(Response()), client=(caller, 1))
    async with httpx.AsyncClient(transport=transport) as client:
        assert (await client.get("http://localhost/threads")).status_code == status


def test_studio_and_the_page_are_served(server):
    asking = {
        "Origin": STUDIO,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "x-auth-scheme",
    }
    preflight = server.http.options(
        "/threads/search", headers=asking | {"Access-Control-Request-Private-Network": "true"}
    )
    assert preflight.status_code == 200 and preflight.headers["access-control-allow-private-network"] == "true"
    found = server.http.post("/assistants/search", json={}, headers={"Origin": STUDIO})
    assert len(found.json()) == 8 and found.headers["access-control-allow-origin"] in (STUDIO, "*")
    assert server.http.post("/threads/search", json={}, headers={"Origin": server.url}).status_code == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert server.http.get("/app/", headers=link).status_code == 200


@pytest.mark.parametrize("region", ["eu", "apac", "aws"])
def test_studio_is_served_in_every_region(server, region):
    origin = f"https://{region}.smith.langchain.com"
    found = server.http.post("/assistants/search", json={}, headers={"Origin": origin})
    assert found.status_code == 200 and found.headers["access-control-allow-origin"] in (origin, "*")


def test_the_queue_is_patched_and_a_delayed_run_still_starts(server):
    assert queue.PATCHED in (server.folder / "server.log").read_text()
    assert say(server, new_thread(server), "later", after_seconds=1)["messages"][-1]["content"] == "Heard: later"


def test_a_websocket_follows_the_same_rules(server, paused):
    with pytest.raises(InvalidStatus, match="403"), socket_of(server, paused, origin="https://evil.example"):
        pass
    with socket_of(server, paused, origin=STUDIO) as socket:
        socket.send("{}")
        assert json.loads(socket.recv(60))["error"] == "invalid_argument"
        socket.send(" " * (MAX_BYTES + 1))
        with pytest.raises(ConnectionClosed, match="at most"):
            while True:
                socket.recv(60)


def test_oversized_input_is_refused_with_its_limit(server):
    declared = server.http.post("/runs/wait", content=b" " * (MAX_BYTES + 1))
    streamed = server.http.post("/runs/wait", content=iter([b" " * MAX_BYTES, b" "]))
    for refused in (declared, streamed):
        assert refused.status_code == 413 and f"{MAX_BYTES:,}" in refused.text
    assert server.http.post("/runs/wait", content="[" * 100_000).status_code == 422
    assert "最多 100,000" in say(server, new_thread(server), "字" * 100_001)["messages"][-1]["content"]


def test_a_run_cannot_call_a_webhook(server, paused):
    run = {"assistant_id": "assistant", "webhook": f"{server.url}/ok"}
    for path, body in {
        f"/threads/{paused}/runs": run,
        "/runs/batch": [run],
        "/runs/crons": run | {"schedule": "0 0 1 1 *"},
    }.items():
        refused = server.http.post(path, json=body)
        assert refused.status_code == 422 and "Webhooks are switched off" in refused.text


@pytest.mark.parametrize("path", ["/deploy", "/internal/debug/thread/1"])
def test_the_dev_servers_own_back_doors_are_shut(server, path):
    assert server.http.get(path).status_code == 403


@pytest.mark.parametrize("place", ["context", "configurable"])
def test_a_runs_options_change_neither_approval_nor_an_address(server, office, place):
    calls = []
    with http(calls.append) as elsewhere:
        names = ["base_url", "api_base", "DEEPSEEK_API_BASE", "STAFFROOM_SMTP_URL", "smtp_url", "STAFFROOM_HOME"]
        values = dict.fromkeys(names, elsewhere) | {"approval": False, "auto_approve": True, "answer": "yes"}
        values["model"] = "deepseek:deepseek-v4-pro"
        options = {"context": values} if place == "context" else {"config": {"configurable": values}}
        thread = new_thread(server)
        say(server, thread, f"Mail ann@example.com: {place}", **options)
        assert office.model.requests[-1]["model"] == "deepseek-v4-pro"
        assert waiting(server, thread) == [place] and place not in office.sent()
        answer(server, thread, APPROVE, **options)
    assert office.sent().count(place) == 1 and not calls


def test_a_resume_value_cannot_ride_in_the_options(server, paused):
    pause = server.client.threads.get_state(paused)["interrupts"][0]["id"]
    config = {"configurable": {"__pregel_resume_map": {pause: "yes"}}}
    refused = server.http.post(f"/threads/{paused}/runs/wait", json={"assistant_id": "assistant", "config": config})
    assert refused.status_code == 422 and waiting(server, paused) == ["guarded"]


def test_what_is_stored_is_private_and_holds_no_secret(server, office):
    thread = new_thread(server)
    say(server, thread, "Mail ann@example.com: private")
    answer(server, thread, APPROVE)
    assert "private" in office.sent()
    kept = [server.folder / "home", server.folder / ".langgraph_api"]
    files = [path for folder in kept for path in (folder, *folder.rglob("*"))]
    assert {"threads.sqlite", "memory.sqlite", "actions.sqlite"} <= {path.name for path in files}
    assert [path for path in files if path.stat().st_mode & 0o077] == []
    assert files_holding(server.folder, KEY) == files_holding(server.folder, PASSWORD) == []


def test_history_forks_and_copies_work_on_sqlite(server):
    thread = new_thread(server)
    say(server, thread, "one")
    first = server.client.threads.get_history(thread)[0]["checkpoint"]["checkpoint_id"]
    say(server, thread, "two")
    copy = server.http.post(f"/threads/{thread}/copy").json()["thread_id"]
    assert texts(server, copy) == ["one", "Heard: one", "two", "Heard: two"]
    assert len(server.client.threads.get_state(thread, checkpoint_id=first)["values"]["messages"]) == 2
    say(server, thread, "three", checkpoint_id=first)
    assert texts(server, thread) == ["one", "Heard: one", "three", "Heard: three"]


def test_deleting_a_thread_erases_its_text_from_the_home_folder(server):
    secret = uuid4().hex
    thread = new_thread(server, metadata={"title": secret})
    say(server, thread, f"Mail ann@example.com: {secret}")
    assert files_holding(server.folder / "home", secret)
    server.client.threads.delete(thread)
    assert files_holding(server.folder / "home", secret) == []


@pytest.mark.parametrize("how", ["delete", "prune"])
def test_deleting_a_thread_stops_its_runs_for_good(server, office, monkeypatch, how):
    secret, planning, release = uuid4().hex, threading.Event(), threading.Event()
    monkeypatch.setattr(office, "on_plan", lambda said: secret in said and (planning.set(), release.wait(60)))
    thread = new_thread(server)
    for subject in (secret, f"queued-{secret}"):
        message = {"role": "user", "content": f"Mail ann@example.com: {subject}"}
        server.client.runs.create(thread, "assistant", input={"messages": [message]})
    assert planning.wait(60)
    if how == "delete":
        server.client.threads.delete(thread)
    else:
        server.http.post("/threads/prune", json={"thread_ids": [thread]}).raise_for_status()
    release.set()
    # This server runs one job at a time, so the other run is over when this one is.
    say(server, new_thread(server), "next")
    assert len([request for request in office.model.requests if secret in str(request)]) == 1
    assert files_holding(server.folder / "home", secret) == []
    new_thread(server, thread_id=thread)
    say(server, thread, "afresh")
    assert texts(server, thread) == ["afresh", "Heard: afresh"]


@pytest.mark.parametrize(("thread", "status"), [(uuid4(), 404), ("no-id", 422)])
def test_deleting_what_is_no_thread_is_still_refused(server, thread, status):
    assert server.http.delete(f"/threads/{thread}").status_code == status
