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
    lead,
    series_fields,
    with_joining,
)
from staffroom.services.calendar.outlook.writing import Held
from staffroom.services.calendar.people import others
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.source import Message
from staffroom.services.calendar.times import DAY, seconds


def check(held: Held | None, wanted: Schedule | None, message: Message, addresses: Collection[str]) -> None:
    if not wanted:
        return
    if held and held.is_invitation and message.answer:
        return _check_answer(held, wanted, message)
    people = [each for role in ("ORGANIZER", "ATTENDEE") for each in others(wanted.series.events, role, addresses)]
    if not held and message.answer and people:
        raise BadInput(
            say(
                "Outlook can answer only an invitation that it has put in the calendar, and this one is not there. "
                "Create the event yourself, and answer by mail.",
                "Outlook 只能答复已在其日历中的邀请，而该邀请不在其中。请自行新建日程，并用邮件答复。",
            )
        )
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
        raise BadInput(
            say(
                "Outlook itself mails the guests about this, and cannot be stopped. Leave “notify” on.",
                "Outlook 会自行通知参与者，无法关闭。请保留“邮件通知”。",
            )
        )
    if message.note and message.shown:
        raise BadInput(
            say(
                "Outlook's invitations and updates have no room for a message. Put it in the notes, or send a mail.",
                "Outlook 的邀请和更新不能带附言。请写在备注里，或另发邮件。",
            )
        )


def _check_answer(held: Held, wanted: Schedule, message: Message) -> None:
    slot, known = message.slot, held.schedule
    before = known.at(slot) if slot and known.repeats else lead(known)
    after = wanted.at(slot) if slot else lead(wanted)
    if not (before and after) or seconds(before.start) != seconds(after.start):
        raise BadInput(
            say(
                "Outlook's calendar has this meeting at another time than that mail. Answer the event in the calendar.",
                "Outlook 日历中该会议的时间与这封邮件不同，请直接答复日历中的日程。",
            )
        )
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
