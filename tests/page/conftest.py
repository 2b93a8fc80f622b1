"""One real server and one Chromium for the whole folder. Each test gets a browser profile of its own."""

import os
import shutil
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.graphs.scenes import PAGE
from tests.page.relay import relay
from tests.servers.deepseek import deepseek_server, shipped_prompts
from tests.servers.langgraph_dev import langgraph_dev
from tests.servers.smtp import smtp_server
from tests.servers.tavily import tavily_server

TOKEN = "a-token-for-the-page"
BROWSERS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 60_000


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no Chromium or Chrome on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"])


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    with deepseek_server(shipped_prompts()) as model, smtp_server() as postbox, tavily_server() as web:
        web.pages = [PAGE]
        settings = model.settings | {
            "STAFFROOM_SMTP_URL": postbox.url,
            "STAFFROOM_EMAIL": "me@example.com",
            "STAFFROOM_TAVILY_URL": web.url,
            "STAFFROOM_TOKEN": TOKEN,
        }
        folder = tmp_path_factory.mktemp("page")
        with langgraph_dev(folder, settings) as server:
            yield SimpleNamespace(url=server.url, token=TOKEN, model=model, postbox=postbox, home=folder / "home")


@pytest.fixture
def api(site):
    with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as client:
        yield client


@pytest.fixture
def line(site):
    """A way to the server that can be cut."""
    with relay(site.url) as line:
        yield line


@pytest.fixture
def model(site):
    yield site.model
    site.model.check()


@pytest.fixture
def mails(site):
    site.postbox.received.clear()
    yield site.postbox.received
    site.postbox.fault = ""


@pytest.fixture
def gate():
    """`gate.hold(reply)` is a scripted reply that waits for `gate.set()`."""
    opened = threading.Event()
    opened.hold = lambda reply: lambda request: opened.wait(PATIENCE_MS / 1000) and reply
    yield opened
    opened.set()


@pytest.fixture
def visit(browser, request):
    """Opens the page. A script error, a breach of its policy or a request to another host fails the test."""
    faults = []

    def elsewhere(route):
        faults.append(route.request.url)
        route.abort()

    def visit(place="", token=TOKEN, server="", **options):
        server = server or request.getfixturevalue("site").url
        context = contexts.enter_context(
            browser.new_context(**{"locale": "en-GB", "timezone_id": "Asia/Shanghai"} | options)
        )
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith(f"{server}/"), elsewhere)
        if token:
            context.add_init_script(f"sessionStorage.setItem('token', '{token}')")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{server}/app{place}")
        expect(page.locator(".member, dialog[open]").first).to_be_attached()
        return page

    with ExitStack() as contexts:
        yield visit
    assert not faults
