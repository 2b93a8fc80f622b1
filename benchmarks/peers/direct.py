"""`return_direct` for a peer: a tool's own wording reaches the user, and the turn can end with no further call."""

from itertools import takewhile
from typing import Any

from langchain.agents.middleware import after_agent
from langchain_core.tools import BaseTool, StructuredTool

from benchmarks.peers import stand_ins
from staffroom.toolkit import Tool

_FINISHED = {"type": "boolean", "description": "true if nothing is left to do or say after this reply"}


def ends_turn(tool: Tool) -> bool:
    return tool.ends_step or tool.name == "calculate"


def returning(tool: Tool) -> BaseTool:
    """What the user is shown is the artifact of the tool's message."""

    async def call(finished: bool, **args: Any) -> tuple[str, str | None]:
        text, shown = await stand_ins.carry_out(tool, args)
        return text, shown if tool.ends_step or args.get("say") else None

    schema = tool.parameters | {
        "properties": tool.parameters["properties"] | {"finished": _FINISHED},
        "required": [*tool.parameters.get("required", []), "finished"],
    }
    options: dict[str, Any] = {"return_direct": True, "response_format": "content_and_artifact"}
    return StructuredTool(name=tool.name, description=tool.description, args_schema=schema, coroutine=call, **options)


@after_agent(can_jump_to=["model"])
async def until_finished(state: Any, _: Any) -> dict[str, Any] | None:
    """`return_direct` alone would also end a turn that books a meeting and has yet to write the mail about it."""
    results = list(takewhile(lambda message: message.type == "tool", reversed(state["messages"])))
    calls = state["messages"][-1 - len(results)].tool_calls
    return None if all(call["args"].get("finished") for call in calls) else {"jump_to": "model"}
