"""What background work knows of the user. Memory is in the server's store, so a copy of a few facts is kept here."""

from collections.abc import Mapping

from staffroom.database import Run
from staffroom.desk import Desk
from staffroom.later import store

_FACTS = ("timezone", "country", "working_hours")


def desk_of(run: Run, language: str = "") -> Desk:
    """With no `language`, the one in which the user last set something."""
    return Desk(language or store.note(run, "language", "en"), store.note(run, "preferences", {}))


def keep_language(run: Run, language: str) -> None:
    store.keep_note(run, "language", language)


def keep_preferences(run: Run, preferences: Mapping[str, str]) -> None:
    facts = {name: preferences[name] for name in _FACTS if name in preferences}
    if facts != store.note(run, "preferences", {}):
        store.keep_note(run, "preferences", facts)
