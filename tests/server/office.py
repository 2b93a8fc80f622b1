"""A model that proposes whatever mail it is asked for, an SMTP server that counts, and `staffroom serve` on both."""

import os
import re
import sys
import zlib
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
from langgraph_sdk import get_sync_client

from tests.servers.deepseek import call, deepseek_server, handoff, shipped_prompts, text_of
from tests.servers.loopback import free_port, process
from tests.servers.smtp import smtp_server

APPROVE = {"resume": {"decisions": [{"type": "approve"}]}}
REJECT = {"resume": {"decisions": [{"type": "reject"}]}}
PASSWORD = "mail-password-0123"


@contextmanager
def office_servers():
    with deepseek_server(shipped_prompts()) as model, smtp_server(password=PASSWORD) as smtp:
        office = SimpleNamespace(model=model, smtp=smtp, on_plan=lambda said: None)

        def plan(request):
            said = next(m["content"] for m in reversed(request["messages"]) if m["role"] == "user").partition("\n")[0]
            office.on_plan(said)
            if fact := re.fullmatch(r"I live in (\w+)", said):
                return call("remember", key="home_city", value=fact[1], finished=True)
            subject = re.fullmatch(r"Mail ann@example.com: (\S+)", said)
            return handoff("email_agent", "mail", f"Send <<{subject[1]}>>") if subject else f"Heard: {said}"

        def write(request):
            subject = re.findall("<<(.+?)>>", text_of(request))[-1]
            return call("send_email", to=["ann@example.com"], subject=subject, body="Hello.", finished=True)

        model.script(assistant=[plan] * 1000, email_agent=[write] * 1000)
        office.sent = lambda: [mail["Subject"] for mail in smtp.received]
        office.settings = model.settings | {
            "STAFFROOM_SMTP_URL": smtp.url,
            "STAFFROOM_MAIL_PASSWORD": PASSWORD,
            "STAFFROOM_EMAIL": "me@example.com",
        }
        yield office


def environment(folder, settings):
    unset = {"STAFFROOM_TAVILY_URL": "unset://", "STAFFROOM_WEATHER_URL": "unset://"}
    return os.environ | unset | {"STAFFROOM_HOME": str(folder / "home"), "STAFFROOM_TIMEZONE": "UTC"} | settings


@contextmanager
def serving(folder, settings, *flags, python=sys.executable, env=None):
    """The process, with `url` and an SDK `client`. It is killed outright when the block ends."""
    port = free_port()
    command = [python, "-m", "staffroom", "serve", "--no-browser", "--port", str(port), *flags]
    with process(command, port, folder / "server.log", cwd=folder, env=env or environment(folder, settings)) as server:
        server.port, server.url = port, f"http://127.0.0.1:{port}"
        token = settings.get("STAFFROOM_TOKEN")
        server.headers = {"Authorization": f"Bearer {token}"} if token else {}
        with get_sync_client(url=server.url, api_key=None, headers=server.headers) as server.client:
            yield server


def new_thread(server, **options):
    return server.client.threads.create(**options)["thread_id"]


def run(server, thread, **options):
    """What the SDK's `runs.wait` sends, without its long wait for a killed server to come back."""
    url, body = f"{server.url}/threads/{thread}/runs/wait", {"assistant_id": "assistant", **options}
    return httpx.post(url, json=body, headers=server.headers, timeout=120).raise_for_status().json()


def say(server, thread, text, **options):
    return run(server, thread, input={"messages": [{"role": "user", "content": text}]}, **options)


def answer(server, thread, command, **options):
    return run(server, thread, command=command, **options)


def texts(server, thread):
    return [message["content"] for message in server.client.threads.get_state(thread)["values"].get("messages", [])]


def waiting(server, thread):
    """The subjects of the mails that wait for approval."""
    pauses = [pause for task in server.client.threads.get_state(thread)["tasks"] for pause in task["interrupts"]]
    return [request["args"]["subject"] for pause in pauses for request in pause["value"]["action_requests"]]


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in _contents(path)]


def _contents(path):
    """A file's bytes, and whatever in them is compressed, free pages included."""
    parts = [data := path.read_bytes()]
    for start in re.finditer(b"\x78\x01", data if "threads" in path.name else b""):
        with suppress(zlib.error):
            parts.append(zlib.decompressobj().decompress(data[start.start() : start.start() + 4000]))
    return b"".join(parts)
