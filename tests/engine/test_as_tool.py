from types import SimpleNamespace

import pytest
from langchain.agents import AgentState, create_agent
from langgraph.types import Command

from staffroom import Approvals, Seat, as_tool
from staffroom.errors import ServiceError
from staffroom.models.deepseek import connect
from staffroom.toolkit import Result, tool
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team


def host(*members, **more):
    def build(**options):
        tools = [as_tool(member) for member in members]
        return create_agent(connect("deepseek-flash", False), tools, system_prompt="[host]", **more, **options)

    return Talk(SimpleNamespace(compile=build))


@pytest.fixture
def paused(model, world):
    office = team("office", world.diary, world.room)
    model.script(
        host=[call("diary", task="Book."), call("office", task="Tell."), "I've sent it. Two things wait."],
        diary=[call("book", hour=3, finished=True)],
        office=[handoff("room", "a")],
        room=[call("post", text="at 3", finished=True)],
    )
    talk = host(world.diary, office, middleware=[Approvals(office)])
    talk.say("Book and tell")
    return talk


async def test_a_seat_reshapes_as_it_does_in_a_team(model):
    class Noted(AgentState):
        reader: str
        last_note: str

    seat = Seat(
        agent("pen"),
        reshape_input=lambda given, state: {"messages": [("user", f"Write for {state['reader']}.")]},
        reshape_output=lambda output: output | {"last_note": output["messages"][-1].text},
    )
    model.script(host=[call("pen", task="Write."), "Here."], pen=["A note."])
    talk = host(seat, state_schema=Noted)
    result = await talk.graph.ainvoke({"messages": [("user", "Go")], "reader": "Ann"}, talk.config)
    assert result["last_note"] == "A note."
    assert "Write for Ann." in text_of(model.asked("pen")[0])
    assert "A note." in text_of(model.asked("host")[1])


@pytest.mark.parametrize("way", ["resume", "say"])
def test_the_middleware_pauses_once_and_carries_out_what_was_shown(model, world, paused, way):
    assert [request["args"] for request in paused.pause["action_requests"]] == [{"hour": 3}, {"text": "at 3"}]
    paused.resume("banana")
    assert paused.pause["error"]
    assert world.done == []
    assert getattr(paused, way)("yes").endswith("Receipt: book 3\n- **Done:** Receipt: post at 3")
    model.script(host=["Anything else?"])
    assert paused.say("yes") == "Anything else?"
    assert world.done == ["book 3", "post at 3"]


def test_after_an_edit_the_agent_makes_the_rest_again(model, world, paused):
    model.script(
        host=[call("office", task="Tell."), "Again."],
        office=[handoff("room", "a")],
        room=[call("post", text="at 4", finished=True)],
    )
    paused.resume(decide(edit("book", {"hour": 4}), "approve"))
    assert [request["args"] for request in paused.pause["action_requests"]] == [{"text": "at 4"}]
    paused.resume("yes")
    assert world.done == ["book 4", "post at 4"]


def test_without_the_middleware_proposing_fails_clearly(model, world):
    model.script(host=[call("diary", task="Book."), "I cannot."], diary=[call("book", hour=3, finished=True)])
    talk = host(world.diary)
    talk.say("Book")
    assert "Approvals(diary)" in talk.state["messages"][-2].text
    assert talk.pause is None
    assert world.done == []


@pytest.mark.parametrize(("given", "events"), [(Command(resume="no"), 2), ({"messages": [("user", "No!")]}, 1)])
def test_a_refusal_counts_although_its_run_is_stopped(world, paused, given, events):
    stream = paused.graph.stream(given, paused.config, stream_mode="debug", durability="sync")
    for _ in range(events):
        next(stream)
    stream.close()
    paused.say("ok")
    assert paused.pause["error"]
    assert world.done == []


def test_a_retrys_receipt_takes_the_place_of_the_failure(world, paused):
    world.faults["post at 3"] = ServiceError("The post is down.")
    assert "**Failed:**" in paused.resume("yes")
    world.faults.clear()
    assert paused.resume("yes").endswith("wait.\n\n- **Done:** Receipt: book 3\n- **Done:** Receipt: post at 3")


def test_code_adds_a_draft_and_a_note_that_the_agent_left_out(model, world):
    @tool(ends_step=True)
    def draft() -> Result:
        """Drafts."""
        return Result({}, shown="Draft saved.")

    pen = agent("pen", draft)
    model.script(host=[call("pen", task="Write."), "Email sent."], pen=[call("draft", finished=True)])
    answer = host(pen, middleware=[Approvals(pen)]).say("Go")
    assert answer.startswith("Email sent.\n\nDraft saved.\n\nApart from any draft")
