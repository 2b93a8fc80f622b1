"""Two Aegra processes on one PostgreSQL and one Redis, all started here."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from staffroom.engine.approval import ledger
from staffroom.errors import ServiceError
from staffroom.later import due
from tests.later.conftest import add_due, until, waits
from tests.server.office import APPROVE, answer, new_thread, say, serving, texts, waiting
from tests.servers.deepseek import handoff, text_of
from tests.servers.loopback import free_port, http, process

PYTHON = os.environ.get("AEGRA_PYTHON")
# .ci/run sets it, and then anything else that is missing is a failure.
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs PostgreSQL, Redis and Aegra, which .ci/run sets up")


@contextmanager
def postgres():
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        if user:
            shutil.chown(name, user)
        data, port = f"{name}/data", free_port()
        create = ["initdb", "-D", data, "-U", "staffroom", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, user=user, cwd=name, check=True, capture_output=True)
        command = ["postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", name]
        with process(command, port, Path(name, "log"), user=user, cwd=name) as server:
            try:
                while subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]).returncode:
                    assert server.poll() is None
                yield f"postgresql://staffroom:db-password@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGINT)
                server.wait(60)


@pytest.fixture(scope="module")
def database():
    with postgres() as url:
        yield url


@pytest.fixture(scope="module")
def pair(office, database, tmp_path_factory):
    """Each has its own home folder, so that they share only the two servers."""
    port, folders = free_port(), [tmp_path_factory.mktemp("aegra") for _ in range(2)]
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    shared = {"DATABASE_URL": database, "REDIS_URL": f"redis://127.0.0.1:{port}/0", "STAFFROOM_TOKEN": "token"}
    with (
        process(redis, port, folders[0] / "redis.log", cwd=folders[0]),
        serving(folders[0], office.settings | shared, "--aegra", python=PYTHON) as one,
    ):
        # Any process may take a run from the queue, so this pause is made while there is only one.
        one.paused = new_thread(one)
        say(one, one.paused, "Mail ann@example.com: handed-over")
        with serving(folders[1], office.settings | shared, "--aegra", python=PYTHON) as other:
            yield one, other


def at_once(function, *arguments):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(function, *arguments))


def test_the_ledger_gives_each_claim_to_one_caller(database, monkeypatch, home):
    monkeypatch.setenv("STAFFROOM_DATABASE_URL", database)
    assert at_once(ledger.claim, ["raced"] * 16).count(True) == 1
    ledger.close("raced", "done")
    assert ledger.state_of("raced") == "done"
    ledger.release("raced")
    assert ledger.state_of("raced") is None and not home.exists()
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("UPDATE staffroom.format SET version = 2")
        with pytest.raises(ServiceError, match="newer Staffroom"):
            ledger.claim("raced")
        connection.execute("UPDATE staffroom.format SET version = 1")
    monkeypatch.setenv("STAFFROOM_DATABASE_URL", database.replace("postgresql://", "postgresql:"))
    with pytest.raises(ServiceError, match="Check STAFFROOM_DATABASE_URL") as failure:
        ledger.claim("raced")
    assert "db-password" not in str(failure.value)


def test_aegra_has_every_graph_behind_the_same_guard(pair):
    one, _ = pair
    assert len(one.client.assistants.search()) == 8
    for headers, status in [({}, 401), (one.headers | {"Origin": "https://evil.example"}, 403)]:
        assert httpx.post(f"{one.url}/threads/search", json={}, headers=headers).status_code == status
    assert httpx.get(f"{one.url}/app/").status_code == 200
    cron = {"assistant_id": "assistant", "schedule": "0 0 1 1 *"}
    refused = httpx.post(f"{one.url}/threads/{new_thread(one)}/runs/crons", json=cron, headers=one.headers)
    assert refused.status_code == 422 and "overlap" in refused.text


def test_runs_at_once_on_one_thread_all_keep_their_turn(pair):
    thread, said = new_thread(pair[0]), ["a", "b", "c", "d"]
    at_once(say, pair * 2, [thread] * 4, said)
    kept = texts(pair[1], thread)
    assert sorted(kept[::2]) == said and kept[1::2] == [f"Heard: {text}" for text in kept[::2]]


def test_a_busy_thread_rejects_or_interrupts_when_asked_to(pair, office, monkeypatch):
    one, other = pair
    thread, started, release = new_thread(one), threading.Event(), threading.Event()
    monkeypatch.setattr(office, "on_plan", lambda said: said == "slow" and (started.set() or release.wait(60)))
    one.client.runs.create(thread, "assistant", input={"messages": [{"role": "user", "content": "slow"}]})
    assert started.wait(60)
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        say(other, thread, "refused", multitask_strategy="reject")
    say(other, thread, "urgent", multitask_strategy="interrupt")
    release.set()
    assert texts(one, thread) == ["slow", "urgent", "Heard: urgent"]


def test_a_long_thread_stored_as_changes_reads_the_same_in_both_processes(pair, office):
    thread = new_thread(pair[0])
    office.model.script(summary=["They count."])
    for number in range(27):
        say(pair[number % 2], thread, f"turn {number}")
    assert texts(pair[0], thread) == texts(pair[1], thread)
    assert texts(pair[0], thread) == [text for n in range(10, 27) for text in (f"turn {n}", f"Heard: turn {n}")]
    assert "They count." in text_of(office.model.requests[-1])


def test_a_typed_yes_in_one_process_approves_what_the_other_showed(pair, office):
    thread = new_thread(pair[0])
    say(pair[0], thread, "Mail ann@example.com: typed")
    say(pair[1], thread, "yes")
    assert office.sent().count("typed") == 1


def test_memory_is_shared(pair, office):
    say(pair[0], new_thread(pair[0]), "I live in Leeds")
    say(pair[1], new_thread(pair[1]), "hello")
    assert "Leeds" in text_of(office.model.requests[-1])


def test_approving_on_both_at_once_sends_once(pair, office, database):
    thread = new_thread(pair[0])
    say(pair[0], thread, "Mail ann@example.com: raced")

    def approve(server):
        try:
            return answer(server, thread, APPROVE)["messages"][-1]["content"]
        except httpx.HTTPStatusError as error:
            return error.response.status_code

    outcomes = at_once(approve, pair)
    assert office.sent().count("raced") == 1 and sum(outcome in (400, 409) for outcome in outcomes) == 1
    with psycopg.connect(database) as connection:
        assert set(connection.execute("SELECT state FROM staffroom.actions")) == {("ended",), ("done",)}


def test_two_processes_give_each_occurrence_once(pair, office, database, monkeypatch):
    monkeypatch.setenv("STAFFROOM_DATABASE_URL", database)
    office.model.script(supervisor=["Brief."] * 2)
    asked = len(office.model.requests)
    made = [add_due(kind, f"{kind} {n}") for n, kind in enumerate(["routine"] * 2 + ["reminder"] * 20)]
    # This process races the two servers for them as well.
    at_once(lambda _: due.fire(), range(4))
    until(lambda: len(waits()) >= len(made))
    for server in pair:
        shown = httpx.get(f"{server.url}/later", headers=server.headers, timeout=60).json()["waiting"]
        assert sorted(item["title"] for item in shown) == sorted(entry.text for entry in made)
    assert len(office.model.requests) == asked + 2


def test_an_account_that_one_process_connects_is_used_by_the_other(pair, office, database):
    one, other = pair
    event = "BEGIN:VEVENT\nUID:1\nSUMMARY:Choir night\nDTSTART:20400102T090000Z\nDTEND:20400102T100000Z\nEND:VEVENT"
    feed = f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n".encode()
    find = handoff("calendar_agent", "a", look_up={"query": "choir"})
    office.model.script(supervisor=[find], calendar_agent=["One event."])
    with http(lambda request: request.reply(200, feed)) as url:
        form = {"url": f"{url}/secret.ics", "name": "club"}
        httpx.post(
            f"{one.url}/page/settings/subscription", json=form, headers=one.headers, timeout=60
        ).raise_for_status()
        one.kill()
        one.wait()
        until(lambda: "club" in httpx.get(f"{other.url}/page/settings", headers=other.headers).text)
        say(other, new_thread(other), "What is on?", assistant_id="supervisor")
    assert "Choir night" in text_of(office.model.asked("calendar_agent")[-1])
    with psycopg.connect(database) as connection:
        assert "secret.ics" not in str(
            connection.execute("DELETE FROM staffroom_accounts.saved RETURNING *").fetchall()
        )


def test_a_pause_outlives_the_process_that_made_it(pair, office):
    one, other = pair
    thread = one.paused
    one.kill()
    one.wait()
    assert waiting(other, thread) == ["handed-over"] and "handed-over" not in office.sent()
    answer(other, thread, APPROVE)
    assert office.sent().count("handed-over") == 1


def test_the_process_that_is_left_does_the_background_work(pair, office, database, monkeypatch):
    monkeypatch.setenv("STAFFROOM_DATABASE_URL", database)
    pair[0].kill()
    pair[0].wait()
    office.model.script(supervisor=["Still here."])
    add_due("routine", "after the kill")
    until(lambda: "Still here." in [item.body for item in waits()])
