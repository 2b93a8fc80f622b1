"""The calendar's tools. Those that read are here; those that propose a change are in calendar_changes.py."""

import json
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import plain
from staffroom.services.calendar import availability
from staffroom.services.calendar.agenda import Agenda, Calendars
from staffroom.services.calendar.times import DAY, YEARS, Span, local, read_span
from staffroom.services.dates import PART_HOURS, Day, Part
from staffroom.toolkit import Result, tool
from tools import calendar_wording as words

Start = Annotated[str, Field(description="ISO 8601; without an offset, the user's zone")]
End = Annotated[str, Field(description="exclusive")]


class Busy(BaseModel):
    start: str
    end: str


@tool()
def list_events(start: Start, end: End, query: Annotated[str, Field(description="words to look for")] = "") -> Result:
    """List the user's events in a range, or search them."""
    span = read_span(start, end, desk().zone)
    agenda = Calendars().between(*span)
    events = [event for event in agenda.events if not query or event.matches(query)]
    matching = say(f" that match “{plain(query)}”", f"与“{plain(query)}”相符的") if query else ""
    nothing = say(
        f"No events{matching} found for {words.period(*span)}.", f"{words.period(*span)}未找到{matching}日程。"
    )
    shown = words.agenda(events, span[0].date()) or nothing
    return _result({"events": list(map(words.event_data, events))}, agenda, shown, words.refs(events))


@tool()
def find_free_slots(
    start: Start,
    end: End,
    duration_minutes: Annotated[float, Field(ge=1, le=525_600)],
    busy: Annotated[list[Busy], Field(description="when other people are busy")] = [],  # noqa: B006
    working_hours: Annotated[str, Field(description="like 08:00-20:00, if not the user's usual")] = "",
) -> Result:
    """Find every free range within working hours that is long enough."""
    zone, hours = desk().zone, availability.working_hours(working_hours)
    span = read_span(start, end, zone)
    windows, others = availability.daily(span, hours), [read_span(each.start, each.end, zone) for each in busy]
    agenda = Calendars().between(*span)
    if agenda.failures:
        raise ServiceError(f"Free time is unknown, because a calendar could not be read. {' '.join(agenda.failures)}")
    slots = list(availability.free(windows, _taken(agenda) + others, timedelta(minutes=duration_minutes)))
    heading = say(
        f"Free for {duration_minutes:g} minutes or more within {words.hours(hours)}, {words.period(*span)}",
        f"{words.period(*span)} {words.hours(hours)} 内至少 {duration_minutes:g} 分钟的空闲时间",
    )
    return _result({"slots": list(map(words.span_data, slots))}, agenda, words.free_time(slots, heading), {})


@tool()
def look_at_days(day: Day, days: Annotated[int, Field(ge=1, le=366)] = 1, part: Part | None = None) -> Result:
    """See the events and the free working time of a day, or of several days from it."""
    zone, hours = desk().zone, availability.working_hours()
    now = local(desk().now().replace(second=0, microsecond=0), zone)
    first = day.resolve(now.date())
    if first.year not in YEARS:
        raise BadInput(f"{first} is outside the years {YEARS[0]} to {YEARS[-1]}.")
    span = local(first, zone), local(first + days * DAY, zone)
    agenda = Calendars().between(*span)
    events, period = agenda.events, words.period(*span)
    if part:
        opens, closes = (timedelta(hours=hour) for hour in PART_HOURS[part])
        parts = availability.daily(span, (opens, closes))
        events = [event for event in events if any(event.touches(*each) for each in parts)]
        period += f" {words.hours((opens, closes))}"
        # An evening lies outside most people's working hours, and is then taken whole.
        shared = max(opens, hours[0]), min(closes, hours[1])
        hours = shared if shared[0] < shared[1] else (opens, closes)
    data: dict[str, Any] = {"period": period, "events": list(map(words.event_data, events))}
    shown = words.agenda(events, first)
    shown = f"{period}\n\n{shown}" if part and shown else shown
    shown = shown or say(f"No events found for {period}.", f"{period} 未找到日程。")
    if agenda.failures:
        data["free"] = "unknown: a calendar could not be read"
        shown += say("\n\nFree time is unknown: a calendar could not be read.", "\n\n有日历无法读取，空闲时间未知。")
    else:
        under_way = span[0] < now < span[1]
        windows = availability.daily((now if under_way else span[0], span[1]), hours)
        slots = list(availability.free(windows, _taken(agenda), timedelta(minutes=1)))
        data["free"] = list(map(words.span_data, slots))
        still = say("Still free", "剩余空闲时间") if under_way else say("Free", "空闲时间")
        shown += "\n\n" + words.free_time(slots, f"{still} ({words.hours(hours)}, {zone.key})")
    return _result(data, agenda, shown, words.refs(events))


def _taken(agenda: Agenda) -> list[Span]:
    return [event.span for event in agenda.events if event.busy] + [span for _, span in availability.proposed()]


def _result(data: dict[str, Any], agenda: Agenda, shown: str, refs: dict[str, str]) -> Result:
    if unreadable := [*agenda.failures, *agenda.problems]:
        data["unreadable"] = unreadable
    brief = {
        name: [*value[: words.MOST], f"{len(value) - words.MOST} more: ask for a shorter range"]
        for name, value in data.items()
        if isinstance(value, list) and len(value) > words.MOST
    }
    text = json.dumps(data | brief, ensure_ascii=False, separators=(",", ":")) if brief else ""
    return Result(data, text=text, shown=shown, refs=refs, notice=words.notice(agenda))
