"""Makes a proposal from a tool's result, checks one again, and words it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from staffroom.desk import at, desk, say
from staffroom.engine import links
from staffroom.engine.state import Outcome, Pending, Receipt
from staffroom.errors import BadInput
from staffroom.markdown import block, plain
from staffroom.toolkit import Proposal, Result, Tool, Toolset, toolset_of
from staffroom.wrapped import Wrapped, as_shown, label


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def pending(name: str, result: Result, turn: str, member: str, task: str) -> Pending:
    """The same action in the same turn has the same id, however often a retry or a fork proposes it."""
    assert result.proposal
    made = result.proposal
    return Pending(
        id=fingerprint(turn, name, made.args),
        name=name,
        args=made.args,
        description=made.description,
        label=made.label or made.description.strip().partition("\n")[0].replace("**", ""),
        sealed=made.sealed,
        version=made.version,
        caution=result.caution,
        built_on=[],
        member=member,
        task=task,
    )


def tool_of(proposal: Pending, tools: Mapping[str, Tool]) -> Tool:
    """A pause can outlast the process that made it, and so the tool."""
    name = proposal["name"]
    if isinstance(toolset := tools.get(toolset_of(name)), Toolset):
        return toolset.remade(proposal["sealed"])

    def gone(_: object) -> NoReturn:
        raise BadInput(say(f"There is no tool {name} any more.", f"工具 {name} 已不存在。"))

    return tools.get(name) or Wrapped(gone, act=gone, title=name, about="", schema={}, check=gone)


def queries(tool: Tool, args: Mapping[str, Any]) -> list[str]:
    return list(tool.sends_out(tool.checked(args))) if tool.sends_out else []


def search(tool: Tool, args: Mapping[str, Any]) -> Result:
    """A search that would take private text off the machine, as a proposal."""
    words, toolset = queries(tool, args), toolset_of(tool.name)
    heading = say(f"Send to {toolset}", f"发送给 {toolset}") if toolset else say("Search the web for", "在网上搜索")
    why = say(
        "It holds a code or an address from your private text, and would leave this machine.",
        "其中包含来自你私人内容的代码或地址，此操作会把它发送到本机之外。",
    )
    description = f"**{heading}**\n\n{as_shown(args) if toolset else block(chr(10).join(words))}\n\n{why}"
    named = label(tool.name, args) if toolset else f"{heading} “{plain('; '.join(words))}”"
    proposal = Proposal(dict(args), description, dict(tool.sealed), label=named)
    return Result({"status": "waits for the user's approval"}, proposal=proposal)


async def made_again(old: Pending, tool: Tool, args: Mapping[str, Any], others: Sequence[Pending] = ()) -> Pending:
    """What the tool proposes for these arguments now. It keeps its id: an action and its edit are one action."""
    beside = [(other["name"], other["args"]) for other in others]
    with at(replace(desk(), pending=beside, before_edit=old["args"])):
        result = await tool.run(args) if tool.act else search(tool, args)
    if result.proposal is None:
        raise BadInput(result.caution or result.for_model())
    return (
        old
        | pending(old["name"], result, "", old["member"], old["task"])
        | {"id": old["id"], "built_on": old["built_on"]}
    )


def described(proposal: Pending) -> str:
    caution = f"\n\n⚠ {plain(proposal['caution'])}" if proposal["caution"] else ""
    return links.only_given(proposal["description"] + caution)


def receipt_line(receipt: Receipt) -> str:
    words: dict[Outcome, str] = {
        "done": say("Done:", "已完成："),
        "partly": say("Partly done:", "部分完成："),
        "unknown": say("Unknown:", "结果未知："),
        "failed": say("Failed:", "失败："),
        "not done": say("Not done:", "未执行："),
    }
    return f"- **{words[receipt['outcome']]}** {links.only_given(' '.join(receipt['text'].split()))}"
