import asyncio
import threading

import pytest
from langgraph.types import interrupt

from staffroom import Budget
from staffroom.errors import ServiceError
from staffroom.toolkit import Result, tool
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, team


@tool()
def forecast(place: str) -> Result:
    """The weather in a place."""
    if place == "Nowhere":
        raise ServiceError("The weather service is down.")
    return Result({"sky": "rain"}, shown=f"Rain in {place}.", caution="Which one?" if place == "Springfield" else "")


def office(**options):
    inner = team("inner", agent("sky", forecast, look_up=forecast), agent("pen"))
    return team("top", team("outer", inner, agent("ink")), agent("desk"), **options)


def test_small_talk_takes_one_call(model):
    model.script(top=["Hello!"])
    assert Talk(office()).say("Hi") == "Hello!"


async def test_a_named_member_three_levels_down_costs_no_call_between(model):
    model.script(top=[Reply("I'll hand this over.", [handoff("outer", "a", member="pen")])], pen=["A poem."])
    result = await office().compile().ainvoke({"messages": [("user", "Write")]})
    assert list(result) == ["messages"]
    assert [(m.type, m.text.split(".")[0]) for m in result["messages"]] == [
        ("human", "Write"),
        ("ai", ""),
        ("tool", "Done"),
        ("ai", "A poem"),
    ]
    assert result["messages"][2].tool_call_id == result["messages"][1].tool_calls[0]["id"]


def test_a_team_plans_when_no_member_is_named(model):
    model.script(
        top=[handoff("outer", "a", "Write and ink.")],
        outer=[[handoff("inner", "a", member="pen"), handoff("ink", "b", after=["a"])]],
        pen=["Written."],
        ink=["Inked."],
    )
    assert Talk(office()).say("Go") == "Written.\n\nInked."
    assert "Write and ink." in text_of(model.asked("outer")[0])


def test_independent_steps_run_together_even_in_one_team_and_show_in_plan_order(model):
    together = threading.Barrier(3, timeout=20)

    def meet(text):
        return lambda request: (together.wait(), text)[1]

    steps = [handoff("outer", "a", member="pen"), handoff("desk", "b"), handoff("outer", "c", member="ink")]
    model.script(top=[steps], pen=[meet("One.")], desk=[meet("Two.")], ink=[meet("Three.")])
    assert Talk(office()).say("Go") == "One.\n\nTwo.\n\nThree."


def test_a_specialist_sees_its_task_what_it_waits_for_and_the_last_exchange_only(model):
    talk = Talk(office())
    model.script(top=["Old answer.", "Last answer."])
    talk.say("Old question")
    talk.say("Last question")
    steps = [
        handoff("desk", "c", "Sum up.", after=["a"]),
        handoff("outer", "a", member="pen"),
        handoff("outer", "b", member="ink"),
    ]
    model.script(top=[steps], pen=["From the pen."], ink=["From the ink."], desk=["Summed."])
    talk.say("New words")
    (request,) = model.asked("desk")
    assert [message["role"] for message in request["messages"]] == ["system", "user"]
    for part in ("Sum up.", "From the pen.", "New words", "Last question", "Last answer.", "Asia/Shanghai"):
        assert part in text_of(request)
    for part in ("From the ink.", "Old question", "Old answer."):
        assert part not in text_of(request)


def test_a_look_up_rides_on_the_handoff_as_text(model):
    model.script(top=[handoff("outer", "a", look_up={"place": "Oslo"})], sky=["Wet."])
    assert Talk(office()).say("Weather?") == "Wet."
    (request,) = model.asked("sky")
    assert '"sky":"rain"' in request["messages"][-1]["content"]
    assert "forecast" in [offered["function"]["name"] for offered in request["tools"]]


@pytest.mark.parametrize(("hide", "answer"), [(False, "Take a coat.\n\nRain in Oslo."), (True, "Take a coat.")])
def test_plain_data_goes_across_with_no_call(model, hide, answer):
    data = handoff("outer", "a", member="sky", look_up={"place": "Oslo"}, data_only=True, hide=hide)
    model.script(top=[[data, handoff("desk", "b", after="a")]], desk=["Take a coat."])
    assert Talk(office()).say("Coat?") == answer
    assert '"sky":"rain"' in text_of(model.asked("desk")[0])


@pytest.mark.parametrize("look_up", [{"place": "Nowhere"}, {"place": "Springfield"}, {"town": "Oslo"}])
def test_a_failed_or_ambiguous_look_up_wakes_the_specialist(model, look_up):
    model.script(
        top=[handoff("outer", "a", member="sky", look_up=look_up, data_only=True)],
        sky=[call("forecast", place="Oslo"), "Wet."],
    )
    assert Talk(office()).say("Weather?") == "Wet."


