from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from langgraph.types import Command

from staffroom.engine.approval import decisions, ledger
from staffroom.errors import ServiceError
from staffroom.replies import yes_or_no
from staffroom.toolkit import Result
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team

NOTHING = "Nothing was sent or changed in this turn."


def book(hour, finished=True):
    return call("book", hour=hour, finished=finished)


def post(text):
    return call("post", text=text, finished=True)


@pytest.fixture
def talk(world):
    return Talk(team("top", team("office", world.diary, world.room), agent("desk")))


@pytest.fixture
def paused(model, talk):
    """An answer, a booking, and a letter that announces the booking."""
    steps = [
        handoff("desk", "c"),
        handoff("office", "b", "Announce it.", member="room", after=["a"]),
        handoff("office", "a", member="diary"),
    ]
    model.script(top=[steps], desk=["An answer."], diary=[book(3)], room=[post("at 3")])
    talk.shown = talk.say("Book it and tell them")
    return talk


def asked(talk):
    return [(request["name"], request["args"]) for request in talk.pause["action_requests"]]


def test_one_pause_holds_every_proposal_after_the_finished_answers(model, world, paused):
    assert asked(paused) == [("book", {"hour": 3}), ("post", {"text": "at 3"})]
    assert [config["action_name"] for config in paused.pause["review_configs"]] == ["book", "post"]
    assert paused.shown.startswith("An answer.\n\n**Waiting for your approval")
    assert "not yet approved: book 3" in text_of(model.asked("room")[0])
    assert world.done == []
    answer = paused.resume(decide("approve", "approve"))
    assert answer == "An answer.\n\n- **Done:** Receipt: book 3\n- **Done:** Receipt: post at 3"
    assert world.done == ["book 3", "post at 3"]
    assert paused.pause is None
    assert not any("Waiting" in message.text for message in paused.state["messages"])


@pytest.mark.parametrize("way", ["resume", "say"])
@pytest.mark.parametrize(("words", "done"), [("Yes, please!", 2), ("好", 2), ("no", 0), ("不要", 0)])
def test_a_plain_yes_or_no_decides(model, world, paused, way, words, done):
    answer = getattr(paused, way)(words)
    assert len(world.done) == done
    assert answer.count("Receipt" if done else "Not done") == 2
    model.script(top=["Anything else?"])
    assert paused.say("yes") == "Anything else?"
    assert len(world.done) == done


@pytest.mark.parametrize("words", ["yes, but at four", "ok?", "好吗", "not ok", "", "不好说", "yes no"])
def test_anything_more_than_yes_or_no_decides_nothing(words):
    assert yes_or_no(words) is None


def test_a_malformed_answer_asks_again(world, paused):
    for bad in (
        "banana",
        7,
        {"decisions": "all"},
        decide("approve"),
        decide("approve", "maybe"),
        decide(edit("book", {"hour": 99}), "approve"),
        decide(edit("post", {"text": "x"}), "approve"),
    ):
        paused.resume(bad)
        assert len(asked(paused)) == 2
        assert paused.pause["error"]
        assert world.done == []
    paused.resume(decide("approve", "approve"))
    assert len(world.done) == 2


def test_other_text_withdraws_the_proposals_and_is_a_new_request(model, world, paused):
    model.script(top=[handoff("office", "a", member="diary")], diary=[book(4)])
    assert "**Not done:** book 3 (withdrawn)" in paused.say("Make it four")
    assert "book 3" in text_of(model.asked("diary")[1])
    paused.say("ok")
    assert world.done == ["book 4"]


def test_after_an_edit_what_was_built_on_it_is_made_again_and_shown_again(model, world, paused):
    model.script(room=[post("at 4")])
    paused.resume(decide(edit("book", {"hour": 4}), "approve"))
    assert world.done == ["book 4"]
    assert "carried out:\n<outside>\nbook 4" in text_of(model.asked("room")[1])
    assert asked(paused) == [("post", {"text": "at 4"})]
    assert "Receipt: book 4" in paused.resume("yes")
    assert world.done == ["book 4", "post at 4"]


def test_an_edit_that_clashes_is_shown_before_anything_happens(model, world, paused):
    paused.resume(decide(edit("book", {"hour": 12}), "reject"))
    assert "Lunch clashes." in paused.pause["action_requests"][0]["description"]
    assert world.done == []
    paused.resume(decide("approve", "reject"))
    assert world.done == ["book 12"]


