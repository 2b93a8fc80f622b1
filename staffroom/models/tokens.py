"""Passes a reply's text to the run's stream as it is made, holding back what is not for the user."""

from collections import defaultdict
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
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
            self.arguments[call["id"] if call["index"] is None else call["index"]] += call["args"] or ""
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
