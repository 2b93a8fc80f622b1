"""How events and free time are put to the model and to the user."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from email.utils import parseaddr
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from staffroom.desk import say
from staffroom.markdown import plain
from staffroom.services.calendar.agenda import Agenda
from staffroom.services.calendar.availability import WorkingTime
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.people import address_in, all_own
from staffroom.services.calendar.times import DAY, Span, days_in_words, hours_in_words, in_words
from staffroom.services.dates import day_in_words
from staffroom.services.workdays import WorkingDays

MOST = 100
"""The events or free ranges that the model and the user are shown at once."""
SHORT_NOTES = 300
_DOUBTFUL = {"declined": ("declined", "已拒绝"), "tentative": ("is unsure", "待定")}
_FEW_EVENTS = 5
_ROOM_FOR_NOTES = 6000


def events_data(events: Sequence[Event]) -> list[dict[str, Any]]:
    """Notes are whole unless there are many events and much text."""
    whole = len(events) <= _FEW_EVENTS or sum(len(event.details["notes"]) for event in events) <= _ROOM_FOR_NOTES
    return [event_data(event, whole_notes=whole) for event in events]


def event_data(event: Event, *, whole_notes: bool = True) -> dict[str, Any]:
    about = event.details
    cut = not whole_notes and len(about["notes"]) > SHORT_NOTES
    optional = {
        "location": about["location"],
        "notes": about["notes"][:SHORT_NOTES] + "…" if cut else about["notes"],
        "notes_cut": cut and "list this event alone for all of them",
        "video": about["video"] != about["location"] and about["video"],
        "alarm_minutes": about["alarms"],
        "organizer": about["organizer"],
        "attendees": about["attendees"],
        "replies": _replies(event),
        "repeats": event.repeats,
        "free": not event.busy,
        "declined": event.declined,
        "calendar": event.calendar if event.calendar != "local" else "",
    }
    fixed = {"id": event.id, "title": event.title, **span_data(event.span), "all_day": event.all_day}
    return fixed | {name: value for name, value in optional.items() if value}


def _replies(event: Event) -> dict[str, list[str]]:
    """By answer, once anybody has answered."""
    about, found = event.details, dict[str, list[str]]()
    for each in about["attendees"] if about["replies"] else ():
        found.setdefault(about["replies"].get(each, "no answer"), []).append(each)
    return found


def name_in(entry: str) -> str:
    """Empty if there is only an address."""
    return plain(parseaddr(entry)[0] if "@" in entry else entry)


def span_data(span: Span) -> dict[str, str]:
    return {"start": span[0].isoformat(), "end": span[1].isoformat()}


def refs(events: Sequence[Event]) -> dict[str, str]:
    return {event.id: f"{' '.join(event.title.split())[:80]}, {event.start:%a %F %H:%M}" for event in events[:MOST]}


def title(event: Event) -> str:
    return plain(event.title) or say("(no title)", "（无标题）")


def when(event: Event, zone: ZoneInfo | None = None) -> str:
    return in_words(event.start, event.end, event.all_day, zone)


def agenda(events: Sequence[Event], since: date) -> str:
    lines = []
    for day, same_day in groupby(events[:MOST], lambda event: max(event.start.date(), since)):
        lines += ["", f"**{day_in_words(day)}**", "", *(_entry(event, day) for event in same_day)]
    return "\n".join([*lines, *_more(len(events))]).strip()


def _entry(event: Event, day: date) -> str:
    if event.all_day:
        hours = say("All day", "全天") if event.end.date() - event.start.date() == DAY else when(event)
    else:
        hours = (f"{day_in_words(event.start)} " if event.start.date() < day else "") + hours_in_words(*event.span)
    state = say("declined", "已拒绝") if event.declined else "" if event.busy else say("shown as free", "不占用时间")
    answers = [
        f"{name_in(entry) or plain(entry)} {say(*_DOUBTFUL[reply])}"
        for entry, reply in event.details["replies"].items()
        if reply in _DOUBTFUL and address_in(entry) not in all_own()
    ]
    answers[3:] = [f"+{len(answers) - 3}"] if answers[3:] else []
    remarks = ", ".join(filter(None, [plain(event.details["location"]), state, *answers]))
    return f"- {hours} {title(event)}" + (f" ({remarks})" if remarks else "")


def free_time(slots: Sequence[Span], heading: str, work: WorkingDays | None) -> str:
    if not slots:
        return heading + say(": none.", "：没有。")
    lines = [
        f"- {_day(day, work)}{say(': ', '：')}{', '.join(hours_in_words(*slot) for slot in same_day)}"
        for day, same_day in groupby(slots[:MOST], lambda slot: slot[0].date())
    ]
    return "\n".join([heading + say(":", "："), "", *lines, *_more(len(slots))])


def _day(day: date, work: WorkingDays | None) -> str:
    return day_in_words(day) + (f" ({plain(remark)})" if work and (remark := work.remark(day)) else "")


def days_note(time: WorkingTime, work: WorkingDays | None) -> str:
    """Why days are missing from the free time, or are in it although nobody works then."""
    notes = [say("This time is past.", "这段时间已经过去。") if time.past else "", work.doubt if work else ""]
    if work and time.days_off:
        names = list(dict.fromkeys(filter(None, map(work.holiday, time.days_off))))
        named = f" ({plain(', '.join(names[:5]))}{'…' * (len(names) > 5)})" if names else ""
        notes.append(
            say(f"This is not working time: it falls on days off{named}.", f"这段时间都是休息日{named}。")
            if time.wholly_off
            else say(f"Days off{named} are left out.", f"未包含休息日{named}。")
        )
    return " ".join(filter(None, notes))


def nothing(query: str, period: str) -> str:
    matching = say(f" that match “{plain(query)}”", f"与“{plain(query)}”相符的") if query else ""
    return say(f"No events{matching} found for {period}.", f"{period} 未找到{matching}日程。")


def open_period(edge: datetime, back: bool) -> str:
    moment = f"{day_in_words(edge)} {edge:%H:%M}"
    return (
        say(f"the time before {moment}", f"{moment} 之前") if back else say(f"the time from {moment}", f"{moment} 之后")
    )


def unsent(subjects: Sequence[str]) -> str:
    named = "; ".join(f"“{plain(subject)}”" for subject in list(dict.fromkeys(subjects))[:3])
    return named and say(
        f"Mail about an earlier calendar change could not be sent at the time: {named}. I can send or discard it.",
        f"此前有日程变更通知未能发出：{named}。我可以补发或放弃。",
    )


def hours(bounds: tuple[timedelta, timedelta]) -> str:
    return "–".join("{:02}:{:02}".format(*divmod(bound // timedelta(minutes=1), 60)) for bound in bounds)


def period(start: datetime, end: datetime) -> str:
    if any(moment.hour or moment.minute for moment in (start, end)):
        return in_words(start, end)
    return days_in_words(start.date(), end.date() - DAY)


def _more(count: int) -> list[str]:
    return ["", say(f"And {count - MOST} more.", f"另有 {count - MOST} 项。")] if count > MOST else []


def notice(found: Agenda) -> str:
    faults = [*found.failures, *found.problems]
    if not faults:
        return ""
    named = "; ".join(plain(fault).rstrip(".") for fault in faults[:10]) + (
        f"; +{len(faults) - 10}" * (len(faults) > 10)
    )
    return say(
        f"Some of the calendar could not be read, so time that looks free may be taken: {named}.",
        f"部分日历无法读取，看似空闲的时间可能已被占用：{named}。",
    )


def not_counted(calendars: Sequence[str]) -> str:
    named = plain(", ".join(calendars))
    return named and say(
        f"These calendars are not counted: {named}. If one is yours, connect its account, "
        "or share its details and add its address as an alias.",
        f"未计入这些日历：{named}。如果其中有你自己的，请连接其账户，或共享其详情并把其地址添加为别名。",
    )
