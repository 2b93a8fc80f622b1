"""What creating, updating and cancelling do to a series, and who is told. Nothing is saved here."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.calendar import answers, audience, edits
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.audience import Audience
from staffroom.services.calendar.change import Change, has_past, outcome, rule_of
from staffroom.services.calendar.extras import Extras
from staffroom.services.calendar.ical import Component, Property, new_calendar
from staffroom.services.calendar.invitations import letter, removals, to_each
from staffroom.services.calendar.people import address, address_in, guest, is_user, known_as, mailbox, own_address
from staffroom.services.calendar.rules import Rule, rule_parts, rule_text
from staffroom.services.calendar.series import sequence
from staffroom.services.calendar.stored import Found, Stored, version
from staffroom.services.calendar.times import Moment, as_time, is_day, local
from staffroom.services.calendar.zones import Zones, definition, in_utc


def create(
    calendars: Calendars,
    uid: str,
    span: tuple[Moment, Moment],
    zone: ZoneInfo,
    texts: dict[str, str],
    attendees: Sequence[str],
    repeat: str,
    calendar: str,
    notify: bool,
    note: str,
    extras: Extras,
) -> Change:
    (start, end), source = span, calendars.for_new_events(calendar)
    event = Component("VEVENT").add(Property("UID", uid), Property("SEQUENCE", "0"))
    document = new_calendar([event])
    like = Property("DTSTART", "20000101T000000Z")
    if not is_day(start) and zone.key != "UTC":
        like = Property("DTSTART", like.value[:-1]).having("TZID", zone.key)
        document.children.insert(0, definition(zone, start.year - 1, end.year + (20 if repeat else 1)))
    write = Zones(document).write
    event.add(write("DTSTART", start, like, zone), write("DTEND", end, like, zone), *map(guest, attendees))
    if repeat:
        event.add(Property("RRULE", repeat))
    for name, text in texts.items():
        event.set(name, text)
    extras.put_on(event)
    edits.stamp(event)
    audience.organize(source, event)
    stored = Stored.new(source, document)
    schedule = stored.schedule()
    first = schedule.wall(schedule.start)
    if any(first not in rule.between(first, first) for rule in schedule.rules):
        raise BadInput(
            say("The start must be the first occurrence of the repeat rule.", "开始时间必须是重复规则中的第一次。")
        )
    change = outcome(stored, first, whole=True)
    change.note = note
    to = change.tell(audience.guests(source, [event], notify))
    change.letters = letter("invitation", to, stored, [event], change.event, note)
    return change


def standard_rule(repeat: str, start: Moment, zone: ZoneInfo) -> str:
    """Other calendars want FREQ first, and UNTIL in UTC or as a day, whichever the start is."""
    parts = rule_parts(repeat.upper().removeprefix("RRULE:"))
    if not parts:
        return ""
    try:
        if "FREQ" not in parts or {"COUNT", "UNTIL"} <= parts.keys() or parts.get("COUNT", "1")[:1] in "-0":
            raise ValueError("it needs FREQ, and COUNT or UNTIL or neither")
        if until := parts.get("UNTIL"):
            end = local(datetime.fromisoformat(until if "T" in until else f"{until}T235959"), zone)
            parts["UNTIL"] = f"{end:%Y%m%d}" if is_day(start) else in_utc(end)
        rule = rule_text({"FREQ": parts["FREQ"]} | parts)
        Rule(rule, as_time(start).replace(tzinfo=None), lambda moment: as_time(moment).replace(tzinfo=None))
    except (ValueError, OverflowError) as error:
        examples = "FREQ=WEEKLY;BYDAY=MO;COUNT=10", "FREQ=DAILY;UNTIL=20270630"
        raise BadInput(
            say(
                f"The repetition cannot be used: {error}. Write an RRULE such as {' or '.join(examples)}.",
                f"无法使用该重复规则。请写成 {' 或 '.join(examples)} 这样的形式。",
            )
        ) from None
    return rule


def update(
    found: Found,
    span: tuple[Moment, Moment] | None,
    zone: ZoneInfo | None,
    texts: dict[str, str],
    invite: Sequence[str],
    uninvite: Sequence[str],
    whole: bool,
    notify: bool,
    note: str,
    extras: Extras,
) -> Change:
    stored, schedule, occurrence = found
    series, source, whole = stored.series, stored.source, whole or not schedule.repeats
    before, as_shown = stored.event(schedule, occurrence), version(schedule, occurrence, whole)
    past = bool(span) and whole and has_past(schedule)
    # An alarm is the user's own affair.
    public = bool(span or texts or invite or uninvite or note) or extras.video is not None
    notify = notify and public
    ours = audience.is_ours(source, occurrence.event)
    if (invite or uninvite) and not ours:
        organizer = before.details["organizer"]
        raise BadInput(
            say(
                f"Only the organiser, {organizer}, can change who is invited.", f"只有组织者 {organizer} 能更改参与者。"
            )
        )
    events = list(series.events) if whole else [edits.detach(schedule, occurrence)]
    if notify and ours:
        audience.leave_to_server(source, series.events if whole else [])
        for event in events:
            audience.organize(source, event)
    # Whoever is removed is told of the event as they knew it.
    as_known = [event.without() for event in events]
    slot = _move(found, events, span, zone, whole) if span else occurrence.slot
    usual = {name: schedule.lead.text(name) for name in texts}
    for event in events:
        for name, text in texts.items():
            # Another occurrence keeps a title, place or notes of its own.
            if not whole or event is occurrence.event or event.text(name) in ("", usual[name]):
                event.set(name, text)
                if name == "DESCRIPTION":
                    event.put("X-ALT-DESC", [])
        extras.put_on(event)
        if ours:
            change_guests(stored, event, invite, uninvite, ask_again=bool(span) and notify)
        if notify and ours:
            audience.organize(source, event)
    edits.revise(series, events, ours=ours and public)
    change = outcome(stored, slot, whole)
    change.before, change.version, change.ours, change.past, change.note = before, as_shown, ours, past, note
    change.fields = [*texts, *invite, *uninvite, *extras.fields, *(["time"] if span else [])]
    if not span and "TRANSP" not in texts:
        change.coming = []
    if ours and public:
        staying = audience.guests(source, events, notify)
        leaving = audience.guests(source, [_only_with(event, uninvite) for event in as_known], notify)
        change.letters = to_each("update", change.tell(staying), stored, events, change.event, note)
        change.letters += removals(change.tell(leaving), stored, as_known, sequence(events[0]), before, note)
    return change


def _move(
    found: Found, events: list[Component], span: tuple[Moment, Moment], zone: ZoneInfo | None, whole: bool
) -> datetime:
    """Returns the occurrence's slot afterwards."""
    stored, schedule, occurrence = found
    if whole and schedule.repeats:
        if zone and zone != schedule.zone and not is_day(schedule.start):
            edits.rezone(schedule, zone)
            schedule = stored.schedule()
            occurrence = schedule.at(occurrence.slot) or occurrence
        return edits.move_series(schedule, occurrence, *span)
    for event in events:
        edits.set_times(schedule, event, *span)
    return occurrence.slot if schedule.repeats else (moved := stored.schedule()).wall(moved.start)


