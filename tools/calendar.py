"""The calendar's tools that read. Those that propose a change are in calendar_changes.py."""

import json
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
from tools import calendar_wording as words

Start = Annotated[str, Field(description="ISO 8601; without an offset, the user's zone")]
End = Annotated[str, Field(description="exclusive")]
Query = Annotated[str, Field(max_length=1000, description="words to look for")]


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
    busy: Annotated[list[Busy], Field(description="when other people are busy")] = [],  # noqa: B006
    working_hours: Annotated[str, Field(description="like 08:00-20:00, if not the user's usual")] = "",
    days_off: Annotated[bool, Field(description="weekends and holidays too")] = False,
) -> Result:
    """Find every free range within working time that is long enough."""
    zone, hours, work = desk().zone, availability.working_hours(working_hours), None if days_off else working_days()
    span = read_span(start, end, zone)
    others, time = (
        [read_span(each.start, each.end, zone) for each in busy],
        availability.working_time(span, hours, work),
    )
    agenda = (calendars := Calendars()).between(*span)
    if agenda.failures:
        raise ServiceError(f"Free time is unknown, because a calendar could not be read. {' '.join(agenda.failures)}")
    slots = list(availability.free(time.windows, _taken(agenda) + others, timedelta(minutes=duration_minutes)))
    heading = say(
        f"Free for {duration_minutes:g} minutes or more within {words.hours(hours)}, {words.period(*span)}",
        f"{words.period(*span)} {words.hours(hours)} 内至少 {duration_minutes:g} 分钟的空闲时间",
    )
    data: dict[str, Any] = {"slots": list(map(words.span_data, slots)), "note": words.days_note(time, work)}
    unblocked = (event.title for event in agenda.events if event.all_day and not event.busy and not event.declined)
    data["all_day_but_not_blocking"] = list(dict.fromkeys(unblocked))[:10]
    shown = "\n\n".join(filter(None, [words.free_time(slots, heading, work), data["note"]]))
    data = {name: value for name, value in data.items() if value or name == "slots"}
    return _result(calendars, replace(agenda, events=[]), data, shown)


@tool()
def look_at_days(
    day: Day | None = None,
    days: Annotated[int, Field(ge=0, le=366, description="how many; for a search, default no end")] = 0,
    part: Part | None = None,
    query: Query = "",
    guest: Annotated[str, Field(max_length=1000, description="a name or address")] = "",
    back: Annotated[bool, Field(description="into the past")] = False,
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
    if not searching:
        return _days(Calendars(), span, hours)
    if not days:
        edge = now if anchor == now.date() else span[back]
        return _search(Calendars(), query, guest, edge, hours, back)
    return _search(Calendars(), query, guest, span, hours, back)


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
    return _result(calendars, agenda, data, "\n\n".join(filter(None, shown)))


def _search(
    calendars: Calendars, query: str, guest: str, where: datetime | Span, part: Hours | None, back: bool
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
    if agenda.more:
        data["note"] = say(
            "There are more: of a repeating event, only the nearest occurrences are listed.",
            "还有更多：重复的日程只列出了最近的几次。",
        )
        shown += f"\n\n{data['note']}"
    return _result(calendars, agenda, data, shown)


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


def _result(calendars: Calendars, agenda: Agenda, data: dict[str, Any], shown: str) -> Result:
    if unreadable := [*agenda.failures, *agenda.problems]:
        data["unreadable"] = unreadable
    if unsent := notices.waiting(calendars):
        data["unsent_notices"] = [
            {"id": each.id, "subject": each.letter.subject, "to": each.letter.to} for each in unsent
        ]
    brief = {
        name: [*value[: words.MOST], f"{len(value) - words.MOST} more: ask for a shorter range"]
        for name, value in data.items()
        if isinstance(value, list) and len(value) > words.MOST
    }
    text = json.dumps(data | brief, ensure_ascii=False, separators=(",", ":")) if brief else ""
    notice = " ".join(filter(None, [words.notice(agenda), words.unsent([each.letter.subject for each in unsent])]))
    return Result(data, text=text, shown=shown, refs=words.refs(agenda.events), notice=notice)
