"""Tells the figures that came from a source from those that a model worked out in its head."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal, localcontext
from typing import Literal

from staffroom.patterns import pattern
from staffroom.services import everyday
from staffroom.services.derived import Derived
from staffroom.services.mentions import Mention, mentions, unlabelled
from staffroom.services.numerals import WIDE, Numeral
from staffroom.services.sourced import EQUALS, MARKS, Known, like_year, significant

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

_RESULT = pattern(
    r"(?:[=≈]|\b(?:equals?|totals?|totall?ing|makes|leaves|comes to|adds? up to|average|a factor of)"
    r"|\b(?:total|sum|answer|result|difference|average|mean|ratio|product)(?: of| is|:| would be)"
    rf"|等于|还剩下?|(?:[总一]共|[合总共]计|总[和数]|结果|答案|平均|相差)[是为有:]?)(?: about| roughly|约)?{MARKS}"
)
_COUNTED = pattern(rf"(?:\b(?:the|these|those|all|your|both|first|last|next|past)|[这那前每]){MARKS}")
_OPERAND = pattern(r"(?:[×÷/*]|\b(?:x|times|cdot|div|by|per|out of)|[乘除]以?|每)(?<!\*\*) ?\Z")
_NAME = re.compile(r"[a-z,] (?!USD|EUR|GBP|CNY|RMB|JPY)[A-Z][A-Za-z]+ \Z")
_DOUBLING = pattern(r"twice|(?:doubl|tripl|quadrupl)[a-z]+|half|一半|[两翻加]倍|翻一?番")
_COMPARED = pattern(r" (?:as|the (?:size|number|population|amount))\b")
_ENDS_PHRASE = pattern(r"\**(?:[.,!。]|$|[个人元块天年次岁只本件名位张辆米小分公美])")
_FACT = pattern(
    r"(?:12[ -]?(?:months?|个月)|24[ -]?(?:hours?|个?小时)|60[ -]?(?:minutes?|seconds?|分钟|秒)|52[ -]?(?:weeks?|周)"
    r"|(?:7|36[56])[ -]?(?:days?|天)|100 ?(?:%|per ?cent)|(?:a|one) hundred per ?cent|百分之一?百)"
)
_FORMULA = pattern(
    r"[\d)] ?(?:[+*/×÷^x加减乘除]|\*\*) ?[\d(以]|\b(?:plus|minus|divided|multipl|squared|root of)",
    r"[\d)] ?- ?(?:\(|\d[\d,.]*+(?![ -]?(?:[a-z]|(?![等是得])[一-鿿])))",
    r"(?:%|percent) of [$€£¥]?\d|\d\D{0,2}的 ?(?:[\d.]+ ?%|百分之)",
)
_STATED = pattern(rf"(?:\bis|['’]s|[是为]){MARKS}")
_UNIT = pattern(r"\** ?(?:[元块人个件名]|[美欧日]元|(?:dollars|euros|pounds|yuan|people|usd|eur|rmb)\b)")
_WORD_PROBLEM = pattern(
    r"\bhow (?:many|much|long|old|far|fast)",
    r"\b(?:calculate|add(?! an? )|subtract|times|sum|average|total|left|half|double)\b",
    r"(?<![添参])加(?![一个到入班])|(?<!删)除|[减乘]|几(?![点号])|多少|平方|平均",
)
_ALSO_FACTS = pattern(
    r"\b(?:total|add up|how (?:many|much)|calculate|compare|search|look up|research|and tell|then|also)\b",
    "多少|[总一]共|合计|[计再]算|比较|[搜查]|然后|另外|顺便",
)


def unsupported(text: str, grounds: Sequence[str], asked: str) -> list[str]:
    """The figures in `text`, as written there, that neither `grounds` nor the user's message `asked` supports."""
    prose = everyday.without_names(text)
    found = mentions(prose)
    if not found:
        return []
    with localcontext(WIDE):
        request = _request(asked)
        known = Known([*grounds, asked], dates=False)
        quoted = {mention: known.supports(mention) for mention in found}
        claims = [claim for claim in found if not quoted[claim] and _is_figure(claim, request)]
        if not claims:
            return []
        derived = Derived(prose, [mention for mention in found if quoted[mention]], [*grounds, asked])
        fiction = request != "formula" and everyday.wants_fiction(asked, grounds)
        sourceless = not known and not derived.has_times
        doubted = []
        for claim in claims:
            stated = bool(_RESULT.search(claim.before))
            if fiction and not _breaks_fiction(claim, derived, asked):
                continue
            if not stated and everyday.is_harmless(claim, doing_sums=request != "talk", sourceless=sourceless):
                continue
            if not derived.confirms(claim):
                doubted.append(text[claim.start : claim.end])
        return list(dict.fromkeys(doubted))


def _breaks_fiction(claim: Mention, derived: Derived, asked: str) -> bool:
    """One message can ask for a poem and for a real total."""
    beside_facts = any(significant(fact.value) > 2 or fact.money for fact in derived.beside(claim))
    return bool(_ALSO_FACTS.search(asked)) and (beside_facts or bool(_RESULT.search(claim.before)))


def unsourced(operands: Iterable[tuple[str, Numeral]], grounds: Sequence[str]) -> list[str]:
    """The operands of a calculation, as written, that are neither constants nor in `grounds`."""
    with localcontext(WIDE):
        doubted = {written: operand for written, operand in operands if not _is_constant(operand.value)}
        known = Known(grounds if doubted else (), dates=True)
        return [written for written, operand in doubted.items() if not known.offers(operand)]


def _is_constant(value: Decimal) -> bool:
    return _is_small(value) or value in _CONSTANTS or value.normalize().as_tuple().digits == (1,)


def _is_small(value: Decimal) -> bool:
    return value <= SMALL and value == value.to_integral_value()


def _request(asked: str) -> Request:
    numbers = mentions(asked)
    if numbers and _FORMULA.search(unlabelled(asked)):
        return "formula"
    enough = sum(not like_year(number) for number in numbers) > (len(asked) > 40)
    return "word problem" if enough and _WORD_PROBLEM.search(asked) else "talk"


def _is_figure(claim: Mention, request: Request) -> bool:
    """Whether this is a claim that needs a source. Small counts are plain talk, unless the user asked for a sum."""
    written, doing_sums = claim.written, request != "talk"
    if _RESULT.search(claim.before) and claim.kind == "plain":
        return not (claim.worded and claim.value == 1 and not _ENDS_PHRASE.match(claim.after))
    if _FACT.match(written + claim.after) and request != "formula" and not EQUALS.search(claim.before):
        return False
    if _OPERAND.search(claim.before) and claim.kind == "plain" and _is_constant(claim.value):
        return False
    if _DOUBLING.fullmatch(written):
        return bool(_COMPARED.match(claim.after)) or (written == "两倍" and claim.before.endswith("的"))
    if claim.kind != "plain" or claim.before.endswith(tuple("$€£¥")):
        return True
    if like_year(claim):
        unlikely = not 1990 < claim.value < 2040 or bool(_STATED.search(claim.before))
        return request == "formula" or bool(_UNIT.match(claim.after)) or (doing_sums and unlikely)
    if _is_small(claim.value):
        embedded = claim.worded and (claim.value == 1 or not written.isascii())
        if embedded and (not _ENDS_PHRASE.match(claim.after) or (claim.value == 1 and claim.before.strip())):
            return False
        return doing_sums and not _COUNTED.search(claim.before)
    return doing_sums or len(written) > 4 or claim.value != claim.mantissa or not _NAME.search(claim.before)
