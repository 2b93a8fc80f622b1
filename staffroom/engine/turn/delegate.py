"""A member's node: it builds the step's job, runs the member, and reports what came of it."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel

from staffroom.bridge import wait
from staffroom.claims import may_claim_action
from staffroom.desk import Desk, at
from staffroom.engine import job as jobs
from staffroom.engine import links, own_context, run
from staffroom.engine.checkpoints import IN_TURN
from staffroom.engine.job import Job
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.response_format import KEY, as_object, foreign
from staffroom.engine.members.seat import Guest, Seat
from staffroom.engine.members.team import Team
from staffroom.engine.state import Report, State, Step, Turn, Update, new_report, new_turn, speaks, title
from staffroom.engine.step import look_up
from staffroom.engine.step.brief import brief
from staffroom.engine.step.report import out_of_budget, report
from staffroom.engine.step.typed_answer import does_not_fit, listed
from staffroom.engine.step.work import OUTCOME, Work
from staffroom.errors import BadInput

# A member watches its own time and ends with what it has. This stops one that cannot.
_GRACE_SECONDS = 5
# The budget is what ends a member's work. LangChain's default of 25 would end it at a dozen rounds.
_GRAPH_STEPS = 10_000


class Delegation:
    """One member's work on one step. `state` is the team's, and `metered` is for the outermost seat alone."""

    def __init__(
        self, seat: Seat, graph: Pregel, job: Job, state: Mapping[str, Any], metered: bool, context_schema: type | None
    ) -> None:
        self.context_schema = context_schema
        self.seat, self.member, self.graph, self.job, self.state = seat, seat.member, graph, job, state
        self.step, self.started = job.step, time.time()
        self.meter = run.Meter(run.allowance()) if metered else None
        self.report = new_report(self.step["id"], "failed")
        self.planned_earlier: list[BaseMessage] = []
        self.given: dict[str, Any] = {}
        self.output: dict[str, Any] = {}
        self.for_thread: Update = {"messages": []}

    def run(self, config: RunnableConfig) -> None:
        with self._working():
            needed = wait(self._prepare())
            self._take(self.graph.invoke(self.given, **self._options(config)) if needed else self.given)

    async def arun(self, config: RunnableConfig) -> None:
        with self._working():
            async with asyncio.timeout(max(0, run.allowance().seconds) + _GRACE_SECONDS):
                needed = await self._prepare()
                self._take(await self.graph.ainvoke(self.given, **self._options(config)) if needed else self.given)

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._tell("handoff", task=title(self.step), after=self.step["after"], at=self.started)
        with (
            jobs.working_on(self.job),
            at(Desk(self.job.background.language, self.job.background.preferences)),
            own_context.seen_as(self.context_schema),
        ):
            try:
                yield
            except GraphBubbleUp:
                raise
            except run.OverBudget, TimeoutError:
                self.report["text"] = out_of_budget()
            except Exception as error:
                logging.getLogger(__name__).error("%s failed", self.member.name, exc_info=error)
                why = str(error) if isinstance(error, BadInput) else "the log has the details."
                self.report["text"] = f"{self.member.name} failed with {type(error).__name__}; {why}"
        self._close()

    def _options(self, outer: RunnableConfig) -> dict[str, Any]:
        # merge_configs fills each part in from the surrounding run, whose step and limit would then win.
        config = merge_configs(outer, {"callbacks": [self.meter]} if self.meter else {})
        config["metadata"] = {**config.get("metadata", {}), "step": self.step["id"], "member": self.member.name}
        if isinstance(self.member, Agent):
            config["metadata"][IN_TURN] = self.job.background.turn
        config["recursion_limit"] = _GRAPH_STEPS
        # Our members only read and propose, so after a crash a step starts over and needs no checkpoints of its own.
        saved = outer.get("configurable", {}).get("thread_id") and not isinstance(self.member, Guest)
        options = {"config": config, "context": own_context.instance_of(self.context_schema)}
        return options | ({"durability": "exit"} if saved else {})

    async def _prepare(self) -> bool:
        """Sets the member's input. False if its look-up is the whole answer, so that it need not run."""
        self.given = {"messages": self._messages()}
        if self.seat.reshape_input:
            self.given = dict(self.seat.reshape_input(self.given, dict(self.state)))
        if isinstance(self.member, Team):
            self.given |= {"turn": self._inner_turn(self.member), "reports": []}
            self.given |= {key: self.state[key] for key in ("summary", "aside") if self._speaks and key in self.state}
            if left := run.current().stopped_teams.pop(self.given["turn"]["id"], None):
                self._go_on_from(left)
        elif isinstance(self.member, Agent) and (found := await look_up.look_up(self.member, self.job)):
            *earlier, last = convert_to_messages(self.given["messages"])
            messages = [
                *earlier,
                HumanMessage(last.text + look_up.for_brief(found), response_metadata={OUTCOME: found}),
            ]
            self.given["messages"] = messages
            owes_an_object = self.job.format and found["kind"] == "found"
            if look_up.is_the_answer(self.member, self.step, found) and not owes_an_object:
                ended = "tool" if found.get("ends_step") else "look-up"
                messages.append(AIMessage(str(found.get("shown", "")), response_metadata={"ended": ended}))
                return False
        return True

    def _go_on_from(self, left: State) -> None:
        if any(step["purpose"] == "relay" for step in left["turn"]["steps"]) and not left["reports"]:
            return
        known = {message.id for message in self.given["messages"]} if self._speaks else set()
        self.planned_earlier = [one for one in left["messages"] if one.type != "human" and one.id not in known]
        self.given["messages"] = [*self.given["messages"], *self.planned_earlier]
        self.given |= {"turn": left["turn"] | {"running": []}, "reports": left["reports"]}

    @property
    def _speaks(self) -> bool:
        return speaks(self.step) and isinstance(self.member, Team)

    def _messages(self) -> list[BaseMessage]:
        if self._speaks:
            return self.state["messages"]
        if self.step["purpose"] == "relay":
            messages = self.state["messages"]
        else:
            reader = self.member.named(self.step["member"]) or self.member
            messages = [HumanMessage(brief(self.job, reader.preferences))]
        alone = self.seat.sees == "conversation" and len(messages) == 1
        return (
            [*(message.model_copy() for message in self.job.background.conversation), *messages] if alone else messages
        )

    def _inner_turn(self, team: Team) -> Turn:
        known, id = self.job.background, self.step["id"]
        asked = self.state["turn"]["asked"] if self._speaks else f"{known.turn}/{id}"
        turn = new_turn(f"{team.name}/{id}", asked, known.language, known.today)
        if self.step["member"] == team.name:
            team.open(turn, self.step["task"], self.given, f"{id}/")
        else:
            passed: Any = {key: value for key, value in self.step.items() if key not in ("call_id", "review")}
            turn["steps"] = [Step(**passed) | {"purpose": "relay", "after": []}]  # type: ignore[typeddict-item]
        return turn

    def _take(self, output: Mapping[str, Any]) -> None:
        self.output = dict(output)
        made = list(output.get("messages", []))[len(self.given.get("messages", [])) :]
        if isinstance(self.member, Guest):
            done = new_report(self.step["id"], "done")
            done["evidence"]["private"] = [message.text for message in made if message.type == "tool"]
            done["evidence"]["links"] = links.find("\n".join(done["evidence"]["private"]))
        else:
            tools = [*self.member.own_tools(), *self.job.lent_tools]
            agent = isinstance(self.member, Agent) and self.member
            done = report(agent, Work(self.job, output["messages"], tools)) if agent else output["report"]
            earlier = output["messages"][: -1 if agent else None]
            self.output["messages"] = [*earlier, AIMessage(done["text"], name=self.member.name)]
            if "typed" in done:
                self.output[KEY] = as_object(done["typed"], self.job.formats)
        own = self.output.get(KEY) if "typed" in done else None
        if self._speaks:
            self.for_thread = {"messages": [*self.planned_earlier, *made]} | {
                key: output[key] for key in ("aside",) if key in output
            }
        if self.seat.reshape_output:
            self.output = self.seat.reshape_output(self.output)
        if (value := self.output.get(KEY)) is None:
            done.pop("typed", None)
        elif value is not own:
            done["typed"] = foreign(value)
        self.report = self._as_reshaped(done)
        # A seat may keep the object from the rest of the team.
        if own is None or value is not None:
            self._hold_to_format()
        if self.seat.returns == "full_history":
            self.report["history"] = self.report.get("history") or made

    def _hold_to_format(self) -> None:
        done, wanted = self.report, self.job.format
        if not wanted or done["status"] != "done":
            return
        if typed := wanted.adopt(done.pop("typed", None)):
            done["typed"] = typed
        else:
            done["status"], done["proposals"] = "broken", []
            done["notices"].append(does_not_fit(wanted))

    def _as_reshaped(self, done: Report) -> Report:
        answers = convert_to_messages(self.output.get("messages", []))
        text = answers[-1].text if answers and answers[-1].type != "human" else ""
        if isinstance(self.member, Guest) and "typed" in done and (not text.strip() or answers[-1].type == "tool"):
            # `create_agent` ends on a tool message that holds the object's repr.
            text = listed(done["typed"]["data"])
        if isinstance(self.member, Guest) and not text.strip():
            return done | {"status": "failed", "text": f"{self.member.name} gave no answer."}
        if not answers or text == done["text"]:
            return done
        return done | {"text": text, "author": "specialist", "checked": [], "may_mislead": may_claim_action(text)}

    def _close(self) -> None:
        done = self.report
        if self.meter:
            done["spent"] = self.meter.spent
        if self.step.get("corrects"):
            done["corrects"] = True
        outcome = {
            "status": done["status"],
            "text": done["text"][:2000],
            "seconds": round(time.time() - self.started, 3),
        }
        self._tell("result", **outcome)
        if self.member.specialists() == [self.member]:
            entry = {"step": self.step["id"], "member": self.member.name, "task": title(self.step)[:2000]}
            entry |= {KEY: done["typed"]["data"]} if "typed" in done else {}
            done["timeline"] = [entry | outcome | {"at": self.started, "tools": done["timeline"]}]
        # The outermost seat has the last word: a team that passes a step on does not know what it waited for.
        waited = {"after": self.step["after"]}
        done["timeline"] = [entry | waited if entry["step"] == self.step["id"] else entry for entry in done["timeline"]]

    def _tell(self, kind: str, **details: Any) -> None:
        get_stream_writer()({"type": kind, "step": self.step["id"], "member": self.member.name, **details})
