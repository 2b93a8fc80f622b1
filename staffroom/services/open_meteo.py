"""Requests to Open-Meteo's forecast, archive and geocoding services."""

import asyncio
import logging
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

import httpx
from pydantic import BaseModel

from staffroom import bridge
from staffroom.accounts import accounts
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError

DEADLINE = 15.0
# The service refuses more than five at once from one address, and another process may be asking too.
_AT_ONCE = asyncio.Semaphore(4)
_PAUSES = (0.25, 0.5, 1.0)
_HOSTS = {"forecast": "api", "archive": "archive-api", "search": "geocoding-api"}

Service = Literal["forecast", "archive", "search"]

# httpx logs every address, and Open-Meteo takes its key in the address.
logging.getLogger("httpx").addFilter(lambda record: "apikey=" not in record.getMessage())


def address(service: Service) -> str:
    tier = "customer-" if accounts().text("OPEN_METEO_API_KEY") else ""
    base = accounts().text("STAFFROOM_WEATHER_URL", f"https://{tier}{_HOSTS[service]}.open-meteo.com")
    return f"{base.rstrip('/')}/v1/{service}"


def get[Reply: BaseModel](url: str, shape: type[Reply], *queries: Mapping[str, Any]) -> list[Reply]:
    """One reply for each query. They are asked at the same time, within one deadline."""
    key = {"apikey": value} if (value := accounts().text("OPEN_METEO_API_KEY")) else {}

    async def together(client: httpx.AsyncClient) -> list[httpx.Response]:
        async with asyncio.timeout(DEADLINE):
            return await asyncio.gather(*(_in_turn(client, url, {**query, **key}) for query in queries))

    try:
        responses = bridge.wait(together(_client()))
        return [shape.model_validate_json(_accepted(response).content) for response in responses]
    # A ValueError is a reply of another shape.
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError) as error:
        raise _failed(type(error).__name__) from None


async def _in_turn(client: httpx.AsyncClient, url: str, query: Mapping[str, Any]) -> httpx.Response:
    async with _AT_ONCE:
        response = await client.get(url, params=query)
        for pause in _PAUSES:
            if response.status_code != 429 or "concurrent" not in response.text.lower():
                break
            await asyncio.sleep(pause)
            response = await client.get(url, params=query)
        return response


@cache
def _client() -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(timeout=None)
    except ValueError:
        raise _failed(
            say("HTTPS_PROXY or ALL_PROXY is not a usable proxy", "HTTPS_PROXY 或 ALL_PROXY 不可用")
        ) from None


def _accepted(response: httpx.Response) -> httpx.Response:
    status = response.status_code
    if status == 429:
        raise ServiceError(
            say(
                "Open-Meteo's request limit was reached. Try again later, or set OPEN_METEO_API_KEY.",
                "Open-Meteo 请求已达上限。请稍后再试，或设置 OPEN_METEO_API_KEY。",
            )
        )
    if status in (400, 401, 403) and "api key" in response.text.lower():
        raise ServiceError(
            say(
                "Open-Meteo refused the key. Check OPEN_METEO_API_KEY.",
                "Open-Meteo 拒绝了密钥。请检查 OPEN_METEO_API_KEY。",
            )
        )
    if status == 400 and "out of allowed range" in response.text:
        raise BadInput("That date is out of the range that Open-Meteo covers. Tell the user so.")
    if status != 200:
        raise _failed(f"HTTP {status}")
    return response


def _failed(cause: str) -> ServiceError:
    return ServiceError(
        say(
            f"The weather service failed ({cause}). Try again later, or check the network and STAFFROOM_WEATHER_URL.",
            f"天气服务出错（{cause}）。请稍后再试，或检查网络和 STAFFROOM_WEATHER_URL。",
        )
    )
