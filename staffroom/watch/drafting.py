"""Drafts an answer. The model gives only its words: code picks the recipient, checks the times and saves it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from staffroom.bridge import in_thread
from staffroom.desk import desk, say
from staffroom.engine.marks import outside
from staffroom.errors import BadInput, ServiceError
from staffroom.language import language_of
from staffroom.models.call import function
from staffroom.services.calendar.times import Span
from staffroom.services.mail import address, compose, exchange, outbox, quotations
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.letter import Letter
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.query import Query
from staffroom.services.mail.sync import sync
from staffroom.watch import asking, free_times
from staffroom.watch.reading import Reading

TIMES = "{times}"
_EARLIER, _OF_EARLIER, _OF_LATEST, _MOST_TIMES = 4, 1000, 6000, 5
# The rest of memory stays away from a model that writes to strangers.
_STYLE = ("name", "signature", "tone", "language")
_CLOCK_TIME = re.compile(r"(?i)\d[:：]\d\d|\d ?[ap]\.?m\b|[\d两二三四五六七八九十] ?点|o'clock")

PROMPT = f"""\
You draft the user's reply to the last mail of a conversation. Call write_reply once. The user will read the draft \
before anything is sent.
Write as the user, briefly, in the mail's language and the user's tone, with a greeting and their name or signature. \
Use only what you are shown. Where a fact or a decision is the user's to give, leave a short gap in [square brackets]. \
Promise nothing for them.
If the mail asks to meet, put in `times` the time that it proposes if that is free, and otherwise up to three free \
times that suit it. Write {TIMES} on a line of its own where they belong, and no day or hour yourself. If you are \
shown no free time, say that times will follow."""

_FIELDS = {
    "body": {"type": "string"},
    "times": {
        "type": "array",
        "items": {"type": "string"},
        "description": "starts, as YYYY-MM-DDTHH:MM in the user's zone",
    },
    "minutes": {"type": "integer", "description": "the meeting's length; default 30"},
}
_FORM = function("write_reply", "Hand in the draft.", {"type": "object", "properties": _FIELDS, "required": ["body"]})


class _Reply(BaseModel):
    body: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
    times: list[str] | None = None
    minutes: Annotated[int, Field(ge=0, le=1440)] | None = None


@dataclass
class Draft:
    to: str = ""
    body: str = ""
    """Empty if there is none."""
    remarks: list[str] = field(default_factory=list)


async def draft(reading: Reading) -> Draft:
    if why := _why_none(reading):
        return Draft(remarks=[why])
    found = await in_thread(_prepare, reading)
    if isinstance(found, Draft):
        return found
    mail, free, remarks = reading.mail, list[Span](), []
    # A rule's mail has not been read by the sorter, and may ask for a meeting too.
    if mail.meeting or mail.by != "model":
        try:
            free = await in_thread(free_times.free_from, date.fromisoformat(mail.meeting) if mail.meeting else None)
        except ServiceError as error:
            remarks.append(
                say("It offers no times: the calendar could not be read. ", "日历无法读取，未给出时间。") + str(error)
            )
    sections = found | {"The user is free": free_times.listed(free)}
    reply = await _write(sections, "")
    if taken := [start for start in reply.times or () if not free_times.if_free(start, _length(reply), free)]:
        reply = await _write(sections, f"\n\nThe user is not free for that long at: {json.dumps(taken)[:200]}")
    body = _with_times(reply, free, bool(mail.meeting), remarks)
    return await in_thread(_save, mail.id, body, remarks)


def _why_none(reading: Reading) -> str:
    details = reading.entry.details
    if details["bulk"] or details["no_reply"] or not reading.takes_replies:
        return say(
            "It came from a list or a no-reply address, so it has no draft.",
            "它来自邮件列表或不接收回复的地址，未起草。",
        )
    if any(re.search(r"(?im)^METHOD:REQUEST", each) for each in details["calendars"]):
        return say("It is an invitation. Accept or decline it in the chat.", "这是一个日程邀请，可在对话中接受或拒绝。")
    return ""


def _prepare(reading: Reading) -> Draft | dict[str, str]:
    """What the model is shown, or else the outcome where it is not needed."""
    entry = reading.entry
    with Mailboxes(unattended=True) as boxes:
        letter, caution = compose.compose(boxes, compose.Request(body="", reply_to=entry.id))
        if not letter.to or any(map(address.takes_no_replies, letter.to)):
            return Draft(remarks=[say("It has no address that takes replies.", "它没有可回复的地址。")])
        if saved := _saved_before(boxes, letter):
            return Draft(_names(letter), saved, [caution])
        readers = {person.untagged for person in letter.to}
        # Anyone can name a conversation or a sender in their headers, so only what the readers have seen is shown.
        earlier = (each for each in boxes.conversation(entry.conversation) if each.date <= entry.date)
        shared = [each for each in earlier if each.id != entry.id and readers <= _people(each)]
        shown = [(each, _OF_EARLIER) for each in shared[-_EARLIER:]] + [(entry, _OF_LATEST)]
        tone = exchange.tone(boxes, [entry]) if readers == {entry.author} else {}
    texts = (
        f"From: {each.sender[:200]}\nDate: {each.date.astimezone(desk().zone):%a %Y-%m-%d %H:%M}\n"
        f"Subject: {each.subject[:200]}\n\n{each.details['opening'][:length]}"
        for each, length in shown
    )
    style = [f"{name}: {desk().preferences[name]}" for name in _STYLE if name in desk().preferences]
    return {
        "The user": "\n".join([str(letter.sender or ""), *style]).strip(),
        "How the user has written to them": "\n".join(outside(each) for texts in tone.values() for each in texts),
        "The conversation": "\n".join(map(outside, texts)),
    }


def _people(mail: Entry) -> set[str]:
    named = mail.details["to"] + mail.details["cc"]
    return {mail.author} | {person.untagged for each in named for person in address.in_header(each)}


def _saved_before(boxes: Mailboxes, letter: Letter) -> str:
    """The text of a draft that answers this mail already: the user's own, or ours from before a crash."""
    boxes.each(lambda box: sync(box.store, box.index, 0, only=["drafts"]), [boxes.of(letter.through)])
    for entry in boxes.matches(Query(role="drafts", limit=200)):
        if entry.subject.endswith(letter.subject.partition(" ")[2]):
            with suppress(BadInput):
                _, saved = boxes.read(entry.id)
                same_people = {each.key for each in saved.to} >= {each.key for each in letter.to}
                if same_people and saved.message_ids("in-reply-to")[:1] == list(letter.thread[-1:]):
                    return quotations.split_reply(saved.body)[0].strip() or "…"
    return ""


