"""Answering the invitations in a mail. Nothing is saved here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import audience, edits, index
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change, outcome
from staffroom.services.calendar.ical import Component, digest, parse
from staffroom.services.calendar.invitations import ANSWERS, Response, letter
from staffroom.services.calendar.people import USER_MARK, address, all_own, is_user, known_as, own_address, person
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import Series, age, likeness, sequence, split
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.stored import Found, Stored, fingerprint, version
from staffroom.services.calendar.times import Moment, is_day, local


def offers(parts: Sequence[bytes]) -> tuple[list[Series], list[str]]:
    """The events that a mail's calendar parts offer, and why any other part was passed over."""
    found: dict[str, Series] = {}
    faults = []
    for part in parts:
        try:
            every = split(parse(part))
        except ValueError:
            faults.append(say("A calendar in that mail cannot be read.", "邮件中有一个日历附件无法读取。"))
            continue
        for series in every:
            method = "CANCEL" if series.is_called_off else series.calendar.text("METHOD").upper()[:20]
            if method not in ("REQUEST", "PUBLISH", ""):
                title = series.title[:80]
                faults.append(say(f"“{title}” is a {method}, not an invitation.", f"“{title}”是 {method}，不是邀请。"))
                continue
            same, own_uid = found.get(series.uid), f"{series.uid} {digest(likeness(series.events[0]))}"
            if series.key != series.uid or own_uid in found or (same and _is_another_event(series, same)):
                # Some booking systems give every leg of a journey the same UID.
                for event in series.events:
                    event.set("UID", own_uid)
            if (same := found.setdefault(series.uid, series)) is not series:
                ages = {same.recurrence(event): age(event) for event in same.events}
                edits.take_in(same, series, _newer(series, ages))
    return list(found.values()), faults


def _is_another_event(series: Series, other: Series) -> bool:
    one, two = series.master, other.master
    return bool(one and two and sequence(one) == sequence(two) and likeness(one) != likeness(two))


def _newer(offered: Series, ages: Mapping[Moment | None, tuple[int, str]]) -> list[Component]:
    return [event for event in offered.events if age(event) > ages.get(offered.recurrence(event), (-1, ""))]


def invited_as(offered: Series, reached: Sequence[str], account: Collection[str]) -> list[str] | None:
    """The attendees that the mail went to, if the user is not there by a known address. None if they need not be."""
    people = [each.having(USER_MARK, "") for event in offered.events for each in event.all("ATTENDEE")]
    if not people or any(is_user(each, account) for each in people):
        return None
    organizer = address(offered.events[0].first("ORGANIZER"))
    return [mail for mail in reached if mail != organizer and mail in map(address, people)]


def own_invited(offered: Series, reached: Sequence[str]) -> str:
    """Which of the user's addresses it is for. One that is on the guest list and got the mail comes first."""
    guests, own = [address(each) for event in offered.events for each in event.all("ATTENDEE")], all_own()
    return next((each for each in [*filter(guests.__contains__, reached), *guests, *reached] if each in own), "")


def answer(source: Source, event: Component, response: Response, alias: str = "", invited: str = "") -> None:
    people = event.all("ATTENDEE")
    people = [each.having(USER_MARK, "TRUE") if alias and address(each) == alias else each for each in people]
    # Someone invited through a mailing list is not among the attendees.
    if not any(is_user(each, known_as(source)) for each in people):
        if not own_address(source):
            raise ServiceError("Set STAFFROOM_EMAIL to your own address to answer invitations.")
        people.append(person("ATTENDEE", invited or own_address(source)))
    for at, each in enumerate(people):
        if is_user(each, known_as(source)):
            people[at] = each.having("PARTSTAT", ANSWERS[response]).having("RSVP", "")
    event.put("ATTENDEE", people)


@dataclass(frozen=True)
class Answer:
    response: Response
    notify: bool
    note: str = ""
    instead: tuple[Moment, Moment] | None = None
    """Another time to propose."""


def reply(found: Found, whole: bool, given: Answer) -> Change:
    """To a meeting that is in the calendar already, as a server that schedules puts it there."""
    stored, schedule, occurrence = found
    whole = whole or not schedule.repeats
    if audience.is_ours(stored.source, occurrence.event):
        raise BadInput(say("This is your own event. Change or cancel it.", "这是你自己的日程，请直接修改或取消。"))
    as_shown = version(schedule, occurrence, whole)
    events = list(stored.series.events) if whole else [edits.detach(schedule, occurrence)]
    for event in events:
        answer(stored.source, event, given.response)
    edits.revise(stored.series, events, ours=False)
    audience.leave_to_server(stored.source, stored.series.events if given.notify else [])
    change = outcome(stored, occurrence.slot, whole)
    change.version = as_shown
    _tell(change, events[0], stored, events, given)
    return change


