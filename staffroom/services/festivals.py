"""Days that are known by a name or by their date in the Chinese calendar."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.workdays import holidays_of

LUNAR_YEARS = range(1901, 2100)
_LUNAR_FESTIVALS = {
    "1-1": "春节, 过年, 农历新年, Spring Festival, Chinese New Year, Lunar New Year",
    "1-15": "元宵节, Lantern Festival",
    "2-2": "龙抬头",
    "5-5": "端午节, Dragon Boat Festival",
    "7-7": "七夕, Qixi",
    "7-15": "中元节, Ghost Festival",
    "8-15": "中秋节, Mid-Autumn Festival, Moon Festival",
    "9-9": "重阳节, Double Ninth Festival",
    "12-8": "腊八节, Laba",
    "12-30": "除夕, 大年三十, Chinese New Year's Eve, Lunar New Year's Eve",
}
_SAME_DAY = {
    "Easter Sunday": "Easter, 复活节",
    "Christmas Day": "Xmas, 圣诞节",
    "Christmas Eve": "平安夜",
    "New Year's Day": "New Year, 元旦, 新年",
    "Labor Day": "Labour Day, 五一",
    "National Day": "十一",
    "Tomb-Sweeping Day": "Qingming",
    "Thanksgiving Day": "感恩节",
    "Halloween": "万圣节",
    "Valentine's Day": "情人节",
    "Mother's Day": "母亲节",
    "Father's Day": "父亲节",
    "冬至": "Dongzhi",
}


def lunar_date(day: date) -> str:
    """With the festival or solar term that falls on it."""
    lunar = _lunar(day)
    names = " ".join(dict.fromkeys(filter(None, [*lunar.getFestivals(), lunar.getJieQi()])))
    month = f"{'leap ' * (lunar.getMonth() < 0)}month {abs(lunar.getMonth())}"
    chinese = f"{lunar.getYearInGanZhi()}年{lunar.getMonthInChinese()}月{lunar.getDayInChinese()}"
    return say(f"Lunar {month}, day {lunar.getDay()} ({chinese})", f"农历{chinese}") + f" {names}".rstrip()


def from_lunar(text: str, since: date, year: int | None = None) -> date:
    """That lunar date in the lunar `year`, or else the next. Day 30 of a month of 29 days is its last."""
    from lunar_python import Lunar, LunarMonth

    parts = re.fullmatch(r"(?:(\d{4})-)?(L?)(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|30)", text.strip().upper())
    if not parts:
        raise BadInput("lunar must be a month and day such as 8-15, or L6-1 in a leap month.")
    number, year = int(parts[3]) * (-1 if parts[2] else 1), int(parts[1]) if parts[1] else year
    if (year or since.year) not in LUNAR_YEARS:
        raise BadInput(f"Lunar dates are known for the years {LUNAR_YEARS[0]} to {LUNAR_YEARS[-1]}.")
    for each in [year] if year else range(since.year - 1, LUNAR_YEARS.stop):
        if month := LunarMonth.fromYm(each, number):
            found = Lunar.fromYmd(each, number, min(int(parts[4]), month.getDayCount())).getSolar()
            if (day := date.fromisoformat(found.toYmd())) >= since or year:
                return day
    raise BadInput(f"There is no leap month {-number} in {year or f'the years to {LUNAR_YEARS[-1]}'}.")


def named_day(name: str, since: date, country: str) -> tuple[date, str]:
    """The next day of that name, and its full name. The country's own comes first: many have a National Day."""
    wanted = _key(name)
    for lunar, names in _LUNAR_FESTIVALS.items():
        if wanted in map(_key, names.split(", ")) and (country[:2] not in ("KR", "VN") or not name.isascii()):
            return from_lunar(lunar, since), name
    keys = {wanted, *(_key(usual) for usual, names in _SAME_DAY.items() if wanted in map(_key, names.split(", ")))}
    if since.year in LUNAR_YEARS and wanted:
        places = dict.fromkeys(filter(None, [country, "US", "CN"]))
        for exact in (True, False):
            for place in places:
                for day, called in sorted(_named_days(place, since)):
                    if _key(called) in keys or (not exact and len(wanted.encode()) > 3 and wanted in _key(called)):
                        return day, called if place == country else f"{called} ({place})"
    raise BadInput(f"No holiday called {name[:40]!r} is known from {since} on. Give its English name or its country.")


def _named_days(country: str, since: date) -> Iterator[tuple[date, str]]:
    for year in (since.year, since.year + 1):
        for language in ("en_US", "zh_CN", ""):
            for day, names in holidays_of(country, year, language, every_kind=True).items():
                yield from ((day, name) for name in names.split("; ") if day >= since and "observed" not in name)
    if country == "CN":
        yield from _solar_terms(since)


def _solar_terms(since: date) -> Iterator[tuple[date, str]]:
    for year in range(since.year, since.year + 3):
        for name, moment in _lunar(date(year, 6, 1)).getJieQiTable().items():
            day = date.fromisoformat(moment.toYmd())
            if since <= day < since + timedelta(367) and not name.isascii():
                yield day, name


@lru_cache(32)
def _lunar(day: date) -> Any:
    from lunar_python import Solar

    return Solar.fromYmd(day.year, day.month, day.day).getLunar()


def _key(name: str) -> str:
    return re.sub(r"\b(the|day|festival|holidays?)\b|[节節]$|\W", "", name.strip().lower())
