"""The calendar's tools that read. Those that propose a change are in calendar_changes.py."""

import json
import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import availability, notices
from staffroom.services.calendar.agenda import Agenda, Calendars
from staffroom.services.calendar.availability import Hours
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.times import DAY, YEARS, Span, local, read_span
from staffroom.services.dates import PART_HOURS, Day, Part
from staffroom.services.workdays import WorkingDays, working_days
from staffroom.toolkit import Result, tool
from tools import calendar_guests as guests
from tools import calendar_wording as words
from tools.calendar_arguments import People

Start = Annotated[str, Field(description="ISO 8601; without an offset, the user's zone")]
End = Annotated[str, Field(description="exclusive")]
Query = Annotated[str, Field(max_length=1000, description="words to look for")]
USUAL_MINUTES = 30


class Busy(BaseModel):
    start: str
    end: str


@tool()
def list_events(start: Start, end: End, query: Query = "") -> Result:
    """List the user's events in a range, or search them."""
    calendars, span, search = Calendars(), read_span(start, end, desk().zone), Search.of(query)
    agenda = calendars.between(*span)
    agenda = replace(agenda, events=[event for event in agenda.events if search.finds(event.details)])
    shown = words.agenda(agenda.events, span[0].date()) or words.nothing(query, words.period(*span))
    return _result(calendars, agenda, {"events": words.events_data(agenda.events)}, shown)


@tool()
def find_free_slots(
    start: Start,
    end: End,
    duration_minutes: Annotated[float, Field(ge=1, le=525_600)],
    people: People = [],  # noqa: B006
    busy: Annotated[list[Busy], Field(description="when other people are busy")] = [],  # noqa: B006
    working_hours: Annotated[str, Field(description="like 08:00-20:00, if not the user's usual")] = "",
    days_off: Annotated[bool, Field(description="weekends and holidays too")] = False,
) -> Result:
    """Find every free range within working time that is long enough, for the user and any `people`."""
    zone, hours, work = desk().zone, availability.working_hours(working_hours), None if days_off else working_days()
    span = read_span(start, end, zone)
    others, time = (
        [read_span(each.start, each.end, zone) for each in busy],
        availability.working_time(span, hours, work),
    )
    agenda = (calendars := Calendars()).between(*span)
    if agenda.failures:
        raise ServiceError(f"Free time is unknown, because a calendar could not be read. {' '.join(agenda.failures)}")
    length = timedelta(minutes=duration_minutes)
    slots = list(availability.free(time.windows, _taken(agenda) + others, length))
    heading = say(
        f"Free for {duration_minutes:g} minutes or more within {words.hours(hours)}, {words.period(*span)}",
        f"{words.period(*span)} {words.hours(hours)} 内至少 {duration_minutes:g} 分钟的空闲时间",
    )
    data: dict[str, Any] = {"slots": list(map(words.span_data, slots)), "note": words.days_note(time, work)}
    unblocked = (event.title for event in agenda.events if event.all_day and not event.busy and not event.declined)
    data["all_day_but_not_blocking"] = list(dict.fromkeys(unblocked))[:10]
    shown, notice = words.free_time(slots, heading, work), ""
    if people:
        offer = guests.offer(calendars, people, span, slots, length)
        data, shown, notice = data | offer.data, offer.shown, offer.notice
    else:
        data["best"] = list(map(words.span_data, availability.best(slots, length)))
    shown = "\n\n".join(filter(None, [shown, data["note"]]))
    data = {name: value for name, value in data.items() if value or name == "slots"}
    return _with_free_time(calendars, replace(agenda, events=[]), data, shown, notice)


@tool()
def look_at_days(
    day: Day | None = None,
    days: Annotated[int, Field(ge=0, le=366, description="how many; for a search, default no end")] = 0,
    part: Part | None = None,
    query: Query = "",
    guest: Annotated[str, Field(max_length=1000, description="a name or address")] = "",
    back: Annotated[bool, Field(description="into the past")] = False,
    meet: Annotated[str, Field(max_length=2000, description="find a time with these people, comma-separated")] = "",
    minutes: Annotated[int, Field(ge=0, le=1440, description="of that meeting")] = 0,
    replies: Annotated[bool, Field(description="who has accepted")] = False,
) -> Result:
    """See the events and free time from a day on (default: the coming week), or search by query or guest."""
    zone, now = desk().zone, local(desk().now().replace(microsecond=0), desk().zone)
    anchor, searching = (day or Day()).resolve(now.date()), bool(query.strip() or guest.strip())
    if anchor.year not in YEARS:
        raise BadInput(f"{anchor} is outside the years {YEARS[0]} to {YEARS[-1]}.")
    count = days or (1 if (day or part) and not back else 7)
    first = anchor - (count - 1) * DAY if back else anchor
    span = local(first, zone), local(first + count * DAY, zone)
    hours = (timedelta(hours=PART_HOURS[part][0]), timedelta(hours=PART_HOURS[part][1])) if part else None
    if names := [name.strip() for name in re.split(r"[,;，；、]| and ", meet) if name.strip()]:
        times = _meeting_times(span, hours, names, minutes or USUAL_MINUTES)
        if not query.strip():
            return times
        # The meeting that is to get a new time need not be in the days that are searched.
        found = _search(Calendars(), query, guest, now, None, False, False)
        data = times.data | {"events": found.data["events"]}
        return replace(times, data=data, text=_for_model(data, times.notice), refs=found.refs)
    if not (searching or replies):
        return _days(Calendars(), span, hours)
    if not searching:
        return _search(Calendars(), "", "", span, hours, back, replies)
    if not days:
        edge = now if anchor == now.date() else span[back]
        return _search(Calendars(), query, guest, edge, hours, back, replies)
    return _search(Calendars(), query, guest, span, hours, back, replies)


