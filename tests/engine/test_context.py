"""A team's own context fields reach its tools."""

from dataclasses import dataclass, field
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command
from pydantic import BaseModel, Field

from staffroom import Approvals, as_tool, with_approval
from staffroom.models.deepseek import connect
from staffroom.toolkit import Proposal, Result, tool
from tests.servers.deepseek import call, handoff
from tests.talk import Talk, agent, team


@dataclass
class Shop:
    shop: int
    tags: list[str] = field(default_factory=list)


class Region(BaseModel):
    region: str = Field("north", min_length=2)


class Clerk(TypedDict):
    clerk: str


seen = []


@pytest.fixture(autouse=True)
def unseen():
    seen.clear()


def plain(words: str = "") -> str:
    """Read the context."""
    seen.append(get_runtime().context)
    return "Read."


@langchain_tool
def injected(runtime: ToolRuntime[Shop]) -> str:
    """Read the context."""
    seen.append(runtime.context)
    return "Read."


@tool(act=lambda proposal: plain())
def order() -> Result:
    """Propose an order."""
    return Result({}, proposal=Proposal({}, "Order it"))


@pytest.mark.parametrize("context", [{"shop": "7", "a_prompt": "[a] Be brief."}, Shop(7)])
def test_every_kind_of_tool_gets_the_declared_class(model, context):
    worker = agent("a", plain, injected, order, look_up=plain)
    model.script(
        top=[handoff("a", "a", words="x")], a=[[call("plain"), call("injected")], call("order", finished=True)]
    )
    talk = Talk(team("top", team("inner", worker), context_schema=Shop), context=context)
    talk.say("Go")
    talk.approve()
    assert seen == [Shop(7)] * 4
    assert ("Be brief." in str(model.requests[-1])) == isinstance(context, dict)


async def test_nested_teams_and_seated_graphs_get_their_own_classes(model):
    guest = create_agent(connect("deepseek-flash", False), [plain], system_prompt="[g]", context_schema=Clerk, name="g")
    inner = team("inner", agent("a", look_up=plain), context_schema=Region)
    graph = team("top", inner, guest, agent("b", plain), context_schema=Shop).compile()
    steps = [handoff("a", "a", words="x"), handoff("g", "g", after=["a"]), handoff("b", "b", after=["g"])]
    model.script(top=[steps], a=["A."], g=[call("plain"), "G."], b=[call("plain"), "B."])
    await graph.ainvoke({"messages": [("user", "Go")]}, context={"shop": 7, "clerk": "Ann"})
    assert seen == [Region(), {"clerk": "Ann"}, Shop(7)]
    assert {"shop", "region", "clerk", "a_prompt"} <= graph.get_context_jsonschema()["properties"].keys()


def test_the_context_of_a_graph_around_ours_comes_through(model):
    worker = agent("a", plain, context_schema=Shop)
    around = StateGraph(MessagesState).add_node("ours", worker.compile()).add_edge(START, "ours").compile()
    host = create_agent(connect("deepseek-flash", False), [as_tool(worker)], system_prompt="[host]")
    model.script(host=[call("a", task="Go"), "Done."], a=[call("plain"), "A."] * 2)
    for graph in (around, host):
        graph.invoke({"messages": [("user", "Go")]}, context={"shop": 7, "theirs": 1})
    assert seen == [Shop(7)] * 2


@pytest.mark.parametrize(
    ("context", "why"),
    [
        ({"shop": 7, "shpo": 8}, "nothing declares: shpo"),
        (None, "shop: Field required"),
        ({"shop": "seven"}, "shop: Input should be a valid integer"),
        ({"shop": 7, "region": "n"}, "region: String should have at least 2"),
    ],
)
def test_a_context_that_does_not_fit_stops_the_run_before_it_starts(context, why):
    with pytest.raises(ValueError, match=why):
        Talk(team("top", agent("a", context_schema=Region), context_schema=Shop)).say("Go", context=context)


def test_a_field_cannot_take_a_name_of_the_engines():
    with pytest.raises(ValueError, match="'model' is the engine's own"):
        agent("a", context_schema=TypedDict("Own", {"model": str})).compile()


def test_each_approved_action_gets_its_own_agents_class(model):
    members = [agent("a", order, context_schema=Shop), agent("b", with_approval(plain), context_schema=Region)]
    model.script(top=[[handoff("a", "a"), handoff("b", "b")]])
    model.script(a=[call("order", finished=True)], b=[call("plain", finished=True)])
    talk = Talk(team("top", *members), context={"shop": "7"})
    talk.say("Go")
    talk.approve()
    assert seen == [Shop(7), Region()]


def test_an_action_that_an_outer_agent_has_approved_gets_the_declared_class(model):
    worker = agent("a", order, context_schema=Shop)
    options = {"system_prompt": "[host]", "middleware": [Approvals(worker)], "checkpointer": InMemorySaver()}
    host = create_agent(connect("deepseek-flash", False), [as_tool(worker)], **options)
    model.script(host=[call("a", task="Go"), "Proposed."], a=[call("order", finished=True)])
    for given in ({"messages": [("user", "Go")]}, Command(resume="yes")):
        host.invoke(given, {"configurable": {"thread_id": "1"}}, context={"shop": "7"})
    assert seen == [Shop(7)]
