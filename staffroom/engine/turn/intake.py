"""The `intake` node: first what the user's message does to an open pause, and only then the turn that it opens."""

from collections.abc import Sequence
from itertools import takewhile
from uuid import uuid4
from zlib import crc32

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage
from langgraph.config import get_config
from langgraph.types import Overwrite

from staffroom.bridge import in_thread
from staffroom.desk import Desk, at, say
from staffroom.engine import run
from staffroom.engine.approval import pause
from staffroom.engine.approval.carry_out import Settlement
from staffroom.engine.checkpoints import Checkpoints
from staffroom.engine.marks import outside
from staffroom.engine.members.response_format import KEY
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts, thread
from staffroom.engine.state import (
    Receipt,
    Report,
    State,
    Turn,
    Update,
    ended,
    new_turn,
    nothing_spent,
    working_copy,
)
from staffroom.engine.step import brief
from staffroom.engine.turn import answer, approve, message, results
from staffroom.errors import BadInput, StaffroomError
from staffroom.replies import means_go_on


async def intake(state: State, team: Team, earlier: Checkpoints) -> Update:
    before = working_copy(state["turn"]) if "turn" in state else None
    reports, teams = await earlier.stopped_wave() if before and before["running"] else ([], [])
    finished = [report for report in reports if before and report["step"] in before["running"]]
    in_teams = [report for inner in teams for report in inner["reports"]]
    if before and before["running"]:
        saved = await earlier.saved_by_stopped_steps(before["id"])
        _tell_of(saved, before, [*state["reports"], *finished, *in_teams])
    new = _unheard(state["messages"], before)
    if not new and (not before or not (before["pause"] or before["steps"])) and (request := team.request(state)):
        new = [asked := HumanMessage(request, id=str(uuid4()))]
        state = state | {"messages": [*state["messages"], asked]}
    if before and not before["answered"] and all(means_go_on(one.text) for one in new):
        run.current().stopped_teams = {team["turn"]["id"]: team for team in teams}
        resumed = {"running": [], "spent": nothing_spent(), "out_of_budget": False}
        heard = _mark(new[-1]) if new else before["heard"]
        return {"turn": before | resumed | {"heard": heard}, "reports": list(finished), "messages": _decisions(new)}
    if before and not new:
        return {"turn": before}
    changes: list[BaseMessage] = []
    receipts = {} if not before or before["answered"] else before["receipts"]
    if before and (held := before["pause"]):
        with at(Desk(thread.language(state["messages"]))):
            # Proposals that no answer has shown yet cannot be approved.
            said, this = new if before["answered"] else [], run.current()
            if "decided" not in held and not await earlier.ended_at_a_pause():
                await pause.end(held)
            brought_by = this.id if this.brings == "input" or this.steps_on else ""
            outcome = await pause.hear(held, said, brought_by, team.approvable())
            if not isinstance(outcome, Settlement):
                changes = approve.take(outcome, before, state, team)
                return {"turn": before | {"heard": _mark(new[-1])}, "messages": [*_decisions(new), *changes]}
            receipts = receipts | outcome.receipts
            shown = [one for one in state["messages"] if one.id == before["answer_id"] and "decided" not in held]
            changes = [message.no_longer_waiting(one, held["proposals"]) for one in shown]
    elif before and not before["answered"]:
        _tell_of([made for report in in_teams for made in report["made"]], before, [*state["reports"], *finished])
        changes = await _stopped(state, before, team, finished, new)
    with at(Desk(thread.language(state["messages"]))):
        update = await _open(state, team, new, receipts)
    update |= {KEY: None} if team.gives_objects else {}
    return update | {"messages": [*changes, *update["messages"]], "reports": Overwrite([])}


def _tell_of(saved: list[str], turn: Turn, reports: Sequence[Report]) -> None:
    """Every draft that was saved is shown, also where a stop left it in no report."""
    reported = {made for report in reports for made in report["made"]}
    with at(Desk(turn["language"])):
        heading = say("Saved before the stop:", "停止前已保存：")
    if notices := [f"{heading}\n\n{made}" for made in saved if made not in reported]:
        turn["notices"] += notices
        turn["unreported"] = True