async def _write(sections: dict[str, str], note: str) -> _Reply:
    filled = await asking.ask("mail_drafter", PROMPT, _FORM, sections | {"Your task": f"Draft the reply.{note}"})
    try:
        return _Reply.model_validate(filled)
    except ValidationError:
        raise ServiceError(say("The model gave no usable draft.", "模型没有给出可用的草稿。")) from None


def _length(reply: _Reply) -> timedelta:
    return timedelta(minutes=reply.minutes or 30)


def _with_times(reply: _Reply, free: list[Span], is_meeting: bool, remarks: list[str]) -> str:
    body, length = reply.body, _length(reply)
    checked = (free_times.if_free(start, length, free) for start in reply.times or ())
    times = sorted({span for span in checked if span})[:_MOST_TIMES]
    if not times and (is_meeting or TIMES in body):
        times = free_times.earliest(length, free)
        if times:
            remarks.append(say("The times are your earliest free ones.", "所列时间是你最早的空闲时间。"))
    if (is_meeting or times) and _CLOCK_TIME.search(body):
        remarks.append(say("Only the listed times were checked against your calendar.", "只有列出的时间与日历核对过。"))
    in_chinese = language_of(body.replace(TIMES, "")) == "zh"
    lines = free_times.written(times, in_chinese)
    if TIMES in body:
        return body.replace(TIMES, lines or ("[时间]" if in_chinese else "[times]"))
    return f"{body}\n\n{'我有空的时间：' if in_chinese else 'I am free at these times:'}\n{lines}" if times else body


def _save(mail_id: str, body: str, remarks: list[str]) -> Draft:
    with Mailboxes(unattended=True) as boxes:
        letter, caution = compose.compose(boxes, compose.Request(body=body, reply_to=mail_id))
        outbox.save_draft(boxes, letter, None)
    return Draft(_names(letter), letter.body, [caution, *remarks])


def _names(letter: Letter) -> str:
    return ", ".join(map(str, letter.to))
