"""How a tool is declared. No LangChain is imported here, so `staffroom tool` starts quickly."""

import inspect
import json
from annotationlib import Format, get_annotations
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from staffroom import disk
from staffroom.bridge import in_thread
from staffroom.errors import BadInput, ServiceError

# Limits on length are far above real use, and an error names any that is passed.
_UNSAID = {"title", "$defs", "$ref", "anyOf", "minLength", "maxLength", "minItems", "maxItems"}
_HOW_TO_ACT = (
    "A function under @tool(act=...) runs before the approval. It must be declared `-> Result` and give a Proposal. "
    "To run a function or a LangChain tool only once it is approved, wrap it in staffroom.with_approval."
)


@dataclass(frozen=True)
class Proposal:
    """An action that waits for the user's approval."""

    args: dict[str, Any]
    """Exactly what will go out, as JSON. Calling the tool with these gives the same proposal, so edits work."""
    description: str
    """The same in Markdown, in the user's language."""
    sealed: dict[str, Any] = field(default_factory=dict)
    """JSON that the action needs and the user cannot edit."""
    version: str = ""
    """The version of what it would change. An edit that finds another version is shown again, not carried out."""
    label: str = ""
    """A few words of Markdown that name it in a receipt. By default, the description's first line."""


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    """What `staffroom tool` prints, and what the model reads unless `text` is set."""
    text: str = ""
    shown: str = ""
    """Markdown for the user, in their language. It stands in for a model's answer where the step ends here."""
    refs: Mapping[str, str] = field(default_factory=dict)
    """Ids with a short label each, kept for later steps and the next turn ("reply to the second one")."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Web addresses with their titles."""
    proposal: Proposal | None = None
    caution: str = ""
    """A clash or an ambiguity. The model always gets to read it, and the user sees it beside a proposal."""
    notice: str = ""
    """Something that code tells the user whatever the model writes, such as a file that could not be read."""
    final: bool = False
    """The model has nothing left to decide, whatever the caution says, so its step can end here."""

    def for_model(self) -> str:
        return self.text or json.dumps(self.data, ensure_ascii=False, separators=(",", ":"), default=str)