def _mark(asked: BaseMessage) -> str:
    """A client may use an id twice, and the new words must still be heard."""
    return f"{asked.id}#{crc32(asked.text.encode(errors='replace'))}"


def _unheard(messages: Sequence[BaseMessage], turn: Turn | None) -> list[BaseMessage]:
    said = [one for one in messages if one.type == "human"]
    for place in reversed(range(len(said) if turn else 0)):
        if turn and turn["heard"] in (_mark(said[place]), said[place].id):
            return said[place + 1 :]
    # With no record of what was heard, more than one message may be new, so none can pass for a lone "yes".
    return said[-2:] if turn else [*takewhile(lambda one: one.type == "human", reversed(messages))][::-1] or said[-1:]


def _decisions(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    return [thread.stamped(one, decision=True) for one in messages]


async def _stopped(
    state: State, turn: Turn, team: Team, finished: Sequence[Report], new: list[BaseMessage]
) -> list[BaseMessage]:
    """What a stopped turn had finished joins the thread, before the new message."""
    found = results.by_step([*state["reports"], *finished])
    if not found and not turn["notices"]:
        return []
    for step in turn["steps"]:
        if step["id"] in found:
            step["status"] = found[step["id"]]["status"]
    with at(Desk(turn["language"])):
        turn |= {"answer_id": "", "receipts": {}, "notices": [*turn["notices"], say("Stopped.", "已停止。")]}
        known = await results.background(state, team, None, list(found.values()))
        kept = message.answer(turn, answer.summed_up(turn, found, to_user=True), team, known.evidence)
    kept.response_metadata["staffroom"]["stopped"] = True
    return [*(RemoveMessage(one.id or "") for one in new), *results.messages(turn, found), kept, *new]


async def _open(state: State, team: Team, new: list[BaseMessage], receipts: dict[str, Receipt]) -> Update:
    asked = new[-1] if new else HumanMessage("")
    id = f"{get_config()['configurable'].get('thread_id')}/{asked.id}"
    turn = new_turn(id, asked.id or "", thread.language(state["messages"]), "")
    turn["heard"] = _mark(asked)
    turn["notices"] = [message.receipts(receipts.values())] if receipts else []
    try:
        _check(asked, new)
        turn["today"] = brief.today(await in_thread(Desk(preferences=await facts.recall()).now))
        team.open(turn, asked.text, state, "")
    except StaffroomError as error:
        if team.strict and isinstance(error, BadInput):
            # A server hides the text of any but the built-in errors.
            raise ValueError(str(error)) from None
        cut = [one.model_copy(update={"content": one.text[:200] + "…"}) for one in new if _is_too_big(one)]
        refusal = message.refusal("\n\n".join([str(error), *turn["notices"]]), turn, team)
        return {"turn": ended(turn), "messages": [*cut, refusal]}
    # A request that code wrote is not in the thread yet, and news of the last proposals goes with the message.
    return {"turn": turn, "messages": [thread.stamped(asked, news=_news(receipts)) if receipts else asked]}


def _has_more_than_text(asked: BaseMessage) -> bool:
    return any(part["type"] != "text" for part in asked.content_blocks)


def _is_too_big(asked: BaseMessage) -> bool:
    return len(asked.text) > thread.MAX_MESSAGE or _has_more_than_text(asked)


def _check(asked: BaseMessage, new: list[BaseMessage]) -> None:
    if any(map(_has_more_than_text, new)):
        raise BadInput(
            say(
                "I can read only text, not an image or a file, so I have left this message. Please write it out.",
                "我只能阅读文字，无法查看图片或文件，因此没有处理这条消息。请改用文字说明。",
            )
        )
    if not asked.text.strip():
        raise BadInput(say("Please write what you would like done.", "请写下你需要我做什么。"))
    if len(asked.text) > thread.MAX_MESSAGE:
        limit = f"{thread.MAX_MESSAGE:,}"
        raise BadInput(say(f"A message can have at most {limit} characters.", f"一条消息最多 {limit} 个字符。"))


def _news(receipts: dict[str, Receipt]) -> str:
    lines = "\n".join(f"{receipt['outcome']}: {receipt['text']}" for receipt in receipts.values())
    return (
        f"What became of the last proposals:\n{outside(lines)}\n"
        "Make again any withdrawn one that is still wanted, and none that is done or unknown unless asked."
    )
