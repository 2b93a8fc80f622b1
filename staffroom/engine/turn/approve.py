"""The `approval` node: holds the turn's pause, and takes what came of it back into the turn."""

import json

from langchain_core.messages import BaseMessage, RemoveMessage

from staffroom.desk import Desk, at, say
from staffroom.engine import own_context
from staffroom.engine.approval import pause
from staffroom.engine.approval.carry_out import Settlement
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts
from staffroom.engine.run import current
from staffroom.engine.state import Pause, Pending, State, Step, Turn, Update, fresh_id, working_copy
from staffroom.engine.turn import message, results


async def approve(state: State, team: Team, run: pause.ThisRun) -> Update:
    turn = working_copy(state["turn"])
    assert turn["pause"]
    with (
        at(Desk(turn["language"], await facts.recall())),
        own_context.deciding(turn["pause"]["proposals"], team, current().context),
    ):
        outcome = await pause.advance(turn["pause"], run, team.approvable(), turn["id"])
        return {"turn": turn, "messages": take(outcome, turn, state, team)}


def take(outcome: Pause | Settlement, turn: Turn, state: State, team: Team) -> list[BaseMessage]:
    """Changes the turn, and returns the changes to the thread."""
    before = turn["pause"]
    assert before
    if isinstance(outcome, Settlement):
        _settle(outcome, turn, state, team)
        return []
    turn["pause"] = outcome
    shown = next((one for one in state["messages"] if one.id == turn["answer_id"]), None)
    if shown is None or "decided" in before:
        return []
    # A decision in words follows what it answered, which therefore stays.
    typed = shown is not state["messages"][-1]
    interim = message.under_way(shown, stays=typed)
    turn["answer_id"] = interim.id or ""
    if typed:
        notices = [notice for report in state["reports"] for notice in report["notices"]]
        turn["told"] = [*turn["receipts"], *turn["notices"], *notices]
        found = results.by_step(state["reports"])
        seen = [step["id"] for step in turn["steps"] if "status" in step and found[step["id"]]["text"] in shown.text]
        turn["steps_told"] = [*turn.get("steps_told", ()), *seen]
    return [message.no_longer_waiting(shown, before["proposals"]) if typed else RemoveMessage(shown.id or ""), interim]


def _settle(outcome: Settlement, turn: Turn, state: State, team: Team) -> None:
    turn["answered"] = False
    turn["pause"] = pause.opened(outcome.waiting, outcome.fault) if outcome.waiting else None
    turn["receipts"] |= outcome.receipts
    turn["told"] = [one for one in turn.get("told", ()) if one not in outcome.receipts]
    turn["settled"] += outcome.settled
    turn["user_words"] += outcome.user_words
    found = results.by_step(state["reports"])
    owners = {one["id"]: step for step in turn["steps"] if "status" in step for one in found[step["id"]]["proposals"]}
    for search in outcome.searches:
        _go_on(step := owners[search["id"]], search, team)
        turn["steps_told"] = [id for id in turn.get("steps_told", ()) if id != step["id"]]
    again: dict[str, str] = {}
    for proposal, reason in outcome.remake:
        inputs = owners[proposal["id"]]["after"] if proposal["id"] in owners else []
        after = [*inputs, *(again[base] for base in proposal["built_on"] if base in again)]
        again[proposal["id"]] = fresh_id("again", turn["steps"])
        turn["steps"].append(_remade(again[proposal["id"]], proposal, reason, after))


def _go_on(step: Step, search: Pending, team: Team) -> None:
    """The step that wanted the search starts over, and those that waited for it follow."""
    first = step.pop("status", None)
    member = team.named(step["member"])
    if first and member and member.look_up and member.look_up.name == search["name"]:
        step["look_up"] = search["args"]
    else:
        args = json.dumps(search["args"], ensure_ascii=False)
        step["task"] += f"\nMake this call too, which the user has approved: {search['name']} {args}"


def _remade(id: str, proposal: Pending, reason: str, after: list[str]) -> Step:
    """It goes straight back to the specialist that made it, with no planning call."""
    task = (
        f"Earlier you were asked: {proposal['task']}\nSince then:\n{reason}\n"
        "Make only this proposal again so that it fits. If it no longer makes sense, say so and propose nothing."
    )
    title = say("Make again: ", "重新拟定：") + proposal["label"]
    return Step(id=id, purpose="fixed", member=proposal["member"], task=task, title=title, after=after)
