import asyncio
import logging
import threading
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from staffroom.services import open_meteo, places
from tests.servers.loopback import http
from tests.servers.open_meteo import open_meteo_server
from tools.weather import get_weather


@pytest.fixture(autouse=True)
def server(monkeypatch):
    places._search.cache_clear()
    monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
    with open_meteo_server() as running:
        monkeypatch.setenv("STAFFROOM_WEATHER_URL", running.url)
        yield running


async def test_one_call_answers_a_run_and_an_umbrella():
    result = await get_weather.run({"place": "Beijing"})
    today = datetime.now(ZoneInfo("Asia/Shanghai"))
    for words in ("Beijing, China", f"{today:%A} {today.day}", "Now", "light rain", "chance of rain 70%"):
        assert words in result.shown and words in result.for_model()
    assert "07:00,light rain,18.5,17.2,55,0.2,9.4,64,2.1" in result.for_model()
    assert "CC BY" in result.sources["https://open-meteo.com/"]
    assert len(result.data["hours"]) == 24 and not result.caution


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ("北京", "北京市, 中国"),
        ("上海市", "上海市, 中国"),
        ("巴黎，美国", "巴黎, 德克萨斯州, 美国"),
        ("paris", "Paris, Île-de-France, France"),
        ("Paris, ile de france", "Paris, Île-de-France, France"),
        ("Paris, Texas", "Paris, Texas, United States"),
        ("Paris, USA", "Paris, Texas, United States"),
        ("Springfield, Illinois, US", "Springfield, Illinois, United States"),
        ("Springfield, IL", "Springfield, Illinois, United States"),
        ("Springfield IL", "Springfield, Illinois, United States"),
        ("Springfield (IL)", "Springfield, Illinois, United States"),
        ("Springfield, IL 62701", "Springfield, Illinois, United States"),
        ("Springfield il, USA", "Springfield, Illinois, United States"),
        ("Paris Texas", "Paris, Texas, United States"),
        ("Perth Western Australia", "Perth, Western Australia, Australia"),
        ("中国上海", "上海市, 中国"),
        ("Springfield, Ill.", "Springfield, Illinois, United States"),
        ("paris, tx, usa", "Paris, Texas, United States"),
        ("Paris, FR", "Paris, Île-de-France, France"),
        ("Perth, ON", "Perth, Ontario, Canada"),
        ("Perth, W.A.", "Perth, Western Australia, Australia"),
        ("Bath", "Bath, England, United Kingdom"),
    ],
)
async def test_the_likeliest_place_is_chosen_and_named(wanted, chosen):
    result = await get_weather.run({"place": wanted})
    assert (result.data["place"], result.caution) == (chosen, "")


async def test_a_real_rival_is_a_caution():
    result = await get_weather.run({"place": "Springfield"})
    assert "Missouri" in result.data["place"] and "Illinois" in result.caution


@pytest.mark.parametrize(
    ("place", "words"), [("Atlantis", "No place called"), ("Paris, OH", "Found: .*Texas"), (" ", "Ask the user")]
)
async def test_an_unknown_place_is_never_guessed(place, words):
    with pytest.raises(BadInput, match=words):
        await get_weather.run({"place": place})


