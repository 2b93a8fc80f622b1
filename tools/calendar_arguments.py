"""Turns what a model gave, or the user edited on a card, into exactly what a change will do."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from staffroom.accounts import accounts
from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar import times
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.extras import Extras
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.times import DAY, Moment, as_time, is_day, local
from tools.calendar_wording import SHORT_NOTES

Args = Mapping[str, Any]
Times = tuple[Moment, Moment]
_LINK = r"https?://[!#-;=?-\[\]-~]+"
_VIDEO_FACT = r"(?i)video|zoom|meet|teams|webex|jitsi|whereby|call|视频|会议"


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "", re.sub(r"\r\n?", "\n", text)).strip()


Line = Annotated[str, Field(max_length=1000), AfterValidator(lambda text: " ".join(_printable(text).split()))]
Notes = Annotated[str, Field(max_length=100_000), AfterValidator(_printable)]
Message = Annotated[
    str, Field(max_length=5000, description="a note or reason, in the mail"), AfterValidator(_printable)
]
People = Annotated[
    list[str],
    Field(max_length=500, description="names or addresses"),
    AfterValidator(lambda entries: [entry for entry in entries if entry.strip()]),
]


def span_of(args: Args) -> Times:
    return times.read(args["start"]), times.read(args["end"])


def normal_times(start: str, end: str, old: Times | None, zone: ZoneInfo) -> dict[str, str]:
    """What is left out is taken from `old`. On a card, an end that the user left alone follows the start."""
    start, end, shown = start.strip(), end.strip(), desk().before_edit or {}
    if shown.get("start") and shown.get("end"):
        if not start:
            raise BadInput(say("The event needs a start.", "请填写开始时间。"))
        old = span_of(shown)
        # A form sends an end that the user chose in another spelling, even when it is the same moment.
        if end == shown["end"] and _existing(start, zone) != old[0]:
            end = ""
    first = _existing(start, zone) if start or not old else old[0]
    if old and not is_day(old[0]) and is_day(first) and not end:
        # "Move it to Friday" keeps the time of day.
        first = _existing(datetime.combine(first, local(old[0], zone).time()).isoformat(), zone)
    if end:
        last = _existing(end, zone)
    else:
        kept = as_time(old[1]) - as_time(old[0]) if old and is_day(old[0]) == is_day(first) else None
        last = (
            first + (kept or DAY)
            if is_day(first)
            else local(first + (timedelta(hours=1) if kept is None else kept), zone)
        )
    if is_day(first) != is_day(last):
        raise BadInput(
            say(
                "Give the start and the end both as times, or both as dates for an all-day event.",
                "开始和结束要么都带时间，要么都只写日期（全天日程）。",
            )
        )
    last = last + DAY if is_day(first) and last == first else last
    if last < first or (last == first and end and not (old and old[0] == old[1])):
        raise BadInput(say("The end must be after the start.", "结束时间必须晚于开始时间。"))
    if last - first > 3660 * DAY:
        raise BadInput(say("An event can last at most ten years.", "一个日程最长十年。"))
    return {"start": first.isoformat(), "end": last.isoformat()}


def _existing(text: str, zone: ZoneInfo) -> Moment:
    moment = times.read(text)
    if not isinstance(moment, datetime):
        return moment
    there = local(moment, zone)
    if not moment.tzinfo and there.replace(tzinfo=None) != moment:
        raise BadInput(
            say(
                f"{moment:%F %H:%M} does not exist in {zone.key}: the clocks go forward then.",
                f"{zone.key} 没有 {moment:%F %H:%M} 这个时间：当时时钟向前拨。",
            )
        )
    return there.replace(microsecond=0)


def doubt_about_zone(start: str) -> str:
    """An offset does not say when the clocks change, and a series depends on that."""
    moment, zone = as_time(times.read(start)), desk().zone
    if desk().before_edit or not moment.utcoffset() or moment.utcoffset() == local(moment, zone).utcoffset():
        return ""
    return say(
        f"The series follows the clocks of {zone.key}. To follow another place's, give its zone.",
        f"该系列按 {zone.key} 的时间重复。如要按其他地方的时间重复，请指定时区。",
    )


def was_emptied(name: str, value: str | None) -> bool:
    """From a model an empty text means "left out". Only on a card does it mean "remove this"."""
    return value == "" and bool((desk().before_edit or {}).get(name))


def filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def no_title() -> BadInput:
    return BadInput(say("The event needs a title.", "请填写日程标题。"))


def whole_notes(new: str, old: str) -> tuple[str, str]:
    """New notes that were built on a shortened copy get the rest back. Also a caution if that rest would be lost."""
    rest, seam = old[SHORT_NOTES:], old[SHORT_NOTES - 20 : SHORT_NOTES]
    if not rest.strip() or desk().before_edit or rest.strip() in new:
        return new, ""
    if f"{seam}…" in new:
        return new.replace(f"{seam}…", seam + rest, 1), ""
    if seam + rest[:20] in new or rest[-20:].strip() in new:
        return new, ""
    return new, say(
        f"This replaces all {len(old):,} characters of the notes.", f"这会替换原有备注的全部 {len(old)} 个字符。"
    )


def texts(args: Args) -> dict[str, str]:
    names = {"title": "SUMMARY", "location": "LOCATION", "notes": "DESCRIPTION"}
    given = dict.fromkeys(args.get("clear", []), "") | dict(args)
    blocking = {"TRANSP": "TRANSPARENT" if args.get("free") else "OPAQUE", "X-MICROSOFT-CDO-BUSYSTATUS": ""}
    return {line: given[name] for name, line in names.items() if name in given} | (blocking if "free" in args else {})


def extras(args: Args) -> Extras:
    cleared = args.get("clear", [])
    alarms = [args["alarm"]] if "alarm" in args else [] if "alarm" in cleared else None
    return Extras(alarms, args.get("video", "" if "video" in cleared else None))


def video_link(text: str) -> str:
    """Any word stands for the user's standing link. An address must come from somewhere other than the model."""
    if not text:
        return ""
    if not re.search(r"\w\.\w|://", text):
        return _standing_link()
    link = text if "://" in text else f"https://{text}"
    if not re.fullmatch(_LINK, link):
        raise BadInput(say("A video link is one https:// address.", "视频会议链接应是一个 https:// 网址。"))
    grounds, bare = desk().grounds, link.partition("://")[2]
    known = [*(grounds or ()), *desk().preferences.values(), accounts().text("STAFFROOM_VIDEO_LINK")]
    if grounds is not None and not any(bare in each for each in known):
        raise BadInput('The user did not give that link. Never make one up: write "usual", or ask the user.')
    return link


