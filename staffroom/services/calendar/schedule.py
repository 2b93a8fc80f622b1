"""When a series happens. A slot is the wall-clock start that the rule gives an occurrence, even one since moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import merge
from itertools import groupby

from icalendar import vDuration

from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.rules import Rule
from staffroom.services.calendar.series import Series, age
from staffroom.services.calendar.times import DAY, Moment, as_time, is_day, seconds, zoned

UNREADABLE = (ValueError, OverflowError, IndexError)


@dataclass(frozen=True)
class Occurrence:
    event: Component
    slot: datetime
    start: Moment
    end: Moment


class Schedule:
    """Raises one of UNREADABLE, with the reason, for a series whose times cannot be known."""

    def __init__(self, series: Series) -> None:
        if not all(event.complete for event in series.events):
            raise ValueError("its text is cut short")
        self.series, self.zones = series, series.zones
        events = sorted(series.events, key=age)
        self.master = series.master
        self.lead = self.master or events[0]
        self.backwards: set[Component] = set()
        self.start, self.end = self.span(self.lead)
        self.form = [*self.lead.all("DTSTART"), *self.lead.all("RECURRENCE-ID")][0]
        self.zone = as_time(self.start).tzinfo
        self.exceptions = {
            (slot := self.slot(self.zones.read(line))): Occurrence(event, slot, *self.span(event))
            for event in events
            if (line := event.first("RECURRENCE-ID"))
        }
        self.onward = [
            self.exceptions[slot]
            for slot in sorted(self.exceptions)
            if self.exceptions[slot].event.all("RECURRENCE-ID")[0].parameter("RANGE").upper() == "THISANDFUTURE"
        ]
        self.rules, self._excluding_rules = self._rules("RRULE"), self._rules("EXRULE")
        self._added = {self.slot(start): end for start, end in self.dates("RDATE")}
        self._excluded = {day if is_day(day) else self.slot(day) for day, _ in self.dates("EXDATE")}
        self.repeats = bool(self.rules or self._added or self.exceptions)
        self._duration = None if self.lead.first("DTEND") else self.lead.first("DURATION")

    def wall(self, moment: Moment) -> datetime:
        time = as_time(moment)
        return (time.astimezone(self.zone) if time.tzinfo and self.zone else time).replace(tzinfo=None)

    def slot(self, moment: Moment) -> datetime:
        """Some programs name a timed occurrence by its day, or an all-day one by a time."""
        if is_day(moment) or is_day(self.start):
            return datetime.combine(moment, as_time(self.start).time())
        return self.wall(moment)

    def moment(self, slot: datetime) -> Moment:
        return slot.date() if is_day(self.start) else slot.replace(tzinfo=self.zone)

    def bounds(self) -> tuple[float, float]:
        """In seconds, to within a day."""
        slots = [self.wall(self.start), *self._added, *(rule.last() for rule in self.rules)]
        times = [*slots, *(time for each in self.exceptions.values() for time in (each.start, each.end))]
        reach = self._reach().total_seconds()
        return min(map(seconds, times)) - reach, max(map(seconds, times)) + reach

    def around(self, start: datetime, end: datetime) -> Iterator[Occurrence]:
        """Every occurrence in the range, and some near it."""
        yield from (each for slot, each in self.exceptions.items() if not self._is_excluded(slot))
        low, high = as_time(start.date()), as_time(end.date()) + DAY
        reach = self._reach() + DAY
        low, high = low - min(reach, low - low.min), high + min(reach if self.onward else DAY, high.max - high)
        yield from (self._generated(slot) for slot in self._slots(low, high) if slot not in self.exceptions)

    def at(self, slot: datetime) -> Occurrence | None:
        if slot in self.exceptions:
            return None if self._is_excluded(slot) else self.exceptions[slot]
        return next(map(self._generated, self._slots(slot, slot)), None)

    def has_slot(self, slot: datetime) -> bool:
        return any(self._slots(slot, slot))

    def _slots(self, low: datetime, high: datetime) -> Iterator[datetime]:
        if not self.master:
            return
        listed = sorted(slot for slot in [self.wall(self.start), *self._added] if low <= slot <= high)
        barred = {slot for rule in self._excluding_rules for slot in rule.between(low, high)}
        for slot, _ in groupby(merge(listed, *(rule.between(low, high) for rule in self.rules))):
            if slot not in barred and not self._is_excluded(slot):
                yield slot

    def _is_excluded(self, slot: datetime) -> bool:
        return slot in self._excluded or slot.date() in self._excluded

    def _generated(self, slot: datetime) -> Occurrence:
        if model := next((each for each in reversed(self.onward) if each.slot < slot), None):
            start = self.moment(slot + (self.wall(model.start) - model.slot))
            return Occurrence(model.event, slot, start, _later(start, _length(model.start, model.end)))
        start = self.moment(slot)
        if self._duration and not is_day(start):
            end = _after(start, self._duration.value)
        else:
            end = _later(start, _length(self.start, self.end))
        return Occurrence(self.lead, slot, start, self._added.get(slot) or end)

    def _reach(self) -> timedelta:
        """The furthest from its slot that an occurrence can lie."""
        ends = [*self._added.items(), *((each.slot, time) for each in self.onward for time in (each.start, each.end))]
        return max([_length(self.start, self.end), *(abs(self.wall(end) - slot) for slot, end in ends if end)])

    def span(self, event: Component) -> tuple[Moment, Moment]:
        line = event.first("DTSTART") or event.first("RECURRENCE-ID")
        if not line:
            raise ValueError("it has no start")
        start = end = self.zones.read(line)
        if (line := event.first("DTEND")) and line.value:
            end = self.zones.read(line)
        elif line := event.first("DURATION"):
            end = _after(start, line.value)
        if is_day(start) and is_day(end):
            return start, max(end, start + DAY)
        start, end = zoned(start, as_time(end).tzinfo), zoned(end, as_time(start).tzinfo)
        if seconds(end) < seconds(start):
            self.backwards.add(event)
            return start, start
        return start, end

    def _rules(self, name: str) -> list[Rule]:
        lines = self.master.all(name) if self.master else []
        return [self.rule(line) for line in lines if line.value]

    def rule(self, line: Property) -> Rule:
        return Rule(line.value, self.wall(self.start), _last_day if is_day(self.start) else self.wall)

    def dates(self, name: str) -> Iterator[tuple[Moment, Moment | None]]:
        for line in self.master.all(name) if self.master else []:
            for value in filter(str.strip, line.value.split(",")):
                yield self._period(line, *value.split("/")[:2])

    def _period(self, line: Property, start: str, end: str = "") -> tuple[Moment, Moment | None]:
        first = self.zones.read(line, start)
        return first, _after(first, end) if "P" in end.upper() else self.zones.read(line, end) if end else None


def _last_day(until: Moment) -> datetime:
    """Outlook ends an all-day rule at its writer's midnight, given in UTC. Others end it just before one."""
    end = as_time(until)
    if not end.tzinfo or not (end.minute == 59 or (end.minute % 15, end.second) == (0, 0)):
        return end.replace(tzinfo=None)
    midnight = as_time((end + timedelta(hours=13)).date())
    return midnight - DAY if end.minute == 59 else midnight


def _length(start: Moment, end: Moment) -> timedelta:
    return timedelta(seconds=seconds(end) - seconds(start))


def _later(start: Moment, length: timedelta) -> Moment:
    if isinstance(start, datetime) and start.tzinfo:
        return start.astimezone(UTC) + length
    return (as_time(start) if length % DAY else start) + length


def _after(start: Moment, duration: str) -> Moment:
    """Days follow the wall clock across a clock change, and hours do not."""
    days, _, hours = duration.strip().upper().partition("T")
    whole = vDuration.from_ical(days if days[-1:] in ("D", "W") else "P0D")
    return _later(start + whole, vDuration.from_ical(f"{days}T{hours}" if hours else days) - whole)
