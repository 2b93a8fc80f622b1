"""First look-ups for a handoff that gives none. A right guess saves a model call, and a wrong one a little time."""

import re
from typing import Any

from staffroom.patterns import deferred
from staffroom.services.search import MAX_QUERY

Arguments = dict[str, Any] | None

_NAME = r"[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"
_NOT_A_NAME = r"(?!(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Jan|Feb|March|April|May\b|June|July|Aug|Sept|Oct|Nov|Dec)"
_READS_CALENDAR = deferred(
    r"\b(?:what|when|which|list|show|check|find|free|agenda|move|reschedule|cancel|delete)\b|日程|安排|有空|空闲|时间|改到|取消",
    re.IGNORECASE,
)
_MEETS = deferred(
    rf"\b[Ff]ind (?:a |an |some |\d)[^.]{{0,30}}?(?:time|slot|hour|minutes)\b[^.]{{0,40}}?\bwith {_NOT_A_NAME}"
    rf"((?:{_NOT_A_NAME}[A-Z][^\W\d]+(?:, | and | )?)+(?<=\w)(?<! and))"
    r"|(?:找|约)[^，。]{0,8}?(?:时间|小时|分钟)[，,]?[和与跟]([一-鿿、]{2,12}?)(?:开|聊|谈|见|碰|讨论|过)"
)
_READS_MAIL = deferred(
    r"\b(?:what|any|search|find|read|check|summari[sz]e|reply|answer|forward|archive|delete|trash|flag|unsubscribe)\b|查|找|看|总结|回复|转发|归档|删|退订",
    re.IGNORECASE,
)
_SENDER = deferred(
    rf"\b(?:from|[Rr]eply to|[Aa]nswer) {_NOT_A_NAME}({_NAME})|(?<=[a-z] )({_NAME})['’]s (?:\w+ )?e?-?mail"
    r"|(?:回复|删除|删掉|把)((?:(?![这那所全最今昨本上未一的])[一-鿿]){2,3}?)(?:[这本上]周|[今昨]天)?(?:发来)?的"
    r"|回复([一-鿿]{2,3})[，：,:]"
)
_WAITING = {
    "me": re.compile(
        r"(?i)\b(?:needs? (?:\S+ ){0,2}(?:attention|reply|answer)|waiting (?:on|for) (?:me|my|the user))"
        r"|(?:需要|等)(?:我|用户)(?:处理|回复?|关注)|待处理|待回复|(?:我|用户)还?没有?回"
    ),
    "them": re.compile(
        r"(?i)\b(?:(?:am I|I am|I'm|user is|is the user) (?:still )?waiting"
        r"|who (?:has not|hasn't) (?:replied|answered))"
        r"|(?:我|用户)还?在等|没有?回复?(?:我|用户)"
    ),
}


def web(task: str) -> Arguments:
    return None if "://" in task or len(task) > MAX_QUERY else {"queries": [task]}


def calendar(task: str) -> Arguments:
    week = {"day": "mon+1w", "days": 7} if re.search(r"(?i)next week|下个?(?:周|星期)", task) else {"days": 14}
    if people := _MEETS.search(task):
        hour = re.search(r"(?i)\b(?<!half )(?:an|one|1)[ -]hour|(?<!半)[一1]个?小时", task)
        minutes = re.search(r"(?i)\b(\d{2,3})[ -]?min|(\d{2,3}) ?分钟", task)
        length = {"minutes": int(minutes[1] or minutes[2])} if minutes else {"minutes": 60} if hour else {}
        return week | {"meet": people[1] or re.sub("[和与跟]", "、", people[2])} | length
    if re.search(r"(?i)\bwho\b.*\b(?:accepted|declined|coming|replied)|谁.*(?:接受|拒绝|答复)", task):
        return {"days": 14, "replies": True}
    return {"days": 14} if _READS_CALENDAR.search(task) else None


def mail(task: str) -> Arguments:
    if side := next((side for side, wording in _WAITING.items() if wording.search(task)), None):
        return {"waiting_on": side}
    if not _READS_MAIL.search(task) or re.match(r"(?i)undo\b|撤销", task):
        return None
    sender = _SENDER.search(task)
    return {"sender": "".join(sender.groups(""))} if sender else {}


def weather(task: str) -> Arguments:
    place = re.search(rf"\b(?:in|for|at) {_NOT_A_NAME}({_NAME}(?:, {_NOT_A_NAME}{_NAME})?)", task)
    place = place or re.search(
        r"(?:查询?|查看|在)((?:(?![今明后周下])[一-鿿]){2,5}?)(?:[今明后]天|[本下]?周|的?天气)", task
    )
    return {"place": place[1], "days": 1 if re.search(r"today|now|今天|现在", task) else 7} if place else None
