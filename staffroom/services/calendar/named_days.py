"""The days that a sentence of a mail names. It is used only to warn, so in doubt it gives too many."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from staffroom.patterns import deferred
from staffroom.services.calendar.times import DAY
from staffroom.services.dates import add_months

Days = tuple[date, date]
"""The first and the last."""

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\b\.?"
)
_TH = r"(?:st|nd|rd|th)"
_TO = r"(?:to|until|till|through|thru|[-–—~～至到])"
_NEAR = {"today": 0, "tomorrow": 1, "今天": 0, "今日": 0, "明天": 1, "明日": 1, "后天": 2, "大后天": 3}
_WEEKS = {"this": 0, "next": 1, "last": -1, "本": 0, "这": 0, "下": 1, "下下": 2, "上": -1}
_NAMED = deferred(
    r"(?<!\d)(?P<iso>\d{4}[-/.]\d\d?[-/.]\d\d?)"
    rf"|(?<![\d:])(?P<day>\d\d?){_TH}? ?(?:of )?(?P<month>{_MONTH})(?:,? (?P<year>20\d\d))?"
    rf"|\b(?P<month2>{_MONTH}) (?:the )?(?P<day2>\d\d?){_TH}?(?![\d:])(?:,? (?P<year2>20\d\d))?"
    r"|(?:(?P<year3>20\d\d) ?年 ?)?(?P<month3>\d\d?) ?月 ?(?P<day3>\d\d?) ?[日号]?"
    r"|(?<![\d/.])(?P<pair>\d\d?/\d\d?(?:/\d{2,4})?|\d\d?\.\d\d?\.(?:20\d\d)?)(?![\d/])"
    rf"|(?<![\d:])(?P<bare>\d\d?)(?:{_TH}\b| ?[日号]|(?= ?(?:{_TO}|and|,) ?\d\d?{_TH}? {_MONTH}))"
    rf"|(?<=[-–] )(?P<tail>\d\d?)(?![\d:.]| ?[ap]m| ?点)"
    r"|(?:\b(?P<which>this|next|last) )?"
    r"\b(?P<weekday>(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri)(?:days?)?|saturday|sunday)\b"
    r"|(?P<which2>下下|[本这下上])?个?(?:周|星期|礼拜)(?P<weekday2>[一二三四五六日天])(?![周直起整])"
    r"|\b(?P<week>this|next|last) week\b|(?P<week2>下下|[本这下上])个?(?:周|星期|礼拜)"
    rf"|(?P<near>{'|'.join(_NEAR)})"
)
_RANGE = deferred(rf"(?:^\W*(?:起|开始)?(?:一?直)?{_TO}|\b(?:until|till|through))(?:\W|the|end of|and including)*$")
_UNTIL = deferred(r"(?:\b(?:until|till|through|thru)|[至到])(?:\W|the|end of|and including)*$")
_BACK_BEFORE = deferred(r"\b(?:back|return\w*)\b[a-z ,]{0,30}$")
_BACK_AFTER = deferred(r"(?:[(（][^)）]{0,4}[)）])?\W{0,2}[上下]?午?[才再就]?(?:回|返|恢复|销假|(?:正常)?上班)")
_OPEN = deferred(
    r"\b(?:from|starting|as of|after|leav(?:e|ing) on|weeks|a week|days|fortnight|month|every)\b|[a-z]{3}days\b"
    r"|起|开始|以后|之后|每|[两三四五六七十\d] ?[天周]|一周|个月"
)
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "一": 1, "两": 2, "三": 3, "四": 4, "五": 5}
_LENGTH = deferred(
    r"\bfor (?:the next )?(?P<count>\d\d?|a|one|two|three|four) (?P<unit>day|week)"
    r"|(?<![周期拜下这本上第])(?P<count2>\d\d?|[一两三四五]) ?个?(?P<unit2>天|周|星期)(?![一二三四五六日])"
    r"|\bweek (?:of|commencing|beginning|starting)\b"
)
_WHOLE_MONTH = deferred(rf"\b(?:in|of|for|during|throughout) ({_MONTH})|(\d\d?) ?月")


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    readings: list[Days]
    is_date: bool


def days_in(text: str, written: date) -> tuple[list[Days], bool]:
    """The ranges, and whether they are all that the text can mean: "from Monday" has no end."""
    text = re.sub(r"(?<=[a-z] \d)([-–])|(?<=[a-z] \d\d)([-–])", "– ", _with_digits(text.lower()))
    found: list[Days] = []
    last: _Mention | None = None
    closed = False
    for each in _mentions(text, written):
        before, ends = text[last.end if last else 0 : each.start], [end for _, end in each.readings]
        begins = [start for start, _ in last.readings] if last else [written]
        between = last and before.strip() in ("and", "and the") and "between" in text[: last.start]
        if _BACK_BEFORE.search(before) or _BACK_AFTER.match(text, each.end):
            ends = [start - DAY for start, _ in each.readings]
        elif not (between or (_RANGE if last else _UNTIL).search(before)):
            found, last = found + each.readings, each
            continue
        # "Thursday to Monday" ends in the week after.
        pairs = [(a, b + 7 * DAY * (b < a and not each.is_date)) for a in begins for b in ends]
        pairs = [(a, b) for a, b in pairs if a <= b]
        found += [pair for pair in pairs if pair[1] - pair[0] < 28 * DAY] or pairs or each.readings
        last, closed = each, True
    if not found and (month := _WHOLE_MONTH.search(text)):
        firsts = _nearest(_month(month[1] or month[2]), 1, written)
        return [(first, add_months(first, 1) - DAY) for first in firsts], False
    if not closed and (length := _LENGTH.search(text)):
        count, unit = length["count"] or length["count2"] or "a", length["unit"] or length["unit2"]
        days = (_COUNTS.get(count) or int(count)) * (1 if unit in ("day", "天") else 7)
        found += [(start, start + (days - 1) * DAY) for start, _ in found or [(written, written)]]
    return found, bool(found) and (closed or not _OPEN.search(text))


def _mentions(text: str, written: date) -> Iterator[_Mention]:
    matches = list(_NAMED.finditer(text))
    weeks = [_WEEKS[name] for each in matches if (name := each["week"] or each["week2"])]
    weekdays = [each for each in matches if each["weekday"] or each["weekday2"]]
    loose = [each for each in weekdays if not (each["which"] or each["which2"])]
    since, start = written, None
    for at, each in enumerate(matches):
        following = matches[at + 1] if matches[at + 1 :] else None
        start = each.start() if start is None else start
        if name := each["week"] or each["week2"]:
            monday = _monday(written, _WEEKS[name])
            # "Next week, Tuesday to Thursday" is those days, and "next week, back on Monday" is the week.
            narrowed = loose and not re.search(r"back|return|until|回|返", text)
            readings = [] if narrowed else [(monday, monday + 6 * DAY)]
        elif each in weekdays:
            if (
                following
                and _is_date(following)
                and re.fullmatch(r"\W*(?:the )?", text[each.end() : following.start()])
            ):
                continue
            repeats_a_date = (
                at and _is_date(matches[at - 1]) and text[matches[at - 1].end() : each.start()].strip() in "(（"
            )
            days = [] if repeats_a_date else _weekday(each, written, since, weeks[0] if weeks else None)
            readings = [(day, day) for day in days]
        elif each["near"]:
            readings = [(written + _NEAR[each["near"]] * DAY,) * 2]
        else:
            readings = [(day, day) for day in _dates(each, following, written, since)]
        if readings:
            since = max(written, min(readings)[0])
            yield _Mention(start, each.end(), readings, _is_date(each))
        start = None


def _is_date(found: re.Match[str]) -> bool:
    return any(found[name] for name in ("iso", "day", "day2", "day3", "pair", "bare", "tail"))


def _monday(day: date, weeks: int) -> date:
    return day + (7 * weeks - day.weekday()) * DAY


def _weekday(found: re.Match[str], written: date, since: date, week: int | None) -> list[date]:
    name, which = found["weekday"], found["which"] or found["which2"]
    number = _WEEKDAYS.index(name[:3]) if name else min(6, "一二三四五六日天".index(found["weekday2"]))
    coming = since + (number - since.weekday()) % 7 * DAY
    if which:
        in_week = _monday(written, _WEEKS[which]) + number * DAY
        # People disagree about "next Friday".
        return [in_week, coming] if which in ("this", "next") and coming != written else [in_week]
    if week is not None and since == written:
        return [_monday(written, week) + number * DAY]
    return [coming, coming + 7 * DAY] if coming == written else [coming]


def _dates(found: re.Match[str], following: re.Match[str] | None, written: date, since: date) -> list[date]:
    def part(match: re.Match[str], name: str) -> str:
        return match[name] or match[f"{name}2"] or match[f"{name}3"] or ""

    if found["iso"]:
        year, month, day = map(int, re.findall(r"\d+", found["iso"]))
        return _existing([(year, month, day)])
    if found["pair"]:
        one, other = map(int, re.findall(r"\d+", found["pair"])[:2])
        return _nearest(one, other, written) + _nearest(other, one, written)
    if bare := found["bare"] or found["tail"]:
        if following and following["month"] and int(bare) <= int(following["day"]):
            return _nearest(_month(following["month"]), int(bare), written)
        months = [(since.year + (since.month + on) // 12, (since.month + on) % 12 + 1, int(bare)) for on in (-1, 0, 1)]
        return [day for day in _existing(months) if day >= since][:1]
    month, day = _month(part(found, "month")), int(part(found, "day"))
    return _existing([(int(given), month, day)]) if (given := part(found, "year")) else _nearest(month, day, written)


def _month(name: str) -> int:
    return int(name) if name.isdecimal() else _MONTHS.index(name[:3]) + 1


def _nearest(month: int, day: int, written: date) -> list[date]:
    days = _existing([(written.year + on, month, day) for on in (-1, 0, 1)])
    return [each for each in days if each >= written - 90 * DAY][:1]


def _existing(days: list[tuple[int, int, int]]) -> list[date]:
    found = []
    for year, month, day in days:
        with suppress(ValueError):
            found += [date(year, month, day)] if 1900 < year < 9000 else []
    return found


def _with_digits(text: str) -> str:
    def number(found: re.Match[str]) -> str:
        tens, ten, ones = found[0].rpartition("十")
        value = "一二三四五六七八九".find
        return str((value(tens) + 1 if tens else 1) * 10 * bool(ten) + (value(ones) + 1 if ones else 0))

    return re.sub(r"(?<![周期拜])(?:[二三]?十[一二三四五六七八九]?|[一二三四五六七八九])(?=[月日号])", number, text)
