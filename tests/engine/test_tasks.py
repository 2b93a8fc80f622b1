import threading

import pytest

from staffroom import Agent, Task, Tasks
from staffroom.engine.members.rounds import Rounds
from staffroom.engine.members.tasks import Finished
from staffroom.errors import ServiceError
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, team

scout = Agent("scout", role="a scout for {topic}", goal="Find things.", backstory="You look closely.")
pen = agent("pen")


def crew(**options):
    tasks = [
        Task("old", "Past of {topic}.", "A list.", scout),
        Task("new", "Future of {topic} for {reader}.", "A list.", scout),
        Task("write", "Write it up.", "One page.", pen, after=["old", "new"]),
    ]
    return Tasks("crew", "Reports.", [scout, pen], tasks, **options)


@pytest.fixture
def model(model):
    model.prompts = {"scout": "You are a scout", "assigner": "You lead a team."}
    return model


def test_independent_tasks_run_together_with_no_planning_call(model):
    together = threading.Barrier(2, timeout=20)
    model.script(scout=[lambda request: (together.wait(), "Found.")[1]] * 2, pen=["The report."])
    assert Talk(crew()).run({"inputs": {"topic": "tea {reader}", "reader": "Ann"}}) == "The report."
    assert any("Future of tea {reader} for Ann.\nExpected output: A list." in text_of(r) for r in model.asked("scout"))
    assert "a scout for tea {reader}. You look closely. Your goal: Find things." in text_of(model.asked("scout")[0])
    assert text_of(model.asked("pen")[0]).count("Found.") == 2


def test_the_message_fills_a_placeholder_on_each_turn(model):
    talk = Talk(crew(message_fills="topic"))
    model.script(scout=["Found."] * 4, pen=["On tea.", "On jam."])
    assert talk.run({"messages": [("user", "tea")], "inputs": {"reader": "Ann"}}) == "On tea."
    assert talk.say("jam") == "On jam."
    assert "scout for jam" in text_of(model.asked("scout")[-1])


def test_a_task_with_no_agent_is_assigned_by_a_supervisor(model):
    model.script(assigner=[handoff("pen", "a")], pen=["Written."])
    assert Talk(Tasks("crew", "Writes.", [pen, agent("ink")], [Task("one", "Write.")])).say("Go") == "Written."


def test_a_list_of_tasks_can_be_a_member(model):
    tasks = [Task("a", "Draft {topic}.", agent=pen), Task("b", "Polish.", agent=pen, after=["a"])]
    model.script(top=[handoff("crew", "a", "tea")], pen=["Drafted.", "Polished."])
    assert Talk(team("top", Tasks("crew", "Writes.", [pen], tasks, message_fills="topic"))).say("Go") == "Polished."
    assert "Draft tea." in text_of(model.asked("pen")[0])


def test_a_missing_input_is_named_before_any_call(model):
    with pytest.raises(ValueError, match="'new' needs the input 'reader'"):
        Talk(crew()).run({"inputs": {"topic": "tea"}})


@pytest.mark.parametrize(
    ("after", "told"), [("b", "cycle: (a -> b -> a|b -> a -> b)"), ("ghost", "'a' waits for 'ghost'")]
)
def test_a_cycle_or_an_unknown_task_is_named(after, told):
    with pytest.raises(ValueError, match=told):
        Tasks(
            "crew", "Loops.", [pen], [Task("a", "A", agent=pen, after=[after]), Task("b", "B", agent=pen, after=["a"])]
        )


def shout(written):
    return Finished(written.text.upper(), for_models=f"Whispered: {written.text}", data=len(written.text))


def finishing(first=shout):
    def sign(written):
        return Finished(f"{written.text} {written.earlier['one']}", unchecked=["Two"])

    tasks = [Task("one", "Go.", "", pen, finish=first), Task("two", "Go on.", "", pen, after=["one"], finish=sign)]
    return Tasks("crew", "Reports.", [pen], tasks, message_fills="topic")


@pytest.mark.parametrize("nested", [False, True])
async def test_code_finishes_a_tasks_answer_and_passes_things_on(model, nested):
    model.script(pen=["one", "Two"], boss=[handoff("crew", "a")] * nested)
    talk = Talk(team("boss", pen, finishing()) if nested else finishing())
    tokens, _ = await talk.stream("Hi")
    assert talk.answer == "Two 3\n\n⚠ Unchecked, as no source or calculation gives it: Two"
    assert "Whispered: one" in text_of(model.asked("pen")[1])
    assert not tokens
    steps = (await talk.graph.aget_state(talk.config)).values["messages"][-1].response_metadata["staffroom"]["steps"]
    assert [(step["member"], step["tools"]) for step in steps] == ([("crew", [])] if nested else [("pen", [])] * 2)


def test_a_finish_that_refuses_ends_the_list(model):
    def refuse(written):
        raise ServiceError("Not enough.")

    model.script(pen=["one"])
    talk = Talk(finishing(refuse))
    assert talk.say("Hi") == "Not done:\n- Go. Not enough.\n- Go on."
    assert talk.state["messages"][-1].response_metadata["staffroom"]["failed"]


def test_after_its_rounds_an_agent_must_answer(model):
    looks = []

    def look() -> str:
        """Look."""
        looks.append(1)
        return "Seen."

    eye = agent("eye", look, middleware=[Rounds()])
    model.script(eye=[call("look"), call("look"), Reply("Enough.", [call("look")])])
    assert Talk(Tasks("crew", "Looks.", [eye], [Task("a", "Look.", "", eye, rounds=2)])).say("Hi") == "Enough."
    assert len(looks) == 2
    assert ["Call no tool" in text_of(request) for request in model.requests] == [False, False, True]
    with pytest.raises(ValueError, match="middleware"):
        Tasks("crew", "Looks.", [pen], [Task("a", "Look.", "", pen, rounds=2)])
