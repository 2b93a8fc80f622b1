"""A search, with the operators that people and models know from Gmail."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from staffroom.errors import BadInput
from staffroom.services.mail import words
from staffroom.services.mail.conversations import WaitingOn
from staffroom.services.mail.folders import role_by_name

_COLUMNS = {
    **dict.fromkeys(("from", "sender", "发件人"), "sender"),
    **dict.fromkeys(("to", "cc", "收件人"), "recipients"),
    **dict.fromkeys(("subject", "主题"), "subject"),
    **dict.fromkeys(("filename", "attachment"), "files"),
}
_BOUNDS = {"after": "since", "since": "since", "newer": "since", "before": "before", "older": "before"}
_DAYS = {"d": 1, "w": 7, "m": 30, "y": 365}
_OTHERS = (
    "account is in folder label has newer_than older_than bcc category larger smaller size list date received body"
)
_NAMES = "|".join([*_COLUMNS, *_BOUNDS, *_OTHERS.split()])
_PART = re.compile(
    rf'(?P<minus>-(?=[^\W\d]|"))?(?:(?P<name>(?i:{_NAMES}))[:：](?=\S))?(?P<value>"[^"]*"|(?<=:)\([^()]*\)|[^\s()]+)'
)
_SPACED = re.compile(rf"(?i)(?<![^\s-])({'|'.join(_COLUMNS)})[:：] +")
_UNDERSTOOD = (
    "from: to: cc: subject: filename: has:attachment is:unread is:read is:flagged is:bulk -is:bulk in:FOLDER "
    "account:NAME after: before: newer_than:7d older_than:7d, OR between words, and -word"
)


class Term(NamedTuple):
    column: str
    text: str

    def for_match(self, beginnings: bool) -> str:
        phrases = words.for_match(self.text, beginnings)
        return f"{self.column}{':' * bool(self.column)}({phrases})" if phrases else ""


@dataclass(frozen=True)
class Query:
    wanted: tuple[tuple[Term, ...], ...] = ()
    """A mail must hold one term of each group."""
    unwanted: tuple[Term, ...] = ()
    since: datetime | None = None
    before: datetime | None = None
    unread: bool | None = None
    role: str | None = None
    has_attachment: bool = False
    limit: int = 10
    waiting_on: WaitingOn | None = None
    bulk: bool | None = None
    flagged: bool = False
    folder: str = ""
    """A folder or label by its title, where `role` does not name it."""
    account: str = ""

    @property
    def words(self) -> str:
        return " ".join(term.text for group in self.wanted for term in group if not term.column)

    def match(self, beginnings: bool) -> str:
        """Empty where there are no words to go by."""
        groups = (" OR ".join(filter(None, (term.for_match(beginnings) for term in group))) for group in self.wanted)
        return " AND ".join(f"({group})" for group in groups if group)

    def barred(self) -> str:
        return " OR ".join(filter(None, (term.for_match(False) for term in self.unwanted)))


def with_text(query: Query, text: str, moment: Callable[[str, str], datetime]) -> Query:
    """Adds what was typed in the search box. `moment(bound, text)` reads a day or a time."""
    parts = list(_PART.finditer(_SPACED.sub(r"\1:", text)))
    either = after_term = False
    # In a pasted DO NOT REPLY, every word is only a word.
    has_operators = not (text.isupper() and "NOT" in text.split())
    for at, part in enumerate(parts):
        name, value = (part["name"] or "").lower(), part["value"]
        if has_operators and part[0] in ("OR", "AND", "NOT") and at < len(parts) - 1 and (at or part[0] == "NOT"):
            either = part[0] == "OR"
            continue
        negated = bool(part["minus"] or (has_operators and at and parts[at - 1][0] == "NOT"))
        is_term = name in ("", "body", *_COLUMNS)
        if either and (negated or not (is_term and after_term)):
            raise _not_understood(f"OR {part[0]}")
        choices = value.strip("()").split(" OR ") if value.startswith("(") else [value.strip('"')]
        terms = tuple(Term(_COLUMNS.get(name, ""), choice) for choice in choices)
        if not is_term:
            query = _filtered(query, name, value.strip('"').lower(), negated, moment)
        elif negated:
            query = replace(query, unwanted=query.unwanted + terms)
        elif either:
            query = replace(query, wanted=(*query.wanted[:-1], query.wanted[-1] + terms))
        else:
            query = replace(query, wanted=(*query.wanted, terms))
        either, after_term = False, is_term and not negated
    return query


def _filtered(query: Query, name: str, value: str, negated: bool, moment: Callable[[str, str], datetime]) -> Query:
    if name in ("is", "label") and value in ("read", "unread"):
        return replace(query, unread=(value == "unread") != negated)
    if name == "is" and value == "bulk":
        return replace(query, bulk=not negated)
    if negated:
        raise _not_understood(f"-{name}:{value}")
    if name in ("is", "label") and value in ("flagged", "starred"):
        return replace(query, flagged=True)
    if name in ("is", "in", "folder", "label") and role_by_name(value):
        return replace(query, role=role_by_name(value))
    if name in ("in", "folder", "label"):
        return replace(query, folder=value)
    if name == "account":
        return replace(query, account=value)
    if name == "has" and value in ("attachment", "attachments"):
        return replace(query, has_attachment=True)
    if name.endswith("_than") and (age := re.fullmatch(r"(\d{1,4})([dwmy])", value)):
        name, value = name.removesuffix("_than"), f"-{int(age[1]) * _DAYS[age[2]]}"
    if name not in _BOUNDS:
        raise _not_understood(f"{name}:{value}")
    if day := re.fullmatch(r"(\d{4})[/-](\d\d?)[/-](\d\d?)", value):
        value = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}"
    found = moment(_BOUNDS[name], value)
    return replace(query, since=found) if _BOUNDS[name] == "since" else replace(query, before=found)


def _not_understood(text: str) -> BadInput:
    return BadInput(f"The search operator {text[:60]!r} is not understood. These are: {_UNDERSTOOD}.")
