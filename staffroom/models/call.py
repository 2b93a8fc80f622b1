"""One model call with a deadline and one retry. It never raises: a failure comes back as an empty reply."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM
from typing_extensions import TypedDict

from staffroom import settings
from staffroom.bridge import wait
from staffroom.desk import Desk, at
from staffroom.errors import ServiceError
from staffroom.models import faults
from staffroom.models.clients import DEFAULT, Model, client
from staffroom.models.tokens import Tokens


class Outcome(TypedDict):
    calls: int
    tokens: int
    seconds: float
    failure: str
    filtered: bool
    """The provider's content filter refused some part of the input."""


def _nothing() -> Outcome:
    return Outcome(calls=0, tokens=0, seconds=0, failure="", filtered=False)


def outcome(reply: BaseMessage) -> Outcome:
    return reply.response_metadata.get("outcome") or _nothing()


@dataclass(frozen=True)
class ModelCall(Runnable[Sequence[BaseMessage], AIMessage]):
    model: Model = DEFAULT
    tools: Sequence[Mapping[str, Any]] = ()
    language: str = "en"
    calls: int = 2
    seconds: float = math.inf
    hold: float = 0

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> "ModelCall":
        return replace(self, tools=[schema(tool) for tool in tools])

    def invoke(self, input: Sequence[BaseMessage], config: RunnableConfig | None = None, **_: Any) -> AIMessage:
        return wait(self.ainvoke(input))

    async def ainvoke(self, input: Sequence[BaseMessage], config: RunnableConfig | None = None, **_: Any) -> AIMessage:
        spent, started = _nothing(), time.monotonic()
        with at(Desk(self.language)):
            try:
                reply = await self._ask(list(input), spent)
            except ServiceError as error:
                reply, spent["failure"] = AIMessage(""), str(error)
            except Exception as error:  # Each provider has its own kinds, and none of them may end the thread.
                reply, spent["failure"] = AIMessage(""), faults.explain(error, self.model)
                spent["filtered"] = faults.is_filter(error)
        spent["seconds"] = time.monotonic() - started
        reply.response_metadata["outcome"] = spent
        return reply

    async def _ask(self, messages: list[BaseMessage], spent: Outcome) -> AIMessage:
        model = await client(self.model)
        bound = model.bind_tools([dict(tool) for tool in self.tools]) if self.tools else model
        seconds = min(self.seconds, settings.number("STAFFROOM_MODEL_TIMEOUT", 120))
        while True:
            tokens = Tokens(self.hold)
            config = merge_configs(ensure_config(), {"callbacks": [tokens], "tags": [TAG_NOSTREAM]})
            spent["calls"] += 1
            try:
                # Keep-alive lines defeat the client's own timeout, so the deadline covers the whole call.
                async with asyncio.timeout(seconds):
                    reply = await bound.ainvoke(messages, config)
            except ValueError:
                flaw = "was cut off"
            except Exception:
                tokens.withdraw()
                raise
            else:
                spent["tokens"] += reply.usage_metadata["total_tokens"] if reply.usage_metadata else 0
                flaw = faults.flaw(reply, tokens.arguments.values(), must_finish=hasattr(model, "root_async_client"))
            if flaw or reply.tool_calls:
                tokens.withdraw()
            else:
                tokens.flush()
            if not flaw:
                reply.id = tokens.id
                return reply
            if spent["calls"] >= min(2, self.calls):
                raise ServiceError(faults.unusable(flaw))
            messages = [*messages, HumanMessage(f"(Your reply {flaw} and was dropped. Reply again, briefly.)")]


def schema(tool: Any) -> Mapping[str, Any]:
    if isinstance(given := getattr(tool, "args_schema", None), dict):
        return {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": given},
        }
    return convert_to_openai_tool(tool)
