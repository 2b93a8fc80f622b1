"""The peers that run on LangGraph, built from the same agents and tools as Staffroom."""

import warnings
from collections.abc import Sequence
from typing import Any

import langgraph_supervisor
import langgraph_swarm
import openai
from langchain.agents import create_agent
from langchain_core.tools import BaseTool, StructuredTool
from langchain_deepseek import ChatDeepSeek
from langgraph.warnings import LangGraphDeprecatedSinceV10
from langgraph_supervisor.handoff import create_forward_message_tool

from benchmarks.peers import prompts, stand_ins
from staffroom import Agent, Team
from staffroom.engine.member import Member
from staffroom.toolkit import Tool

_TASK = {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]}


class Rivals:
    """Each public method builds the graph of that name. `options` are those of `compile`."""

    def __init__(self, team: Team, url: str, first_agent: str = prompts.FRONT_DESK) -> None:
        self.team, self.agents, self.first_agent = team, stand_ins.agents(team), first_agent
        # The default transport is shared between event loops, and fails when one of them has closed.
        transport = openai.DefaultAsyncHttpxClient()
        self.model = ChatDeepSeek(model="deepseek-flash", base_url=url, stream_usage=True, http_async_client=transport)

    def supervisor_nested(self, **options: Any) -> Any:
        return self._nested(self.team, **options)

    def supervisor_flat(self, **options: Any) -> Any:
        tools = [
            langgraph_supervisor.create_handoff_tool(agent_name=agent.name, description=agent.description)
            for agent in self.agents
        ]
        return self._supervised(
            [self._specialist(agent) for agent in self.agents],
            prompt=prompts.supervisor(self.team),
            tools=[*tools, create_forward_message_tool()],
            add_handoff_back_messages=False,
        ).compile(**options)

    def tools_nested(self, **options: Any) -> Any:
        return self._delegating(self.team, [seat.member for seat in self.team.seats], **options)

    def tools_flat(self, **options: Any) -> Any:
        return self._delegating(self.team, self.agents, **options)

    def swarm(self, **options: Any) -> Any:
        handoffs = {
            agent: langgraph_swarm.create_handoff_tool(agent_name=agent.name, description=agent.description)
            for agent in self.agents
        }
        peers = [
            self._specialist(agent, [tool for other, tool in handoffs.items() if other != agent])
            for agent in self.agents
        ]
        desk = create_agent(
            self.model, list(handoffs.values()), system_prompt=prompts.front_desk(), name=prompts.FRONT_DESK
        )
        return langgraph_swarm.create_swarm([desk, *peers], default_active_agent=self.first_agent).compile(**options)

    def one_agent(self, **options: Any) -> Any:
        tools = [_tool(tool) for tool in stand_ins.tools(*self.agents)]
        return create_agent(self.model, tools, system_prompt=prompts.one_agent(self.agents), **options)

    def _specialist(self, agent: Agent, handoffs: Sequence[BaseTool] = (), **options: Any) -> Any:
        prompt = prompts.specialist(agent, prompts.HANDS_OVER if handoffs else "")
        tools = [*map(_tool, stand_ins.tools(agent)), *handoffs]
        return create_agent(self.model, tools, system_prompt=prompt, name=agent.name, **options)

    def _supervised(self, members: list[Any], **options: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LangGraphDeprecatedSinceV10)
            return langgraph_supervisor.create_supervisor(members, model=self.model, **options)

    def _nested(self, member: Any, **options: Any) -> Any:
        if isinstance(member, Agent):
            return self._specialist(member)
        members = [seat.member for seat in member.seats]
        builder = self._supervised(
            [self._nested(each) for each in members],
            prompt=prompts.supervisor(member, members),
            supervisor_name=f"{member.name}_lead",
        )
        return builder.compile(name=member.name, **options)

    def _delegating(self, team: Team, members: Sequence[Member], **options: Any) -> Any:
        tools = [self._delegate(member) for member in members]
        return create_agent(self.model, tools, system_prompt=prompts.supervisor(team), name=team.name, **options)

    def _delegate(self, member: Any) -> BaseTool:
        if isinstance(member, Agent):
            graph = self._specialist(member, checkpointer=False)
        else:
            graph = self._delegating(member, [seat.member for seat in member.seats], checkpointer=False)

        async def delegate(task: str) -> str:
            return (await graph.ainvoke({"messages": [("user", task)]}))["messages"][-1].text

        return StructuredTool(name=member.name, description=member.description, args_schema=_TASK, coroutine=delegate)


def _tool(tool: Tool) -> BaseTool:
    async def call(**args: Any) -> str:
        return await stand_ins.use(tool, args)

    return StructuredTool(name=tool.name, description=tool.description, args_schema=tool.parameters, coroutine=call)
