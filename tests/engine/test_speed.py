"""What makes a turn quick and small, shown by order and by counts, never by a clock."""

import json
import threading

import pytest
from langchain.agents.middleware import ModelFallbackMiddleware, wrap_model_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from staffroom import Agent, Budget, Team
from staffroom.engine.step import look_up
from staffroom.models.deepseek import connect
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, team


def look(word: str = "") -> str:
    """Looks."""
    return f"Seen: {word}"


async def answer(talk, synchronous):
    if synchronous:
        return talk.say("Go")
    await talk.stream("Go")
    return talk.answer


@pytest.mark.parametrize("synchronous", [True, False])
async def test_a_step_starts_when_its_own_inputs_are_ready(model, synchronous):
    second_began = threading.Event()
    steps = [handoff("slow", "s"), handoff("quick", "q"), handoff("second", "n", after=["q"])]
    model.script(top=[[*steps, handoff("last", "l", after=["s", "n"])]], quick=["Quick."], last=["Last."])
    model.script(slow=[lambda _: "Slow." if second_began.wait(20) else "It waited."])
    model.script(second=[lambda _: second_began.set() or "Second."])
    talk = Talk(team("top", team("inner", agent("quick"), agent("second")), agent("slow"), agent("last")))
    assert await answer(talk, synchronous) == "Slow.\n\nQuick.\n\nSecond.\n\nLast."
    assert "Quick." in text_of(model.asked("second")[0])


def test_a_step_that_went_along_does_not_start_on_an_input_that_failed(model):
    steps = [handoff("slow", "s"), handoff("quick", "q"), handoff("second", "n", after=["q"])]
    model.script(top=[steps, "Sorry."], slow=["Slow."], quick=[call("hand_back", reason="No.")])
    assert Talk(team("top", *map(agent, ("slow", "quick", "second")))).say("Go") == "Slow.\n\nSorry."


@pytest.mark.parametrize("synchronous", [True, False])
async def test_a_look_up_starts_while_the_plan_streams_and_runs_once(model, monkeypatch, synchronous):
    order, begin = [], look_up.begin_early
    monkeypatch.setattr(look_up, "begin_early", lambda *given: (order.append("begun"), begin(*given)))

    def look(word: str) -> str:
        """Looks."""
        order.append("looked")
        return word

    model.script(top=[[handoff("one", "a", word="Rain.", data_only=True)]])
    assert await answer(Talk(team("top", agent("one", look_up=look))), synchronous) == "Rain."
    assert order == ["begun", "looked"]


def test_parallel_steps_share_one_budget(model):
    model.script(top=[[handoff("busy", "busy"), *(handoff("idle", str(n)) for n in range(7))]], idle=["Idle."] * 7)
    model.script(busy=[*[call("look")] * 20, "Found."])
    assert Talk(team("top", agent("busy", look), agent("idle"))).say("Go").startswith("Found.")


def test_tool_calls_have_a_budget(model):
    looked = []

    def look(word: str) -> str:
        """Looks."""
        return looked.append(word) or word

    flood = [call("look", word=str(number)) for number in range(1000)]
    model.script(top=[handoff("one", "a")], one=[flood, flood[:9], "Enough."])
    answer = Talk(team("top", agent("one", look), budget=Budget(tool_calls=5))).say("Go")
    assert len(looked) == 5
    assert "limit of 5 tool calls" in answer


def test_a_handoff_needs_only_a_task_and_placeholders_cost_nothing(model):
    placeholders = {"id": "", "after": ["none"], "word": None, "hide": None}
    steps = [call("transfer_to_one", task="Look.", **placeholders), call("transfer_to_two", task="Sum.", after="one")]
    model.script(top=[steps], one=[call("look", word=""), "One."], two=["Two."])
    guessing = agent("one", look, look_up=look, guess_look_up=lambda task: {"word": task})
    assert Talk(team("top", guessing, agent("two", look_up=look))).say("Go") == "One.\n\nTwo."
    assert "Seen: Look." in text_of(model.asked("one")[0])
    assert "One." in text_of(model.asked("two")[0])


def test_a_large_organisation_offers_teams_in_place_of_their_specialists(model):
    def offered(agents_in_a_team):
        names = [[f"agent{one}_{two}" for two in range(agents_in_a_team)] for one in range(4)]
        teams = [Team(f"team{n}", "A team.", [Agent(name, "Works.") for name in each]) for n, each in enumerate(names)]
        model.script(top=["Hello."])
        Talk(team("top", *teams)).say("Hi")
        return model.requests[-1]["tools"]

    assert [tool["function"]["name"] for tool in offered(2)][:3] == [
        f"transfer_to_agent{n}" for n in ("0_0", "0_1", "1_0")
    ]
    assert len(json.dumps(offered(20))) == len(json.dumps(offered(40))) < len(json.dumps(offered(4)))


@pytest.mark.parametrize("synchronous", [True, False])
@pytest.mark.parametrize("trouble", [[Reply(status=402)], [Reply(""), Reply("")], None])
async def test_a_fallback_model_takes_over(model, synchronous, trouble):
    fallback = ModelFallbackMiddleware(connect("deepseek-v4-pro", False))
    model.script(top=[handoff("one", "a")], one=[*(trouble or []), "From the other."])
    one = agent("one", middleware=[fallback], model=None if trouble else "nobody:nothing")
    assert await answer(Talk(team("top", one)), synchronous) == "From the other."
    assert model.requests[-1]["model"] == "deepseek-v4-pro"


def test_middleware_sees_the_real_model_and_can_swap_it(model):
    class Other(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    @wrap_model_call
    def swap(request, handler):
        return handler(request.override(model=Other(messages=iter([AIMessage(f"Not {request.model.model_name}.")]))))

    model.script(top=[handoff("one", "a")])
    assert Talk(team("top", agent("one", middleware=[swap]))).say("Go") == "Not deepseek-flash."
