"""How events, free time and changes to the calendar are put to the model and to the user."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any

from staffroom.desk import desk, say
from staffroom.markdown import block, plain
from staffroom.services.calendar.agenda import Agenda
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.rules import rule_parts
from staffroom.services.calendar.times import DAY, Span, days_in_words, hours_in_words, in_words
from staffroom.services.dates import day_in_words

MOST = 100
"""The events or free ranges that the model and the user are shown at once."""
_UNITS = {"DAILY": ("day", "天"), "WEEKLY": ("week", "周"), "MONTHLY": ("month", "个月"), "YEARLY": ("year", "年")}


def event_data(event: Event) -> dict[str, Any]:
    about = event.details
    optional = {
        "location": about["location"],
        "notes": about["notes"][:300] + ("…" if about["notes"][300:] else ""),
        "organizer": about["organizer"],
        "attendees": about["attendees"],
        "repeats": event.repeats,
        "free": not event.busy,
        "declined": event.declined,
        "calendar": event.calendar if event.calendar != "local" else "",
    }
    fixed = {"id": event.id, "title": event.title, **span_data(event.span), "all_day": event.all_day}
    return fixed | {name: value for name, value in optional.items() if value}


def span_data(span: Span) -> dict[str, str]:
    return {"start": span[0].isoformat(), "end": span[1].isoformat()}


def refs(events: Sequence[Event]) -> dict[str, str]:
    return {event.id: f"{' '.join(event.title.split())[:80]}, {event.start:%a %F %H:%M}" for event in events[:MOST]}


def title(event: Event) -> str:
    return plain(event.title) or say("(no title)", "（无标题）")


def when(event: Event) -> str:
    return in_words(event.start, event.end, event.all_day)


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
    remarks = ", ".join(filter(None, [plain(event.details["location"]), state]))
    return f"- {hours} {title(event)}" + (f" ({remarks})" if remarks else "")


def free_time(slots: Sequence[Span], heading: str) -> str:
    if not slots:
        return heading + say(": none.", "：没有。")
    lines = [
        f"- {day_in_words(day)}{say(': ', '：')}{', '.join(hours_in_words(*slot) for slot in same_day)}"
        for day, same_day in groupby(slots[:MOST], lambda slot: slot[0].date())
    ]
    return "\n".join([heading + say(":", "："), "", *lines, *_more(len(slots))])


def hours(bounds: tuple[timedelta, timedelta]) -> str:
    return "–".join("{:02}:{:02}".format(*divmod(bound // timedelta(minutes=1), 60)) for bound in bounds)


def period(start: datetime, end: datetime) -> str:
    if any(moment.hour or moment.minute for moment in (start, end)):
        return in_words(start, end)
    return f"{days_in_words(start.date(), end.date() - DAY)} ({desk().zone.key})"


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


def clashes(events: Sequence[Event], proposed: Sequence[tuple[str, Span]]) -> str:
    named = [f"{title(event)}, {when(event)}" for event in events]
    named += [f"{plain(name)} {say('(proposed)', '（待批准）')}, {in_words(*span)}" for name, span in proposed]
    listed = "; ".join(named[:5]) + (f"; +{len(named) - 5}" if named[5:] else "")
    return say(f"Clashes with {listed}.", f"与以下日程冲突：{listed}。") if named else ""


def description(verb: str, change: Change, silence: str, *, full: bool = True) -> str:
    event, old, about = change.event, change.before or change.event, change.event.details
    scope = say("only this occurrence", "仅此一次") if event.repeats and not change.rule else ""
    rows = [
        (say("When", "时间"), when(event)),
        (say("Was", "原时间"), when(old) if (old.span, old.all_day) != (event.span, event.all_day) else ""),
        (say("Old title", "原标题"), title(old) if old.title != event.title else ""),
        (say("Applies to", "范围"), scope or (change.rule and say("the whole series", "整个系列"))),
        (say("Repeats", "重复"), _repetition(change.rule)),
        (say("Where", "地点"), plain(about["location"]) or _removed(old.details["location"])),
        (say("Organiser", "组织者"), plain(about["organizer"])),
        (say("Attendees", "参与者"), plain(", ".join(about["attendees"]))),
        (say("Removed", "移除"), plain(", ".join(a for a in old.details["attendees"] if a not in about["attendees"]))),
        (say("Shown as", "状态"), say("free", "空闲") if about["free"] else "" if old.busy else say("busy", "忙碌")),
        (say("Calendar", "日历"), plain(event.calendar)),
        (say("Notes", "备注"), "" if about["notes"] else _removed(old.details["notes"])),
    ]
    lines = [f"**{verb}{say(': ', '：')}{title(event)}**", ""]
    lines += [f"- {name}{say(': ', '：')}{value}" for name, value in rows if value]
    lines += ["", block(about["notes"])] if about["notes"] and full else []
    lines += ["", mailing(change, done=False) or silence]
    if also := dict.fromkeys(text for letter in change.letters for text in letter.also):
        heading = say(
            "The mail also holds this, from links and other occurrences:", "邮件还包含链接及其他场次的以下内容："
        )
        lines += ["", heading, "", block("\n".join(also))]
    return "\n".join(lines).strip()


def _removed(old: str) -> str:
    return say("removed", "已删除") if old else ""


def _repetition(rule: str) -> str:
    parts = rule_parts(rule)
    if parts.get("FREQ") not in _UNITS:
        return plain(rule)
    (unit, chinese), every = _UNITS[parts["FREQ"]], parts.get("INTERVAL", "1")
    words = (
        say(f"every {unit}", f"每{chinese}") if every == "1" else say(f"every {every} {unit}s", f"每{every}{chinese}")
    )
    if "COUNT" in parts:
        words += say(f", {parts['COUNT']} times", f"，共 {parts['COUNT']} 次")
    elif "UNTIL" not in parts:
        words += say(", with no end", "，无结束日期")
    return plain(f"{words} ({rule})")


def mailing(change: Change, *, done: bool) -> str:
    lines = []
    for letter in change.letters:
        subject, to = plain(letter.subject), plain(", ".join(letter.to))
        lines.append(
            say(f"Sent “{subject}” to {to}.", f"已将“{subject}”发送给 {to}。")
            if done
            else say(f"Mails “{subject}” to {to}.", f"将把“{subject}”发送给 {to}。")
        )
    if to := plain(", ".join(change.mailed_by_server)):
        lines.append(say(f"The calendar server itself mails {to}.", f"日历服务器会自行通知 {to}。"))
    return " ".join(lines)


def receipt(verb: str, change: Change) -> str:
    scope = say(", whole series", "，整个系列") if change.rule else ""
    others = change.event.details["attendees"] or change.event.details["organizer"]
    mail = mailing(change, done=True) or (say("Nobody was mailed.", "未发送任何邮件。") if others else "")
    what = f"{title(change.event)}, {when(change.event)}{scope}"
    return say(f"{verb}: {what}. {mail}", f"{verb}：{what}。{mail}").strip()
