"""One repetition rule, on the wall clock, with the bounds that dateutil lacks. Faults raise ValueError."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice

from dateutil.rrule import DAILY, rrule, rrulestr

from staffroom.services.calendar.times import DAY, Moment

MAX_A_DAY = 100
MAX_STEPS = 100_000
_PERIOD = {"WEEKLY": 7 * DAY, "DAILY": DAY, "HOURLY": timedelta(hours=1), "MINUTELY": timedelta(minutes=1)}
_CLOCK_PARTS = {"BYHOUR", "BYMINUTE", "BYSECOND"}


def rule_parts(text: str) -> dict[str, str]:
    # Exchange puts spaces in BYDAY, and others end with a semicolon or add parts of their own.
    parts = (part.partition("=") for part in re.sub(r"[\s\\]", "", text.upper()).split(";"))
    return {name: value for name, _, value in parts if name and not name.startswith("X-")}


def rule_text(parts: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


class Rule:
    def __init__(self, text: str, start: datetime, wall: Callable[[Moment], datetime]) -> None:
        self.parts = parts = rule_parts(text)
        self.start = start
        if parts.get("RSCALE", "GREGORIAN") != "GREGORIAN" or parts.get("SKIP", "OMIT") != "OMIT":
            raise ValueError("it repeats by a calendar other than the plain Gregorian one")
        pattern = {name: parts[name] for name in parts if name not in ("UNTIL", "COUNT", "RSCALE", "SKIP")}
        within_days = parts.get("FREQ") in ("HOURLY", "MINUTELY")
        too_often = ValueError(f"it repeats by the second or more than {MAX_A_DAY} times a day")
        if parts.get("FREQ") == "SECONDLY":
            raise too_often
        try:
            self.interval, self.count = int(parts.get("INTERVAL", 1)), max(0, int(parts.get("COUNT", 0)))
            if self.interval < 1 or ":" in text or (within_days and "BYSETPOS" in parts):
                raise ValueError
            self.until = datetime.combine(date.max, time.max)
            if until := parts.get("UNTIL", "")[:16]:
                end = datetime.fromisoformat(min(until, "9998" + until[4:]))
                self.until = wall(end) if "T" in until else datetime.combine(end, time.max)
            rule = rrulestr(rule_text(pattern), dtstart=start)
            assert isinstance(rule, rrule)
            self._rule = rule.replace(count=self.count or None)
            self.empty = self._matches_nothing(within_days)
        except ValueError, TypeError, IndexError:
            raise ValueError(f"its repetition rule {text[:80]!r} is not valid") from None
        if not self.empty and (within_days or _CLOCK_PARTS & parts.keys()):
            early = list(islice(self._rule, MAX_A_DAY + 1))
            if len(early) > MAX_A_DAY and early[-1] - early[0] < DAY and early[-1] <= self.until:
                raise too_often

    def _matches_nothing(self, within_days: bool) -> bool:
        """dateutil looks for a 30 February until the year 9999, so it is asked about only the last forty years."""
        if not any(name.startswith("BY") for name in self.parts):
            return False
        late = self._rule.replace(dtstart=self.start.replace(year=9960), interval=1)
        return next(iter(late.replace(freq=DAILY) if within_days else late), None) is None

    def between(self, low: datetime, high: datetime) -> Iterator[datetime]:
        if self.empty or low > self.until:
            return
        rule, high = self._rule, min(high, self.until)
        if not self.count and (unit := _PERIOD.get(self.parts["FREQ"])):
            # Whole periods can be skipped, so that an old series costs no more than a new one.
            skipped = (low - self.start) // unit // self.interval - 1
            rule = rule.replace(dtstart=self.start + unit * (max(0, skipped) * self.interval))
        for step, slot in enumerate(rule):
            if slot > high:
                return
            if slot >= low:
                yield slot
            elif step > MAX_STEPS:
                raise ValueError(f"it has repeated more than {MAX_STEPS:,} times")

    def last(self) -> datetime:
        """No repetition is later than this."""
        return self.start if self.empty else max(self._rule, default=self.start) if 0 < self.count < 500 else self.until
