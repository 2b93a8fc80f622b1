"""Modelled text: filler of a set length, behind marks that say what it stands for.

turn_N is a user's message, task_N a step's brief, call_N a tool call and got_N its result. A step's answer is
done_N on its way to a supervisor, told_N once a team has retold it, and said_N when it is for the user.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

BYTES_PER_TOKEN = 4
FIGURE = "1,551,000"
"""Results hold it and answers quote it, so that the figure check has a claim to trace."""

_FILLER = " the quiet harbour keeps its boats close while rain drifts across the hills"
_MARK = re.compile(r"(turn|task|call|got|done|told|said|acted)_(\d+)")


def tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def marked(kind: str, numbers: Iterable[int]) -> str:
    return " ".join(f"{kind}_{number}" for number in numbers)


def padded(head: str, length: int) -> str:
    """`head`, filled up to `length` tokens."""
    room = max(0, length * BYTES_PER_TOKEN - len(head.encode()))
    return head + (_FILLER * (room // len(_FILLER) + 1))[:room]


def read(text: str) -> dict[str, set[int]]:
    found = defaultdict(set)
    for kind, number in _MARK.findall(text):
        found[kind].add(int(number))
    return found
