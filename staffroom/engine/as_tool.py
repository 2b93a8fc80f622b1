"""Any agent or team as a tool for a plain `create_agent`, and the middleware that takes its proposals to the user."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.pregel import Pregel
from langgraph.types import Command

from staffroom.bridge import in_thread, wait
from staffroom.engine import approval, brief, memory, thread
from staffroom.engine.decisions import yes_or_no
from staffroom.engine.member import Member
from staffroom.engine.records import Job, Pending, Report, Scene, Step
from staffroom.engine.seat import Seat
from staffroom.engine.team import Budget, all_actions
from staffroom.engine.work import without_claims

_approvable: ContextVar[frozenset[str]] = ContextVar("approvable", default=frozenset())


def as_tool(member: Member | Seat | Pregel, budget: Budget = Budget()) -> BaseTool:  # noqa: B008
    """A Seat gives the same choices and reshaping as in a team."""
    seat = member if isinstance(member, Seat) else Seat(member)
    name = seat.member.name
    runner = seat.runner(None if seat.reshape_output else frozenset())

    async def given(task: str, runtime: ToolRuntime) -> dict[str, Any]:
        state: Any = runtime.state
        said = thread.spoken(state)
        job = Job(
            step=Step(id=runtime.tool_call_id or name, member=name, task=task, after=[]),
            scene=await _scene(state),
            given=brief.proposed(_proposals(state)),
            pending=_proposals(state),
            conversation=[(message.type, message.text) for message in said[: thread.last_asked(said)]],
            calls=budget.calls,
            seconds=budget.seconds,
        )
        return {key: value for key, value in state.items() if key != "messages"} | {"job": job}

    def returned(output: dict[str, Any], runtime: ToolRuntime) -> Command:
        report: Report = output.pop("reports")[0]
        text, failed = brief.result(report), report["status"] not in ("done", "asked")
        if {proposal["name"] for proposal in report["proposals"]} - _approvable.get():
            text, failed = (
                f"Error: {name} proposed an action, but nothing here can ask the user for approval, so nothing was "
                f"done. The developer must add `middleware=[Approvals({name})]` to this agent.",
                True,
            )
        message = ToolMessage(
            text,
            tool_call_id=runtime.tool_call_id,
            name=name,
            artifact={"proposals": [] if failed else report["proposals"]},
            status="error" if failed else "success",
        )
        return Command(update=output | {"messages": [message]})

    def call(task: str, runtime: ToolRuntime) -> Command:
        return returned(runner.invoke(wait(given(task, runtime))), runtime)

    async def acall(task: str, runtime: ToolRuntime) -> Command:
        return returned(await runner.ainvoke(await given(task, runtime)), runtime)

    return StructuredTool.from_function(call, acall, name=name, description=seat.member.description)


class ApprovalState(AgentState):
    settled: NotRequired[Annotated[list[str], PrivateStateAttr]]
    settled_after: NotRequired[Annotated[str, PrivateStateAttr]]
    """The id of the message up to which proposals have been dealt with."""
    asking_again: NotRequired[Annotated[dict[str, Any] | None, PrivateStateAttr]]


class Approvals(AgentMiddleware[ApprovalState]):
    """Pauses once, when the agent has finished, with all that these members proposed as its tools."""

    state_schema = ApprovalState

    def __init__(self, *members: Member) -> None:
        self.actions = all_actions(members)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        token = _approvable.set(frozenset(self.actions))
        try:
            return handler(request)
        finally:
            _approvable.reset(token)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        token = _approvable.set(frozenset(self.actions))
        try:
            return await handler(request)
        finally:
            _approvable.reset(token)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return ModelResponse([]) if _in_pause(request.state) else handler(request)

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return ModelResponse([]) if _in_pause(request.state) else await handler(request)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: ApprovalState, runtime: Any) -> dict[str, Any] | None:
        return wait(self.aafter_agent(state, runtime))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: ApprovalState, runtime: Any) -> dict[str, Any] | None:
        last = state["messages"][-1]
        typed = last.text if last.type == "human" else None
        turn: Any = {**state, "messages": state["messages"][:-1]} if typed else state
        again = _asking_again(turn)
        if not (proposals := again.get("proposals") or _proposals(turn)):
            return None
        scene = await _scene(turn)
        outcome = await approval.settle(proposals, self.actions, scene, typed, again.get("fault", ""))
        if outcome.ask_again:
            asking = {"proposals": outcome.ask_again, "fault": outcome.fault, "after": last.id}
            return {"asking_again": asking, "jump_to": "model"}
        update = {"settled": scene["settled"] + outcome.settled, "settled_after": last.id, "asking_again": None}
        text = "\n\n".join(filter(None, ["" if typed else without_claims(last.text), *outcome.receipts]))
        messages: list[Any] = [AIMessage(text, id=None if typed else last.id)] if text else []
        if not outcome.remake:
            return update | {"messages": messages}
        reasons = "\n".join(reason for _, reason in outcome.remake)
        messages.append(
            HumanMessage(f"{reasons}\nPropose it again so that it fits.", response_metadata={"step": "again"})
        )
        return update | {"messages": messages, "jump_to": "model"}


async def _scene(state: Any) -> Scene:
    scene = await in_thread(thread.scene, state, await memory.recall())
    found = [message.text for message in state["messages"] if message.type == "tool" or message.type == "human"]
    return scene | {"settled": state.get("settled", []), "grounds": scene["grounds"] + found}


def _proposals(state: Any) -> list[Pending]:
    """Those made since the user last spoke or decided."""
    held: dict[str, Pending] = {}
    for message in state["messages"]:
        if message.type == "human" or message.id == state.get("settled_after"):
            held = {}
        elif message.type == "tool" and isinstance(message.artifact, dict):
            held |= {proposal["id"]: proposal for proposal in message.artifact.get("proposals", [])}
    return list(held.values())


def _asking_again(state: Any) -> dict[str, Any]:
    asking = state.get("asking_again") or {}
    return asking if asking.get("after") == state["messages"][-1].id else {}


def _in_pause(state: Any) -> bool:
    """Whether the user is being asked again, or has just answered the pause with a plain yes or no."""
    *earlier, last = state["messages"]
    if last.type != "human" or yes_or_no(last.text) is None:
        return bool(_asking_again(state))
    paused = bool(earlier) and earlier[-1].type == "ai" and not earlier[-1].tool_calls
    return paused and bool(_proposals({**state, "messages": earlier}))
