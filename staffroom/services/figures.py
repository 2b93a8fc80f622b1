"""Tells the figures that came from a source from those that a model worked out in its head."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal, localcontext
from functools import lru_cache
from typing import Literal

from staffroom.services.mentions import IDS, Mention, mentions, pattern
from staffroom.services.numerals import SCALES, WIDE, Numeral, fold

Request = Literal["formula", "word problem", "talk"]

SMALL = 12
_CONSTANTS = frozenset(
    Decimal(constant)
    for group in (
        "14 24 28 29 30 31 52 60 90 168 180 360 365 365.25 366 1440 3600 8760 86400",
        "0.25 0.5 0.75 1024 1048576 1073741824 3.14 3.1416 3.14159 9.8 9.81",
        "1.8 32 273.15 3.6 2.54 25.4 30.48 0.3048 3.28 3.281 3.28084 36 1760 5280 0.9144 1.852",
        "1.6 1.61 1.609 1.6093 1.60934 1.609344 0.62 0.621 0.6214 0.621371 2.59 2.471 10.764 43560",
        "16 2.2 2.205 2.2046 2.20462 0.454 0.4536 0.453592 0.45359237 28.35 31.1035 3.785 3.78541 4.184",
    )
    for constant in group.split()
)

_MARKS = r"[ \u202f*_`$€£¥\\({-]*\Z"
_ABOUT = pattern(
    r"(?:\b(?:about|around|roughly|approximately|approx\.?|nearly|almost|some|close to|under|less than)"
    rf"|[~≈约近]为?|大概|差不多|不到|不足){_MARKS}"
)
_OVER = pattern(rf"(?:\b(?:over|more than|above|at least|exceeds?|exceeding|upwards of)|[>超逾]过?了?|至少){_MARKS}")
_OVER_AFTER = pattern(r"\+(?! ?\d)|[多余]|.{0,2}以上| or more")
_ABOUT_AFTER = pattern(r".{0,2}(?:左右|上下)| or so")
_EQUALS = pattern(rf"[=≈]{_MARKS}")
_RESULT = pattern(
    r"(?:[=≈]|\b(?:equals?|totals?|totall?ing|makes|leaves|comes to|adds? up to|average|a factor of)"
    r"|\b(?:total|sum|answer|result|difference|average|mean|ratio|product)(?: of| is|:| would be)"
    rf"|等于|还剩下?|(?:[总一]共|[合总共]计|总[和数]|结果|答案|平均|相差)[是为有:]?)(?: about| roughly|约)?{_MARKS}"
)
_COUNTED = pattern(rf"(?:\b(?:the|these|those|all|your|both|first|last|next|past)|[这那前每]){_MARKS}")
_OPERAND = pattern(r"(?:[×÷/*]|\b(?:x|times|cdot|div|by|per|out of)|[乘除]以?|每)(?<!\*\*) ?\Z")
_NAME = re.compile(r"[a-z,] (?!USD|EUR|GBP|CNY|RMB|JPY)[A-Z][A-Za-z]+ \Z")
_DOUBLING = pattern(r"twice|(?:doubl|tripl|quadrupl)[a-z]+|half|一半|[两翻加]倍|翻一?番")
_COMPARED = pattern(r" (?:as|the (?:size|number|population|amount))\b")
_ENDS_PHRASE = pattern(r"\**(?:[.,!。]|$|[个人元块天年次岁只本件名位张辆米小分公美])")
_FACT = pattern(
    r"(?:12[ -]?(?:months?|个月)|24[ -]?(?:hours?|个?小时)|60[ -]?(?:minutes?|seconds?|分钟|秒)|52[ -]?(?:weeks?|周)"
    r"|(?:7|36[56])[ -]?(?:days?|天)|100 ?(?:%|per ?cent)|(?:a|one) hundred per ?cent|百分之一?百)"
)
_DURATION = pattern(r"(?:15|20|30|45|90)[ -]?(?:min|分钟)|a quarter of an hour")
_FORMULA = pattern(
    r"[\d)] ?(?:[-+*/×÷^x加减乘除]|\*\*) ?[\d(以]|\b(?:plus|minus|divided|multipl|squared|root of)",
    r"(?:%|percent) of [$€£¥]?\d|\d\D{0,2}的 ?(?:[\d.]+ ?%|百分之)",
)
_STATED = pattern(rf"(?:\bis|['’]s|[是为]){_MARKS}")
_UNIT = pattern(r"\** ?(?:[元块人个件名]|[美欧日]元|(?:dollars|euros|pounds|yuan|people|usd|eur|rmb)\b)")
_WORD_PROBLEM = pattern(
    r"\bhow (?:many|much|long|old|far|fast)|\b(?:calculate|add|subtract|times|sum|average|total|left|half|double)\b",
    r"[加减乘除几]|多少|平方|平均",
)
_TABLE_SCALE = pattern(
    r"(?:\bin |\(|[$€£] ?)(?:(?:us)?[$€£] ?|usd )?(thousand|million|billion|trillion)s?\b",
    r"\b(thousand|million|billion)s of (?:u\.?s\.? )?(?:dollars|euros|pounds|yuan)",
    r"(?:单位: ?(?:人民币)?|\()([十百千]?[万亿]{1,2}|千)",
)
_PERCENT_HEADING = pattern(r"(?<!\d)(?<!\d )(?:%|percent)|百分比|占比")
_FOREIGN = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:[. ]\d{3}){1,6}(?:,\d{1,2})?|,\d{1,2})(?!\d)")


def unsupported(text: str, grounds: Sequence[str], asked: str) -> list[str]:
    """The figures in `text`, as written there, that neither `grounds` nor the user's message `asked` supports."""
    claims = mentions(text)
    if not claims:
        return []
    with localcontext(WIDE):
        known = _Known([*grounds, asked], dates=False)
        request = _request(asked)
        doubted = (claim for claim in claims if _is_figure(claim, request) and not known.supports(claim))
        return list(dict.fromkeys(text[claim.start : claim.end] for claim in doubted))


