"""The schema of a typed answer: the tool through which a model gives one, and the check of what it gave."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from zlib import crc32

from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.utils.json_schema import dereference_refs
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from staffroom.engine.state import Typed
from staffroom.errors import BadInput
from staffroom.models.call import function
from staffroom.toolkit import explain

KEY = "structured_response"
PURPOSE = "Gives your final answer."


class ResponseFormat:
    """An answer is a tool call that is asked for and never forced: DeepSeek refuses `tool_choice` while it thinks."""

    def __init__(self, declared: Any, owner: str) -> None:
        self.schema: Any = (
            declared.schema if isinstance(declared, AutoStrategy | ProviderStrategy | ToolStrategy) else declared
        )
        try:
            whole = self._described()
            fields = dereference_refs(whole)
        except (PydanticUserError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"{owner}: response_format takes a Pydantic model, a dataclass, a TypedDict or a JSON schema. {error}"
            ) from None
        self.name = re.sub(r"[^A-Za-z0-9_]+", "_", fields.pop("title", "")).strip("_")[:64] or "final_answer"
        self.id = f"{self.name}-{crc32(json.dumps([repr(self.schema), whole]).encode()):x}"
        description = f"{PURPOSE} {fields.pop('description', '')}".strip()
        fields = {key: value for key, value in fields.items() if key not in ("$defs", "definitions", "$schema")}
        # A tool's arguments are an object, so a list or a union goes inside one.
        self._wrapped = fields.get("type", "object" if "properties" in fields else "") != "object"
        if self._wrapped:
            fields = {"properties": {"value": fields}, "required": ["value"]}
        self.tool = function(self.name, description, {"type": "object", **fields})

    def _described(self) -> dict[str, Any]:
        self._adapter: TypeAdapter[Any] | None = None
        if not isinstance(self.schema, Mapping):
            self._adapter = TypeAdapter(self.schema)
            return self._adapter.json_schema()
        from staffroom.json_schema import Validator

        self._validator = Validator(self.schema, formats=True)
        return dict(self.schema)

    def from_call(self, args: Mapping[str, Any]) -> Typed:
        if self._wrapped and "value" not in args:
            raise BadInput("value: Field required")
        return self._checked(args["value"] if self._wrapped else dict(args))

    def adopt(self, typed: Typed | None) -> Typed | None:
        """The same answer in this format, if it is one. A seated graph's comes without any."""
        if not typed or typed["format"]:
            return typed if typed and typed["format"] == self.id else None
        if not isinstance(typed["given"], dict | list):
            return typed if type(typed["given"]) is self.schema else None
        try:
            return self._checked(typed["data"])
        except BadInput:
            return None

    def _checked(self, given: Any) -> Typed:
        value = self.build(given)
        data = self._adapter.dump_python(value, mode="json", by_alias=True) if self._adapter else value
        if isinstance(given, dict) and isinstance(data, dict):
            # A default that is made afresh, such as an id, must be the same each time that the thread is read.
            with suppress(BadInput):
                self.build(data | given)
                given = data | given
        return Typed(format=self.id, given=given, data=data)

    def build(self, given: Any) -> Any:
        if not self._adapter:
            if faults := self._validator.explain(given):
                raise BadInput(faults)
            return given
        try:
            return self._adapter.validate_json(json.dumps(given))
        except ValidationError as error:
            raise BadInput(explain(error)) from None
        except Exception as error:
            # Pydantic lets through whatever else a validator raises, such as a KeyError for an unknown value.
            logging.getLogger(__name__).error("A validator of %s failed", self.name, exc_info=error)
            raise BadInput(f"The check of {self.name} failed with {type(error).__name__}.") from None


Formats = Mapping[str, ResponseFormat]


def declared(schema: Any, owner: str) -> ResponseFormat | None:
    return None if schema is None else ResponseFormat(schema, owner)


def foreign(value: Any) -> Typed:
    """An object that somebody else's code made. It is stored as LangGraph would store it."""
    return Typed(format="", given=value, data=to_jsonable_python(value, fallback=str))


def as_object(typed: Typed | None, formats: Formats) -> Any:
    if not typed or not typed["format"]:
        return typed["given"] if typed else None
    try:
        return formats[typed["format"]].build(typed["given"])
    except KeyError, BadInput:
        # The thread must still open after its schema has been changed.
        logging.getLogger(__name__).warning("A stored answer no longer fits %s, and is given as JSON.", typed["format"])
        return typed["data"]
