"""Which days the user works: their week, their country's public holidays, and its make-up days."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, get_args

from staffroom.accounts import accounts
from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.dates import Weekday

if TYPE_CHECKING:
    from holidays import HolidayBase

_OTHER_NAMES = {
    "CN": "中国 中國 中国大陆 prc mainlandchina",
    "HK": "香港 中国香港",
    "MO": "澳门 澳門 中国澳门",
    "TW": "台湾 台灣 臺灣 中国台湾",
    "US": "美国 美國 america unitedstatesofamerica",
    "GB": "英国 英國 britain greatbritain england",
    "GB-SCT": "苏格兰 scotland",
    "GB-WLS": "威尔士 wales",
    "GB-NIR": "北爱尔兰 northernireland",
    "JP": "日本",
    "KR": "韩国 korea",
    "SG": "新加坡",
    "MY": "马来西亚",
    "TH": "泰国",
    "IN": "印度",
    "AU": "澳大利亚 澳洲",
    "NZ": "新西兰",
    "CA": "加拿大",
    "DE": "德国",
    "FR": "法国",
    "IT": "意大利",
    "ES": "西班牙",
    "NL": "荷兰 holland",
    "CH": "瑞士",
    "AE": "阿联酋 uae",
}


@dataclass(frozen=True)
class WorkingDays:
    country: str
    """An ISO 3166 code, perhaps with a region (GB-SCT). Empty if no holidays are counted."""
    week: frozenset[int] | None
    """The weekdays that the user works, if they are not the country's."""
    doubt: str = ""

    def holiday(self, day: date) -> str:
        return holidays_of(self.country, day.year, say("en_US", "zh_CN")).get(day, "") if self.country else ""

    def is_make_up(self, day: date) -> bool:
        """A weekend day that is worked in exchange for a day off."""
        return bool(self.country) and day in holidays_of(self.country, day.year, say("en_US", "zh_CN")).weekend_workdays

    def works(self, day: date) -> bool:
        return not self.holiday(day) and (day.weekday() in self._week(day.year) or self.is_make_up(day))

    def count(self, first: date, last: date) -> int:
        """Working days after the earlier day, up to and including the later."""
        return sum(self.works(min(first, last) + timedelta(step + 1)) for step in range(abs((last - first).days)))

    def remark(self, day: date) -> str:
        """What sets the day apart from others of its weekday."""
        return self.holiday(day) or (say("make-up working day", "调休上班") if self.is_make_up(day) else "")

    def _week(self, year: int) -> frozenset[int]:
        if self.week is not None:
            return self.week
        weekend = holidays_of(self.country, year, say("en_US", "zh_CN")).weekend if self.country else {6}
        # Where the law gives only Sunday, as in Hong Kong, offices close on Saturday too.
        return frozenset(range(7)) - ({5, 6} if weekend == {6} else weekend)


def working_days(country: str = "") -> WorkingDays:
    """The user's, or those of another country."""
    if country:
        if (code := _code(country)) is None:
            raise BadInput(f"No holidays are known for {country[:40]!r}. Give a code such as CN, US or GB-SCT.")
        return WorkingDays(code, None)
    if chosen := accounts().text("STAFFROOM_COUNTRY"):
        if (code := _code(chosen)) is None:
            raise ServiceError(f"STAFFROOM_COUNTRY must be a code such as CN or GB-SCT, or none, not {chosen[:40]!r}.")
        return WorkingDays(code, _own_week())
    remembered = desk().preferences.get("country", "")
    if remembered and (code := _code(remembered)) is not None:
        return WorkingDays(code, _own_week())
    doubt = remembered and say(
        "The country that you gave is not known here, so holidays go by your time zone. Give its code, such as DE.",
        "无法识别你提供的国家，节假日按你的时区计算。请提供国家代码，例如 DE。",
    )
    return WorkingDays(_code(_country_of_zone(desk().zone.key)) or "", _own_week(), doubt)


@lru_cache(64)
def holidays_of(country: str, year: int, language: str, *, every_kind: bool = False) -> HolidayBase:
    """Public holidays, or with `every_kind` also the named days that are worked. No language: the country's own."""
    import holidays

    code, _, region = country.partition("-")
    # The days that all of the United Kingdom shares lack Easter Monday and the August bank holiday.
    subdiv = region or ("ENG" if code == "GB" else None)
    known = holidays.country_holidays(code, subdiv)
    kinds = [kind for kind in known.supported_categories if kind != "school"] if every_kind else None
    # Left to itself, the library would take the language from the machine's locale.
    choices = (language or known.default_language, "en_US")
    spoken = next((each for each in choices if each in known.supported_languages), known.default_language)
    return holidays.country_holidays(code, subdiv, year, expand=False, language=spoken, categories=kinds)


@lru_cache(64)
def _code(name: str) -> str | None:
    import holidays
    from holidays.registry import COUNTRIES

    codes = {_squeezed(each): names[1] for names in COUNTRIES.values() for each in names}
    codes |= {each: code for code, names in _OTHER_NAMES.items() for each in names.split()} | {"none": ""}
    if (whole := codes.get(_squeezed(name))) is not None and not re.fullmatch(r"\w\w-\w+", name):
        return whole
    country, _, region = name.upper().partition("-")
    code = codes.get(_squeezed(country))
    return f"{code}-{region}" if code and region in holidays.country_holidays(code[:2]).subdivisions else None


def _squeezed(name: str) -> str:
    return re.sub(r"^the |\W", "", name.strip().lower())


@cache
def _country_of_zone(zone: str) -> str:
    def rows(name: str) -> list[list[str]]:
        lines = (files("tzdata") / "zoneinfo" / name).read_text("utf-8").splitlines()
        return [line.split() for line in lines if not line.startswith("#")]

    countries = {row[2]: row[0] for row in rows("zone.tab")}
    if zone not in countries:
        zone = next((row[1] for row in rows("tzdata.zi") if row[0] == "L" and row[2] == zone), "")
    return countries.get(zone, "")


def _own_week() -> frozenset[int] | None:
    text, names, week = accounts().text("STAFFROOM_WORKING_DAYS").lower(), get_args(Weekday), set[int]()
    for part in filter(None, re.split(r"[,，\s]+", re.sub(r"\s*[-–]\s*", "-", text))):
        ends = [each[:3] for each in part.split("-")]
        if not set(ends) <= set(names):
            raise ServiceError(f"STAFFROOM_WORKING_DAYS must be like mon-fri or mon,tue,thu, not {text[:40]!r}.")
        first, last = names.index(ends[0]), names.index(ends[-1])
        week |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return frozenset(week) or None
