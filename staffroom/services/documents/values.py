"""Numbers and dates as people type them into cells."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Context, Decimal
from typing import Literal, NamedTuple

from staffroom.patterns import deferred

EXACT = Context(prec=200)

Mark = Literal[".", ","]
Order = Literal["dmy", "mdy"]

_CODES = "USD|EUR|GBP|CNY|RMB|JPY|HKD|TWD|SGD|AUD|CAD|NZD|CHF|INR|KRW|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|AED|THB|MYR|RUB"
CURRENCY = rf"(?:US|HK|NT|NZ|AU|CA|[ACSR])?\$|(?:CN|JP)?¥|[€£₹₩₽฿]|{_CODES}|人民币|[美欧日港]?元|港币|英镑|円|kr|zł"
_SAME = {"€": "EUR", "欧元": "EUR", "£": "GBP", "英镑": "GBP", "₹": "INR", "₩": "KRW", "US$": "USD", "美元": "USD"}
_SAME |= dict.fromkeys(("RMB", "人民币", "元", "CN¥"), "CNY") | dict.fromkeys(("日元", "円", "JP¥"), "JPY")
_SAME |= dict.fromkeys(("HK$", "港元", "港币"), "HKD")
_SCALES = {"": 0, "k": 3, "千": 3, "万": 4, "亿": 8}
_AMOUNT = deferred(
    rf"(?P<sign>[-+(]?) ?(?P<before>{CURRENCY})? ?(?P<inner>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]{{0,50}}\d)?)"
    rf"(?:E(?P<power>[-+]?\d\d?))? ?(?P<scale>[k千万亿]?)(?P<shut>\)?) ?(?P<after>{CURRENCY}|%)?(?P<end>[-)]?)",
    re.IGNORECASE,
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,4}})*[{group}' ]\d{{3}})(?:[{mark}](\d+))?")
    for mark, group in (".,", ",.")
}
_YEAR_FIRST = deferred(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d).*|((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = deferred(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:[ ,T].*)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = deferred(rf"(?i)(?:[a-z]+,? )?(?:(\d\d?)\w{{0,2}}[-. ]+)?({'|'.join(_MONTHS)})[a-z]*[-., ]+(.*)")
_A_MONTH = deferred(
    rf"(?P<year>(?:19|20)\d\d) ?[-/年] ?(?P<number>0?[1-9]|1[0-2]) ?月?份?"
    rf"|(?P<name>{'|'.join(_MONTHS)})[a-z]*[-., ]+(?P<of>(?:19|20)\d\d)"
)


class Amount(NamedTuple):
    value: Decimal
    unit: str = ""
    """A currency, or %."""

    def __str__(self) -> str:
        return f"{self.value:f}{' ' * (self.unit not in ('', '%'))}{self.unit}"


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label(text: str) -> str:
    """What two cells share if they name the same thing, as "Acme Inc." and "ACME Inc" do."""
    return folded(text).rstrip(".。")


def unit_of(written: str) -> str:
    name = unicodedata.normalize("NFKC", written).strip().upper()
    return _SAME.get(name, name)


def amount(text: str, mark: Mark) -> Amount | None:
    """None unless it is a number with this decimal mark."""
    typed = folded(text).lstrip("'").replace("−", "-").replace("–", "-").replace("’", "'")
    if not (found := _AMOUNT.fullmatch(typed)) or not (digits := _DIGITS[mark].fullmatch(found["digits"])):
        return None
    signs = found["sign"] + found["inner"] + found["shut"] + found["end"]
    if signs not in ("", "+", "-", "()"):
        return None
    whole = re.sub(r"\D", "", digits[1]) or "0"
    power = int(found["power"] or 0) + _SCALES[found["scale"]]
    value = Decimal(f"{'-' * (signs in ('-', '()'))}{whole}.{digits[2] or ''}E{power}")
    return Amount(value, unit_of(found["after"] or found["before"] or ""))


def readings(text: str) -> dict[Mark, Amount]:
    marks: tuple[Mark, Mark] = (".", ",")
    return {mark: found for mark in marks if (found := amount(text, mark))}


def marks_shown(texts: Iterable[str]) -> set[Mark]:
    """The decimal marks of those texts that can be read in only one way."""
    return {next(iter(found)) for text in texts if len(found := readings(text)) == 1}


def day(text: str, order: Order) -> date | None:
    typed = folded(text)
    if found := _YEAR_FIRST.fullmatch(typed):
        year, month, number = map(int, filter(None, found.groups()))
    elif found := _YEAR_LAST.fullmatch(typed):
        number, month, year = map(int, found.groups())
        number, month = (number, month) if order == "dmy" else (month, number)
    elif (found := _NAMED.fullmatch(typed)) and len(rest := re.findall(r"\d+", f"{found[1]} {found[3]}")) >= 2:
        number, month, year = int(rest[0][:9]), _MONTHS.index(found[2]) + 1, int(rest[1][:9])
    elif re.fullmatch(r"[2-6]\d{4}(?:\.\d+)?", typed):
        # A sheet's count of days, which shows once a date has lost its format.
        return date(1899, 12, 30) + timedelta(int(typed[:5]))
    else:
        return None
    try:
        return date(year if year > 99 else year + (2000 if year < 69 else 1900), month, number)
    except ValueError:
        return None


def days(text: str) -> dict[Order, date]:
    orders: tuple[Order, Order] = ("dmy", "mdy")
    return {order: found for order in orders if (found := day(text, order))}


def month(text: str) -> date | None:
    """The first day of a month that is written with no day: 2027-03, 2027年3月, March 2027."""
    if not (found := _A_MONTH.fullmatch(folded(text))):
        return None
    number = _MONTHS.index(found["name"]) + 1 if found["name"] else int(found["number"])
    return date(int(found["year"] or found["of"]), number, 1)
