"""What one proposal's fate means for the others, and for a proposal that failed."""

from types import SimpleNamespace

import pytest
from langgraph.types import Command

from staffroom.desk import LAST_ANSWER, desk
from staffroom.engine import job
from staffroom.errors import PartlyDone, ServiceError
from staffroom.toolkit import Proposal, Result, tool
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, decide, edit, team


@pytest.fixture
def diary():
    diary = SimpleNamespace(done=[], faults={}, version="1")

    def act(proposal):
        fault = diary.faults.pop(proposal.description, None)
        if not isinstance(fault, ServiceError):
            diary.done.append(proposal.description)
        if fault:
            raise fault
        return proposal.description

    @tool(act=act, tells_of_others=False)
    def book(hour: int) -> Result:
        """Books."""
        taken = ("book", {"hour": hour}) in desk().pending or f"book {hour}" in diary.done
        proposal = Proposal({"hour": hour}, f"book {hour}", version=diary.version)
        return Result({}, proposal=proposal, caution="It clashes." * taken)

    @tool(act=act, tells_of_others=False)
    def cancel(name: str) -> Result:
        """Cancels."""
        return Result({}, proposal=Proposal({"name": name}, f"cancel {name}"))

    @tool(act=act)
    def post(text: str) -> Result:
        """Posts."""
        return Result({}, proposal=Proposal({"text": text}, f"post {text}"))

    diary.talk = Talk(team("top", agent("diary", book, cancel), agent("room", post), agent("desk")))
    return diary


def propose(model, diary, *calls, letter=None):
    steps = [handoff("diary", "a"), *[handoff("room", "b", after=["a"])] * bool(letter)]
    model.script(top=[steps], diary=[[call(name, **args, finished=True) for name, args in calls]])
    model.script(room=[call("post", text=letter, finished=True)] * bool(letter))
    diary.talk.say("Go")
    return diary.talk


def waiting(talk):
    return [request["description"] for request in talk.pause["action_requests"]]


def test_an_action_that_failed_stays_proposed_with_its_edit(model, diary):
    talk = propose(model, diary, call("book", hour=3), letter="hello")
    diary.faults["post my own words"] = ServiceError("The post is down.")
    answer = talk.resume(decide("approve", edit("post", {"text": "my own words"})))
    assert "- **Failed:** post my own words — The post is down." in answer
    assert (waiting(talk), talk.pause["error"]) == (["post my own words"], "The post is down.")
    assert "Failed" not in talk.say("yes")
    assert diary.done == ["book 3", "post my own words"]


@pytest.mark.parametrize("first", [edit("book", {"hour": 4}), "reject"])
def test_an_unrelated_change_is_not_held_back(model, diary, first):
    talk = propose(model, diary, call("book", hour=3), call("cancel", name="tea"))
    talk.resume(decide(first, "approve"))
    assert diary.done[-1] == "cancel tea"
    assert talk.pause is None


def test_a_partial_outcome_holds_nothing_back_and_its_rest_is_offered(model, diary):
    talk = propose(model, diary, call("book", hour=3), letter="hello")
    diary.faults["book 3"] = PartlyDone("Booked, but Bo was not told.", rest=("post", {"text": "to Bo"}))
    assert "- **Partly done:** Booked, but Bo was not told." in talk.resume("yes")
    assert waiting(talk) == ["post to Bo"]
    talk.resume("yes")
    assert diary.done == ["book 3", "post hello", "post to Bo"]


def test_words_that_the_user_wrote_are_shown_again_and_never_given_to_a_model(model, diary):
    talk = propose(model, diary, call("book", hour=3), letter="at 3")
    talk.resume(decide(edit("book", {"hour": 4}), edit("post", {"text": "my own words"})))
    assert (diary.done, waiting(talk)) == (["book 4"], ["post my own words"])
    talk.resume("yes")
    assert diary.done == ["book 4", "post my own words"]


def test_an_edit_is_shown_again_if_what_it_changes_has_changed(model, diary):
    talk = propose(model, diary, call("book", hour=3))
    diary.version = "2"
    talk.resume(decide(edit("book", {"hour": 4})))
    assert (diary.done, waiting(talk)) == ([], ["book 4"])
    assert "has changed" in talk.pause["error"]


def test_an_edit_is_shown_again_if_it_clashes_with_another_card(model, diary):
    talk = propose(model, diary, call("book", hour=3), call("book", hour=4))
    talk.resume(decide(edit("book", {"hour": 4}), "approve"))
    assert (diary.done, waiting(talk)) == (
        [],
        ["book 4\n\n⚠ It clashes. Another card does exactly the same.", "book 4"],
    )


def test_a_supervisor_that_plans_again_is_told_what_was_done(model, diary):
    talk = propose(model, diary, call("book", hour=3), letter="at 3")
    model.script(room=[call("hand_back", reason="That is a poem.")], top=[handoff("desk", "p")], desk=["A poem."])
    talk.resume(decide("approve", {"type": "reject", "message": "a poem, please"}))
    seen = text_of(model.asked("top")[1])
    assert "Outcome: done. book 3" in seen
    assert "not yet approved" not in seen and "Waiting" not in seen


def test_an_edit_that_repeats_another_card_is_shown_again(model, diary):
    talk = propose(model, diary, call("cancel", name="tea"), call("cancel", name="jam"))
    talk.resume(decide("approve", edit("cancel", {"name": "tea"})))
    assert diary.done == []
    assert "exactly the same" in waiting(talk)[1]


@pytest.mark.parametrize(
    ("first", "receipt"),
    [(edit("book", {"hour": 4}), "**Not done:** book 3 — another version"), ("approve", "**Partly done:** book 3")],
)
def test_a_fork_is_told_what_really_went_out(model, diary, first, receipt):
    talk = propose(model, diary, call("book", hour=3))
    diary.faults["book 3"] = PartlyDone("Booked, but Bo was not told.")
    fork = talk.graph.get_state(talk.config).config
    talk.resume(decide(first))
    assert receipt in talk.graph.invoke(Command(resume="yes"), fork)["messages"][-1].text
    assert len(diary.done) == 1


def test_one_receipt_does_not_vouch_for_another_steps_claim(model, diary):
    model.script(top=[[handoff("room", "a"), handoff("diary", "b")]], diary=["I have cancelled the stand-up."])
    model.script(room=[call("post", text="x", finished=True)])
    diary.talk.say("Go")
    assert "nothing was sent or changed" in diary.talk.resume("yes")


def test_the_receipt_after_a_yes_in_words_does_not_become_the_last_answer(model, world):
    def keep() -> str:
        return job.current().background.answers[LAST_ANSWER]

    model.script(a=[Reply("The plan for Friday.", [call("book", hour=3, finished=True)])])
    talk = Talk(agent("a", *world.diary.tools, keep))
    talk.say("Go")
    assert talk.say("yes") == "- **Done:** Receipt: book 3"
    model.script(a=[call("keep"), "Kept."])
    talk.say("Keep that")
    assert talk.steps[0]["tools"][0]["result"] == "The plan for Friday."