def test_a_failed_service_is_named_whatever_the_model_says(model):
    model.script(top=[handoff("outer", "a", look_up={"place": "Nowhere"})], sky=["All is well."])
    assert "The weather service is down." in Talk(office()).say("Weather?")


def test_the_supervisor_plans_on_from_a_result(model):
    first = handoff("outer", "a", look_up={"place": "Oslo"}, data_only=True, review=True)
    model.script(top=[first, handoff("desk", "a", "Move the walk.")], desk=["Walk moved."])
    assert Talk(office()).say("If it rains, move the walk") == "Walk moved.\n\nRain in Oslo."
    assert '"sky":"rain"' in text_of(model.asked("top")[1])
    assert '"sky":"rain"' in text_of(model.asked("desk")[0])


def test_a_result_is_shown_even_if_the_supervisor_only_says_that_it_has_it(model):
    model.script(top=[handoff("desk", "a", review=True, hide=True), "I have the result."], desk=["The result."])
    assert Talk(office()).say("Go").startswith("The result.")


def test_the_wrong_specialist_hands_back_and_the_supervisor_plans_again(model):
    model.script(
        top=[
            [handoff("outer", "a", member="pen"), handoff("desk", "b", after=["a"])],
            handoff("outer", "c", member="ink"),
        ],
        pen=[call("hand_back", reason="That needs ink.")],
        ink=["Inked."],
    )
    assert Talk(office()).say("Go") == "Inked."
    assert "That needs ink." in text_of(model.asked("top")[1])


def test_a_question_ends_the_turn_and_holds_back_what_waits_for_it(model):
    model.script(
        top=[[handoff("outer", "a", member="pen"), handoff("desk", "b", after=["a"])]],
        pen=[call("ask_user", question="Which Dana?")],
    )
    assert Talk(office()).say("Go") == "Which Dana?"


@pytest.mark.parametrize(
    ("plan", "told"),
    [
        ([handoff("desk", "a", after=["a"])], "cycle"),
        ([handoff("desk", "a", after=["b"]), handoff("desk", "b", after=["a"])], "cycle"),
        ([handoff("desk", "a", after=["ghost"])], "ghost"),
        ([handoff("desk", "a"), handoff("outer", "a")], "same id"),
        ([handoff("outer", "a", member="desk")], "no member desk"),
        ([call("transfer_to_desk", id="a")], "task"),
        ([handoff("desk", "a"), call("forecast", place="Oslo")], "no tool forecast"),
    ],
)
def test_a_bad_plan_runs_nothing_and_is_made_again(model, plan, told):
    model.script(top=[plan, handoff("desk", "a")], desk=["Fine."])
    assert Talk(office()).say("Go") == "Fine."
    assert told in model.asked("top")[1]["messages"][-1]["content"]


def test_a_specialist_recovers_from_a_tool_that_it_lacks_or_that_crashes(model):
    def brittle() -> str:
        """Breaks."""
        raise RuntimeError("password=hunter2")

    model.script(top=[handoff("desk", "a")], desk=[[call("transfer_to_top"), call("brittle")], "Sorry."])
    talk = Talk(team("top", agent("desk", brittle)))
    assert talk.say("Go") == "Sorry.\n\nbrittle failed with RuntimeError; the log has the details."
    assert "not a valid tool" in text_of(model.asked("desk")[1])
    assert "hunter2" not in str(talk.state)


def test_endless_delegation_stops_at_forty_calls(model):
    model.script(top=[handoff("desk", "a", "Spin.")] * 20, desk=[call("hand_back", reason="No.")] * 20)
    answer = Talk(office()).say("Go")
    assert "limit" in answer
    assert "Not done:\n- Spin." in answer


def test_at_the_limit_the_answer_has_what_was_found_and_what_was_not_done(model):
    model.script(
        top=[[handoff("desk", "a"), handoff("outer", "b", "Watch the sky.", member="sky", after=["a"])]],
        desk=["Found this."],
        sky=[call("forecast", place="Oslo")] * 3,
    )
    answer = Talk(office(budget=Budget(calls=5))).say("Go")
    assert answer.startswith("Found this.\n\nNot done:\n- Watch the sky.")


def test_the_record_keeps_the_order_and_names_a_nested_failure_once(model):
    steps = [handoff("desk", "a"), handoff("outer", "b", member="pen", after=["a"]), handoff("outer", "c", "Ink it.")]
    model.script(top=[steps], desk=["One."], pen=["Two."], outer=[handoff("ink", "a")], ink=[Reply(status=402)])
    talk = Talk(office())
    assert talk.say("Go").startswith("One.\n\nTwo.\n\nNot done:\n- Ink it.\n\nThe model account")
    record = talk.state["messages"][-1].response_metadata["staffroom"]
    assert [(step["step"], step["after"]) for step in record["steps"]] == [("a", []), ("b", ["a"]), ("c/a", [])]
    assert record["failed"]


