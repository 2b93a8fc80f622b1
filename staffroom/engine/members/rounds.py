"""The middleware that holds an agent to its task's `rounds`."""

from collections.abc import Awaitable, Callable

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage

from staffroom.engine import job as jobs

_LAST = "(You have used all your rounds of tools. Call no tool: write your answer now, from what you have.)"
_LAST_TYPED = "(You have used all your rounds of tools. Give your final answer now, from what you have.)"


class Rounds(AgentMiddleware):
    """The tools stay on offer to the end, as some providers refuse earlier calls to tools that are not."""

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return _without_calls(handler(_told(request))) if _used_up(request) else handler(request)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return _without_calls(await handler(_told(request))) if _used_up(request) else await handler(request)


def _used_up(request: ModelRequest) -> bool:
    most = jobs.current().step.get("rounds")
    return most is not None and sum(bool(getattr(one, "tool_calls", None)) for one in request.messages) >= most


def _told(request: ModelRequest) -> ModelRequest:
    typed = jobs.current().format
    return request.override(messages=[*request.messages, HumanMessage(_LAST_TYPED if typed else _LAST)])


def _without_calls(response: ModelResponse) -> ModelResponse:
    response.result = [
        AIMessage(reply.text, id=reply.id, name=reply.name) if getattr(reply, "tool_calls", None) else reply
        for reply in response.result
    ]
    return response
