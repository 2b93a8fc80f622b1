"""Reads a user's short replies. Anything more than the plain words is none of these."""

import re
import unicodedata

_YES = re.compile(
    r"(?:yes|yeah|yep|y|ok|okay|sure|approved?|confirm(?:ed)?|goahead|doit|send(?:it)?|好的?|是的?|可以|要|行|对|同意|批准|确认|确定|发送?|没问题)"
    r"{1,3}"
)
_NO = re.compile(
    r"(?:no|nope|n|reject(?:ed)?|cancel|stop|(?:dont|donot)(?:send(?:it)?|doit)?|不(?:要|用|行|好|是|可以|同意)?(?:发送?)?了?|别发了?|取消|拒绝|算了|否){1,3}"
)
_GO_ON = re.compile(r"(?:ok|okay|好的?)?(?:goon|continue|carryon|keepgoing|resume|继续|接着(?:做|来))")
_OF_THE_ACTION = re.compile(r"approve|reject|批准|拒绝", re.IGNORECASE)
_MANNERS = re.compile(r"please|thanks|thankyou|谢谢|请|吧|啊|[\s,.!'’。、~]")


def _words(text: str) -> str:
    return _MANNERS.sub("", unicodedata.normalize("NFKC", text).casefold()) if len(text) < 40 else ""


def yes_or_no(text: str) -> bool | None:
    """None for "yes, but at four" and "ok?", which approve nothing."""
    words = _words(text)
    return True if _YES.fullmatch(words) else False if _NO.fullmatch(words) else None


def names_the_action(text: str) -> bool:
    """Only these words cannot be the answer to some other question, such as "Shall I send it to Raj instead?"."""
    return bool(_OF_THE_ACTION.search(text))


def means_go_on(text: str) -> bool:
    return bool(_GO_ON.fullmatch(_words(text)))
