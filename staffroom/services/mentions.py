"""Finds the quantities in prose, and leaves out the numbers that only name something: dates, links, versions, ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from typing import Literal

from staffroom.patterns import pattern
from staffroom.services.numerals import NUMERAL, SCALES, WIDE, fold, numeral

Kind = Literal["plain", "percent", "ratio", "share"]


_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?: ?(?:[-–]|to|and) ?{_DAY})?"
_YEAR = r"(?:1\d|20)\d\d"
_END = r"(?![\d%]|[.,]\d)"
_HAN = "[零一二两三四五六七八九十]"
_COUNT = rf"(?:\d{{1,2}}|{_HAN}{{1,3}})"

IDS = pattern(
    r"(?:https?://|www\.)[!-'*-;=?-\\^-{}~]++",
    r"(?<![\w.+-])[\w.+-]{1,64}+@[\w.-]++",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"\b(?!(?:usd|eur|gbp|cny|rmb|jpy|x)\d)[a-z]++[-_]?\d(?:\w|[-.]\d)*+(?<!\dx)(?!,\d{3})",
    r"\b\d++(?!e\d|x\d)[a-z]++\d\w*+",
    r"(?:#|\b(?:id|no|isbn|doi)\b[\"'.:]{1,2} ?\"?|\bid |编号:? ?)\d[\w./-]*+",
)
_LABELS = pattern(
    IDS.pattern,
    r"(?<!\()[\[【]\^?\d{1,3}(?:[-–,] ?\d{1,3}){0,9}[\]】]",
    r"^[ \t>#*-]{0,12}\(?\d{1,3}(?:(?:\.\d{1,2})?[.)](?=\**[ \t]+\S|[^\x00-\x7f])|、)",
    r"^#{1,6} \d{1,2}(?:\.\d{1,2})+",
    rf"\b{_YEAR}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]++(?:Z|[-+][\d:]++)?)?|\b\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)\b",
    rf"\b(?:19|20)\d\d[-–/](?:(?:19|20)\d\d|\d\d)\b{_END}|\b{_YEAR}'?s\b",
    rf"\b{_DAYS} (?:of )?{_MONTH}(?:,? {_YEAR}{_END})?",
    rf"{_MONTH}\.?,? (?:{_YEAR}|{_DAYS}\b(?:,? {_YEAR})?){_END}",
    rf"\b(?:in|since|until|during|year|fiscal|fy|as of) {_YEAR}\b{_END}",
    rf"(?<![\d.])(?:{_YEAR}|\d0(?= ?年代)) ?财?年|(?<![\d.]){_COUNT} ?(?:月(?: ?{_COUNT} ?[日号])?|[日号]|世纪)",
    r"\b\d\d?:\d\d(?::\d\d)?|\b\d\d?(?:[.:]\d\d)?(?: ?(?:[-–]|to) ?\d\d?)? ?(?:[ap]\.?m\b|o'clock)",
    rf"\b(?:utc|gmt) ?[-+][\d:]++|(?<![\d.])\d\d? ?[点时](?:\d\d?分?)?|{_HAN}{{1,3}}点{_HAN}{{1,3}}分",
    rf"(?:[上中下]午|[早晚]上|凌晨){_HAN}{{1,3}}点{_HAN}{{0,3}}|{_HAN}{{1,3}}点(?!{_HAN})|(?:周|星期)[一二三四五六]",
    r"(?<![\d.])\d++(?:\.\d++){2,}+|(?<![\d.])\d++(?:st|nd|rd|th)\b|\b(?:10-[kq]|8-k|20-f|24/7)\b",
    r"\b(?:twenty|thirty|forty|fifty)[- ](?:first|second\b|third|fourth|fifth|sixth|seventh|eighth|ninth)",
    r"\b(?:version|release|python|java|ios|android|windows|macos|ubuntu|step|page|chapter|section|figure|table|room"
    r"|top|fortune|s&p) \d{1,4}(?:\.\d++)?(?![\d%]|,\d)",
    rf"(?:第|版本) ?(?:[\d.]++|(?:{_HAN}|百){{1,6}})",
    rf"(?<!{_HAN}|[百千])(?:一点一[点滴]|十分(?![之钟])|一五一十|十万火急|万一)",
    r"(?<![\d-])(?:\+\d{1,3}[- ])?(?:\(\d{3}\) ?|\d{3}-)\d{3,4}-\d{4}\b",
)

_MULTIPLES = {
    "twice": 2,
    "doubl": 2,
    "翻倍": 2,
    "翻番": 2,
    "翻一番": 2,
    "加倍": 2,
    "tripl": 3,
    "thrice": 3,
    "quadrupl": 4,
}
_PARTS = {
    "half": 2,
    "halves": 2,
    "third": 3,
    "quarter": 4,
    "fourth": 4,
    "fifth": 5,
    "sixth": 6,
    "eighth": 8,
    "tenth": 10,
}
_PART = "|".join(_PARTS)
_QUANTITY = pattern(
    rf"(?P<whole>百|千|{_COUNT})分之(?P<part>{NUMERAL.pattern})",
    rf"(?P<number>{NUMERAL.pattern})(?:[- ](?P<parts>{_PART})s?\b(?! of (?:19|20)\d\d))?",
    rf"\ba (?P<one_part>{_PART})(?= of| as| more| less|[.,])|\bhalf\b|一半",
    rf"(?P<multiple>{'|'.join(_MULTIPLES)})[a-z]*+",
)
_SUFFIX = pattern(
    r"(?:\*\*)?[ \u202f]?(?:(?P<percent>\\?%|per ?cent|个?百分点)|(?P<tenths>成(?![本员功为立长]))"
    r"|(?P<ratio>[多余]?倍|-?fold\b|[x×](?![a-z]| ?\.?[\d($])"
    r"|times\b(?! (?:a|an|per|each|every|daily|in|on|this|last|today|before)\b| \$?\d))"
    r"|(?P<letter>(?-i:[mbMB]))\b)"
)
_RANGE = pattern(r" ?(?:[-–—~到至]|to|and|or) ?[$€£¥]?")
_CURRENCY_BEFORE = pattern(r"(?:[$€£¥￥]|\b(?:usd|eur|gbp|cny|rmb) ?)\Z")
_CURRENCY_AFTER = pattern(r"\** ?(?:[美欧日港]?元|块|英镑|€|(?:dollars|euros|yuan|usd|eur|gbp|cny|rmb)\b)")
_SENTENCE_END = re.compile(r"[.!?](?=[\s*]|\Z)|[。\n]|[!?](?![!-~])")
_REACH = 200


@dataclass(frozen=True)
class Mention:
    start: int
    written: str
    value: Decimal
    mantissa: Decimal
    kind: Kind
    before: str
    after: str
    sentence: str
    other: Decimal | None = None
    """A second reading: 5m is metres or millions, and the 3 of "3 to 5 million" is probably millions."""

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    @property
    def money(self) -> bool:
        return bool(_CURRENCY_BEFORE.search(self.before) or _CURRENCY_AFTER.match(self.after))

    @property
    def worded(self) -> bool:
        return self.written[0].isalpha()


def mentions(text: str, skipping: re.Pattern[str] = _LABELS) -> list[Mention]:
    folded = fold(text)
    found = list(_scan(unlabelled(text, skipping), folded))
    for index, (low, high) in enumerate(pairwise(found)):
        if low.kind == "plain" and low.value == low.mantissa and _RANGE.fullmatch(folded, low.end, high.start):
            if high.value != high.mantissa:
                found[index] = replace(low, other=WIDE.multiply(low.value, WIDE.divide(high.value, high.mantissa)))
            elif high.kind == "percent":
                found[index] = replace(low, kind="percent", other=low.value)
    return found


def unlabelled(text: str, labels: re.Pattern[str] = _LABELS) -> str:
    """The folded text with its labels blanked, so that positions hold."""
    return labels.sub(lambda label: "\0" * len(label[0]), fold(text))


def _sentence(text: str, start: int, end: int) -> str:
    opening = _SENTENCE_END.split(text[max(0, start - _REACH) : start + 1])[-1]
    closing = _SENTENCE_END.search(text, end, end + _REACH)
    return opening + text[start + 1 : closing.end() if closing else end + _REACH]


def _scan(text: str, whole: str) -> Iterator[Mention]:
    for match in _QUANTITY.finditer(text):
        start, end = match.span()
        value, mantissa, kind = _meaning(match)
        other = None
        if match["number"] and kind == "plain" and (suffix := _SUFFIX.match(text, end)):
            if suffix["letter"]:
                other = WIDE.multiply(value, SCALES[suffix["letter"].lower()])
            else:
                kind, end = "ratio" if suffix["ratio"] else "percent", suffix.end()
                value = mantissa = WIDE.scaleb(value, 1) if suffix["tenths"] else value
        before, after = text[max(0, start - 40) : start], text[end : end + 40]
        yield Mention(start, text[start:end], value, mantissa, kind, before, after, _sentence(whole, start, end), other)


def _meaning(match: re.Match[str]) -> tuple[Decimal, Decimal, Kind]:
    if match["multiple"]:
        times = Decimal(_MULTIPLES[match["multiple"].lower()])
        return times, times, "ratio"
    read = numeral(match["number"] or match["part"] or "1")
    if match["whole"] == "百":
        return read.value, read.value, "percent"
    if match["number"] and not match["parts"]:
        return read.value, read.mantissa, "plain"
    parts = (match["parts"] or match["one_part"] or "half").lower()
    whole = numeral(match["whole"]).value if match["whole"] else _PARTS[parts]
    share = WIDE.create_decimal(f"{WIDE.divide(read.value, whole or 1):.12g}")
    return share, share, "share"
