import random
import zipfile
from pathlib import Path

import pytest
from langgraph.types import Command

from graphs import supervisor, swarm
from staffroom.server import storage
from tests.servers.deepseek import call, handoff, shipped_prompts, text_of
from tests.servers.smtp import smtp_server
from tests.servers.tavily import tavily_server
from tests.talk import decide, edit
from tools.calendar import list_events


@pytest.fixture
def model(model):
    model.prompts = shipped_prompts()
    return model


async def test_a_researched_turn_stores_at_most_40_kb_however_long_the_thread(model, monkeypatch):
    chance = random.Random(1)

    def prose(length):
        return "".join(chance.choice("etaoinshrdlu  ") for _ in range(length))

    sizes = []
    with tavily_server() as web:
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", web.url)
        async with storage.checkpointer() as saver:
            graph = supervisor.graph.copy({"checkpointer": saver})
            for _ in range(60):
                web.pages = [{"title": "A", "url": f"https://example.com/{n}", "content": prose(800)} for n in range(5)]
                model.script(
                    supervisor=[handoff("research_expert", "a", queries=["news"])], research_expert=[prose(1200)]
                )
                model.scripts["summary"] = [prose(1500)]
                await graph.ainvoke({"messages": [("user", "Any news?")]}, {"configurable": {"thread_id": "t"}})
                size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                sizes += [used for (used,) in await saver.conn.execute_fetchall(size)]
    model.scripts["summary"] = []
    assert len(model.asked("summary")) > 2
    assert max((sizes[end] - sizes[end - 20]) / 20 for end in range(20, 60)) < 40_000


@pytest.fixture
async def old(home, monkeypatch):
    """Written by the first release: a fact, a mail that was sent, and two threads that wait for approval."""
    zipfile.ZipFile(Path(__file__).with_name("home-format-1.zip")).extractall(home)
    with smtp_server() as smtp:
        monkeypatch.setenv("STAFFROOM_SMTP_URL", smtp.url)
        monkeypatch.setenv("STAFFROOM_EMAIL", "me@example.com")
        async with storage.checkpointer() as saver, storage.store() as store:

            def opened(module, thread):
                graph = module.graph.copy({"checkpointer": saver, "store": store})
                return graph, {"configurable": {"thread_id": thread}}

            yield opened, lambda: [mail["Subject"] for mail in smtp.received]


@pytest.mark.parametrize("way", ["typed", "bare", "by id"])
async def test_a_home_of_format_1_opens_whole_and_its_approval_works(model, old, way):
    opened, sent = old
    graph, thread = opened(supervisor, "paused")
    before = await graph.aget_state(thread)
    (pause,) = before.interrupts
    assert [request["name"] for request in pause.value["action_requests"]] == ["create_event", "send_email"]
    answers = {"typed": {"messages": [("user", "yes")]}, "bare": Command(resume="yes")}
    messages = (await graph.ainvoke(answers.get(way, Command(resume={pause.id: "yes"})), thread))["messages"]
    above = "" if way == "typed" else "Roses are red.\n\n"
    assert messages[-1].text.startswith(f"{above}- **Done:** Booked")
    assert sum("Roses are red." in one.text for one in messages if one.type == "ai") == 1
    assert sent() == ["Lunch"]
    assert len((await list_events.run({"start": "2031-03-07", "end": "2031-03-08"})).data["events"]) == 1
    model.script(supervisor=["Hello."])
    after = (await graph.ainvoke({"messages": [("user", "Hi")]}, thread))["messages"]
    kept = before.values["messages"][:-1]
    assert [(one.id, one.text) for one in after[: len(kept)]] == [(one.id, one.text) for one in kept]
    assert "home_city: Leeds" in text_of(model.requests[0])
    assert len([state async for state in graph.aget_state_history(thread)]) > 20


async def test_an_edit_at_a_pause_of_format_1_remakes_what_was_built_on_it(model, old):
    opened, sent = old
    graph, thread = opened(supervisor, "paused")
    model.script(email_agent=[call("send_email", to="dana@example.com", subject="Later", body="Hi.", finished=True)])
    later = edit("create_event", {"title": "Lunch", "start": "2031-03-07T13:00"})
    await graph.ainvoke(Command(resume=decide(later, "approve")), thread)
    await graph.ainvoke(Command(resume="yes"), thread)
    assert sent() == ["Later"]


async def test_a_swarms_pause_of_format_1_works(old):
    opened, sent = old
    graph, thread = opened(swarm, "swarm")
    assert (await graph.ainvoke(Command(resume="yes"), thread))["active_agent"] == "assistant"
    assert sent() == ["Peer"]
