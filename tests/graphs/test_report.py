"""The `report` graph, on a small made-up web."""

import asyncio
import io
import sys
import threading

import pytest

from graphs import report
from staffroom.cli.main import main
from tests.servers.deepseek import Reply, call, text_of
from tests.talk import Talk

PORT, NEWS, BIRDS = "https://port.example/facts", "https://news.example/tides", "https://birds.example/count"
PAGES = [
    {
        "title": "Port facts",
        "url": PORT,
        "content": "The Skarvik array has 24 turbines.",
        "raw_content": "The Skarvik array has 24 turbines.\n\nBuilding it cost **€312 million**, says Ingrid Solheim.",
    },
    {"title": "Tide News", "url": NEWS, "content": "Auditors put the cost of the array at €389 million."},
    {"title": "Bird count", "url": BIRDS, "content": "Eider ducks still nest on the island.", "query": "Skarvik birds"},
]
SEARCH = call("web_search", queries=["Skarvik turbines", "Skarvik cost"])
NOTES = """\
## Size
<q>Skarvik array has 24</q>
## Cost
<disagree><q>Building it cost €312 million</q> <q>Auditors put the cost</q></disagree>
<q>The array won a gold medal</q>"""
RESEARCH = [SEARCH, [call("read_page", url=PORT), call("web_search", queries=["Skarvik birds"])], NOTES]
DRAFT = """\
# Skarvik

Auditors say that the array cost €389 million [P3], but its owner says that it cost €312 million [P2].

The array has 42 turbines [P1]."""
MENDED = "<replace 3>The array has 24 turbines [P1].</replace>"
REPORT = f"""\
# Skarvik

Auditors say that the array cost €389 million [1], but its owner says that it cost €312 million [2].

The array has 24 turbines [2].

## Sources

1. [Tide News]({NEWS})
2. [Port facts]({PORT})"""


@pytest.fixture
def web(web):
    web.pages = PAGES
    return web


def script(model, draft=DRAFT, edits=MENDED):
    model.script(research_expert=RESEARCH, writer=[draft], editor=[edits])


def facts(talk):
    return talk.state["messages"][-1].response_metadata["staffroom"]


def test_a_report_is_researched_checked_mended_and_numbered(model, web):
    script(model)
    talk = Talk(report.team)
    assert talk.say("Write 2,000 words on the Skarvik array") == REPORT
    assert (facts(talk)["model_calls"], facts(talk)["links"]) == (5, [NEWS, PORT])
    queries = {request["body"].get("query") for request in web.requests}
    assert queries == {"Skarvik turbines", "Skarvik cost", "Skarvik birds", None}
    to_writer, to_editor = (text_of(model.asked(role)[0]) for role in ("writer", "editor"))
    assert "[P2] “Building it cost **€312 million**, says Ingrid Solheim.”" in to_writer
    assert "not to be used: The array won a gold medal" in to_writer
    assert "2,000 words" in to_writer
    for told in ("[P1] “The Skarvik array has 24", "¶3 The array has 42", "does not give 42", "1800 to 2200 will do"):
        assert told in to_editor
    assert "Add at least 1777 words" in to_editor
    assert "- P1, P2: Port facts (port.example)" in to_writer and PORT not in to_writer


def test_one_replys_searches_and_pages_are_fetched_together(model, web):
    together = threading.Barrier(3, timeout=20)

    def read(request):
        web.on_request = together.wait
        return [call("read_page", url=PORT), call("read_page", url=NEWS), call("web_search", queries=["Skarvik birds"])]

    model.script(research_expert=[SEARCH, read, NOTES], writer=[DRAFT], editor=[MENDED])
    assert Talk(report.team).say("Skarvik") == REPORT
    assert not together.broken


def test_what_the_editor_leaves_unsupported_is_marked_and_kept(model, web):
    script(model, edits="No changes.")
    answer = Talk(report.team).say("Skarvik")
    assert "The array has 42 turbines [2]⚠.\n\n⚠ marks a claim" in answer
    assert answer.endswith("⚠ Unchecked, as no source or calculation gives it: 42")


