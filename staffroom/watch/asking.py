"""One model call about strangers' mail. The model fills in a form, and has no tool that does anything."""

import math
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from staffroom.bridge import in_thread
from staffroom.desk import desk
from staffroom.engine import marks
from staffroom.engine.members.member import Budget
from staffroom.engine.run import Allowance, Meter
from staffroom.engine.state import nothing_spent
from staffroom.errors import ServiceError
from staffroom.later import cap, store
from staffroom.models import clients, faults
from staffroom.models.call import Guarded, explained
from staffroom.watch import state


class NotNow(Exception):
    """The day's tokens are used up, or watching has been switched off."""


class Filtered(ServiceError):
    """The provider will not read this text, so asking again is no use."""


async def ask(role: str, prompt: str, form: Mapping[str, Any], sections: Mapping[str, str]) -> dict[str, Any]:
    """What the model filled in, unchecked. Empty sections are left out."""
    if not await in_thread(_is_allowed):
        raise NotNow
    now = await in_thread(desk().now)
    parts = {"Now": f"{now:%A %Y-%m-%d %H:%M}, {now.tzinfo}", **sections}
    text = "\n\n".join(f"## {title}\n{part}" for title, part in parts.items() if part)
    chosen, meter = clients.choose(role, None, None, None), Meter(Allowance(Budget(seconds=math.inf), nothing_spent()))
    try:
        model = Guarded(await clients.client(chosen), hold=math.inf, watchers=[meter]).bind_tools([form])
        reply = await model.ainvoke([SystemMessage(f"{prompt}\n{marks.RULE}"), HumanMessage(text)])
    except Exception as error:  # Each provider raises its own kind.
        raise (Filtered if faults.is_filter(error) else ServiceError)(explained(error, chosen)) from None
    finally:
        await in_thread(_spend, meter.spent["tokens"])
    filled: dict[str, Any] = {}
    # A model may hand in a list in several calls.
    for call in (call for call in reply.tool_calls if call["name"] == form["function"]["name"]):
        for name, value in call["args"].items():
            extends = isinstance(value, list) and isinstance(filled.get(name), list)
            filled[name] = filled[name] + value if extends else value
    return filled


def _is_allowed() -> bool:
    with store.transaction() as run:
        return bool(state.watch(run)) and cap.allows(run)


def _spend(tokens: int) -> None:
    with store.transaction() as run:
        cap.spend(run, tokens)
