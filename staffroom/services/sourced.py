"""The figures that some texts give, and the other ways in which a writer could fairly put them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from staffroom.patterns import deferred, pattern
from staffroom.services.mentions import IDS, Mention, mentions
from staffroom.services.numerals import SCALES, Numeral, fold

MARKS = r"[ \u202f*_`$€£¥\\({-]*\Z"
_ABOUT = pattern(
    r"(?:\b(?:about|around|roughly|approximately|approx\.?|nearly|almost|some|close to|under|less than)"
    rf"|[~≈约近]为?|大概|差不多|不到|不足){MARKS}"
)
_OVER = pattern(rf"(?:\b(?:over|more than|above|at least|exceeds?|exceeding|upwards of)|[>超逾]过?了?|至少){MARKS}")
_OVER_AFTER = pattern(r"\+(?! ?\d)|[多余]|.{0,2}以上| or more")
_ABOUT_AFTER = pattern(r".{0,2}(?:左右|上下)| or so")
EQUALS = pattern(rf"[=≈]{MARKS}")
_TABLE_SCALE = pattern(
    r"(?:\bin |\(|[$€£] ?)(?:(?:us)?[$€£] ?|usd )?(thousand|million|billion|trillion)s?\b",
    r"\b(thousand|million|billion)s of (?:u\.?s\.? )?(?:dollars|euros|pounds|yuan)",
    r"(?:单位: ?(?:人民币)?|\()([十百千]?[万亿]{1,2}|千)",
)
_PERCENT_HEADING = pattern(r"(?<!\d)(?<!\d )(?:%|percent)|百分比|占比|_chance|humidity")
_FOREIGN = deferred(r"(?<![\d.,])\d{1,3}(?:(?:[. ]\d{3}){1,6}(?:,\d{1,2})?|,\d{1,2})(?!\d)")
_ESCAPED_SPACE = deferred(r"\\[nrt]")
_TIMED_ROW = deferred(r"^[\d:T -]{5,16},\S.*", re.MULTILINE)
_CHINESE = deferred("[一-鿿]")


def significant(value: Decimal) -> int:
    return len(value.normalize().as_tuple().digits)


def like_year(mention: Mention) -> bool:
    return len(mention.written) == 4 and mention.written.isdigit() and 1800 <= mention.value < 2100


class Known:
    """The values in some texts, sorted, on shelves by what they can stand for."""

    def __init__(self, texts: Sequence[str], dates: bool) -> None:
        self._shelves: dict[str, list[Decimal]] = defaultdict(list)
        for text in dict.fromkeys(texts):
            for shelf, value in _values(text, dates):
                self._shelves[shelf].append(value)
        for values in self._shelves.values():
            values.sort()

    def __bool__(self) -> bool:
        return bool(self._shelves["plain"])

    def supports(self, claim: Mention) -> bool:
        about, over = _hedges(claim)
        if claim.kind == "share":
            return self._has(("part", "result"), claim.value * Decimal("0.9"), claim.value * Decimal("1.1"))
        # A stray 3 or 25 in a long page does not make "3 times" or "25%" a sourced figure.
        telling = claim.kind == "plain" or significant(claim.value) > 2 or (claim.kind, claim.value) == ("ratio", 2)
        shelves = ("plain",) if telling else (claim.kind, "result")
        return (
            self._has(shelves, *_span(claim.value, about, over))
            or (claim.other is not None and self._has(("plain",), *_span(claim.other, about, over)))
            or (claim.kind == "percent" and self._has(("part", "result"), *_span(claim.value.scaleb(-2), about, over)))
            or (claim.kind == "plain" and self._has(("year", "mantissa"), claim.value, claim.value))
            or self._heading_lost(claim.mantissa, chinese=bool(_CHINESE.search(claim.written)))
        )

    def offers(self, operand: Numeral) -> bool:
        value = operand.value
        # A model may work in millions or 亿, whatever the source wrote.
        powers = (0, 3, 4, 6, 8, 9, 12) if significant(value) > 1 else (0,)
        return (
            any(self._has(("plain",), *_span(value.scaleb(power))) for power in powers)
            or self._has(("year", "mantissa"), value, value)
            or self._has(("part",), value / 100, value / 100)
            or self._heading_lost(operand.mantissa, chinese=False)
        )

    def _heading_lost(self, mantissa: Decimal, chinese: bool) -> bool:
        """An excerpt of a table often lacks the heading that says "in millions". Only a Chinese one is in 万 or 亿."""
        shelves = ("bare zh",) if chinese else ("bare zh", "bare")
        return significant(mantissa) > 2 and self._has(shelves, mantissa, mantissa)

    def _has(self, shelves: Iterable[str], low: Decimal, high: Decimal) -> bool:
        for shelf in shelves:
            values = self._shelves[shelf]
            index = bisect_left(values, low)
            if index < len(values) and (values[index] < high or values[index] == low):
                return True
        return False


def _hedges(claim: Mention) -> tuple[bool, bool]:
    about = bool(_ABOUT.search(claim.before) or _ABOUT_AFTER.match(claim.after))
    over = bool(_OVER.search(claim.before) or _OVER_AFTER.match(claim.after) or re.search("[多余]", claim.written))
    return about, over


def stands_for(claim: Mention, value: Decimal) -> bool:
    """Whether the claim is this value, or a fair rounding of it."""
    low, high = _span(claim.value, *_hedges(claim))
    return low <= value < high or value == low


def _span(value: Decimal, about: bool = False, over: bool = False) -> tuple[Decimal, Decimal]:
    """The values that a writer could fairly have shortened to this one. The upper end is left out."""
    step = _last_place(value)
    if step >= 1 and (about or over or (value >= 10_000 and significant(value) > 1)):
        step = _last_place(value.normalize())
    slack = step / 2 if about and value < 10 else min(step / 2, value / 10)
    rough = about or _last_place(value) > 1
    cut_short = over or (step != 1 and step <= value / (10 if rough else 100))
    return value - slack, value + (step if cut_short else slack)


def _last_place(value: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(value.as_tuple().exponent))


@lru_cache(maxsize=128)
def _values(text: str, dates: bool) -> tuple[tuple[str, Decimal], ...]:
    """Kept, because one turn checks against the same search results several times."""
    text = _TIMED_ROW.sub(lambda row: row[0].replace(",", "; "), _ESCAPED_SPACE.sub("\n", text))
    folded = fold(text)
    bare = "bare zh" if _CHINESE.search(text) else "bare"
    scales = {_scale(match[match.lastindex or 0]) for match in _TABLE_SCALE.finditer(folded)}
    percent_column = bool(_PERCENT_HEADING.search(folded))
    values = [
        entry
        for mention in (mentions(text, IDS) if dates else mentions(text))
        for entry in _readings(mention, scales, percent_column, bare)
    ]
    for match in _FOREIGN.finditer(IDS.sub(" ", folded)):
        values.append(("mantissa", Decimal(re.sub("[. ]", "", match[0]).replace(",", "."))))
    return tuple(set(values))


def _scale(words: str) -> Decimal:
    return SCALES.get(words.lower()) or SCALES[words[0]] * _scale(words[1:])


def _readings(mention: Mention, scales: set[Decimal], percents: bool, bare: str) -> Iterator[tuple[str, Decimal]]:
    value, written = mention.value, mention.written
    if EQUALS.search(mention.before):
        yield "result", value
    elif like_year(mention) and not scales:
        yield "year", value
        return
    yield "plain", value
    yield mention.kind, value
    yield "mantissa", mention.mantissa
    if mention.other is not None:
        yield "plain", mention.other
    if mention.kind == "percent":
        yield from (("plain", value / 100), ("part", value / 100))
    elif 0 < value < 1 or mention.kind == "share":
        yield "part", value
    if mention.kind == "plain" and value == mention.mantissa:
        yield from (("plain", value * scale) for scale in scales)
        if not scales and mention.other is None:
            yield bare, value
        if percents:
            yield "percent", value
    if re.fullmatch(r"\d{3}(?:[, ][1-9]\d\d)+", written):
        # 120,340,560 may be a row of three numbers.
        yield from (("mantissa", Decimal(part)) for part in re.split("[, ]", written))