def test_a_rejection_holds_back_what_was_built_on_it(model, world, paused):
    model.script(room=["There is nothing to announce."])
    assert "nothing to announce" in paused.resume(decide("reject", "approve"))
    assert world.done == []


def test_feedback_goes_to_the_specialist_and_the_same_thing_cannot_be_proposed_again(model, world, paused):
    model.script(room=[post("at 3"), post("3")])
    paused.resume(decide("approve", {"type": "reject", "message": "shorter, please"}))
    assert "shorter, please" in text_of(model.asked("room")[1])
    assert "already decided" in text_of(model.asked("room")[2])
    assert asked(paused) == [("post", {"text": "3"})]
    assert paused.state["messages"][-1].response_metadata["staffroom"]["steps"][-1]["task"] == "Make again: post at 3"
    paused.resume("yes")
    assert world.done == ["book 3", "post 3"]


def test_feedback_that_the_specialist_cannot_act_on_goes_to_the_supervisor(model, world, paused):
    model.script(room=[call("hand_back", reason="That is a poem.")], top=[handoff("desk", "p")], desk=["A poem."])
    assert "A poem." in paused.resume(decide("approve", {"type": "reject", "message": "just write me a poem"}))
    assert "just write me a poem" in text_of(model.asked("top")[1])


@pytest.mark.parametrize(
    ("fault", "told"), [(ServiceError("The diary is down."), "The diary is down."), (OSError(), "unknown")]
)
def test_a_failed_action_is_named_and_holds_back_what_was_built_on_it(world, paused, fault, told):
    world.faults["book 3"] = fault
    answer = paused.resume("yes")
    assert told in answer
    assert "post at 3 — held back" in answer
    assert world.done == []


def test_forks_and_runs_at_once_act_once(world, paused):
    fork = paused.graph.get_state(paused.config).config
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: paused.graph.invoke(Command(resume="yes"), fork), range(4)))
    for answer in ("no", decide(edit("book", {"hour": 5}), "approve")):
        paused.graph.invoke(Command(resume=answer), fork)
        assert "earlier, and not repeated" in paused.resume(answer)
    assert world.done == ["book 3", "post at 3"]


def test_a_replay_of_the_whole_turn_acts_once(model, world, talk):
    model.script(top=[handoff("office", "a", member="diary")] * 2, diary=[book(3)] * 2)
    talk.say("Book it")
    talk.resume("yes")
    start = list(talk.graph.get_state_history(talk.config))[-2]
    talk.graph.invoke(None, start.config)
    assert "earlier, and not repeated" in talk.resume("yes")
    assert world.done == ["book 3"]


@pytest.mark.parametrize("way", ["resume", "say"])
def test_after_a_crash_mid_action_the_user_is_told_and_it_is_not_repeated(model, world, paused, monkeypatch, way):
    monkeypatch.setattr(ledger, "_PATIENCE_SECONDS", 0)
    assert ledger.claim(paused.graph.get_state(paused.config).values["turn"]["pause"]["proposals"][0]["id"])
    model.script(top=["Hello."] * (way == "say"))
    assert "outcome is unknown" in (paused.resume("yes") if way == "resume" else paused.say("Are you there"))
    assert world.done == []


@pytest.mark.parametrize("ways", [("bare", "bare"), ("bare", "id"), ("id", "bare"), ("id", "id"), ("typed", "bare")])
def test_a_yes_that_was_cut_short_never_stands_in_for_a_later_no(world, paused, monkeypatch, ways):
    id = paused.state["__interrupt__"][0].id
    yes, no = (
        {"bare": Command(resume=word), "id": Command(resume={id: word}), "typed": {"messages": [("user", word)]}}[way]
        for way, word in zip(ways, ("yes", "no"), strict=True)
    )
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(decisions, "read", Mock(side_effect=InterruptedError))
        paused.run(yes)
    answer = paused.run(no)
    if paused.pause:
        answer = paused.resume("no")
    assert answer.count("Not done") == 2
    assert world.done == []


def test_a_no_on_a_fork_is_not_read_as_the_yes_whose_action_failed(world, paused):
    fork = paused.graph.get_state(paused.config).config
    world.faults["book 3"] = ServiceError("The diary is down.")
    paused.resume("yes")
    world.faults.clear()
    assert paused.graph.invoke(Command(resume="no"), fork)["messages"][-1].text.count("as you chose") == 2
    assert "answer again" in paused.graph.invoke(Command(resume="yes"), fork)["__interrupt__"][0].value["error"]
    assert world.done == []


