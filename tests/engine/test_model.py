import pytest

from tests.servers.deepseek import FILTERED, KEY, Reply, call, handoff, text_of
from tests.talk import Talk, agent, team

MARKUP = 'Sure. <｜DSML｜function_calls><｜DSML｜invoke name="note">'


@pytest.fixture
def notes():
    return []


@pytest.fixture
def talk(notes):
    def note(text: str) -> str:
        """Takes a note."""
        notes.append(text)
        return f"已记下 {FILTERED}" if text == "news" else "已记下"

    return Talk(team("top", agent("desk", note)))


async def ask(talk, streaming):
    if not streaming:
        return (await talk.graph.ainvoke({"messages": [("user", "Go")]}, talk.config))["messages"][-1].text
    await talk.stream("Go")
    return talk.answer


def test_with_no_key_the_answer_names_the_setting(talk):
    assert "DEEPSEEK_API_KEY" in talk.say("Hi")
    assert "设置 DEEPSEEK_API_KEY" in talk.say("你好")


def test_a_wrong_key_is_named_and_not_repeated(model, talk, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-wrong-key")
    assert "Check DEEPSEEK_API_KEY" in talk.say("Hi")
    assert "sk-wrong-key" not in str(talk.graph.get_state(talk.config))
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("status", "tries", "told"),
    [(402, 1, "Top it up"), (422, 1, "STAFFROOM_MODEL"), (429, 3, "busy"), (503, 3, "busy")],
)
def test_a_refusal_ends_in_a_plain_message_and_the_thread_goes_on(model, talk, status, tries, told):
    model.script(top=[handoff("desk", "a"), "Back."], desk=[Reply(status=status)] * tries)
    assert told in talk.say("Go")
    assert talk.say("Again") == "Back."


def test_an_address_that_does_not_answer_is_named(model, talk, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_BASE", "unset://")
    assert "DEEPSEEK_API_BASE" in talk.say("Hi")


@pytest.mark.parametrize("streaming", [False, True])
async def test_keep_alive_lines_do_not_defeat_the_deadline(model, talk, monkeypatch, streaming):
    monkeypatch.setenv("STAFFROOM_MODEL_TIMEOUT", "1")
    model.script(top=[Reply(stall=20)])
    assert "STAFFROOM_MODEL_TIMEOUT" in await ask(talk, streaming)


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    "bad",
    [
        *(Reply(calls=[("note", '{"text": "half')], finish=why) for why in ("length", "aborted", "tool_calls", None)),
        *(
            Reply(calls=[call("note", text="whole")], finish=why)
            for why in ("content_filter", "insufficient_system_resource")
        ),
        Reply("Half an ans", finish="length"),
        Reply(""),
        Reply(MARKUP),
        Reply('<tool_call>\n{"name": "note", "arguments": {"text": "x"}}'),
        Reply(stall=0.05),
    ],
)
async def test_nothing_is_taken_from_an_unsound_reply_and_it_is_tried_once_more(model, talk, notes, bad, streaming):
    model.script(top=[handoff("desk", "a")] * 2, desk=[bad, "Sound.", bad, bad])
    assert await ask(talk, streaming) == "Sound."
    answer = await ask(talk, streaming)
    assert "Please ask again" in answer
    assert "DSML" not in answer
    assert notes == []


async def test_markup_is_never_streamed_and_what_came_before_it_is_withdrawn(model, talk):
    model.script(top=[handoff("desk", "a")], desk=[MARKUP, "Sound."])
    tokens, events = await talk.stream("Go")
    assert "".join(text for _, text in tokens) == "Sure. Sound."
    assert {"type": "withdraw", "step": "a"} in events


def test_thinking_is_off_by_default_and_chinese_goes_unescaped(model, talk):
    model.script(top=[handoff("desk", "a")], desk=[call("note", text="x"), "Done."])
    talk.say("Go")
    assert {request["thinking"]["type"] for request in model.requests} == {"disabled"}
    assert "已记下" in model.requests[-1]["messages"][-1]["content"]
    assert not any("parallel_tool_calls" in request for request in model.requests)


@pytest.mark.parametrize("streaming", [False, True])
async def test_thinking_brings_its_reasoning_back_on_every_turn(model, talk, monkeypatch, streaming):
    monkeypatch.setenv("STAFFROOM_THINKING", "on")
    model.script(top=[handoff("desk", "a"), "Again."], desk=[call("note", text="x"), "Done."])
    assert [await ask(talk, streaming), await ask(talk, streaming)] == ["Done.", "Again."]
    assert {request["thinking"]["type"] for request in model.requests} == {"enabled"}


def test_fetched_text_that_trips_the_filter_is_set_aside(model, talk):
    model.script(top=[handoff("desk", "a"), "Next."], desk=[call("note", text="news"), "I could not read it."])
    answer = talk.say("Go")
    assert answer.startswith("I could not read it.")
    assert "set aside" in answer
    assert talk.say("More") == "Next."


def test_an_earlier_answer_that_trips_the_filter_is_set_aside_for_good(model, talk):
    model.script(top=[handoff("desk", "a"), handoff("desk", "a"), "Third."], desk=[f"About {FILTERED}.", "Second."])
    talk.say("My first words")
    assert "set aside" in talk.say("More")
    asked = len(model.requests)
    assert talk.say("And more") == "Third."
    assert len(model.requests) == asked + 1
    assert "My first words" in text_of(model.requests[-1])


def test_a_message_that_trips_the_filter_does_not_cost_the_conversation(model, talk):
    model.script(top=["First answer.", "Next."])
    talk.say("Hi")
    assert "content filter refused" in talk.say(FILTERED)
    assert talk.say("Never mind") == "Next."
    assert "First answer." in text_of(model.requests[-1])


def test_a_model_and_a_prompt_for_each_role(model, talk, monkeypatch):
    model.script(top=[handoff("desk", "a")] * 2, desk=["One."], terse=["Two."])
    monkeypatch.setenv("STAFFROOM_TOP_MODEL", "deepseek:deepseek-v4-pro")
    talk.say("Go")
    talk.say("Go", context={"top_model": "deepseek-flash", "desk_model": "deepseek-v4-pro", "desk_prompt": "[terse]"})
    assert [request["model"][9:] for request in model.requests] == ["v4-pro", "flash", "flash", "v4-pro"]


def test_another_provider_by_setting(model, talk, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MODEL", "openai:other-model")
    monkeypatch.setenv("OPENAI_API_BASE", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model.script(top=[handoff("desk", "a")], desk=["Done."])
    assert talk.say("Go") == "Done."
    assert "thinking" not in model.requests[0]
    monkeypatch.setenv("STAFFROOM_MODEL", "nobody:nothing")
    assert "STAFFROOM_MODEL" in talk.say("Go")


def test_a_first_message_that_trips_the_filter_is_answered(model, talk):
    model.script(top=["Next."])
    assert "content filter refused" in talk.say(FILTERED)
    assert talk.say("Never mind") == "Next."
