from datetime import UTC, date, datetime
from datetime import time as Time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field, WithJsonSchema

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.dates import Day, add_months, day_in_words, nth_in_month, weekdays_between
from staffroom.toolkit import Result, tool


@tool()
def resolve_date(
    day: Day | None = None,
    month_offset: Annotated[int, Field(description="12 is a year on")] = 0,
    nth: Annotated[int | None, Field(description="nth day of the month, or nth day.weekday; -1 is the last")] = None,
    until: Annotated[date | None, Field(description="count the days to this date")] = None,
    time: Annotated[Time | None, WithJsonSchema({"type": "string", "description": "HH:MM"})] = None,
    zone: Annotated[str | None, Field(description="IANA zone of day and time; default the user's")] = None,
    to_zones: Annotated[list[str], Field(max_length=20)] | None = None,
) -> Result:
    """Work out a date, its weekday and its distance from today, or a time in other zones. No arguments: now."""
    now = desk().now().astimezone(_zone(zone) if zone else desk().zone).replace(microsecond=0)
    today, day = now.date(), day or Day()
    if month_offset or nth is not None:
        base = add_months(day.date or today, month_offset)
        if nth is not None:
            base, day = nth_in_month(base, nth, day.weekday), day.model_copy(update={"weekday": None})
        day = day.model_copy(update={"date": base})
    found = day.resolve(today)
    ahead = (found - today).days
    data: dict[str, Any] = {"date": found.isoformat(), "weekday": f"{found:%A}", "days_from_today": ahead}
    data["iso_week"] = found.isocalendar().week
    lines = [f"{day_in_words(found)}{say(', ', '，')}{_distance(ahead)}"]
    if until:
        days, weekdays = (until - found).days, weekdays_between(found, until)
        data |= {"until": until.isoformat(), "days_between": days, "weekdays_between": weekdays}
        lines.append(
            say(
                f"Days from then to {day_in_words(until)}: {days} (Mondays to Fridays: {weekdays})",
                f"到{day_in_words(until)}相隔 {days} 天（其中周一至周五 {weekdays} 天）",
            )
        )
    caution = ""
    if time or to_zones or not (ahead or until):
        moments, caution = _moments(found, time, now, [*([desk().zone] if zone else []), *map(_zone, to_zones or [])])
        data["times"] = {str(moment.tzinfo): moment.isoformat() for moment in moments}
        lines.append("\n".join(f"- {_clock(moment)}" for moment in moments))
    shown = "\n\n".join(filter(None, [*lines, caution]))
    return Result(data, text="\n".join(lines), shown=shown, caution=caution)


def _zone(name: str) -> ZoneInfo:
    # Not left to pydantic: it would read the zone's file on the event loop.
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadInput(f"{name!r} is not an IANA zone such as Europe/London.") from None


def _moments(day: date, time: Time | None, now: datetime, zones: list[ZoneInfo]) -> tuple[list[datetime], str]:
    """The moment in its own zone and in each other, and a caution if clocks show that time twice."""
    moment = datetime.combine(day, time or now.time(), (time and time.tzinfo) or now.tzinfo)
    try:
        if moment.astimezone(UTC).astimezone(moment.tzinfo).time() != moment.time():
            raise BadInput(f"{moment:%H:%M} does not exist on {day} in {moment.tzinfo}: the clocks go forward.")
        moments = [moment.astimezone(each) for each in dict.fromkeys([moment.tzinfo, *zones])]
    except OverflowError:
        raise BadInput("That time is outside the years 1 to 9999.") from None
    if moment.utcoffset() == moment.replace(fold=1).utcoffset():
        return moments, ""
    return moments, say(
        "The clocks go back that night, so this time comes twice. The first is shown.",
        "当晚时钟回拨，这个时间会出现两次。这里显示的是第一次。",
    )


def _distance(days: int) -> str:
    near = {0: say("today", "今天"), 1: say("tomorrow", "明天"), -1: say("yesterday", "昨天")}
    far = say(f"in {days} days", f"{days} 天后") if days > 0 else say(f"{-days} days ago", f"{-days} 天前")
    return near.get(days, far)


def _clock(moment: datetime) -> str:
    offset = f"{moment:%z}"
    return f"{moment.tzinfo} (UTC{offset[:3]}:{offset[3:5]}): {moment:%H:%M}, {day_in_words(moment.date())}"
