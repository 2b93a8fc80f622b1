"""Every shipped graph through the real `langgraph dev` and the real SDK."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from langgraph_sdk import get_sync_client

from staffroom.testing import answer, text_of
from tests.docs import run_page
from tests.graphs.scenes import LINK, PAGE, SUMMED, add_up, headcount, search
from tests.servers import notes_mcp
from tests.servers.deepseek import call, deepseek_server, handoff, shipped_prompts
from tests.servers.langgraph_dev import ROOT, langgraph_dev
from tests.servers.smtp import smtp_server
from tests.servers.tavily import tavily_server
from tests.talk import decide, edit

MEMBERS = {
    "research_math": ["research_expert", "math_expert"],
    "assistant": ["calendar_agent", "email_agent", "reminder_agent", "file_agent"],
    "weather": ["date_agent", "weather_agent", "life_advisor"],
    "writing": ["writer", "editor"],
}
NESTED = [f"{team}:{member}" for team, members in MEMBERS.items() for member in members]
OWN = {"shop": f"{ROOT}/tests/graphs/shop.py:graph"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with deepseek_server(shipped_prompts()) as model, tavily_server() as web, smtp_server() as smtp:
        web.pages = [PAGE]
        settings = {"STAFFROOM_TAVILY_URL": web.url, "TAVILY_API_KEY": "tvly-test"}
        settings |= {"STAFFROOM_SMTP_URL": smtp.url, "STAFFROOM_EMAIL": "me@example.com"}
        folder = tmp_path_factory.mktemp("project")
        (home := folder / "home").mkdir()
        notes = {"command": sys.executable, "args": [notes_mcp.__file__], "env": {"RECORD": "calls"}}
        (home / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": notes | {"read_only": ["find"]}}}))
        model.prompts["notes"] = "You work with the tools of one service"
        with langgraph_dev(folder, model.settings | settings, graphs=OWN) as server:
            yield SimpleNamespace(model=model, smtp=smtp, url=server.url, home=home)


@pytest.fixture
def model(served):
    yield served.model
    served.model.check()


@pytest.fixture
def client(served):
    with get_sync_client(url=served.url, api_key=None) as client:
        yield client


def ask(client, graph, text, thread=None):
    return client.runs.wait(thread, graph, input={"messages": [{"role": "user", "content": text}]})["messages"][-1][
        "content"
    ]


def test_a_sourced_exact_answer(model, client):
    expected = headcount(model)
    assert ask(client, "supervisor", "How many staff together, and doubled?") == expected


def test_tokens_handoffs_and_withdrawals_stream(model, client):
    model.script(supervisor=[search], research_expert=["About 1,716,000."], math_expert=[add_up, SUMMED])
    shown, chunks, handoffs = "", 0, []
    given = {"messages": [{"role": "user", "content": "How many together?"}]}
    modes = ["messages-tuple", "custom"]
    for part in client.runs.stream(None, "supervisor", input=given, stream_mode=modes, stream_subgraphs=True):
        if part.event.startswith("messages") and part.data[0]["type"] == "AIMessageChunk":
            assert part.data[1]["step"] == "find"
            shown, chunks = shown + part.data[0]["content"], chunks + 1
        elif part.event.startswith("custom"):
            shown = "" if part.data["type"] == "withdraw" else shown
            handoffs += [part.data["member"]] if part.data["type"] == "handoff" else []
    assert shown == SUMMED
    assert chunks > 5
    assert handoffs == ["research_math", "research_expert", "math_expert"]


def test_the_example_streams_and_steps_through_the_handoffs(model, served):
    expected = headcount(model)
    command = [sys.executable, ROOT / "examples/stream.py", served.url, "How many staff together, and doubled?"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for part in ("-> research_expert", f"[sum] {SUMMED}", expected, "sum: math_expert, calculate, done"):
        assert part in printed


@pytest.mark.parametrize("graph", MEMBERS)
def test_each_team_runs_alone(model, client, graph):
    member = MEMBERS[graph][-1]
    model.script(**{graph: [handoff(member, "a")], member: ["Here it is."]})
    assert ask(client, graph, "Go") == "Here it is."


def test_report(model, client):
    model.script(
        research_expert=[call("web_search", queries=["Acme staff"]), "<q>Acme employed 1,551,000 people</q>"],
        writer=["Acme has lots of staff [P1]."],
        editor=["<replace 1>Acme had 1,551,000 staff [P1].</replace>"],
    )
    assert ask(client, "report", "Acme") == f"Acme had 1,551,000 staff [1].\n\n## Sources\n\n1. [Staff numbers]({LINK})"


@pytest.mark.parametrize("graph", ["supervisor", "swarm"])
def test_an_approval_resumes_without_an_id(model, client, served, graph):
    plan = {"supervisor": [handoff("assistant", "a", member="email_agent")]}
    send = call("send_email", to="dana@example.com", subject=graph, body="Hello", finished=True)
    model.script(
        **(plan if graph == "supervisor" else {"assistant": [handoff("email_agent", "a")]}), email_agent=[send]
    )
    thread = client.threads.create()["thread_id"]
    assert "Waiting" in ask(client, graph, "Greet dana@example.com", thread)
    for malformed in ("banana", {"decisions": []}):
        (pause,) = client.runs.wait(thread, graph, command={"resume": malformed})["__interrupt__"]
        assert pause["value"]["action_requests"][0]["args"]["to"] == ["dana@example.com"]
    assert "Sent" in client.runs.wait(thread, graph, command={"resume": "好"})["messages"][-1]["content"]
    assert [mail["Subject"] for mail in served.smtp.received].count(graph) == 1


def test_an_mcp_server_is_read_and_acts_once_approved(model, client, served):
    add = call("add", text="milk", config=None, finished=None, step_finished=True)
    model.script(supervisor=[handoff("notes", "a")], notes=[call("find", words="milk"), add])
    thread = client.threads.create()["thread_id"]
    assert "Waiting" in ask(client, "supervisor", "Note milk", thread)
    answer = decide(edit("notes.add", {"text": "tea"}))
    assert "note-41" in client.runs.wait(thread, "supervisor", command={"resume": answer})["messages"][-1]["content"]
    assert (served.home / "calls").read_text() == "find milk\nadd tea None False\n"


def test_the_swarm_keeps_its_active_peer(model, client):
    model.script(
        assistant=[call("transfer_to_writing", task="A poem.")],
        writing=[handoff("writer", "a"), "Welcome."],
        writer=["Roses."],
    )
    thread = client.threads.create()["thread_id"]
    assert [ask(client, "swarm", text, thread) for text in ("A poem", "Thanks")] == ["Roses.", "Welcome."]


def test_memory_holds_across_threads(model, client):
    model.script(supervisor=[call("remember", key="tone", value="breezy", finished=True), "Hi."])
    assert "Noted" in ask(client, "supervisor", "Always be breezy")
    ask(client, "supervisor", "Hello")
    assert "tone: breezy" in model.requests[-1]["messages"][0]["content"]


def test_an_assistant_has_its_own_prompts_and_models(model, client):
    context = {"writer_prompt": "[poet]", "writer_model": "deepseek:deepseek-v4-pro"}
    assistant = client.assistants.create("supervisor", context=context)["assistant_id"]
    fields = client.assistants.get_schemas(assistant)["context_schema"]["properties"]
    assert fields["writer_prompt"]["langgraph_type"] == "prompt"
    model.script(supervisor=[handoff("writing", "a", member="writer")], poet=["Roses."])
    assert ask(client, assistant, "A poem") == "Roses."
    assert model.requests[-1]["model"] == "deepseek-v4-pro"


def test_a_teams_own_context_goes_in_and_its_typed_answer_comes_out(model, client):
    stock = {"count": 3, "until": "2030-03-08"}
    model.script(shop=[handoff("clerk", "a"), "Welcome."], clerk=[call("count_stock"), answer(**stock)])
    thread, given = client.threads.create()["thread_id"], {"messages": [{"role": "user", "content": "Stock?"}]}
    assert client.runs.wait(thread, "shop", input=given, context={"branch": 7})["structured_response"] == stock
    assert "Branch 7 has 3" in text_of(model.requests[-1])
    assert client.threads.get_state(thread)["values"]["structured_response"] == stock
    assert client.runs.wait(thread, "shop", input=given, context={"branch": 7})["structured_response"] is None
    with pytest.raises(Exception, match="branch: Field required"):
        client.runs.wait(thread, "shop", input=given, context={"brnach": 7})


def test_with_no_key_every_graph_is_described_and_drawn_and_a_run_names_the_setting(tmp_path):
    drawn = MEMBERS | {"supervisor": NESTED, "swarm": NESTED, "report": ["research_expert", "writer", "editor"]}
    with langgraph_dev(tmp_path, {}) as server, get_sync_client(url=server.url, api_key=None) as client:
        assistants = client.assistants.search(limit=20)
        assert {assistant["graph_id"] for assistant in assistants} == {*drawn, "inbox_watch"}
        for assistant in assistants:
            assert assistant["description"]
            nodes = {node["id"] for node in client.assistants.get_graph(assistant["assistant_id"], xray=True)["nodes"]}
            assert {f"{member}:model" for member in drawn.get(assistant["graph_id"], ())} <= nodes
        assert "DEEPSEEK_API_KEY" in ask(client, "supervisor", "Hi")


def test_the_page_on_the_sdk_runs(model, served, monkeypatch, capsys):
    send = call("send_email", to="dana@example.com", subject="Late", body="Sorry", finished=True)
    model.script(supervisor=[handoff("assistant", "a", member="email_agent")], email_agent=[send])
    monkeypatch.setenv("STAFFROOM_URL", served.url)
    monkeypatch.setattr("builtins.input", lambda question: "yes")
    run_page("studio-and-sdk.md")["client"].close()
    assert "Sent “Late”" in capsys.readouterr().out
