import io
import json
import re
import shlex
import sys

import pytest
from markdown_it import MarkdownIt

from staffroom.cli.main import main
from staffroom.markdown import block, plain, readable
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.terminal.scenes import BODY, QUESTION, REQUEST, bodies, mail, propose, to_mail
from tests.terminal.terminal import COMMAND, terminal

OWN_GRAPH = """
from langgraph.graph import MessagesState, StateGraph

def reply(state):
    return {"messages": [("ai", str(10 / int(state["messages"][-1].text)))]}

graph = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile()
"""


@pytest.fixture
def ask(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["staffroom", "ask", *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
        return main(), *capsys.readouterr()

    monkeypatch.setattr(sys, "path", [*sys.path])
    return run


def test_standard_output_is_the_answer_as_written_less_its_escapes(model, ask):
    model.script(supervisor=["**Hello** [red]" + "word " * 40 + "\x1b[2J\u202e"])
    assert ask("Hi", "there") == (0, "**Hello** [red]" + "word " * 40 + "\ufffd[2J\ufffd\n", "")


def test_a_draft_is_printed_as_a_mail(model, ask):
    draft = call("draft_email", to="Ann <ann@example.com>", subject="[Team] a < b", body=BODY, finished=True)
    model.script(supervisor=[to_mail], email_agent=[draft])
    assert ask(REQUEST)[1].endswith(f"- To: Ann <ann@example.com>\n- Subject: [Team] a < b\n\n{BODY}\n")


@pytest.mark.parametrize(
    "text", ["<img src=x>", "![a](https://example.net/a)", "[a]: https://example.net\n\n[a]", "\\<b>"]
)
def test_a_strangers_markup_is_still_inert_when_printed(text):
    printed = readable(f"{plain(text)}\n\n{block(text)}\n\n```\n\\[kept\\]\n```")
    assert not re.search("<(img|a|b)\\b", MarkdownIt().render(printed))
    assert printed.endswith("\\[kept\\]\n```")


def test_a_model_that_cannot_be_used_is_explained_with_status_1(model, ask):
    model.script(supervisor=[Reply(status=402)])
    status, out, _ = ask("Hi")
    assert status == 1
    assert "balance" in out


def test_memory_lasts_and_no_thread_does(model, ask, home):
    model.script(supervisor=[call("remember", key="home_city", value="Oslo", finished=True), "In Oslo."])
    ask("I live in Oslo")
    ask("Where do I live?")
    assert "home_city: Oslo" in text_of(model.requests[-1])
    assert "I live in" not in text_of(model.requests[-1])
    assert not (home / "threads").exists()


def test_without_a_terminal_nothing_is_done(model, postbox, ask):
    propose(model)
    status, out, err = ask(REQUEST)
    assert (status, postbox.received) == (0, [])
    assert out.count(BODY) == 1
    assert "Nothing was done" in err


def test_on_a_terminal_it_asks_and_keeps_the_question_off_standard_output(model, postbox, tmp_path):
    model.script(
        supervisor=[[handoff("writing", "poem", member="writer"), to_mail]], writer=["Roses."], email_agent=[mail()]
    )
    out = tmp_path / "out"
    with terminal(f"{shlex.join([*COMMAND, 'ask', REQUEST])} > {shlex.quote(str(out))}", command=["sh", "-c"]) as user:
        user.press("y\r")
        user.asks(QUESTION)
        assert not postbox.received
        user.answer(QUESTION, "y")
        assert user.status() == 0
    assert bodies(postbox) == [BODY]
    assert out.read_text() == "Roses.\n\n- **Done:** Sent “Lunch” to ann@example.com.\n"


def test_a_users_own_graph_answers_or_fails_in_one_line(ask, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN_GRAPH)
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": {"own": "./own.py:graph"}}))
    monkeypatch.chdir(tmp_path)
    assert ask("--graph", "own", "4") == (0, "2.5\n", "")
    failure = "staffroom: The run failed with ZeroDivisionError: division by zero\n"
    assert ask("--graph", "own", "0") == (1, "", failure)


@pytest.mark.parametrize(("arguments", "why"), [([" "], "TEXT is empty"), (["--graph", "x", "Hi"], "no graph 'x'")])
def test_bad_input_is_explained(ask, arguments, why):
    status, out, err = ask(*arguments)
    assert (status, out) == (1, "")
    assert why in err
