"""What Ollama needs that its LangChain client does not do."""

import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from langchain_ollama import ChatOllama

# Unless told, Ollama reads 4,096 tokens and drops the rest without a word.
CONTEXT = 32_768
_KEPT_BY_THE_CLIENT = ("type", "items", "description", "enum")


class Ollama(ChatOllama):
    def _chat_params(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        request = super()._chat_params(*args, **kwargs)
        return request | {"tools": [_tool(tool) for tool in request.get("tools") or ()]}

    async def _acreate_chat_stream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Mapping[str, Any] | str]:
        done = False
        async for part in super()._acreate_chat_stream(*args, **kwargs):
            done = not isinstance(part, str) and bool(part.get("done"))
            yield part
        if not done:
            # The client takes a stream that merely stops for a whole reply.
            yield {"done": True, "done_reason": "aborted", "message": {"role": "assistant", "content": ""}}


def _tool(tool: Mapping[str, Any]) -> dict[str, Any]:
    parameters = tool["function"].get("parameters", {})
    fields = {name: _field(schema) for name, schema in parameters.get("properties", {}).items()}
    return {**tool, "function": tool["function"] | {"parameters": parameters | {"properties": fields}}}


def _field(schema: Mapping[str, Any]) -> dict[str, Any]:
    """What the client would drop, such as an object's own fields, goes into the description."""
    kept = {key: value for key, value in schema.items() if key in _KEPT_BY_THE_CLIENT}
    if types := list(dict.fromkeys(choice["type"] for choice in schema.get("anyOf", ()) if "type" in choice)):
        kept.setdefault("type", types)
    if rest := {key: value for key, value in schema.items() if key not in (*_KEPT_BY_THE_CLIENT, "title")}:
        in_words = json.dumps(rest, ensure_ascii=False, separators=(",", ":"))
        kept["description"] = f"{kept.get('description', '')} {in_words}".strip()
    return kept


def connect(name: str, context: int = CONTEXT, **access: Any) -> Ollama:
    return Ollama(model=name, num_ctx=context, **access)
