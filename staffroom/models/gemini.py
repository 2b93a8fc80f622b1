"""What Gemini's API needs that its LangChain client does not do."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_google_genai import ChatGoogleGenerativeAI

# The client's own six tries would keep the user waiting for half a minute to hear that a quota is spent.
_TRIES = 3


class Gemini(ChatGoogleGenerativeAI):
    def _format_tools(self, tools: Any = None, functions: Any = None) -> list | None:
        """The client's translation makes nested fields required and drops limits. The API also takes JSON Schema."""
        formatted = super()._format_tools(tools, functions)
        given = [tool["function"] for tool in tools or () if isinstance(tool, dict) and "function" in tool]
        schemas = {function["name"]: function.get("parameters") for function in given}
        for declared in (each for tool in formatted or () for each in tool.function_declarations or ()):
            if declared.parameters and schemas.get(declared.name):
                declared.parameters, declared.parameters_json_schema = None, schemas[declared.name]
        return formatted

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        result = await super()._agenerate(*args, **kwargs)
        _raise_if_blocked(result.generations[0].message)
        return result

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        async for chunk in super()._astream(*args, **kwargs):
            _raise_if_blocked(chunk.message)
            yield chunk


def _raise_if_blocked(reply: BaseMessage) -> None:
    """A request that trips the content filter is answered with 200 and no text."""
    if reason := reply.response_metadata.get("prompt_feedback", {}).get("block_reason"):
        raise ModelRefusalError(f"Gemini blocked the request: {reason}")


def connect(name: str, **access: Any) -> Gemini:
    return Gemini(model=name, retries=_TRIES, **access)
