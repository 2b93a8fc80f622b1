"""Checks a value against a JSON schema that somebody else wrote."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from jsonschema import SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from staffroom.errors import BadInput

_LONGEST_FAULT = 300


class Validator:
    def __init__(self, schema: Mapping[str, Any], *, formats: bool = False) -> None:
        """Raises ValueError if it is no schema. `formats` holds a value to its "format" too."""
        kind: Any = validators.validator_for(schema, default=validators.Draft202012Validator)
        try:
            kind.check_schema(schema, format_checker=None)
        except SchemaError as error:
            raise ValueError(error.message) from None
        # Without "$schema", a reference to the root keeps this class. An empty registry fetches no other document.
        self._validator = validators.extend(kind, {"pattern": _pattern})(
            {key: part for key, part in schema.items() if key != "$schema"},
            registry=Registry(),
            format_checker=kind.FORMAT_CHECKER if formats else None,
        )

    def faults(self, value: Any) -> list[ValidationError]:
        try:
            return list(self._validator.iter_errors(value))
        except (Unresolvable, re.error) as error:
            raise BadInput(f"The schema cannot be applied: {error}") from None

    def explain(self, value: Any) -> str:
        """Empty if the value fits."""
        return "; ".join(
            f"{'.'.join(map(str, fault.path)) or 'arguments'}: {fault.message[-_LONGEST_FAULT:]}"
            for fault in self.faults(value)
        )


def check_size(schema: Mapping[str, Any], most: int) -> None:
    """Raises ValueError past about `most` characters, with references written out: a few can fill any memory."""
    left: list[tuple[Any, tuple[str, ...]]] = [(schema, ())]
    while left:
        part, within = left.pop()
        if isinstance(part, Mapping):
            left += [(one, within) for pair in part.items() for one in pair]
            if isinstance(name := part.get("$ref"), str) and name not in within:
                left.append((_pointed_at(schema, name), (*within, name)))
        elif isinstance(part, list):
            left += [(one, within) for one in part]
        most -= 2 if isinstance(part, Mapping | list) else len(str(part)) + 2
        if most < 0:
            raise ValueError("The schema is too large.")


def _pointed_at(part: Any, reference: str) -> Any:
    for key in reference.split("/")[1:]:
        part = part[int(key) if isinstance(part, list) else key]
    return part


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    r"""A pattern is JavaScript's. One that Python cannot read, such as \p{L}, is left to whoever wrote it."""
    with suppress(re.error):
        if isinstance(value, str) and not re.search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
