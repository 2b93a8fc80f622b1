"""A real `staffroom serve`, killed outright in the middle of a routine."""

import asyncio
import subprocess
import sys
import threading

import httpx

from staffroom.later import presence, runs, store
from staffroom.server import storage
from staffroom.terminal.local import local_thread
from tests.later.conftest import add, add_due, until, waits
from tests.server.office import serving
from tests.servers.deepseek import call, handoff, shipped_prompts
from tests.servers.smtp import smtp_server


def chat(*arguments, typed=""):
    command = [sys.executable, "-m", "staffroom", "chat", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=True, timeout=120).stdout


async def decline_in_the_terminal(id):
    """A chat takes no decision from a pipe."""
    async with storage.checkpointer() as saver, local_thread(saver, None, id) as thread:
        (pause,) = (await thread.standing()).pauses
        async for _ in thread.run(resume={pause: {"decisions": [{"type": "reject"}]}}):
            pass


def test_work_outlives_a_kill_and_then_waits_for_the_user(tmp_path, model, phone, monkeypatch):
    model.prompts = shipped_prompts()
    asked, killed = threading.Event(), threading.Event()
    mail = call("send_email", to=["ann@example.com"], subject="Report", body="Hello.", finished=True)
    model.script(
        supervisor=[handoff("email_agent", "a", "Send it.")],
        email_agent=[lambda _: (asked.set(), killed.wait(120), "Never read.")[-1], mail],
    )
    with smtp_server() as smtp:
        settings = {"STAFFROOM_SMTP_URL": smtp.url, "STAFFROOM_EMAIL": "me@example.com", "STAFFROOM_TOKEN": "token"}
        add_due("routine", "Mail ann@example.com the report")
        with serving(tmp_path, settings) as server:
            assert asked.wait(120) and presence.is_served()
            server.kill()
            server.wait()
            killed.set()
        assert waits() == [] and not presence.is_served()

        add_due("reminder", "Call Li", seconds_ago=3600)
        with serving(tmp_path, settings) as server:
            until(lambda: "Report" not in (pushed := "\n".join(phone.pushes)) and pushed.count("\n") == 1)
            assert sorted("\n".join(phone.pushes).splitlines()) == [
                "Call Li (late)",
                "Mail ann@example.com the report (needs your approval)",
            ]
            assert httpx.get(f"{server.url}/later").status_code == 401
            with httpx.Client(base_url=server.url, headers=server.headers, timeout=60) as api:
                (approval,) = api.get("/later").json()["approvals"]
                todo = add("todo", "Buy milk")
                for wrong in ({}, {"at": "soon"}, {"action": "run"}, {"text": "x" * 2001}, {"every": "day"}, []):
                    assert api.post(f"/later/entries/{todo.id}", json=wrong).status_code == 422
                assert api.post("/later/entries/none", json={"action": "cancel"}).status_code == 422
            for name, value in settings.items():
                monkeypatch.setenv(name, value)
            told = chat("--url", server.url)
            assert "Call Li" in told and "late" in told and approval["thread"] in told

            # The terminal writes to SQLite and tells the server nothing.
            model.script(supervisor=[handoff("email_agent", "a", "Send it.")], email_agent=[mail])
            chat(typed="Mail ann@example.com the report\n")
            new, old = httpx.get(f"{server.url}/later", headers=server.headers, timeout=60).json()["approvals"]
            assert old == approval and server.client.threads.get_state(new["thread"])["interrupts"]
            asyncio.run(decline_in_the_terminal(new["thread"]))
            assert httpx.get(f"{server.url}/later", headers=server.headers, timeout=60).json()["approvals"] == [old]

            # A routine that the user stops is not started again.
            begun, stopped = threading.Event(), threading.Event()
            model.script(supervisor=[lambda _: (begun.set(), stopped.wait(120), "Never read.")[-1]])
            add_due("routine", "Brief me")
            assert begun.wait(120)
            with store.transaction() as run:
                (request,) = runs.queued(run)
            server.client.runs.cancel(request.thread, server.client.runs.list(request.thread)[0]["run_id"])
            until(lambda: any("was stopped" in item.body for item in waits()))
            stopped.set()
            with store.transaction() as run:
                assert runs.queued(run) == []
        assert smtp.received == []

    add_due("reminder", "Pay rent")
    told = chat(typed="/dismiss\n")
    assert "Pay rent" in told and approval["thread"] in told and waits() == []
