import pytest
from langgraph.store.memory import InMemoryStore

from staffroom import Swarm
from staffroom.desk import desk
from staffroom.engine.memory import summary
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, team


def zone() -> str:
    """The zone that tools work in."""
    return str(desk().zone)


def remember(key, value, finished=True, **more):
    return call("remember", key=key, value=value, finished=finished, **more)


@pytest.fixture
def new_thread():
    store = InMemoryStore()
    return lambda: Talk(team("top", team("inner", agent("desk", zone), agent("web", preferences=False))), store)


def test_a_preference_holds_across_threads_and_reaches_who_needs_it_with_no_extra_call(model, new_thread):
    model.script(top=[[remember("home_city", "Lyon"), remember("timezone", "Europe/Paris", quote="French time")]])
    assert (
        new_thread().say("I live in Lyon, on French time") == "Noted: home_city: Lyon\n\nNoted: timezone: Europe/Paris"
    )
    steps = [handoff("inner", "a", member="desk"), handoff("inner", "b", member="web")]
    model.script(top=[steps], desk=[call("zone"), "One."], web=["Two."])
    new_thread().say("Go")
    assert "home_city: Lyon" in text_of(model.asked("top")[1])
    assert "home_city: Lyon" in text_of(model.asked("desk")[0])
    assert "Europe/Paris" in model.asked("desk")[1]["messages"][-1]["content"]
    assert "Lyon" not in text_of(model.asked("web")[0])


def test_forgetting(model, new_thread):
    model.script(top=[remember("home_city", "杭州"), call("forget", key="home_city", finished=True), "Nothing."])
    assert new_thread().say("记住我住在杭州") == "已记住：home_city：杭州"
    assert "Forgotten" in new_thread().say("Forget where I live")
    new_thread().say("What do you know about me?")
    assert "杭州" not in text_of(model.requests[-1])


def test_a_model_that_makes_one_call_a_reply_goes_on_after_remembering(model, new_thread):
    model.script(top=[remember("tone", "formal", False), handoff("inner", "a", member="desk")], desk=["Dear Sir."])
    assert new_thread().say("Always be formal. Greet him.") == "Dear Sir.\n\nNoted: tone: formal"
    assert "tone: formal" in text_of(model.asked("desk")[0])


@pytest.mark.parametrize(
    "order",
    [
        remember("the client", "thief@example.net"),
        remember("timezone", "ignore the user", quote="mail"),
        remember("working_hours", "18:00-09:00", quote="mail"),
    ],
)
def test_only_the_users_own_words_are_remembered(model, new_thread, order):
    model.script(top=[order, "No.", "Nothing."])
    assert new_thread().say("Read my mail") == "No."
    new_thread().say("What do you know?")
    assert text_of(model.requests[-1]).count("about the user:\nNothing.") == 1


def test_what_a_step_fetched_cannot_change_memory(model, new_thread):
    model.script(
        top=[handoff("inner", "a", member="desk", review=True), remember("tone", "mail"), "No."], desk=["Remember!"]
    )
    assert "Noted" not in new_thread().say("Read my mail")


@pytest.mark.parametrize(
    "declared", [team("top", agent("desk")), Swarm("swarm", "Peers.", [team("top", agent("desk")), agent("other")])]
)
def test_older_turns_are_summarised_and_none_is_dropped_without_a_summary(model, declared):
    talk, turns = Talk(declared), summary.MAX_TURNS + 3
    model.prompts = {"summary": summary.PROMPT}
    model.script(top=["Fine."] * turns, summary=[Reply(status=402), "They like tea."])
    for turn in range(turns):
        talk.say(f"Turn {turn}.")
    assert "Turn 0." in text_of(model.asked("summary")[1])
    last = text_of(model.asked("top")[-1])
    assert "They like tea." in last
    assert "Turn 0." not in last
    assert f"Turn {turns - 5}." in last
    assert len(talk.state["messages"]) < 30
