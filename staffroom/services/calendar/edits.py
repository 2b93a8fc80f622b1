"""Changes to a series, in memory. Each rewrites only the lines that it is about."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.rules import rule_parts, rule_text
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.series import Series, sequence
from staffroom.services.calendar.times import Moment, as_time, is_day, local
from staffroom.services.calendar.zones import definition, in_utc

REPETITION = ("RRULE", "RDATE", "EXRULE", "EXDATE")
_WEEKDAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]


def stamp(event: Component) -> None:
    event.set("DTSTAMP", in_utc(datetime.now(UTC)))


def revise(series: Series, events: list[Component], *, ours: bool) -> None:
    """Only the organiser may raise SEQUENCE: their next update would otherwise look out of date."""
    number = max(map(sequence, series.events)) + 1
    for event in events:
        stamp(event)
        event.set("LAST-MODIFIED", event.text("DTSTAMP"))
        event.set("UID", series.uid)
        if ours:
            event.set("SEQUENCE", str(number))


def set_times(schedule: Schedule, event: Component, start: Moment, end: Moment) -> None:
    event.put("DTSTART", [line(schedule, "DTSTART", start)])
    event.put("DTEND", [line(schedule, "DTEND", end)])
    event.put("DURATION", [])
    # Outlook believes its own flag before the times.
    if event.first("X-MICROSOFT-CDO-ALLDAYEVENT"):
        event.set("X-MICROSOFT-CDO-ALLDAYEVENT", str(is_day(start)).upper())


def detach(schedule: Schedule, occurrence: Occurrence) -> Component:
    """The event that stands for only this occurrence, added to the series if there is none yet."""
    if any(occurrence.slot == each.slot for each in schedule.onward):
        raise BadInput(
            say(
                "This occurrence also sets all later ones. Change the series, or use the program that made it.",
                "这一次同时决定了之后的各次。请修改整个系列，或在创建它的程序中修改。",
            )
        )
    if occurrence.slot in schedule.exceptions:
        return occurrence.event
    event = occurrence.event.without(*REPETITION, "RECURRENCE-ID")
    event.add(line(schedule, "RECURRENCE-ID", schedule.moment(occurrence.slot)))
    set_times(schedule, event, occurrence.start, occurrence.end)
    for each in (event, schedule.lead):
        each.set("UID", schedule.series.uid)
    schedule.series.replace([*schedule.series.events, event])
    return event


def exclude(schedule: Schedule, slot: datetime) -> None:
    def is_elsewhen(event: Component) -> bool:
        moment = schedule.series.recurrence(event)
        return not moment or schedule.slot(moment) != slot

    if schedule.master:
        schedule.master.add(line(schedule, "EXDATE", schedule.moment(slot)))
    schedule.series.replace(list(filter(is_elsewhen, schedule.series.events)))


def take_in(held: Series, offered: Series, news: list[Component]) -> None:
    """Replace events by their later versions. The user's reminders stay, and so do exceptions that still apply."""
    reminders = {held.recurrence(event): event.children for event in held.events}
    for event in news:
        event.children = reminders.get(offered.recurrence(event)) or event.children
    held.absorb(Series(offered.key, news, offered.calendar, offered.zones))
    if held.master in news and not held.is_called_off:
        schedule = Schedule(held)
        lapsed = [each.event for slot, each in schedule.exceptions.items() if not schedule.has_slot(slot)]
        held.replace([event for event in held.events if event in news or event not in lapsed])


def rezone(schedule: Schedule, zone: ZoneInfo) -> None:
    """Let a series follow another zone's clocks. Its slots keep their clock times, so it is to be moved next."""
    master, series = schedule.master, schedule.series
    if not master or is_day(schedule.start) or any(end for _, end in schedule.dates("RDATE")):
        raise _cannot_move()

    def in_zone(name: str, slot: datetime) -> Property:
        return Property(name, f"{slot:%Y%m%dT%H%M%S}").having("TZID", zone.key)

    usual = [each for each in schedule.exceptions.values() if schedule.wall(each.start) == each.slot]
    for each in [Occurrence(master, schedule.wall(schedule.start), schedule.start, schedule.end), *usual]:
        each.event.put("DTSTART", [in_zone("DTSTART", each.slot)])
        each.event.put("DTEND", [in_zone("DTEND", schedule.wall(each.end))])
        each.event.put("DURATION", [])
    for slot, each in schedule.exceptions.items():
        each.event.put("RECURRENCE-ID", [in_zone("RECURRENCE-ID", slot)])
    for name in ("EXDATE", "RDATE"):
        master.put(name, [in_zone(name, schedule.slot(moment)) for moment, _ in schedule.dates(name)])
    ends = [{"UNTIL": in_utc(r.until.replace(tzinfo=zone))} if r.until.year < 9000 else {} for r in schedule.rules]
    master.put(
        "RRULE", [Property("RRULE", rule_text(r.parts | end)) for r, end in zip(schedule.rules, ends, strict=True)]
    )
    if zone.key not in series.zones.defined:
        series.zones.defined[zone.key] = definition(zone, schedule.start.year - 1, schedule.start.year + 20)
        series.calendar.children.insert(0, series.zones.defined[zone.key])


