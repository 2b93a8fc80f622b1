"""What an assistant can change for its runs: prompts, model names and the fields that its teams declare."""

from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.config import get_config
from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field, create_model

from staffroom.engine import run
from staffroom.engine.members.member import Member
from staffroom.engine.members.seat import Guest
from staffroom.engine.own_context import Fields, fields_of
from staffroom.models import clients


def context_schema(members: Sequence[Member]) -> type[BaseModel]:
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
    own: dict[str, Any] = {}
    for member in members:
        for name, (hint, field) in fields_of(member.context_schema).items() if member.context_schema else ():
            if isinstance(member, Guest):
                own.setdefault(name, (hint, None if field.is_required() else field))
            elif name in fields:
                raise ValueError(f"{member.name}: the context field {name!r} is the engine's own.")
            else:
                own[name] = (hint, field)
    return create_model("Context", __base__=Fields, **(own | fields))


def check_names(given: Any, schema: Any) -> None:
    undeclared = given.keys() - schema.model_fields.keys() if isinstance(given, Mapping) else ()
    # One context may serve several graphs, and name roles that this one lacks.
    if unknown := sorted(name for name in undeclared if not name.endswith(("_prompt", "_model"))):
        raise ValueError(
            f"The run's context has fields that nothing declares: {', '.join(unknown)}. "
            "Declare them with context_schema= on a team or an agent."
        )


def _value(name: str) -> str | None:
    # Inside a member, the runtime holds only that member's own fields.
    this = get_config()["configurable"].get(run.KEY)
    context = this.context if this else get_runtime().context
    value = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    return value if isinstance(value, str) else None


def prompt_of(member: Member) -> str:
    return _value(f"{member.name}_prompt") or member.prompt or ""


def model_of(member: Member) -> clients.Model:
    return clients.choose(member.name, member.model, _value(f"{member.name}_model"), _value("model"))