def change_guests(
    stored: Stored, event: Component, invite: Sequence[str], uninvite: Sequence[str], ask_again: bool
) -> None:
    people = [each for each in event.all("ATTENDEE") if not _is_named(each, uninvite)]
    there = set(map(address, people))
    people += [each for each in map(guest, invite) if address(each) not in there]
    for at, each in enumerate(people):
        if ask_again and not is_user(each, known_as(stored.source)):
            people[at] = each.having("PARTSTAT", "NEEDS-ACTION").having("RSVP", "TRUE")
    if people != event.all("ATTENDEE"):
        event.put("ATTENDEE", people)


def _is_named(person: Property, entries: Sequence[str]) -> bool:
    return any(entry == mailbox(person) or ("@" in entry and address_in(entry) == address(person)) for entry in entries)


def _only_with(event: Component, entries: Sequence[str]) -> Component:
    return event.without("ATTENDEE").add(*(each for each in event.all("ATTENDEE") if _is_named(each, entries)))


def delete(found: Found, whole: bool, notify: bool, note: str) -> Change:
    stored, schedule, occurrence = found
    series, source, whole = stored.series, stored.source, whole or not schedule.repeats
    change = Change(stored, stored.event(schedule, occurrence), version(schedule, occurrence, whole), note=note)
    ours = audience.is_ours(source, occurrence.event)
    events = list(series.events) if whole else [edits.detach(schedule, occurrence)]
    told = [schedule.master] if whole and schedule.master else events
    edits.revise(series, [*told, *filter(None, [schedule.master])], ours=ours)
    if ours:
        to = change.tell(audience.guests(source, events, notify), "cancellation")
    else:
        # Only when a whole event is deleted can a server be asked to send no refusal.
        organizer = audience.organizer(source, occurrence.event, notify) if notify or not whole else Audience()
        to = change.tell(organizer, "answer")
    for event in told if to and own_address(source) else ():
        audience.organize(source, event) if ours else answers.answer(source, event, "decline")
    change.letters = letter("cancellation" if ours else "decline", to, stored, told, change.event, note)
    if whole:
        change.rule, change.past = rule_of(schedule), has_past(schedule)
        series.replace([])
    else:
        edits.exclude(schedule, occurrence.slot)
    return change
