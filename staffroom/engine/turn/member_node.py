"""What happens around a member in its team's graph: waiting for the step's inputs, and checking its report."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from staffroom.bridge import wait
from staffroom.engine import run
from staffroom.engine.job import Job
from staffroom.engine.members.response_format import KEY, as_object
from staffroom.engine.members.seat import Seat
from staffroom.engine.members.tasks import Tasks
from staffroom.engine.members.team import Team
from staffroom.engine.state import USABLE, Report, State, Update
from staffroom.engine.turn import checks, finish, results
from staffroom.engine.turn.delegate import Delegation
from staffroom.engine.turn.moves import ancestors
from staffroom.engine.turn.schedule import slot


class MemberNode:
    def __init__(self, team: Team, seat: Seat, graph: Pregel, state: State, outer: Job | None, step: str) -> None:
        self.team, self.seat, self.graph, self.state, self.outer = team, seat, graph, state, outer
        self.turn = state["turn"]
        self.step = next(one for one in self.turn["steps"] if one["id"] == step)
        self.report: Report | None = None
        self.scope = f"{outer.step['id']}/" if outer else ""
        tasks = team.tasks if isinstance(team, Tasks) else ()
        self.finish = next((task.finish for task in tasks if self.scope + task.id == step), None)
        self.earlier: list[Report] = []

    def run(self, config: RunnableConfig) -> Update:
        with self._awaited():
            if work := wait(self._start()):
                work.run(config)
            return wait(self._update(work))

    async def arun(self, config: RunnableConfig) -> Update:
        with self._awaited():
            if work := await self._start():
                await work.arun(config)
            return await self._update(work)

    @contextmanager
    def _awaited(self) -> Iterator[None]:
        """However this step ends, those that wait for it hear of it."""
        promised = run.current().reports.get(slot(self.turn, self.step["id"]))
        try:
            yield
        finally:
            if promised and not promised.done():
                promised.set_result(self.report)

    async def _start(self) -> Delegation | None:
        """None if an input did not come as hoped. The step then goes back to `schedule`, unstarted."""
        reports = list(self.state["reports"])
        for id in (id for id in ancestors(self.turn, self.step) if id in self.turn["running"]):
            promised = run.current().reports.get(slot(self.turn, id))
            report = await asyncio.shield(asyncio.wrap_future(promised)) if promised else None
            if not report or report["status"] not in USABLE or report.get("doubts") or report.get("corrects"):
                return None
            reports.append(report)
        known = await results.background(self.state, self.team, self.outer, reports)
        check, above = self.team.check, self.outer.checks_above if self.outer else ()
        lent = self.outer.lent_tools if self.outer and self.step["purpose"] == "relay" else ()
        if check and self.step.get("corrects") and self.step["purpose"] != "relay" and not self.team.named(check.by):
            lent = check.tools
        above = [*above, check.name] if check and check.members else above
        self.earlier = [report for report in reports if report["step"] in self.step["after"]]
        known = results.for_step(known, self.turn, self.step, list(map(finish.as_passed_on, reports)))
        # Words that code has yet to work on are not streamed to the user.
        step = self.step | {"hide": True} if self.finish else self.step
        formats = self.outer.formats if self.outer else self.team.formats()
        worker = self.seat.member.named(step["member"]) or self.seat.member
        job = Job(step, known, above, lent, formats, formats.get(step.get("format", ""), worker.format))
        objects = [as_object(report["typed"], formats) for report in self.earlier if "typed" in report]
        state = {**self.state, KEY: objects[-1]} if objects else self.state
        schema = self.seat.member.context_schema or self.team.context_schema
        return Delegation(self.seat, self.graph, job, state, self.outer is None, schema)

    async def _update(self, work: Delegation | None) -> Update:
        if work is None:
            return {"messages": []}
        if self.finish and work.report["status"] == "done":
            await finish.apply(self.finish, work.report, work.job, self.earlier, self.scope)
        if not (self.step["purpose"] == "relay" and self.step.get("corrects")):
            await checks.vet(work.report, self.team, self.outer, work.job.background)
        self.report = work.report
        own_keys = {key: value for key, value in work.output.items() if key in self.team.keys}
        return own_keys | work.for_thread | {"reports": [work.report]}
