"""Runs that are stopped half way, and words that are easy to take for a yes."""

import asyncio
import threading
import time

import pytest
import time_machine
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.types import Command

from staffroom import Swarm
from staffroom.toolkit import Proposal, Result, tool
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, team


def post(text="hello"):
    return call("post", text=text, finished=True)


@pytest.fixture
def paused(model, world):
    talk = Talk(team("top", world.room))
    model.script(top=[handoff("room", "a")], room=[post()])
    talk.say("Post it")
    return talk


async def stop(talk, given, when):
    run = asyncio.create_task(talk.graph.ainvoke(given, talk.config))
    assert await asyncio.to_thread(when.wait, 30)
    run.cancel()
    await asyncio.wait([run])


@pytest.fixture
def stalling():
    """A reply that does not come while the test runs."""
    ended = threading.Event()
    yield lambda began: lambda request: began.set() or Reply(until=ended)
    ended.set()


@pytest.mark.parametrize("words", ["No, do not send that", "Change it to goodbye"])
async def test_a_refusal_counts_although_its_run_is_stopped(model, world, paused, stalling, words):
    began = threading.Event()
    model.script(top=[stalling(began), "What next?"])
    await stop(paused, {"messages": [("user", words)]}, began)
    assert "What next?" in paused.say("send it")
    assert world.done == []


def test_a_refusal_counts_although_its_run_never_got_to_a_node(world, paused):
    events = paused.graph.stream({"messages": [("user", "No!")]}, paused.config, stream_mode="checkpoints")
    next(events)
    events.close()
    paused.say("ok")
    assert paused.pause["error"]
    assert world.done == []


