"""`langgraph dev` raises on any blocking call made on an event loop, so each tool is run under the same guard."""

import pytest
from blockbuster import blockbuster_ctx

from tests.servers.open_meteo import open_meteo_server
from tests.servers.tavily import tavily_server
from tools.dates import resolve_date
from tools.math import calculate
from tools.research import web_search
from tools.weather import get_weather


@pytest.mark.parametrize("key", ["", "tvly-test"])
async def test_no_tool_blocks_a_loop(monkeypatch, key):
    with tavily_server() as tavily, open_meteo_server() as weather:
        monkeypatch.setenv("TAVILY_API_KEY", key)
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", tavily.url)
        monkeypatch.setenv("STAFFROOM_WEATHER_URL", weather.url)
        with blockbuster_ctx():
            assert (await web_search.run({"query": "a"})).data == {"results": []}
            assert (await get_weather.run({"place": "Kiritimati"})).data["days"]
            assert "Europe/Oslo" in (await resolve_date.run({"to_zones": ["Europe/Oslo"]})).data["times"]
            assert (await calculate.run({"expression": "sqrt(2)"})).data["rounded"]