def test_a_chinese_report_is_checked_against_english_pages(model, web):
    script(model, "# 斯卡维克\n\n业主称造价为3.12亿欧元[P2]。共有25台涡轮机[P1]。", "No changes.")
    answer = Talk(report.team).say("写一份两千字的斯卡维克潮汐电站报告")
    assert "业主称造价为3.12亿欧元[1]。共有25台涡轮机[1]⚠。" in answer
    assert "**来源说法不一：**" in answer and "€389 million.” [2]" in answer
    assert f"## 来源\n\n1. [Port facts]({PORT})\n2. [Tide News]({NEWS})" in answer
    assert "length of 2000" in text_of(model.asked("editor")[0])


def test_a_researcher_that_never_stops_costs_seven_calls(model, web):
    draft = "The array has 24 turbines [P2]."
    model.script(research_expert=[SEARCH] * 5, writer=[draft], editor=["No changes."])
    talk = Talk(report.team)
    assert talk.say("Skarvik") == f"The array has 24 turbines [1].\n\n## Sources\n\n1. [Port facts]({PORT})"
    assert (facts(talk)["model_calls"], len(web.requests)) == (7, 8)


def test_at_the_limit_of_tool_calls_the_report_is_written_from_what_was_found(model, web):
    flood = [call("web_search", queries=[f"Skarvik {row} {place}" for place in range(10)]) for row in range(6)]
    model.script(research_expert=[SEARCH, flood, "<q>Skarvik array has 24</q>"])
    model.script(writer=["It has 24 turbines [P1]."], editor=["No changes."])
    assert Talk(report.team).say("Skarvik").startswith("It has 24 turbines [1].")
    assert len(web.requests) == 52


def test_if_the_editor_fails_the_draft_is_given_with_its_sources(model, web):
    script(model, DRAFT.replace("42", "24"), Reply(status=402))
    answer = Talk(report.team).say("Skarvik")
    assert answer.startswith(f"{REPORT}\n\nNot done:\n- Edit the report")
    assert answer.count(NEWS) == 1


def test_if_the_writer_fails_the_passages_are_given(model, web):
    model.script(research_expert=RESEARCH, writer=[Reply(status=402)])
    answer = Talk(report.team).say("Skarvik")
    assert f"“The Skarvik array has 24 turbines.” ([Port facts]({PORT}))" in answer
    assert "gold medal” (⚠ found in no source)" in answer


@pytest.mark.parametrize(
    ("status", "research", "why"),
    [
        (503, [SEARCH, "From memory: it is big."], "Web search failed (HTTP 503)"),
        (None, [SEARCH, "From memory: it is big."], "no report was written"),
        (None, ["From memory: it is big."], "no report was written"),
    ],
)
def test_with_no_source_there_is_no_report_and_ask_fails(model, web, monkeypatch, capsys, status, research, why):
    web.pages = []
    web.fail(status, times=4)
    model.script(research_expert=research)
    monkeypatch.setattr(sys, "argv", ["staffroom", "ask", "--graph", "report", "Skarvik"])
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(sys, "path", [*sys.path])
    assert main() == 1
    assert why in "".join(capsys.readouterr())
    assert not model.asked("writer")


async def test_go_on_after_a_stop_does_not_research_again(model, web):
    writing, stopped = threading.Event(), threading.Event()

    def slow(request):
        writing.set()
        stopped.wait(20)
        return "Too late."

    model.script(research_expert=RESEARCH, writer=[slow, DRAFT], editor=[MENDED])
    talk = Talk(report.team)
    first = asyncio.create_task(talk.stream("Skarvik"))
    await asyncio.to_thread(writing.wait, 20)
    first.cancel()
    await asyncio.gather(first, return_exceptions=True)
    stopped.set()
    tokens, _ = await talk.stream("go on")
    assert (talk.answer, tokens) == (REPORT, [])


def test_a_range_from_a_pages_first_sentence_gives_that_sentence_once(model, web):
    notes = "<q>The Skarvik array has 24 … says Ingrid Solheim</q>"
    model.script(research_expert=[*RESEARCH[:2], notes], writer=["It has 24 turbines [P1]."], editor=["No changes."])
    Talk(report.team).say("Skarvik")
    assert "[P1] “The Skarvik array has 24 turbines. Building it cost" in text_of(model.asked("writer")[0])
