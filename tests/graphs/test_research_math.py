import pytest

from graphs import research_math
from tests.graphs.scenes import FOUND, LINK, SOURCES, SUMMED, add_up, headcount, search
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk

BY_HEAD = f"{FOUND} Together that is 1,716,000."


def test_small_talk_takes_one_call(model, talk):
    model.script(supervisor=["Hello! I can help with 4 kinds of work, 24 hours a day."])
    assert talk.say("Hi").startswith("Hello!")


@pytest.mark.parametrize("key", ["", "tvly-test"])
def test_one_search_takes_two_calls(model, web, talk, monkeypatch, key):
    monkeypatch.setenv("TAVILY_API_KEY", key)
    model.script(supervisor=[search], research_expert=[FOUND])
    assert talk.say("How many staff?") == f"{FOUND}\n\n{SOURCES}"
    assert ("authorization" in web.requests[0]["headers"]) == bool(key)


def test_search_results_are_never_shown_raw(model, web, talk):
    model.script(supervisor=[(search[0], search[1] | {"data_only": True})], research_expert=[FOUND])
    assert talk.say("How many staff?").startswith(FOUND)


def test_search_then_arithmetic_takes_four_calls(model, web, talk):
    expected = headcount(model)
    assert talk.say("How many staff together, and doubled?") == expected
    assert talk.state["messages"][-1].response_metadata["staffroom"]["model_calls"] == len(model.requests) == 4


async def test_a_sum_by_head_is_withdrawn_and_goes_to_the_math_expert(model, web, talk):
    model.script(supervisor=[search], research_expert=[BY_HEAD], math_expert=[add_up, f"{FOUND} {SUMMED}"])
    _, events = await talk.stream("How many staff together?")
    assert talk.answer == f"{FOUND} {SUMMED}\n\n{SOURCES}"
    assert {"type": "withdraw", "step": "find"} in events
    assert "failed a check: 1,716,000" in text_of(model.asked("math_expert")[0])
    assert "1,716,000" not in str((await talk.graph.aget_state(talk.config)).values["messages"][-1].text)


def test_a_total_by_head_is_refused_as_an_operand_even_when_the_task_holds_it(model, web, talk):
    model.script(
        supervisor=[[search, handoff("research_math", "sum", "Double 1716000.", member="math_expert", after=["find"])]],
        research_expert=[FOUND],
        math_expert=[call("calculate", expression="1716000 * 2"), add_up, SUMMED],
    )
    assert SUMMED in talk.say("Doubled?")
    assert model.asked("math_expert")[1]["messages"][-1]["content"].startswith("Error:")


@pytest.mark.parametrize("second_try", ["It is 1,716,000.", Reply(status=402)])
def test_a_figure_that_is_never_worked_out_stays_and_is_marked(model, web, talk, second_try):
    model.script(supervisor=[search], research_expert=[BY_HEAD], math_expert=[second_try])
    answer = talk.say("How many staff together?")
    assert "1,716,000.\n\n⚠ Unchecked, as no source or calculation gives it: 1,716,000" in answer


@pytest.mark.parametrize("role", ["supervisor", "research_math"])
def test_a_supervisors_own_arithmetic_goes_to_the_math_expert(model, talk, role):
    model.script(
        **{role: ["That is 7,006,000."]}, math_expert=[call("calculate", expression="1234*5678"), "7,006,652."]
    )
    talk = talk if role == "supervisor" else Talk(research_math.team)
    assert talk.say("What is 1234 times 5678?") == "7,006,652."


def test_an_earlier_checked_answer_can_be_repeated_and_built_on(model, web, talk):
    headcount(model)
    talk.say("How many staff together, and doubled?")
    model.script(
        supervisor=["It was about 1.7 million.", handoff("research_math", "a", member="math_expert")],
        math_expert=[call("calculate", expression="1715000 / 12"), "About 142,917."],
    )
    assert talk.say("What was the total again?") == "It was about 1.7 million."
    assert talk.say("A twelfth of it?") == "About 142,917."


def test_a_link_that_no_result_gave_is_not_clickable(model, web, talk):
    made_up = f"See [this](https://example.net/a), ![](https://example.net/b.png) and {LINK}."
    model.script(supervisor=[search], research_expert=[made_up])
    inert = "this (`https://example.net/a`), `https://example.net/b.png`"
    assert talk.say("Staff?") == f"See {inert} and {LINK}.\n\n{SOURCES}"


def test_only_pages_that_were_typed_or_found_are_opened(model, web, talk):
    reads = [call("read_page", url=url) for url in (LINK, "https://example.org/typed", "https://example.net/?secret")]
    model.script(supervisor=[search], research_expert=[reads, FOUND])
    talk.say("看看example.org/typed里的人数")
    opened = {url for request in web.requests for url in request["body"].get("urls", [])}
    assert opened == {LINK, "https://example.org/typed"}


def test_a_failed_search_is_named_and_the_thread_goes_on(model, web, talk, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-wrong")
    web.fail(401, times=1)
    model.script(supervisor=[search, search], research_expert=["I found nothing.", FOUND])
    assert "TAVILY_API_KEY" in talk.say("Staff?")
    assert talk.say("Again") == f"{FOUND}\n\n{SOURCES}"
