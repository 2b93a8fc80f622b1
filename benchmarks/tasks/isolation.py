"""Keeps the user's model, set or connected, and hides every account and store of theirs."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.tasks import days
from staffroom.models import chosen

_PRIVATE = ("STAFFROOM_", "TAVILY_", "OPEN_METEO_", "LANGSMITH_", "LANGCHAIN_TRACING", "DATABASE_URL", "REDIS_URL")
_OF_THE_MODEL = re.compile(r"STAFFROOM_(\w+_)?(MODEL(_\w+)?|THINKING)")


@contextmanager
def isolated() -> Iterator[Path]:
    """Yields a home folder that does not exist yet, and removes it afterwards."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_PRIVATE) or _OF_THE_MODEL.fullmatch(name)
    } | chosen.as_settings()
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    with tempfile.TemporaryDirectory(prefix="staffroom-task-", ignore_cleanup_errors=True) as folder:
        home = Path(folder, "home")
        own = {"STAFFROOM_HOME": str(home), "STAFFROOM_TIMEZONE": days.ZONE.key}
        with patch.dict(os.environ, kept | own | {"PYTHON_DOTENV_DISABLED": "1", "no_proxy": direct}, clear=True):
            yield home
