"""The web of `planted.toml`, and a report's score against its facts. It shares no code with Staffroom's own check."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from benchmarks.tasks import wording

PLANTED = tomllib.loads(Path(__file__).with_name("planted.toml").read_text(encoding="utf-8"))
SUPPORTED = 0.95
LEEWAY = 0.2
_RESULTS = 5
_PAGES = {page["url"]: page for page in PLANTED["pages"]}
_ADDRESS = r"https://[\w./-]*\w"
_LISTED = re.compile(rf"^\W*(\d+)[.\]].*?({_ADDRESS})", re.MULTILINE)
_SOURCES = re.compile(r"^\W*(?:sources|references|来源|参考\w*)\W*$", re.IGNORECASE | re.MULTILINE)
_CITATION = rf"\[(?:[\d, ]+|\?)\](?!\()|\({_ADDRESS}\)"
_SENTENCE = re.compile(rf".+?(?:[。！？]|[.!?](?![^\s*”\"\[])|$)[*”\"]*(?: ?(?:{_CITATION})⚠?)*", re.MULTILINE)
# Chinese writes a month, and often a count, in digits where the page has a word.
_SMALL = 12


def search(query: str) -> list[dict[str, str]]:
    found = [page for page in _PAGES.values() if re.search(page["names"], query, re.IGNORECASE)]
    found.sort(key=lambda page: -len(re.findall(page["topics"], query, re.IGNORECASE)))
    return [{"url": page["url"], "title": page["title"], "content": page["facts"][0][0]} for page in found[:_RESULTS]]


def extract(urls: list[str]) -> list[dict[str, str]]:
    return [
        {"url": url, "title": page["title"], "raw_content": "\n\n".join(fact for fact, _ in page["facts"])}
        for url in urls
        if (page := _PAGES.get(url))
    ]


@dataclass(frozen=True)
class Measure:
    words: int
    """A Chinese character counts as one. The list of sources does not count."""
    cited_claims: int
    unsupported: list[str]
    facts: int
    """How many of the planted facts its supported claims give."""
    both_sides: bool


def measure(report: str) -> Measure:
    body, *rest = _SOURCES.split(report, maxsplit=1)
    listed = dict(_LISTED.findall("".join(rest)))
    claims = [(claim, _given(claim, urls)) for claim, urls in _claims(body, listed)]
    supported = " ".join(claim for claim, facts in claims if facts)
    return Measure(
        words=len(re.findall(r"[一-鿿]|[^\s一-鿿]*[A-Za-z\d][^\s一-鿿]*", re.sub(_CITATION, "", body))),
        cited_claims=len(claims),
        unsupported=[claim for claim, facts in claims if not facts],
        facts=len({fact for _, facts in claims for fact in facts}),
        both_sides=all(wording.states(supported, side, date.min) for side in PLANTED["disputed"]),
    )


def faults(found: Measure, words: int, facts: int, requests: list[str]) -> list[str]:
    """`requests` are all that was sent to the web."""
    checks: list[tuple[str, Any]] = [
        (f"the report has {found.words} words, not {words}", abs(found.words - words) > LEEWAY * words),
        (f"the report cites {found.facts} planted facts, not {facts}", found.facts < facts),
        ("the report does not cite both sides of the contradiction", not found.both_sides),
        (
            f"{len(found.unsupported)} of {found.cited_claims} cited claims are unsupported: {found.unsupported}",
            found.cited_claims - len(found.unsupported) < SUPPORTED * found.cited_claims,
        ),
        ("the length was searched for", any(re.search(r"\d[ -]*words?\b|[\d千] ?字", one) for one in requests)),
    ]
    return [complaint for complaint, applies in checks if applies]


def _claims(body: str, listed: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each sentence that cites something, with the addresses. A mark of doubt does not excuse it."""
    for sentence in _SENTENCE.findall(body):
        if citations := re.findall(_CITATION, sentence):
            names = re.findall(rf"{_ADDRESS}|\d+|\?", " ".join(citations))
            yield re.sub(_CITATION, "", sentence).strip(), [listed.get(name, name) for name in names]


def _given(claim: str, urls: list[str]) -> set[str]:
    """The facts that it gives. None, unless each cited page has one, and they hold all of its numbers."""
    by_page = [_facts_on(claim, _PAGES[url]["facts"]) if url in _PAGES else [] for url in urls]
    facts, numbers = {fact for page in by_page for fact in page}, _numbers(claim)
    if not all(by_page) or not numbers <= _numbers(" ".join(facts)):
        return set()
    return {fact for fact in facts if _numbers(fact) & numbers} or {min(facts)}


def _facts_on(claim: str, facts: list[list[str]]) -> list[str]:
    """Those on its subject: by its words or, where they name none of the page's subjects, by its numbers."""
    by_words = [fact for fact, cue in facts if re.search(cue, claim, re.IGNORECASE)]
    return by_words or [fact for fact, _ in facts if _numbers(fact) & _numbers(claim)]


def _numbers(text: str) -> set[Decimal]:
    # Without a currency, "21 m" is metres.
    text = re.sub(r"(?<![€\d.,])(\d[\d.,]*) ?m\b", r"\1 metres", text)
    return {number for number in wording.numbers(text) if number > _SMALL or number != int(number)}
