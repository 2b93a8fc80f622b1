"""The `plan` node: the supervisor's one model call, and what its reply means for the turn."""

from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from staffroom.claims import may_claim_action
from staffroom.engine import context, marks, own_context, run
from staffroom.engine.job import Background, Job
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts, thread
from staffroom.engine.state import (
    Handover,
    State,
    Status,
    Step,
    Turn,
    Update,
    count,
    fresh_id,
    new_report,
    working_copy,
)
from staffroom.engine.step import look_up
from staffroom.engine.step.tools import ENDINGS, HANDOFF
from staffroom.engine.turn import checks, handoffs, planner, results, schedule, written_handoffs
from staffroom.errors import BadInput, StaffroomError
from staffroom.models import faults
from staffroom.models.call import Guarded, explained
from staffroom.models.clients import client

# A preamble to handoffs is shorter than this, so a longer text can be streamed as the answer.
_PREAMBLE = 200
REPLY = "supervisor"
_MEMORY = ("remember", "forget")


async def plan(state: State, team: Team, job: Job | None) -> Update:
    turn = working_copy(state["turn"])
    told = results.messages(turn, results.by_step(state["reports"]))
    merged: Any = {message.id: message for message in [*state["messages"], *told]}
    state = state | {"turn": turn, "messages": list(merged.values())}
    known = await results.background(state, team, job, state["reports"])
    update: Update = {}
    try:
        reply = await _ask(state, team, job, known)
    except run.OverBudget:
        pass
    except Exception as error:
        update = _failed(state, team, job, error)
    else:
        for step in turn["steps"]:
            step["closed"] = True
        update = await _read(reply, state, team, job, known)
    run.allowance().account(turn)
    return update | {"turn": turn, "messages": [*told, *update.get("messages", [])]}


async def _ask(state: State, team: Team, job: Job | None, known: Background) -> AIMessage:
    def begin_look_up(name: str, args: dict[str, Any]) -> None:
        with suppress(BadInput):
            step = handoffs.read_step(name, args, team)
            with own_context.seen_as(team.context_for(step["member"])):
                look_up.begin_early(team.named(step["member"]), Job(step, known))

    left, to_user = run.allowance(), planner.faces_user(job)
    # A nested team's calls are counted by the seat that it works in.
    meter = run.Meter(left)
    model = Guarded(
        await client(context.model_of(team)),
        left.seconds,
        _PREAMBLE,
        begin_look_up,
        [] if job else [meter],
        written_handoffs.as_calls,
    )
    try:
        return await model.bind_tools(planner.tools(team, to_user)).ainvoke(
            planner.prompt(state, team, job, known.preferences)
        )
    finally:
        count(state["turn"]["spent"], meter.spent)


async def _read(reply: AIMessage, state: State, team: Team, job: Job | None, known: Background) -> Update:
    turn = state["turn"]
    if not reply.tool_calls:
        turn["answer_id"] = turn["answer_id"] or reply.id or ""
        return await _replied(marks.unmarked(reply.text), "done", state, team, job, known)
    endings = {} if planner.faces_user(job) else {tool.name: tool.status for tool in ENDINGS}
    if len(reply.tool_calls) == 1 and (call := reply.tool_calls[0])["name"] in endings:
        return await _replied(" ".join(map(str, call["args"].values())), endings[call["name"]], state, team, job, known)
    answers = await _take_calls(reply.tool_calls, turn, team, job, known)
    update = {"messages": [reply.model_copy(update={"content": "", "name": team.name}), *answers]}
    # Text beside handoffs is routing talk, which nobody should be shown.
    if reply.text.strip() and not turn["wants_plan"] and all(call["name"] in _MEMORY for call in reply.tool_calls):
        return update | await _replied(marks.unmarked(reply.text), "done", state, team, job, known)
    return update