def _standing_link() -> str:
    facts = [value for key, value in desk().preferences.items() if re.search(_VIDEO_FACT, f"{key} {value}")]
    links = dict.fromkeys(link.rstrip(".,") for fact in facts for link in re.findall(_LINK, fact))
    if len(links) > 1:
        raise BadInput(f"The user has several links: {', '.join(links)}. Give the one that is meant, or ask.")
    if found := re.search(_LINK, next(iter(links), accounts().text("STAFFROOM_VIDEO_LINK"))):
        return found[0]
    raise BadInput(
        say(
            "No standing video link is known. Give the link, have me remember it, or set STAFFROOM_VIDEO_LINK.",
            "还没有常用的视频会议链接。请提供链接、让我记住它，或设置 STAFFROOM_VIDEO_LINK。",
        )
    )


def people(entries: list[str]) -> list[str]:
    if not entries:
        return []
    from staffroom.services import mail

    return mail.recipients(entries)


def attendee(event: Event, entry: str) -> str:
    everyone, wanted = event.details["attendees"], entry.strip().casefold()
    exact = [each for each in everyone if each.casefold() == wanted or each.casefold().endswith(f"<{wanted}>")]
    search = Search.of(guest=entry)
    found = exact or [each for each in everyone if search.names_in(each)]
    if len(found) != 1:
        names = ", ".join(everyone) or say("there are none", "没有参与者")
        raise BadInput(
            say(
                f"“{entry}” is not exactly one of the attendees: {names}.",
                f"“{entry}”无法对应到唯一的参与者：{names}。",
            )
        )
    return found[0]
