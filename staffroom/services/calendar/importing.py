"""Brings a file's events into the local folder."""

from pathlib import Path
from uuid import uuid4

from staffroom.errors import BadInput
from staffroom.services.calendar import edits, index
from staffroom.services.calendar.event import details, label
from staffroom.services.calendar.folder import Folder, read_limited
from staffroom.services.calendar.ical import Component, parse
from staffroom.services.calendar.people import address
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, is_unique, likeness, sequence, split
from staffroom.services.calendar.stored import fingerprint

_ANSWERS = ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH")
_KEPT = ("SEQUENCE", "SUMMARY", "DTSTART")


def import_file(path: Path) -> tuple[int, int, list[str]]:
    """How many events were added or brought up to date, how many were there already, and what could not be read."""
    try:
        root = parse(read_limited(path))
    except (OSError, ValueError) as error:
        raise BadInput(f"{path} cannot be imported: {getattr(error, 'strerror', error)}.") from None
    problems = [] if root.children[-1].complete else [f"{path.name}: its text is cut short"]
    folder, offered = Folder(), split(root)
    index.refresh(folder)
    addresses = index.documents_with(folder.key, [series.uid for series in offered])
    documents = [(document, parse(document.data or b"")) for document in folder.fetch(addresses)]
    known: dict[str, list[Series]] = {}
    for series in (series for _, parsed in documents for series in split(parsed)):
        known.setdefault(series.uid, []).append(series)

    new: list[Series] = []
    updated: list[Series] = []
    there = 0
    for series in offered:
        match = next((each for each in known.get(series.uid, []) if _is_same_event(series, each, known)), None)
        method = series.calendar.text("METHOD").upper()
        if method in _ANSWERS:
            if match is None:
                problems.append(label(series.title, path.name, "it answers an event that is not in the local calendar"))
                continue
            changed = method == "REPLY" and _take_replies(series, match)
        elif not series.is_called_off and not _is_readable(series, path.name, problems):
            continue
        else:
            for event in filter(series.is_cancelled, series.events):
                event.set("STATUS", "CANCELLED")
            if match is None:
                new.append(series)
                continue
            changed = _take_news(series, match)
        updated += [match] * changed
        there += not changed

    touched = {series.calendar for series in updated}
    for document, parsed in documents:
        if touched & {parsed, *parsed.children}:
            folder.save(document.address, parsed.render(), document.version)
    if new:
        folder.save(f"import-{uuid4().hex[:12]}.ics", _only(new).render(), None)
        index.refresh(folder)
    index.list_again([each.uid for each in offered if each.calendar.text("METHOD").upper() not in _ANSWERS])
    return len(new) + len(updated), there, problems


def _is_readable(series: Series, place: str, problems: list[str]) -> bool:
    try:
        schedule = Schedule(series)
        schedule.bounds()
        doubts = [details(event, schedule)["doubt"] for event in series.events]
    except UNREADABLE as error:
        problems.append(label(series.title, place, error))
        return False
    problems += [label(series.title, place, doubt) for doubt in dict.fromkeys(doubts) if doubt]
    return True


def _revision(event: Component) -> tuple[int, bool, str]:
    cancelled = event.text("STATUS").upper() == "CANCELLED"
    return sequence(event), cancelled, event.text("LAST-MODIFIED") or event.text("DTSTAMP")


def _is_same_event(offered: Series, held: Series, known: dict[str, list[Series]]) -> bool:
    """A shared UID is not always enough: some exporters count from 1, and some give every event the same."""
    one, other = offered.master, held.master
    if not one or not other or likeness(one) == likeness(other):
        return True
    if any(each.master and likeness(each.master) == likeness(one) for each in known[offered.uid]):
        return False
    related = any(one.text(name) == other.text(name) for name in ("SUMMARY", "DTSTART"))
    if not (one.first("DTSTART") and other.first("DTSTART")):
        return related or is_unique(offered.uid) or address(one.first("ORGANIZER")) == address(other.first("ORGANIZER"))
    if not is_unique(offered.uid):
        return related and _revision(one)[:2] != _revision(other)[:2]
    alone = offered.key == offered.uid and held.key == held.uid and len(known[offered.uid]) == 1
    if sequence(one) != sequence(other) or (related and alone):
        return True
    return (related or alone) and _revision(one) != _revision(other)


def _take_news(offered: Series, held: Series) -> bool:
    """Whether anything was newer than what is held."""
    versions = {held.recurrence(event): event for event in sorted(held.events, key=_revision)}
    for event in offered.events:
        # A cancellation may leave out everything but the UID.
        if offered.is_cancelled(event) and (old := versions.get(offered.recurrence(event))):
            event.add(*(line for name in _KEPT if not event.first(name) for line in old.all(name)))
    news = [event for event in offered.events if _is_news(event, versions.get(offered.recurrence(event)))]
    if news:
        edits.take_in(held, offered, news)
        _cancel_onward(held)
    return bool(news)


def _cancel_onward(series: Series) -> None:
    """Cancelling "this and all later occurrences" takes along those that were changed before."""
    ranged = any(line.parameter("RANGE") for event in series.events for line in event.all("RECURRENCE-ID"))
    if not ranged or series.is_called_off:
        return
    schedule = Schedule(series)
    for cut in (each for each in schedule.onward if series.is_cancelled(each.event)):
        for slot, later in schedule.exceptions.items():
            if slot > cut.slot and _revision(later.event) < _revision(cut.event):
                later.event.set("STATUS", "CANCELLED")


def _is_news(event: Component, old: Component | None) -> bool:
    if old is None or _revision(event) != _revision(old):
        return old is None or (_revision(event) > _revision(old) and fingerprint([event]) != fingerprint([old]))
    # Of two that claim the same revision the later import counts, but it does not undo an answer.
    return fingerprint([event]) != fingerprint([old]) and _answered(event) >= _answered(old)


def _answered(event: Component) -> set[str]:
    return {address(each) for each in event.all("ATTENDEE") if each.parameter("PARTSTAT") not in ("", "NEEDS-ACTION")}


def _take_replies(offered: Series, held: Series) -> bool:
    """Note who has answered, unless they answered an earlier version."""
    before = fingerprint(held.events)
    for reply in offered.events:
        answers = {address(each): each.parameter("PARTSTAT") for each in reply.all("ATTENDEE") if address(each)}
        for event in held.events:
            current = not reply.first("SEQUENCE") or sequence(reply) >= sequence(event)
            if current and held.recurrence(event) == offered.recurrence(reply):
                people = [(each, answers.get(address(each))) for each in event.all("ATTENDEE")]
                event.put("ATTENDEE", [each.having("PARTSTAT", new) if new else each for each, new in people])
    return fingerprint(held.events) != before


def _only(wanted: list[Series]) -> Component:
    """The calendars that these came in, without their other events."""
    events = {event for series in wanted for event in series.events}
    root = Component("")
    for calendar in dict.fromkeys(series.calendar for series in wanted):
        kept = [child for child in calendar.children if child.name == "VTIMEZONE" or child in events]
        published = calendar.text("METHOD").upper() == "PUBLISH"
        root.children.append(
            Component("VCALENDAR", (calendar if published else calendar.without("METHOD")).lines, kept)
        )
    return root
