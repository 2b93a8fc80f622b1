"""Works out a workbook's formulas. It runs as a process of its own, since a formula can take any time or memory."""

import json
import subprocess
import sys
from contextlib import suppress
from typing import Any

MOST_SECONDS = 20
_MOST_MEMORY = 2_000_000_000

Place = tuple[str, int, int]
"""A sheet's name, a row and a column, both from 1."""


def values(workbook: bytes, places: list[Place]) -> list[Any]:
    """None for each formula that could not be worked out."""
    given = json.dumps(places).encode() + b"\n" + workbook
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__], input=given, capture_output=True, timeout=MOST_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return [None] * len(places)
    return list(json.loads(done.stdout))


def _links_out(formula: str) -> bool:
    import formualizer

    if "]" in formula:
        with suppress(formualizer.TokenizerError):
            parts = (token.value for token in formualizer.tokenize(formula) if token)
            return any("]" in part.rpartition("!")[0] for part in parts if not part.startswith('"'))
    return False


def _main() -> None:
    import formualizer

    with suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    places = json.loads(sys.stdin.buffer.readline())
    book = formualizer.Workbook.from_bytes(sys.stdin.buffer.read())
    # One link to another workbook would stop the whole pass.
    for sheet, row, column in places:
        if _links_out(book.get_formula(sheet, row, column) or ""):
            book.set_formula(sheet, row, column, "=#REF!")
    book.evaluate_all()
    found = (book.get_value(*place) for place in places)
    print(json.dumps([None if isinstance(value, dict) else value for value in found], default=str))


if __name__ == "__main__":
    _main()
