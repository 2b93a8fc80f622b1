"""Months on a simulated clock, with downtime, crashes inside transactions, and two processes racing."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from staffroom.later import due, entries, loop, runs, store
from tests.later.conftest import Served, add, waits
from tests.talk import agent, team


class Crash(Exception):
    pass


def crash(*_):
    raise Crash


class Server:
    """It answers each thread once, as the engine does."""

    def __init__(self):
        self.threads = self.runs = self
        self.answered = set()

    async def create(self, **_):
        pass

    async def wait(self, thread, *_, **__):
        self.answered.add(thread)
        return {"messages": [{"type": "ai", "content": "Brief."}]}


@pytest.mark.parametrize(
    ("seed", "zone", "first"),
    [
        (1, "Europe/London", "2030-03-05"),
        (2, "America/New_York", "2030-10-01"),
        (3, "Australia/Lord_Howe", "2030-03-20"),
    ],
)
async def test_no_occurrence_is_lost_or_doubled(seed, zone, first, clock, monkeypatch):
    monkeypatch.setenv("STAFFROOM_TIMEZONE", zone)
    chance, zone, server = random.Random(seed), ZoneInfo(zone), Server()
    days = [datetime.fromisoformat(first) + timedelta(step) for step in range(70)]
    now = days[0].replace(tzinfo=zone).timestamp()
    clock.move_to(now)
    # 01:45 is skipped or repeated by a change of the clocks in each of these zones.
    clocks = {"reminder": time(1, 45), "routine": time(7, 30)}
    left = {kind: [datetime.combine(day, at, zone).timestamp() for day in days] for kind, at in clocks.items()}
    for kind, at in clocks.items():
        add(kind, kind, f"{at:%H:%M}", "day")
    expected, seen = [], {}
    with ThreadPoolExecutor(2) as pool:
        while len(left["reminder"]) > 6:
            punctual = min(left["reminder"][0], left["routine"][0]) + chance.uniform(0, 5)
            now = punctual if chance.random() < 0.8 else now + chance.uniform(0, 3 * 86400)
            clock.move_to(now)
            if chance.random() < 0.3:
                with monkeypatch.context() as patch, suppress(Crash):
                    patch.setattr(*chance.choice([(entries, "keep"), (runs, "_remove")]), crash)
                    due.fire()
                    await runs.run_due(server)
            list(pool.map(lambda _: due.fire(), range(2)))
            await runs.run_due(server)
            seen |= {item.id: (item.kind, item.due, item.late) for item in waits()}
            for kind, moments in left.items():
                if passed := [moment for moment in moments if moment <= now]:
                    left[kind], delay = moments[len(passed) :], now - passed[-1]
                    stale = kind == "routine" and delay > 6 * 3600
                    shown = "notice" if stale else kind.replace("routine", "brief")
                    expected.append((shown, passed[-1], delay > 300 and not stale))
    assert sorted(seen.values()) == sorted(expected)
    assert len(server.answered) == sum(kind == "brief" for kind, *_ in expected) > 30


async def rounds(server):
    for job in loop.JOBS:
        await job.round(server)


async def test_an_idle_day_and_a_due_reminder_call_no_model(model, clock, phone):
    server = Served(team("boss", agent("clerk")))
    add("reminder", "Call Li", "15:00"), add("routine", "Brief me", "fri 7:30", "week")
    for _ in range(24):
        clock.shift(3600)
        await rounds(server)
    assert phone.pushes == ["Call Li"] and model.requests == []


async def test_what_repeats_follows_the_user_to_another_zone_unless_it_has_its_own(clock):
    moved = {"items": [{"key": "timezone", "value": {"value": "Europe/London"}}]}

    async def search_items(*_, **__):
        return moved

    made = [add("reminder", "a", "7:30", "day"), add("reminder", "b", "7:30", "day", "Asia/Shanghai")]
    await rounds(SimpleNamespace(store=SimpleNamespace(search_items=search_items)))
    with store.transaction() as run:
        assert [entries.get(run, one.id).due - one.due for one in made] == [8 * 3600, 0]
