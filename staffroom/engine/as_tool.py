"""Any agent or team as a tool for a plain `create_agent`, and the middleware that takes its proposals to the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.pregel import Pregel
from langgraph.types import Command

from staffroom.bridge import in_thread, wait
from staffroom.claims import asks_something, may_claim_action
from staffroom.desk import Desk, at
from staffroom.engine import graph, links, own_context, run
from staffroom.engine.approval import pause
from staffroom.engine.approval.carry_out import Settlement
from staffroom.engine.job import Job
from staffroom.engine.members.member import Budget, Member
from staffroom.engine.members.response_format import KEY
from staffroom.engine.members.seat import Seat
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts, thread
from staffroom.engine.state import Pause, Pending, Receipt, Step, Update, new_turn, nothing_spent
from staffroom.engine.step import brief
from staffroom.engine.turn import message
from staffroom.engine.turn.delegate import Delegation
from staffroom.toolkit import toolset_of

_approvable: ContextVar[frozenset[str]] = ContextVar("approvable", default=frozenset())


def as_tool(member: Member | Seat | Pregel, budget: Budget = Budget()) -> BaseTool:  # noqa: B008
    """A Seat gives the same choices and reshaping as in a team."""
    seat = member if isinstance(member, Seat) else Seat(member)
    name, compiled = seat.member.name, graph.member_graph(seat.member)

    async def delegation(task: str, runtime: ToolRuntime[Any, Any]) -> Delegation:
        this, member = run.current(), seat.member
        this.allowance = run.Allowance(budget, nothing_spent())
        this.context, this.contexts = runtime.context, own_context.instances(member, runtime.context)
        step = Step(id=runtime.tool_call_id or name, purpose="fixed", member=name, task=task, after=[])
        job = replace(await _job(step, runtime.state), formats=member.formats(), format=member.format)
        return Delegation(seat, compiled, job, runtime.state, True, member.context_schema)

    def work(given: tuple[str, ToolRuntime[Any, Any]], config: RunnableConfig) -> Delegation:
        (done := wait(delegation(*given))).run(config)
        return done

    async def awork(given: tuple[str, ToolRuntime[Any, Any]], config: RunnableConfig) -> Delegation:
        await (done := await delegation(*given)).arun(config)
        return done

    runner = RunnableLambda(work, awork, name=name)

    def call(task: str, runtime: ToolRuntime[Any, Any]) -> Command:
        return _returned(runner.invoke((task, runtime), graph.with_run(get_config(), run.Run(True))), runtime)

    async def acall(task: str, runtime: ToolRuntime[Any, Any]) -> Command:
        return _returned(await runner.ainvoke((task, runtime), graph.with_run(get_config(), run.Run(False))), runtime)

    return StructuredTool.from_function(call, acall, name=name, description=seat.member.description)


def _turn_id(state: Any) -> str:
    said = thread.spoken(state)
    return f"{get_config()['configurable'].get('thread_id')}/{said[thread.last_asked(said)].id}"


async def _job(step: Step, state: Any) -> Job:
    preferences, pending = await facts.recall(), _new_proposals(state)
    today = brief.today(await in_thread(Desk(preferences=preferences).now))
    turn = new_turn(_turn_id(state), "", thread.language(state["messages"]), today)
    turn |= {"settled": state.get("settled", []), "user_words": state.get("user_words", [])}
    known = thread.background(state, turn, preferences, private=False)
    for result in (one for one in state["messages"] if one.type == "tool"):
        private = result.artifact.get("private", True) if isinstance(result.artifact, dict) else True
        known.evidence["private" if private else "derived"].append(result.text)
    proposed = "\n".join(brief.proposed(proposal, {}) for proposal in pending)
    return Job(step, replace(known, earlier_steps=proposed, pending=pending))


def _returned(done: Delegation, runtime: ToolRuntime[Any, Any]) -> Command:
    report, name = done.report, done.member.name
    report["text"] = links.only_given(
        report["text"], done.job.background.evidence["links"] + report["evidence"]["links"]
    )
    text, failed = brief.result(report, {}), report["status"] not in ("done", "asked")
    if {toolset_of(one["name"]) or one["name"] for one in report["proposals"]} - _approvable.get():
        text, failed = (
            f"Error: {name} proposed an action, but nothing here can ask the user for approval, so nothing was "
            f"done. The developer must add `middleware=[Approvals({name})]` to this agent.",
            True,
        )
    artifact: dict[str, Any] = {
        "proposals": [] if failed else report["proposals"],
        "private": bool(report["evidence"]["private"]),
    }
    artifact["made"] = report["made"]
    artifact |= {KEY: report["typed"]["data"]} if "typed" in report else {}
    status: Any = "error" if failed else "success"
    answer = ToolMessage(text, tool_call_id=runtime.tool_call_id, name=name, artifact=artifact, status=status)
    # The member's object is not the outer agent's own answer.
    reshaped = {key: value for key, value in done.output.items() if key != KEY and done.seat.reshape_output}
    return Command(update=reshaped | {"messages": [answer]})


class ApprovalState(AgentState):
    pause: NotRequired[Annotated[Pause | None, PrivateStateAttr]]
    settled_after: NotRequired[Annotated[str, PrivateStateAttr]]
    """The id of the message up to which proposals have been put to the user."""
    proposed_in: NotRequired[Annotated[str, PrivateStateAttr]]
    settled: NotRequired[Annotated[list[str], PrivateStateAttr]]
    user_words: NotRequired[Annotated[list[str], PrivateStateAttr]]
    still_waiting: NotRequired[Annotated[list[Pending], PrivateStateAttr]]
    """Proposals that join the next pause, once the agent has made others again."""


class Approvals(AgentMiddleware[ApprovalState]):
    """Pauses once, when the agent has finished, with all that these members proposed as its tools."""

    state_schema = ApprovalState

    def __init__(self, *members: Member) -> None:
        self.team = Team("approvals", "", members)
        self.approvable = self.team.approvable()

    @contextmanager
    def _able(self) -> Iterator[None]:
        with _approvable.set(frozenset(self.approvable)):
            yield

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with self._able():
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with self._able():
            return await handler(request)

    # The only way back to `after_agent` leads through the model, which has nothing to say during a pause.
    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return ModelResponse([]) if request.state.get("pause") else handler(request)

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return ModelResponse([]) if request.state.get("pause") else await handler(request)

    def before_agent(self, state: ApprovalState, runtime: Any) -> Update:
        return wait(self._hear(state, synchronous=True))

    async def abefore_agent(self, state: ApprovalState, runtime: Any) -> Update:
        return await self._hear(state, synchronous=False)

    async def _hear(self, state: ApprovalState, synchronous: bool) -> Update:
        if not (held := state.get("pause")):
            return {"still_waiting": []}
        ids = [one.id for one in state["messages"]]
        since = state["messages"][ids.index(state["settled_after"]) :] if state["settled_after"] in ids else []
        if since and not any(one.type == "human" for one in since):
            return {}
        with at(Desk(thread.language(state["messages"]))):
            if "decided" not in held and not await graph.checkpoints(synchronous).ended_at_a_pause():
                await pause.end(held)
            this = "" if graph.brings_a_resume() else graph.this_run().id
            outcome = await pause.hear(held, [one for one in since if one.type == "human"], this, self.approvable)
        if isinstance(outcome, Settlement):
            told = f"[What became of the last proposals:\n{message.receipts(outcome.receipts.values())}]"
            return {"pause": None, "messages": [_note(told)]}
        return {"pause": outcome, "settled_after": ids[-1], "messages": [_without_note(state)]}

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: ApprovalState, runtime: Any) -> Update | None:
        return wait(self.aafter_agent(state, runtime))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: ApprovalState, runtime: Any) -> Update | None:
        with at(Desk(thread.language(state["messages"]), await facts.stored())):
            if not (held := state.get("pause")):
                return _opened(state)
            with own_context.deciding(held["proposals"], self.team, runtime.context):
                outcome = await pause.advance(held, graph.this_run(), self.approvable, state["proposed_in"])
            if isinstance(outcome, Settlement):
                return _settled(outcome, state)
            return {"pause": outcome, "messages": [_without_note(state)], "jump_to": "model"}


def _new_proposals(state: Any) -> list[Pending]:
    """Those made since the user last spoke or was asked."""
    held: dict[str, Pending] = {}
    for one in state["messages"]:
        if one.type == "human" or one.id == state.get("settled_after"):
            held = {}
        elif one.type == "tool" and isinstance(one.artifact, dict):
            held |= {proposal["id"]: proposal for proposal in one.artifact.get("proposals", [])}
    return list(held.values())


def _opened(state: ApprovalState) -> Update | None:
    messages = state["messages"]
    last, turn = messages[-1], messages[thread.last_asked(messages) + 1 :]
    proposals = [*state.get("still_waiting", []), *_new_proposals(state)]
    results = [one.artifact if isinstance(one.artifact, dict) else {} for one in turn if isinstance(one, ToolMessage)]
    # The agent's model may leave out a draft that was saved, and what its own tools did we cannot know.
    drafts = [links.only_given(made) for result in results for made in result.get("made", [])]
    only_ours = all("proposals" in result for result in results)
    said = "\n\n".join([last.text, *drafts]) if last.type == "ai" else ""
    doubtful = only_ours and bool(results) and may_claim_action(last.text)
    told = _told(last, said, {}, message.nothing_done(bool(drafts)) if doubtful else "")
    if not proposals:
        return {"messages": [told]} if last.type == "ai" and told.text != last.text else None
    held = pause.opened(proposals, question_open=any(asks_something(one.text) for one in turn if one.type == "ai"))
    update: Update = {"pause": held, "settled_after": told.id, "proposed_in": _turn_id(state), "still_waiting": []}
    return update | {"messages": [told], "jump_to": "model"}


def _told(last: BaseMessage, said: str, receipts: dict[str, Receipt], note: str = "") -> AIMessage:
    """The agent's last words with what code adds to them. It takes the place of `last` if that is the agent's."""
    text = "\n\n".join(filter(None, [said, note, message.receipts(receipts.values())]))
    own = (
        last.model_copy(update={"content": text})
        if isinstance(last, AIMessage)
        else AIMessage(text, id=f"after-{last.id}")
    )
    own.response_metadata = own.response_metadata | {"said": said, "receipts": receipts}
    return own


def _without_note(state: ApprovalState) -> AIMessage:
    """Once the user has decided, it may no longer be true that nothing was done."""
    last = next(one for one in reversed(state["messages"]) if one.type == "ai")
    return _told(last, last.response_metadata.get("said", last.text), last.response_metadata.get("receipts", {}))


def _settled(outcome: Settlement, state: ApprovalState) -> Update:
    last = state["messages"][-1]
    earlier = last.response_metadata
    told = _told(last, earlier.get("said", ""), earlier.get("receipts", {}) | outcome.receipts)
    update: Update = {
        "pause": None,
        "settled_after": told.id if told.text else last.id,
        "settled": state.get("settled", []) + outcome.settled,
        "user_words": state.get("user_words", []) + outcome.user_words,
        "messages": [told] if told.text else [],
    }
    reasons = [f"{reason}\nPropose it again so that it fits." for _, reason in outcome.remake]
    reasons += [f"The user has approved this, so ask for it again: {one['label']}" for one in outcome.searches]
    if reasons:
        again = [*update["messages"], _note("\n".join(reasons))]
        return update | {"messages": again, "still_waiting": outcome.waiting, "jump_to": "model"}
    if outcome.waiting:
        return update | {"pause": pause.opened(outcome.waiting, outcome.fault), "jump_to": "model"}
    return update


def _note(text: str) -> HumanMessage:
    """For the agent's model. Its mark keeps it from passing for the user's words."""
    return HumanMessage(text, response_metadata={"step": "approval"})
