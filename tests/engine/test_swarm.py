import pytest

from staffroom import Swarm
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team


def over(peer, task="The rest."):
    return call(f"transfer_to_{peer}", task=task)


def clock() -> str:
    """Tells the time."""
    return "It is noon."


@pytest.fixture
def talk(world):
    return Talk(Swarm("swarm", "Peers.", [team("office", world.diary), team("post", world.room), agent("solo", clock)]))


def test_the_active_peer_answers_the_next_turn(model, talk):
    model.script(
        office=[over("post")], post=[handoff("room", "a"), over("solo")], room=["Stamps."], solo=["Me.", "Me again."]
    )
    assert [talk.say(text) for text in ("One", "Two", "Three")] == ["Stamps.", "Me.", "Me again."]
    assert talk.state["active_agent"] == "solo"
    assert "transfer_to" not in str(model.asked("post")[0]["messages"])
    assert "Stamps." in text_of(model.asked("solo")[1])


def test_of_two_handovers_one_is_chosen_and_gets_both_tasks(model, talk):
    model.script(office=[[over("post", "Find stamps."), over("solo", "Tell the time.")]], post=["Both noted."])
    assert talk.say("Go") == "Both noted."
    assert "Find stamps.\nTell the time." in text_of(model.asked("post")[0])
    assert sum(message.type == "tool" for message in talk.state["messages"]) == 2


def test_a_tool_beside_a_handover_is_not_lost(model, talk):
    model.script(office=[over("solo")], solo=[[call("clock"), over("post")]], post=["Posted nothing."])
    assert talk.say("Go") == "It is noon.\n\nPosted nothing."
    assert "It is noon." in text_of(model.asked("post")[0])


def test_peers_cannot_pass_a_request_round(model, talk):
    model.script(office=[over("post")], post=[over("solo")], solo=[over("office"), "Hello."])
    assert "None of the teams" in talk.say("Go")
    assert talk.say("Hi") == "Hello."


def test_proposals_of_two_peers_share_one_pause_and_an_edit_remakes_what_follows(model, world, talk):
    model.script(
        office=[[handoff("diary", "a"), over("post")]],
        diary=[call("book", hour=3, finished=True)],
        post=[handoff("room", "a")],
        room=[call("post", text=f"at {hour}", finished=True) for hour in (3, 4)],
    )
    assert "Waiting" in talk.say("Book and tell")
    assert len(talk.pause["action_requests"]) == 2
    talk.resume(decide(edit("book", {"hour": 4}), "approve"))
    talk.say("yes")
    assert world.done == ["book 4", "post at 4"]


def test_feedback_reaches_a_peer_that_is_no_longer_active(model, world, talk):
    model.script(
        office=[[handoff("diary", "a"), over("solo")]],
        diary=[call("book", hour=hour, finished=True) for hour in (3, 5)],
        solo=["Noted."],
    )
    talk.say("Book")
    talk.resume(decide({"type": "reject", "message": "later"}))
    talk.resume("yes")
    assert world.done == ["book 5"]
