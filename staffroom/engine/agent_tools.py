"""Runs a specialist's tools, and holds those that every specialist has."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from langchain_core.tools import StructuredTool

from staffroom.bridge import wait
from staffroom.errors import BadInput, StaffroomError
from staffroom.toolkit import Result, Tool, tool

FINISHED = {
    "type": "boolean",
    "description": "false if you need another reply. true ends your step: the user sees the result and your text",
}


@tool()
def ask_user(question: str) -> Result:
    """End your step with a question, when only the user can supply what is missing."""
    return Result({"stop": "asked", "text": question})


@tool()
def hand_back(reason: str) -> Result:
    """Give the task back, when you cannot do it or it is not your kind of work."""
    return Result({"stop": "failed", "text": reason})


@tool()
def withdraw_proposal(id: str) -> Result:
    """Take back a proposal that you made in this step."""
    return Result({"withdrawn": id})


async def use(tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    """Call a tool and return what happened as JSON: the fields of its Result, or an `error`."""
    finished = args.get("finished") in (True, "true")
    args = {key: value for key, value in args.items() if key != "finished" or not tool.ends_step}
    try:
        result = await tool.run(args)
    except StaffroomError as error:
        return {"error": str(error), "notice": "" if isinstance(error, BadInput) else str(error)}
    used = {key: value for key, value in vars(result).items() if value}
    used |= {"text": result.for_model(), "finished": finished}
    if tool not in (ask_user, hand_back, withdraw_proposal) and "stop" not in result.data:
        used.pop("data", None)
    if result.proposal:
        used["proposal"] = asdict(result.proposal)
    return used


def for_langchain(tool: Tool) -> StructuredTool:
    parameters = dict(tool.parameters)
    if tool.ends_step:
        parameters["properties"] = parameters["properties"] | {"finished": FINISHED}
        parameters["required"] = [*parameters.get("required", []), "finished"]

    async def call(**args: Any) -> tuple[str, dict[str, Any]]:
        used = await use(tool, args)
        return used.get("error") or used["text"], used

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=parameters,
        func=lambda **args: wait(call(**args)),
        coroutine=call,
        response_format="content_and_artifact",
    )


def proposal_id(turn: str, name: str, args: dict[str, Any]) -> str:
    """The same action in the same turn has the same id, however often a retry or a fork proposes it."""
    return hashlib.sha256(json.dumps([turn, name, args], sort_keys=True).encode()).hexdigest()[:20]
