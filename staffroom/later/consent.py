"""Whether the user plainly asked for something that lasts. If there is any doubt, it is put to them as a proposal."""

import re
import unicodedata

from staffroom.desk import desk, say
from staffroom.errors import BadInput

_ASKS = {
    "set": r"remind|to-?\s?do|\blist\b|\btask|forget|(?:tell|notify|alert|ping) me (?:when|if)|let me know|follow.?up"
    "|提醒|待办|待辦|记得|别忘|告诉我|通知我|跟进",
    "done": r"\bdone\b|finish|complete|tick|cross|check off|完成|做完|办完|搞定|划掉",
    "cancel": r"cancel|delete|remove|drop|stop|取消|删|不用|不要|停",
    "pause": r"pause|suspend|hold|stop|停",
    "resume": r"resume|restart|unpause|again|恢复|继续",
    "change": r"change|move|make it|snooze|postpone|resched|rename|改|推迟|提前|延",
}
_FILLERS = {"a", "an", "the", "to", "my", "your", "me", "you", "s", "about", "for", "of", "on", "的", "你", "我"}


def refuse_unattended() -> None:
    if desk().unattended:
        raise BadInput(
            say(
                "A scheduled request cannot set or change reminders or routines.",
                "定时执行的请求不能设置或更改提醒和例行任务。",
            )
        )


def is_plain(kind: str, wrote: str = "", names: str = "") -> bool:
    """`kind` is a key of _ASKS, `wrote` the new text that would be kept, and `names` the entry that would change.

    Where no stranger has been heard, a model can only have it from the user. Otherwise the user's latest message must
    ask for this kind of thing, name the entry, and hold every word of the text.
    """
    place = desk()
    if place.before_edit is not None:
        return False
    if not place.has_read_others:
        return True
    asks, said = re.compile(_ASKS[kind], re.IGNORECASE), _words(place.request)
    named = not names or bool(_words(asks.sub(" ", names)) & said)
    return bool(asks.search(place.request)) and named and _words(wrote) <= said


def _words(text: str) -> set[str]:
    found = re.findall(r"[a-z0-9]+(?:[.@+_/:-]+[a-z0-9]+)*|[^\W_]", unicodedata.normalize("NFKC", text).casefold())
    return set(found) - _FILLERS
