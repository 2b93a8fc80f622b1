import os
import re
import subprocess
import sys
from argparse import Namespace
from datetime import UTC, datetime

import pytest
import time_machine
from langgraph_sdk import get_sync_client

from staffroom.cli import demo
from staffroom.demo import server
from staffroom.demo.stage import SAMPLES
from tests.later.conftest import until
from tests.servers.loopback import free_port, process


@pytest.mark.parametrize(
    ("now", "friday", "tomorrow"),
    [
        (datetime(2027, 3, 5, 15, 30, tzinfo=UTC), "12 March", "3月6日"),
        (datetime(2028, 2, 27, 16, 30, tzinfo=UTC), "10 March", "2月29日"),
        (datetime(2030, 12, 29, 2, 0, tzinfo=UTC), "3 January", "12月30日"),
    ],
)
def test_it_plays_on_any_date(now, friday, tomorrow, capsys, monkeypatch):
    monkeypatch.setattr(server, "_FIRST_TOKEN_SECONDS", 0)
    monkeypatch.setenv("COLUMNS", "400")
    with time_machine.travel(now):
        assert demo.run(Namespace(serve=False)) == 0
    shown = capsys.readouterr().out
    for part in ("model-written", "1,991,390", "3,982,780", f"Updated Client meeting, Friday {friday}", tomorrow):
        assert part in shown
    assert shown.count("Draft saved") == 2
    asked, _, brief = shown.partition("does not wait for 07:30")
    assert "every working day at 07:30; next on" in asked and "Budget review" in brief and "Hangzhou" in brief
    assert "a draft is ready" in shown and "10:00–10:30" in shown.partition("Draft to Raj")[2]
    assert not re.search(r"knows only its recorded|Not done|<(friday|thursday|tomorrow) ", shown)


def test_it_ignores_the_users_settings_and_home(tmp_path, model):
    (tmp_path / ".env").write_text("STAFFROOM_IMAP_URL=unset://\nSTAFFROOM_MODEL=nobody:nothing\n")
    (tmp_path / "user").mkdir()
    env = os.environ | {
        "PYTHON_DOTENV_DISABLED": "0",
        "HOME": str(tmp_path / "user"),
        "STAFFROOM_CALDAV_URL": "unset://",
    }
    done = subprocess.run(
        [sys.executable, "-m", "staffroom", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Draft saved") == 2
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".env", "user"]
    assert model.requests == []


def test_served_it_offers_its_conversations_and_otherwise_names_the_key(tmp_path, home):
    port = free_port()
    command = [sys.executable, "-m", "staffroom", "demo", "--serve", "--no-browser", "--port", str(port)]
    with (
        process(command, port, tmp_path / "log", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}),
        get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client,
    ):

        def ask(text):
            return client.runs.wait(thread, "supervisor", input={"messages": [("user", text)]})["messages"][-1][
                "content"
            ]

        (assistant,) = client.assistants.search()
        assert all(request in assistant["description"] for request in SAMPLES["requests"])
        thread = client.threads.create()["thread_id"]
        assert "a model key" in ask("What is the capital of Peru?")
        assert "Waiting for your approval" in ask(SAMPLES["requests"][1])
        assert "Updated Client meeting" in ask("yes")
        until(lambda: len(client.http.get("/later")["waiting"]) > 1)
        brief, draft = sorted(client.http.get("/later")["waiting"], key=lambda item: item["kind"])
        assert draft["kind"] == "draft" and "Hi Raj" in draft["body"]
        assert brief["title"] == "Morning brief" and "Budget review" in brief["body"]
    assert not home.exists()
