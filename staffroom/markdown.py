"""Puts other people's text into Markdown so that it stays text."""

import re

_MARKS = re.compile(r"[\\`*\[\]<~|]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)")


def plain(text: str) -> str:
    """One line that holds no link, image, tag or emphasis."""
    return _MARKS.sub(r"\\\g<0>", " ".join(text.split()))


def block(text: str) -> str:
    """Many lines, shown exactly as they are."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}text\n{text}\n{fence}"
