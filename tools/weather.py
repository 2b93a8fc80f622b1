from datetime import date
from typing import Annotated

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services import places, weather
from staffroom.services.dates import PART_HOURS, Day, Part, day_in_words
from staffroom.services.weather import Reading
from staffroom.toolkit import Result, tool

CREDIT = {"https://open-meteo.com/": "Open-Meteo (CC BY 4.0)"}

# By WMO weather code.
_SKIES = {
    (0,): ("clear", "晴"),
    (1,): ("mostly clear", "晴间多云"),
    (2,): ("partly cloudy", "多云"),
    (3,): ("overcast", "阴"),
    (45, 48): ("fog", "雾"),
    (51, 53, 55): ("drizzle", "毛毛雨"),
    (56, 57, 66, 67): ("freezing rain", "冻雨"),
    (61,): ("light rain", "小雨"),
    (63,): ("rain", "中雨"),
    (65,): ("heavy rain", "大雨"),
    (71, 77): ("light snow", "小雪"),
    (73,): ("snow", "中雪"),
    (75,): ("heavy snow", "大雪"),
    (80, 81): ("showers", "阵雨"),
    (82,): ("violent showers", "强阵雨"),
    (85, 86): ("snow showers", "阵雪"),
    (95,): ("thunderstorm", "雷雨"),
    (96, 99): ("thunderstorm with hail", "雷雨伴冰雹"),
}
# For each field: its name in English and Chinese, and its unit. A degree sign takes the scale's letter.
_FIELDS = {
    "sky": ("", "", ""),
    "temperature": ("temperature", "气温", "°"),
    "low": ("low", "最低", "°"),
    "high": ("high", "最高", "°"),
    "feels_like": ("feels like", "体感", "°"),
    "rain_chance": ("chance of rain", "降水概率", "%"),
    "precipitation": ("precipitation", "降水量", " mm"),
    "wind": ("wind", "风速", " km/h"),
    "humidity": ("humidity", "湿度", "%"),
    "uv": ("UV index", "紫外线指数", ""),
    "sunrise": ("sunrise", "日出", ""),
    "sunset": ("sunset", "日落", ""),
}


@tool(private=False, sends_out=lambda args: [args["place"]] if args["place"] else [])
def get_weather(
    place: Annotated[str, Field(max_length=200, description='"Paris" or "Paris, Texas"; empty: home')] = "",
    day: Day | None = None,
    days: Annotated[int, Field(ge=1, le=weather.MAX_DAYS)] = 1,
    part: Part | None = None,
    fahrenheit: bool = False,
) -> Result:
    """Weather from `day` (default today), past or up to 15 days ahead, with rain chance, wind and UV.
    One day comes with its hours.
    """
    wanted = place.strip() or desk().preferences.get("home_city", "").strip()
    if not wanted:
        raise BadInput("No place was given and no home city is known. Ask the user which place they mean.")
    chosen, rivals = places.find(wanted)
    hourly = days == 1 or (part is not None and days <= 7)
    found = weather.look_up(chosen, day or Day(), days, hourly=hourly, fahrenheit=fahrenheit)
    start, end = PART_HOURS[part] if part else (0, 24)
    now = _worded(found.now) if found.now else None
    daily = [_worded(reading) for reading in found.days]
    hours = [_worded(reading) for reading in found.hours if start <= int(reading["time"][11:13]) < end]
    scale = "F" if fahrenheit else "C"

    caution = notice = ""
    if rivals:
        others = "; ".join(rival.label for rival in rivals)
        caution = say(
            f"This is {chosen.label}. There is also: {others}.", f"这里查的是{chosen.label}。同名的还有：{others}。"
        )
    if found.missing:
        span = " – ".join(map(day_in_words, sorted({found.missing[0], found.missing[-1]})))
        notice = say(f"Out of range, so there is no weather for: {span}.", f"{span}超出范围，没有天气数据。")

    lines = [f"- {day_in_words(_date(reading))}: {_sentence(reading, scale)}" for reading in daily]
    if now:
        lines.insert(0, f"- {say('Now', '现在')} ({now['time'][11:]}): {_sentence(now, scale)}")
    summary = f"**{plain(chosen.label)}** ({say('local time', '当地时间')})\n\n" + "\n".join(lines)
    every_third = [hour for hour in hours if int(hour["time"][11:13]) in range(6, 24, 3)]
    table = _table(hours if part and days == 1 else every_third, scale, dated=days > 1)
    rows = _rows(hours, dated=days > 1)
    data = {"place": chosen.label, "timezone": str(chosen.timezone), "now": now, "days": daily, "hours": hours}
    return Result(
        data | {"units": {"temperature": f"°{scale}", "wind": "km/h", "precipitation": "mm"}, "credit": CREDIT},
        text="\n".join(filter(None, [summary, *map(",".join, rows), notice])),
        shown="\n\n".join(filter(None, [summary, table, plain(caution)])),
        sources=CREDIT,
        caution=caution,
        notice=notice,
    )


def _date(reading: Reading) -> date:
    return date.fromisoformat(reading["time"][:10])


def _worded(reading: Reading) -> Reading:
    sky = next(({"sky": say(*words)} for codes, words in _SKIES.items() if reading.get("code") in codes), {})
    return reading | sky | {name: reading[name][11:] for name in ("sunrise", "sunset") if name in reading}


def _unit(name: str, scale: str) -> str:
    return _FIELDS[name][2].replace("°", f"°{scale}")


def _sentence(reading: Reading, scale: str) -> str:
    phrases = (f"{say(*_FIELDS[name][:2])} {reading[name]}{_unit(name, scale)}" for name in _FIELDS if name in reading)
    return say(", ", "，").join(map(str.strip, phrases))


def _hour(reading: Reading, dated: bool) -> str:
    return reading["time"][5 if dated else 11 :].replace("T", " ")


def _rows(hours: list[Reading], dated: bool) -> list[list[str]]:
    """A row of field names, then one for each hour."""
    names = [name for name in _FIELDS if any(name in hour for hour in hours)]
    rows = [[_hour(hour, dated), *(str(hour.get(name, "")) for name in names)] for hour in hours]
    return [["time", *names], *rows] if rows else []


def _table(hours: list[Reading], scale: str, dated: bool) -> str:
    """Four short columns, to fit a phone. The rest is in the day's line, and the model reads it all."""
    if not hours:
        return ""
    rain = "rain_chance" if any("rain_chance" in hour for hour in hours) else "precipitation"
    heads = [say("Time", "时间"), say("Sky", "天气"), f"°{scale}", say("Rain", "降水")]
    rows = [
        [
            _hour(hour, dated),
            hour.get("sky", ""),
            str(round(hour["temperature"])),
            f"{hour[rain]}{_unit(rain, scale)}" if rain in hour else "",
        ]
        for hour in hours
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---", "---", "---:", "---:"], *rows])
