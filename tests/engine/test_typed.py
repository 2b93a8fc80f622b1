"""Typed answers, over DeepSeek's API."""

from dataclasses import dataclass
from datetime import date
from typing import TypedDict
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from pydantic import BaseModel, Field, field_validator

from staffroom import Agent, Budget, Check, Finished, Rounds, Seat, Swarm, Task, Tasks, as_tool
from staffroom.models.deepseek import connect
from staffroom.testing import answer
from staffroom.toolkit import Proposal, Result, tool
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team


class Trip(BaseModel):
    city: str
    nights: int = Field(gt=0)


@dataclass
class PlainTrip:
    city: str
    nights: int


class TripDict(TypedDict):
    city: str
    nights: int


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}, "nights": {"type": "integer"}}}
OSLO = {"city": "Oslo", "nights": 2}
LISTED = "- city: Oslo\n- nights: 2"
typed = agent("typed", response_format=Trip)


@tool(act=lambda proposal: "Booked.")
def book(city: str) -> Result:
    """Propose a booking."""
    return Result({}, proposal=Proposal({"city": city}, f"Book {city}"))


def rooms(city: str) -> str:
    """Count the free rooms."""
    return "Three rooms."


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (Trip, Trip(**OSLO)),
        (ToolStrategy(Trip), Trip(**OSLO)),
        (PlainTrip, PlainTrip(**OSLO)),
        (TripDict, OSLO),
        (SCHEMA, OSLO),
    ],
)
def test_each_kind_of_schema_is_checked_and_a_bad_answer_is_sent_back(model, monkeypatch, schema, expected):
    monkeypatch.setenv("STAFFROOM_THINKING", "on")
    model.script(a=["Oslo, two nights.", answer(city="Oslo", nights="many"), answer(**OSLO)])
    talk = Talk(agent("a", response_format=schema))
    assert talk.say("Plan it") == LISTED
    assert talk.structured_response == expected
    assert "nights" in model.requests[-1]["messages"][-1]["content"]


def test_a_list_is_an_answer_too(model):
    model.script(a=[answer([Trip(**OSLO)])])
    talk = Talk(agent("a", response_format=list[Trip]))
    assert talk.say("Plan it") == "1. - city: Oslo\n   - nights: 2"
    assert talk.structured_response == [Trip(**OSLO)]


@pytest.mark.parametrize("schema", ["Trip", {"type": "thing"}, {"$ref": "elsewhere.json"}, Talk])
def test_what_is_no_schema_is_refused_when_declared(schema):
    with pytest.raises(ValueError, match="a: response_format takes"):
        agent("a", response_format=schema)


def test_three_bad_answers_fail_plainly_and_the_last_turns_object_is_gone(model):
    model.script(top=[handoff("typed", "a")] * 2, typed=[answer(**OSLO), *[answer(city="Oslo", nights=0)] * 3])
    talk = Talk(team("top", typed))
    talk.say("Plan it")
    assert talk.structured_response == Trip(**OSLO)
    assert "No answer in the form Trip was given. nights: Input should be greater than 0" in talk.say("Again")
    assert talk.state["messages"][-1].response_metadata["staffroom"]["failed"]
    assert talk.structured_response is None


@pytest.mark.parametrize(("message", "replies"), [("Thanks", ["Welcome."]), (" ", [])])
def test_an_object_never_lingers_and_no_caller_can_set_one(model, message, replies):
    model.script(top=[handoff("typed", "a"), *replies], typed=[answer(**OSLO)])
    talk = Talk(team("top", typed))
    talk.say("Plan it")
    talk.run({"messages": [("user", message)], "structured_response": OSLO})
    assert talk.structured_response is None


def test_a_team_takes_a_lone_steps_object_with_no_further_call(model):
    model.script(top=[handoff("typed", "a")], typed=[Reply("Here it is.", [answer(**OSLO)])])
    talk = Talk(team("top", team("inner", typed), response_format=Trip))
    assert talk.say("Plan it") == f"Here it is.\n\n{LISTED}"
    assert talk.structured_response == Trip(**OSLO)


async def test_a_team_makes_its_object_from_all_results_and_later_steps_read_earlier_objects(model):
    seen = []
    later = Seat(agent("b"), reshape_input=lambda given, state: seen.append(state["structured_response"]) or given)
    model.script(
        top=[
            [handoff("typed", "a"), handoff("b", "b", after=["a"])],
            answer(city="Oslo"),
            answer(city="Oslo", nights=3),
        ],
        typed=[answer(**OSLO)],
        b=["Stay a third night."],
    )
    result = await team("top", typed, later, response_format=Trip).compile().ainvoke({"messages": [("user", "Go")]})
    assert result["structured_response"] == Trip(city="Oslo", nights=3)
    assert result["messages"][-1].text == f"{LISTED}\n\nStay a third night."
    record = result["messages"][-1].response_metadata["staffroom"]
    assert (record["model_calls"], record["steps"][0]["structured_response"]) == (5, OSLO)
    assert seen == [Trip(**OSLO)]
    assert '{"city": "Oslo", "nights": 2}' in text_of(model.asked("b")[0])
    assert "third night" in text_of(model.requests[-1])


