"""What the user is asked at a pause, and how the answer is read."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from staffroom.desk import say
from staffroom.engine import own_context
from staffroom.engine.approval import proposals
from staffroom.engine.approval.proposals import tool_of
from staffroom.engine.state import Pause, Pending, Verdict
from staffroom.errors import BadInput
from staffroom.replies import yes_or_no
from staffroom.toolkit import Tool


def question(pause: Pause, tools: Mapping[str, Tool]) -> dict[str, Any]:
    """LangChain's human-in-the-loop request."""
    allowed = ["approve", "edit", "reject"]
    return {
        "action_requests": [
            {"name": proposal["name"], "args": proposal["args"], "description": proposals.described(proposal)}
            for proposal in pause["proposals"]
        ],
        "review_configs": [
            {"action_name": one["name"], "allowed_decisions": allowed, "args_schema": tool_of(one, tools).form}
            for one in pause["proposals"]
        ],
    } | ({"error": pause["fault"]} if pause["fault"] else {})


def spelled_out(answer: Any, count: int) -> Any:
    """A plain yes or no as a decision for each proposal. Any other answer stays as it is."""
    if isinstance(answer, str):
        with suppress(ValueError):
            answer = json.loads(answer)
    plain = yes_or_no(answer) if isinstance(answer, str) else answer
    return {"decisions": [{"type": "approve" if plain else "reject"}] * count} if isinstance(plain, bool) else answer


async def read(answer: Any, shown: list[Pending], tools: Mapping[str, Tool]) -> tuple[list[Pending], list[Verdict]]:
    """Each proposal as it would go out, and its verdict. An answer that is unclear in any part decides nothing."""
    given = answer.get("decisions") if isinstance(answer, dict) else None
    if not isinstance(given, list) or len(given) != len(shown):
        shape = '{"decisions": [{"type": "approve" | "edit" | "reject"}]}'
        raise BadInput(
            say(
                f"Answer yes or no, or give {len(shown)} decision(s) as {shape}.",
                f"请回答“好”或“不要”，或按 {shape} 给出 {len(shown)} 个决定。",
            )
        )
    verdicts, edits = zip(*(_decision(one, old) for one, old in zip(given, shown, strict=True)), strict=True)
    final = [await _edited(old, args, tools, []) for old, args in zip(shown, edits, strict=True)]
    # Only now are all the cards known, so an edit is checked once more, beside the others that will go out.
    going = [proposal for proposal, verdict in zip(final, verdicts, strict=True) if verdict["approved"]]
    for place, (old, args) in enumerate(zip(shown, edits, strict=True)):
        if others := [other for other in going if other["id"] != old["id"]]:
            final[place] = await _edited(old, args, tools, others)
        if args and any((one["name"], one["args"]) == (old["name"], final[place]["args"]) for one in others):
            twice = say("Another card does exactly the same.", "另一项操作与此完全相同。")
            final[place] = final[place] | {"caution": f"{final[place]['caution']} {twice}".strip()}
    return final, list(verdicts)


def _decision(given: Any, proposal: Pending) -> tuple[Verdict, dict[str, Any] | None]:
    name = proposal["name"]
    match given:
        case {"type": "approve"}:
            return Verdict(approved=True, feedback=""), None
        case {"type": "reject"}:
            feedback = str(given.get("message") or "").strip()
            return Verdict(approved=False, feedback="" if yes_or_no(feedback) is False else feedback), None
        case {"type": "edit", "edited_action": {"args": dict(args)} as edited} if edited.get("name", name) == name:
            return Verdict(approved=True, feedback=""), args
    raise BadInput(
        say(
            f'A decision is approve, reject, or edit with "edited_action": {{"name": "{name}", "args": {{...}}}}.',
            f'决定应为 approve、reject，或带有 "edited_action": {{"name": "{name}", "args": {{...}}}} 的 edit。',
        )
    )


async def _edited(
    old: Pending, args: dict[str, Any] | None, tools: Mapping[str, Tool], others: list[Pending]
) -> Pending:
    if args is None or args == old["args"]:
        return old
    with own_context.as_proposed(old):
        new = await proposals.made_again(old, tool_of(old, tools), args, others)
    return old if new["args"] == old["args"] else new | {"edited": True}


def surprise(old: Pending, new: Pending) -> str:
    """Why the user must see the new form of a proposal before it goes out; empty if they need not."""
    if new["version"] != old["version"]:
        return say(
            "This has changed since you were shown it. Please look again.", "它在展示之后已被更改，请再确认一次。"
        )
    if new["caution"] not in ("", old["caution"]):
        return say("There is a new warning. Please look again.", "出现了新的提示，请再确认一次。")
    return ""
