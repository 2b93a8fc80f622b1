"""The peers that run on LangGraph, built from the same agents and tools as Staffroom."""

import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import langgraph_supervisor
import langgraph_swarm
import openai
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool
from langchain_deepseek import ChatDeepSeek
from langgraph.warnings import LangGraphDeprecatedSinceV10
from langgraph_supervisor.handoff import create_forward_message_tool

from benchmarks.peers import direct, prompts, stand_ins
from staffroom import Agent, Team
from staffroom.engine.members.member import Member
from staffroom.toolkit import Tool

_TASK = {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]}


def modelled(url: str) -> BaseChatModel:
    """A client for the benchmark's own model server."""
    # The default transport is shared between event loops, and fails when one of them has closed.
    transport = openai.DefaultAsyncHttpxClient()
    return ChatDeepSeek(model="deepseek-flash", base_url=url, stream_usage=True, http_async_client=transport)


@dataclass
class Rivals:
    """Each public method builds the graph of that name. `options` are those of `compile`."""

    team: Team
    model: BaseChatModel
    first_agent: str = prompts.FRONT_DESK
    use: Callable[[Tool, dict[str, Any]], Awaitable[str]] = stand_ins.use
    tools: Callable[[Agent], list[Tool]] = stand_ins.tools
    note: str = ""
    """Added to every prompt."""
    return_direct: bool = False

    def __post_init__(self) -> None:
        self.agents = stand_ins.agents(self.team)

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
        desk = self._agent(prompts.front_desk(), list(handoffs.values()), name=prompts.FRONT_DESK)
        return langgraph_swarm.create_swarm([desk, *peers], default_active_agent=self.first_agent).compile(**options)

    def one_agent(self, **options: Any) -> Any:
        tools = [self._tool(tool) for agent in self.agents for tool in self.tools(agent)]
        return self._agent(prompts.one_agent(self.agents), tools, **options)

    def swarm_direct(self, **options: Any) -> Any:
        return replace(self, return_direct=True).swarm(**options)

    def one_agent_direct(self, **options: Any) -> Any:
        return replace(self, return_direct=True).one_agent(**options)

    def _noted(self, prompt: str) -> str:
        return f"{prompt} {self.note}".rstrip()

    def _agent(self, prompt: str, tools: Sequence[BaseTool], **options: Any) -> Any:
        middleware = [direct.until_finished] if any(tool.return_direct for tool in tools) else []
        return create_agent(self.model, tools, system_prompt=self._noted(prompt), middleware=middleware, **options)

    def _specialist(self, agent: Agent, handoffs: Sequence[BaseTool] = (), **options: Any) -> Any:
        prompt = prompts.specialist(agent, prompts.HANDS_OVER if handoffs else "")
        tools = [*map(self._tool, self.tools(agent)), *handoffs]
        return self._agent(prompt, tools, name=agent.name, **options)

    def _supervised(self, members: list[Any], prompt: str, **options: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LangGraphDeprecatedSinceV10)
            return langgraph_supervisor.create_supervisor(
                members, model=self.model, prompt=self._noted(prompt), **options
            )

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
        return self._agent(prompts.supervisor(team), tools, name=team.name, **options)

    def _delegate(self, member: Any) -> BaseTool:
        if isinstance(member, Agent):
            graph = self._specialist(member, checkpointer=False)
        else:
            graph = self._delegating(member, [seat.member for seat in member.seats], checkpointer=False)

        async def delegate(task: str) -> str:
            return (await graph.ainvoke({"messages": [("user", task)]}))["messages"][-1].text

        return StructuredTool(name=member.name, description=member.description, args_schema=_TASK, coroutine=delegate)

    def _tool(self, tool: Tool) -> BaseTool:
        if self.return_direct and direct.ends_turn(tool):
            return direct.returning(tool)

        async def call(**args: Any) -> str:
            return await self.use(tool, args)

        schema = stand_ins.plain_parameters(tool)
        return StructuredTool(name=tool.name, description=tool.description, args_schema=schema, coroutine=call)