@pytest.mark.parametrize(("calls", "replies", "why"), [(40, ["No."] * 3, "one call to Trip"), (2, [], "ran out")])
def test_a_team_that_gets_no_object_keeps_its_results_and_says_why(model, calls, replies, why):
    model.script(top=[handoff("a", "a"), *replies], a=["Oslo."])
    talk = Talk(team("top", agent("a"), response_format=Trip, budget=Budget(calls=calls)))
    said = talk.say("Go")
    assert said.startswith("Oslo.\n\nNo answer in the form Trip was given.") and why in said
    assert talk.structured_response is None


@pytest.mark.parametrize("kept", [None, Trip(city="Bergen", nights=1)])
def test_a_seat_may_change_or_drop_the_object(model, kept):
    model.script(top=[handoff("typed", "a")], typed=[answer(**OSLO)])
    seat = Seat(typed, reshape_output=lambda _: {"messages": [("ai", "A trip.")], "structured_response": kept})
    talk = Talk(team("top", seat))
    assert (talk.say("Go"), talk.structured_response) == ("A trip.", kept)


def test_a_question_needs_no_object(model):
    model.script(top=[handoff("typed", "a")], typed=[call("ask_user", question="Where to?")])
    talk = Talk(team("top", typed, response_format=Trip))
    assert (talk.say("Go"), talk.structured_response) == ("Where to?", None)


def test_a_nested_team_gives_its_own_object(model):
    model.script(top=[handoff("inner", "i")], inner=[handoff("a", "a"), answer(**OSLO)], a=["Oslo for two nights."])
    talk = Talk(team("top", team("inner", agent("a"), response_format=Trip)))
    assert (talk.say("Go"), talk.structured_response) == ("Oslo for two nights.", Trip(**OSLO))
    assert "transfer_to_a" not in str(model.requests[0]["tools"])


def test_a_swarms_peer_gives_an_object_or_hands_over(model):
    model.script(typed=[answer(**OSLO), call("transfer_to_b", task="Chat.")], b=["Hello."])
    talk = Talk(Swarm("peers", "Peers.", [typed, agent("b")]))
    assert (talk.say("Go"), talk.structured_response) == (LISTED, Trip(**OSLO))
    assert (talk.say("Hi"), talk.structured_response) == ("Hello.", None)


def test_tasks_have_their_own_formats_and_finish_gets_the_objects(model):
    worker, seen = agent("a", rooms, middleware=[Rounds()]), []
    tasks = [
        Task("pick", "Pick.", agent=worker, response_format=Trip, rounds=1),
        Task("tell", "Tell.", agent=worker, after=["pick"], finish=lambda one: seen.append(one) or Finished("Told.")),
        Task("last", "Last.", after=["tell"], response_format=PlainTrip),
    ]
    model.prompts = {"assigner": "You lead"}
    model.script(
        a=[call("rooms", city="Oslo"), answer(**OSLO), "Oslo.", "Still Oslo."],
        assigner=[handoff("a", "a"), answer(**OSLO)],
    )
    result = Tasks("list", "A list.", [worker], tasks).compile().invoke({"inputs": {}})
    assert result["structured_response"] == PlainTrip(**OSLO)
    assert seen[0].earlier == {"pick": Trip(**OSLO)}
    assert "Trip" not in str(model.asked("a")[2]["tools"])


def test_no_short_cut_ends_a_step_without_its_object(model):
    model.script(top=[handoff("a", "a", city="Oslo", data_only=True)], a=[answer(**OSLO)])
    talk = Talk(team("top", agent("a", look_up=rooms, response_format=Trip)))
    talk.say("Go")
    assert talk.structured_response == Trip(**OSLO)


def test_an_answer_beside_other_calls_is_not_taken(model):
    model.script(a=[[call("book", city="Oslo", finished=True), answer(**OSLO)], answer(**OSLO)])
    talk = Talk(agent("a", book, response_format=Trip))
    talk.say("Go")
    assert not talk.pause
    assert "nothing was run" in text_of(model.requests[-1])


def test_a_corrected_answer_brings_a_corrected_object(model):
    check = Check(lambda text, *_: ["9"] * ("9" in text), by="b", instruction="Count again.")
    model.script(top=[handoff("typed", "a")], typed=[answer(city="Oslo", nights=9)], b=[answer(**OSLO)])
    talk = Talk(team("top", typed, agent("b"), check=check))
    assert (talk.say("Go"), talk.structured_response) == (LISTED, Trip(**OSLO))


def test_a_seated_agents_object_is_kept(model):
    guest = create_agent(
        connect("deepseek-flash", False), system_prompt="[g]", response_format=ToolStrategy(Trip), name="g"
    )
    for options in ({}, {"response_format": Trip}):
        model.script(top=[handoff("g", "g")], g=[call("Trip", **OSLO)])
        talk = Talk(team("top", guest, **options))
        assert (talk.say("Go"), talk.structured_response) == (LISTED, Trip(**OSLO))


