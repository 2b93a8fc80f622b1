"""What an assistant can change for its runs: prompts and model names, and nothing that bears on safety."""

from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field, create_model

from staffroom.engine.members.member import Member
from staffroom.models import clients


def context_schema(members: Iterable[Member]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        "model": (str, Field("", description="provider:model for every role; empty: the setting"))
    }
    for member in members:
        if member.prompt is None:
            continue
        nodes: dict[str, Any] = {"langgraph_nodes": [member.name]}
        fields[f"{member.name}_prompt"] = (
            str,
            Field(member.prompt, json_schema_extra=nodes | {"langgraph_type": "prompt"}),
        )
        fields[f"{member.name}_model"] = (str, Field("", description="provider:model", json_schema_extra=nodes))
    return create_model("Context", __config__={"protected_namespaces": ()}, **fields)


def _value(name: str) -> str | None:
    context = get_runtime().context
    value = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    return value if isinstance(value, str) else None


def prompt_of(member: Member) -> str:
    return _value(f"{member.name}_prompt") or member.prompt or ""


def model_of(member: Member) -> clients.Model:
    return clients.choose(member.name, member.model, _value(f"{member.name}_model"), _value("model"))
