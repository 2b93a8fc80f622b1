"""An editor names the lines to change and code changes them, so that no model types the whole report again."""

import re
from collections import defaultdict

from staffroom.patterns import deferred
from staffroom.services.reports import drafts, prose

_EDIT = deferred(
    r"<(replace|after)\b[^\d>]*(\d+)(?: ?[-–] ?¶?(\d+))?[^>]*>"
    r"(?:((?:(?!<(?:replace|after)\b).)*?)</(?:replace|after)\b[^>]*>|\n?([^\n]+?)(?=\n|\Z|<(?:replace|after)\b))",
    re.DOTALL,
)
"""One that is never closed ends with its line."""
_HEADING = deferred(r"^#+ ", re.MULTILINE)
_NUMBER = deferred(r"^¶\d+ ?", re.MULTILINE)
_LINE = deferred(r"^.*\S.*$", re.MULTILINE)
_ROW = deferred(r"\s*(?:\||[-*] |\d+\. )")


def numbered(draft: str) -> str:
    numbers = iter(range(1, len(draft) + 1))
    return _LINE.sub(lambda line: f"¶{next(numbers)} {line[0]}", draft)


def applied(draft: str, answer: str) -> str:
    """The editor's answer may also be the whole report. Anything else, such as "No changes", leaves the draft."""
    if not (edits := _EDIT.findall(answer)):
        answer = drafts.tidied(_NUMBER.sub("", answer))
        return answer if _is_whole(answer, draft) else draft
    lines = list(_LINE.finditer(draft))
    replaced: dict[int, str] = {}
    added: dict[int, list[str]] = defaultdict(list)
    for kind, first, last, closed, unclosed in edits:
        text, end = _NUMBER.sub("", (closed or unclosed).strip("\n")), min(int(last or first), len(lines))
        if kind == "replace":
            replaced |= dict.fromkeys(range(int(first), end + 1), "") | {int(first): text}
        else:
            added[max(end, 1)].append(text)
    parts, start = [], 0
    for number, line in enumerate(lines, 1):
        text = replaced.get(number, line[0])
        for more in added[number]:
            # A blank line would end a table or a list.
            text += ("\n" if _ROW.match(line[0]) and _ROW.match(more) else "\n\n") + more
        parts += [draft[start : line.start()], text] if text.strip() else []
        start = line.end()
    return "".join(parts).strip() or draft


def _is_whole(answer: str, draft: str) -> bool:
    """Remarks on a short draft may be as long as it is, and name its labels."""
    keeps_citing = re.search(rf"{prose.LABELS}|\]\(http", answer) or not re.search(prose.LABELS, draft)
    keeps_headings = _HEADING.search(answer) or not _HEADING.search(draft)
    is_long = 2 * prose.length(answer) > prose.length(draft)
    return bool(keeps_citing and keeps_headings and is_long and not re.search(r"(?i)no changes\W*\Z", answer))