def unsourced(operands: Iterable[tuple[str, Numeral]], grounds: Sequence[str]) -> list[str]:
    """The operands of a calculation, as written, that are neither constants nor in `grounds`."""
    with localcontext(WIDE):
        doubted = {written: operand for written, operand in operands if not _is_constant(operand.value)}
        known = _Known(grounds if doubted else (), dates=True)
        return [written for written, operand in doubted.items() if not known.offers(operand)]


def _is_constant(value: Decimal) -> bool:
    return _is_small(value) or value in _CONSTANTS or value.normalize().as_tuple().digits == (1,)


def _is_small(value: Decimal) -> bool:
    return value <= SMALL and value == value.to_integral_value()


def _significant(value: Decimal) -> int:
    return len(value.normalize().as_tuple().digits)


def _like_year(mention: Mention) -> bool:
    return len(mention.written) == 4 and mention.written.isdigit() and 1800 <= mention.value < 2100


def _request(asked: str) -> Request:
    numbers = mentions(asked)
    if numbers and _FORMULA.search(fold(asked)):
        return "formula"
    enough = sum(not _like_year(number) for number in numbers) > (len(asked) > 40)
    return "word problem" if enough and _WORD_PROBLEM.search(asked) else "talk"


def _is_figure(claim: Mention, request: Request) -> bool:
    """Whether this is a claim that needs a source. Small counts are plain talk, unless the user asked for a sum."""
    written, doing_sums = claim.written, request != "talk"
    if _RESULT.search(claim.before) and claim.kind == "plain":
        return not (claim.worded and claim.value == 1 and not _ENDS_PHRASE.match(claim.after))
    if _FACT.match(written + claim.after) and request != "formula" and not _EQUALS.search(claim.before):
        return False
    if _DURATION.match(written + claim.after) and not doing_sums:
        return False
    if _OPERAND.search(claim.before) and claim.kind == "plain" and _is_constant(claim.value):
        return False
    if _DOUBLING.fullmatch(written):
        return bool(_COMPARED.match(claim.after)) or (written == "两倍" and claim.before.endswith("的"))
    if claim.kind != "plain" or claim.before.endswith(tuple("$€£¥")):
        return True
    if _like_year(claim):
        unlikely = not 1990 < claim.value < 2040 or bool(_STATED.search(claim.before))
        return request == "formula" or bool(_UNIT.match(claim.after)) or (doing_sums and unlikely)
    if _is_small(claim.value):
        embedded = claim.worded and (claim.value == 1 or not written.isascii())
        if embedded and (not _ENDS_PHRASE.match(claim.after) or (claim.value == 1 and claim.before.strip())):
            return False
        return doing_sums and not _COUNTED.search(claim.before)
    return doing_sums or len(written) > 4 or claim.value != claim.mantissa or not _NAME.search(claim.before)


