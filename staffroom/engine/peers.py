"""How one peer of a swarm hands the conversation to another."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph_swarm.handoff import METADATA_KEY_HANDOFF_DESTINATION

from staffroom.desk import say
from staffroom.engine import brief
from staffroom.engine.handoffs import PREFIX, schema_only
from staffroom.engine.member import Member
from staffroom.engine.records import Turn
from staffroom.toolkit import Result, Tool

RULES = """\
You have peers. For work that is not your team's, hand the conversation to ONE peer, with all that is left to do as \
its task. If part of the request is yours, put your own steps in the same reply: they run first."""


def _description(peer: Member) -> str:
    return f"Hand the conversation to this peer. {peer.description}"


def handover_tool(peer: Member) -> StructuredTool:
    """For a peer that is a team."""
    metadata = {METADATA_KEY_HANDOFF_DESTINATION: peer.name}
    return schema_only(
        PREFIX + peer.name, _description(peer), {"task": {"type": "string"}}, ["task"], metadata=metadata
    )


def agent_handover_tool(peer: Member) -> Tool:
    """For a peer that is one agent."""

    def hand_over(task: str, id: str = "") -> Result:
        return Result({"stop": "moved", "peer": peer.name, "text": task})

    hand_over.__name__, hand_over.__doc__ = PREFIX + peer.name, _description(peer)
    return Tool(hand_over)


def request(turn: Turn, own: str, peer: str, task: str) -> bool:
    """Note a handover, unless the request would only be going round: back to a peer with no work done since."""
    done = sum(step.get("report", {}).get("status") == "done" for step in turn["steps"])
    passed = turn["passed"] = [*turn.get("passed", []), f"{own}:{done}"]
    if f"{peer}:{done}" in passed:
        turn["notices"].append(
            say(
                "None of the teams could take this on. Try asking in another way.",
                "没有团队能够处理这个请求。请换一种说法。",
            )
        )
        return False
    turn["peer"] = [peer, task]
    return True


def choose(turn: Turn, own: str, calls: Sequence[ToolCall]) -> list[ToolMessage]:
    """Only one peer can be active. The first is chosen, and gets the tasks of all."""
    if not calls:
        return []
    peer = calls[0]["name"].removeprefix(PREFIX)
    taken = request(turn, own, peer, "\n".join(str(call["args"].get("task", "")) for call in calls))
    text = f"The conversation goes to {peer}, with this task." if taken else f"{peer} has already passed this on."
    return [ToolMessage(text, tool_call_id=call["id"], name=call["name"]) for call in calls]


def hand_over(turn: Turn) -> str:
    """Ready the turn for the next peer, and return its name."""
    for step in turn["steps"]:
        step["review"] = True  # What comes next builds on all that has been done.
    turn["phase"] = "plan"
    peer, turn["handover"] = turn.pop("peer")
    return peer


def with_handover(view: list[BaseMessage], turn: Turn) -> list[BaseMessage]:
    """A peer sees nobody else's calls, so it is told in words what they did and left to it."""
    if "handover" not in turn:
        return view
    done = [brief.result(step["report"]) for step in turn["steps"] if step.get("review") and "report" in step]
    so_far = "\n".join(["\nAlready done and shown to the user:", *done]) if done else ""
    return [*view, HumanMessage(f"[A peer handed the conversation to you. Left to do: {turn['handover']}{so_far}]")]
