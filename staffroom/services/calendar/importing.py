"""Brings a file's events into the local folder."""

from pathlib import Path
from uuid import uuid4

from staffroom.errors import BadInput
from staffroom.services.calendar import edits, index
from staffroom.services.calendar.event import details, label
from staffroom.services.calendar.folder import Folder, read_limited
from staffroom.services.calendar.ical import Component, parse
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, likeness, sequence, split
from staffroom.services.calendar.stored import fingerprint

# Anything shorter may be a counter.
_UNIQUE_UID = 16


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
    documents = [(document, parse(document.data)) for document in folder.fetch(addresses)]
    known: dict[str, list[Series]] = {}
    for series in (series for _, parsed in documents for series in split(parsed)):
        known.setdefault(series.uid, []).append(series)

    new: list[Series] = []
    updated: list[Series] = []
    there = 0
    for series in offered:
        if not _is_readable(series, path.name, problems):
            continue
        for event in filter(series.is_cancelled, series.events):
            event.set("STATUS", "CANCELLED")
        match = next((each for each in known.get(series.uid, []) if _is_same_event(series, each, known)), None)
        if match is None:
            new.append(series)
        elif news := [event for event in series.events if _is_news(event, series, match)]:
            edits.take_in(match, series, news)
            updated.append(match)
        else:
            there += 1

    touched = {series.calendar for series in updated}
    for document, parsed in documents:
        if touched & {parsed, *parsed.children}:
            folder.save(document.address, parsed.render(), document.version)
    if new:
        folder.save(f"import-{uuid4().hex[:12]}.ics", _only(new).render(), None)
        index.refresh(folder)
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


def _revision(event: Component) -> tuple[int, bool, str, str]:
    cancelled = event.text("STATUS").upper() == "CANCELLED"
    return sequence(event), cancelled, event.text("LAST-MODIFIED"), event.text("DTSTAMP")


def _is_same_event(offered: Series, held: Series, known: dict[str, list[Series]]) -> bool:
    """A shared UID is not enough, since simple exporters number every file's events from 1."""
    one, other = offered.master, held.master
    if not one or not other or likeness(one) == likeness(other):
        return True
    if any(each.master and likeness(each.master) == likeness(one) for each in known[offered.uid]):
        return False
    related = any(one.text(name) == other.text(name) for name in ("SUMMARY", "DTSTART"))
    if len(offered.uid.partition("@")[0]) < _UNIQUE_UID:
        return related and _revision(one)[:2] != _revision(other)[:2]
    return sequence(one) != sequence(other) or (related and _revision(one) != _revision(other))


def _is_news(event: Component, offered: Series, held: Series) -> bool:
    if offered.calendar.text("METHOD").upper() in ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH"):
        return False
    rivals = [each for each in held.events if held.recurrence(each) == offered.recurrence(event)]
    return all(_revision(event) > _revision(each) and fingerprint([event]) != fingerprint([each]) for each in rivals)


def _only(wanted: list[Series]) -> Component:
    """The calendars that these came in, without their other events."""
    events = {event for series in wanted for event in series.events}
    root = Component("")
    for calendar in dict.fromkeys(series.calendar for series in wanted):
        kept = [child for child in calendar.children if child.name == "VTIMEZONE" or child in events]
        root.children.append(Component("VCALENDAR", calendar.without("METHOD").lines, kept))
    return root
