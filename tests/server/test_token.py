"""`staffroom serve` with a token, as behind a tunnel."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from staffroom.server.access import STUDIO
from tests.server.office import APPROVE, answer, environment, files_holding, new_thread, say, serving
from tests.servers.loopback import free_port

TOKEN = "token-0123456789abcdef"


@pytest.fixture(scope="module")
def server(office, tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    access = {
        "STAFFROOM_TOKEN": TOKEN,
        "STAFFROOM_HOSTS": "*.tunnel.example",
        "STAFFROOM_ORIGINS": "https://my.example",
    }
    with (
        serving(folder, office.settings | access | {"LOG_LEVEL": "DEBUG"}) as server,
        httpx.Client(base_url=server.url, timeout=60) as server.http,
    ):
        server.folder = folder
        yield server


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Bearer wrong"}, {"Authorization": TOKEN}, {"x-auth-scheme": "langsmith", "Origin": STUDIO}],
)
def test_every_route_but_health_needs_the_token(server, headers):
    routes = server.http.get("/openapi.json", headers=server.headers).json()["paths"]
    others = {"/noauth/threads/search": ["post"], "/application": ["get"], "/threads/search": ["options", "post"]}
    unguarded = [
        path
        for path, methods in (routes | others).items()
        for method in methods
        if server.http.request(method, path, headers=headers).status_code != 401
    ]
    assert len(routes) > 40 and unguarded == ["/ok"]


def test_the_page_and_studios_preflight_need_none(server):
    assert server.http.get("/app/").status_code == 200
    asking = {
        "Origin": STUDIO,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert server.http.options("/threads/search", headers=asking).status_code == 200
    assert server.http.get("/app/%2e%2e/info").status_code == 404


def test_a_websocket_needs_the_token(server):
    url = f"ws://127.0.0.1:{server.port}/threads/{new_thread(server)}/stream/events"
    with pytest.raises(InvalidStatus, match="403"), connect(url, proxy=None):
        pass
    with connect(url, proxy=None, additional_headers=server.headers) as socket:
        socket.send("{}")
        assert "invalid_argument" in socket.recv(60)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "a.tunnel.example", "X-Forwarded-For": "203.0.113.9", "Origin": STUDIO}, 200),
        ({"Host": "a.tunnel.example", "Origin": "https://a.tunnel.example"}, 200),
        ({"Host": "192.0.2.7:8000"}, 200),
        ({"Origin": "https://my.example"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Origin": "https://evil.example"}, 403),
    ],
)
def test_the_token_opens_only_listed_hosts_and_origins(server, headers, status):
    assert server.http.post("/threads/search", json={}, headers=server.headers | headers).status_code == status


def test_the_settings_need_the_token_and_the_servers_own_page(server):
    assert server.http.get("/page/settings").status_code == 401
    for origin in (STUDIO, "https://my.example", "https://other.example"):
        headers = server.headers | {"Origin": origin}
        assert server.http.post("/page/settings/model", json={}, headers=headers).status_code == 403
    own = server.http.get("/page/settings", headers=server.headers | {"Origin": server.url})
    assert "DEEPSEEK_API_KEY" in own.json()["model"]["note"]


def test_mcp_reaches_a_graph_through_the_servers_call_to_itself(server):
    arguments = {"messages": [{"role": "user", "content": "over MCP"}]}
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "assistant", "arguments": arguments},
    }
    headers = server.headers | {"Accept": "application/json, text/event-stream"}
    assert (
        "Heard: over MCP"
        in server.http.post("/mcp", json=request, headers=headers).json()["result"]["content"][0]["text"]
    )


def test_no_secret_is_stored_or_logged_even_when_debugging(server, office):
    thread = new_thread(server)
    say(server, thread, "Mail ann@example.com: tokened")
    answer(server, thread, APPROVE)
    assert office.sent() == ["tokened"]
    shown = str([server.client.threads.get_history(thread), server.client.runs.list(thread)])
    for secret in (TOKEN, office.settings["DEEPSEEK_API_KEY"], office.settings["STAFFROOM_MAIL_PASSWORD"]):
        assert secret not in shown and files_holding(server.folder, secret) == []


def test_eight_runs_go_at_once(server, office, monkeypatch):
    together = threading.Barrier(8, timeout=60)
    monkeypatch.setattr(office, "on_plan", lambda _: together.wait())
    with ThreadPoolExecutor(8) as pool:
        ends = pool.map(lambda _: say(server, new_thread(server), "hello"), range(8))
    assert [end["messages"][-1]["content"] for end in ends] == ["Heard: hello"] * 8


def test_serve_says_why_it_cannot_start(server):
    def refusal(*flags):
        command = [sys.executable, "-m", "staffroom", "serve", "--no-browser", *flags]
        env = environment(server.folder, {})
        ended = subprocess.run(command, cwd=server.folder, env=env, capture_output=True, text=True, timeout=120)
        assert ended.returncode == 1
        return ended.stderr

    assert "Address already in use. Choose another with --port." in refusal("--port", str(server.port))
    assert "Another server uses" in refusal("--port", str(free_port()))
    assert "Set STAFFROOM_TOKEN" in refusal("--port", str(server.port), "--host", "0.0.0.0")
