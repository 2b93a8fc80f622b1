"""A team's own context fields. A run brings them all together, and each tool gets the class that its team declared."""

from annotationlib import Format, ForwardRef
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import MISSING, fields, is_dataclass
from functools import lru_cache
from typing import Annotated, Any, get_args, get_type_hints, is_typeddict

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError, create_model

from staffroom.engine import run
from staffroom.engine.members.member import Member
from staffroom.engine.members.seat import Guest
from staffroom.engine.state import Pending
from staffroom.toolkit import explain

_by_proposer: ContextVar[Mapping[str, Any]] = ContextVar("by_proposer")


class Fields(BaseModel):
    """Reads as a class and as a dictionary, since it may stand in for either."""

    model_config = ConfigDict(protected_namespaces=(), arbitrary_types_allowed=True)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


@lru_cache(256)
def fields_of(schema: Any) -> dict[str, tuple[Any, Any]]:
    """Each field's type and default, by the name under which a run gives it."""
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        # The model's own validators must see each value as it was given.
        return {
            field.alias or name: (
                Annotated[field.annotation, SkipValidation],
                Field(... if field.is_required() else _shown(field.default), description=field.description),
            )
            for name, field in schema.model_fields.items()
        }
    if is_typeddict(schema):
        hints = _hints(schema)
        return {name: (hint, Field(... if name in schema.__required_keys__ else None)) for name, hint in hints.items()}
    if not (isinstance(schema, type) and is_dataclass(schema)):
        raise ValueError(f"context_schema takes a dataclass, a TypedDict or a Pydantic model, not {schema!r}.")
    hints = _hints(schema)
    return {
        one.name: (
            hints[one.name],
            Field(... if one.default is one.default_factory is MISSING else _shown(one.default)),
        )
        for one in fields(schema)
        if one.init
    }


def _hints(schema: type) -> dict[str, Any]:
    """A type that is imported only for a type checker cannot be checked, so its field takes any value."""
    hints = get_type_hints(schema, format=Format.FORWARDREF)
    return {name: Any if _is_undefined(hint) else hint for name, hint in hints.items()}


def _is_undefined(hint: Any) -> bool:
    return isinstance(hint, ForwardRef) or any(map(_is_undefined, get_args(hint)))


def _shown(default: Any) -> Any:
    return default if isinstance(default, str | int | float) else None


@lru_cache(256)
def _checker(schema: Any) -> type[BaseModel]:
    own: dict[str, Any] = fields_of(schema)
    return create_model(schema.__name__, __base__=Fields, **own)


def _instance(schema: Any, given: Any) -> Any:
    if not is_typeddict(schema) and isinstance(given, schema):
        return given
    values = _values(schema, given)
    try:
        checked = _checker(schema)(**values)
        return schema(**{name: getattr(checked, name) for name in values})
    except ValidationError as error:
        raise ValueError(f"The run's context does not fit {schema.__name__}. {explain(error)}") from None


def _values(schema: Any, given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {name: given[name] for name in fields_of(schema) if name in given}
    return {name: getattr(given, name) for name in fields_of(schema) if hasattr(given, name)}


def instances(member: Member, given: Any) -> dict[Any, Any]:
    """One of each schema that is declared here or beneath. A seated graph may be run with none, as it may alone."""
    made = {}
    for one in member.everyone():
        if (schema := one.context_schema) and schema not in made:
            needs_some = any(field.is_required() for _, field in fields_of(schema).values())
            if not (isinstance(one, Guest) and needs_some and not _values(schema, given)):
                made[schema] = _instance(schema, given)
    return made


def instance_of(schema: Any) -> Any:
    return run.current().contexts.get(schema) if schema else None


def seen_as(schema: Any) -> AbstractContextManager[None]:
    """For a tool that runs outside its agent's graph, as a look-up does."""
    return _seen(instance_of(schema))


@contextmanager
def deciding(proposals: Sequence[Pending], team: Member, given: Any) -> Iterator[None]:
    """One pause may hold the proposals of members whose schemas differ."""
    schemas = {one["member"]: team.context_for(one["member"]) for one in proposals}
    with _by_proposer.set({name: _instance(schema, given) for name, schema in schemas.items() if schema}):
        yield


def as_proposed(proposal: Pending) -> AbstractContextManager[None]:
    """Inside `deciding`, a proposal's tool gets the class that it would get in its own agent."""
    return _seen(_by_proposer.get({}).get(proposal["member"]))


@contextmanager
def _seen(own: Any) -> Iterator[None]:
    if own is None:
        yield
        return
    config, runtime = get_config(), get_runtime()
    options = {
        key: runtime.override(context=own) if one is runtime else one for key, one in config["configurable"].items()
    }
    with var_child_runnable_config.set(config | {"configurable": options}):
        yield
