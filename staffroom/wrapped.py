"""Tools that were not written for Staffroom, and the one line that puts any of them behind the user's approval."""

import inspect
import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from staffroom.bridge import wait_where_called
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import block, plain
from staffroom.toolkit import Proposal, Result, Tool, Toolset, annotations_of, exit_as_error, parameters_of

if TYPE_CHECKING:
    from staffroom.json_schema import Validator

# The next turn's specialists read 12,000 characters of an answer.
_RECEIPT = 8_000
_LABEL = 80
_INJECTED = re.compile(r"\b(?:ToolRuntime|RunnableConfig|Injected(?:State|Store|ToolCallId|ToolArg))\b")


@dataclass(kw_only=True)
class Wrapped(Tool):
    """A tool with a JSON schema of its own. Its `function` is a coroutine function of the arguments as one mapping."""

    title: str
    about: str
    schema: dict[str, Any]
    check: Callable[[dict[str, Any]], object] | None = field(default=None, compare=False)
    """Raises BadInput. By default the schema alone decides."""
    version: str = ""
    """Stands for where its calls go. A call that was proposed under another is shown again."""

    def __post_init__(self) -> None:
        if self.schema:
            load_validator()

    @property
    def name(self) -> str:
        return self.title

    @property
    def description(self) -> str:
        return self.about

    @cached_property
    def parameters(self) -> dict[str, Any]:
        from langchain_core.utils.json_schema import dereference_refs

        unsaid = ("$defs", "definitions", "$schema")
        schema = {key: part for key, part in dereference_refs(self.schema).items() if key not in unsaid}
        return schema | {"type": "object", "properties": schema.get("properties") or {}}

    @property
    def form(self) -> dict[str, Any]:
        """The mark keeps it from being given the form of a shipped tool with the same name."""
        return self.parameters | {"x-wrapped": True}

    @cached_property
    def validator(self) -> Validator:
        from staffroom.json_schema import Validator

        try:
            return Validator(self.schema)
        except ValueError:
            raise ServiceError(f"{self.name} has a schema that is not valid JSON Schema.") from None

    def without_placeholders(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Here null or "" may mean "clear it", so they go only where the schema refuses them."""
        blank = {name for name, value in args.items() if value in (None, "")} - {*self.schema.get("required", ())}
        faults = self.validator.faults(dict(args)) if blank else ()
        refused = {fault.path[0] for fault in faults if fault.path}
        return {name: value for name, value in args.items() if name not in blank & refused}

    def checked(self, args: Mapping[str, Any]) -> dict[str, Any]:
        if self.check:
            self.check(dict(args))
        elif faults := self.validator.explain(dict(args)):
            raise BadInput(f"{self.name}: {faults}")
        return dict(args)

    async def run(self, args: Mapping[str, Any]) -> Result:
        checked = self.checked(args)
        if not self.act:
            with exit_as_error(self.name):
                return await self.function(checked)
        description = f"**{say('Run', '运行')} {plain(self.name)}**\n\n{as_shown(checked)}"
        proposal = Proposal(checked, description, dict(self.sealed), self.version, label(self.name, checked))
        return Result({"status": "waits for the user's approval"}, proposal=proposal)


@dataclass(frozen=True)
class _Call:
    """An `act` that equals another of the same tool, so that two agents may each wrap it."""

    tool: Wrapped

    def __call__(self, proposal: Proposal) -> str:
        if proposal.version != self.tool.version:
            raise ServiceError(
                say(
                    "Its server's address or command has changed. Approve again to send it to the new one.",
                    "提议之后，其服务器的地址或命令已更改。再次批准即使用新的设置。",
                )
            )
        result = wait_where_called(self.tool.run(proposal.args))
        text = "" if result.data in ({"value": None}, {"text": ""}) else result.for_model()
        return " — ".join(
            filter(None, [label(self.tool.name, proposal.args), plain(cut(text, _RECEIPT)), result.notice])
        )


class _Plain(Tool):
    """A function as the `function` of a `Wrapped`. It gets a null that the user approved, and not its default."""

    checked = Tool._validated

    async def __call__(self, args: Mapping[str, Any]) -> Result:
        """Its errors stay as they are: a full disk does not show that nothing happened."""
        value = await self._returned(self.checked(args))
        if not isinstance(value, Result):
            value = to_jsonable_python(value, fallback=str, bytes_mode="base64")
        return self._as_result(value)


def adopted(given: Any, **traits: Any) -> Tool:
    """A function or a LangChain tool as one of ours."""
    tool = given if isinstance(given, Tool) else Tool(given)
    function = tool.function
    foreign = hasattr(function, "args_schema") or _INJECTED.search(str(annotations_of(function)))
    if foreign and type(tool) is Tool and not tool.act:
        from staffroom.langchain_tools import parts_of

        tool = Wrapped(**_traits(tool), **parts_of(function))
    return replace(tool, **traits) if traits else tool


def _traits(tool: Tool) -> dict[str, Any]:
    return {one.name: getattr(tool, one.name) for one in fields(Tool) if one.name != "function"}


def with_approval(given: Any, **traits: Any) -> Tool:
    """A call to this function or LangChain tool becomes a proposal. It runs only once approved, and at most once."""
    if isinstance(given, Toolset):
        raise TypeError(f"{given.name} needs no with_approval: each of its tools asks, unless `read_only` names it.")
    tool = adopted(given, **traits)
    if tool.act:
        return tool
    if isinstance(tool, Wrapped):
        return replace(tool, act=_Call(tool), ends_step=True, sends_out=None)
    _check_callable(tool.function)
    exact = _Plain(tool.function)
    schema = {key: part for key, part in exact.arguments.model_json_schema().items() if key != "title"}
    parts: Any = {"title": tool.name, "about": tool.description, "schema": schema, "check": exact.checked}
    return with_approval(Wrapped(exact, **parts, **_traits(tool)))


def _check_callable(function: Callable[..., Any]) -> None:
    if not getattr(function, "__name__", "").isidentifier():
        raise TypeError(f"with_approval takes a function with a name, or a LangChain tool, not {function!r}.")
    parameters = parameters_of(function)
    if unfit := [name for name in parameters if name.startswith("_") or name == "model_config"]:
        raise TypeError(f"{function.__name__}: Pydantic cannot check an argument named {unfit[0]}. Rename it.")
    kinds = {parameter.kind.name for parameter in parameters.values()}
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    if yields or kinds - {"POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"}:
        raise TypeError(f"{function.__name__} must take named arguments, and return its result.")


def load_validator() -> None:
    """Called as a tool is declared. Loading reads files, which `langgraph dev` refuses in the middle of a run."""
    import_module("staffroom.json_schema")


def as_shown(args: Mapping[str, Any]) -> str:
    """Every argument, as text that no renderer acts on."""
    return block(_visible(json.dumps(args, ensure_ascii=False, indent=2)))


def label(name: str, args: Mapping[str, Any]) -> str:
    listed = _visible(", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in args.items()))
    return plain(f"{name} ({listed[:_LABEL]}{'…' * (len(listed) > _LABEL)})" if args else name)


def cut(text: str, most: int) -> str:
    if (more := len(text) - most) <= 0:
        return text
    return text[:most] + say(f"… ({more:,} more characters were left out)", f"……（另有 {more:,} 个字符未显示）")


def _visible(text: str) -> str:
    """A character that shows as nothing, or turns text round, could make a card say other than what goes out."""
    hidden = ("Cf", "Cs", "Zl", "Zp", "Cc")
    return re.sub(r"[^\n -~]", lambda c: json.dumps(c[0])[1:-1] if unicodedata.category(c[0]) in hidden else c[0], text)
