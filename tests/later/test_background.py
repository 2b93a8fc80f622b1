import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph_sdk import get_client

from staffroom.errors import ServiceError
from staffroom.later import alarm, cap, push, runs, store, waiting
from staffroom.later.jobs import Job
from staffroom.later.runs import Request
from staffroom.later.waiting import Item
from tests.later.conftest import Served, phone_server, waits
from tests.servers.deepseek import Reply, call
from tests.servers.loopback import http
from tests.talk import agent, team

TEAM = team("boss", agent("clerk"))


def post(id, title="Call Li", **fields):
    with store.transaction() as run:
        return waiting.post(run, Item(id, "reminder", title, **fields))


def enqueue(id, **fields):
    with store.transaction() as run:
        return runs.enqueue(run, Request(id, "Brief", "I live in Leeds. Brief me.", **fields))


def test_an_item_is_posted_once_even_after_it_is_dismissed():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post, ["a"] * 16)).count(True) == 1
    with store.transaction() as run:
        waiting.dismiss(run, "a")
    assert not post("a") and waits() == []


def test_a_claim_is_undone_with_its_transaction():
    with pytest.raises(KeyError), store.transaction() as run:
        waiting.post(run, Item("a", "reminder", "Call Li"))
        raise KeyError
    assert post("a")


def test_a_newer_format_is_refused(home):
    post("a")
    sqlite3.connect(home / "later/later.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(ServiceError, match="newer Staffroom"):
        waits()


def test_quiet_hours_hold_pushes_which_then_go_as_one_without_their_bodies(phone, clock, monkeypatch):
    monkeypatch.setenv("STAFFROOM_QUIET_HOURS", "22:00-10:30")
    post("a", body="Secret mail text")
    post("b", "Pay rent", late=True)
    push.send_due()
    assert phone.pushes == []
    clock.shift(1800)
    push.send_due()
    assert phone.pushes == ["Call Li\nPay rent (late)"] and not push.is_due()
    monkeypatch.setenv("STAFFROOM_NOTIFY_DETAILS", "on")
    post("c", body="Wanted text")
    push.send_due()
    assert phone.pushes[1:] == ["Call Li\nWanted text"]


def test_a_failed_push_is_shown_and_tried_again_only_where_it_failed(phone, clock, monkeypatch):
    with phone_server() as other:
        monkeypatch.setenv("STAFFROOM_NOTIFY_URLS", f"{phone.url}, {other.url}")
        other.down = True
        post("a")
        push.send_due()
        assert "will be tried again" in waits()[0].push_fault and not push.is_due()
        other.down = False
        clock.shift(60)
        push.send_due()
    assert phone.pushes == other.pushes == ["Call Li"] and not waits()[0].push_fault


@pytest.mark.parametrize(("name", "value"), [("NOTIFY_URLS", "nothing://s3cret"), ("QUIET_HOURS", "night")])
def test_a_bad_setting_is_named_and_the_tries_end(name, value, clock, monkeypatch, caplog):
    monkeypatch.setenv(f"STAFFROOM_{name}", value)
    post("a")
    for _ in range(len(push.RETRY_SECONDS) + 1):
        assert push.is_due()
        push.send_due()
        clock.shift(86400)
    fault = waits()[0].push_fault
    assert name in fault and "not be tried again" in fault and "s3cret" not in fault + caplog.text
    assert not push.is_due()


async def test_a_run_that_was_cut_off_after_its_answer_calls_no_model_again(model, monkeypatch):
    model.script(boss=["Good morning."])
    server = Served(TEAM)
    assert enqueue("a") and not enqueue("a")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(runs, "_finish", lambda *_: 1 / 0)
        await runs.run_due(server)
    await runs.run_due(server)
    assert [(item.kind, item.body) for item in waits()] == [("brief", "Good morning.")] and not runs.is_due()


async def test_a_run_whose_model_is_down_is_tried_again(model, clock):
    model.script(boss=[Reply(status=402), "Good morning."])
    server = Served(TEAM)
    enqueue("a")
    await runs.run_due(server)
    assert waits() == []
    clock.shift(120)
    await runs.run_due(server)
    assert [item.body for item in waits()] == ["Good morning."]


async def test_a_run_that_the_server_refuses_is_given_up_and_told(clock):
    with http(lambda request: (request.body(), request.reply(404, {}))) as url:
        async with get_client(url=url, api_key=None) as server:
            enqueue("a")
            for _ in range(runs.MOST_TRIES):
                assert waits() == []
                await runs.run_due(server)
                clock.shift(600)
    (item,) = waits()
    assert item.title == "Failed: Brief" and "STAFFROOM_BACKGROUND_GRAPH" in item.body and not runs.is_due()


async def test_a_background_run_cannot_write_memory(model):
    model.script(boss=[call("remember", key="home_city", value="Leeds"), "Good morning."])
    server = Served(TEAM)
    enqueue("a")
    await runs.run_due(server)
    assert server.memory.search(("staffroom",)) == []


async def test_the_cap_stops_the_work_says_so_once_and_lifts_next_day(model, clock, monkeypatch):
    monkeypatch.setenv("STAFFROOM_BACKGROUND_TOKENS", "1")
    model.script(boss=["One.", "Two."])
    server = Served(TEAM)
    enqueue("a"), enqueue("b")
    await runs.run_due(server)
    await runs.run_due(server)
    assert sorted(item.title for item in waits()) == ["Background work has stopped for today", "Brief"]
    clock.shift(14 * 3600)
    with store.transaction() as run:
        assert cap.spent(run) == 0
    await runs.run_due(server)
    assert (waits()[0].body, waits()[0].late) == ("Two.", True)


async def test_a_job_runs_in_one_place_at_a_time_and_its_lasting_fault_is_told():
    rounds = asyncio.Queue()

    async def work(_):
        await rounds.put(None)
        raise ServiceError("The mail server is down.")

    job = Job("mail", work, every=3600)
    with store.database.alone("mail"):
        await job.round(None)
    assert rounds.empty()
    going = asyncio.create_task(job.keep_going(None))
    for _ in range(5):
        await rounds.get()
        alarm.wake("mail")
    going.cancel()
    assert [item.body for item in waits()] == ["The mail server is down."]
