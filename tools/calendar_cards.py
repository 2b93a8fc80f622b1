"""How a change to the calendar is put to the user: the card before it, and the receipt after."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from staffroom.desk import desk, say
from staffroom.markdown import block, plain
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.notices import Delivery
from staffroom.services.calendar.people import all_own
from staffroom.services.calendar.rules import rule_parts
from staffroom.services.calendar.times import Span, hours_in_words, in_words, is_day, local
from staffroom.services.dates import zone_named
from tools.calendar_arguments import Args
from tools.calendar_wording import name_in, title, when

_UNITS = {"DAILY": ("day", "天"), "WEEKLY": ("week", "周"), "MONTHLY": ("month", "个月"), "YEARLY": ("year", "年")}
_SPANS = ((1440, "day", "天"), (60, "hour", "小时"), (1, "minute", "分钟"))


def clashes(events: Sequence[Event], proposed: Sequence[tuple[str, Span]]) -> str:
    named = [f"{title(event)}, {when(event)}" for event in events]
    named += [f"{plain(name)} {say('(proposed)', '（待批准）')}, {in_words(*span)}" for name, span in proposed]
    listed = "; ".join(named[:5]) + (f"; +{len(named) - 5}" if named[5:] else "")
    return say(f"Clashes with {listed}.", f"与以下日程冲突：{listed}。") if named else ""


def cautions(changes: Sequence[Change]) -> list[str]:
    past = say(
        "This reaches the series' past occurrences too. To keep them as they are, choose “this and all later ones”.",
        "这也会影响该系列已经过去的各次。如要保留它们，请选择“这一次及以后各次”。",
    )
    unheard = say("Nobody is mailed, so nobody gets the note.", "不会发送邮件，因此没有人会收到附言。")
    silent = changes[0].note and not any(change.mailed for change in changes)
    return [past] * any(change.past for change in changes) + [unheard] * bool(silent)


def description(
    verb: str, change: Change, args: Args, silence: str, joining: Sequence[str], *, with_notes: bool
) -> str:
    event, old, about = change.event, change.before or change.event, change.event.details
    zone = _other_zone(args)
    scope = _reach(change) or (say("only this occurrence", "仅此一次") if event.repeats else "")
    cut_short = change.onward and not change.ended
    alarms_changed = about["alarms"] != old.details["alarms"] or "alarm" in args
    rows = [
        (say("When", "时间"), when(event, desk().zone)),
        (say("There", "当地时间"), when(event, zone) if zone and not event.all_day else ""),
        (say("Was", "原时间"), when(old) if (old.span, old.all_day) != (event.span, event.all_day) else ""),
        (say("Turned down", "不同意改到") if change.only_mails else say("Proposed", "建议改到"), _suggested(change)),
        (say("Old title", "原标题"), title(old) if old.title != event.title else ""),
        (say("Applies to", "范围"), scope),
        (say("Repeats", "重复"), "" if cut_short else _repetition(change.rule)),
        (say("Where", "地点"), _place(event) if about["location"] else _removed(old.details["location"])),
        (say("Video", "视频会议"), plain(about["video"]) or _removed(old.details["video"])),
        (say("Alarm", "提醒"), (_alarms(about["alarms"]) or _removed("alarm")) if alarms_changed else ""),
        (say("Organiser", "组织者"), plain(about["organizer"])),
        (say("Attendees", "参与者"), plain(", ".join(about["attendees"]))),
        (say("Removed", "移除"), plain(", ".join(a for a in old.details["attendees"] if a not in about["attendees"]))),
        (say("Shown as", "状态"), say("free", "空闲") if about["free"] else "" if old.busy else say("busy", "忙碌")),
        (say("Calendar", "日历"), plain(event.calendar)),
        (say("Notes", "备注"), "" if about["notes"] else _removed(old.details["notes"])),
    ]
    lines = [f"**{verb}{say(': ', '：')}{title(event)}**", ""]
    lines += [f"- {name}{say(': ', '：')}{value}" for name, value in rows if value]
    lines += ["", block(about["notes"])] if about["notes"] and with_notes else []
    lines += ["", _mailing(change, joining) or silence]
    lines += ["", say("With this note:", "附言："), "", block(change.note)] if change.note and change.mailed else []
    if names := plain(", ".join(change.read_only_copies)):
        lines += [
            "",
            say(f"Its copy in {names} is read-only, and stays as it is.", f"{names} 中的副本是只读的，不会改变。"),
        ]
    if also := change.also_told(invites=bool(args.get("invite"))):
        heading = say(
            "The mail also holds this, from links and other occurrences:", "邮件还包含链接及其他场次的以下内容："
        )
        lines += ["", heading, "", block("\n".join(also))]
    return "\n".join(lines).strip()


def _reach(change: Change) -> str:
    if change.onward:
        return say("this and all later occurrences", "这一次及以后各次")
    return change.rule and say("the whole series", "整个系列")


def _suggested(change: Change) -> str:
    if not change.suggested:
        return ""
    start, end = (local(moment, desk().zone) for moment in change.suggested)
    return in_words(start, end, is_day(change.suggested[0]))


def _place(event: Event) -> str:
    return "" if event.details["location"] == event.details["video"] else plain(event.details["location"])


def _alarms(minutes: Sequence[int]) -> str:
    def worded(count: int) -> str:
        size, unit, chinese = next(each for each in _SPANS if count % each[0] == 0)
        return say(f"{count // size} {unit}{'s' * (count != size)} before", f"提前 {count // size} {chinese}")

    return ", ".join(worded(count) if count else say("at the start", "开始时") for count in minutes)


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


def _mailing(change: Change, joining: Sequence[str]) -> str:
    lines = []
    for letter in change.all_letters:
        subject, to = plain(letter.subject), plain(", ".join(letter.to))
        lines.append(say(f"Mails “{subject}” to {to}.", f"将把“{subject}”发送给 {to}。"))
    senders = plain(", ".join(dict.fromkeys(letter.sender for letter in change.all_letters)))
    if senders and all_own()[1:]:
        lines.append(say(f"It goes from {senders}.", f"发件地址：{senders}。"))
    if to := plain(", ".join(change.mailed_by_server)):
        server = _server(change)
        lines.append(say(f"{server} itself mails {to}.", f"{server}会自行通知 {to}。"))
    if to := plain(", ".join(joining)):
        lines.append(say(f"If they are invited first, {to} will be told too.", f"如果先邀请了 {to}，也会一并通知。"))
    if to := plain(", ".join(change.unreachable)):
        lines.append(say(f"No address is known for {to}, who will not be told.", f"没有 {to} 的邮箱地址，无法通知。"))
    return " ".join(lines)


def _server(change: Change) -> str:
    vendor = {"google": "Google", "microsoft": "Outlook"}.get(change.stored.source.account.kind)
    return say(vendor, f"{vendor} ") if vendor else say("The calendar server", "日历服务器")


def receipt(verb: str, change: Change, args: Args, delivery: Delivery) -> str:
    event, times = change.event, when(change.event)
    if (zone := _other_zone(args)) and not event.all_day:
        times += f" ({hours_in_words(*(local(moment, zone) for moment in event.span))} {zone.key})"
    what = f"{title(event)}, {times}"
    what += (
        say(", and all later ones", "及以后各次")
        if change.onward
        else say(", whole series", "，整个系列") * bool(change.rule)
    )
    if change.suggested and not change.only_mails:
        what += say("; proposed ", "；已建议改到 ") + _suggested(change)
    told = [delivered(delivery)]
    if to := _briefly(change.mailed_by_server):
        told.append(say(f"{_server(change)} tells {to}.", f"{_server(change)}会通知{to}。"))
    if not any(told) and (event.details["attendees"] or event.details["organizer"]):
        told = [say("Nobody was mailed.", "未发送任何邮件。")]
    mail = sentences(told)
    return say(f"{verb} {what}. {mail}", f"{verb} {what}。{mail}").strip()


def delivered(delivery: Delivery) -> str:
    sent = _briefly(delivery.sent)
    unsent, unsure = (_briefly(each, or_address=True) for each in (delivery.unsent, delivery.unsure))
    lines = [
        sent and say(f"Mailed {sent}.", f"已邮件通知{sent}。"),
        unsent and say(f"Not mailed: {unsent}.", f"未能通知{unsent}。"),
        unsure and say(f"The mail may not have reached {unsure}.", f"不确定邮件是否已送达{unsure}。"),
    ]
    return sentences(lines)


def cause(reasons: Sequence[str]) -> str:
    """Each reason up to its details and advice, which trying again shows."""
    openings = dict.fromkeys(re.split(r"[:.](?: |$)|[：。]", reason)[0] for reason in reasons)
    return sentences([plain(opening) + say(".", "。") for opening in openings])


def sentences(parts: Sequence[str]) -> str:
    return say(" ", "").join(filter(None, parts))


def _briefly(entries: Sequence[str], *, or_address: bool = False) -> str:
    """The card named every address, so a receipt gives a name or two, or a count."""
    entries = list(dict.fromkeys(entries))
    names, count = [name_in(entry) or plain(entry) * or_address for entry in entries], len(entries)
    if count <= 2 and all(names):
        return say(" and ", "和").join(names)
    return say(f"{count} {'person' if count == 1 else 'people'}", f" {count} 人")


def _other_zone(args: Args) -> ZoneInfo | None:
    return zone_named(args["zone"]) if args.get("zone", desk().zone.key) != desk().zone.key else None
