"""The middleware that asks an agent's toolsets for their tools, only when its model is about to be called."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from zlib import crc32

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

from staffroom.bridge import wait
from staffroom.engine import job as jobs
from staffroom.engine.members.agent import Agent
from staffroom.engine.step import tools
from staffroom.errors import ServiceError
from staffroom.markdown import plain
from staffroom.toolkit import Tool, Toolset

UNREACHABLE = "unreachable"
"""The mark on a reply that holds, for each toolset that its step had to do without, the reason."""


def toolsets(agent: Agent) -> list[Toolset]:
    return [tool for tool in agent.tools if isinstance(tool, Toolset)]


def offered(agent: Agent) -> dict[str, Tool]:
    """Its toolsets' tools by the names that its model sees: their own, where those are free and fit a provider."""
    taken = {getattr(tool, "name", "") for tool in (*agent.tools, *tools.ENDINGS, tools.WITHDRAW)}
    taken -= {toolset.name for toolset in toolsets(agent)}
    found: dict[str, Tool] = {}
    for tool in (tool for toolset in toolsets(agent) for tool in toolset.listed):
        name = tool.name.partition(".")[2]
        if name in taken | found.keys() or not re.fullmatch(rf"(?!{tools.HANDOFF})[A-Za-z][\w-]{{0,63}}", name, re.A):
            name = f"{re.sub(r'[^A-Za-z0-9-]+', '_', tool.name)[:55]}_{crc32(tool.name.encode()):08x}"
        found[name] = tool
    return found


class Toolsets(AgentMiddleware):
    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse | AIMessage:
        down = wait(self._ask(request))
        return self._given_up(down) or _noted(handler(self._with_tools(request, down)), down)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse | AIMessage:
        down = await self._ask(request)
        return self._given_up(down) or _noted(await handler(self._with_tools(request, down)), down)

    async def _ask(self, request: ModelRequest) -> dict[str, str]:
        """Returns those that are down. A step waits for each of them once."""
        marks = (message.response_metadata.get(UNREACHABLE, {}) for message in request.messages)
        down = {name: why for mark in marks for name, why in mark.items()}

        async def ask(toolset: Toolset) -> None:
            try:
                await toolset.tools()
            except ServiceError as error:
                down[toolset.name] = plain(str(error))

        if not jobs.current().lent_tools:
            await asyncio.gather(*(ask(toolset) for toolset in toolsets(self.agent) if toolset.name not in down))
        return down

    def _given_up(self, down: dict[str, str]) -> AIMessage | None:
        if len(down) < len(self.agent.tools):
            return None
        return AIMessage("", name=self.agent.name, response_metadata={"failure": " ".join(down.values())})

    def _with_tools(self, request: ModelRequest, down: dict[str, str]) -> ModelRequest:
        if jobs.current().lent_tools:
            return request
        usable = {name: tool for name, tool in offered(self.agent).items() if tool.name.partition(".")[0] not in down}
        return request.override(tools=[*request.tools, *map(tools.for_langchain, usable.values(), usable, strict=True)])


def _noted(response: ModelResponse, down: dict[str, str]) -> ModelResponse:
    for message in response.result if down else ():
        message.response_metadata[UNREACHABLE] = down
    return response
