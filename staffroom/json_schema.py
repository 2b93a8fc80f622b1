"""Checks a value against somebody else's JSON schema, and fetches nothing that the schema refers to."""

from collections.abc import Mapping
from typing import Any, NoReturn


def validator(schema: Mapping[str, Any], **options: Any) -> Any:
    """Raises ValueError if it is no schema."""
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(dict(schema), retriever=_never_fetch, **options)
    except jsonschema_rs.ReferencingError as error:
        raise ValueError(str(error)) from None


def faults(checking: Any, value: Any) -> str:
    found = checking.iter_errors(value)
    return "; ".join(f"{'.'.join(map(str, one.instance_path)) or 'arguments'}: {one.message[:300]}" for one in found)


def _never_fetch(address: str) -> NoReturn:
    raise ValueError("A schema may not refer to another document.")
