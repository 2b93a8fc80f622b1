"""Puts other people's text into Markdown so that it stays text."""

import re

_MARKS = re.compile(r"[\\`*\[\]<~|]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\$(?=[^\s$][^$]*(?<=\S)\$(?!\d))")
_ADDRESS = r"[\w.+-]+@[\w.-]+>"
_ACTIVE = re.compile(rf"(?m)<(?!{_ADDRESS})[A-Za-z/!?]|\][(:]|\*\*|```|~~~")
_GUARDS = re.compile(
    r"(?ms)^(?P<fence>`{3,})(?P<kind>\w*)\n(?P<body>.*?)\n(?P=fence)$|(?P<ticks>`{1,8})[^`\n]+(?P=ticks)"
    rf"|(?P<tag>\\<(?!{_ADDRESS})(?=[A-Za-z/!?]))|\\(?P<mark>[<$])"
    r"|\\\[(?P<inside>[\w -]+)\\\](?![(:])|\\."
)


def plain(text: str) -> str:
    """One line that holds no link, image, tag, emphasis or formula."""
    return _MARKS.sub(r"\\\g<0>", " ".join(text.split()))


def block(text: str) -> str:
    """Many lines, shown exactly as they are."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def readable(markdown: str) -> str:
    """For reading unrendered: without the fences and escapes that guard against nothing. It stays as inert."""

    def bare(found: re.Match[str]) -> str:
        if found["kind"] == "text" and not _ACTIVE.search(found["body"]):
            return found["body"]
        return "&lt;" if found["tag"] else found["mark"] or (f"[{found['inside']}]" if found["inside"] else found[0])

    return _GUARDS.sub(bare, markdown)
