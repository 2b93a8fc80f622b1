"""Passes a reply's text to the run's stream as it is made, holding back what is not for the user."""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, ToolCallChunk
from langgraph.config import get_config, get_stream_writer
from langgraph.graph.message import push_message

from staffroom.models.faults import MARKUP

_MARKUP_START = 12


class Tokens(BaseCallbackHandler):
    run_inline = True

    def __init__(self, hold: float) -> None:
        """Nothing is passed on until the text is longer than `hold`: a short text may be a preamble to tool calls."""
        self.hold = hold
        self.id = f"reply-{uuid4()}"
        self.text = ""
        self.sent = 0
        self.arguments: dict[object, str] = defaultdict(str)

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if chunk is None:
            return
        for call in chunk.message.tool_call_chunks:
            self.arguments[_place(call)] += call["args"] or ""
        self.text += chunk.message.text
        if len(self.text) > self.hold and not self.arguments and not MARKUP.search(self.text, self.sent):
            doubtful = self.text.find("<", max(self.sent, len(self.text) - _MARKUP_START))
            self._send(len(self.text) if doubtful < 0 else doubtful)

    def flush(self) -> None:
        if self.sent:
            self._send(len(self.text))

    def withdraw(self) -> None:
        if self.sent:
            get_stream_writer()({"type": "withdraw", "step": get_config()["metadata"].get("step")})

    def _send(self, end: int) -> None:
        if end > self.sent:
            push_message(AIMessageChunk(content=self.text[self.sent : end], id=self.id), state_key=None)
            self.sent = end


class Calls(Tokens):
    """Also tells of each tool call as soon as its arguments are whole."""

    def __init__(self, hold: float, on_call: Callable[[str, dict[str, Any]], None]) -> None:
        super().__init__(hold)
        self.on_call = on_call
        self.untold: dict[object, str] = {}

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        super().on_llm_new_token(token, chunk=chunk)
        for call in chunk.message.tool_call_chunks if chunk else ():
            place = _place(call)
            if call["name"]:
                self.untold[place] = call["name"]
            if place in self.untold and self.arguments[place].rstrip().endswith("}"):
                try:
                    args = json.loads(self.arguments[place], strict=False)
                except ValueError:
                    continue
                self.on_call(self.untold.pop(place), args)

    # A model streams its reply for any handler that has these two.
    def tap_output_aiter(self, run_id: object, output: Any) -> Any:
        return output

    tap_output_iter = tap_output_aiter


def _place(call: ToolCallChunk) -> object:
    return call["id"] if call["index"] is None else call["index"]