async def test_the_home_city_in_chinese_is_geocoded_once(server):
    with at(Desk(language="zh", preferences={"home_city": "Shanghai"})):
        await get_weather.run({})
        result = await get_weather.run({"day": {"day_offset": 1}, "days": 2, "part": "morning"})
    assert "小雨，最低 12.3°C" in result.shown and "现在" not in result.shown and len(result.data["hours"]) == 12
    assert [request["path"] for request in server.requests] == ["/v1/search", "/v1/forecast", "/v1/forecast"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
async def test_today_is_the_day_there_and_a_long_span_is_cut_with_a_notice(zone):
    result = await get_weather.run({"place": zone.partition("/")[2].replace("_", " "), "days": 20})
    assert result.data["days"][0]["time"] == str(datetime.now(ZoneInfo(zone)).date())
    assert len(result.data["days"]) in (15, 16) and "Out of range" in result.notice


@pytest.mark.parametrize(("back", "path"), [(3, "/v1/forecast"), (32, "/v1/archive"), (9000, "/v1/archive")])
async def test_past_days(server, back, path):
    result = await get_weather.run({"place": "London", "day": {"day_offset": -back}, "fahrenheit": True})
    assert server.requests[-1]["path"] == path and server.requests[-1]["query"]["temperature_unit"] == "fahrenheit"
    assert "high 21.4°F" in result.shown and ("UV" in result.shown) == (path == "/v1/forecast")


@pytest.mark.parametrize("day", ["1939-12-31", "9999-12-31", str(datetime.now(UTC).date() + timedelta(17))])
async def test_a_date_out_of_range_says_so(day):
    with pytest.raises(BadInput, match="out of range"):
        await get_weather.run({"place": "London", "day": {"date": day}})


async def test_a_missing_value_is_left_out_not_made_zero(server):
    server.daily["precipitation_probability_max"] = None
    assert "chance of rain" not in (await get_weather.run({"place": "London", "days": 2})).shown
    server.daily["temperature_2m_max"] = None
    with pytest.raises(BadInput, match="no weather"):
        await get_weather.run({"place": "London"})


@pytest.mark.parametrize(
    ("status", "reason", "words"),
    [(429, "Limit", "request limit"), (400, "API key s3cret is invalid", "refused the key"), (502, "", "HTTP 502")],
)
async def test_a_failure_is_named_and_the_key_is_not(server, monkeypatch, caplog, status, reason, words):
    monkeypatch.setenv("OPEN_METEO_API_KEY", "s3cret")
    caplog.set_level(logging.INFO)
    server.fail(status, reason)
    with pytest.raises(ServiceError, match=words) as raised:
        await get_weather.run({"place": "London"})
    assert server.requests[0]["query"]["apikey"] == "s3cret" and "s3cret" not in str(raised.value) + caplog.text
    assert (await get_weather.run({"place": "London"})).data["days"]


async def test_a_silent_server_meets_the_deadline(monkeypatch):
    monkeypatch.setattr(open_meteo, "DEADLINE", 0.1)
    released = threading.Event()
    with http(lambda _: released.wait()) as url:
        monkeypatch.setenv("STAFFROOM_WEATHER_URL", url)
        with pytest.raises(ServiceError, match="TimeoutError"):
            await get_weather.run({"place": "London"})
        released.set()


def test_a_key_selects_the_paid_hosts(monkeypatch):
    monkeypatch.delenv("STAFFROOM_WEATHER_URL")
    assert open_meteo.address("search") == "https://geocoding-api.open-meteo.com/v1/search"
    monkeypatch.setenv("OPEN_METEO_API_KEY", "s3cret")
    assert open_meteo.address("archive") == "https://customer-archive-api.open-meteo.com/v1/archive"


async def test_a_code_of_both_a_state_and_a_country_names_both():
    result = await get_weather.run({"place": "Salem, IN"})
    assert "Indiana" in result.data["place"] and "Tamil Nadu" in result.caution


@pytest.mark.parametrize(
    ("today", "day", "sunrise", "hours"),
    [
        ("2027-01-04", "2026-06-21", "07:12", list(range(24))),
        ("2027-07-04", "2027-01-21", "05:12", list(range(24))),
        ("2027-03-25", "2027-03-28", "07:12", [0, *range(2, 24)]),
        ("2027-10-28", "2027-10-31", "05:12", [0, 1, *range(1, 24)]),
        ("2027-07-04", "2027-07-05", "06:12", list(range(24))),
    ],
)
async def test_times_are_those_on_the_clock_that_day(time_machine, today, day, sunrise, hours):
    time_machine.move_to(datetime.fromisoformat(f"{today}T12:00Z"))
    result = await get_weather.run({"place": "London", "day": day})
    assert [(found["time"], found["sunrise"]) for found in result.data["days"]] == [(day, sunrise)]
    assert [hour["time"] for hour in result.data["hours"]] == [f"{day}T{hour:02}:00" for hour in hours]


async def test_many_cities_at_once_stay_within_the_services_limit(server):
    server.on_request = lambda: time.sleep(0.05)
    cities = ["London", "Paris", "Bath", "Perth", "Salem", "Shanghai", "Beijing", "Springfield"]
    results = await asyncio.gather(*(get_weather.run({"place": city}) for city in cities))
    assert [result.data["place"].partition(",")[0] for result in results] == cities
    assert len(server.requests) == 2 * len(cities)


async def test_a_request_crowded_out_by_another_program_is_made_again(server):
    server.fail(429, "Too many concurrent requests")
    assert (await get_weather.run({"place": "London"})).data["days"]


@pytest.mark.parametrize(
    ("language", "day", "head", "row"),
    [
        ("en", "today", "| Time | Sky | °C | Rain |", "| 06:00 | light rain | 18 | 55% |"),
        ("zh", "-100", "| 时间 | 天气 | °C | 降水 |", "| 06:00 | 小雨 | 18 | 0.2 mm |"),
    ],
)
async def test_the_hours_fit_a_phone(language, day, head, row):
    with at(Desk(language=language)):
        shown = (await get_weather.run({"place": "Shanghai", "day": day})).shown
    table = [line for line in shown.splitlines() if line.startswith("|")]
    assert (table[0], table[2], len(table)) == (head, row, 8)


async def test_a_word_that_is_no_region_is_not_dropped_from_a_name():
    with pytest.raises(BadInput, match="No place called 'Paris Hilton'"):
        await get_weather.run({"place": "Paris Hilton"})


async def test_a_proxy_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://proxy.invalid")
    open_meteo._client.cache_clear()
    with pytest.raises(ServiceError, match="ALL_PROXY"):
        await get_weather.run({"place": "Paris"})
