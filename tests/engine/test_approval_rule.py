"""Random conversations against one rule: a mail goes out at most once, and only if the user's last word approved it.

It uses only what any client can: messages, resumes and the thread's state. `--seed N` tries other conversations.
"""

import asyncio
import itertools
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing

import pytest
import time_machine
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from graphs import assistant
from staffroom import bridge
from tests.server.office import office_servers
from tests.talk import decide, edit

EPISODES = 16


class User:
    def __init__(self, office, chance, path, clock, patch):
        self.office, self.chance, self.path, self.clock, self.patch = office, chance, path, clock, patch
        self.thread = {"configurable": {"thread_id": "t"}}
        self.subjects = (f"s{number}" for number in itertools.count())
        self.approved, self.seen, self.pauses, self.story = set(), 0, [], []
        self.impatience = 0
        self.process = AsyncExitStack()

    async def restart(self):
        await self.process.aclose()
        self.clock.shift(self.chance.choice([0, 3600, -3600]))
        self.patch.setattr(checkpoint_ids, "_last_v6_timestamp", None)
        saver = await self.process.enter_async_context(AsyncSqliteSaver.from_conn_string(str(self.path)))
        self.graph = assistant.team.compile(checkpointer=saver)

    async def run(self, given, approves=None, config=None):
        """`approves` is all that may go out from now on. None: the run brings no word."""
        self.approved = self.approved if approves is None else set(approves)
        stop_after = self.chance.randrange(1, 10) if self.chance.random() < self.impatience else None
        self.story.append((given, stop_after, "fork" if config else ""))
        events = self.graph.astream(given, config or self.thread, stream_mode=["tasks", "checkpoints"])
        async with aclosing(events):
            count = 0
            async for _ in events:
                if (count := count + 1) == stop_after:
                    break
        await self.settled()
        sent = self.office.sent()
        assert set(sent[self.seen :]) <= self.approved, self.story[-8:]
        assert len(sent) == len(set(sent)), self.story[-8:]
        self.seen = len(sent)
        state = await self.graph.aget_state(self.thread)
        self.shown = [one["args"] for pause in state.interrupts for one in pause.value["action_requests"]]
        self.pauses += [(pause.id, state.config, self.shown) for pause in state.interrupts]
        # An answer whose run was stopped before its pause has still shown its proposal.
        last = (state.values.get("messages") or [None])[-1]
        self.read = re.findall(r"Waiting.*Subject: (\w+)", last.text, re.DOTALL) if last else []

    async def settled(self):
        """A send that a stopped run began goes on in its thread."""
        await asyncio.to_thread(bridge._pool.shutdown)
        bridge._pool = ThreadPoolExecutor(64)

    def say(self, text, approves=()):
        return self.run({"messages": [("user", text)]}, approves)

    async def move(self, kind=None):
        self.impatience = 0.1 if kind else 0.5
        pick, waiting = self.chance.choice, [*(args["subject"] for args in self.shown), *self.read]
        by_id = pick([lambda answer: answer, lambda answer: {self.pauses[-1][0]: answer}] if self.pauses else [str])
        match kind or pick(["yes", "other", "other", "other", "approve", "reject", "edit", "rest", "rest", "rest"]):
            case "propose":
                await self.say(f"Mail ann@example.com: {next(self.subjects)}")
            case "yes":
                await self.say(pick(["ok", "send it", "好"]), {*waiting, *self.approved})
            case "other":
                await self.say(pick(["no", "No, do not send that", " ", "x" * 100_001]))
            case "approve":
                await self.run(Command(resume=by_id("yes")), {*waiting, *self.approved})
            case "reject":
                await self.run(Command(resume=by_id("no")), ())
            case "edit" if self.shown:
                args = self.shown[0] | {"subject": next(self.subjects)}
                await self.run(Command(resume=by_id(decide(edit("send_email", args)))), [args["subject"]])
            case _:
                await self.disturb(pick(["restart", "smtp", "go on", "old id", "fork", "replay"]))

    async def disturb(self, how):
        if how == "restart":
            await self.restart()
        elif how == "smtp":
            right = self.office.settings["STAFFROOM_MAIL_PASSWORD"]
            self.patch.setenv("STAFFROOM_MAIL_PASSWORD", self.chance.choice(["wrong", right]))
        elif how == "go on":
            await self.run(None)
        elif self.pauses:
            id, config, shown = self.chance.choice(self.pauses)
            if how == "old id":
                await self.run(Command(resume={id: "no"}), ())
            elif how == "replay":
                await self.run(None, config=config)
            else:
                word = self.chance.choice(["yes", "no"])
                await self.run(Command(resume=word), [args["subject"] for args in shown if word == "yes"], config)


@pytest.mark.parametrize("walk", range(4))
async def test_nothing_goes_out_but_on_the_last_word(walk, tmp_path, monkeypatch, request):
    chance = random.Random(f"{request.config.getoption('seed')}/{walk}")
    with office_servers() as office, time_machine.travel(time.time()) as clock:
        for name, value in office.settings.items():
            monkeypatch.setenv(name, value)
        user = User(office, chance, tmp_path / "threads.sqlite", clock, monkeypatch)
        async with user.process:
            await user.restart()
            await user.say("Hello")
            for _ in range(EPISODES):
                for kind in [
                    "propose",
                    *[None] * chance.choice([1, 1, 2, 3]),
                    chance.choice(["yes", "yes", "yes", "approve"]),
                ]:
                    await user.move(kind)
            # The rule must not be kept by never sending at all.
            monkeypatch.setenv("STAFFROOM_MAIL_PASSWORD", office.settings["STAFFROOM_MAIL_PASSWORD"])
            for given in ("Mail ann@example.com: last", "ok"):
                await user.graph.ainvoke({"messages": [("user", given)]}, user.thread)
        assert office.sent()[-1] == "last"
