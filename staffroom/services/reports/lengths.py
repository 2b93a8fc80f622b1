"""The length that a request asks for."""

import re
from typing import NamedTuple

from staffroom.patterns import deferred
from staffroom.services.numerals import NUMERAL, fold, numeral

LEEWAY = 0.1
"""The share by which a draft may miss a plain length."""

_SHORTEST = 50
_LENGTH = deferred(
    r"(?:(?P<most>at most|(?:no|not) (?:more|longer) than|(?:less|fewer) than|under|up to|within"
    r"|max(?:imum)?(?: of)?|不要?超过|不多于|最多|少于)"
    r"|(?P<least>at least|(?:no|not) (?:less|fewer) than|more than|over"
    r"|min(?:imum)?(?: of)?|不少于|不低于|至少))? ?"
    rf"(?:(?P<low>{NUMERAL.pattern}) ?(?:[-–—~到至]|to|and) ?)?(?P<number>{NUMERAL.pattern})"
    r"[\s-]*(?:words?\b|(?:chinese )?characters?\b|个?汉?[字词])"
    r"(?:(?P<or_less>,? (?:or (?:less|fewer)|at most|max)|以[内下]|之内)|(?P<or_more>,? (?:or more|at least)|以上))?",
    re.ASCII | re.IGNORECASE,
)


class Length(NamedTuple):
    words: int
    least: int
    most: int | None


def asked(request: str) -> Length | None:
    """None unless the request names exactly one length."""
    found = {length for one in _LENGTH.finditer(fold(request)) if (length := _length(one)).words >= _SHORTEST}
    return found.pop() if len(found) == 1 else None


def _length(found: re.Match[str]) -> Length:
    words, low = (int(numeral(found[name] or "0").value) for name in ("number", "low"))
    if _SHORTEST <= low < words:
        return Length(words, low, words)
    if found["most"] or found["or_less"]:
        return Length(words, 0, words)
    if found["least"] or found["or_more"]:
        return Length(words, words, None)
    return Length(words, round(words * (1 - LEEWAY)), round(words * (1 + LEEWAY)))
