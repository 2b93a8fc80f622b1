"""How entries are put to the user, in the chat, on the page and in pushes. All of it is plain text."""

from datetime import datetime
from zoneinfo import ZoneInfo

from staffroom.desk import desk, say
from staffroom.later.entries import Entry
from staffroom.later.schedule import NAMED, WORKING_DAY, Schedule
from staffroom.services.calendar.rules import rule_parts
from staffroom.services.dates import day_in_words

_UNITS = {
    "MINUTELY": ("minute", "分钟"),
    "HOURLY": ("hour", "小时"),
    "DAILY": ("day", "天"),
    "WEEKLY": ("week", "周"),
    "MONTHLY": ("month", "个月"),
    "YEARLY": ("year", "年"),
}
_ENGLISH_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAYS = {name[:2].upper(): (name, f"周{day}") for name, day in zip(_ENGLISH_DAYS, "一二三四五六日", strict=True)}
_NTH = {
    "1": ("first", "第一"),
    "2": ("second", "第二"),
    "3": ("third", "第三"),
    "4": ("fourth", "第四"),
    "-1": ("last", "最后一"),
}
_CLOCK = {"BYHOUR", "BYMINUTE"}


def kind(entry: Entry) -> str:
    return {
        "reminder": say("Reminder", "提醒"),
        "todo": say("To-do", "待办"),
        "routine": say("Routine", "例行任务"),
        "follow_up": say("Follow-up", "跟进"),
        "watch": say("Mail watch", "来信提醒"),
    }[entry.kind]


def state(entry: Entry) -> str:
    """Empty for one that goes its way."""
    overdue = entry.kind == "todo" and entry.schedule and entry.schedule.first < desk().now()
    return {
        "active": say("overdue", "已逾期") if overdue else "",
        "paused": say("paused", "已暂停"),
        "done": say("done", "已完成"),
        "cancelled": say("cancelled", "已取消"),
    }[entry.state]


def title(entry: Entry) -> str:
    if not (awaited := entry.awaited):
        return entry.text
    who = awaited.person + (f" ({awaited.address})" if awaited.address not in ("", awaited.person.lower()) else "")
    if entry.kind == "watch":
        if awaited.every_time:
            return say(f"Whenever {who} writes", f"每当 {who} 来信")
        return say(f"When {who} next writes", f"{who} 下次来信时")
    about = say(f" about {awaited.about}", f"（关于{awaited.about}）") if awaited.about else ""
    then = entry.text or say("tell me", "告诉我")
    return say(f"If {who} has not answered{about}: {then}", f"如果 {who} 没有回复{about}：{then}")


def unanswered(entry: Entry) -> str:
    assert entry.awaited
    return say(f"{entry.awaited.person} has not answered", f"{entry.awaited.person} 还没有回复")


def needs_approval() -> str:
    return say(" (needs your approval)", "（需要你批准）")


def moment(seconds: float) -> str:
    local = datetime.fromtimestamp(seconds, desk().zone)
    return f"{day_in_words(local)} {local:%H:%M}"


def when(entry: Entry) -> str:
    if not (schedule := entry.schedule):
        return ""
    if not schedule.every:
        there = schedule.first.astimezone(ZoneInfo(schedule.zone))
        return moment(there.timestamp()) + ("" if schedule.follows_user else f" ({there:%H:%M} {schedule.zone})")
    coming = say("; next on ", "；下一次：") + moment(entry.due) if entry.due and entry.state == "active" else ""
    return repetition(schedule) + coming


def repetition(schedule: Schedule) -> str:
    parts, first = rule_parts(NAMED.get(schedule.every, schedule.every)), schedule.first
    frequency, count = parts.pop("FREQ"), parts.pop("INTERVAL", "1")
    unit, chinese = ("working day", "个工作日") if schedule.every == WORKING_DAY else _UNITS[frequency]
    words = (
        say(f"every {unit}", f"每{chinese}") if count == "1" else say(f"every {count} {unit}s", f"每{count}{chinese}")
    )
    words += _which_days(frequency, parts, first)
    if frequency not in ("HOURLY", "MINUTELY") and not parts.keys() & _CLOCK:
        words += say(f" at {first:%H:%M}", f" {first:%H:%M}")
    if times := parts.pop("COUNT", ""):
        words += say(", once" if times == "1" else f", {times} times in all", f"，共{times}次")
    if parts.pop("UNTIL", ""):
        last = day_in_words(schedule.rule().until)
        words += say(f", until {last}", f"，直到{last}")
    rest = [f"{name}={value}" for name, value in parts.items()] + [schedule.zone] * (not schedule.follows_user)
    return words + (f" ({'; '.join(rest)})" if rest else "")


def _which_days(frequency: str, parts: dict[str, str], first: datetime) -> str:
    """It takes out of `parts` what it has put in words."""
    chosen = {name: value for name, value in parts.items() if name.startswith("BY") and name not in _CLOCK}
    if not chosen and frequency == "YEARLY":
        return say(f" on {first.day} {first:%B}", f"的{first.month}月{first.day}日")
    usual = {"WEEKLY": {"BYDAY": list(_DAYS)[first.weekday()]}, "MONTHLY": {"BYMONTHDAY": str(first.day)}}
    match chosen or usual.get(frequency):
        case {"BYDAY": days} if set(days.split(",")) <= _DAYS.keys():
            parts.pop("BYDAY", None)
            return say(" on ", "的") + say(", ", "、").join(say(*_DAYS[day]) for day in days.split(","))
        case {"BYDAY": day, **others} if frequency == "MONTHLY" and not others and (nth := _NTH.get(day[:-2])):
            del parts["BYDAY"]
            return say(" on the {} {}", "的{}个{}").format(say(*nth), say(*_DAYS[day[-2:]]))
        case {"BYMONTHDAY": "-1", **others} if not others:
            del parts["BYMONTHDAY"]
            return say(" on the last day", "的最后一天")
        case {"BYMONTHDAY": days, **others} if not others and "-" not in days:
            parts.pop("BYMONTHDAY", None)
            return say(f" on day {days.replace(',', ', ')}", f"的{days.replace(',', '、')}日")
    return ""
