"""How guests' time and their answers are put to the model and to the user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import plain
from staffroom.services.calendar import availability, guests, replies
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.guests import Guest
from staffroom.services.calendar.people import address_in, all_own
from staffroom.services.calendar.remarks import Remark
from staffroom.services.calendar.times import Span, in_words, overlap
from staffroom.services.dates import day_in_words
from tools import calendar_arguments as given
from tools import calendar_wording as words

_ANSWERS = {
    "accepted": "已接受",
    "declined": "已拒绝",
    "tentative": "待定",
    "delegated": "已委托他人",
    "no answer": "未答复",
}


@dataclass(frozen=True)
class Offer:
    data: dict[str, Any]
    shown: str
    notice: str


def offer(calendars: Calendars, names: Sequence[str], span: Span, own: list[Span], length: timedelta) -> Offer:
    """`own` is the user's free time."""
    entries, unplaced = _resolved(names)
    everyone, troubles = guests.look_up(calendars, entries, span)
    slots = list(availability.free(own, [each for guest in everyone for each in guest.busy or []], length))
    days = [day for slot in slots for day in availability.by_day(slot)]
    best = availability.best([day for day in days if not any(guest.away(day) for guest in everyone)], length)
    data: dict[str, Any] = {
        "best": list(map(words.span_data, best)),
        "slots": [
            words.span_data(slot) | given.filled(said_away=[g.entry for g in everyone if g.away(slot)])
            for slot in slots
        ],
    }
    said = [
        {"who": guest.entry, "on": f"{each.written:%a %F}", "wrote": each.text}
        for guest in everyone
        for each in guest.remarks
    ]
    data |= given.filled(
        time_unknown=[guest.entry for guest in everyone if guest.busy is None], from_mail=said, no_address=unplaced
    )
    told = [_said(guest, each) for guest in everyone for each in guest.remarks if _worth_telling(each, span)]
    return Offer(data, good_times(best), " ".join(filter(None, [*told, _unknown(everyone), *map(plain, troubles)])))


def without_repeats(data: dict[str, Any], notice: str) -> dict[str, Any]:
    """For the model, which reads the notice too: each guest's days away once, and each quotation once."""
    away: dict[str, list[str]] = {}
    for slot in data.get("slots", []):
        for guest in slot.get("said_away", []):
            away[guest] = sorted({*away.get(guest, []), slot["start"][:10]})
    shorter = {name: value for name, value in data.items() if name != "from_mail"}
    if away:
        shorter["slots"] = [slot for slot in data["slots"] if "said_away" not in slot]
    untold = [each for each in data.get("from_mail", []) if plain(each["wrote"]) not in notice]
    return shorter | given.filled(days_left_out_as_said_away=away, from_mail=untold)


def good_times(best: Sequence[Span]) -> str:
    if not best:
        return say("No time in this range suits everyone.", "这段时间内没有大家都合适的时间。")
    return "\n".join([say("Good times:", "建议的时间："), "", *(f"- {in_words(*each)}" for each in best)])


def _resolved(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name that gives no one address stays a name, with the reason."""
    if len(names) > guests.MOST_GUESTS:
        raise BadInput(f"A time can be found for at most {guests.MOST_GUESTS} people.")
    try:
        return given.people(list(names)), []
    except (BadInput, ServiceError) as error:
        if isinstance(error, ServiceError) or not names[1:]:
            return list(names), [str(error)]
    each_alone = [_resolved([name]) for name in names]
    return [entry for found, _ in each_alone for entry in found], [why for _, reasons in each_alone for why in reasons]


def _worth_telling(remark: Remark, span: Span) -> bool:
    return remark.away and (not remark.dated or remark.names(*guests.days_of(span)))


def _name(entry: str) -> str:
    return words.name_in(entry) or plain(entry)


def _said(guest: Guest, remark: Remark) -> str:
    name, day, text = _name(guest.entry), day_in_words(remark.written), plain(remark.text)
    return say(f"{name} wrote on {day}: “{text}”", f"{name}在{day}的邮件中说：“{text}”")


def _unknown(everyone: Sequence[Guest]) -> str:
    names = say(", ", "、").join(_name(guest.entry) for guest in everyone if guest.busy is None)
    return names and say(
        f"Free time is unknown for {names}: I cannot see their calendar.", f"看不到{names}的日历，对方的空闲时间未知。"
    )


def doubts(calendars: Calendars, change: Change, invited: Sequence[str]) -> tuple[str, str]:
    """A caution about guests who are busy or away at the event's new time, and a notice of what is less sure."""
    event, old = change.event, change.before
    moves = change.coming and not (old and old.span == event.span)
    entries = event.details["attendees"] if moves else invited
    if not entries or not change.ours:
        return "", ""
    wanted = [each.span for each in change.coming or [event]]
    span = min(wanted)[0], max(end for _, end in wanted)
    everyone, troubles = guests.look_up(calendars, entries, span)
    cautions = []
    for guest in everyone:
        cautions += [_said(guest, each) for when in wanted for each in guest.away(when)]
        taken = guest.busy or []
        if old and guest.entry in old.details["attendees"]:
            # The meeting itself is in their calendar, at its old time.
            shift = old.start - event.start
            held = [(start + shift, start + shift + (old.end - old.start)) for start, _ in wanted]
            taken = [part for each in taken for part in availability.free([each], held, timedelta(minutes=1))]
        if clash := next((when for when in wanted if any(overlap(when, each) for each in taken)), None):
            name = _name(guest.entry)
            cautions.append(say(f"{name} is busy on {in_words(*clash)}.", f"{name}在{in_words(*clash)}已有安排。"))
    vague = [_said(g, each) for g in everyone for each in g.remarks if each.away and not each.dated]
    notice = [*(each for each in vague if each not in cautions), *map(plain, troubles)]
    return " ".join(dict.fromkeys(cautions)), " ".join(notice)


def with_replies(calendars: Calendars, events: list[Event]) -> Offer:
    """The events with the answers that have come by mail."""
    try:
        found, trouble = replies.by_mail(calendars, events[: words.MOST])
        notice = plain(trouble)
    except ServiceError as error:
        found, notice = {}, say("Answers by mail could not be read. ", "无法读取邮件中的答复。") + plain(str(error))
    data, lines = [], []
    for event in events[: words.MOST]:
        mailed, details = found.get(event.id, {}), event.details.copy()
        details["replies"] = details["replies"] | {who: each.answer for who, each in mailed.items() if each.answer}
        said = [
            {"who": who, "mail_id": each.mail}
            | given.filled(note=each.note, proposes=each.proposes and words.span_data(each.proposes))
            for who, each in mailed.items()
            if each.note or each.proposes
        ]
        data.append(words.event_data(replace(event, details=details)) | given.filled(from_mail=said))
        lines += ["", f"**{words.title(event)}**, {words.when(event)}", ""]
        for who in (each for each in details["attendees"] if address_in(each) not in all_own()):
            answer, reply = details["replies"].get(who, "no answer"), mailed.get(who)
            line = say(f"- {_name(who)}: {answer}", f"- {_name(who)}：{_ANSWERS[answer]}")
            line += say(", proposes ", "，建议改到 ") + in_words(*reply.proposes) if reply and reply.proposes else ""
            lines.append(line + (f" (“{plain(reply.note)}”)" if reply and reply.note else ""))
    return Offer({"events": data}, "\n".join(lines).strip(), notice)
