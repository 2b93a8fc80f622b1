"""What the calendars of Google and Microsoft share. Each has its own model of events, which we read as iCalendar."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from staffroom.desk import say
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.calendar.ical import Property, parse
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.series import split
from staffroom.services.calendar.source import Message, changed_elsewhere
from staffroom.services.calendar.times import DAY, Moment, Span, seconds
from staffroom.services.calendar.zones import in_utc
from staffroom.services.vendor_api import Refused

Busy = dict[str, list[Span]]
_LONGEST_FREE_BUSY = 60 * DAY


def schedule_of(data: bytes | None) -> Schedule | None:
    return Schedule(split(parse(data))[0]) if data else None


def lead(schedule: Schedule) -> Occurrence:
    return Occurrence(schedule.lead, schedule.wall(schedule.start), schedule.start, schedule.end)


def time_line(name: str, moment: Moment, zone_name: str) -> Property:
    """`moment` is on the clock of that zone."""
    if not isinstance(moment, datetime):
        return Property(f"{name};VALUE=DATE", f"{moment:%Y%m%d}")
    if moment.tzinfo is UTC or moment.fold:
        return Property(name, in_utc(moment))
    return Property(name, f"{moment:%Y%m%dT%H%M%S}").having("TZID", zone_name)


def person_line(role: str, address: str | None, name: str | None) -> Property:
    return Property(role, f"mailto:{''.join((address or '').split())}").having("CN", " ".join((name or "").split()))


def place_with(place: str, link: str) -> str:
    """A vendor has a field only for the video links that it makes itself, so another goes after the place."""
    return "; ".join(dict.fromkeys(filter(None, [place, link])))


def place_and_link(text: str) -> tuple[str, str]:
    linked = re.fullmatch(r"(?:(.*); )?(https?://\S+)", text, re.DOTALL)
    return (linked[1] or text, linked[2]) if linked else (text, "")


@contextmanager
def in_steps(has_begun: Callable[[], bool], *conflicts: str) -> Iterator[None]:
    """For a change that may take several requests. `conflicts` are the vendor's own names for one."""
    try:
        yield
    except (BadInput, ServiceError) as error:
        if has_begun():
            part = say("Only a part of the change was saved. Check the calendar. ", "修改只保存了一部分，请查看日历。")
            raise OutcomeUnknown(f"{part}{error}") from None
        if isinstance(error, Refused) and (error.status in (404, 410, 412) or error.reason in conflicts):
            raise changed_elsewhere() from None
        raise


def busy_in_parts(ask: Callable[[list[str], Span], Busy], addresses: Sequence[str], span: Span, at_once: int) -> Busy:
    """Someone who is left out of one answer is left out altogether."""
    found: Busy = {each: [] for each in addresses}
    start = span[0]
    while start < span[1]:
        end, people = min(start + _LONGEST_FREE_BUSY, span[1]), list(found)
        for at in range(0, len(people), at_once):
            told = ask(people[at : at + at_once], (start, end))
            for each in people[at : at + at_once]:
                found[each].extend(told[each]) if each in told else found.pop(each)
        start = end
    return found


def check_same_time(vendor: str, held: Schedule, wanted: Schedule, message: Message) -> None:
    """An answer goes to the vendor's copy of a meeting, which must be the one that the user was shown."""
    slot = message.slot
    before = held.at(slot) if slot and held.repeats else lead(held)
    after = wanted.at(slot) if slot else lead(wanted)
    if not (before and after) or seconds(before.start) != seconds(after.start):
        raise BadInput(
            say(
                f"{vendor}'s calendar has this meeting at another time than that mail. "
                "Answer the event in the calendar.",
                f"{vendor} 日历中该会议的时间与这封邮件不同，请直接答复日历中的日程。",
            )
        )


def not_in_calendar(vendor: str) -> BadInput:
    return BadInput(
        say(
            f"{vendor} can answer only an invitation that it has put in the calendar, and this one is not there. "
            "Create the event yourself, and answer by mail.",
            f"{vendor} 只能答复已在其日历中的邀请，而该邀请不在其中。请自行新建日程，并用邮件答复。",
        )
    )


def always_mails(vendor: str) -> BadInput:
    return BadInput(
        say(
            f"{vendor} itself mails the guests about this, and cannot be stopped. Leave “notify” on.",
            f"{vendor} 会自行通知参与者，无法关闭。请保留“邮件通知”。",
        )
    )
