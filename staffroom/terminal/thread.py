"""A thread as the terminal sees it, whether its graph runs in this process or on a server."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

DEFAULT_GRAPH = "supervisor"

Event = Any
"""One of the graph's custom events, or a `Token`."""


@dataclass(frozen=True)
class Token:
    step: str | None
    chunk: AIMessageChunk


@dataclass(frozen=True)
class Standing:
    """Where a thread stands between runs."""

    messages: Sequence[BaseMessage]
    pauses: Mapping[str, Any]
    """Each interrupt's value, by its id."""
    cut_short: bool
    """The last run was cancelled, or failed, inside a node."""

    @property
    def spoken(self) -> list[BaseMessage]:
        """What the user wrote and was shown."""
        return [
            message
            for message in self.messages
            if (message.type == "human" or (isinstance(message, AIMessage) and not message.tool_calls))
            and "step" not in message.response_metadata
        ]

    @property
    def record(self) -> Mapping[str, Any]:
        return self.messages[-1].response_metadata.get("staffroom", {}) if self.messages else {}

    @property
    def text(self) -> str:
        return self.messages[-1].text if self.messages and self.messages[-1].type == "ai" else ""

    @property
    def answer(self) -> str:
        """The text without its closing list of proposals."""
        return self.text[: self.record.get("waiting_from")]

    @property
    def waits(self) -> bool:
        """A run that is cancelled just before its pause leaves proposals and no interrupt."""
        return bool(self.pauses) or self.answer != self.text


class Thread(Protocol):
    id: str

    def held(self, waiting: Callable[[], None]) -> AbstractAsyncContextManager[None]:
        """No other terminal runs on the thread meanwhile. If one is at it, `waiting` is called once."""

    def run(self, input: Any = None, resume: Any = None) -> AsyncGenerator[Event, None]:
        """With neither argument, it goes on from where the last run stopped. Cancelling it cancels the run."""

    async def standing(self) -> Standing: ...

    async def fork(self) -> None:
        """Move to a copy of the last checkpoint, which holds nothing that an unfinished run was given."""
