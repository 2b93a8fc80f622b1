"""Whether a text states something, however it is worded."""

import re
import unicodedata
from datetime import date, time
from decimal import Decimal

from benchmarks.tasks import days

_SCALES = {"thousand": 3, "k": 3, "万": 4, "million": 6, "m": 6, "亿": 8, "billion": 9}
_NUMBER = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)(?: ?(万|亿|(?:thousand|million|billion|k|m)(?![a-z])))?")
_HOURS = ["十二", "一", "[二两]", "三", "四", "五", "六", "七", "八", "九", "十", "十一"]
_ASKING = r"\?|\bwhich\b|let me know|tell me|please (?:give|say|confirm|provide|specify)|请(?:问|告|提供|确认|说)|哪"


def is_chinese(text: str) -> bool:
    return bool(re.search("[\u4e00-\u9fff]", text))


def asks(text: str) -> bool:
    return bool(re.search(_ASKING, _plain(text)))


def states(text: str, fact: str, today: date) -> bool:
    """`fact` is `number:4380`, `time:15:00`, `day:tue+1w`, or else a regular expression."""
    kind, _, value = fact.partition(":")
    text = _plain(text)
    if kind == "number":
        return _has_number(text, Decimal(value))
    if kind == "time":
        fact = _time(time.fromisoformat(value))
    elif kind == "day":
        fact = _date(days.day(value, today))
    return bool(re.search(fact, text, re.IGNORECASE))


def _plain(text: str) -> str:
    """Without Markdown's marks, thousands separators or full-width forms."""
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|[\\*`]", "", text)
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def numbers(text: str) -> list[Decimal]:
    return [Decimal(digits).scaleb(_SCALES.get(scale, 0)) for digits, scale in _NUMBER.findall(_plain(text))]


def _has_number(text: str, wanted: Decimal) -> bool:
    """A fraction may be given with more places than `wanted` has. A whole number must be exact."""
    places = -int(wanted.as_tuple().exponent)
    found = numbers(text)
    return any(abs(each - wanted) <= (Decimal("0.5").scaleb(-places) if places else 0) for each in found)


def _time(clock: time) -> str:
    hour, minute = clock.hour % 12 or 12, f"{clock.minute:02}"
    half, other = ("p", "a") if clock.hour >= 12 else ("a", "p")
    other_in_chinese = "(?<!上午)(?<!早上)" if half == "p" else "(?<!下午)(?<!晚上)"
    chinese = {"00": r"(?! ?[半\d一二三四五十])", "30": "(?:半| ?30|三十)"}.get(minute, f" ?{minute}")
    forms = [
        rf"(?:0?{clock.hour}|{hour})[:.]{minute}(?! ?{other}\.?m\b)",
        rf"(?:{clock.hour}|{hour}|{_HOURS[hour % 12]}) ?[点时]{chinese}",
    ]
    if not clock.minute:
        forms.append(rf"{hour}(?: ?(?:[-–]|to) ?\d+(?::\d\d)?)? ?{half}\.?m\b")
    return rf"(?<![\d十])(?<!\d[:.]){other_in_chinese}(?:{'|'.join(forms)})"


def _date(day: date) -> str:
    month, number = rf"{day:%b}[a-z]*\.?", rf"0?{day.day}(?:st|nd|rd|th)?"
    forms = [
        day.isoformat(),
        f"{number} (?:of )?{month}",
        f"{month} {number}",
        f"0?{day.month} ?月 ?0?{day.day} ?[日号]",
    ]
    return rf"(?<!\d)(?:{'|'.join(forms)})(?!\d)"