def _meeting_times(span: Span, part: Hours | None, names: list[str], minutes: int) -> Result:
    usual = availability.working_hours()
    hours = (max(part[0], usual[0]), min(part[1], usual[1])) if part else usual
    within = words.hours(hours if hours[0] < hours[1] or not part else part)
    found: Result = find_free_slots.function(*(each.isoformat() for each in span), minutes, names, [], within)
    return found


def _days(calendars: Calendars, span: Span, part: Hours | None) -> Result:
    everything = calendars.between(*span)
    agenda, period = replace(everything, events=_within(everything.events, part)), words.period(*span)
    hours, work = availability.working_hours(), working_days()
    counted: WorkingDays | None = work
    if part:
        period += f" {words.hours(part)}"
        hours = max(part[0], hours[0]), min(part[1], hours[1])
        if hours[0] >= hours[1]:
            # An evening lies outside most people's working hours, and is then taken whole, on any day.
            hours, counted = part, None
    data: dict[str, Any] = {"period": period, "events": words.events_data(agenda.events)}
    listed = words.agenda(agenda.events, span[0].date())
    shown = [period if part and listed else "", listed or words.nothing("", period)]
    if agenda.failures:
        data["free"] = "unknown: a calendar could not be read"
        shown.append(say("Free time is unknown: a calendar could not be read.", "有日历无法读取，空闲时间未知。"))
    else:
        time = availability.working_time(span, hours, counted)
        slots = list(availability.free(time.windows, _taken(everything), timedelta(minutes=1)))
        data["free"] = list(map(words.span_data, slots))
        still = say("Still free", "剩余空闲时间") if time.under_way else say("Free", "空闲时间")
        note = words.days_note(replace(time, past=False), counted)
        data |= {"note": note} if note else {}
        shown += [words.free_time(slots, f"{still} ({words.hours(hours)})", work), note]
    return _with_free_time(calendars, agenda, data, "\n\n".join(filter(None, shown)))


def _search(
    calendars: Calendars, query: str, guest: str, where: datetime | Span, part: Hours | None, back: bool, replies: bool
) -> Result:
    """The nearest come first, so that "the next" and "the last" are each the first of the list."""
    for search in dict.fromkeys([Search.of(query, guest), Search.loose(query, guest)]):
        agenda = calendars.between(*where) if isinstance(where, tuple) else calendars.nearest(search, where, back=back)
        if events := _within([event for event in agenda.events if search.finds(event.details)], part):
            break
    agenda = replace(agenda, events=events[::-1] if back else events)
    period = words.period(*where) if isinstance(where, tuple) else words.open_period(where, back)
    data: dict[str, Any] = {"period": period, "events": words.events_data(agenda.events)}
    shown = words.agenda(agenda.events, date.min) or words.nothing(f"{query} {guest}".strip(), period)
    notice = ""
    if replies and events:
        answered = guests.with_replies(calendars, agenda.events)
        data, shown, notice = data | answered.data, answered.shown, answered.notice
    if agenda.more:
        data["note"] = say(
            "There are more: of a repeating event, only the nearest occurrences are listed.",
            "还有更多：重复的日程只列出了最近的几次。",
        )
        shown += f"\n\n{data['note']}"
    return _result(calendars, agenda, data, shown, notice)


def _within(events: list[Event], part: Hours | None) -> list[Event]:
    if not part:
        return events
    return [
        event
        for event in events
        if event.end - event.start >= DAY
        or any(event.touches(*each) for each in availability.daily((event.start - DAY, event.end + DAY), part))
    ]


def _taken(agenda: Agenda) -> list[Span]:
    return [event.span for event in agenda.events if event.busy] + [span for _, span in availability.proposed()]


def _with_free_time(calendars: Calendars, agenda: Agenda, data: dict[str, Any], shown: str, notice: str = "") -> Result:
    if calendars.unread:
        data["calendars_not_counted"] = calendars.unread
    return _result(calendars, agenda, data, shown, f"{notice} {words.not_counted(calendars.unread)}".strip())


def _result(calendars: Calendars, agenda: Agenda, data: dict[str, Any], shown: str, notice: str = "") -> Result:
    if unreadable := [*agenda.failures, *agenda.problems]:
        data["unreadable"] = unreadable
    if unsent := notices.waiting(calendars):
        data["unsent_notices"] = [
            {"id": each.id, "subject": each.letter.subject, "to": each.letter.to} for each in unsent
        ]
    notice = " ".join(
        filter(None, [notice, words.notice(agenda), words.unsent([each.letter.subject for each in unsent])])
    )
    return Result(data, text=_for_model(data, notice), shown=shown, refs=words.refs(agenda.events), notice=notice)


def _for_model(whole: dict[str, Any], notice: str) -> str:
    """Empty if the data is short enough as it is."""
    data = guests.without_repeats(whole, notice)
    brief = {
        name: [*value[: words.MOST], f"{len(value) - words.MOST} more: ask for a shorter range"]
        for name, value in data.items()
        if isinstance(value, list) and len(value) > words.MOST
    }
    return json.dumps(data | brief, ensure_ascii=False, separators=(",", ":")) if brief or data != whole else ""
