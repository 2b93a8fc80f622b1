"""A series is the events that share a UID: one event, or a repeating one with its exceptions."""

from collections import defaultdict
from dataclasses import dataclass

from staffroom.services.calendar.ical import Component, digest, new_calendar
from staffroom.services.calendar.times import Moment
from staffroom.services.calendar.zones import Zones, zone_name

TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")


@dataclass
class Series:
    key: str
    """Tells it from the other series of its file: the UID, unless that is missing or used twice."""
    events: list[Component]
    calendar: Component
    zones: Zones

    @property
    def uid(self) -> str:
        return self.events[0].text("UID") or self.key

    @property
    def title(self) -> str:
        return self.events[0].text("SUMMARY")

    @property
    def master(self) -> Component | None:
        """The event that holds the rule. Of two revisions, the later counts."""
        masters = [event for event in self.events if not event.first("RECURRENCE-ID")]
        return masters[0] if len(masters) == 1 else max(reversed(masters), key=age, default=None)

    def recurrence(self, event: Component) -> Moment | None:
        return self.zones.read(line) if (line := event.first("RECURRENCE-ID")) else None

    def is_cancelled(self, event: Component) -> bool:
        return event.text("STATUS").upper() == "CANCELLED" or self.calendar.text("METHOD").upper() == "CANCEL"

    @property
    def is_called_off(self) -> bool:
        """Whether the series as a whole is cancelled."""
        return (master := self.master) is not None and self.is_cancelled(master)

    def definitions(self) -> dict[str, Component]:
        used = {zone_name(line) for event in self.events for name in TIMES for line in event.all(name)}
        return {name: zone for name, zone in self.zones.defined.items() if name in used}

    def alone(self, *, brief: bool = False) -> Component:
        """A calendar of only this series. A brief one leaves out the zones that we know by name."""
        custom = not all(map(self.zones.is_standard, self.zones.defined))
        zones = self.definitions() if custom or not brief else {}
        calendar = new_calendar([*zones.values(), *self.events])
        return calendar.add(*self.calendar.all("X-WR-TIMEZONE"), *(self.calendar.all("METHOD") if brief else []))

    def replace(self, events: list[Component]) -> None:
        self.calendar.children = [each for each in self.calendar.children if each not in self.events] + events
        self.events = events

    def absorb(self, newer: Series) -> None:
        """Take in later versions of its events."""
        zones = {name: zone for name, zone in newer.definitions().items() if name not in self.zones.defined}
        self.zones.defined |= zones
        self.calendar.children[:0] = zones.values()
        replaced = set(map(newer.recurrence, newer.events))
        self.replace([event for event in self.events if self.recurrence(event) not in replaced] + newer.events)


def split(root: Component) -> list[Series]:
    found: dict[str, Series] = {}
    for calendar in [root, *root.children]:
        zones, by_uid = Zones(calendar), defaultdict(list)
        for event in calendar.children:
            if event.name == "VEVENT":
                uid = event.text("UID") or digest(likeness(event) + event.text("DTEND") + event.text("DURATION"))
                by_uid[uid].append(event)
        for uid, events in by_uid.items():
            for group in (groups := _unrelated(events)):
                key = f"{uid} {digest(likeness(group[0]))}" if groups[1:] or uid in found else uid
                key = key if key not in found else f"{key} {len(found)}"
                found[key] = Series(key, group, calendar, zones)
    return list(found.values())


def _unrelated(events: list[Component]) -> list[list[Component]]:
    """Some feeds give every event the same UID. Only a higher SEQUENCE makes one a revision of another."""
    if len(events) == 1:
        return [events]
    masters = [event for event in events if not event.first("RECURRENCE-ID")]
    newest = max(map(sequence, masters), default=0)
    groups: dict[str, list[Component]] = {}
    for event in masters:
        if sequence(event) == newest:
            groups.setdefault(likeness(event), []).append(event)
    others = list(groups.values())[1:]
    apart = {event for group in others for event in group}
    return [[event for event in events if event not in apart], *others]


def likeness(event: Component) -> str:
    return f"{event.text('DTSTART')} {event.text('SUMMARY')}"


def sequence(event: Component) -> int:
    text = event.text("SEQUENCE")
    return int(text[:18]) if text.isdecimal() else 0


def age(event: Component) -> tuple[int, str]:
    return sequence(event), event.text("DTSTAMP")


def is_unique(uid: str) -> bool:
    """A shorter one may be a counter: simple exporters number every file's events from 1."""
    return len(uid.partition("@")[0]) >= 16
