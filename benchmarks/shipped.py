"""The supervisor as it is shipped. Importing it reads `mcp.json`, and the user's servers must not join a benchmark."""

import os
import tempfile
from unittest.mock import patch

with tempfile.TemporaryDirectory() as _home, patch.dict(os.environ, STAFFROOM_HOME=_home):
    from graphs.supervisor import graph, team

__all__ = ["graph", "team"]
