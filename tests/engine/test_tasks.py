import threading

import pytest

from staffroom import Agent, Task, Tasks
from tests.servers.deepseek import handoff, text_of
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
