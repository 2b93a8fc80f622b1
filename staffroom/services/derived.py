"""Confirms a figure that is one plain step from the sources.

Few candidates are tried, so that a wrong figure seldom matches by chance: the sentence must name the operation, and
the operands must be sourced figures that the answer quotes close by, or the only amounts that the sources hold.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import combinations, pairwise, permutations

from staffroom.patterns import deferred, pattern
from staffroom.services.mentions import Mention, mentions
from staffroom.services.numerals import fold
from staffroom.services.sourced import significant, stands_for

_NEAR = 600
_PAIRED = 4
_SUMMED = 20
_FEW = 6

_SUM = pattern(
    r"\+|\b(?:total\w*|together|combined|sum|in all|altogether|adds? up|both|plus|comes? to|owe)\b|共|合计|总|加"
)
_DIFFERENCE = pattern(
    r" - |\b(?:sav\w+|differ\w+|gap|more|less|fewer|\w+er than|cheaper|warmer|colder|cooler|up|down|left|leav\w+|minus"
    r"|remain\w*|ris\w+|rose|grew|fell|drop\w*|(?:in|de)creas\w+|extra|over|under|swing)\b|[省差多少剩增减涨降高低贵超]|便宜"
)
_PRODUCT = pattern(r"[×*]|\b(?:x|times|each|apiece|per|at)\b|[乘每]|单价")
_QUOTIENT = pattern(r"[÷/]|\b(?:divided|each|per|split)\b|[除每]|人均")
_MEAN = pattern(r"\b(?:average|mean)\b|平均")
_BY_MONTH = pattern(r"\b(?:a|per) (?:year|month)\b|annual|yearly|monthly|[每一全]年|每月")
_CONVERSIONS = [
    (pattern(r" ?(?:°F|℉|华氏度)"), Decimal("1.8"), 32),
    (pattern(r" ?(?:miles?\b|mph|英里)"), 1 / Decimal("1.609344"), 0),
    (pattern(r" ?(?:km\b|kilomet|公里)"), Decimal("1.609344"), 0),
    (pattern(r" ?(?:feet|ft\b|英尺)"), 1 / Decimal("0.3048"), 0),
    (pattern(r" ?(?:lbs?\b|磅)"), 1 / Decimal("0.45359237"), 0),
]
_NEGATIVE = pattern(r"(?:(?<![\w°])-|零下|minus )\Z")

_LENGTH = pattern(
    r"(?: ?[-–] ?\d+)?\**[ -]?(?:(?P<minutes>min|分)|(?P<hours>h(?:ou)?rs?\b|h\b|个?小时)|(?P<days>days?\b|天)"
    r"|(?P<years>years?\b|年))"
)
_HOURS_BEFORE = pattern(r"(\d\d?) ?(?:h|hrs?|hours?|个?小时),? ?(?:and )?\Z")
_CLOCK = pattern(
    r"(?<![\d:+])(?<!:\d\d:\d\d-)(\d\d?)(?::(\d\d)(?::\d\d)?|点(半|\d\d)?|(?= ?[ap]m\b))(?: ?([ap])m\b)?",
)
_AFTER_A_TIME = pattern(r"\0[^\d\0]{0,14}\Z")
_DATE = deferred(r"(?<!\d)(\d{4})[-年](\d\d?)[-月](\d\d?)")
_YEAR = deferred(r"(?<![\d,.])(?:1\d|20)\d\d(?!\d)")

_THINGS = pattern(
    r"\** ?[封个条场项件位人名份篇]|\**(?: \w{1,20}){0,2}? (?:e-?mail|mail|message|event|meeting|appointment"
    r"|invoice|item|result|guest|attendee|people|recipient|reminder|slot|file|newsletter|task|source"
    r"|unread|thread|conversation|of)"
)
_SOME = pattern(r"\bof (?:them|these|those|the|your|which)\b|\bthe (?:other|rest|remaining)\b|其[中余他]|剩下")
_FIELD = deferred(r'"\w{1,30}": ?(?:true|false|"[^"\n]{0,40}")?')
_LIST_ITEM = deferred(r"^ *(?:[-*•]|\d{1,3}[.)、]) ?\S", re.MULTILINE)
_STRING_LIST = deferred(r'\[(?:"[^"\n]*+",? ?)++\]')


class Derived:
    def __init__(self, answer: str, quoted: list[Mention], sources: Sequence[str]) -> None:
        self._answer = answer
        self._quoted = quoted
        self._sources = list(dict.fromkeys(sources))

    def confirms(self, claim: Mention) -> bool:
        if not claim.money and claim.kind == "plain" and (self._is_length(claim) or self._is_count(claim)):
            return True
        # A small whole number matches too much by chance.
        telling = claim.kind != "plain" or claim.money or claim.value > 12 or claim.value % 1 != 0
        return telling and any(stands_for(claim, abs(value)) for value in self._results(claim))

    @cached_property
    def has_times(self) -> bool:
        return any(len(_clock_times(text)) > 1 for text in self._sources)

    def beside(self, claim: Mention) -> list[Mention]:
        """The sourced figures close to the claim, nearest first."""
        place = bisect_left(self._quoted, claim.start, key=lambda mention: mention.start)
        close = self._quoted[max(0, place - _SUMMED) : place + _SUMMED]
        close = [mention for mention in close if abs(mention.start - claim.start) < _NEAR]
        return sorted(close, key=lambda mention: abs(mention.start - claim.start))

    def _results(self, claim: Mention) -> Iterator[Decimal]:
        close, sentence = self.beside(claim), claim.sentence
        plain = [mention for mention in close if mention.kind == "plain" and mention.value]
        nearest = [_signed(mention) for mention in plain[:_PAIRED]]
        if claim.kind == "percent":
            yield from _percentages(close, sentence)
        elif claim.kind == "ratio":
            yield from (a / b for a, b in permutations(nearest, 2) if a > b)
        if claim.kind != "plain":
            return
        alike = [_signed(mention) for mention in plain if mention.money == claim.money]
        groups = [alike, *(self._amounts if claim.money and significant(claim.value) > 1 else [])]
        for group in groups:
            yield from _sums_and_differences(group, sentence, paired=group is alike or len(group) <= _FEW)
        if _PRODUCT.search(sentence):
            yield from (a * b for a, b in combinations(nearest, 2))
        if _QUOTIENT.search(sentence):
            yield from (a / b for a, b in permutations(nearest, 2))
        for amount in alike[:2]:
            if _BY_MONTH.search(sentence):
                yield from (amount * 12, amount / 12)
            yield from (amount * factor + zero for unit, factor, zero in _CONVERSIONS if unit.match(claim.after))
            for rate in (mention.value / 100 for mention in close[:_PAIRED] if mention.kind == "percent"):
                yield from (amount * rate, amount * (1 + rate), amount * (1 - rate))

    @cached_property
    def _amounts(self) -> list[list[Decimal]]:
        """The sums of money in each of the latest sources, and in all of them, where they are few."""
        each = [[found.value for found in mentions(text) if found.money] for text in self._sources[-_SUMMED:]]
        return [group for group in [*each, [value for group in each for value in group]] if 1 < len(group) <= _SUMMED]

    def _is_length(self, claim: Mention) -> bool:
        if not (unit := _LENGTH.match(claim.after)):
            return False
        if unit["years"]:
            years = {int(year) for year in _YEAR.findall(claim.sentence)} | {day.year for day in self._dates[-1:]}
            return any(claim.value == abs(a - b) for a, b in combinations(years, 2))
        if unit["days"]:
            pairs = combinations(self._dates, 2) if len(self._dates) <= _FEW else ()
            return any(claim.value == (last - first).days for first, last in pairs)
        # Times that stand just before it are the ones that it is about.
        own = _clock_times(claim.sentence) if _AFTER_A_TIME.search(claim.before) else []
        lengths = _lengths(own) if len(own) > 1 else self._lengths
        if unit["hours"]:
            return any(stands_for(claim, Decimal(minutes) / 60) for minutes in lengths)
        hours = _HOURS_BEFORE.search(claim.before)
        return claim.value + 60 * int(hours[1] if hours else 0) in lengths

    @cached_property
    def _lengths(self) -> set[int]:
        return {length for text in [*self._sources, self._answer] for length in _lengths(_clock_times(fold(text)))}

    @cached_property
    def _dates(self) -> list[date]:
        days = set()
        for year, month, day in {parts for text in self._sources for parts in _DATE.findall(text)}:
            with suppress(ValueError):
                days.add(date(int(year), int(month), int(day)))
        return sorted(days)

    def _is_count(self, claim: Mention) -> bool:
        if not _THINGS.match(claim.after):
            return False
        some = _SOME.search(claim.before + claim.after[:12]) and claim.value < max(self._counts, default=0)
        return bool(some) or claim.value in self._counts

    @cached_property
    def _counts(self) -> set[int]:
        """How many things each text lists, and how many of them share a field's value."""
        counts: set[int] = set()
        for text in [*self._sources, self._answer]:
            fields = _FIELD.findall(text)
            counts.update(Counter(fields).values(), Counter(field.partition(":")[0] for field in fields).values())
            counts.update(names.count('"') // 2 for names in _STRING_LIST.findall(text))
            counts.update(len(_LIST_ITEM.findall(part)) for part in [text, *text.split("\n\n")])
        return counts


def _signed(mention: Mention) -> Decimal:
    return -mention.value if _NEGATIVE.search(mention.before) else mention.value


def _sums_and_differences(values: list[Decimal], sentence: str, paired: bool) -> Iterator[Decimal]:
    pairs = list(combinations(values[:_FEW], 2)) if paired else []
    if _SUM.search(sentence) and len(values) > 1:
        yield from (sum(values, Decimal()), sum(set(values), Decimal()))
        # A total that leaves out one of three amounts is the usual slip, so only the nearest two are added.
        if len(values) != 3 and paired:
            yield values[0] + values[1]
    if _MEAN.search(sentence) and len(values) > 1:
        yield sum(values, Decimal()) / len(values)
    if _DIFFERENCE.search(sentence):
        yield from (a - b for a, b in pairs)


def _percentages(close: list[Mention], sentence: str) -> Iterator[Decimal]:
    amounts = [mention.value for mention in close if mention.kind == "plain" and mention.value][:3]
    rates = [mention.value for mention in close if mention.kind == "percent"][:2]
    changes = _DIFFERENCE.search(sentence)
    for part, whole in permutations(amounts, 2):
        if changes:
            yield (part - whole) / whole * 100
        if part < whole:
            yield part / whole * 100
    yield from (100 - rate for rate in rates)
    yield from _sums_and_differences(rates, sentence, paired=True)


def _clock_times(text: str) -> list[int]:
    """In minutes from midnight."""
    return [
        (int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)) * 60
        + int(minute or spoken.replace("半", "30") or 0)
        for hour, minute, spoken, half in _CLOCK.findall(text)
    ]


def _lengths(times: list[int]) -> set[int]:
    """From each time to the next, and the total of the ranges."""
    total = sum(end - start for start, end in zip(times[::2], times[1::2], strict=False))
    return {total, *((end - start) % 720 if end < start else end - start for start, end in pairwise(times))}
