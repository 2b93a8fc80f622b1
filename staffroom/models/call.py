"""Any chat model, held to a deadline and to whole replies, with its text passed to the run's stream."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM

from staffroom import settings
from staffroom.bridge import wait
from staffroom.errors import ServiceError
from staffroom.models import faults
from staffroom.models.clients import Model
from staffroom.models.tokens import Calls, Tokens

MAX_CALLS_IN_A_REPLY = 100


@dataclass(frozen=True)
class Guarded(Runnable[Sequence[BaseMessage], AIMessage]):
    """An unsound reply is dropped and asked for once more. Failures are raised, so that a fallback can take over."""

    model: BaseChatModel
    seconds: float = math.inf
    hold: float = 0
    """Text is streamed only once it is longer than this."""
    on_call: Callable[[str, dict[str, Any]], None] | None = None
    """Told of each tool call as soon as it is whole, before the reply is known to be sound."""
    watchers: Sequence[BaseCallbackHandler] = ()
    mend: Callable[[AIMessage], AIMessage] | None = None
    """Given each reply before it is judged."""
    with_tools: Runnable | None = None

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Guarded:
        return replace(self, with_tools=self.model.bind_tools([dict(schema(tool)) for tool in tools], **options))

    def invoke(self, input: Sequence[BaseMessage], config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        # A synchronous client cannot be stopped at a deadline.
        return wait(self.ainvoke(input, config, **options))

    async def ainvoke(
        self, input: Sequence[BaseMessage], config: RunnableConfig | None = None, **options: Any
    ) -> AIMessage:
        seconds = min(self.seconds, settings.number("STAFFROOM_MODEL_TIMEOUT", 120))
        reply = await self._attempt(list(input), seconds, config, options)
        if isinstance(reply, str):
            again = HumanMessage(f"(Your reply {reply} and was dropped. Reply again, briefly.)")
            reply = await self._attempt([*input, again], seconds, config, options)
        if isinstance(reply, str):
            raise faults.Unusable(faults.unusable(reply))
        return reply

    async def _attempt(
        self, messages: list[BaseMessage], seconds: float, config: RunnableConfig | None, options: dict[str, Any]
    ) -> AIMessage | str:
        """The reply, or what is wrong with it."""
        tokens = Calls(self.hold, self.on_call) if self.on_call else Tokens(self.hold)
        config = merge_configs(ensure_config(config), {"callbacks": [*self.watchers, tokens], "tags": [TAG_NOSTREAM]})
        try:
            # Keep-alive lines defeat the client's own timeout, so the deadline covers the whole call.
            async with asyncio.timeout(seconds):
                reply = await (self.with_tools or self.model).ainvoke(messages, config, **options)
        except Exception as error:
            tokens.withdraw()
            if isinstance(error, ValueError | IncompleteStreamError):
                return "was cut off"
            raise
        reply = self.mend(reply) if self.mend else reply
        flaw = faults.flaw(reply, tokens.arguments.values(), must_finish=hasattr(self.model, "root_async_client"))
        if len(reply.tool_calls) > MAX_CALLS_IN_A_REPLY:
            flaw = f"had more than {MAX_CALLS_IN_A_REPLY} tool calls"
        if flaw or reply.tool_calls:
            tokens.withdraw()
        else:
            tokens.flush()
        reply.id = tokens.id
        return flaw or reply


def explained(error: Exception, model: Model) -> str:
    """Each provider has its own kinds of error, and none of them may end a thread."""
    return str(error) if isinstance(error, ServiceError) else faults.explain(error, model)


def schema(tool: Any) -> Mapping[str, Any]:
    if isinstance(tool, Mapping):
        return tool
    if isinstance(given := getattr(tool, "args_schema", None), dict):
        return function(tool.name, tool.description, given)
    return convert_to_openai_tool(tool)


def function(name: str, description: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
