"""What a supervisor offers and says to its model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from staffroom.engine import context, marks
from staffroom.engine.job import Job
from staffroom.engine.members.team import Team
from staffroom.engine.memory import facts, thread
from staffroom.engine.state import State, speaks
from staffroom.engine.step import tools as step_tools
from staffroom.engine.turn import handoffs, results
from staffroom.models.call import function

RULES = f"""\
You plan; your members do all the work. Call the tool of every member that the request needs, all in ONE reply, with \
no text, the most wanted result first. Each result is shown to the user as written. Any question of fact goes to a \
member too.
- task: what to do, complete in itself, with names and subjects from earlier turns spelled out.
- Other fields fill in that member's first look-up. Give those that you know; leave out the rest.
- data_only: the look-up's plain data is all that is wanted, by the user or a later step. Not for a yes-or-no \
question, a judgement or a change.
- after: only if this step needs the results of other members that you call: their names. \
For "if X, do Y", look X up and put Y, with its condition, after it.
- id: a name to use in `after`, only where one member has several steps.
- hide: the result only feeds a later step.
- review: you must see the result before you can plan the rest. You are then called again, as you are after a failure.
Reply in text, in the user's language, only for small talk, for what the conversation already answers, or when the \
request is too vague to start. Members find missing details, or ask. Never do arithmetic, give facts from memory, \
retell a result, or say that something was sent or booked. The user approves every action afterwards: do not ask first.
{marks.RULE}"""

PEERS = """\
You have peers. For work that is not your team's, hand the conversation to ONE peer, with all that is left to do as \
its task. If part of the request is yours, put your own steps in the same reply: they run first."""


def faces_user(job: Job | None) -> bool:
    return job is None or speaks(job.step)


@lru_cache(256)
def tools(team: Team, to_user: bool) -> list[dict[str, Any]]:
    own = [*map(step_tools.handover, team.other_peers)] if to_user else step_tools.ENDINGS
    others = [function(tool.name, tool.description, tool.parameters) for tool in own]
    return [*handoffs.tools(team), *others, *(facts.TOOLS if to_user else ())]


def prompt(state: State, team: Team, job: Job | None, preferences: Mapping[str, str]) -> list[BaseMessage]:
    turn, to_user, found = state["turn"], faces_user(job), results.by_step(state["reports"])
    system = [context.prompt_of(team), RULES, PEERS if to_user and team.other_peers else ""]
    if to_user:
        system.append(f"What you remember about the user:\n{thread.listing(preferences) or 'Nothing.'}")
    if summary := thread.summary(state):
        system.append(f"Summary of earlier turns:\n{marks.outside(summary)}")
    # The date without the clock, so that the prompt stays in the provider's cache all day. Specialists get both.
    system.append(f"Today is {' '.join(turn['today'].split()[:2])}.")
    in_full = {results.message_id(turn, step): results.in_full(turn, step, found) for step in turn["steps"]}
    view = thread.for_supervisor(state, team.name, [tool["function"]["name"] for tool in tools(team, to_user)], in_full)
    # These have no handoff call for their result to answer.
    for step in (step for step in turn["steps"] if step["purpose"] == "fixed"):
        view.append(HumanMessage(f"[A further task: {step['task']}\n{results.in_full(turn, step, found)}]"))
    if job and to_user and job.step["after"]:
        # A peer sees nobody else's calls, so it is told in words what they did and left to it.
        so_far = f"Already done and shown to the user:\n{job.background.earlier_steps}"
        view.append(HumanMessage(f"[A peer handed the conversation to you. Left to do: {job.step['task']}\n{so_far}]"))
    if "aside_before" in turn:
        view = [marks.set_aside(message) if message.type != "ai" else message for message in view]
    return [SystemMessage("\n\n".join(filter(None, system))), *view]
