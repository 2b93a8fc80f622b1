"""Sentences, words and lengths, in English and Chinese."""

import re
from itertools import pairwise
from typing import Literal

from staffroom.patterns import deferred

Language = Literal["en", "zh", "other"]

HAN = "一-鿿"
LABELS = r"[\[【]\s*(?:\?|P?\d{1,3}(?:\s*[-–,;，、]\s*P?\d{1,3})*)\s*[\]】]"
"""A citation as a model writes it: [P3], [P3, P7], [P3-P5], or [?] for a claim that it doubts."""

_ABBREVIATION = deferred(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|No|Inc|Ltd|Co|Corp|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs|approx|al|e\.g|i\.e)"
    r"|\A[\s>#*-]*\d+)\Z"
)
# A citation after the full stop still belongs to the sentence before it.
_END = deferred(rf"(?:[。！？]|[.!?](?=[\"'”’)*_]*+(?:\s++(?![a-z])|\[|\Z)))[\"'”’)）*_]*+(?: ?{LABELS})*|\n")
_WORD = deferred(rf"[{HAN}]|[^\W_{HAN}]+(?:[-'’.,][^\W_{HAN}]+)*")
_GRAMMAR = frozenset(
    re.findall(
        r"\w+",
        "a about after all also an and are as at be been but by can could for from had has have in into is it its more "
        "not of on or over said says than that the their them there these they this to was were which while who will "
        "with would",
    )
)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends. Together they cover the whole text."""
    ends = [
        end.end()
        for end in _END.finditer(text)
        if end[0][0] != "." or not _ABBREVIATION.search(text[max(0, end.start() - 12) : end.start()])
    ]
    return list(pairwise(dict.fromkeys([0, *ends, len(text)])))


def terms(text: str) -> set[str]:
    """What it is about: the first letters of its words, and its pairs of Chinese characters."""
    words = {word[:4] for word in re.findall(r"[a-zà-ɏ]{3,}", text.casefold()) if word not in _GRAMMAR}
    return words | set(re.findall(rf"(?=([{HAN}]{{2}}))", text))


def language(text: str) -> Language:
    words = _WORD.findall(text.casefold())
    if len(re.findall("[ぁ-ゖ]", text)) * 10 > len(text):
        return "other"
    if len(re.findall(f"[{HAN}]", text)) * 3 > len(words):
        return "zh"
    return "en" if sum(word in _GRAMMAR for word in words) * 10 > len(words) else "other"


def length(text: str) -> int:
    """In words, each Chinese character being one."""
    return len(_WORD.findall(re.sub(rf"{LABELS}|\]\(\S+\)", " ", text)))
