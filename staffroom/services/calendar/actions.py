"""What creating, updating, cancelling and answering do to a series, and who is told. Nothing is saved here."""

from collections.abc import Sequence
from datetime import datetime
from email.utils import parseaddr

from staffroom.desk import desk
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import edits, index, invitations
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change, outcome, rule_of
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.ical import Component, Property, new_calendar, parse
from staffroom.services.calendar.invitations import Letter, Response, guests, letter
from staffroom.services.calendar.rules import rule_parts, rule_text
from staffroom.services.calendar.schedule import Occurrence, Schedule
from staffroom.services.calendar.series import address, age, mailbox, own_address, sequence, split
from staffroom.services.calendar.stored import Stored, fingerprint
from staffroom.services.calendar.times import Moment, is_day, local, seconds
from staffroom.services.calendar.zones import Zones, definition, in_utc


def create(
    calendars: Calendars,
    uid: str,
    span: tuple[Moment, Moment],
    texts: dict[str, str],
    attendees: Sequence[str],
    repeat: str,
    calendar: str,
    notify: bool,
) -> Change:
    (start, end), zone = span, desk().zone
    event = Component("VEVENT").add(Property("UID", uid), Property("SEQUENCE", "0"))
    document = new_calendar([event])
    like = Property("DTSTART", "20000101T000000Z")
    if not is_day(start) and zone.key != "UTC":
        like = Property("DTSTART", like.value[:-1]).having("TZID", zone.key)
        document.children.insert(0, definition(zone, start.year - 1, end.year + (20 if repeat else 1)))
    write = Zones(document).write
    event.add(write("DTSTART", start, like, zone), write("DTEND", end, like, zone), *map(invitations.guest, attendees))
    if repeat:
        event.add(Property("RRULE", repeat))
    for name, text in texts.items():
        event.set(name, text)
    edits.stamp(event)
    invitations.organize(event)
    invitations.set_agent(event, "CLIENT")
    stored = Stored.new(calendars.for_new_events(calendar), document)
    schedule = stored.schedule()
    first = schedule.wall(schedule.start)
    if any(first not in rule.between(first, first) for rule in schedule.rules):
        raise BadInput("start must be the first occurrence of the repeat rule.")
    change = outcome(stored, first, whole=True)
    change.letters = letter("invitation", guests([event]) if notify else {}, stored.series, [event], change.event)
    return change


def standard_rule(repeat: str, start: Moment) -> str:
    """Other calendars want FREQ first, and UNTIL in UTC or as a day, whichever the start is."""
    parts = rule_parts(repeat.upper().removeprefix("RRULE:"))
    if not parts:
        return ""
    if "FREQ" not in parts or {"COUNT", "UNTIL"} <= parts.keys() or parts.get("COUNT", "1")[:1] in "-0":
        raise BadInput("repeat must be an RRULE such as FREQ=WEEKLY;BYDAY=MO;COUNT=10, with COUNT or UNTIL or neither.")
    if until := parts.get("UNTIL"):
        try:
            end = local(datetime.fromisoformat(until if "T" in until else f"{until}T235959"), desk().zone)
        except (ValueError, OverflowError):
            raise BadInput("UNTIL must be a day such as 20270630.") from None
        parts["UNTIL"] = f"{end:%Y%m%d}" if is_day(start) else in_utc(end)
    return rule_text({"FREQ": parts["FREQ"]} | parts)


def update(
    found: tuple[Stored, Schedule, Occurrence],
    span: tuple[Moment, Moment] | None,
    texts: dict[str, str],
    invite: Sequence[str],
    uninvite: Sequence[str],
    whole: bool,
    notify: bool,
) -> Change:
    stored, schedule, occurrence = found
    series, slot, whole = stored.series, occurrence.slot, whole or not schedule.repeats
    before, version = stored.event(schedule, occurrence), _version(schedule, occurrence, whole)
    ours, by_server = _is_ours(stored, occurrence), invitations.server_mails(series, stored.source.schedules_for)
    if (invite or uninvite) and not ours:
        raise BadInput(f"Only the organiser, {before.details['organizer']}, can change who is invited.")
    events = list(series.events) if whole else [edits.detach(schedule, occurrence)]
    earlier, leaving = guests(events), {parseaddr(entry)[1].lower() for entry in uninvite}
    if span and whole and schedule.repeats:
        slot = edits.move_series(schedule, occurrence, *span)
    elif span:
        for event in events:
            edits.set_times(schedule, event, *span)
        slot = slot if schedule.repeats else (moved := stored.schedule()).wall(moved.start)
    usual = {name: schedule.lead.text(name) for name in texts}
    for event in events:
        for name, text in texts.items():
            # Another occurrence keeps a title, place or notes of its own.
            if not whole or event is occurrence.event or event.text(name) in ("", usual[name]):
                event.set(name, text)
                if name == "DESCRIPTION":
                    event.put("X-ALT-DESC", [])
        people = {address(each) or each.value: each for each in event.all("ATTENDEE") if address(each) not in leaving}
        people |= {address(each): each for each in map(invitations.guest, invite) if address(each) not in people}
        for mail in guests([event]).keys() & people.keys() if span and ours and (notify or by_server) else ():
            people[mail] = people[mail].having("PARTSTAT", "NEEDS-ACTION").having("RSVP", "TRUE")
        if invite or uninvite or (span and ours):
            event.put("ATTENDEE", people.values())
        if notify and ours:
            invitations.organize(event)
    edits.revise(series, events, ours=ours)
    _silence_server(stored, by_server)
    change = outcome(stored, slot, whole)
    change.before, change.version, change.ours = before, version, ours
    if not span and "TRANSP" not in texts:
        change.coming = []
    gone = {mail: entry for mail, entry in earlier.items() if mail in leaving}
    if by_server:
        change.mailed_by_server = list((guests(events) | gone).values())
    elif notify and ours:
        change.letters = _updates(stored, events, change.event) + letter("cancellation", gone, series, events, before)
    return change


