"""An editor names the lines to change and code changes them, so that no model types the whole report again."""

import re
from collections import defaultdict

from staffroom.services.reports import prose

_EDIT = re.compile(r"<(replace|after)\b[^\d>]*(\d+)[^>]*>(.*?)</\1\b[^>]*>", re.DOTALL)
_NUMBER = re.compile(r"^¶\d+ ?", re.MULTILINE)
_LINE = re.compile(r"^.*\S.*$", re.MULTILINE)
_ROW = re.compile(r"\s*(?:\||[-*] |\d+\. )")


def numbered(draft: str) -> str:
    numbers = iter(range(1, len(draft) + 1))
    return _LINE.sub(lambda line: f"¶{next(numbers)} {line[0]}", draft)


def applied(draft: str, answer: str) -> str:
    """The editor's answer may also be the whole report. Anything else, such as "No changes", leaves the draft."""
    if not (edits := _EDIT.findall(answer)):
        keeps_citing = re.search(rf"{prose.LABELS}|\]\(http", answer) or not re.search(prose.LABELS, draft)
        return _NUMBER.sub("", answer) if keeps_citing and 2 * prose.length(answer) > prose.length(draft) else draft
    lines = list(_LINE.finditer(draft))
    replaced: dict[int, str] = {}
    added: dict[int, list[str]] = defaultdict(list)
    for kind, number, text in edits:
        if kind == "replace":
            replaced[int(number)] = _NUMBER.sub("", text.strip("\n"))
        else:
            added[min(max(int(number), 1), len(lines))].append(_NUMBER.sub("", text.strip("\n")))
    parts, start = [], 0
    for number, line in enumerate(lines, 1):
        text = replaced.get(number, line[0])
        for more in added[number]:
            # A blank line would end a table or a list.
            text += ("\n" if _ROW.match(line[0]) and _ROW.match(more) else "\n\n") + more
        parts += [draft[start : line.start()], text] if text.strip() else []
        start = line.end()
    return "".join(parts).strip() or draft
