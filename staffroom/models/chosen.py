"""The model that was chosen in Settings or with `staffroom connect`, and when the environment comes before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from staffroom import settings
from staffroom.accounts import store
from staffroom.models.providers import Model, provider_of

DEFAULT = "deepseek:deepseek-flash"


@dataclass(frozen=True)
class Choice:
    """Its key goes to its own address alone, and the environment's key never goes there."""

    model: str
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)


_on_trial: ContextVar[Choice | None] = ContextVar("model on trial", default=None)


@contextmanager
def on_trial(choice: Choice) -> Iterator[None]:
    with _on_trial.set(choice):
        yield


def overriding_setting() -> str:
    return next(filter(settings.text, ("STAFFROOM_MODEL", "DEEPSEEK_API_KEY")), "")


def default_model() -> str:
    record = None if overriding_setting() else store.saved().get(store.MODEL)
    return str(record.about["name"]) if record else settings.text("STAFFROOM_MODEL", DEFAULT)


def is_chosen(model: Model) -> bool:
    """Whether this model is reached with the saved key and address."""
    return bool(_on_trial.get() or _record_for(model))


def choice_for(model: Model) -> Choice | None:
    if trial := _on_trial.get():
        return trial
    return Choice(record.about["name"], **record.secrets) if (record := _record_for(model)) else None


def as_settings() -> dict[str, str]:
    """The saved choice, if it is in use, for a process that is kept away from the store."""
    model = default_model()
    if not (choice := choice_for(model)):
        return {}
    provider = provider_of(model)
    address = {provider.address: choice.url} if choice.url else {}
    return {"STAFFROOM_MODEL": model, provider.key: choice.key or "none"} | address


def _record_for(model: Model) -> store.Record | None:
    provider = provider_of(model)
    given = settings.text(provider.key)
    if not isinstance(model, str) or (given and overriding_setting()):
        return None
    record = store.saved().get(store.MODEL)
    if not record or provider_of(record.about["name"]) != provider:
        return None
    if model == record.about["name"] and not overriding_setting():
        return record
    return None if given or (record.about["server"] and settings.text(provider.address)) else record
