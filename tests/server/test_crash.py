"""`kill -9`, with a real SMTP server counting. In full: `python3 run.py test tests/server/test_crash.py --kills 30`."""

import asyncio
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID, uuid4

import httpx
import pytest
from langgraph_sdk.errors import NotFoundError

from graphs import assistant
from staffroom.server import storage
from tests.server.office import APPROVE, REJECT, answer, files_holding, new_thread, say, serving, texts, waiting


class User:
    """Knows only what the server has acknowledged and what it has itself approved."""

    def __init__(self, office, chance):
        self.office, self.chance = office, chance
        self.turns, self.paused, self.approved, self.receipts = {}, {}, set(), set()

    def propose(self, server, thread, subject):
        self.paused.pop(thread, None)
        say(server, thread, f"Mail ann@example.com: {subject}")
        self.turns[thread].append(f"Mail ann@example.com: {subject}")
        self.paused[thread] = subject

    def decide(self, server, thread, subject, approve=True):
        self.paused.pop(thread, None)
        self.approved |= {subject} if approve else set()
        receipt = answer(server, thread, APPROVE if approve else REJECT)["messages"][-1]["content"]
        self.turns[thread].append(receipt)
        if approve and "outcome is unknown" not in receipt:
            self.receipts.add(subject)

    def check_and_settle(self, server):
        for thread, turns in self.turns.items():
            assert set(turns) <= set(texts(server, thread))
            subjects = waiting(server, thread)
            if thread in self.paused:
                assert subjects == [self.paused[thread]]
            for subject in subjects:
                self.decide(server, thread, subject, subject in self.approved or self.chance.random() < 0.5)
        sent = self.office.sent()
        assert len(sent) == len(set(sent))
        assert self.receipts <= set(sent) <= self.approved


def test_kills_at_random_points_lose_nothing_and_repeat_nothing(office, tmp_path, request):
    kills, chance = request.config.getoption("kills"), random.Random(request.config.getoption("seed"))
    user, landed = User(office, chance), Counter()
    for number in range(kills):
        with serving(tmp_path, office.settings) as server:
            user.check_and_settle(server)
            thread = chance.choice([*user.turns, *[None] * len(user.turns), None]) or new_thread(server)
            user.turns.setdefault(thread, [])
            point, subject = ("propose", "approve", "send")[number % 3], f"crash-{number}"
            timer = threading.Timer(
                chance.uniform(0, {"propose": 0.06, "approve": 0.15, "send": 0.02}[point]), server.kill
            )
            try:
                if point == "propose":
                    office.on_plan = lambda _, timer=timer: timer.start()
                user.propose(server, thread, subject)
                if point == "approve":
                    timer.start()
                elif point == "send":
                    office.smtp.on_receive = lambda _, timer=timer: timer.start()
                if point != "propose":
                    user.decide(server, thread, subject)
                landed[f"after {point}"] += 1
            except httpx.TransportError:
                landed[f"during {point}"] += 1
            assert server.wait(60) == -9
            office.on_plan, office.smtp.on_receive = lambda _: None, None
    with serving(tmp_path, office.settings) as server:
        user.check_and_settle(server)
        for thread in user.turns:
            # A receipt that a kill kept from the user follows the answer.
            reply = say(server, thread, "still there?")["messages"][-1]["content"]
            assert reply.partition("\n\n")[0] == "Heard: still there?"
        user.propose(server, thread, "undisturbed")
        user.decide(server, thread, "undisturbed")
        user.check_and_settle(server)
    assert "undisturbed" in user.receipts
    print(f"{kills} kills {dict(landed)}: {len(user.approved)} approved, {len(office.sent())} sent")


async def written_elsewhere(graph_id):
    """As `staffroom chat` writes a thread."""
    thread = str(uuid4())
    async with storage.checkpointer() as saver:
        config = {"configurable": {"thread_id": thread}, "metadata": {"graph_id": graph_id}}
        await assistant.graph.copy({"checkpointer": saver}).ainvoke({"messages": [("user", "hello")]}, config)
    return thread


def test_an_old_copy_of_the_servers_own_records_undoes_nothing(office, tmp_path):
    """The dev server saves its threads and runs every ten seconds, and replays the runs that it finds unfinished."""
    saved = tmp_path / "home/server/.langgraph_api/.langgraph_ops.pckl"
    release = threading.Event()
    with serving(tmp_path, office.settings) as server, ThreadPoolExecutor() as pool:
        mails, deleted = new_thread(server), new_thread(server, metadata={"title": "to-be-erased"})
        list(pool.map(say, [server] * 2, [mails, deleted], ["Mail ann@example.com: first", "I live in Leeds"]))
        office.smtp.on_receive = lambda _: release.wait(60)
        run = server.client.runs.create(mails, "assistant", command=APPROVE)["run_id"]
        deadline = time.monotonic() + 60
        while not (saved.exists() and run.encode() in (old := saved.read_bytes())):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        release.set()
        say(server, mails, "Mail ann@example.com: second")
        server.client.threads.delete(deleted)
        server.client.threads.update(mails, metadata={"title": "renamed"})
        lost, empty = new_thread(server, metadata={"title": "lost"}), new_thread(server)
        own = server.client.assistants.create("assistant")["assistant_id"]
        say(server, lost, "Mail ann@example.com: third", assistant_id=own)
    saved.write_bytes(old)
    from_terminal = asyncio.run(written_elsewhere("assistant"))
    of_a_removed_graph = asyncio.run(written_elsewhere("removed"))

    with serving(tmp_path, office.settings) as server:
        pending = server.client.threads.search(status="interrupted")
        assert {record["metadata"]["title"] for record in pending} == {"renamed", "lost"}
        assert all(record["values"]["messages"] for record in pending)
        assert texts(server, empty) == [] and texts(server, from_terminal)[0] == "hello"
        server.client.threads.delete(of_a_removed_graph)
        with pytest.raises(NotFoundError):
            server.client.threads.get(deleted)
        assert server.client.store.get_item(["staffroom", "memory"], "home_city")["value"]["value"] == "Leeds"
        answer(server, lost, APPROVE)
        assert waiting(server, mails) == ["second"] and office.sent()[-2:] == ["first", "third"]
        assert UUID(run).version == 7, "the checkpointer knows a replayed run by the time in its id"
        server.terminate()
        assert server.wait(60) == 0
    assert files_holding(tmp_path, "to-be-erased") == []


def test_threads_outlive_a_start_without_their_file(office, tmp_path):
    with serving(tmp_path, office.settings) as server:
        thread = new_thread(server)
        say(server, thread, "hello")
        server.terminate()
        server.wait(60)
    (tmp_path / "home/threads").rename(tmp_path / "away")
    with serving(tmp_path, office.settings) as server:
        [record] = server.client.threads.search()
        assert record["thread_id"] == thread and record["values"]["messages"][0]["content"] == "hello"
