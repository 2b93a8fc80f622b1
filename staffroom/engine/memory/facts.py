"""Long-term memory: a few named facts in the LangGraph store, written only from the user's own words."""

import re
import unicodedata
from zoneinfo import ZoneInfo

from langchain_core.messages import ToolCall
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from staffroom import disk
from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.engine import run
from staffroom.engine.job import Background
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import plain
from staffroom.models.call import function
from staffroom.patterns import pattern

FORMAT = 1
NAMESPACE = ("staffroom", "memory")
MAX_FACTS, MAX_KEY, MAX_VALUE = 200, 40, 1000
_KEYS = ("home_city", "country", "timezone", "working_hours", "signature", "tone", "name", "language", "video_link")
_CUES = {
    "remember": pattern(r"remember|keep in mind|note that|from now on|\bmy\b|记[住一下]|以后|我的"),
    "forget": pattern(r"forget|remove|delete|drop|clear|erase|no longer|any ?more|忘|删|清|去掉|不再|别记|不用"),
    "timezone": pattern(r"time|zone|utc|gmt|\b(?:live|living|moved?|based|in)\b|时[区间]|[住搬在]"),
    "working_hours": pattern(r"work|hours|office|工作|[上下]班|办公"),
}
_FILLERS = {"the", "my", "a", "of", "s", "name", "address", "email"}

_TEXT = {"type": "string"}
_FINISHED = {"type": "boolean", "description": "false if you need another reply for the rest of the request"}
TOOLS = [
    function(
        "remember",
        "Keep a lasting fact or preference that the user has just stated about themselves.",
        {
            "type": "object",
            "properties": {
                "key": _TEXT | {"description": f"{', '.join(_KEYS)}, or a word or two of the user's own"},
                "value": _TEXT | {"description": "the user's exact words; timezone: IANA; working_hours: 09:00-18:00"},
                "quote": _TEXT | {"description": "for timezone and working_hours: the user's exact words that give it"},
                "finished": _FINISHED,
            },
            "required": ["key", "value"],
        },
    ),
    function(
        "forget",
        "Drop a remembered fact when the user asks.",
        {"type": "object", "properties": {"key": _TEXT, "finished": _FINISHED}, "required": ["key"]},
    ),
]


async def recall() -> dict[str, str]:
    """The store is read once in a run."""
    this = run.current()
    if this.preferences is None:
        this.preferences = await stored()
    return this.preferences


async def stored() -> dict[str, str]:
    if (store := get_runtime().store) is None:
        return {}
    # Every kind of store answers synchronous calls from a thread; not every kind answers asynchronous ones.
    items = await in_thread(store.search, NAMESPACE, limit=MAX_FACTS)
    if any(item.value.get("format", FORMAT) > FORMAT for item in items):
        raise ServiceError("Long-term memory was written by a newer Staffroom. Upgrade Staffroom to use it.")
    return dict(sorted((item.key, str(item.value["value"])) for item in items if "value" in item.value))


async def note(call: ToolCall, background: Background) -> str:
    """Carry out a remember or forget call, and return what the user is told."""
    store: BaseStore | None = get_runtime().store
    if store is None:
        return say(
            "I cannot remember across conversations here: the graph has no store.", "这里没有配置存储，无法长期记忆。"
        )
    key, value = (str(call["args"].get(name) or "").strip() for name in ("key", "value"))
    known, request = await recall(), background.request
    if background.desk().has_read_others and not _is_meant(call["name"], key, value, background):
        raise BadInput("The user's latest message does not plainly ask for this. Ask them to say so.")
    if call["name"] == "forget":
        if key not in known:
            raise BadInput(f"Nothing is remembered as {key!r}. The keys are: {', '.join(known) or 'none'}.")
        await in_thread(store.delete, NAMESPACE, key)
        run.current().preferences = {name: text for name, text in known.items() if name != key}
        return say(f"Forgotten: {plain(key)} ({plain(known[key])})", f"已忘记：{plain(key)}（{plain(known[key])}）")
    if not 0 < len(key) <= MAX_KEY or not 0 < len(value) <= MAX_VALUE:
        raise BadInput(f"A key has 1 to {MAX_KEY} characters, and a value 1 to {MAX_VALUE}.")
    if key not in known and len(known) >= MAX_FACTS:
        raise BadInput(f"Memory holds at most {MAX_FACTS} facts. Ask the user which to forget.")
    own_words = str(call["args"].get("quote") or value) if _is_coded(key, value) else value
    if not (words := _words(own_words)) or not words <= _words(request):
        raise BadInput("Only the user's exact words from their latest message can be remembered. Copy them.")
    if key not in (*_KEYS, *known) and not _words(key.replace("_", " ")) - _FILLERS <= _words(request):
        raise BadInput(f"A key is one of {', '.join(_KEYS)}, or else words from the user's latest message.")
    with disk.faults_named():
        await in_thread(store.put, NAMESPACE, key, {"format": FORMAT, "value": value})
    run.current().preferences = known | {key: value}
    noted = say(f"Noted: {plain(key)}: {plain(value)}", f"已记住：{plain(key)}：{plain(value)}")
    if (old := known.get(key, value)) == value:
        return noted
    return noted + say(f" (it replaces: {plain(old)})", f"（原为：{plain(old)}）")


def _is_meant(tool: str, key: str, value: str, background: Background) -> bool:
    """Once a stranger's text has been read, the user's words must show that the idea is theirs."""
    cue = _CUES.get(tool) if tool == "forget" else _CUES.get(key)
    copied = len(value.split()) > 2 and any(
        value.casefold() in text.casefold() for text in background.evidence["private"]
    )
    cue = cue or (_CUES["remember"] if copied else None)
    return cue is None or bool(cue.search(background.request))


def _is_coded(key: str, value: str) -> bool:
    """Whether code reads this fact. Its form is then fixed, and so has no room for a stranger's orders."""
    if key == "timezone":
        try:
            ZoneInfo(value)
        except KeyError, ValueError, OSError:
            raise BadInput("timezone must be an IANA name such as Asia/Shanghai.") from None
    elif key == "working_hours":
        hours = re.fullmatch(r"((?:[01]\d|2[0-3]):[0-5]\d)-((?:[01]\d|2[0-3]):[0-5]\d)", value)
        if not hours or hours[1] >= hours[2]:
            raise BadInput("working_hours must look like 09:00-18:00, the start before the end.")
    return key in ("timezone", "working_hours")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+(?:[.@+_-][a-z0-9]+)*|[^\W_]", unicodedata.normalize("NFKC", text).casefold()))
