"""What is set holds when zones, clocks, settings and the mailbox change around it."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from staffroom.errors import LogInRefused, ServiceError
from staffroom.later import alarm, due, entries, loop, overview, push, runs, schedule, store, waiting
from staffroom.later.jobs import Job
from staffroom.later.waiting import Item
from staffroom.server import storage
from staffroom.terminal.waiting import Local
from tests.later.conftest import add, waits

pytestmark = pytest.mark.usefixtures("clock")
HOUR, DAY = 3600, 86400


def next_time(entry):
    with store.transaction() as run:
        return f"{datetime.fromtimestamp(entries.get(run, entry.id).due, UTC):%m-%d %H:%M}"


def memory(**facts):
    async def search_items(*_, **__):
        return {"items": [{"key": key, "value": {"value": value}} for key, value in facts.items()]}

    return SimpleNamespace(store=SimpleNamespace(search_items=search_items))


async def rounds(server, *names):
    for job in loop.JOBS:
        if job.name in names:
            await job.round(server)


@pytest.mark.parametrize("given", ["20300308T150000", "20300308T0700Z", "2030-03-08T15"])
def test_any_iso_form_is_a_time(given):
    assert schedule.read(given).start == "2030-03-08T15:00:00+08:00"


def test_asked_for_again_on_another_day_it_is_not_doubled(clock):
    first = add("routine", "Brief me", "7:30", "working day")
    clock.shift(2 * DAY)
    due.fire()
    assert add("routine", "brief me", "7:30", "working day").id == first.id
    assert add("routine", "Brief me", "8:30", "working day").id != first.id


def test_an_hourly_one_loses_no_hour_to_the_autumn_change():
    hourly = schedule.read("2030-10-27T00:30", "hour", "Europe/London")
    assert [moment - hourly.coming()[0] for moment in hourly.coming(4)] == [0, HOUR, 2 * HOUR, 3 * HOUR]


def test_an_hourly_one_loses_no_hour_to_a_journey(clock):
    hourly = add("reminder", "Stretch", "11:00", "hour")
    due.follow_user({"timezone": "America/New_York"})
    assert next_time(hourly) == "03-04 03:00"
    clock.shift(HOUR)
    due.fire()
    assert next_time(hourly) == "03-04 04:00"


async def test_a_clock_that_ran_ahead_loses_nothing_and_repeats_nothing(clock):
    daily = add("reminder", "Pills", "12:00", "day")
    for ahead, coming in ((400 * DAY, "03-04 04:00"), (3 * HOUR, "03-04 04:00")):
        clock.shift(ahead)
        due.fire()
        clock.shift(-ahead)
        await rounds(None, "clock")
        assert next_time(daily) == coming
    shown = waits()
    clock.shift(3 * HOUR)
    due.fire()
    assert waits() == shown and len(shown) == 1 and next_time(daily) == "03-05 04:00"


async def test_quiet_hours_are_in_the_remembered_zone_with_nothing_set(phone, monkeypatch):
    monkeypatch.setenv("STAFFROOM_QUIET_HOURS", "22:00-07:00")
    with store.transaction() as run:
        waiting.post(run, Item("a", "draft", "A mail needs your answer"))
    await rounds(memory(timezone="Europe/London"), "zone", "push")
    assert phone.pushes == []


async def test_a_chat_with_no_server_tells_the_time_in_the_remembered_zone(clock):
    add("reminder", "Call Li", "11:00")
    clock.shift(HOUR)
    async with storage.checkpointer() as saver, storage.store() as facts:
        await facts.aput(("staffroom", "memory"), "timezone", {"value": "Europe/London"})
        assert (await Local(saver).read())["waiting"][0]["when"].endswith("03:00")


async def test_a_wrong_zone_or_country_holds_up_only_what_needs_it(clock, monkeypatch):
    add("reminder", "Clock in", "11:00", "working day"), add("reminder", "Call Li", "11:00")
    monkeypatch.setenv("STAFFROOM_COUNTRY", "Atlantis")
    clock.shift(HOUR)
    await rounds(memory(timezone="Mars"), "due")
    due.fire()
    assert sorted(item.title for item in waits()) == ["Call Li", "Held up: Clock in"]


def test_one_bad_address_does_not_stop_the_others_and_a_held_push_is_late(phone, clock, monkeypatch):
    monkeypatch.setenv("STAFFROOM_NOTIFY_URLS", f"nothing://x, {phone.url}")
    monkeypatch.setenv("STAFFROOM_QUIET_HOURS", "11:00-24:00")
    add("reminder", "Call Li", "11:00")
    clock.shift(HOUR)
    due.fire()
    for _ in range(3):
        push.send_due()
        clock.shift(7 * HOUR)
    assert phone.pushes == ["Call Li (late)"] and "STAFFROOM_NOTIFY_URLS" in waits()[0].push_fault


def answering(answer):
    async def call(*_, **__):
        return answer

    async def listed(*_, **__):
        return [{"status": "error"}]

    return SimpleNamespace(threads=SimpleNamespace(create=call), runs=SimpleNamespace(wait=call, list=listed))


async def test_a_routine_that_keeps_failing_has_one_notice_and_one_push_a_day(phone, clock):
    add("routine", "Brief me", "10:05", "hour")
    for _ in range(36):
        clock.shift(300)
        due.fire()
        await runs.run_due(answering({}))
        push.send_due()
    assert phone.pushes == [item.title for item in waits()] == ["Failed: Brief me"]


async def test_a_brief_asks_for_approval_only_until_that_is_decided(clock):
    add("routine", "Mail Ann", "+1m")
    clock.shift(60)
    due.fire()
    answer = {"type": "ai", "content": "Waiting.", "response_metadata": {"staffroom": {"waiting_from": 0}}}
    await runs.run_due(answering({"messages": [answer]}))
    asking = [{"thread": waits()[0].thread}]
    assert overview.read("en", asking)["waiting"][0]["title"] == "Mail Ann (needs your approval)"
    assert overview.read("en")["waiting"][0]["title"] == "Mail Ann"


async def told_after(job, asked, count):
    going = asyncio.create_task(job.keep_going(None))
    for _ in range(count):
        await asked.get()
        alarm.wake(job.name)
    going.cancel()
    return [item.body for item in waits()]


async def test_a_fault_is_told_though_idle_rounds_lie_between_the_tries():
    asked, turns, running = asyncio.Queue(), iter([True, False] * 9), asyncio.get_running_loop()

    def wanted():
        running.call_soon_threadsafe(asked.put_nowait, None)
        return next(turns)

    async def work(_):
        raise ServiceError("It broke.")

    assert await told_after(Job("sorting", work, 3600, wanted), asked, 6) == ["It broke."]


async def test_a_refused_password_is_not_tried_on_and_on():
    tries = []

    async def work(_):
        tries.append(None)
        raise LogInRefused("Refused.")

    going = asyncio.create_task(Job("mail", work, every=0).keep_going(None))
    while not waits():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    going.cancel()
    assert len(tries) == 2
