"""Tables that the terminal shares with the page, which can only read them from its own folder."""

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def table(name: str) -> Any:
    return json.loads((Path(__file__).parents[1] / "page" / "static" / f"{name}.json").read_bytes())