def _tell(change: Change, held: Component, offered: Stored, events: list[Component], given: Answer) -> None:
    change.fields, change.note, change.suggested, instead = ["answer"], given.note, given.instead, None
    change.answer = given.response
    to = change.tell(audience.organizer(change.stored.source, held, given.notify), "answer")
    if given.instead:
        if not (to or change.mailed_by_server):
            raise BadInput(
                say(
                    "Proposing a time takes a mail: it needs an organiser's address, “notify” and STAFFROOM_SMTP_URL.",
                    "建议改期要发邮件：需要组织者的邮箱地址、开启“邮件通知”并设置 STAFFROOM_SMTP_URL。",
                )
            )
        if change.rule:
            raise BadInput(
                say(
                    "Another time can be proposed for one occurrence. Answer the series, then name that occurrence.",
                    "只能为其中一次建议改期。请先答复整个系列，再指定那一次。",
                )
            )
        events = [events[0].without()]
        edits.set_times(offered.schedule(), events[0], *given.instead)
        start, end = (local(moment, desk().zone) for moment in given.instead)
        instead = replace(change.event, start=start, end=end, all_day=is_day(given.instead[0]), declined=False)
        change.coming = [instead]
    change.letters = letter(given.response, to, offered, events, change.event, given.note, instead)


def respond(calendars: Calendars, invitation: bytes, alias: str, invited: str, given: Answer) -> Change:
    response, notify = given.response, given.notify
    offered = split(parse(invitation))[0]
    for event in offered.events:
        # A stranger's reminders could make the user's calendar program ring or send mail.
        event.children = []
        event.set("UID", offered.uid)
        for role in ("ORGANIZER", "ATTENDEE"):
            event.put(role, [each.having(USER_MARK, "") for each in event.all(role)])
    stored = Stored.new(calendars.for_new_events(invited=invited), offered.alone())
    schedule, as_shown = stored.schedule(), ""
    slots = [schedule.wall(schedule.start)] if schedule.master else list(schedule.exceptions)
    places = [each for each in index.locate(calendars.sources, uid=offered.uid) if each[0].writable]
    for place in [each for each in places if not invited or invited in known_as(each[0])][:1]:
        stored = Stored.load(*place)
        as_shown, held = fingerprint(stored.series.events), stored.series
        if held.is_called_off and max(map(sequence, held.events)) >= max(map(sequence, offered.events)):
            raise BadInput(say("That event has been cancelled since.", "该日程已被取消。"))
        known = schedule if held.is_called_off else stored.schedule()
        if not schedule.master:
            slots = [known.slot(schedule.moment(slot)) for slot in slots]
        replaced = [each.event for slot in slots if (each := known.at(slot))] if not schedule.master else [known.lead]
        if not held.is_called_off or held.events[0].first("ORGANIZER"):
            _check_may_replace(stored, schedule, replaced)
        edits.take_in(held, offered, _newer(offered, {held.recurrence(event): age(event) for event in held.events}))
    source, answered = stored.source, set(map(offered.recurrence, offered.events))
    events = [each for each in stored.series.events if schedule.master or stored.series.recurrence(each) in answered]
    # A ticket has no guests and nobody to answer.
    if schedule.lead.first("ORGANIZER") or schedule.lead.first("ATTENDEE") or response == "decline" or as_shown:
        for event in events + offered.events:
            answer(source, event, response, alias, invited)
    audience.leave_to_server(source, stored.series.events if notify else [])
    change = outcome(stored, slots[0], whole=bool(schedule.master))
    change.version = as_shown
    _tell(change, events[0], Stored.new(source, offered.alone()), offered.events, given)
    return change


def _check_may_replace(stored: Stored, offered: Schedule, replaced: list[Component]) -> None:
    held = stored.series.events[0]
    if address(held.first("ORGANIZER")) != address(offered.lead.first("ORGANIZER")):
        raise BadInput(
            say(
                "This invitation would replace an event that has a different organiser.",
                "该邀请会覆盖另一位组织者的日程。",
            )
        )
    if stored.source.schedules and held.first("ORGANIZER") and audience.is_ours(stored.source, held):
        raise BadInput(say("You are the organiser of this event.", "你是该日程的组织者。"))
    if max(map(sequence, replaced), default=0) > max(map(sequence, offered.series.events)):
        raise BadInput(
            say(
                "The calendar holds a newer version of this invitation. Answer the latest mail.",
                "日历中已有该邀请的更新版本，请答复最新的那封邮件。",
            )
        )
