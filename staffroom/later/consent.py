"""Whether the user plainly asked for something that lasts. If there is any doubt, it is put to them as a proposal."""

import re
import unicodedata

from staffroom.desk import desk, say
from staffroom.errors import BadInput

_ASKS = {
    "set": r"remind|\bto-?dos?\b|\bto do(?: list|:)|(?:to|on) (?:my|the) (?:\w+ )?list|\btask\b|forget|follow.?up"
    r"|(?:(?:tell|notify|alert|ping) me|let me know) (?:when|if|as soon|each|every)"
    "|提醒|待办|待辦|记得|别忘|跟进|(?:时|就|的话|如果|要是|一旦|来信|后).{0,30}(?:告诉|通知)我",
    "repeat": r"every|each|daily|hourly|weekly|monthly|yearly|annual|days\b|repeat|每|天天|工作日|重复",
    "unwatch": r"(?:stop|pause|end|quit|cancel|off|don.?t|not|no longer).{0,30}(?:watch|sort|monitor)"
    "|(?:停|取消|关闭|关掉|别|不要|不用|不再).{0,10}(?:关注|盯|分类|监)",
    "done": r"\bdone\b|finish|complete|tick|cross|check off|完成|做完|办完|搞定|划掉",
    "cancel": r"cancel|delete|remove|drop|stop|取消|删|不用|不要|停",
    "pause": r"pause|suspend|hold|stop|停",
    "resume": r"resume|restart|unpause|again|恢复|继续",
    "change": r"change|move|make it|snooze|postpone|resched|rename|改|推迟|提前|延",
}
_KINDS = r"reminder|routine|to-?\s?do|follow.?up|watch|alert|brief|提醒|待办|例行|跟进|简报"
# Requests about mail and the calendar hold these too, so they single out no entry.
_COMMON = (
    r"\b(?:and|or|with|from|in|at|by|it|is|are|that|this|what|if|all|any|new|up|give|tell|show|read|send"
    r"|e?mails?|inbox|messages?|calendar|events?|meetings?|today|tomorrow)\b|邮件|收件箱|日历|会议|今天|明天|告诉|给|的|我"
)
_FILLERS = {"a", "an", "the", "to", "my", "your", "me", "you", "s", "about", "for", "of", "on", "的", "你", "我"}


def refuse_unattended() -> None:
    if desk().unattended:
        raise BadInput(
            say(
                "A scheduled request cannot set or change reminders or routines.",
                "定时执行的请求不能设置或更改提醒和例行任务。",
            )
        )


def is_plain(kind: str, wrote: str = "", names: str = "", *, repeats: bool = False) -> bool:
    """`kind` is a key of _ASKS, `wrote` the new text that would be kept, and `names` the entry that would change.

    Where no stranger has been heard, a model can only have it from the user. Otherwise the user's latest message must
    ask for this kind of thing and for any repeating, name the entry, and hold every word of the text.
    """
    place = desk()
    if place.before_edit is not None:
        return False
    if not place.has_read_others:
        return True
    said = unicodedata.normalize("NFKC", place.request).casefold()
    asked = all(re.search(_ASKS[each], said) for each in [kind, *["repeat"] * repeats])
    return asked and (not names or _names(said, names, kind)) and _words(wrote) <= _words(said)


def _names(said: str, text: str, kind: str) -> bool:
    """One shared word is enough only where the message is surely about something that is set."""
    marks = _telling_words(re.sub(_ASKS[kind], " ", text, flags=re.IGNORECASE))
    shared = marks & _telling_words(said)
    return bool(shared) and (kind == "done" or bool(re.search(_KINDS, said)) or 2 * len(shared) >= len(marks))


def _telling_words(text: str) -> set[str]:
    """Any two Chinese sentences share a character, so there it takes two in a row."""
    text = re.sub(_COMMON, " ", unicodedata.normalize("NFKC", text).casefold())
    return {*re.findall(r"[a-z0-9]{2,}", text), *re.findall(r"(?=([^\W\da-z_]{2}))", text)} - _FILLERS


def _words(text: str) -> set[str]:
    """A symbol is a word too, since some of them spell."""
    found = re.findall(r"[a-z0-9]+(?:[.@+_/:-]+[a-z0-9]+)*|\S", unicodedata.normalize("NFKC", text).casefold())
    return {word for word in found if not unicodedata.category(word[0]).startswith("P")} - _FILLERS
