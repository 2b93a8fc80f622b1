"""The conversation: the background that it gives a turn, and how a supervisor reads it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from zlib import crc32

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from staffroom.desk import LAST_ANSWER
from staffroom.engine import links
from staffroom.engine.job import Background
from staffroom.engine.marks import SET_ASIDE, outside
from staffroom.engine.state import Evidence, Turn
from staffroom.language import language_of

MAX_MESSAGE = 100_000
_LAST_EXCHANGE = 12_000


def last_asked(messages: Sequence[BaseMessage]) -> int:
    return next((place for place in reversed(range(len(messages))) if messages[place].type == "human"), -1)


def place_of(messages: Sequence[BaseMessage], id: str) -> int:
    return next((place for place, message in enumerate(messages) if message.id == id), last_asked(messages))


def spoken(state: Mapping[str, Any]) -> list[BaseMessage]:
    """What the user wrote and was shown: no handoffs, no members' working, nothing that was set aside."""
    aside = state.get("aside") or ()
    return [message for message in state["messages"] if _is_spoken(message) and message.id not in aside]


def _is_spoken(message: BaseMessage) -> bool:
    said = message.type == "human" or (isinstance(message, AIMessage) and not message.tool_calls)
    return said and "step" not in message.response_metadata


def summary_id(state: Mapping[str, Any]) -> str:
    return f"summary-{crc32(state.get('summary', '').encode())}"


def summary(state: Mapping[str, Any]) -> str:
    return "" if summary_id(state) in (state.get("aside") or ()) else state.get("summary", "")


def language(messages: Sequence[BaseMessage]) -> str:
    """That of the user's latest message with words in it."""
    found = (
        language_of(message.text) for message in reversed(messages) if message.type == "human" and _is_spoken(message)
    )
    return next(filter(None, found), "en")


def record(message: BaseMessage) -> Mapping[str, Any]:
    return message.response_metadata.get("staffroom", {})


def said_in(answer: BaseMessage) -> str:
    """An answer without the proposals at its end."""
    return answer.text[: record(answer).get("waiting_from")].rstrip()


def stamped(message: BaseMessage, **marks: Any) -> BaseMessage:
    return message.model_copy(update={"response_metadata": message.response_metadata | marks})


def _as_read(state: Mapping[str, Any]) -> dict[str | None, str]:
    """Each spoken message's text for a model. Once a tool has been used, any answer may quote a stranger."""
    exposed, read = bool(state.get("summary")), {}
    for message in state["messages"]:
        own = record(message)
        exposed |= bool(own.get("outside", own.get("steps"))) or (message.type == "tool" and bool(message.artifact))
        if _is_spoken(message):
            read[message.id] = outside(message.text) if exposed and message.type == "ai" else message.text
    return read


def background(state: Mapping[str, Any], turn: Turn, preferences: Mapping[str, str], private: bool) -> Background:
    """`private` says whether the graph has any tool that reads the user's private text."""
    # The turn's own message is set aside if it trips the provider's filter, and the turn still has to end.
    aside = [id for id in state.get("aside") or () if id != turn["asked"]]
    said, read = spoken({**state, "aside": aside}), _as_read(state)
    place = place_of(said, turn["asked"])
    asked, earlier = said[place], said[:place]
    answers = [said_in(one) for one in earlier if one.type == "ai" and "passes_on" not in record(one)]
    older = [HumanMessage(outside(summary(state)))] if summary(state) else []
    return Background(
        turn=turn["id"],
        request=asked.text,
        language=turn["language"],
        today=turn["today"],
        preferences=preferences,
        last_exchange="\n".join(filter(None, [_last_exchange(earlier), asked.response_metadata.get("news")])),
        conversation=[*older, *((HumanMessage if m.type == "human" else AIMessage)(read[m.id]) for m in earlier)],
        evidence=_evidence(state, [*earlier, asked], [*preferences.values(), *turn["inputs"].values()], turn, private),
        settled=turn["settled"],
        inputs=turn["inputs"],
        answers={LAST_ANSWER: answers[-1]} if answers else {},
    )


