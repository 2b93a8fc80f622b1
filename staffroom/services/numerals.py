"""Reads a number as people write it: in digits, in English or Chinese words, with or without a scale word."""

import re
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

from staffroom.patterns import deferred

WIDE = Context(prec=10_000, Emax=MAX_EMAX, Emin=MIN_EMIN)

_ONES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = [
    "ten",
    "eleven",
    "twelve",
    *(f"{stem}teen" for stem in ("thir", "four", "fif", "six", "seven", "eigh", "nine")),
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {
    **{word: value for value, word in enumerate(_ONES + _TEENS)},
    **{word: value * 10 for value, word in enumerate(_TENS, 2)},
    **{word: value for value, word in enumerate("零一二三四五六七八九")},
    "两": 2,
}
_POWERS = {1: "十", 2: "hundred 百", 3: "thousand k 千", 4: "万", 5: "lakh", 6: "million mn m", 7: "crore", 8: "亿"}
_POWERS |= {9: "billion bn b", 12: "trillion tn t"}
SCALES = {word: Decimal(f"1E{power}") for power, words in _POWERS.items() for word in words.split()}
SCALES["dozen"] = Decimal(12)

_FOLD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u2009−萬億兩〇", " \u202f\u202f-万亿两零"
)

_GAP = "[ \u202f]"
_DIGITS = (
    r"(?:(?:[1-9]\d{0,2}(?:(?:[,_\u202f]|\{,\}|\\,)\d{3})+(?!\d)|[1-9]\d?(?:,\d\d){1,4},\d{3}(?!\d)"
    r"|[1-9]\d{0,2}(?:(?: \d{3}){2,6}| 0\d\d)(?!\d|,\d)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++)(?:e[-+]?\d{1,6}\b)?"
)
_ONE = rf"(?:{'|'.join(_ONES)})\b"
_SMALL = rf"(?:(?:{'|'.join(_TENS)})\b(?:[- ]{_ONE})?|(?:{'|'.join(_TEENS)})\b|{_ONE})"
_BIG = r"(?:thousand|million|billion|trillion|lakh|crore|dozen)\b"
_HUNDREDS = rf"(?:(?:{_SMALL}|a)[- ]hundred\b(?: (?:and )?{_SMALL}(?! hundred))?)"
_GROUP = f"(?:{_HUNDREDS}|{_SMALL})"
_ENGLISH = (
    rf"\b(?:{_GROUP}(?: point(?: {_ONE}){{1,20}})?(?: and a half)?|(?:half )?a(?= {_BIG}))"
    rf"(?:[- ]{_BIG}(?:,? {_GROUP} {_BIG}){{0,4}}(?:,? {_HUNDREDS}| (?:and )?{_SMALL}(?! {_BIG}| hundred| times))?)?"
)
_HAN = "[一二两三四五六七八九]"
# 千米 and its like are units, and 百分 starts a percentage.
_UNITS = "(?:[多余]?(?:[十万亿]|百(?!分)|千(?![米克瓦卡焦帕]))){1,3}"
_CHINESE = (
    rf"(?<![零一二两三四五六七八九十百千])(?:(?:{_HAN}|(?=十)){_UNITS}(?:零?{_HAN}{_UNITS}){{0,12}}(?:零?{_HAN})?"
    rf"|(?:{_HAN}|零)(?!{_HAN}|零))(?:点(?:{_HAN}|零){{1,20}}(?:{_UNITS})?)?"
)
_SCALED = (
    rf"{_GAP}?{_UNITS}(?:零?\d{{1,4}}{_UNITS}){{0,6}}(?:零?\d{{1,4}}(?![\d年月]|[.,]\d))?"
    rf"|(?:{_GAP}|-)?(?:hundred\b(?: {_BIG})?|{_BIG}(?: {_BIG})?|[bmt]n\b)|(?-i:[kKMBT])\b"
)
NUMERAL = deferred(f"{_DIGITS}(?:{_SCALED})?|{_ENGLISH}|{_CHINESE}", re.ASCII | re.IGNORECASE)
_PIECE = deferred(r"[\d.]+(?:e[-+]?\d+)?|[a-z]+|[^ -]", re.ASCII)


@dataclass(frozen=True)
class Numeral:
    value: Decimal
    """Its exponent is the last place that was written: 1.50 million is 1.50E+6."""
    mantissa: Decimal
    """The value without the scale words that end it."""


def fold(text: str) -> str:
    """Full-width and traditional forms made plain, one character for one, so that positions hold."""
    return text.translate(_FOLD)


def numeral(written: str) -> Numeral:
    """The meaning of a match of NUMERAL."""
    if written.isdigit():
        return Numeral(Decimal(written), Decimal(written))
    pieces = _PIECE.findall(re.sub(r"(?<=\d)[,_ \u202f{}\\]+(?=\d)", "", written.lower()))
    terms: list[Decimal] = []
    scale = Decimal(1)
    place: Decimal | None = None
    with localcontext(WIDE):
        if len(pieces) > 2 and pieces[-2] in "百千万亿" and len(pieces[-1]) == 1 and pieces[-1] not in SCALES:
            # 一万五 is 15,000.
            pieces[-1] = str(SCALES[pieces[-2]].scaleb(-1) * int(_VALUES.get(pieces[-1], pieces[-1])))
        for piece in pieces:
            if piece in SCALES:
                smaller: list[Decimal] = []
                while terms and (not smaller or terms[-1] < SCALES[piece]):
                    smaller.append(terms.pop())
                terms.append((_total(smaller) if smaller else 1) * SCALES[piece])
                scale *= SCALES[piece] if scale > 1 or SCALES[piece] > 100 else 1
            elif piece in ("point", "点"):
                place = Decimal(1)
            elif piece == "half":
                terms.append(Decimal("0.5"))
            elif piece in _VALUES and place:
                place = place.scaleb(-1)
                terms[-1] += _VALUES[piece] * place
            elif piece in _VALUES or piece[-1].isdigit():
                terms.append(Decimal(_VALUES.get(piece, piece)))
                scale = Decimal(1)
        value = _total(terms)
        return Numeral(value, value / scale)


def _total(terms: list[Decimal]) -> Decimal:
    # Starting from zero would turn 2E+6 into 2000000, and lose how roughly it was written.
    return sum(terms[1:], terms[0])
