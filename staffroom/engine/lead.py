"""What only the outermost graph does: it opens each turn, and it holds the pause."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage
from langgraph.graph import StateGraph
from langgraph.types import Command

from staffroom.bridge import in_thread
from staffroom.desk import at, say
from staffroom.engine import approval, memory, plan, thread
from staffroom.engine.brief import outside
from staffroom.engine.decisions import decides
from staffroom.engine.handoffs import fresh_id
from staffroom.engine.member import node
from staffroom.engine.records import FORMAT, Pending, Step, Turn, desk_for, new_turn, working_copy
from staffroom.errors import BadInput, ServiceError
from staffroom.toolkit import Tool

if TYPE_CHECKING:
    from staffroom.engine.team import Team

APPROVAL = "approval"


async def take_in(state: Mapping[str, Any], team: "Team") -> tuple[Turn, list[BaseMessage]]:
    """The turn to work on, and the user's message with the marks that it keeps from now on."""
    before: Turn | None = state.get("turn")
    if before and before["format"] > FORMAT:
        raise ServiceError("This thread was written by a newer Staffroom. Upgrade Staffroom to go on with it.")
    place = thread.last_asked(state["messages"])
    asked = state["messages"][place] if place >= 0 else None
    heard = before is not None and asked is not None and asked.id == before["heard"]
    if (asked is None or (heard and before and before["phase"] == "over")) and (request := team.request(state)):
        asked = HumanMessage(request, id=str(uuid4()))
        state = {**state, "messages": [*state["messages"], asked]}
    elif before and heard:
        return working_copy(before), []
    if asked is None or not asked.text.strip():
        raise BadInput(say("Please write what you would like done.", "请写下你需要我做什么。"))
    if len(asked.text) > thread.MAX_MESSAGE:
        limit = f"{thread.MAX_MESSAGE:,}"
        raise BadInput(say(f"A message can have at most {limit} characters.", f"一条消息最多 {limit} 个字符。"))
    paused = before["proposals"] if before and before["phase"] == "approve" else []
    if before and paused and decides(asked.text, any(report["status"] == "asked" for report in plan.reports(before))):
        return working_copy(before) | {"heard": asked.id, "answer": asked.text}, [thread.stamped(asked, decision=True)]
    scene = await in_thread(thread.scene, state, await memory.recall())
    turn = new_turn(scene, asked.id, team.budget.calls, team.budget.seconds)
    note = f"Now: {scene['today']}."
    if before and before["phase"] in ("plan", "work") and before["receipts"]:
        # A crash or a cancel came after the actions and before the answer that would have told of them.
        turn["notices"] = list(before["receipts"])
        note += f" The last turn was cut short after this: {outside(' '.join(before['receipts']))}"
    if paused:
        with at(desk_for(scene)):
            # A crash or a cancel may have come after the approval and before the receipt.
            started = [await in_thread(approval.already, proposal) for proposal in paused]
            turn["notices"] = [
                earlier or say("Withdrawn, not done: ", "已撤回，未执行：") + approval.label(proposal)
                for proposal, earlier in zip(paused, started, strict=True)
            ]
        withdrawn = (
            "The last proposals were interrupted and may have been carried out: do not make them again unless asked."
            if any(started)
            else "The last proposals were not approved and are withdrawn. Make again any that are still wanted."
        )
        note += f" {withdrawn}"
        scene["last_exchange"] += f"\n{withdrawn}"
    return turn, [thread.stamped(asked, note=note)]


def add_approval(builder: StateGraph, tools: Mapping[str, Tool], back: Callable[[Any], str], ends: list[str]) -> None:
    async def pause(state: Any) -> Command:
        turn = working_copy(state["turn"])
        scene = turn["scene"]
        outcome = await approval.settle(
            turn["proposals"], tools, scene, turn.pop("answer", None), turn.pop("fault", "")
        )
        if outcome.ask_again:
            again = turn | {"proposals": outcome.ask_again, "fault": outcome.fault}
            return Command(update={"turn": again}, goto=APPROVAL)
        scene["settled"] = scene["settled"] + outcome.settled
        scene["grounds"] = scene["grounds"] + outcome.user_words
        for step in turn["steps"]:
            step["report"] = step["report"] | {"proposals": []}
        with at(desk_for(scene)):
            turn["steps"] += _remade(outcome.remake, turn["steps"])
        turn["receipts"] += outcome.receipts
        turn["proposals"], turn["phase"] = [], "work"
        # The next answer holds all that the waiting one did, so it takes its place.
        last = state["messages"][-1]
        stale = [RemoveMessage(last.id)] if last.type == "ai" else []
        return Command(update={"turn": turn, "messages": stale}, goto=back(state))

    builder.add_node(APPROVAL, node(pause, APPROVAL), destinations=(*ends, APPROVAL))


def _remade(remake: list[tuple[Pending, str]], earlier: list[Step]) -> list[Step]:
    """Each goes straight back to the specialist that made it, with no planning call."""
    steps: dict[str, Step] = {}
    for proposal, reason in remake:
        task = (
            f"Earlier you were asked: {proposal['task']}\n{proposal['given']}\nSince then:\n{reason}\n"
            "Make only this proposal again so that it fits. If it no longer makes sense, say so and propose nothing."
        )
        id = fresh_id("again", [*earlier, *steps.values()])
        after = [steps[base]["id"] for base in proposal["built_on"] if base in steps]
        title = say("Make again: ", "重新拟定：") + approval.label(proposal).replace("**", "")
        steps[proposal["id"]] = Step(id=id, member=proposal["member"], task=task, title=title, after=after)
    return list(steps.values())