def _updates(stored: Stored, events: list[Component], about: Event) -> list[Letter]:
    """Someone who is invited to one occurrence is not sent the rest."""
    audiences: dict[tuple[Component, ...], dict[str, str]] = {}
    for mail, entry in guests(events).items():
        audiences.setdefault(tuple(event for event in events if mail in guests([event])), {})[mail] = entry
    return [each for theirs, to in audiences.items() for each in letter("update", to, stored.series, [*theirs], about)]


def delete(found: tuple[Stored, Schedule, Occurrence], whole: bool, notify: bool) -> Change:
    stored, schedule, occurrence = found
    series, whole = stored.series, whole or not schedule.repeats
    change = Change(stored, stored.event(schedule, occurrence), _version(schedule, occurrence, whole))
    ours, by_server = _is_ours(stored, occurrence), invitations.server_mails(series, stored.source.schedules_for)
    events = list(series.events) if whole else [edits.detach(schedule, occurrence)]
    told = [schedule.master] if whole and schedule.master else events
    edits.revise(series, [*told, *filter(None, [schedule.master])], ours=ours)
    if by_server:
        change.mailed_by_server = list(guests(events).values())
    elif notify:
        for event in told:
            invitations.organize(event) if ours else invitations.answer(event, "decline")
        to = guests(events) if ours else _organizer(occurrence.event)
        change.letters = letter("cancellation" if ours else "decline", to, series, told, change.event)
    if whole:
        change.rule = rule_of(schedule)
        series.replace([])
    else:
        edits.exclude(schedule, occurrence.slot)
        _silence_server(stored, by_server)
    return change


def respond(calendars: Calendars, invitation: bytes, response: Response, notify: bool) -> Change:
    try:
        (offered,) = split(parse(invitation))
    except ValueError:
        raise BadInput("That mail does not hold exactly one readable invitation.") from None
    if (method := offered.calendar.text("METHOD").upper()) not in ("REQUEST", "PUBLISH", ""):
        raise BadInput(f"That mail holds a calendar {method[:20]}, not an invitation.")
    if not own_address():
        raise ServiceError("Set STAFFROOM_EMAIL to your own address to answer invitations.")
    for event in offered.events:
        # A stranger's reminders could make the user's calendar program ring or send mail.
        event.children = []
        event.set("UID", offered.uid)
        invitations.answer(event, response)
    stored = Stored.new(calendars.for_new_events(), offered.alone())
    schedule, version = stored.schedule(), ""
    slots = [schedule.wall(schedule.start)] if schedule.master else list(schedule.exceptions)
    for place in [each for each in index.locate(calendars.sources, uid=offered.uid) if each[0].writable][:1]:
        stored = Stored.load(*place)
        version = fingerprint(stored.series.events)
        if address(stored.series.events[0].first("ORGANIZER")) != address(offered.events[0].first("ORGANIZER")):
            raise BadInput("This invitation would replace an event that has a different organiser.")
        if invitations.server_mails(stored.series, stored.source.schedules_for):
            raise BadInput("You are the organiser of this event.")
        known = stored.schedule()
        if not schedule.master:
            slots = [known.slot(schedule.moment(slot)) for slot in slots]
        replaced = [each.event for slot in slots if (each := known.at(slot))] if not schedule.master else [known.lead]
        if max(map(sequence, replaced), default=0) > max(map(sequence, offered.events)):
            raise BadInput("The calendar holds a newer version of this invitation. Answer the latest mail.")
        held = stored.series
        ages = {held.recurrence(event): age(event) for event in held.events}
        news = [event for event in offered.events if age(event) > ages.get(offered.recurrence(event), (-1, ""))]
        edits.take_in(held, offered, news)
        answered = set(map(offered.recurrence, offered.events))
        for event in held.events:
            if schedule.master or held.recurrence(event) in answered:
                invitations.answer(event, response)
    _silence_server(stored, by_server=False)
    change = outcome(stored, slots[0], whole=bool(schedule.master))
    change.version = version
    to = _organizer(schedule.lead) if notify else {}
    change.letters = letter(response, to, offered, offered.events, change.event)
    return change


def _version(schedule: Schedule, occurrence: Occurrence, whole: bool) -> str:
    """That of one occurrence ignores the others, so that several of one series can be approved together."""
    if whole:
        return fingerprint(schedule.series.events)
    about = occurrence.event.without("ORGANIZER", "ATTENDEE", "EXDATE")
    return f"{fingerprint([about])} {seconds(occurrence.start)} {sorted(guests([occurrence.event]))}"


def _is_ours(stored: Stored, occurrence: Occurrence) -> bool:
    line = occurrence.event.first("ORGANIZER")
    return not line or address(line) in {own_address(), *stored.source.schedules_for}


def _organizer(event: Component) -> dict[str, str]:
    lines = event.all("ORGANIZER")[:1]
    return {mail: mailbox(line) for line in lines if "@" in (mail := address(line)) and mail != own_address()}


def _silence_server(stored: Stored, by_server: bool) -> None:
    if not by_server and stored.source.key != "local":
        for event in stored.series.events:
            invitations.set_agent(event, "CLIENT")
