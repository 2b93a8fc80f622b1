import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from staffroom import Agent, Budget, Seat
from staffroom.models.deepseek import connect
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, agent, team


@tool
def shelf(title: str) -> str:
    """Finds a book."""
    return f"{title} is on shelf 7."


def librarian():
    return create_agent(connect("deepseek-flash", False), [shelf], system_prompt="[librarian]", name="librarian")


class Ticket(MessagesState):
    customer: str
    label: str


class Tickets(TypedDict):
    account: str
    labels: Annotated[list[str], operator.add]


def labeller(work=lambda state: {"messages": [AIMessage(f"For {state['customer']}.")], "label": "urgent"}):
    return StateGraph(Ticket).add_node("work", work).add_edge(START, "work").compile(name="labeller")


async def test_any_compiled_agent_is_a_member_and_xray_draws_it(model):
    graph = team("top", Seat(librarian(), "Finds books.")).compile()
    model.script(top=[handoff("librarian", "a")] * 2, librarian=[call("shelf", title="Emma"), "Shelf 7."] * 2)
    given = {"messages": [("user", "Emma?")]}
    for result in (graph.invoke(given), await graph.ainvoke(given)):
        assert [message.type for message in result["messages"]] == ["human", "ai", "tool", "ai"]
        assert result["messages"][-1].text == "Shelf 7."
        assert result["messages"][-1].response_metadata["staffroom"]["model_calls"] == 3
    assert "librarian:tools" in graph.get_graph(xray=True).nodes
    assert model.requests[0]["tools"][0]["function"]["description"] == "Finds books."


def test_a_compiled_agent_is_held_to_the_budget(model):
    model.script(top=[handoff("librarian", "a")], librarian=[call("shelf", title="Emma")] * 3)
    assert "limit" in Talk(team("top", librarian(), budget=Budget(calls=4))).say("Emma?")


def test_a_compiled_agent_that_crashes_is_a_failed_step(model):
    model.script(top=[handoff("labeller", "a"), "That did not work."])
    assert Talk(team("top", labeller())).say("Label") == "That did not work."
    assert "labeller failed with KeyError" in text_of(model.requests[1])


def test_input_and_output_are_reshaped_with_custom_keys(model):
    seat = Seat(
        labeller(),
        reshape_input=lambda given, state: given | {"customer": state["account"]},
        reshape_output=lambda output: {
            "messages": [AIMessage(output["messages"][-1].text.upper())],
            "labels": [output["label"]],
        },
    )
    model.script(top=[[handoff("labeller", "a"), handoff("labeller", "b")]])
    talk = Talk(team("top", seat, state=Tickets))
    assert talk.run({"messages": [("user", "Label")], "account": "Acme", "labels": ["old"]}) == "FOR ACME.\n\nFOR ACME."
    assert talk.state["labels"] == ["old", "urgent", "urgent"]


def test_reshaping_reaches_an_agent_inside_a_team(model):
    seat = Seat(
        team("inner", agent("desk")),
        reshape_input=lambda given, state: {"messages": [("user", "Only this.")]},
        reshape_output=lambda output: {"messages": [("ai", f"<{output['messages'][-1].text}>")]},
    )
    model.script(top=[handoff("inner", "a")], desk=["Done."])
    assert Talk(team("top", seat)).say("Go") == "<Done.>"
    assert model.requests[1]["messages"][1:] == [{"role": "user", "content": "Only this."}]


def test_a_member_can_see_the_conversation_but_never_the_handoffs(model):
    talk = Talk(team("top", team("inner", agent("desk"), sees="conversation")))
    model.script(top=[handoff("inner", "a"), "Two.", handoff("inner", "a")], desk=["One.", "Three."])
    for text in ("First", "Second", "Third"):
        talk.say(text)
    seen = model.asked("desk")[1]["messages"]
    assert [message["content"] for message in seen[1:-1]] == ["First", "One.", "Second", "Two."]
    assert not any("tool_calls" in message for message in seen)


@pytest.mark.parametrize("nested", [False, True])
def test_full_history_comes_back_and_no_supervisor_sees_it_as_calls(model, nested):
    member = team("inner", agent("desk", shelf), returns="full_history") if nested else agent("desk", shelf)
    talk = Talk(team("top", member, returns="full_history"))
    model.script(top=[handoff(member.name, "a"), "Bye."], desk=[call("shelf", title="Emma"), "Found."])
    assert talk.say("Emma?") == "Found."
    assert [message.name for message in talk.state["messages"] if message.type == "tool"] == ["desk", "shelf"]
    talk.say("Thanks")
    assert "shelf" not in str(model.requests[-1]["messages"])


@pytest.mark.parametrize(
    ("declare", "told"),
    [
        (lambda: team("top"), "no members"),
        (lambda: team("top", agent("desk"), agent("desk")), "'desk' is already in use"),
        (lambda: team("top", agent("approval")), "already in use"),
        (lambda: agent("two words"), "cannot name"),
        (lambda: Agent("desk"), "needs a description"),
        (lambda: team("top", labeller().builder.compile()), "name="),
        (lambda: team("top", agent("desk"), sees="all"), "sees"),
    ],
)
def test_a_bad_declaration_says_why(declare, told):
    with pytest.raises(ValueError, match=told):
        declare()
