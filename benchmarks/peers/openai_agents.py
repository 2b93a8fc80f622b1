"""The same specialists on the OpenAI Agents SDK, joined by its handoffs."""

import json
from collections.abc import AsyncIterator
from typing import Any

import agents
from openai import AsyncOpenAI

from benchmarks.peers import prompts, stand_ins
from staffroom import Team
from staffroom.toolkit import Tool

_MOST_CALLS = 1000


def build(team: Team, url: str, first_agent: str) -> agents.Agent:
    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("deepseek-flash", AsyncOpenAI(base_url=url, api_key="benchmark"))
    peers = [
        agents.Agent(
            agent.name,
            handoff_description=agent.description,
            instructions=prompts.specialist(agent, prompts.HANDS_OVER),
            tools=[_tool(tool) for tool in stand_ins.tools(agent)],
            model=model,
        )
        for agent in stand_ins.agents(team)
    ]
    everyone = [agents.Agent(prompts.FRONT_DESK, instructions=prompts.front_desk(), model=model), *peers]
    for agent in everyone:
        agent.handoffs = [agents.handoff(peer) for peer in peers if peer is not agent]
    return next(agent for agent in everyone if agent.name == first_agent)


def _tool(tool: Tool) -> agents.FunctionTool:
    async def call(_: Any, arguments: str) -> str:
        return await stand_ins.use(tool, json.loads(arguments))

    return agents.FunctionTool(
        tool.name, tool.description, stand_ins.plain_parameters(tool), call, strict_json_schema=False
    )


class Chat:
    """One conversation. The agent that spoke last takes the next turn."""

    def __init__(self, agent: agents.Agent) -> None:
        self.agent, self.shown = agent, ""
        self.history: list[Any] = []

    async def say(self, text: str) -> AsyncIterator[str]:
        given: list[Any] = [*self.history, {"role": "user", "content": text}]
        run = agents.Runner.run_streamed(self.agent, given, max_turns=_MOST_CALLS)
        async for event in run.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                yield event.data.delta
        self.agent, self.history = run.last_agent, run.to_input_list()
        self.shown = agents.ItemHelpers.text_message_outputs(run.new_items)