def _evidence(
    state: Mapping[str, Any], said: list[BaseMessage], known: list[str], turn: Turn, private: bool
) -> Evidence:
    words = [*known, *turn["user_words"], *(message.text for message in said if message.type == "human")]
    pages = [link for text in words for link in links.typed(text)]
    found = Evidence(public=words, private=[], derived=[turn["today"]], links=pages.copy(), pages=pages, coined=[])
    if older := state.get("summary"):
        found["private" if private else "derived"].append(older)
    for message in said:
        if message.type == "ai":
            own, text = record(message), str(message.text)
            for passage in own.get("unchecked", ()):
                text = text.replace(passage, "")
            if private and own.get("private", True):
                found["private"] += [text, *own.get("refs", {}).values()]
            else:
                found["derived"].append(text)
            found["coined"] += own.get("coined_links", [])
            found["pages"] += own.get("links", [])
            found["links"] += [*own.get("links", []), *own.get("given_links", [])]
    return found


def _last_exchange(earlier: list[BaseMessage]) -> str:
    # A "yes" and its receipt say little without the exchange before them.
    start = last_asked(earlier)
    while start > 0 and earlier[start].response_metadata.get("decision"):
        start = last_asked(earlier[:start])
    lines = [
        f"User: {message.text[:_LAST_EXCHANGE]}" if message.type == "human" else outside(message.text[:_LAST_EXCHANGE])
        for message in earlier[max(start, 0) :]
    ]
    answers = [record(message) for message in earlier if message.type == "ai"]
    if refs := next((answer["refs"] for answer in reversed(answers[-3:]) if answer.get("refs")), None):
        lines.append(f"Ids:\n{outside(listing(refs))}")
    return "\n".join(lines)


def listing(entries: Mapping[str, str]) -> str:
    return "\n".join(f"- {key}: {value}" for key, value in entries.items())


def for_supervisor(
    state: Mapping[str, Any], name: str, tools: Collection[str], results: Mapping[str, str]
) -> list[BaseMessage]:
    """A valid history, whatever was cancelled, that holds this supervisor's own calls and nobody else's.

    The thread keeps one line of each step's result; `results` has this turn's in full, by message id. Earlier turns
    read the same each time, so the provider's prefix cache keeps matching.
    """
    messages, aside, read = state["messages"], state.get("aside") or (), _as_read(state)
    answered: dict[int, dict[str, ToolMessage]] = {}
    for place, message in enumerate(messages):
        if isinstance(message, AIMessage) and message.tool_calls:
            answered[place] = answers = {}
        elif isinstance(message, ToolMessage) and answered and "step" not in message.response_metadata:
            answers[message.tool_call_id] = message
    current = place_of(messages, state["turn"]["asked"])
    view: list[BaseMessage] = []
    for place, message in enumerate(messages):
        if message.id in aside and _is_spoken(message):
            view.append(HumanMessage(SET_ASIDE) if message.type == "human" else AIMessage(SET_ASIDE))
        elif message.type == "human":
            note = message.response_metadata.get("news")
            view.append(HumanMessage(f"{message.text}\n\n[{note}]" if note else message.text))
        elif message.type == "system":
            view.append(message)
        elif _is_spoken(message):
            # This turn's own answer is out of date by the time that the supervisor is asked again.
            view += [AIMessage(read[message.id])] if place < current else []
        elif place in answered and message.name == name and message.id not in aside:
            if place < current and any(call["name"] not in tools for call in message.tool_calls):
                continue
            view.append(message.model_copy(update={"name": None}))
            for call in message.tool_calls:
                answer = answered[place].get(call["id"])
                text = "Cancelled." if answer is None else results.get(answer.id or "", answer.text.partition("\n")[0])
                view.append(ToolMessage(SET_ASIDE if answer and answer.id in aside else text, tool_call_id=call["id"]))
    return view