class _Known:
    """The values in some texts, sorted, on shelves by what they can stand for."""

    def __init__(self, texts: Sequence[str], dates: bool) -> None:
        self._shelves: dict[str, list[Decimal]] = defaultdict(list)
        for text in dict.fromkeys(texts):
            for shelf, value in _values(text, dates):
                self._shelves[shelf].append(value)
        for values in self._shelves.values():
            values.sort()

    def supports(self, claim: Mention) -> bool:
        about = bool(_ABOUT.search(claim.before) or _ABOUT_AFTER.match(claim.after))
        over = bool(_OVER.search(claim.before) or _OVER_AFTER.match(claim.after) or re.search("[多余]", claim.written))
        if claim.kind == "share":
            return self._has(("part", "result"), claim.value * Decimal("0.9"), claim.value * Decimal("1.1"))
        # A stray 3 or 25 in a long page does not make "3 times" or "25%" a sourced figure.
        telling = claim.kind == "plain" or _significant(claim.value) > 2 or (claim.kind, claim.value) == ("ratio", 2)
        shelves = ("plain",) if telling else (claim.kind, "result")
        return (
            self._has(shelves, *_span(claim.value, about, over))
            or (claim.other is not None and self._has(("plain",), *_span(claim.other, about, over)))
            or (claim.kind == "percent" and self._has(("part", "result"), *_span(claim.value.scaleb(-2), about, over)))
            or (claim.kind == "plain" and self._has(("year", "mantissa"), claim.value, claim.value))
            or self._heading_lost(claim.mantissa)
        )

    def offers(self, operand: Numeral) -> bool:
        value = operand.value
        # A model may work in millions or 亿, whatever the source wrote.
        powers = (0, 3, 4, 6, 8, 9, 12) if _significant(value) > 1 else (0,)
        return (
            any(self._has(("plain",), *_span(value.scaleb(power))) for power in powers)
            or self._has(("year", "mantissa"), value, value)
            or self._has(("part",), value / 100, value / 100)
            or self._heading_lost(operand.mantissa)
        )

    def _heading_lost(self, mantissa: Decimal) -> bool:
        """An excerpt of a table often lacks the heading that says "in millions"."""
        return _significant(mantissa) > 2 and self._has(("plain",), mantissa, mantissa)

    def _has(self, shelves: Iterable[str], low: Decimal, high: Decimal) -> bool:
        for shelf in shelves:
            values = self._shelves[shelf]
            index = bisect_left(values, low)
            if index < len(values) and (values[index] < high or values[index] == low):
                return True
        return False


def _span(value: Decimal, about: bool = False, over: bool = False) -> tuple[Decimal, Decimal]:
    """The values that a writer could fairly have shortened to this one. The upper end is left out."""
    step = _last_place(value)
    if step >= 1 and (about or over or (value >= 10_000 and _significant(value) > 1)):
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
    folded = fold(text)
    scales = {_scale(match[match.lastindex or 0]) for match in _TABLE_SCALE.finditer(folded)}
    percent_column = bool(_PERCENT_HEADING.search(folded))
    values = [
        entry
        for mention in (mentions(text, IDS) if dates else mentions(text))
        for entry in _readings(mention, scales, percent_column)
    ]
    for match in _FOREIGN.finditer(IDS.sub(" ", folded)):
        values.append(("mantissa", Decimal(re.sub("[. ]", "", match[0]).replace(",", "."))))
    return tuple(set(values))


def _scale(words: str) -> Decimal:
    return SCALES.get(words.lower()) or SCALES[words[0]] * _scale(words[1:])


def _readings(mention: Mention, scales: set[Decimal], percents: bool) -> Iterator[tuple[str, Decimal]]:
    value, written = mention.value, mention.written
    if _EQUALS.search(mention.before):
        yield "result", value
    elif _like_year(mention) and not scales:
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
        if percents:
            yield "percent", value
    if re.fullmatch(r"\d{3}(?:[, ][1-9]\d\d)+", written):
        # 120,340,560 may be a row of three numbers.
        yield from (("mantissa", Decimal(part)) for part in re.split("[, ]", written))