def test_a_receipt_is_not_lost_when_the_run_stops_before_its_answer(model, world, paused):
    paused.run(Command(resume="yes"), interrupt_before=["answer"])
    model.script(top=["Hello."])
    assert "Receipt: post at 3" in paused.say("Are you there")
    assert "Receipt: post at 3" in text_of(model.requests[-1])


def test_a_model_that_makes_one_call_a_reply_gets_all_three_in(model, world, talk):
    model.script(top=[handoff("office", "a", member="diary")], diary=[book(1, False), book(2, False), book(3)])
    talk.say("All three")
    talk.resume(decide("approve", "reject", "approve"))
    assert world.done == ["book 1", "book 3"]


def test_an_error_or_a_clash_goes_back_to_the_model(model, world, talk):
    def withdraw(request):
        id = request["messages"][-1]["content"].split("proposal ")[1].split(".")[0]
        return [call("withdraw_proposal", id=id), book(13)]

    model.script(top=[handoff("office", "a", member="diary")], diary=[book(99), book(12), withdraw])
    talk.say("Around noon")
    assert asked(talk) == [("book", {"hour": 13})]


@pytest.mark.parametrize("claim", ["I've booked it. Enjoy!", "It has been sent. Enjoy!", "已为你安排好了。Enjoy!"])
def test_a_claim_beside_a_proposal_stays_and_code_says_that_nothing_was_done(model, talk, claim):
    model.script(top=[handoff("office", "a", member="diary")], diary=[book(3, False), claim])
    assert talk.say("Book it").startswith(f"{claim}\n\n{NOTHING}\n\n**Waiting")
    assert NOTHING not in talk.resume("yes")


def test_an_answer_written_beside_the_last_call_is_kept(model, talk):
    model.script(top=[handoff("office", "a", member="diary")], diary=[Reply("You are free.", [book(3)])])
    assert talk.say("Am I free? Book it").startswith("You are free.\n\n**Waiting")


def test_nothing_in_a_runs_input_or_context_approves(model, world, talk):
    model.script(top=[handoff("office", "a", member="diary")], diary=[book(3)])
    talk.config["configurable"] |= {"approve": True, "answer": "yes"}
    with pytest.raises(ValueError, match="nothing declares: approval"):
        talk.say("Book it", context={"approval": False})
    talk.run({"messages": [("user", "Book it")], "turn": {"answer": "yes"}})
    assert talk.pause
    assert world.done == []


@pytest.mark.parametrize(("words", "done"), [("yes", []), ("approve", ["post hello"])])
def test_a_yes_that_may_answer_an_open_question_approves_nothing(model, world, talk, words, done):
    steps = [handoff("office", "a", member="room"), handoff("desk", "b")]
    model.script(
        top=[steps, *["Noted."] * (not done)], room=[post("hello")], desk=[call("ask_user", question="Today?")]
    )
    talk.say("Post it, and the other thing")
    talk.say(words)
    assert world.done == done


def test_what_is_made_again_beside_a_failed_action_still_rests_on_it(model, world, paused):
    world.faults["book 3"] = ServiceError("The diary is down.")
    model.script(room=[post("3")])
    assert "The diary is down." in paused.resume(decide("approve", {"type": "reject", "message": "shorter"}))
    assert asked(paused) == [("book", {"hour": 3}), ("post", {"text": "3"})]
    paused.resume("yes")
    assert world.done == []


@pytest.mark.parametrize("way", ["say", "resume"])
def test_the_thread_holds_each_notice_and_receipt_once(model, world, way):
    def look() -> Result:
        """Looks."""
        return Result({}, notice="One file was skipped.")

    talk = Talk(team("top", agent("reader", look), world.diary, world.room))
    model.script(top=[[handoff("reader", "a"), handoff("diary", "b"), handoff("room", "c")]])
    model.script(reader=[call("look"), "Read."], diary=[call("book", hour=3, finished=True)])
    model.script(room=[call("post", text="x", finished=True)])
    world.faults["post x"] = ServiceError("The post is down.")
    talk.say("Go")
    assert "The post is down." in getattr(talk, way)("yes")
    assert "The post is down." in getattr(talk, way)("yes")
    world.faults.clear()
    assert "Receipt: post x" in getattr(talk, way)("yes")
    thread = "\n".join(one.text for one in talk.state["messages"])
    assert thread.count("One file was skipped.") == thread.count("Receipt: book 3") == thread.count("Read.") == 1