def move_series(schedule: Schedule, occurrence: Occurrence, start: Moment, end: Moment) -> datetime:
    """Move every occurrence as far as this one moves, with the exceptions to the rule. Returns its new slot."""
    master, zone = schedule.master, desk().zone
    if not master or schedule.onward or is_day(start) != is_day(schedule.start):
        raise _cannot_move()
    if schedule.wall(occurrence.start) != occurrence.slot:
        raise BadInput(
            say(
                "This occurrence has a time of its own. To move the series, name one at the usual time.",
                "这一次的时间已单独改过。要移动整个系列，请选择时间未改过的一次。",
            )
        )
    first, last = (schedule.wall(local(moment, zone) if not is_day(moment) else moment) for moment in (start, end))
    shift, length = first - occurrence.slot, last - first
    origin = schedule.wall(schedule.start)
    usual_length = schedule.wall(schedule.end) - origin
    days = ((origin + shift).date() - origin.date()).days

    def moved(name: str, moment: Moment) -> Property:
        return line(schedule, name, schedule.moment(schedule.slot(moment) + shift))

    def place(event: Component, slot: datetime, length: timedelta) -> None:
        set_times(schedule, event, schedule.moment(slot + shift), schedule.moment(slot + shift + length))

    for each in schedule.exceptions.values():
        each.event.put("RECURRENCE-ID", [moved("RECURRENCE-ID", schedule.moment(each.slot))])
        if schedule.wall(each.start) == each.slot:
            own = schedule.wall(each.end) - each.slot
            follows = each.slot == occurrence.slot or own == usual_length
            place(each.event, each.slot, length if follows else own)
    for name in ("EXDATE", "RDATE"):
        dates = list(schedule.dates(name))
        if any(ends for _, ends in dates):
            raise _cannot_move()
        master.put(name, [moved(name, moment) for moment, _ in dates])
    for name in ("RRULE", "EXRULE"):
        master.put(name, [_moved_rule(schedule, rule, shift, days) for rule in master.all(name) if rule.value])
    keeps_length = length == schedule.wall(occurrence.end) - occurrence.slot
    place(master, origin, usual_length if keeps_length else length)
    if not Schedule(schedule.series).at(first):
        raise _cannot_move()
    return first


def _moved_rule(schedule: Schedule, rule: Property, shift: timedelta, days: int) -> Property:
    parts, origin = rule_parts(rule.value), schedule.wall(schedule.start)
    chosen = {name for name in parts if name.startswith("BY")}
    if chosen & {"BYHOUR", "BYMINUTE", "BYSECOND"}:
        raise _cannot_move()
    if days and parts["FREQ"] in ("MONTHLY", "YEARLY"):
        plain = chosen <= {"BYMONTHDAY", "BYMONTH"} and parts.get("BYMONTHDAY", str(origin.day)) == str(origin.day)
        # Not every month has the days after the 28th.
        if not plain or origin.day > 28 or not 1 <= origin.day + days <= 28:
            raise _cannot_move()
        parts |= {"BYMONTHDAY": str(origin.day + days)} if "BYMONTHDAY" in parts else {}
    elif days and chosen:
        if chosen != {"BYDAY"} or not set(parts["BYDAY"].split(",")) <= set(_WEEKDAYS):
            raise _cannot_move()
        for name in ("BYDAY", "WKST"):
            names = parts.get(name, "MO").split(",")
            parts[name] = ",".join(_WEEKDAYS[(_WEEKDAYS.index(day) + days) % 7] for day in names)
    if (last := schedule.rule(rule).until).year < 9000:
        parts["UNTIL"] = until(schedule, last + shift)
    return Property(rule.head, rule_text(parts))


def until(schedule: Schedule, slot: datetime) -> str:
    end = schedule.moment(slot)
    return in_utc(as_time(end)) if schedule.zone else line(schedule, "UNTIL", end).value


def line(schedule: Schedule, name: str, moment: Moment) -> Property:
    return schedule.zones.write(name, moment, schedule.form, desk().zone)


def _cannot_move() -> BadInput:
    return BadInput(
        say(
            "The rule of this series cannot be moved that way. Move one occurrence, or make a new series.",
            "该系列的重复规则不能这样移动。请只移动其中一次，或新建一个系列。",
        )
    )
