"""What Outlook cannot hold or say. It is refused before the user is asked."""

from collections.abc import Collection
from datetime import datetime

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.calendar.extras import video_of
from staffroom.services.calendar.outlook.events import TEAMS, Item
from staffroom.services.calendar.outlook.fields import (
    PRIVATE_FIELDS,
    changed,
    exceptions,
    fields,
    series_fields,
    with_joining,
)
from staffroom.services.calendar.outlook.writing import Held
from staffroom.services.calendar.people import others
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.source import Message
from staffroom.services.calendar.times import DAY
from staffroom.services.calendar.vendors import always_mails, check_same_time, lead, not_in_calendar


def check(held: Held | None, wanted: Schedule | None, message: Message, addresses: Collection[str]) -> None:
    if not wanted:
        return
    if held and held.is_invitation and message.answer:
        return _check_answer(held, wanted, message)
    people = [each for role in ("ORGANIZER", "ATTENDEE") for each in others(wanted.series.events, role, addresses)]
    if not held and message.answer and people:
        raise not_in_calendar("Outlook")
    whole = series_fields(wanted, addresses, is_new=not held)
    for each in wanted.exceptions.values():
        fields(wanted, each, addresses)
    if not held:
        return _check_mail([whole], bool(people), message)
    single = exceptions(held.schedule, wanted, addresses)
    whole = changed(series_fields(held.schedule, addresses), whole)
    _check_online(held.item, lead(held.schedule), lead(wanted), whole)
    for slot, edits in single.items():
        if (before := held.schedule.at(slot)) and (after := wanted.at(slot)):
            own = (e for e in held.item.get("exceptionOccurrences") or [] if _slot(held, e) == slot)
            _check_online(next(own, held.item), before, after, edits)
            if "start" in edits:
                _check_order(wanted, after)
    if message.slot and (before := held.schedule.at(message.slot)) and (after := wanted.at(message.slot)):
        _check_online(held.item, before, after, {})
    guests = people or others(held.schedule.series.events, "ATTENDEE", addresses)
    only_cancels = single and not whole and not any(single.values())
    if not only_cancels:
        _check_mail([whole, *single.values()], bool(guests and held.item.get("isOrganizer")), message)


def _slot(held: Held, occurrence: Item) -> datetime:
    return held.schedule.slot(held.reader.original_start(occurrence))


def _check_mail(edits: list[Item], has_guests: bool, message: Message) -> None:
    if has_guests and not message.shown and any(each.keys() - PRIVATE_FIELDS for each in edits):
        raise always_mails("Outlook")


def _check_answer(held: Held, wanted: Schedule, message: Message) -> None:
    check_same_time("Outlook", held.schedule, wanted, message)
    if message.suggested and message.answer == "accept":
        raise BadInput(
            say(
                "At Outlook, another time can be proposed only with a tentative answer or a refusal.",
                "在 Outlook 中，只有暂定或拒绝时才能建议改期。",
            )
        )


def _check_online(item: Item, before: Occurrence, after: Occurrence, edits: Item) -> None:
    if not before.event.first(TEAMS):
        return
    if video_of(before.event) != video_of(after.event):
        raise BadInput(
            say(
                "The link of an online meeting that Outlook made cannot be changed or removed here.",
                "无法在这里修改或删除由 Outlook 创建的在线会议链接。",
            )
        )
    if "body" in edits:
        with_joining("", item["body"]["content"])


def _check_order(schedule: Schedule, moved: Occurrence) -> None:
    day = schedule.wall(moved.start).date()
    low, high = sorted([moved.slot, schedule.wall(moved.start)])
    for other in schedule.around(low - DAY, high + DAY):
        there = schedule.wall(other.start).date()
        if (other.slot < moved.slot and there >= day) or (other.slot > moved.slot and there <= day):
            raise BadInput(
                say(
                    "Outlook cannot move an occurrence to the day of another one in its series, or past it. "
                    "Cancel this one, and create a single event.",
                    "Outlook 不能把其中一次移到同系列另一次的当天或越过它。请取消这一次，再新建单独的日程。",
                )
            )
