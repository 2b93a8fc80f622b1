"""When something is due. It repeats by the wall clock, so 07:30 stays 07:30 when the clocks change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar import times
from staffroom.services.calendar.rules import Rule, rule_parts, rule_text
from staffroom.services.dates import Day, zone_named

WORKING_DAY = "working day"
NAMED = {
    "hour": "FREQ=HOURLY",
    "day": "FREQ=DAILY",
    WORKING_DAY: "FREQ=DAILY",
    "week": "FREQ=WEEKLY",
    "month": "FREQ=MONTHLY",
    "year": "FREQ=YEARLY",
}
_OTHER_NAMES = {"daily": "day", "workday": WORKING_DAY, "weekday": "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"}
FORMS = "2027-03-05T15:00, fri 15:00, fri+1w 15:00 (next week's), tomorrow, 07:30, +20m, +2h"
_FROM_NOW = re.compile(r"\+?(?=\d+ ?[hm])(?:(\d{1,5}) ?h)? ?(?:(\d{1,6}) ?m(?:in)?)?")
_DAY_AND_TIME = re.compile(r"(?:(.*?)(?:\s+|(?<=\d)t))??([01]?\d|2[0-3])[:：]([0-5]\d)")
_HORIZON = timedelta(days=366 * 40)


@dataclass(frozen=True)
class Schedule:
    start: str
    """ISO 8601: with its offset if it comes once, and by the wall clock if it repeats."""
    every: str
    """One of NAMED, a repetition rule, or empty."""
    zone: str
    follows_user: bool = True
    """False if the user named a zone for it."""

    @property
    def first(self) -> datetime:
        return datetime.fromisoformat(self.start)

    @property
    def is_interval(self) -> bool:
        """Every so many hours or minutes, whatever the clocks show."""
        parts = rule_parts(NAMED.get(self.every, self.every))
        return parts.get("FREQ") in ("HOURLY", "MINUTELY") and not any(name.startswith("BY") for name in parts)

    def moved_to(self, zone: ZoneInfo) -> Schedule:
        """An interval keeps its moments, and all else its time on the wall."""
        first = self.first.replace(tzinfo=self._clock()).astimezone(zone) if self.is_interval else self.first
        return replace(self, start=first.replace(tzinfo=None).isoformat(), zone=zone.key)

    def _clock(self) -> tzinfo:
        zone = ZoneInfo(self.zone)
        return (times.local(self.first, zone).tzinfo or zone) if self.is_interval else zone

    def after(self, moment: float) -> Iterator[float]:
        """Working days are those of the user at the present desk."""
        if not self.every:
            yield from [self.first.timestamp()] * (self.first.timestamp() > moment)
            return
        zone = self._clock()
        # Near a change of the clocks, an earlier time on the wall can be a later moment.
        low = datetime.fromtimestamp(moment, zone).replace(tzinfo=None) - timedelta(hours=3)
        slots = self.rule().between(low, max(low, self.first) + _HORIZON)
        if self.every == WORKING_DAY:
            from staffroom.services.workdays import working_days

            days = working_days()
            slots = (slot for slot in slots if days.works(slot.date()))
        for slot in slots:
            # A time that the clocks skip comes as much later, and one that they repeat comes the first time.
            if (due := slot.replace(tzinfo=zone).timestamp()) > moment:
                yield (moment := due)

    def coming(self, count: int = 3) -> list[float]:
        return list(islice(self.after(desk().now().timestamp()), count))

    def rule(self) -> Rule:
        text, first, zone = NAMED.get(self.every, self.every), self.first, self._clock()
        if first.day > 28 and re.search("FREQ=(MONTHLY|YEARLY)", text) and "BY" not in text:
            # A month that lacks the day has its last day instead.
            text += f";BYMONTHDAY={','.join(map(str, range(28, first.day + 1)))};BYSETPOS=-1"
            text += f";BYMONTH={first.month}" * ("YEARLY" in text)
        return Rule(text, first, lambda end: times.local(end, zone).replace(tzinfo=None))


def read(at: str, every: str = "", zone: str = "", default: time = time(9)) -> Schedule:
    """`default` is the time for a day that is given without one."""
    place, every = zone_named(zone) if zone else desk().zone, _repetition(every)
    first = _moment(at, place, default).replace(microsecond=0)
    start = first.replace(tzinfo=None) if every else times.local(first, place)
    schedule = Schedule(start.isoformat(), every, place.key, follows_user=not zone)
    try:
        coming = schedule.coming(1)
    except ValueError as error:
        choices = f"{', '.join(NAMED)}, FREQ=WEEKLY;BYDAY=MO,TH"
        raise BadInput(
            say(f"That cannot be scheduled: {error}. Use one of: {choices}.", f"无法按此重复，请使用：{choices}。")
        ) from None
    if not coming:
        now = f"{desk().now():%Y-%m-%d %H:%M}"
        raise BadInput(
            say(f"That time is past or never comes. It is now {now}.", f"该时间已过或不会到来。现在是 {now}。")
        )
    return schedule


def _repetition(every: str) -> str:
    name = " ".join(every.lower().replace("_", " ").removeprefix("every ").split())
    if counted := re.fullmatch(r"(\d{1,4}) ?(minute|hour|day|week|month|year)s?", name):
        return f"{NAMED.get(counted[2], 'FREQ=MINUTELY')};INTERVAL={counted[1]}"
    name = name.removesuffix("s") if name not in _OTHER_NAMES else name
    name = _OTHER_NAMES.get(name, name.removesuffix("ly"))
    if name in NAMED or name in _OTHER_NAMES.values():
        return name
    return "" if name in ("", "none", "never", "once") else rule_text(rule_parts(re.sub("(?i)^rrule:", "", every)))


def _moment(text: str, zone: ZoneInfo, default: time) -> datetime:
    text, now = text.strip().lower(), desk().now().astimezone(zone)
    if ahead := _FROM_NOW.fullmatch(text):
        return (now.astimezone(UTC) + timedelta(hours=int(ahead[1] or 0), minutes=int(ahead[2] or 0))).astimezone(zone)
    if re.match(r"\d{4}-?\d\d-?\d\d([t ]\d\d|$)", text):
        moment = times.read(text)
        moment = moment if isinstance(moment, datetime) else _on_day(datetime.combine(moment, default, zone), now)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    parts = _DAY_AND_TIME.fullmatch(text)
    named = (parts[1] or "") if parts else text
    try:
        day = Day.model_validate(named)
    except ValueError:
        day = None
    if day is None or not text:
        raise BadInput(say(f"{text[:40]!r} is not a time. Write one like: {FORMS}.", f"{text[:40]!r} 不是有效的时间。"))
    moment = datetime.combine(day.resolve(now.date()), time(int(parts[2]), int(parts[3])) if parts else default, zone)
    if moment.year not in times.YEARS:
        raise BadInput(say("That time is too far away.", "该时间太远了。"))
    if moment <= now and (not named or (day.weekday and day.week_offset is None)):
        return moment + timedelta(days=7 if named else 1)
    return moment if parts else _on_day(moment, now)


def _on_day(moment: datetime, now: datetime) -> datetime:
    """What is due today, with no time given, is not past: it comes within two hours."""
    if moment.date() != now.date() or moment > now:
        return moment
    return min(now.replace(minute=0, second=0) + timedelta(hours=2), now.replace(hour=23, minute=59, second=59))
