"""All the wiring, and all that reaches into LangGraph or langgraph-supervisor.

    intake → plan → schedule ⇄ members
               ↑       ↓
               └── answer → approval → (schedule | end)

A nested team is the same graph without intake and approval. `moves.next_move` picks every edge that is not fixed.
"""

import operator
import warnings
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NotRequired, TypedDict, get_type_hints
from uuid import UUID, uuid4

from langchain.agents import create_agent
from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph._internal._config import ensure_config
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_DURABILITY,
    CONFIG_KEY_RESUME_MAP,
    CONFIG_KEY_RUNTIME,
    CONFIG_KEY_SCRATCHPAD,
)
from langgraph._internal._runnable import RunnableCallable
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.last_value import LastValue
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.config import get_config, get_stream_writer
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import _messages_delta_reducer, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.pregel import Pregel
from langgraph.pregel._read import ChannelRead
from langgraph.runtime import get_runtime
from langgraph.types import Command, Overwrite, Send, _interrupt_id
from langgraph.warnings import LangGraphDeprecatedSinceV10
from langgraph_supervisor import create_supervisor
from langgraph_supervisor.handoff import METADATA_KEY_HANDOFF_DESTINATION

from staffroom.bridge import wait
from staffroom.desk import Desk, at
from staffroom.engine import job as jobs
from staffroom.engine import own_context, run
from staffroom.engine.approval.pause import ThisRun
from staffroom.engine.checkpoints import Checkpoints
from staffroom.engine.context import check_names, context_schema
from staffroom.engine.job import Job
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.member import Member
from staffroom.engine.members.response_format import KEY, as_object
from staffroom.engine.members.seat import Guest, Seat
from staffroom.engine.members.swarm import Swarm
from staffroom.engine.members.team import Team
from staffroom.engine.memory import summary
from staffroom.engine.state import FORMAT, State, Update, count
from staffroom.engine.step.model_calls import ChosenModel, GuardedCall, Unavailable
from staffroom.engine.step.tool_calls import ToolCalls
from staffroom.engine.step.toolsets import Toolsets, toolsets
from staffroom.engine.step.typed_answer import TypedAnswer
from staffroom.engine.turn.answer import answer
from staffroom.engine.turn.approve import approve
from staffroom.engine.turn.intake import intake
from staffroom.engine.turn.member_node import MemberNode
from staffroom.engine.turn.moves import next_move
from staffroom.engine.turn.plan import REPLY, plan
from staffroom.engine.turn.schedule import schedule
from staffroom.engine.turn.upgrade import upgraded
from staffroom.errors import ServiceError

Node = Callable[[State, Team, Job | None], Coroutine[Any, Any, Update]]


def _latest(_: Any, writes: Sequence[Any]) -> Any:
    return writes[-1]


def _appended(held: list[Any], writes: Sequence[list[Any]]) -> list[Any]:
    return [*held, *(item for write in writes for item in write)]


class Conversation(TypedDict):
    messages: Annotated[list[AnyMessage], DeltaChannel(_messages_delta_reducer)]


class ThreadState(Conversation):
    """A checkpoint copies every plain channel, so all that can be large is stored as its changes."""

    turn: Annotated[dict[str, Any], DeltaChannel(_latest, snapshot_frequency=8)]
    reports: Annotated[list[Any], DeltaChannel(_appended)]
    summary: Annotated[str, DeltaChannel(_latest, snapshot_frequency=1)]
    aside: Annotated[list[str], DeltaChannel(_latest, snapshot_frequency=1)]


