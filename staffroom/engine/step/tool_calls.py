"""The middleware around a specialist's tool calls: any outcome becomes a message that the model can go on from."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp

from staffroom.desk import at
from staffroom.engine import job as jobs
from staffroom.engine.members.agent import Agent
from staffroom.engine.state import ToolOutcome
from staffroom.engine.step import tools
from staffroom.engine.step.toolsets import offered
from staffroom.engine.step.work import OUTCOME, Work
from staffroom.errors import BadInput
from staffroom.toolkit import Tool, Toolset, exit_as_error


@dataclass
class _Call:
    request: ToolCallRequest
    ours: bool
    reply: Any = None


class ToolCalls(AgentMiddleware):
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        own = [
            *(tool for tool in agent.tools if not isinstance(tool, Toolset)),
            *tools.ENDINGS,
            *[tools.WITHDRAW] * agent.proposes,
            *map(tools.handover, agent.other_peers),
        ]
        self.ours = {tool.name for tool in own if isinstance(tool, Tool)}
        self.tools = [tools.for_langchain(tool) if isinstance(tool, Tool) else tool for tool in own]  # type: ignore[misc]

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        with self._calling(request) as call:
            call.reply = handler(_admitted(call))
        return call.reply

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        with self._calling(request) as call:
            call.reply = await handler(_admitted(call))
        return call.reply

    @contextmanager
    def _calling(self, request: ToolCallRequest) -> Iterator[_Call]:
        job = Work(jobs.current(), request.state["messages"], self.agent.own_tools()).job_so_far()
        name, args, started = request.tool_call["name"], request.tool_call["args"], time.monotonic()
        call = _Call(request, name in self.ours)
        if lent := next((tool for tool in job.lent_tools if tool.name == name), None):
            call = _Call(request.override(tool=tools.for_langchain(lent)), ours=True)
        elif listed := offered(self.agent).get(name):
            call = _Call(request.override(tool=tools.for_langchain(listed, name)), ours=True)
        get_stream_writer()({"type": "tool", "step": job.step["id"], "name": name, "args": args})
        outcome: ToolOutcome
        try:
            with jobs.working_on(job), at(job.background.desk()), exit_as_error(name):
                yield call
        except GraphBubbleUp:
            raise
        except Exception as error:
            outcome = tools.failed(name, args, error)
        else:
            if not isinstance(call.reply, ToolMessage):
                return
            if call.reply.status == "error":
                outcome = tools.failed(name, args, BadInput(call.reply.text))
            else:
                outcome = call.reply.artifact if call.ours else tools.found(name, args, call.reply.text)
        outcome["seconds"] = round(time.monotonic() - started, 3)
        call.reply = ToolMessage(
            tools.for_model(outcome),
            tool_call_id=request.tool_call["id"],
            name=name,
            response_metadata={OUTCOME: outcome},
            status="error" if outcome["kind"] == "failed" else "success",
        )


def _admitted(call: _Call) -> ToolCallRequest:
    if not call.ours:
        tools.take_tool_calls(1)
    return call.request
