"""The middleware around a specialist's model calls. An agent's own middleware runs between the two."""

import math
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.errors import GraphBubbleUp

from staffroom.bridge import wait
from staffroom.engine import context, marks, run
from staffroom.engine import job as jobs
from staffroom.engine.members.agent import Agent
from staffroom.engine.members.tasks import filled
from staffroom.engine.step import tools
from staffroom.engine.step.work import Work
from staffroom.errors import ServiceError
from staffroom.models import faults
from staffroom.models.call import Guarded, explained
from staffroom.models.clients import client

RULES = f"""\
You do one step of a larger plan. Do your task and nothing else: others do the rest of what the user asked. \
Make independent tool calls in one reply.
Your answer goes to the user as you write it: be brief, lead with what was asked for, use the language of the user's \
words, and never mention steps, agents or tools. If a tool fails, say so; never invent a result.
{marks.RULE}"""

PROPOSING = """
Some of your tools only propose an action. Code shows the proposal and asks the user to approve, so do not \
ask for confirmation, repeat it, or say that it is done."""

Handler = Callable[[ModelRequest], ModelResponse]
AsyncHandler = Callable[[ModelRequest], Awaitable[ModelResponse]]


class Unavailable(BaseChatModel):
    """Stands where a model could not be set up, so that a fallback still gets its turn."""

    reason: str = "No model has been chosen."

    @property
    def _llm_type(self) -> str:
        return "unavailable"

    def _generate(self, *_: Any, **__: Any) -> NoReturn:
        raise ServiceError(self.reason)

    bind_tools = _generate


class ChosenModel(AgentMiddleware):
    """Outermost. It puts in the role's real model, asks it only if the step needs it, and words its failure."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def wrap_model_call(self, request: ModelRequest, handler: Handler) -> ModelResponse | AIMessage:
        if ending := self._ending(request):
            return ending
        attempt = wait(self._prepared(request))
        while True:
            try:
                return _marked(handler(attempt), attempt)
            except Exception as error:
                if isinstance(after := self._after(error, attempt), AIMessage):
                    return after
                attempt = after

    async def awrap_model_call(self, request: ModelRequest, handler: AsyncHandler) -> ModelResponse | AIMessage:
        if ending := self._ending(request):
            return ending
        attempt = await self._prepared(request)
        while True:
            try:
                return _marked(await handler(attempt), attempt)
            except Exception as error:
                if isinstance(after := self._after(error, attempt), AIMessage):
                    return after
                attempt = after

    def _ending(self, request: ModelRequest) -> AIMessage | None:
        work = Work(jobs.current(), request.state["messages"], self.agent.own_tools())
        owes_an_object = work.job.format and not (work.stops() or work.waits_for_a_search())
        if not owes_an_object and (closing := work.closing()) is not None:
            return self._reply(closing, ended="tool")
        return self._reply(ended="limit") if run.allowance().used_up else None

    async def _prepared(self, request: ModelRequest) -> ModelRequest:
        try:
            model = await client(context.model_of(self.agent))
        except ServiceError as error:
            model = Unavailable(reason=str(error))
        if (job := jobs.current()).lent_tools:
            request = request.override(tools=[tools.for_langchain(tool) for tool in job.lent_tools])
        filtered = any(message.response_metadata.get("filtered") for message in request.messages)
        return _set_aside(request.override(model=model)) if filtered else request.override(model=model)

    def _after(self, error: Exception, attempt: ModelRequest) -> ModelRequest | AIMessage:
        """What to try next, or the reply that ends the step."""
        if isinstance(error, GraphBubbleUp):
            raise error
        if isinstance(error, run.OverBudget):
            return self._reply(ended="limit")
        if faults.is_filter(error) and not _is_set_aside(attempt):
            return _set_aside(attempt)
        return self._reply(failure=explained(error, context.model_of(self.agent)))

    def _reply(self, text: str = "", **how: str) -> AIMessage:
        return AIMessage(text, name=self.agent.name, response_metadata=how)


def _set_aside(request: ModelRequest) -> ModelRequest:
    messages: Any = [marks.set_aside(message) for message in request.messages]
    return request.override(messages=messages, state={**request.state, "filtered": True})  # type: ignore[typeddict-unknown-key]


def _is_set_aside(request: ModelRequest) -> bool:
    return "filtered" in request.state


def _marked(response: ModelResponse, request: ModelRequest) -> ModelResponse:
    for message in response.result if _is_set_aside(request) else ():
        message.response_metadata["filtered"] = True
    return response


class GuardedCall(AgentMiddleware):
    """Innermost, so it holds for whichever model the agent's own middleware chose. It also adds the prompt."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.rules = agent, RULES + (PROPOSING if agent.proposes else "")

    def wrap_model_call(self, request: ModelRequest, handler: Handler) -> ModelResponse:
        return handler(self._guarded(request))

    async def awrap_model_call(self, request: ModelRequest, handler: AsyncHandler) -> ModelResponse:
        return await handler(self._guarded(request))

    def _guarded(self, request: ModelRequest) -> ModelRequest:
        job = jobs.current()
        prompt = filled(context.prompt_of(self.agent), job.background.inputs or {})
        added = request.system_message.text if request.system_message else ""
        hidden = job.step.get("hide") or job.format
        model: Any = Guarded(request.model, run.allowance().seconds, hold=math.inf if hidden else 0)
        system = SystemMessage("\n\n".join(filter(None, [prompt, self.rules, added])))
        return request.override(model=model, system_message=system)