class NestedState(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    turn: dict[str, Any]
    reports: Annotated[list[Any], operator.add]
    summary: str
    aside: list[str]
    report: dict[str, Any]


def compile_team(team: Team, options: dict[str, Any]) -> Pregel:
    """The team as the outermost graph."""
    for one in team.everyone():
        if isinstance(one, Team):
            one.check_its_check()
    own = get_type_hints(team.state, include_extras=True) if team.state else {}
    own |= {"active_agent": NotRequired[str]} if isinstance(team, Swarm) else {}
    own.pop(KEY, None)
    answers = own | ({KEY: Annotated[Any, _object_channel(team)]} if team.gives_objects else {})
    builder = _builder(team, _schema(ThreadState, answers), outermost=True)
    builder.add_node("intake", _node(_intake, team, True))
    builder.add_node("approval", _node(_approval, team, True))
    builder.add_node("summarise", _node(_summarise, team, True))
    builder.add_edge(START, "intake")
    beside_first_call = ["plan", "summarise"] if team.supervised else []
    _add_moves(builder, team, "intake", ["schedule", "answer", "approval", END, *beside_first_call])
    _add_moves(builder, team, "answer", ["approval", END])
    _add_moves(builder, team, "approval", ["approval", "schedule", "answer", *["plan"] * team.supervised])
    # Callers give and get the conversation and the team's own keys; the engine's records are not theirs to set.
    builder.input_schema, builder.output_schema = _schema(Conversation, own), _schema(Conversation, answers)
    for public in (builder.input_schema, builder.output_schema):
        builder.schemas[public] = {key: builder.channels[key] for key in get_type_hints(public)}
    builder.context_schema = context_schema([*team.everyone()])
    # Servers copy a graph through its constructor and its attributes, and the builder goes with every copy.
    vars(builder)["team"] = team
    compiled = _compiled(builder, team, options)
    compiled.__class__ = TeamGraph
    return compiled


def _object_channel(team: Team) -> type:
    formats = team.formats()

    class Object(LastValue[Any]):
        """Stores JSON, which any checkpointer can keep, and is read as the declared class."""

        def get(self) -> Any:
            held: Any = super().get()
            # An edit of the state, as in Studio, writes the object itself.
            ours = isinstance(held, dict) and {"format", "given"} <= held.keys()
            return as_object(held, formats) if ours else held

    return Object


@lru_cache(256)
def member_graph(member: Member) -> Pregel:
    """The member at work on one step, inside a team."""
    if isinstance(member, Guest):
        return member.graph
    if isinstance(member, Agent):
        middleware: list[Any] = [
            ChosenModel(member),
            *member.middleware,
            ToolCalls(member),
            TypedAnswer(),
            GuardedCall(member),
        ]
        middleware[1:1] = [Toolsets(member)] if toolsets(member) else []
        return create_agent(Unavailable(), middleware=middleware, name=member.name)
    assert isinstance(member, Team)
    own = get_type_hints(member.state, include_extras=True) if member.state else {}
    builder = _builder(member, _schema(NestedState, own), outermost=False)
    _add_moves(builder, member, START, ["schedule", "answer", *["plan"] * member.supervised])
    builder.add_edge("answer", END)
    return _compiled(builder, member, {})


def _compiled(builder: StateGraph[Any, Any, Any, Any], team: Team, options: dict[str, Any]) -> Pregel:
    compiled = builder.compile(name=team.name, **options)
    for seat in team.seats:
        compiled.nodes[team.node_of(seat.member)].subgraphs = _Subgraph(seat.member)
    return compiled


@dataclass
class _Subgraph(Sequence[Any]):
    """Where x-ray finds a member. Building every member's graph at import would be a third of a command's start."""

    member: Member

    def __len__(self) -> int:
        return 1

    def __getitem__(self, place: Any) -> Any:
        return [member_graph(self.member)][place]


def _schema(base: type, own: dict[str, Any]) -> Any:
    return TypedDict(base.__name__, {**own, **get_type_hints(base, include_extras=True)})  # type: ignore[operator]


def _builder(team: Team, schema: Any, outermost: bool) -> StateGraph[Any, Any, Any, Any]:
    runners: list[Any] = [_MemberRunner(team, seat, outermost) for seat in team.seats]
    builder = _supervised(runners, schema) if team.supervised else StateGraph(schema)
    if team.supervised:
        builder.add_node("plan", _node(plan, team, outermost), metadata={"step": REPLY} if outermost else None)
        _add_moves(builder, team, "plan", ["plan", "schedule", "answer"])
    else:
        for runner in runners:
            builder.add_node(runner.name, runner).add_edge(runner.name, "schedule")
    builder.add_node("schedule", _node(schedule, team, outermost))
    builder.add_node("answer", _node(answer, team, outermost))
    further = ["plan"] if team.supervised else ["summarise"] if outermost else []
    _add_moves(builder, team, "schedule", [*(runner.name for runner in runners), "answer", *further])
    return builder


def _supervised(runners: list[Any], schema: Any) -> StateGraph[Any, Any, Any, Any]:
    """The library seats the members and leads each back to `schedule`, which takes the place of its own agent."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LangGraphDeprecatedSinceV10)
        builder = create_supervisor(
            runners,
            model=_Unused(),
            tools=[
                _UnusedHandoff(name=one.name, metadata={METADATA_KEY_HANDOFF_DESTINATION: one.name}) for one in runners
            ],
            state_schema=_schema(schema, {"remaining_steps": RemainingSteps}),
            # Each seat has already chosen what comes back.
            output_mode="full_history",
            add_handoff_back_messages=False,
            supervisor_name="schedule",
        )
    del builder.nodes["schedule"]
    builder.edges.remove((START, "schedule"))
    return builder


class _UnusedHandoff(BaseTool):
    """Far quicker to make than the handoff that the library would make in its absence."""

    description: str = ""
    args_schema: Any = {"type": "object"}  # noqa: RUF012

    def _run(self) -> None: ...


class _Unused(Unavailable):
    def bind_tools(self, *_: Any, **__: Any) -> _Unused:  # type: ignore[override]
        return self


def _add_moves(builder: StateGraph[Any, Any, Any, Any], team: Team, source: str, targets: list[str]) -> None:
    def route(state: State) -> list[str | Send]:
        turn = state["turn"]
        move = next_move(turn) if turn["format"] == FORMAT else "end"
        moves: list[str | Send] = [END if move == "end" else move]
        if move == "members":
            members = {step["id"]: team.seat_of(step["member"]) for step in turn["steps"]}
            moves = [Send(team.node_of(seat.member), {"step": id}) for id in turn["running"] if (seat := members[id])]
        # The summary is written beside the turn's first model call, not before it.
        first = move in ("plan", "members") and not turn["spent"]["calls"] and not state["reports"]
        return [*moves, "summarise"] if first and "summarise" in targets and summary.to_fold(state) else moves

    async def aroute(state: State) -> list[str | Send]:
        return route(state)

    builder.add_conditional_edges(source, RunnableCallable(route, aroute, name="next_move", trace=False), targets)


def _node(work: Node, team: Team, outermost: bool) -> RunnableCallable:
    async def node(state: State) -> Update:
        migrates = state.get("turn", {}).get("format") == 1
        state = _entered(upgraded(state) if migrates else state, team, outermost and work is not _intake)
        with at(Desk(state.get("turn", {}).get("language", "en"))):
            update = await work(state, team, None if outermost else jobs.current())
        if migrates and isinstance(new := update.get("reports", []), list):
            update["reports"] = Overwrite([*state["reports"], *new])
        return update

    return RunnableCallable(lambda state: wait(node(state)), node, name=work.__name__.lstrip("_"), trace=False)


def _entered(state: Any, team: Team, spends: bool) -> State:
    """An empty channel of changes reads as an empty value, where the engine expects no key."""
    state = {key: value for key, value in state.items() if value or key != "turn"}
    if spends and (this := run.current()).allowance is None:
        spent = state["turn"]["spent"].copy()
        for report in state["reports"][state["turn"]["reports_read"] :]:
            count(spent, report["spent"])
        this.allowance = run.Allowance(team.budget, spent)
    return state


async def _intake(state: State, team: Team, _: Job | None) -> Update:
    if state.get("turn", {}).get("format", FORMAT) > FORMAT:
        raise ServiceError("This thread was written by a newer Staffroom. Upgrade Staffroom to go on with it.")
    return await intake(state, team, checkpoints(run.current().synchronous))


async def _approval(state: State, team: Team, _: Job | None) -> Update:
    return await approve(state, team, this_run(run.current()))


async def _summarise(state: State, team: Team, _: Job | None) -> Update:
    return await summary.summarise(state, team)


def this_run(known: run.Run | None = None) -> ThisRun:
    """`interrupt` would hand back the answer of an earlier run that was cut short, so the run's own is read here."""
    options = get_config()["configurable"]
    pad, by_id = options[CONFIG_KEY_SCRATCHPAD], options.get(CONFIG_KEY_RESUME_MAP)
    bare = pad.get_null_resume(True)
    # In somebody else's graph we do not see how a run began, and know it by its stream writer, which is its own.
    id = known.id if known else vars(get_stream_writer()).setdefault("staffroom_run", uuid4().hex)
    steps_on, earlier = bool(known and known.steps_on), bool(pad.resume)
    if by_id is not None:
        return ThisRun(id, False, by_id.get(_interrupt_id(options["checkpoint_ns"], 0)), earlier or bare is not None)
    if known and known.brings == "nothing":
        return ThisRun(id, steps_on, None, earlier or bare is not None)
    return ThisRun(id, steps_on, bare, earlier)


def brings_a_resume() -> bool:
    options = get_config()["configurable"]
    return CONFIG_KEY_RESUME_MAP in options or options[CONFIG_KEY_SCRATCHPAD].get_null_resume(False) is not None


def checkpoints(synchronous: bool) -> Checkpoints:
    options, info = get_config()["configurable"], get_runtime().execution_info
    # Inside somebody else's graph, each call starts with no earlier checkpoint.
    saver = None if "|" in options["checkpoint_ns"] else options.get(CONFIG_KEY_CHECKPOINTER)
    at_exit = options.get(CONFIG_KEY_DURABILITY) == "exit"
    return Checkpoints(saver, options.get("thread_id", ""), info.checkpoint_id if info else "", synchronous, at_exit)


class _MemberRunner(RunnableLambda):
    """A `Send` is stored twice, so it carries only the step's id, and the node reads the rest from the team's state."""

    # RunnableLambda would read its function's source to look for graphs inside.
    deps: list[Any] = []  # noqa: RUF012

    def __init__(self, team: Team, seat: Seat, outermost: bool) -> None:
        keys = ["messages", "turn", "reports", "summary", "aside", *team.keys]

        def node(sent: dict[str, Any], config: RunnableConfig) -> MemberNode | None:
            if "step" not in sent:
                return None  # Format 1 sent the whole job. `schedule` starts its step again.
            state = _entered(ChannelRead.do_read(config, select=keys), team, outermost)
            job = None if outermost else jobs.current()
            return MemberNode(team, seat, member_graph(seat.member), state, job, sent["step"])

        def call(sent: dict[str, Any], config: RunnableConfig) -> Update:
            return member.run(config) if (member := node(sent, config)) else {"messages": []}

        async def acall(sent: dict[str, Any], config: RunnableConfig) -> Update:
            return await member.arun(config) if (member := node(sent, config)) else {"messages": []}

        super().__init__(call, afunc=acall, name=team.node_of(seat.member))

    def __repr__(self) -> str:
        # RunnableLambda would read its function's source to describe each run.
        return f"Member({self.name})"


class TeamGraph(CompiledStateGraph):
    """Gives each run its shared memory, and keeps a thread's checkpoints in order whatever the clock does."""

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().stream(input, with_run(config, self._run(True, input, config, options)), **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().astream(input, with_run(config, self._run(False, input, config, options)), **options)

    def _run(self, synchronous: bool, input: Any, config: RunnableConfig | None, options: dict[str, Any]) -> run.Run:
        check_names(given := options.get("context"), self.context_schema)
        if given is None:
            # Inside somebody else's graph, that graph's context holds.
            given = getattr(ensure_config(config)["configurable"].get(CONFIG_KEY_RUNTIME), "context", None)
        contexts = own_context.instances(vars(self.builder)["team"], given)
        stops = (options.get("interrupt_before"), options.get("interrupt_after"))
        stepped = any([*stops, self.interrupt_before_nodes, self.interrupt_after_nodes])
        this = run.Run(synchronous, "input", stepped, given, contexts)
        if input is None or isinstance(input, Command):
            this.brings = "nothing" if getattr(input, "resume", None) is None else "resume"
        return this

    def _migrate_checkpoint(self, checkpoint: Any) -> None:
        # Savers take the highest id for the latest, and ids come from the clock, which may since have been set back.
        id = UUID(checkpoint["id"]).int
        made = (id >> 80 << 12) | ((id >> 64) & 0xFFF)
        checkpoint_ids._last_v6_timestamp = max(made, checkpoint_ids._last_v6_timestamp or 0)  # type: ignore[assignment]
        super()._migrate_checkpoint(checkpoint)


def with_run(config: RunnableConfig | None, new: run.Run) -> RunnableConfig:
    config = config or {}
    return config | {"configurable": {**config.get("configurable", {}), run.KEY: new}}