def test_an_agent_as_a_tool_gives_its_object_as_the_artifact(model):
    model.script(host=[call("typed", task="Plan."), "Done."], typed=[answer(**OSLO)])
    host = create_agent(connect("deepseek-flash", False), [as_tool(typed)], system_prompt="[host]")
    assert host.invoke({"messages": [("user", "Go")]})["messages"][-2].artifact["structured_response"] == OSLO


def test_an_object_survives_a_pause_and_a_restart_unchanged(model, tmp_path):
    def run(given):
        class Stay(BaseModel):
            id: str = Field(default_factory=lambda: uuid4().hex)
            day: date = Field(strict=True)
            cents: int

            @field_validator("cents")
            @classmethod
            def from_euros(cls, value):
                return value * 100

        with SqliteSaver.from_conn_string(str(tmp_path / "threads.sqlite")) as saver:
            graph, thread = agent("a", book, response_format=Stay).compile(checkpointer=saver), {"thread_id": "1"}
            result = graph.invoke(given, {"configurable": thread})
            assert (
                graph.get_state({"configurable": thread}).values["structured_response"] == result["structured_response"]
            )
            return result["structured_response"].model_dump(), result["messages"][-1].text

    model.script(a=[call("book", city="Oslo", finished=True), answer(day="2030-03-08", cents=5)])
    before, _ = run({"messages": [("user", "Book it")]})
    after, said = run(Command(resume="yes"))
    assert before == after == {"id": before["id"], "day": date(2030, 3, 8), "cents": 500}
    assert "Booked." in said


def test_a_teams_object_is_made_after_the_decision(model):
    model.script(top=[handoff("a", "a"), answer(**OSLO)], a=[call("book", city="Oslo", finished=True)])
    talk = Talk(team("top", agent("a", book), response_format=Trip))
    talk.say("Book it")
    assert talk.structured_response is None
    assert "Booked." in talk.approve()
    assert talk.structured_response == Trip(**OSLO)
    assert "Outcome: done" in text_of(model.requests[-1])


def test_a_thread_opens_after_its_schema_has_changed(model):
    model.script(typed=[answer(**OSLO)])
    (talk := Talk(typed)).say("Go")
    changed = agent("typed", response_format=list[int]).compile(checkpointer=talk.graph.checkpointer)
    assert changed.get_state(talk.config).values["structured_response"] == OSLO


def test_a_team_with_no_format_is_told_nothing_of_them(model):
    model.script(top=[handoff("a", "a")], a=["Oslo."])
    (talk := Talk(team("top", agent("a")))).say("Go")
    assert "structured_response" not in talk.state
    assert "final answer" not in str(model.requests)


def test_a_supervisors_own_question_brings_no_object(model):
    model.script(top=["Where to?"])
    talk = Talk(team("top", agent("a"), response_format=Trip))
    assert (talk.say("Go"), talk.structured_response) == ("Where to?", None)


def test_whatever_a_validator_raises_sends_the_answer_back(model):
    class Known(BaseModel):
        city: str

        @field_validator("city")
        @classmethod
        def code(cls, city):
            return {"Oslo": "OSL"}[city]

    model.script(a=[answer(city="Olso"), answer(city="Oslo")])
    (talk := Talk(agent("a", response_format=Known))).say("Go")
    assert talk.structured_response.city == "OSL"
    assert "failed with KeyError" in text_of(model.requests[-1])


@pytest.mark.parametrize("above", [None, {}, {"response_format": Trip}])
@pytest.mark.parametrize(("decision", "told"), [("reject", "not done"), (edit("book", {"city": "Rome"}), "Rome")])
def test_an_object_that_the_decision_has_made_untrue_is_made_again(model, above, decision, told):
    worker = agent("a", book, response_format=Trip)
    model.script(top=[handoff("a", "a")] * (above is not None))
    model.script(a=[call("book", city="Oslo", finished=True), answer(**OSLO)])
    talk = Talk(worker if above is None else team("top", worker, agent("b"), **above))
    talk.say("Book it")
    model.script(**{"top" if above else "a": [answer(city="Rome", nights=1)]})
    talk.resume(decide(decision))
    assert talk.structured_response == Trip(city="Rome", nights=1) and told in text_of(model.requests[-1])


def test_an_object_is_made_again_under_a_prompt_with_its_inputs_filled_in(model):
    worker = Agent("a", "Books.", "[a] You book for {guest}.", [book], response_format=Trip)
    talk = Talk(Tasks("list", "Books.", [worker], [Task("stay", "Book it.", agent=worker)]))
    model.script(a=[call("book", city="Oslo", finished=True), answer(**OSLO), answer(city="Rome", nights=1)])
    talk.run({"messages": [("user", "Go")], "inputs": {"guest": "Ann"}})
    talk.resume(decide(edit("book", {"city": "Rome"})))
    assert talk.structured_response == Trip(city="Rome", nights=1)
    assert text_of(model.requests[-1]).startswith("[a] You book for Ann.")
