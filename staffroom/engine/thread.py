"""The conversation: the scene that it sets for a turn, and how a supervisor reads it."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from zlib import crc32

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.config import get_config

from staffroom.desk import Desk
from staffroom.engine import brief, links
from staffroom.engine.records import Scene

MAX_MESSAGE = 100_000
_LAST_EXCHANGE = 12_000


def last_asked(messages: Sequence[BaseMessage]) -> int:
    return next((place for place in reversed(range(len(messages))) if messages[place].type == "human"), -1)


def spoken(state: Mapping[str, Any]) -> list[BaseMessage]:
    """What the user wrote and was shown: no handoffs, no members' working, nothing that was set aside."""
    aside = state.get("aside") or ()
    return [message for message in state["messages"] if _is_spoken(message) and message.id not in aside]


def summary_id(state: Mapping[str, Any]) -> str:
    return f"summary-{crc32(state.get('summary', '').encode())}"


def summary(state: Mapping[str, Any]) -> str:
    return "" if summary_id(state) in (state.get("aside") or ()) else state.get("summary", "")


def may_hold_a_receipt(state: Mapping[str, Any]) -> bool:
    records = (message.response_metadata.get("staffroom", {}) for message in state["messages"])
    return bool(state.get("summary")) or any(record.get("receipts") for record in records)


def _is_spoken(message: BaseMessage) -> bool:
    said = message.type == "human" or (isinstance(message, AIMessage) and not message.tool_calls)
    return said and "step" not in message.response_metadata


def language(messages: Sequence[BaseMessage]) -> str:
    """That of the user's latest message with words in it. Names in the other script do not tip it."""
    for message in reversed(messages):
        if message.type == "human":
            text = re.sub(r"https?://[!-~]+", "", message.text[:2000])
            chinese, other = len(re.findall(r"[一-鿿]", text)), len(re.findall(r"[A-Za-z]{2,}|[ぁ-ヿ]", text))
            if chinese or other:
                return "zh" if chinese > other else "en"
    return "en"


def scene(state: Mapping[str, Any], preferences: dict[str, str]) -> Scene:
    said = spoken(state)
    place = last_asked(said)
    asked, earlier = said[place], said[:place]
    answers = [message.response_metadata.get("staffroom", {}) for message in earlier if message.type == "ai"]
    typed = [link for message in said if message.type == "human" for link in links.typed(message.text)]
    return Scene(
        id=f"{get_config()['configurable'].get('thread_id')}/{asked.id}",
        request=asked.text,
        language=language(said),
        today=brief.today(Desk(preferences=preferences).now()),
        preferences=preferences,
        last_exchange=_last_exchange(earlier, answers),
        grounds=[state.get("summary", ""), *preferences.values(), *(message.text for message in [*earlier, asked])],
        links=[*typed, *(link for answer in answers for link in answer.get("links", []))],
        settled=[],
        researched=any(answer.get("links") for answer in answers),
    )


def _last_exchange(earlier: list[BaseMessage], answers: list[dict[str, Any]]) -> str:
    # A "yes" and its receipt say little without the exchange before them.
    start = last_asked(earlier)
    if start > 0 and earlier[start].response_metadata.get("decision"):
        start = last_asked(earlier[:start])
    lines = [
        f"User: {message.text[:_LAST_EXCHANGE]}"
        if message.type == "human"
        else brief.outside(message.text[:_LAST_EXCHANGE])
        for message in earlier[max(start, 0) :]
    ]
    if refs := next((answer["refs"] for answer in reversed(answers[-3:]) if answer.get("refs")), None):
        lines.append(f"Ids:\n{brief.outside(brief.listing(refs))}")
    return "\n".join(lines)


def stamped(message: BaseMessage, **marks: Any) -> BaseMessage:
    return message.model_copy(update={"response_metadata": message.response_metadata | marks})


def for_supervisor(state: Mapping[str, Any], name: str, tools: Collection[str]) -> list[BaseMessage]:
    """A valid history, whatever was cancelled, that holds this supervisor's own calls and nobody else's.

    It only grows from turn to turn, so the provider's prefix cache keeps matching.
    """
    messages, aside = state["messages"], state.get("aside") or ()
    results: dict[int, dict[str, ToolMessage]] = {}
    for place, message in enumerate(messages):
        if isinstance(message, AIMessage) and message.tool_calls:
            results[place] = answers = {}
        elif isinstance(message, ToolMessage) and results and "step" not in message.response_metadata:
            answers[message.tool_call_id] = message
    current = last_asked(messages)
    view: list[BaseMessage] = []
    for place, message in enumerate(messages):
        if message.type == "human":
            note = message.response_metadata.get("note")
            content = f"{message.text}\n\n[{note}]" if note else message.text
            view.append(HumanMessage(brief.SET_ASIDE if message.id in aside else content))
        elif message.type == "system":
            view.append(message)
        elif _is_spoken(message):
            view.append(AIMessage(brief.SET_ASIDE if message.id in aside else message.text))
        elif place in results and message.name == name and message.id not in aside:
            if place < current and any(call["name"] not in tools for call in message.tool_calls):
                continue
            view.append(message.model_copy(update={"name": None}))
            for call in message.tool_calls:
                answer = results[place].get(call["id"])
                text = "Cancelled." if answer is None else brief.SET_ASIDE if answer.id in aside else answer.text
                # In an earlier turn the answer that follows says the rest.
                view.append(ToolMessage(text.partition("\n")[0] if place < current else text, tool_call_id=call["id"]))
    return view
