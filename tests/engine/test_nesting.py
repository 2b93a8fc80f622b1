"""Teams that plan for themselves, as they do when the supervisor names no specialist."""

import pytest

from staffroom import Seat
from tests.servers.deepseek import FILTERED, call, handoff, text_of
from tests.talk import Talk, agent, team


def look(word: str = "") -> str:
    """Looks."""
    return word


@pytest.fixture
def talk():
    return Talk(team("top", team("inner", agent("one", look), agent("two"))))


def test_a_long_chain_and_many_rounds_reach_their_end(model, talk):
    chain = [handoff("two", f"s{number}", after=[f"s{number - 1}"] * bool(number)) for number in range(14)]
    model.script(top=[handoff("inner", "a")] * 2, inner=[chain, handoff("one", "b")], two=["Part."] * 14)
    assert talk.say("Go").count("Part.") == 14
    model.script(one=[*[call("look", word="x")] * 20, "Found."])
    assert talk.say("Again") == "Found."


def test_the_budget_holds_when_every_level_plans_again(model, talk):
    model.script(
        top=[handoff("inner", "a")], inner=[handoff("one", "b")] * 20, one=[call("hand_back", reason="No.")] * 19
    )
    assert "limit" in talk.say("Go")
    assert len(model.requests) == 40


def test_the_calls_of_a_member_that_crashes_are_counted(model):
    talk = Talk(team("top", Seat(agent("one", look), reshape_output=lambda output: 1 / 0)))
    model.script(top=[handoff("one", "a"), "Sorry."], one=[call("look"), "Found."])
    talk.say("Go")
    assert talk.state["messages"][-1].response_metadata["staffroom"]["model_calls"] == 4


async def test_tokens_carry_the_inner_step(model, talk):
    model.script(top=[handoff("inner", "a")], inner=[[handoff("one", "x"), handoff("two", "y")]], one=["1"], two=["2"])
    tokens, _ = await talk.stream("Go")
    assert sorted(tokens) == [("a/x", "1"), ("a/y", "2")]


def test_a_team_sets_aside_what_trips_the_filter(model, talk):
    steps = [handoff("inner", "a", member="one"), handoff("inner", "b", after=["a"])]
    model.script(top=[steps], one=[FILTERED], inner=[handoff("two", "c")], two=["Poem."])
    answer = talk.say("Go")
    assert "Poem." in answer and "set aside" in answer


def test_a_summary_written_after_a_filter_event_is_used(model, talk):
    model.prompts = {"summary": "Update the summary"}
    model.script(top=[FILTERED, *["Fine."] * 22], summary=["The code is ZEBRA."])
    for _ in range(23):
        talk.say("Hello")
    assert "ZEBRA" in text_of(model.asked("top")[-1])


def test_links_in_writing_that_rests_on_no_research_stay(model, talk):
    model.script(top=[handoff("inner", "a", member="two")], two=["Run `curl http://localhost:8000`."])
    assert talk.say("Write notes for main.py") == "Run `curl http://localhost:8000`."
