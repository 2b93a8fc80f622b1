"""Prompt sizes with ten times as many agents: python -m benchmarks.growth"""

import asyncio
from dataclasses import replace
from functools import wraps
from typing import Any

from benchmarks.peers import report, stand_ins, systems, workload
from benchmarks.peers.sandbox import sandbox
from benchmarks.peers.server import model_server
from benchmarks.peers.workload import Workload
from benchmarks.shipped import team
from staffroom import Agent, Tasks, Team
from staffroom.toolkit import Tool

TIMES = 10
SPECIALIST = "calendar_agent"


def copy_of_tool(tool: Tool, number: int) -> Tool:
    @wraps(tool.function)
    def function(**args: Any) -> Any:
        return tool.function(**args)

    function.__name__ = f"{tool.name}_{number}"
    return replace(tool, function=function)


def copy_of(member: Any, number: int) -> Agent | Team:
    """The same work for another branch, with agents and tools of its own."""
    own: dict[str, Any] = {"name": f"{member.name}_{number}", "prompt": f"Branch {number}. {member.prompt}"}
    if isinstance(member, Team):
        return replace(member, members=[copy_of(each, number) for each in member.members], check=None, **own)
    return replace(member, tools=[copy_of_tool(tool, number) for tool in member.tools], **own)


async def first_prompts(organisation: Team) -> list[int]:
    """The input tokens of the specialist's, the supervisor's and one_agent's first call, for the same request."""
    work = Workload(workload.load())
    turn = next(turns[0] for turns in work.conversations if turns[0].steps[0].agent == SPECIALIST)
    with model_server(work, organisation) as model, stand_ins.StandIns(work).installed(team) as tools:
        for system in ("staffroom", "one_agent"):
            tools.ran.clear()
            await systems.play(systems.start(system, organisation, model.url)(), turn, tools.ran)
    ours = model.meters["staffroom"].calls
    specialist = next(call for call in ours if call.role == SPECIALIST)
    return [specialist.sent, ours[0].sent, model.meters["one_agent"].calls[0].sent]


def main() -> list[str]:
    # A list of tasks only borrows other teams' agents.
    teams = [member for member in team.members if not isinstance(member, Tasks)]
    branches = [copy_of(member, number) for number in range(2, TIMES + 1) for member in teams]
    organisations = [team, replace(team, members=[*team.members, *branches])]
    with sandbox():
        sizes = {len(each.specialists()): asyncio.run(first_prompts(each)) for each in organisations}
    rows = [[agents, *(f"{size:,}" for size in found)] for agents, found in sizes.items()]
    print(report.table(["agents", f"`{SPECIALIST}`", "Staffroom's supervisor", "`one_agent`"], rows))
    few, many = sizes.values()
    return ["A specialist's prompt grows with the number of agents."] if many[0] > few[0] else []


if __name__ == "__main__":
    report.conclude(main)
