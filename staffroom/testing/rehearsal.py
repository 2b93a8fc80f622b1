"""Plays a script to a team, away from the user's own home folder, accounts and keys."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from keyring.backends import fail
from langgraph.store.memory import InMemoryStore
from langsmith import tracing_context

from staffroom.engine.members.team import Team
from staffroom.models import clients
from staffroom.testing.model import ScriptedModel, playing
from staffroom.testing.script import Script
from staffroom.testing.talk import Talk

_USERS_OWN = re.compile(r"^(STAFFROOM|DEEPSEEK|TAVILY|OPEN_METEO)_|_API_KEY$")


def own_settings(home: Path) -> dict[str, str]:
    # Search and weather need no key. With no address, a call to them fails and never reaches the real service.
    return {"STAFFROOM_HOME": str(home), "STAFFROOM_TAVILY_URL": "unset://", "STAFFROOM_WEATHER_URL": "unset://"}


@contextmanager
def scripted(
    declared: Any, /, *, context: Any = None, settings: Mapping[str, str] | None = None, **roles: list[Any]
) -> Iterator[Talk]:
    """A conversation in which each team and agent gives the replies that are listed under its name."""
    script = Script()
    script.script(**roles)
    kept = {name: value for name, value in os.environ.items() if not _USERS_OWN.search(name)}
    with (
        TemporaryDirectory(prefix="staffroom-test-", ignore_cleanup_errors=True) as home,
        patch.dict(
            os.environ,
            {**kept, **own_settings(Path(home)), "STAFFROOM_TIMEZONE": "UTC", **(settings or {})},
            clear=True,
        ),
        patch.object(clients, "choose", lambda role, *_: ScriptedModel(role=role)),
        # `set_keyring` could be undone only by first opening the real one.
        patch("keyring.core._keyring_backend", fail.Keyring()),
        tracing_context(enabled=False),
    ):
        playing.append(script)
        try:
            yield Talk(_as_in_code(declared), InMemoryStore(), context, script)
        finally:
            playing.remove(script)
        script.check()


def _as_in_code(member: Any) -> Any:
    """Without the agents for `mcp.json`, which was read when the team was imported."""
    if not isinstance(member, Team) or not any(one.from_home for one in member.everyone()):
        return member
    kept = copy(member)
    kept.seats = [replace(seat, who=_as_in_code(seat.member)) for seat in member.seats if not seat.member.from_home]
    return kept
