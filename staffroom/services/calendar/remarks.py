"""The passages of someone's mail that say when they can or cannot meet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from staffroom.patterns import deferred
from staffroom.services.calendar.correspondence import Written
from staffroom.services.calendar.named_days import Days, days_in
from staffroom.services.calendar.times import DAY

LONGEST = 300
MOST = 4
"""Of one kind, for one person."""
_STAYS_NEWS = 30 * DAY

_AUTOMATIC = deferred(
    r"(?i)auto(?:matic|mated)?[- ]?(?:reply|response)|out of (?:the )?office|\booo\b|自动[回答][复覆]"
)
_AWAY = deferred(
    r"(?i)(?<!right )(?<!straight )\baway\b|\b(?:out of (?:the )?(?:office|town|country)|ooo|pto|vacation|holidays?"
    r"|sabbatical|on (?:\w+ )?leave|(?:days?|week|time) off|off (?:work|sick)|(?:am|m|be|re|are) (?:off|out)"
    r"|taking \w+(?: \w+)? off|travell?ing|(?:business|work|a) trip|abroad|at a conference|unavailable"
    r"|not (?:be )?(?:available|around|free|in the office)|(?:won['’]t|will not) be (?:in|here|around|available)"
    r"|(?:am|m) not in|(?:out|off) (?:next|all|until)|(?:can['’]?t|cannot) (?:do|make|meet|attend)|fully booked|tied up"
    r"|(?:doesn['’]t|does not|won['’]t|don['’]t) work (?:for me|on))\b"
    r"|休假|请.{0,3}假|[年病事婚产]假|放假|度假|调休|休息|出差|外出|出国|不在|没空|没有?时间|不方便|无法参加|不能参加|来不了|排满"
)
# With no day beside them, most of those words mean something else: "happy holidays", 问题不在这里.
_ABSENT = deferred(
    r"(?i)(?:\b(?:am|be|is|are|currently)|['’](?:m|re)) (?:\w+ )?(?:away|abroad|travell?ing|out of|unavailable|on )"
    r"|休假|请.{0,3}假|[年病事婚产]假|度假|出差|出国"
)
_OF_TIME = deferred(
    r"(?i)\b(?:free|available|availability|busy|works? (?:best )?for me|suits? me|can (?:do|make|meet)|prefer"
    r"|(?:am|['’]m|be) (?:back|in|at))\b|有空|有时间|方便|都可以|都行|回来"
)
_ELSEWHERE = deferred(
    r"(?:\bI(?: am|['’]m)|(?:['’]ll| will) be) (?:in|at) (?:the )?[A-Z]|我[^，。]{0,12}(?<![现正实])[在去飞]"
)
_INVITES = deferred(r"(?i)\b(?:meet|free|available|catch up|see you|visit)|见|有空|拜访|聊|公司|办公室|[前内]")
_OF_ONESELF = deferred(r"\bI\b|我")
_TIME_OF_DAY = deferred(r"(?i)morning|afternoon|evening|\d ?[ap]m\b|\d:\d\d|[上下]午|晚上")
_RETURN = deferred(r"(?i)\b(?:back|return\w*|until)\b|回来|返[回岗]|恢复|上班")
_CLAUSE = deferred(r"(?=[，;]| but )")
_OFFER = deferred(r"(?i)\b(?:free|available|works?|suits?|is fine|can (?:do|make|meet))\b|有空|有时间|方便|可以|都行")
# "Free again after Friday" tells how long the absence is.
_DOUBT = deferred(
    r"(?i)n['’]t|\b(?:not?|neither|only|again|after|from|back|until|e?mail|phone)\b|[没后起才再回]|不(?!过)|邮件|电话"
)
_SENTENCE = deferred(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？；])|\n\s*\n|\n(?=\s*[-*•])")


@dataclass(frozen=True)
class Remark:
    mail: str
    written: date
    text: str
    away: bool
    days: list[Days]
    dated: bool
    """False if it may well mean other days too."""

    def names(self, first: date, last: date) -> bool:
        return any(start <= last and first <= end for start, end in self.days)


def bearing_on(mails: Iterable[Written], first: date, last: date, today: date) -> list[Remark]:
    """Those that name one of these days come first. Others follow, in case code has misread their days."""
    found = list({remark.text: remark for remark in reversed([each for mail in mails for each in _in(mail)])}.values())
    found.sort(key=lambda each: each.written, reverse=True)
    named = [each for each in found if each.names(first, last)]
    others = [
        each
        for each in found
        if not each.names(first, last)
        if (each.away and each.names(today, date.max)) or (not each.dated and each.written > today - _STAYS_NEWS)
    ]
    absences = [each for each in named if each.away][: 3 * MOST]
    return absences + [each for each in named if not each.away][:MOST] + sorted(others, key=lambda r: not r.away)[:MOST]


def _without_offers(text: str) -> str:
    """In "I'm away on Monday, but Friday works for me", Friday is no absence."""
    clauses = _CLAUSE.split(text)
    return "".join(each for each in clauses if _AWAY.search(each) or _DOUBT.search(each) or not _OFFER.search(each))


def _in(mail: Written) -> Iterator[Remark]:
    own = "\n".join(line for line in mail.text.splitlines() if not line.startswith(">"))
    sentences = [" ".join(each.split()) for each in _SENTENCE.split(own) if each.strip()]
    if _AUTOMATIC.search(mail.subject) and not re.match(r"(?i)re:|回复", mail.subject):
        text = " ".join(sentences)[:LONGEST] or mail.subject[:LONGEST]
        yield Remark(mail.id, mail.day, text, True, *days_in(text, mail.day))
        return
    # The subject of a reply is not its writer's own.
    subject = [] if re.match(r"(?i)(?:re|fwd?|回复|答复|转发) ?[:：]", mail.subject) else [mail.subject]
    for at, sentence in enumerate([*sentences, *subject]):
        if not (cue := _AWAY.search(sentence) or _OF_TIME.search(sentence) or _OF_ONESELF.search(sentence)):
            continue
        away, start = (
            cue.re.pattern == _AWAY.pattern,
            max(0, cue.start() - LONGEST // 2) if len(sentence) > LONGEST else 0,
        )
        text, following = sentence[start : start + LONGEST], "".join(sentences[at + 1 : at + 2])
        days, dated = days_in(text, mail.day)
        if (
            away
            and following
            and (_RETURN.search(following) or (not days and days_in(following[:LONGEST], mail.day)[0]))
        ):
            text = f"{text} {following}"[:LONGEST]
            days, dated = days_in(text, mail.day)
        if away and (without_offers := days_in(_without_offers(text), mail.day))[0]:
            days, dated = without_offers
        elsewhere = days and _ELSEWHERE.search(text) and not _INVITES.search(text)
        away = bool(elsewhere or (away and (days or _ABSENT.search(text))))
        if away or days or (cue.re.pattern != _OF_ONESELF.pattern and _TIME_OF_DAY.search(text)):
            yield Remark(mail.id, mail.day, text, away, days, dated)
