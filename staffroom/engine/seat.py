"""A member's place in a team: what it is shown, what comes back, and the events around its work."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel

from staffroom.engine.brief import brief
from staffroom.engine.guest import Guest, Meter, OverBudget
from staffroom.engine.member import Member, Node
from staffroom.engine.records import Job, Report, report, title

Sees = Literal["task", "conversation"]
Returns = Literal["last_message", "full_history"]
State = dict[str, Any]

# A member watches its own time and ends with what it has. This stops one that cannot.
_GRACE_SECONDS = 5
# The budget is what ends a member's work. LangChain's default of 25 would end it at a dozen rounds.
_GRAPH_STEPS = 10_000


@dataclass
class Seat:
    who: Member | Pregel
    description: str = ""
    """What a compiled graph is for. Agents and teams carry their own."""
    _: KW_ONLY
    sees: Sees | None = None
    returns: Returns | None = None
    reshape_input: Callable[[State, State], State] | None = None
    """Takes the member's input and the team's state, and returns the input to use."""
    reshape_output: Callable[[State], State] | None = None
    """Takes the member's output. Of what it returns, `messages` is the answer and the team's own keys are kept."""

    def __post_init__(self) -> None:
        if self.sees not in (None, "task", "conversation") or self.returns not in (
            None,
            "last_message",
            "full_history",
        ):
            raise ValueError("`sees` is 'task' or 'conversation', and `returns` is 'last_message' or 'full_history'.")
        self.member = self.who if isinstance(self.who, Member) else Guest(self.who, self.description)

    def runner(self, keys: frozenset[str] | None) -> Node:
        """From a job and the team's state to the report and those of `keys` (None: all) that the member set."""
        graph = self.member.graph

        def run(state: State, config: RunnableConfig) -> State:
            with _Sitting(self, state, config) as sitting:
                sitting.take(graph.invoke(sitting.input(), sitting.config, **sitting.options))
            return sitting.update(keys)

        async def arun(state: State, config: RunnableConfig) -> State:
            with _Sitting(self, state, config) as sitting:
                async with asyncio.timeout(state["job"]["seconds"] + _GRACE_SECONDS):
                    sitting.take(await graph.ainvoke(sitting.input(), sitting.config, **sitting.options))
            return sitting.update(keys)

        runner = Node(run, afunc=arun, name=self.member.name)
        runner.deps = [graph]  # This is where x-ray finds the member.
        return runner


class _Sitting:
    """One member's work on one step."""

    def __init__(self, seat: Seat, state: State, config: RunnableConfig) -> None:
        self.seat, self.state, self.name = seat, state, seat.member.name
        self.job: Job = state["job"]
        self.step = self.job["step"]
        self.output: State = {}
        self.reported = False
        self.report = report(self.step["id"], "failed")
        self.started = time.time()
        self.guest = isinstance(seat.member, Guest)
        self.meter = Meter(self.job, self.guest)
        # merge_configs fills each part in from the surrounding run, whose step and limit would then win.
        self.config = merge_configs(config, {"callbacks": [self.meter]})
        self.config["metadata"] = {**self.config["metadata"], "step": self.step["id"], "member": self.name}
        self.config["recursion_limit"] = _GRAPH_STEPS
        # Our members only read and propose, so after a crash a step starts over and needs no checkpoints of its own.
        saved = config.get("configurable", {}).get("thread_id") and not self.guest
        self.options: dict[str, Any] = {"durability": "exit"} if saved else {}

    def __enter__(self) -> "_Sitting":
        self._tell("handoff", task=title(self.step), after=self.step["after"], at=self.started)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, GraphBubbleUp) or not isinstance(error, Exception | None):
            return False
        if isinstance(error, OverBudget | TimeoutError):
            self.report["text"] = f"{self.name} reached the limit of model calls or time."
        elif error:
            logging.getLogger(__name__).error("%s failed", self.name, exc_info=error)
            self.report["text"] = f"{self.name} failed with {type(error).__name__}; the log has the details."
        return True

    def input(self) -> State:
        reader = next(member for member in self.seat.member.everyone() if member.name == self.step["member"])
        messages = self.state.get("messages") or [HumanMessage(brief(self.job, reader.preferences))]
        if self.seat.sees == "conversation" and len(messages) == 1:
            messages = [*convert_to_messages(map(tuple, self.job["conversation"])), *messages]  # type: ignore[arg-type]
        given: State = {"messages": messages}
        if self.seat.reshape_input:
            given = self.seat.reshape_input(given, self.state)
        self.given = len(given.get("messages", []))
        return given if self.guest else given | {"job": self.job}

    def take(self, output: Mapping[str, Any]) -> None:
        made = list(output.get("messages", [])[self.given :])
        own: Report | None = output.get("report") if not self.guest else None
        self.output = dict(output)
        if own and not (made and made[-1].type == "ai" and made[-1].text == own["text"]):
            self.output["messages"] = [*output["messages"], AIMessage(own["text"], name=self.name)]
        if self.seat.reshape_output:
            self.output = self.seat.reshape_output(self.output)
        answers = convert_to_messages(self.output.get("messages", []))
        text = answers[-1].text if answers and answers[-1].type != "human" else ""
        if own:
            self.reported = True
            self.report = own | {"text": text if answers else own["text"]}
            if self.report["text"] != own["text"]:
                self.report.pop("data", None)
        elif text.strip():
            found = [message.text for message in made if message.type == "tool"]
            self.report = report(self.step["id"], "done", text, grounds=found)
        else:
            self.report["text"] = f"{self.name} gave no answer."
        if self.seat.returns == "full_history":
            self.report["history"] = self.report.get("history") or made

    def update(self, keys: frozenset[str] | None) -> State:
        done = self.report
        done["seconds"] = time.time() - self.started
        if not self.reported:
            done["calls"], done["tokens"] = self.meter.calls, self.meter.tokens
        outcome = {"status": done["status"], "text": done["text"][:2000], "seconds": round(done["seconds"], 3)}
        self._tell("result", **outcome)
        if self.seat.member.specialists() == [self.seat.member]:
            entry = {"step": self.step["id"], "member": self.name, "task": title(self.step)[:2000], "at": self.started}
            done["timeline"] = [entry | outcome | {"tools": done["timeline"]}]
        # The outermost seat has the last word: a team that passes a step on does not know what it waited for.
        waited = {"after": self.step["after"]}
        done["timeline"] = [entry | waited if entry["step"] == self.step["id"] else entry for entry in done["timeline"]]
        kept = {key: value for key, value in self.output.items() if keys is None or key in keys}
        return kept | {"messages": [], "reports": [done]}

    def _tell(self, kind: str, **details: Any) -> None:
        get_stream_writer()({"type": kind, "step": self.step["id"], "member": self.name, **details})
