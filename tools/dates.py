from datetime import UTC, date, datetime, timedelta
from datetime import time as Time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field, WithJsonSchema

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services import festivals
from staffroom.services.dates import Day, add_months, day_in_words, nth_in_month, weekdays_between, zone_named
from staffroom.services.workdays import WorkingDays, working_days
from staffroom.toolkit import Result, tool

_MOST_DAYS_COUNTED = 3660


@tool(private=False)
def resolve_date(
    day: Day | None = None,
    month_offset: Annotated[int, Field(description="12 is a year on")] = 0,
    nth: Annotated[int | None, Field(description="nth day of the month, or nth day.weekday; -1 is the last")] = None,
    until: Annotated[date | None, Field(description="count the days to this date")] = None,
    time: Annotated[Time | None, WithJsonSchema({"type": "string", "description": "HH:MM"})] = None,
    zone: Annotated[str | None, Field(description="IANA zone of day and time; default the user's")] = None,
    to_zones: Annotated[list[str], Field(max_length=20)] | None = None,
    holiday: Annotated[str, Field(max_length=100, description="find the next one, like Easter or 中秋节")] = "",
    lunar: Annotated[str, Field(description="find this lunar month-day, like 8-15; leap month L6-1")] = "",
    year: Annotated[int | None, Field(ge=0, le=9999, description="of holiday or lunar, if not the next")] = None,
    country: Annotated[str, Field(description="ISO code, if not the user's")] = "",
) -> Result:
    """Work out a date with its weekday, holiday and lunar date, or a time in other zones. No arguments: now."""
    now = desk().now().astimezone(zone_named(zone) if zone else desk().zone).replace(microsecond=0)
    today, day = now.date(), day or Day()
    if month_offset or nth is not None:
        base = add_months(day.date or today, month_offset)
        if nth is not None:
            base, day = nth_in_month(base, nth, day.weekday), day.model_copy(update={"weekday": None})
        day = day.model_copy(update={"date": base})
    found, work, name = day.resolve(today), working_days(country), ""
    if holiday:
        found, name = festivals.named_day(holiday, date(year, 1, 1) if year else found, work.country)
    elif lunar:
        found = festivals.from_lunar(lunar, found, year)
    ahead = (found - today).days
    data: dict[str, Any] = {"date": found.isoformat(), "weekday": f"{found:%A}", "days_from_today": ahead}
    data["iso_week"] = found.isocalendar().week
    lines = [f"{day_in_words(found)}{say(', ', '，')}{_distance(ahead)}"]
    data["working_day"] = work.works(found)
    if name := name or work.remark(found):
        data["holiday"] = name
        lines.append(plain(name) + _break_around(found, work))
    if found.year in festivals.LUNAR_YEARS:
        data["lunar"] = festivals.lunar_date(found)
        lines += [data["lunar"]] if lunar or desk().language == "zh" else []
    if until:
        counts, line = _between(found, until, work)
        data |= counts
        lines.append(line)
    caution = ""
    if time or to_zones or not (ahead or until or holiday or lunar):
        moments, caution = _moments(
            found, time, now, [*([desk().zone] if zone else []), *map(zone_named, to_zones or [])]
        )
        data["times"] = {str(moment.tzinfo): moment.isoformat() for moment in moments}
        lines.append("\n".join(f"- {_clock(moment)}" for moment in moments))
    shown = "\n\n".join(filter(None, [*lines, caution]))
    unshown = [each for each in [data.get("lunar")] if each and each not in lines]
    unshown += [] if data["working_day"] else ["Not a working day."]
    return Result(data, text="\n".join(lines + unshown), shown=shown, caution=caution, notice=work.doubt)


def _between(first: date, until: date, work: WorkingDays) -> tuple[dict[str, Any], str]:
    days, weekdays = (until - first).days, weekdays_between(first, until)
    counts = {"until": until.isoformat(), "days_between": days, "weekdays_between": weekdays}
    detail = say(f"Mondays to Fridays: {weekdays}", f"其中周一至周五 {weekdays} 天")
    if abs(days) <= _MOST_DAYS_COUNTED:
        worked = counts["working_days_between"] = work.count(first, until)
        detail += say(f"; working days: {worked}", f"，工作日 {worked} 天")
    to = day_in_words(until)
    return counts, say(f"Days from then to {to}: {days} ({detail})", f"到{to}相隔 {days} 天（{detail}）")


def _break_around(day: date, work: WorkingDays) -> str:
    """The run of days off that a holiday is part of, and the weekend days that are worked for it."""
    if work.works(day) or day.year not in festivals.LUNAR_YEARS:
        return ""
    first, last = (
        next((each for step in range(31) if work.works((each := day + step * way) + way)), day)
        for way in (timedelta(-1), timedelta(1))
    )
    if first == last:
        return say(". A day off.", "。放假一天。")
    off = f"{day_in_words(first)} – {day_in_words(last)}"
    near = (first + timedelta(step) for step in range(-14, (last - first).days + 15))
    worked = say(", ", "、").join(day_in_words(each) for each in near if work.is_make_up(each))
    return say(f". Days off: {off}.", f"。休息日：{off}。") + (
        worked and say(f" Make-up working days: {worked}.", f"调休上班：{worked}。")
    )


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
    zone = str(moment.tzinfo)
    zone += "" if "UTC" in zone else f" (UTC{offset[:3]}:{offset[3:5]})"
    return f"{zone}: {moment:%H:%M}, {day_in_words(moment.date())}"
