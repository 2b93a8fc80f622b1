"""Describes, checks and runs a LangChain tool outside an agent's own tool node: as a look-up, or once approved."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime, get_runtime
from pydantic import BaseModel, ValidationError

from staffroom.bridge import in_thread
from staffroom.errors import BadInput, OutcomeUnknown
from staffroom.toolkit import Result, explain


def parts_of(given: Any) -> dict[str, Any]:
    """The fields of a `Wrapped`. A plain function comes here if LangChain has arguments to inject into it."""
    tool = given
    if not isinstance(given, BaseTool):
        kind = "coroutine" if inspect.iscoroutinefunction(given) else "func"
        tool = StructuredTool.from_function(**{kind: given}, description=inspect.getdoc(given) or given.__name__)
    own = tool.args_schema
    schema = own if isinstance(own, dict) else convert_to_openai_tool(tool)["function"]["parameters"]
    if own is None:
        # It was read from the signature of `_run`, to which any other argument would be a TypeError.
        schema = schema | {"additionalProperties": False}
    is_model = isinstance(own, type) and issubclass(own, BaseModel)
    return {
        "function": _Run(given, tool),
        "title": tool.name,
        "about": " ".join(tool.description.split()),
        "schema": schema,
        "check": partial(_check, tool, set(schema.get("properties", ()))) if is_model else None,
    }


def _check(tool: Any, offered: set[str], args: dict[str, Any]) -> None:
    """Its own model has the validators. It also has the injected fields, which nobody may give and none misses."""
    if unknown := args.keys() - offered:
        raise BadInput(f"{tool.name}: there is no argument {min(unknown)}.")
    injected = tool.args_schema.model_fields.keys() - offered
    try:
        tool.args_schema.model_validate(args)
    except ValidationError as error:
        if faults := explain(error, but=injected):
            raise BadInput(f"{tool.name}: {faults}") from None


@dataclass(eq=False)
class _Run:
    given: Any
    tool: BaseTool

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Run) and other.given is self.given

    async def __call__(self, args: dict[str, Any]) -> Result:
        call = {"type": "tool_call", "id": uuid4().hex, "name": self.tool.name, "args": args}
        node = ToolNode([self.tool], handle_tool_errors=False)
        try:
            if _is_async(self.tool):
                output = await node.ainvoke([call], ensure_config(), runtime=_runtime())
            else:
                output = await in_thread(node.invoke, [call], ensure_config(), runtime=_runtime())
        except ToolException as error:
            raise OutcomeUnknown(str(error)) from None
        reply = output["messages"][-1] if isinstance(output, dict) else None
        if not isinstance(reply, ToolMessage):
            raise OutcomeUnknown(f"{self.tool.name} ran and returned a Command, which cannot be applied here.")
        if reply.status == "error":
            raise OutcomeUnknown(str(reply.text))
        text = "" if reply.text == "null" else str(reply.text)
        return Result({"text": text}, text=text, shown="" if text.startswith(("{", "[")) else text)


def _is_async(tool: BaseTool) -> bool:
    return bool(getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun))


def _runtime() -> Runtime[Any]:
    try:
        get_config()
    except RuntimeError:
        return Runtime()  # `staffroom tool` has no graph around it.
    return get_runtime() or Runtime()
