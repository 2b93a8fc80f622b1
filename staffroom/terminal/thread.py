"""A thread as the terminal sees it, whether its graph runs in this process or on a server."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages

from staffroom.desk import say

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
    reports: Sequence[Mapping[str, Any]]
    """From the steps of a turn that has not ended."""

    @classmethod
    def of(cls, values: Mapping[str, Any], pauses: Mapping[str, Any]) -> Standing:
        return cls(convert_to_messages(values.get("messages", [])), pauses, values.get("reports", []))

    @property
    def finished(self) -> str:
        """What the finished steps of a stopped turn had written."""
        if self.text:
            return ""
        done = {report["step"]: report for report in self.reports if report["status"] == "done"}
        parts = []
        for report in done.values():
            parts += [*report.get("made", []), report["text"]]
            if report.get("unchecked") or report.get("doubts"):
                parts.append(
                    say("⚠ Some figures above have no source or calculation.", "⚠ 以上部分数字没有来源或计算依据。")
                )
        return "\n\n".join(filter(None, parts))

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

    def run(self, input: Any = None, resume: Any = None) -> AsyncGenerator[Event]:
        """With neither argument, it goes on from where the last run stopped. Cancelling it cancels the run."""

    async def standing(self) -> Standing: ...
