"""A specialist's first look-up, which code makes before any model is asked."""

import asyncio
import json
from typing import Any

from langgraph.config import get_stream_writer

from staffroom.engine import run
from staffroom.engine.job import Job
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.member import Member
from staffroom.engine.state import Step, ToolOutcome
from staffroom.engine.step import tools


def _arguments(agent: Agent, job: Job) -> dict[str, Any] | None:
    """Nothing is guessed for a step that builds on others: its task is not the whole story."""
    step = job.step
    if "look_up" in step or job.background.earlier_steps or step.get("corrects") or not agent.guess_look_up:
        return step.get("look_up")
    return agent.guess_look_up(step["task"])


def _key(agent: Agent, args: dict[str, Any]) -> str:
    return json.dumps([agent.name, args], sort_keys=True)


def begin_early(member: Member | None, job: Job) -> None:
    """The plan may yet be dropped, so nothing starts here that the user would have to be told of."""
    if not isinstance(member, Agent) or not (tool := member.look_up) or job.step["after"] or run.current().stepped:
        return
    args = _arguments(member, job)
    if args is not None and not (tool.sends_out and job.background.evidence["private"]):
        begun = run.current().look_ups
        if _key(member, args) not in begun:
            begun[_key(member, args)] = asyncio.create_task(tools.use(tool, args, job))


async def look_up(agent: Agent, job: Job) -> ToolOutcome | None:
    if not agent.look_up or (args := _arguments(agent, job)) is None:
        return None
    get_stream_writer()({"type": "tool", "step": job.step["id"], "name": agent.look_up.name, "args": args})
    outcome = await (run.current().look_ups.pop(_key(agent, args), None) or tools.use(agent.look_up, args, job))
    wrong_guess = "look_up" not in job.step and outcome["kind"] == "failed" and not outcome["notice"]
    return None if wrong_guess else outcome


def is_the_answer(agent: Agent, step: Step, outcome: ToolOutcome) -> bool:
    """Whether the step needs no model."""
    if outcome["kind"] != "found":
        return outcome["kind"] == "proposed"
    plain = bool(outcome["shown"]) and not outcome["caution"] and not agent.cites
    return plain and "look_up" in step and (outcome["ends_step"] or step.get("data_only", False))


def for_brief(outcome: ToolOutcome) -> str:
    text = tools.for_model(outcome)
    return f"\n\n## Already looked up: {json.dumps(outcome['args'], ensure_ascii=False)}\n{text}"
