"""A weak model often writes its handoffs as text. Reading them saves asking again, which seldom helps."""

import json
import re
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.messages.tool import tool_call

from staffroom.engine.step.tools import HANDOFF

_WRAPPING = re.compile(r"(?:\s|</?(?:tool_call|tools)>|```(?:json)?)*")


def as_calls(reply: AIMessage) -> AIMessage:
    """Unchanged, unless the text is whole handoffs and nothing else."""
    calls = [] if reply.tool_calls else _read(reply.text)
    return reply.model_copy(update={"content": "", "tool_calls": calls}) if calls else reply


def _read(text: str) -> list[ToolCall]:
    calls, place, decoder = [], 0, json.JSONDecoder(strict=False)
    while (gap := _WRAPPING.match(text, place)) and gap.end() < len(text):
        try:
            found, place = decoder.raw_decode(text, gap.end())
        except ValueError:
            return []
        match found:
            case {"name": str(name), "arguments": dict(args)} if name.startswith(HANDOFF):
                calls.append(tool_call(name=name, args=args, id=f"call_{uuid4().hex[:24]}"))
            case _:
                return []
    return calls
