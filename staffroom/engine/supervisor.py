"""A team's supervisor, as two hooks around its model: code runs the plan, and the model is asked only to make it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.graph import END
from langgraph.types import Command, Send

from staffroom.desk import Desk, at, say
from staffroom.engine import answer, brief, context, handoffs, lead, links, peers, plan, records, thread
from staffroom.engine.member import Member
from staffroom.engine.planner import Planner, results
from staffroom.engine.records import Step, Turn, desk_for, working_copy
from staffroom.engine.work import filter_notice, without_claims
from staffroom.errors import BadInput, StaffroomError
from staffroom.models.call import ModelCall, outcome

if TYPE_CHECKING:
    from staffroom.engine.team import Team

NAME = "supervisor"
LEAVE = "leave"

# A preamble to handoffs is shorter than this, so a longer text can be streamed as the answer.
_PREAMBLE = 200


class Supervisor:
    def __init__(self, team: "Team", leads: bool, others: Sequence[Member] = ()) -> None:
        """One that `leads` speaks to the user; any other does one job for a team above. `others` are its peers."""
        self.team, self.leads, self.others = team, leads, others
        self.planner = Planner(team, leads, others)
        self.exit = LEAVE if others else END

    def bind_tools(self, tools: Sequence[Any]) -> Callable[[Any, Any], ModelCall]:
        """`create_supervisor` takes this object for its model, and so gets one that is chosen anew for each call."""
        schemas = ModelCall().bind_tools(tools).tools

        def model(state: Any, runtime: Any) -> ModelCall:
            turn: Turn = state["turn"]
            left = turn["max_calls"] - turn["calls"], turn["max_seconds"] - turn["seconds"]
            return ModelCall(context.model_of(self.team), schemas, turn["scene"]["language"], *left, hold=_PREAMBLE)

        return model

    async def before_model(self, state: Any) -> Command | dict[str, Any]:
        if not self.leads:
            turn = working_copy(state["turn"]) if "turn" in state else self.team.take_job(state["job"], state)
            return await self._advance(state, turn, [])
        try:
            with at(Desk(thread.language(state["messages"]))):
                turn, new = await lead.take_in(state, self.team)
                if turn["phase"] == "plan" and not turn["calls"] and not turn["steps"]:
                    state = state | {"reports": []}
                if turn["phase"] == "plan":
                    self.team.open(turn, state)
        except StaffroomError as error:
            return self._refuse(state, error)
        if turn["phase"] in ("approve", "over"):
            return self._go(state, turn, new, self._after_answer(turn))
        return await self._advance(state, turn, new)

    def _refuse(self, state: Any, error: StaffroomError) -> Command:
        if self.team.strict and isinstance(error, BadInput):
            # A server hides the text of any but the built-in errors.
            raise ValueError(str(error)) from None
        huge = [message for message in state["messages"] if len(message.text) > thread.MAX_MESSAGE]
        cut = [message.model_copy(update={"content": message.text[:200] + "…"}) for message in huge]
        update = {"messages": [*cut, answer.refusal(str(error), self.team.name)]}
        return Command(graph=Command.PARENT, update=update, goto=self.exit)

    async def _advance(self, state: Any, turn: Turn, new: list[BaseMessage]) -> Command | dict[str, Any]:
        with at(desk_for(turn["scene"])):
            await self._take_reports(turn, state.get("reports", []))
            if ready := plan.ready(turn):
                return self._start(state, turn, new, ready)
            fresh = [step for step in turn["steps"] if not step.get("closed")]
            new = [*new, *results(fresh)]
            statuses = {step["report"]["status"] for step in fresh}
            wants_plan = "failed" in statuses or any(step.get("review") for step in fresh)
            if statuses & {"broken", "asked"} or not self.team.plans(turn):
                turn["phase"] = "work"
            elif wants_plan:
                turn["phase"] = "plan"
            moves = "peer" in turn and turn["phase"] == "work" and not statuses & {"broken", "asked"}
            if (turn["phase"] != "plan" and not moves) or plan.spent(turn):
                return self._finish(state, turn, new, cut_short=turn["phase"] == "plan" or moves)
            for step in fresh:
                step["closed"] = True
            if moves:
                return self._go(state, turn, new, LEAVE, active_agent=peers.hand_over(turn))
        state = state | {"messages": _merged(state["messages"], new)}
        return {"turn": turn, "messages": new, "llm_input_messages": self.planner.prompt(state, turn)}

    async def _take_reports(self, turn: Turn, reports: list[records.Report]) -> None:
        waiting = {step["id"]: step for step in turn["steps"] if "report" not in step}
        reports = [report for report in reports if report["step"] in waiting]
        turn["seconds"] += max((report["seconds"] for report in reports), default=0)
        for report in reports:
            turn["calls"] += report["calls"]
            turn["tokens"] += report["tokens"]
            if "peer" in report:
                peers.request(turn, self.team.name, report["peer"], report["handover"])
            if self.team.check:
                await self.team.check.receive(turn, waiting[report["step"]], report)
            else:
                waiting[report["step"]]["report"] = report

    def _start(self, state: Any, turn: Turn, new: list[BaseMessage], ready: list[Step]) -> Command:
        turn["phase"] = "work"
        if not (ours := [step for step in ready if self.team.seat_of(step["member"])]):
            owner = next(peer for peer in self.others if any(m.name == ready[0]["member"] for m in peer.everyone()))
            return self._go(state, turn, new, LEAVE, active_agent=owner.name)
        named = {step["member"] for step in ours}
        turn["scene"]["researched"] |= any(member.cites for member in self.team.everyone() if member.name in named)
        job = state.get("job")
        conversation = job["conversation"] if job else []
        if self.leads and self.team.needs_conversation():
            said = thread.spoken(state)
            conversation = [("user", brief.outside(summary))] if (summary := thread.summary(state)) else []
            conversation += [(message.type, message.text) for message in said[: thread.last_asked(said)]]
        shared = {key: state[key] for key in self.team.keys if key in state}
        sends = []
        for step, made in zip(ours, plan.jobs(turn, ours, job, conversation), strict=True):
            seat = self.team.seat_of(step["member"])
            assert seat
            relayed = {"messages": state["messages"]} if step.get("relayed") else {}
            sends.append(Send(seat.member.name, {**shared, **relayed, "job": made}))
        return self._go(state, turn, new, sends)

    async def after_model(self, state: Any) -> Command:
        turn, reply = working_copy(state["turn"]), state["messages"][-1]
        state = state | {"messages": state["messages"][:-1], "reports": []}
        spent = outcome(reply)
        turn["calls"] += spent["calls"]
        turn["tokens"] += spent["tokens"]
        turn["seconds"] += spent["seconds"]
        with at(desk_for(turn["scene"])):
            if spent["failure"]:
                return self._model_failed(state, turn, spent["failure"], spent["filtered"])
            if not reply.tool_calls:
                return await self._replied(state, turn, reply)
            new = await self.planner.read_calls(
                turn, reply, scope="" if self.leads else f"{state['job']['step']['id']}/"
            )
            ready = plan.ready(turn)
            return self._start(state, turn, new, ready) if ready else self._go(state, turn, new, NAME)

    def _model_failed(self, state: Any, turn: Turn, failure: str, filtered: bool) -> Command:
        aside = state.get("aside", [])
        if filtered and not self.leads and "aside" not in turn:
            turn["aside"], turn["notices"] = [], [*turn["notices"], filter_notice()]
            return self._go(state, turn, [], NAME)
        if filtered and self.leads:
            # First what may have come from the web or a mailbox, and only then the user's own earlier words.
            earlier = [message for message in state["messages"] if message.id not in (*aside, turn["heard"])]
            fetched = [m for m in earlier if m.type != "human" and not getattr(m, "tool_calls", None)]
            if ids := [message.id for message in fetched or earlier]:
                turn["notices"].append(filter_notice())
                turn["scene"]["last_exchange"] = ""
                turn.setdefault("aside", aside)
                return self._go(state, turn, [], NAME, aside=[*aside, *ids, thread.summary_id(state)])
            turn["notices"] = [notice for notice in turn["notices"] if notice != filter_notice()]
            # The new message was the cause, so the rest can come back.
            aside = [*turn.get("aside", aside), turn["heard"]]
        turn["notices"].append(failure)
        return self._finish(state, turn, [], broken=True, aside=aside)

    async def _replied(self, state: Any, turn: Turn, reply: AIMessage) -> Command:
        scene = plan.scene_so_far(turn)
        text = links.keep_known(reply.text, [*scene["links"], *links.find("\n".join(scene["grounds"]))])
        if any(report["proposals"] for report in plan.reports(turn)):
            text = without_claims(text)
        elif turn["steps"] and not turn["receipts"]:
            text = without_claims(text, passive=False)
        elif not (turn["steps"] or turn["notices"] or thread.may_hold_a_receipt(state)):
            nothing = say("This conversation has no receipt for that.", "本次对话中没有该操作的完成记录。")
            text = without_claims(text, passive=False) or nothing
        said = records.report(handoffs.fresh_id(NAME, turn["steps"]), "done", text, unchecked=True)
        if self.team.check:
            step = Step(id=said["step"], member=self.team.name, task=scene["request"], after=[])
            await self.team.check.receive(turn, step, said)
            if "report" not in step:
                step["after"] = [other["id"] for other in turn["steps"] if other["report"]["status"] == "done"]
                turn["steps"].append(step)
                return self._start(state, turn, [], [step])
        turn["remark"], turn["phase"] = text, "work"
        if "peer" in turn:
            return self._go(state, turn, [], NAME)
        return self._finish(state, turn, [], id=reply.id)

    def _finish(
        self,
        state: Any,
        turn: Turn,
        new: list[BaseMessage],
        *,
        id: str | None = None,
        cut_short: bool = False,
        broken: bool = False,
        **more: Any,
    ) -> Command:
        if cut_short and self.leads:
            turn["notices"].append(
                say(
                    "I stopped at this turn's limit of model calls or time, so the request may be only partly done.",
                    "本轮的模型调用次数或时间已达上限，请求可能只完成了一部分。",
                )
            )
        if not self.leads:
            report = answer.summed_up(turn, state["job"]["step"]["id"])
            report["unchecked"] = bool(turn["remark"]) and not self.team.check
            if broken or cut_short:
                report["status"] = "broken" if broken else "failed"
            elif turn["remark"] and not any(part["status"] == "done" for part in plan.reports(turn)):
                report["status"] = "asked" if turn["remark"].rstrip().endswith(("?", "？")) else "failed"
            if turn["steps"] and turn["steps"][0].get("relayed"):
                report = turn["steps"][0]["report"] | report
            return self._go(state, turn, new, END, report=report)
        held = {proposal["id"]: proposal for report in plan.reports(turn) for proposal in report["proposals"]}
        turn["proposals"] = plan.in_order(list(held.values()))
        turn["phase"] = "approve" if held else "over"
        new = [*new, answer.message(turn, self.team.name, id, broken)]
        for step in turn["steps"]:
            step.pop("call_id", None)
            step.pop("review", None)
        turn.pop("peer", None)
        if not held:
            turn = records.finished(turn)
        return self._go(state, turn, new, self._after_answer(turn), **more)

    def _after_answer(self, turn: Turn) -> str:
        return lead.APPROVAL if turn["phase"] == "approve" and not self.others else self.exit

    def _go(self, state: Any, turn: Turn, new: list[BaseMessage], goto: Any, **more: Any) -> Command:
        # Leaving this way drops what the hook before the model wrote, so the turn's messages all go along.
        own = state["messages"][max(0, thread.last_asked(state["messages"])) :]
        update = {"turn": turn, "messages": _merged(own, new), "reports": None, **more}
        return Command(graph=Command.PARENT, update=update, goto=goto)


def _merged(messages: list[BaseMessage], new: list[BaseMessage]) -> list[BaseMessage]:
    return list({message.id or id(message): message for message in [*messages, *new]}.values())
