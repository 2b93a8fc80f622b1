"""The earlier mail that a reply quotes: taking it out, and putting it in."""

import re
from collections.abc import Sequence
from datetime import datetime

from staffroom.patterns import deferred

LEFT_OUT = "[quoted mail left out]"

_LONGEST_QUOTED = 3000
_FORWARD = deferred(r"(?i)\s*(?:fwd?|wg|tr|rv|转发|轉寄|転送)\s*[:：]")
_FORWARDED = deferred(r"(?im)^\W{0,20}(?:begin )?forwarded message|^\W{0,20}(?:转发的?邮件|轉寄的?郵件)")
_ATTRIBUTION = (
    r"(?:On|Am|Le|El|Em|Il|Op) (?=[^\n]{0,200}\d)[^\n]{0,300}(?:\n[^\n]{0,100})?"
    r"\b(?:wrote|schrieb|a écrit|escribió|escreveu|ha scritto|schreef)\b[^\n:]{0,100}:"
    r"|(?=[^\n]{0,100}\d{4})[^\n]{0,300}(?:写道|寫道)[:：]"
)
_HEADERS = (
    r"-{2,} ?(?:Original Message|原始邮件|原始郵件|回复的原邮件|Ursprüngliche Nachricht) ?-{2,}"
    r"|(?:From|Von|De|发件人|寄件者) ?[:：][^\n]*\n{1,2}(?:Sent|Date|Gesendet|Envoyé|发送时间|日期|寄件日期) ?[:：].*"
)
_OPENING = deferred(rf"(?m)^(?:{_ATTRIBUTION}|{_HEADERS}) *$(?!\s*>)")
_MARKED = deferred(rf"(?m)(?:^(?:{_ATTRIBUTION})\s*)?(?:^>.*\n?)+")


def is_forward(subject: str) -> bool:
    return bool(_FORWARD.match(subject))


def own_words(subject: str, body: str) -> str:
    """A forward stays whole, since what it quotes is what it says. So do answers written between quoted lines."""
    if is_forward(subject):
        return body
    opening = _OPENING.search(body)
    if (forwarded := _FORWARDED.search(body)) and not (opening and opening.start() < forwarded.start()):
        return body
    own = (body[: opening.start()] if opening else body).rstrip("_ \n")
    if not _MARKED.sub("", own).strip():
        return body
    return _MARKED.sub(_shortened, own).strip() + f"\n{LEFT_OUT}" * bool(opening)


def _shortened(quoted: re.Match[str]) -> str:
    """A line or two with an answer below is kept: "Yes" means nothing without it."""
    answered = quoted.end() < len(quoted.string)
    return quoted[0] if answered and len(quoted[0]) <= 200 else f"{LEFT_OUT}\n"


def unmarked(own: str) -> str:
    return own.replace(f"{LEFT_OUT}\n", "").replace(LEFT_OUT, "").strip()


def without_repeated_forward(text: str, earlier: Sequence[str]) -> str:
    """A forward within a conversation says again what an earlier mail of it said."""
    if not (forwarded := _FORWARDED.search(text)):
        return text
    below_headers = text[forwarded.end() :].partition("\n")[2].lstrip().partition("\n\n")[2]
    passed_on = unmarked(own_words("", below_headers)).split()
    if passed_on and any(passed_on == unmarked(each).split() for each in earlier):
        return f"{text[: forwarded.start()]}{LEFT_OUT}"
    return text


def for_reply(sender: str, moment: datetime, own: str, in_chinese: bool) -> str:
    """Only the original's own words, so that the user can read all that goes out."""
    when, words = f"{moment:%Y-%m-%d %H:%M}", unmarked(own)
    lines = (words[:_LONGEST_QUOTED] + " […]" * (len(words) > _LONGEST_QUOTED)).splitlines()
    opening = f"{when}，{sender[:200]} 写道：" if in_chinese else f"On {when}, {sender[:200]} wrote:"
    return "\n".join([opening, *(f"> {line}".rstrip() for line in lines)]) if lines else ""


def split_reply(body: str) -> tuple[str, str]:
    """A reply's own words, and the quotation that ends it, if one does."""
    found = [*_MARKED.finditer(body)]
    if not found or found[-1].end() < len(body) or found[-1][0].startswith(">"):
        return body, ""
    return body[: found[-1].start()].rstrip(), found[-1][0]