@dataclass
class Tool:
    """A function that a model can call. Its docstring and annotations are all that the model is told."""

    function: Callable[..., Any]
    ends_step: bool = False
    """The model must say whether its step is `finished`; if so, `Result.shown` or the proposal is the answer."""
    act: Callable[[Proposal], str] | None = None
    """Carries out an approved proposal and returns the receipt. Only the approval calls it.

    It raises BadInput or ServiceError only when nothing happened, and PartlyDone when its main part did. Any other
    error means that nobody knows.
    """
    _: KW_ONLY
    private: bool = True
    """Its results may hold the user's private text."""
    sends_out: Callable[[Mapping[str, Any]], Sequence[str]] | None = None
    """From its checked arguments to the queries that would leave the machine. Each counts as one tool call."""
    tells_of_others: bool = True
    """Its proposal may tell of earlier ones, as a mail tells of a move, and so is made again if they change."""
    worth_telling: bool = True
    """False: no other proposal can be built on its own."""
    goes_first: Callable[[Mapping[str, Any]], bool] | None = None
    """Whether a proposal with these arguments is carried out before the tool's other ones in the same approval."""
    already_has: Callable[[], Sequence[str]] = tuple
    """Texts that came from where `sends_out` goes, and so are no secret there."""
    sealed: Mapping[str, Any] = field(default_factory=dict)
    """JSON from which its toolset can make it again, to be kept with a proposal."""

    def __post_init__(self) -> None:
        # Once it has run it is too late to learn that it was the action itself.
        if self.act and type(self) is Tool and not _gives_a_result(self.function):
            raise TypeError(_HOW_TO_ACT)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True, format=Format.FORWARDREF)
        fields: dict[str, Any] = {
            name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in parameters_of(self.function).items()
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        return _compact(schema, schema.get("$defs", {}))

    @property
    def form(self) -> dict[str, Any]:
        """The schema from which the page and the terminal make the form for an edit."""
        return self.parameters

    @property
    def finished_flag(self) -> str:
        """The argument by which a model ends its step."""
        return "step_finished" if "finished" in self.parameters["properties"] else "finished"

    def without_placeholders(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Models write null or "" for what they mean to leave out."""
        required = self.parameters.get("required", ())
        return {name: value for name, value in args.items() if value is not None and (value != "" or name in required)}

    def checked(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return self._validated({name: value for name, value in args.items() if value is not None})

    def _validated(self, args: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(self.arguments.model_validate(args))
        except ValidationError as error:
            raise BadInput(f"{self.name}: {explain(error)}") from None

    async def run(self, args: Mapping[str, Any]) -> Result:
        checked = self.checked(args)
        with disk.faults_named(), exit_as_error(self.name):
            return self._as_result(await self._returned(checked))

    async def _returned(self, checked: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(self.function):
            return await self.function(**checked)
        value = await in_thread(partial(self.function, **checked))
        return await value if inspect.isawaitable(value) else value

    def _as_result(self, value: Any) -> Result:
        if isinstance(value, Result):
            return value
        if self.act:
            raise ServiceError(f"{self.name} ran without approval and returned no proposal. {_HOW_TO_ACT}")
        if isinstance(value, str):
            return Result({"text": value}, text=value, shown=value)
        return Result(value if isinstance(value, dict) else {"value": value})


class Toolset(Tool):
    """Stands for tools that are known only once their source has been asked. Each is named `toolset.tool`."""

    listed: Sequence[Tool] = ()
    """What `tools` last found."""

    async def tools(self) -> Sequence[Tool]:
        raise NotImplementedError

    def remade(self, sealed: Mapping[str, Any]) -> Tool:
        """The tool as it was when it made a proposal, perhaps in another process. The source is not asked."""
        raise NotImplementedError


@contextmanager
def exit_as_error(name: str) -> Iterator[None]:
    """A command's `main` may end in `sys.exit`, which would stop the event loop and every run on it."""
    try:
        yield
    except SystemExit as error:
        raise RuntimeError(f"{name} called sys.exit") from error


def annotations_of(function: Any) -> dict[str, Any]:
    """A name in them may be defined further down its module, or only for a type checker."""
    return get_annotations(function, format=Format.FORWARDREF) if inspect.isroutine(function) else {}


def _gives_a_result(function: Any) -> bool:
    returns = annotations_of(function).get("return")
    written = getattr(returns, "__forward_arg__", returns)
    return returns is Result or (isinstance(written, str) and written.rpartition(".")[2] == "Result")


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def toolset_of(name: str) -> str:
    """The toolset to which a tool's name belongs, if any."""
    return name.partition(".")[0] if "." in name else ""


def tool(
    *, ends_step: bool = False, act: Callable[[Proposal], str] | None = None, **traits: Any
) -> Callable[[Callable[..., Any]], Tool]:
    """`traits` are the further fields of `Tool`."""
    return lambda function: Tool(function, ends_step or act is not None, act, **traits)


def explain(error: ValidationError, but: Collection[str] = ()) -> str:
    faults = (fault for fault in error.errors() if not (fault["loc"] and fault["loc"][0] in but))
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in faults)


def _compact(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    """Every token of a schema is sent with every call, so keep only what tells the model something."""
    choices: Sequence[Any] = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    inner = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else None
    inner = choices[0] if len(choices) == 1 else inner
    kept = _compact(inner, definitions) if inner else {}
    for key, value in schema.items():
        if key == "properties":
            kept[key] = {name: _compact(part, definitions) for name, part in value.items()}
        elif key == "items":
            kept[key] = _compact(value, definitions)
        elif key == "anyOf" and not inner:
            kept[key] = [_compact(choice, definitions) for choice in choices]
        elif key not in _UNSAID and (value or key not in ("default", "additionalProperties")):
            kept[key] = value
    return kept


def without_empty(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
