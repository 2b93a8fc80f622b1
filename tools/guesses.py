"""First look-ups for a handoff that gives none. A right guess saves a model call, and a wrong one a little time."""

import re
from typing import Any

from staffroom.services.search import MAX_QUERY

Arguments = dict[str, Any] | None

_NAME = r"[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"
_NOT_A_NAME = r"(?!(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Jan|Feb|March|April|May\b|June|July|Aug|Sept|Oct|Nov|Dec)"
_READS_CALENDAR = re.compile(
    r"\b(?:what|when|which|list|show|check|find|free|agenda|move|reschedule|cancel|delete)\b|日程|安排|有空|空闲|时间|改到|取消",
    re.IGNORECASE,
)
_READS_MAIL = re.compile(
    r"\b(?:what|any|search|find|read|check|summari[sz]e|reply|answer|forward|archive)\b|查|找|看|总结|回复|转发|归档",
    re.IGNORECASE,
)


def web(task: str) -> Arguments:
    return None if "://" in task or len(task) > MAX_QUERY else {"queries": [task]}


def calendar(task: str) -> Arguments:
    return {"days": 14} if _READS_CALENDAR.search(task) else None


def mail(task: str) -> Arguments:
    sender = re.search(rf"\bfrom {_NOT_A_NAME}({_NAME})", task)
    return ({"sender": sender[1]} if sender else {}) if _READS_MAIL.search(task) else None


def weather(task: str) -> Arguments:
    place = re.search(rf"\b(?:in|for|at) {_NOT_A_NAME}({_NAME}(?:, {_NOT_A_NAME}{_NAME})?)", task)
    place = place or re.search(
        r"(?:查询?|查看|在)((?:(?![今明后周下])[一-鿿]){2,5}?)(?:[今明后]天|[本下]?周|的?天气)", task
    )
    return {"place": place[1], "days": 1 if re.search(r"today|now|今天|现在", task) else 7} if place else None
