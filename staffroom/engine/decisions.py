"""The pause: what the user is asked, and how the answer is read."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from staffroom.desk import say
from staffroom.engine.answer import described
from staffroom.engine.records import Pending
from staffroom.errors import BadInput
from staffroom.toolkit import Tool

_YES = re.compile(
    r"(?:yes|yeah|yep|y|ok|okay|sure|approved?|confirm(?:ed)?|goahead|doit|send(?:it)?|好的?|是的?|可以|要|行|对|同意|批准|确认|确定|发送?|没问题)"
    r"{1,3}"
)
_NO = re.compile(
    r"(?:no|nope|n|reject(?:ed)?|cancel|stop|(?:dont|donot)(?:send(?:it)?|doit)?|不(?:要|用|行|好|是|可以|同意)?(?:发送?)?了?|别发了?|取消|拒绝|算了|否){1,3}"
)
_OF_THE_ACTION = re.compile(r"approve|reject|send|批准|拒绝|发", re.IGNORECASE)
_MANNERS = re.compile(r"please|thanks|thankyou|谢谢|请|吧|啊|[\s,.!'’。、~]")


@dataclass(frozen=True)
class Decision:
    proposal: Pending
    """As it will go out: after an edit, the edited one."""
    approved: bool
    feedback: str = ""


def yes_or_no(text: str) -> bool | None:
    """None for anything more than a plain yes or no: "yes, but at four" and "ok?" approve nothing."""
    words = _MANNERS.sub("", unicodedata.normalize("NFKC", text).casefold()) if len(text) < 40 else ""
    return True if _YES.fullmatch(words) else False if _NO.fullmatch(words) else None


def decides(text: str, question_open: bool) -> bool:
    """Where a specialist has also asked something, a bare "yes" may be meant for that."""
    return yes_or_no(text) is not None and (not question_open or bool(_OF_THE_ACTION.search(text)))


def question(proposals: list[Pending], tools: Mapping[str, Tool], fault: str) -> dict[str, Any]:
    """LangChain's human-in-the-loop request."""
    allowed = ["approve", "edit", "reject"]
    return {
        "action_requests": [
            {"name": proposal["name"], "args": proposal["args"], "description": described(proposal)}
            for proposal in proposals
        ],
        "review_configs": [
            {
                "action_name": proposal["name"],
                "allowed_decisions": allowed,
                "args_schema": tools[proposal["name"]].parameters,
            }
            for proposal in proposals
        ],
    } | ({"error": fault} if fault else {})


async def read(answer: Any, proposals: list[Pending], tools: Mapping[str, Tool]) -> list[Decision]:
    """A decision for each proposal. An answer that is unclear in any part decides nothing."""
    if isinstance(answer, str):
        with suppress(ValueError):
            answer = json.loads(answer)
    plain = yes_or_no(answer) if isinstance(answer, str) else answer
    if isinstance(plain, bool):
        return [Decision(proposal, plain) for proposal in proposals]
    given = answer.get("decisions") if isinstance(answer, dict) else None
    if not isinstance(given, list) or len(given) != len(proposals):
        shape = '{"decisions": [{"type": "approve" | "edit" | "reject"}]}'
        raise BadInput(
            say(
                f"Answer yes or no, or give {len(proposals)} decision(s) as {shape}.",
                f"请回答“好”或“不要”，或按 {shape} 给出 {len(proposals)} 个决定。",
            )
        )
    return [
        await _decision(one, proposal, tools[proposal["name"]]) for one, proposal in zip(given, proposals, strict=True)
    ]


async def _decision(given: Any, proposal: Pending, tool: Tool) -> Decision:
    match given:
        case {"type": "approve"}:
            return Decision(proposal, True)
        case {"type": "reject"}:
            feedback = str(given.get("message") or "").strip()
            return Decision(proposal, False, "" if yes_or_no(feedback) is False else feedback)
        case {"type": "edit", "edited_action": {"args": dict(args)} as edited} if (
            edited.get("name", tool.name) == tool.name
        ):
            result = await tool.run(args)
            if result.proposal is None:
                raise BadInput(result.caution or result.for_model())
            if result.proposal.args == proposal["args"]:
                return Decision(proposal, True)
            # It keeps its id: an action and its edit are one action, even on two forks.
            changes: Any = vars(result.proposal) | {"caution": result.caution, "edited": True}
            return Decision(proposal | changes, True)
    raise BadInput(
        say(
            f'A decision is approve, reject, or edit with "edited_action": {{"name": "{tool.name}", "args": {{...}}}}.',
            f'决定应为 approve、reject，或带有 "edited_action": {{"name": "{tool.name}", "args": {{...}}}} 的 edit。',
        )
    )
