"""Changing or cancelling an occurrence and all later ones. Nothing is saved here.

Few programs honour RANGE=THISANDFUTURE, so the series is ended early, and what changes goes on as a new one.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.calendar import actions, answers, audience, edits, invitations
from staffroom.services.calendar.change import Change, rule_of
from staffroom.services.calendar.ical import Component, Property, digest, parse
from staffroom.services.calendar.invitations import Kind
from staffroom.services.calendar.people import address, address_in
from staffroom.services.calendar.rules import rule_text
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import sequence
from staffroom.services.calendar.stored import Found, Stored, fingerprint


def cancel(found: Found, notify: bool, note: str) -> Change:
    if _is_first(found):
        return actions.delete(found, True, notify, note)
    return _end(found, "ending", notify, note)


def update(found: Found, change_all: Callable[[Found], Change], notify: bool) -> Change:
    stored, _, occurrence = found
    if _is_first(found):
        return change_all(found)
    if not audience.is_ours(stored.source, occurrence.event):
        raise _only_the_organiser()
    rest = _rest(found, ask_again=notify)
    ended, change = _end(found, "replacement", notify, ""), change_all(rest)
    # Whoever is left out of the new series never had it, and hears that the old one ends.
    change.letters = [each for each in change.letters if each.method != "CANCEL"]
    change.mailed_by_server = list(dict.fromkeys(change.mailed_by_server + ended.mailed_by_server))
    change.ended, change.version, change.onward, change.past = ended, ended.version, True, False
    return change


def _is_first(found: Found) -> bool:
    _, schedule, occurrence = found
    return not any(
        each.slot < occurrence.slot for each in schedule.around(schedule.wall(schedule.start), occurrence.slot)
    )


def _end(found: Found, kind: Kind, notify: bool, note: str) -> Change:
    stored, schedule, occurrence = found
    series, source, slot = stored.series, stored.source, occurrence.slot
    ours = audience.is_ours(source, occurrence.event)
    change = Change(stored, stored.event(schedule, occurrence), fingerprint(series.events), note=note)
    change.rule, change.onward, change.fields = rule_of(schedule), True, ["time"]
    first_gone = occurrence.event.without(*edits.REPETITION, "RECURRENCE-ID")
    edits.set_times(schedule, first_gone, occurrence.start, occurrence.end)
    first_gone.add(edits.line(schedule, "RECURRENCE-ID", schedule.moment(slot)).having("RANGE", "THISANDFUTURE"))
    gone = _keep(schedule, lambda each: each < slot)
    if master := schedule.master:
        master.put("RRULE", _rules_before(schedule, slot))
    edits.revise(series, series.events, ours=ours)
    if not ours:
        organizer = audience.organizer(source, occurrence.event, notify)
        if organizer.by_server:
            # RFC 6638 lets a guest drop single occurrences, and never change the rule.
            raise _only_the_organiser()
        if to := change.tell(organizer):
            answers.answer(source, first_gone, "decline")
            change.letters = invitations.letter("decline_onward", to, stored, [first_gone], change.event, note)
        return change
    for event in series.events if notify else ():
        audience.organize(source, event)
    audience.leave_to_server(source, series.events if notify else [])
    to = change.tell(audience.guests(source, [*series.events, *gone], notify))
    staying = {address(each) for event in series.events for each in event.all("ATTENDEE")}
    kept, dropped = ([each for each in to if (address_in(each) in staying) is stays] for stays in (True, False))
    change.letters = invitations.to_each(kind, kept, stored, series.events, change.event, note)
    change.letters += invitations.removals(dropped, stored, gone, sequence(series.events[0]), change.event, note)
    return change


def _keep(schedule: Schedule, is_wanted: Callable[[datetime], bool]) -> list[Component]:
    """Drop the other slots' exceptions and dates. Returns the events that were dropped."""
    series = schedule.series
    gone = [each for each in series.events if (at := series.recurrence(each)) and not is_wanted(schedule.slot(at))]
    for name in ("EXDATE", "RDATE") if schedule.master else ():
        lines = [Property(line.head, value) for line in schedule.lead.all(name) for value in line.value.split(",")]
        dated = zip((line for line in lines if line.value.strip()), list(schedule.dates(name)), strict=True)
        schedule.lead.put(name, [line for line, (start, _) in dated if is_wanted(schedule.slot(start))])
    series.replace([each for each in series.events if each not in gone])
    return gone


def _rules_before(schedule: Schedule, slot: datetime) -> list[Property]:
    lines = []
    for rule in schedule.rules:
        parts, earlier = rule.parts, list(rule.between(rule.start, slot - timedelta(seconds=1)))
        if rule.count:
            parts = parts | {"COUNT": str(max(1, len(earlier)))}
        else:
            parts = parts | {"UNTIL": edits.until(schedule, max(earlier, default=rule.start))}
        lines.append(Property("RRULE", rule_text(parts)))
    return lines


def _rest(found: Found, ask_again: bool) -> Found:
    """A new series that holds this occurrence and the later ones."""
    stored, old, occurrence = found
    slot = occurrence.slot
    if len(old.rules) != 1 or old.onward or old.lead.first("EXRULE") or not any(old.rules[0].between(slot, slot)):
        raise BadInput(
            say(
                "This series cannot be split at this occurrence. Change one occurrence, or the whole series.",
                "该系列无法从这一次起拆分。请只修改其中一次，或修改整个系列。",
            )
        )
    calendar = parse(stored.series.alone().render()).children[0]
    for event in (each for each in calendar.children if each.name == "VEVENT"):
        event.set("UID", digest(f"{stored.id} {slot} {stored.as_read}"))
        event.put("ATTENDEE", [each.having("SCHEDULE-STATUS", "") for each in event.all("ATTENDEE")])
        actions.change_guests(stored, event, [], [], ask_again)
    rest = Stored.new(stored.source, calendar)
    schedule = rest.schedule()
    _keep(schedule, lambda each: each >= slot)
    if (rule := schedule.rules[0]).count:
        left = sum(1 for _ in rule.between(slot, rule.last()))
        schedule.lead.put("RRULE", [Property("RRULE", rule_text(rule.parts | {"COUNT": str(left)}))])
    length = schedule.wall(schedule.end) - schedule.wall(schedule.start)
    edits.set_times(schedule, schedule.lead, schedule.moment(slot), schedule.moment(slot + length))
    schedule = rest.schedule()
    first = schedule.at(slot)
    assert first
    return rest, schedule, first


def _only_the_organiser() -> BadInput:
    return BadInput(
        say(
            "Only the organiser can do that from one occurrence on. Choose one occurrence, or the whole series.",
            "只有组织者能从某一次起这样修改。请选择其中一次，或整个系列。",
        )
    )