IMAGE = [{"type": "text", "text": "ok"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]


@pytest.mark.parametrize(
    ("content", "told"), [(" ", "Please write"), ("x" * 100_001, "100,000"), (IMAGE, "not an image")], ids=len
)
def test_a_message_that_is_refused_withdraws_the_proposal(model, world, paused, content, told):
    answer = paused.say(content)
    assert told in answer and "(withdrawn)" in answer
    paused.resume("no")
    model.script(top=["What next?"])
    assert paused.say("ok") == "What next?"
    assert world.done == []


@pytest.mark.parametrize("ids", [(None, None), ("same", "same")])
def test_a_yes_does_not_hide_the_message_before_it(model, world, paused, ids):
    model.script(top=["What next?"] * (1 + bool(ids[0])))
    said = [{"role": "user", "content": text, "id": id} for text, id in zip(("Wait", "ok"), ids, strict=True)]
    for messages in [[one] for one in said] if ids[0] else [said]:
        paused.run({"messages": messages})
    assert world.done == []


@pytest.mark.parametrize("question", ["Should I take the price out first?", "要不要先把价格去掉"])
def test_a_yes_to_a_question_beside_a_proposal_approves_nothing(model, world, question):
    talk = Talk(team("top", world.room))
    model.script(top=[handoff("room", "a")] * 2, room=[Reply(question, [post("It costs ten")]), post("It is cheap")])
    talk.say("Post it")
    talk.say("yes")
    assert world.done == []
    talk.say("yes")
    assert world.done == ["post It is cheap"]


def test_turns_after_the_clock_was_set_back_stay_in_the_thread(model, world, monkeypatch):
    talk = Talk(team("top", world.room))
    model.script(top=[handoff("room", "a"), "What next?"], room=[post()])
    with time_machine.travel(time.time() + 3600):
        talk.say("Post it")
    monkeypatch.setattr(checkpoint_ids, "_last_v6_timestamp", None)
    talk.say("no")
    talk.say("ok")
    assert [one.text for one in talk.state["messages"] if one.type == "human"] == ["Post it", "no", "ok"]
    assert world.done == []


@pytest.mark.parametrize("node", ["intake", "approval"])
@pytest.mark.parametrize("by_id", [False, True])
def test_a_typed_yes_that_was_cut_short_does_not_outweigh_a_later_reject(world, paused, node, by_id):
    old = paused.state["__interrupt__"][0].id
    paused.say("yes", interrupt_before=[node])
    paused.resume({old: "no"} if by_id else "no")
    assert world.done == []


async def test_a_stop_during_an_action_leaves_nothing_untrue(model):
    began, stopped = threading.Event(), threading.Event()

    @tool(act=lambda proposal: began.set() or (stopped.wait(30) and "Posted."))
    def post(text: str) -> Result:
        """Posts."""
        return Result({}, proposal=Proposal({"text": text}, f"post {text}"))

    talk = Talk(team("top", agent("room", post)))
    model.script(
        top=[handoff("room", "a"), "Hello."], room=[Reply("I sent it.", [call("post", text="x", finished=True)])]
    )
    assert "Nothing was sent" in talk.say("Post it")
    await stop(talk, Command(resume="yes"), began)
    state = talk.graph.get_state(talk.config)
    assert not state.interrupts
    assert "may have been done" in state.values["messages"][-1].text
    assert not any("Nothing" in one.text or "Waiting" in one.text for one in state.values["messages"])
    stopped.set()
    assert "**Done:** post x" in talk.say("Well?")


@pytest.fixture
async def stopped(model, stalling):
    """Three of four steps have finished."""
    talk = Talk(team("top", *map(agent, ("one", "two", "three", "four"))))
    steps = [handoff("one", "a"), handoff("two", "b", after=["a"]), handoff("three", "c", after=["a"])]
    model.script(top=[[*steps, handoff("four", "d", "Slow.", after=["a"])]], one=["First."], two=["Second."])
    model.script(three=["Third."], four=[stalling(began := threading.Event())])
    events = talk.graph.astream({"messages": [("user", "Go")]}, talk.config, stream_mode="updates")
    left = {"two", "three"}
    while left:
        left -= (await anext(events)).keys()
    await asyncio.to_thread(began.wait, 30)
    await events.aclose()
    return talk


@pytest.mark.parametrize("words", ["Go on, please", "继续"])
async def test_going_on_after_a_stop_redoes_nothing(model, stopped, words):
    model.script(four=["Fourth."])
    await stopped.stream(words)
    assert stopped.answer == "First.\n\nSecond.\n\nThird.\n\nFourth."


def test_what_had_finished_stays_in_the_thread_before_the_next_message(model, stopped):
    model.script(top=["Hello."])
    assert stopped.say("Something else") == "Hello."
    kept, asked, _ = stopped.state["messages"][-3:]
    assert kept.text == "First.\n\nSecond.\n\nThird.\n\nNot done:\n- Slow.\n\nStopped."
    assert asked.text == "Something else"
    assert "Third." in text_of(model.requests[-1])


def test_a_run_can_be_stepped_through_every_node(model, world):
    talk = Talk(team("top", team("office", world.room), agent("desk")))
    model.script(top=[[handoff("desk", "a"), handoff("room", "b", after=["a"])]], desk=["One."], room=[post()])
    visited, given = [], {"messages": [("user", "Go")]}
    while given or talk.graph.get_state(talk.config).next:
        talk.run(given, interrupt_before="*")
        state = talk.graph.get_state(talk.config)
        given = Command(resume="yes") if state.interrupts else None
        visited += state.next
    path = "intake plan schedule desk schedule office schedule answer approval approval approval answer"
    assert visited == path.split()
    assert world.done == ["post hello"]
    assert talk.state["messages"][-1].response_metadata["staffroom"]["model_calls"] == 3


def cut(talk, given, events):
    stream = talk.graph.stream(given, talk.config, stream_mode="debug", durability="sync")
    for _ in range(events):
        next(stream)
    stream.close()


def test_a_reject_counts_although_its_run_never_read_it(world, paused):
    cut(paused, Command(resume="no"), 2)
    paused.say("ok")
    assert paused.pause["error"]
    assert world.done == []


def test_a_yes_approves_nothing_whose_pause_was_never_reached(model, world):
    talk = Talk(team("top", world.room))
    model.script(top=[handoff("room", "a")], room=[post()])
    talk.say("Post it", interrupt_before=["approval"])
    talk.say("ok")
    assert world.done == []
    talk.say("ok")
    assert world.done == ["post hello"]


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_typed_yes_works_however_checkpoints_are_written(world, paused, durability):
    paused.say("ok", durability=durability)
    assert world.done == ["post hello"]


@pytest.mark.parametrize("words", ["yes, send it", "好，发吧"])
def test_only_approve_decides_beside_a_question_and_the_answer_says_so(model, world, words):
    talk = Talk(team("top", world.room))
    first = Reply("Should I send it to Raj instead?", [call("post", text="x", finished=False)])
    model.script(top=[handoff("room", "a"), "Fine."], room=[first, "Here it is."])
    answer = talk.say("Post it")
    assert answer.startswith(f'{first.text}\n\nHere it is.\n\n**Waiting for your approval.** Say "approve"')
    talk.say(words)
    assert world.done == []


@pytest.mark.parametrize("swarm", [False, True])
async def test_going_on_redoes_nothing_inside_a_team_either(model, stalling, swarm):
    inner, began = team("inner", agent("one"), agent("two")), threading.Event()
    talk = Talk(Swarm("swarm", "Peers.", [inner, agent("other")]) if swarm else team("top", inner))
    model.script(top=[handoff("inner", "a")] * (not swarm), one=["First."], two=[stalling(began), "Second."])
    model.script(inner=[[handoff("one", "a"), handoff("two", "b", after=["a"])]])
    await stop(talk, {"messages": [("user", "Go")]}, began)
    await talk.stream("go on")
    assert talk.answer == "First.\n\nSecond."


@pytest.mark.parametrize("words", ["Something else", "Go on"])
async def test_a_draft_is_shown_although_its_step_was_stopped(model, stalling, words):
    @tool(ends_step=True)
    def draft(text: str) -> Result:
        """Saves a draft."""
        return Result({}, shown=f"Draft: {text}")

    talk, began = Talk(team("top", team("inner", agent("one", draft), agent("two", draft)))), threading.Event()
    model.script(top=[handoff("inner", "a")], inner=[[handoff("one", "a"), handoff("two", "b", after=["a"])]])
    model.script(one=[call("draft", text="roses", finished=True)])
    model.script(two=[call("draft", text="violets", finished=False), stalling(began)])
    await stop(talk, {"messages": [("user", "Go")]}, began)
    model.script(**{"two" if words == "Go on" else "top": ["Fine."]})
    talk.say(words)
    [shown] = [one for one in talk.state["messages"] if "Draft" in one.text]
    assert shown.text.count("Draft: roses") == shown.text.count("Saved before the stop:\n\nDraft: violets") == 1
    assert shown.response_metadata["staffroom"]["private"]