def test_the_time_budget_ends_a_turn(model):
    model.script(top=[Reply(stall=30)])
    assert "in time" in Talk(office(budget=Budget(seconds=2))).say("Go")


async def test_the_next_turn_works_after_a_cancel_mid_step(model):
    talk, working = Talk(office()), threading.Event()
    model.script(top=[handoff("desk", "a"), "Still here."], desk=[lambda request: working.set() or Reply(stall=5)])
    run = asyncio.create_task(talk.graph.ainvoke({"messages": [("user", "Go")]}, talk.config))
    await asyncio.to_thread(working.wait)
    run.cancel()
    await asyncio.wait([run])
    await talk.stream("Hello?")
    assert talk.answer == "Still here."


def test_a_pause_inside_a_tool_is_not_swallowed(model):
    def confirm() -> str:
        """Asks."""
        return interrupt("Sure?")

    model.script(top=[handoff("inner", "a")], desk=[call("confirm"), "Confirmed."])
    talk = Talk(team("top", team("inner", agent("desk", confirm))))
    talk.say("Go")
    assert talk.pause == "Sure?"
    assert talk.resume("quite") == "Confirmed."
    assert "quite" in text_of(model.asked("desk")[1])


def test_each_request_extends_the_last_so_the_prefix_cache_holds(model):
    talk = Talk(office())
    model.script(top=[handoff("desk", "a"), "Two.", "Three."], desk=["One."])
    for text in ("First", "Second", "Third"):
        talk.say(text)
    first, second, third = model.asked("top")
    assert second["messages"][:2] == first["messages"]
    assert third["messages"][: len(second["messages"])] == second["messages"]
    assert third["tools"] == first["tools"]


def test_an_empty_or_oversized_message_is_refused_and_the_thread_goes_on(model):
    talk = Talk(office())
    assert "Please write" in talk.say("  ")
    assert "100,000" in talk.say("x" * 100_001)
    model.script(top=["Hello!"])
    assert talk.say("Hi") == "Hello!"
    assert len(text_of(model.requests[0])) < 10_000


async def test_tokens_stream_by_step_without_routing_text(model):
    steps = [handoff("outer", "a", member="pen"), handoff("desk", "b", after=["a"])]
    model.script(top=[Reply("Transferring you now.", steps)], pen=["The first answer."], desk=["1 < 2, the second."])
    tokens, events = await Talk(office()).stream("Go")
    assert len(tokens) > 4
    assert "".join(text for step, text in tokens if step == "a") == "The first answer."
    assert "".join(text for step, text in tokens if step != "a") == "1 < 2, the second."
    handoffs = [(event["step"], event["member"]) for event in events if event["type"] == "handoff"]
    assert handoffs == [("a", "outer"), ("a", "inner"), ("a", "pen"), ("b", "desk")]


async def test_a_long_reply_of_the_supervisor_streams_too(model):
    model.script(top=["Good day. " * 40])
    tokens, _ = await Talk(office()).stream("Hi")
    assert len(tokens) > 10
    assert {step for step, _ in tokens} == {"supervisor"}
    assert "".join(text for _, text in tokens) == "Good day. " * 40


def test_xray_draws_every_team_and_agent():
    nodes = " ".join(office().compile().get_graph(xray=True).nodes)
    for path in ("outer:inner:sky:model", "outer:inner:pen:model", "outer:ink:model", "desk:model"):
        assert path in nodes


WRITTEN = '{"name": "transfer_to_sky", "arguments": {"task": "Look.", "place": "Oslo", "data_only": true}}'


@pytest.mark.parametrize("wrapping", ["{}", "<tools>\n{}\n</tools>", "<tool_call>{}</tool_call>", "```json\n{}\n```"])
def test_a_handoff_written_as_text_is_taken_with_no_second_call(model, wrapping):
    model.script(top=[wrapping.format(WRITTEN)])
    assert Talk(office()).say("Weather in Oslo?") == "Rain in Oslo."
    assert len(model.requests) == 1


@pytest.mark.parametrize("text", [WRITTEN[:-9], f"I might call {WRITTEN}"])
def test_a_written_handoff_that_is_not_whole_or_not_alone_is_asked_for_again(model, text):
    model.script(top=[text, "Which Oslo?"])
    assert Talk(office()).say("Weather in Oslo?") == "Which Oslo?"
