"""The environment that a benchmark runs in: a temporary home, no keys, no tracing and no real address."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

_PRIVATE = ("STAFFROOM_", "DEEPSEEK_", "TAVILY_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")
_SETTINGS = {
    "DEEPSEEK_API_KEY": "benchmark",
    "DEEPSEEK_API_BASE": "unset://",
    "STAFFROOM_TAVILY_URL": "unset://",
    "STAFFROOM_WEATHER_URL": "unset://",
    "STAFFROOM_TIMEZONE": "Asia/Shanghai",
    "LANGSMITH_TRACING": "false",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "no_proxy": "127.0.0.1",
}


@contextmanager
def sandbox() -> Iterator[Path]:
    """Yields an empty folder. Child processes inherit the settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE)}
    with tempfile.TemporaryDirectory() as folder:
        home = {"STAFFROOM_HOME": str(Path(folder, "home"))}
        with patch.dict(os.environ, kept | _SETTINGS | home, clear=True):
            yield Path(folder)