async def _replied(text: str, status: Status, state: State, team: Team, job: Job | None, known: Background) -> Update:
    turn = state["turn"]
    id = fresh_id(f"{job.step['id']}/{REPLY}" if job else REPLY, turn["steps"])
    done = [step["id"] for step in turn["steps"] if step.get("status") == "done"]
    turn["steps"].append(Step(id=id, purpose="reply", member=team.name, task=known.request, after=done))
    turn["wants_plan"] = False
    report = new_report(id, status, text) | {"author": "supervisor", "may_mislead": may_claim_action(text)}
    await checks.vet(report, team, job, known)
    schedule.take_reports(turn, [*state["reports"], report], team)
    return {"reports": [report]}


async def _take_calls(
    calls: list[ToolCall], turn: Turn, team: Team, job: Job | None, known: Background
) -> list[BaseMessage]:
    """Takes one reply's calls into the turn, and answers at once all that are not steps."""
    to_user = planner.faces_user(job)
    notes = [call for call in calls if to_user and call["name"] in _MEMORY]
    moves = [call for call in calls if to_user and call["name"] in {HANDOFF + peer.name for peer in team.other_peers}]
    work = [call for call in calls if call not in notes and call not in moves]
    answers: list[BaseMessage] = [await _noted(call, turn, known) for call in notes]
    try:
        if any(getattr(message, "status", "") == "error" for message in answers):
            raise BadInput("Another call in this reply failed.")
        turn["steps"] += handoffs.read_plan(work, team, turn["steps"], f"{job.step['id']}/" if job else "")
    except BadInput as error:
        turn["wants_plan"] = True
        return answers + [
            _refused(call, f"{error} Nothing was run: make the whole plan again.") for call in work + moves
        ]
    turn["wants_plan"] = not (work or moves) and all(call["args"].get("finished") is False for call in notes)
    if moves:
        # Only one peer can be active. The first is chosen, and gets the tasks of all.
        peer = moves[0]["name"].removeprefix(HANDOFF)
        turn["handover"] = Handover(peer=peer, task="\n".join(str(call["args"].get("task", "")) for call in moves))
        answers += [_answered(call, f"The conversation goes to {peer}, with this task.") for call in moves]
    return answers


async def _noted(call: ToolCall, turn: Turn, known: Background) -> ToolMessage:
    try:
        if known.unattended:
            raise BadInput("A scheduled request cannot change memory.")
        if turn["steps"] or (known.earlier_steps and known.evidence["private"]):
            raise BadInput("Memory can be changed only before any step has run.")
        turn["notices"].append(await facts.note(call, known))
    except StaffroomError as error:
        return _refused(call, str(error))
    return _answered(call, "Done, and the user has been told.")


def _answered(call: ToolCall, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"])


def _refused(call: ToolCall, why: str) -> ToolMessage:
    return ToolMessage(f"Error: {why}", tool_call_id=call["id"], name=call["name"], status="error")


def _failed(state: State, team: Team, job: Job | None, error: Exception) -> Update:
    """Text that trips the provider's filter is set aside, and the turn plans again. Any other failure ends it."""
    turn, aside, update = state["turn"], state.get("aside", []), {}
    if faults.is_filter(error):
        first = "aside_before" not in turn
        turn.setdefault("aside_before", aside)
        # First what may have come from the web or a mailbox, and only then the user's own earlier words.
        earlier = [message for message in state["messages"] if message.id not in (*aside, turn["asked"])]
        fetched = [message for message in earlier if message.type != "human" and not getattr(message, "tool_calls", 0)]
        ids = [message.id for message in fetched or earlier] if planner.faces_user(job) else []
        if ids or (first and job):
            turn["notices"].append(marks.filter_notice())
            return {"aside": [*aside, *ids, thread.summary_id(state)]}
        turn["notices"] = [notice for notice in turn["notices"] if notice != marks.filter_notice()]
        # The new message was the cause, so the rest can come back.
        update = {"aside": [*turn["aside_before"], turn["asked"]]}
    turn["notices"].append(explained(error, context.model_of(team)))
    turn["broken"] = True
    return update
