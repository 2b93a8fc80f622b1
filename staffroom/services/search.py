"""Web search and page text from Tavily: through langchain-tavily, or Tavily's own client where that cannot serve."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from urllib.request import getproxies

from pydantic import BaseModel

from staffroom import bridge
from staffroom.accounts import accounts
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError, StaffroomError

MAX_QUERY = 400
RESULTS = 5
_LONGEST_PAUSE = 3
_PROXY_SCHEMES = ("http", "https", "all", "tavily_http", "tavily_https")

_Call = Callable[[str], Awaitable[Any]]


class Page(BaseModel, defer_build=True):
    url: str
    title: str | None = None
    content: str | None = None
    raw_content: str | None = None


class _Reply(BaseModel, defer_build=True):
    results: list[Page]


@dataclass(frozen=True)
class _Client:
    search: _Call
    extract: _Call


def search(queries: Sequence[str]) -> list[list[Page] | StaffroomError]:
    """The pages for each query, or why there are none. The queries run at the same time."""
    return _ask_all(_client().search, queries)


def read(url: str) -> Page:
    [pages] = _ask_all(_client().extract, [url])
    if isinstance(pages, StaffroomError):
        raise pages
    if not pages or not pages[0].raw_content:
        raise BadInput(f"{url} could not be read. Use another source.")
    return pages[0]


def _client() -> _Client:
    url = accounts().text("STAFFROOM_TAVILY_URL", "https://api.tavily.com").rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise ServiceError("STAFFROOM_TAVILY_URL must start with https:// or http://.")
    key = accounts().text("TAVILY_API_KEY")
    proxies = tuple((scheme, address) for scheme, address in getproxies().items() if scheme in _PROXY_SCHEMES)
    # langchain-tavily needs a key, and ignores proxy settings.
    return _through_langchain(url, key) if key and not proxies else _through_tavily(url, key, proxies)


@lru_cache(maxsize=4)
def _through_langchain(url: str, key: str) -> _Client:
    from langchain_tavily import TavilyExtract, TavilySearch

    searcher = TavilySearch(tavily_api_key=key, api_base_url=url, max_results=RESULTS, handle_tool_error=True)
    extractor = TavilyExtract(tavily_api_key=key, api_base_url=url, handle_tool_error=True)

    async def call(tool: Any, **args: Any) -> Any:
        # The run's own callbacks belong to another event loop.
        reply = await tool.ainvoke(args, {"callbacks": []})
        # These tools return advice as text when nothing is found, and return a failure instead of raising it.
        if isinstance(reply, str):
            return {"results": []}
        if isinstance(reply.get("error"), Exception):
            raise reply["error"]
        return reply

    return _Client(lambda query: call(searcher, query=query), lambda page: call(extractor, urls=[page]))


@lru_cache(maxsize=4)
def _through_tavily(url: str, key: str, _proxies: object) -> _Client:
    from tavily import AsyncTavilyClient

    try:
        client = AsyncTavilyClient(api_key=key, api_base_url=url)
    except ValueError:
        raise ServiceError(
            say(
                "The proxy in HTTPS_PROXY or ALL_PROXY must start with http://, https:// or socks5://.",
                "HTTPS_PROXY 或 ALL_PROXY 中的代理地址须以 http://、https:// 或 socks5:// 开头。",
            )
        ) from None
    return _Client(partial(client.search, max_results=RESULTS), lambda page: client.extract([page]))


def _ask_all(call: _Call, subjects: Sequence[str]) -> list[list[Page] | StaffroomError]:
    seconds = accounts().number("STAFFROOM_SEARCH_TIMEOUT", 30)

    async def together() -> list[list[Page] | StaffroomError]:
        return await asyncio.gather(*(_ask(call, subject, seconds) for subject in subjects))

    # On the one lasting loop, a client and its connections serve callers from any thread or loop.
    return bridge.wait(together())


async def _ask(call: _Call, subject: str, seconds: float) -> list[Page] | StaffroomError:
    try:
        async with asyncio.timeout(seconds):
            try:
                reply = await call(subject)
            except Exception as error:
                pause = getattr(error, "retry_after_seconds", None) or 0.3
                if _status(error) not in (0, 429, 500, 502, 503, 504) or pause > _LONGEST_PAUSE:
                    raise
                await asyncio.sleep(pause)
                reply = await call(subject)
        return [page for page in _Reply.model_validate(reply).results if re.match(r"https?://\S+\Z", page.url)]
    except TimeoutError:
        return ServiceError(
            say(
                f"Web search did not answer within {seconds:g} seconds. Try again, or raise STAFFROOM_SEARCH_TIMEOUT.",
                f"网页搜索在 {seconds:g} 秒内没有响应。请重试，或调大 STAFFROOM_SEARCH_TIMEOUT。",
            )
        )
    # langchain-tavily reports HTTP failures as a bare Exception.
    except Exception as error:
        return _explain(error)


def _status(error: Exception) -> int:
    """The HTTP status behind either client's error, or 0 when no reply was understood."""
    if match := re.match(r"Error (\d{3}):", str(error)):
        return int(match[1])
    named = {"BadRequestError": 400, "InvalidAPIKeyError": 401, "ForbiddenError": 432}
    named |= {"UsageLimitExceededError": 429, "TavilyKeylessLimitError": 429}
    return named.get(type(error).__name__) or getattr(getattr(error, "response", None), "status_code", 0)


def _explain(error: Exception) -> StaffroomError:
    """In our own words: the service's text could repeat the key."""
    status = _status(error)
    if status in (400, 422):
        return BadInput("Tavily refused that query or address as invalid. Reword it.")
    if status in (401, 403, 429, 432, 433) and not accounts().text("TAVILY_API_KEY"):
        pause = getattr(error, "retry_after_seconds", None)
        when = say(f"in {pause} seconds", f" {pause} 秒后") if pause else say("later", "稍后")
        english = f"Tavily's keyless search is at its limit. Set TAVILY_API_KEY, or try again {when}."
        chinese = f"Tavily 免密钥搜索已达上限。请设置 TAVILY_API_KEY，或{when}再试。"
    elif status in (401, 403):
        english, chinese = "Tavily refused the key. Check TAVILY_API_KEY.", "Tavily 拒绝了密钥。请检查 TAVILY_API_KEY。"
    elif status == 429:
        english, chinese = (
            "Tavily's rate limit was reached. Try again in a minute.",
            "Tavily 请求过于频繁。请一分钟后再试。",
        )
    elif status in (432, 433):
        english = "The Tavily plan's limit is used up. Raise it in the Tavily account, or change TAVILY_API_KEY."
        chinese = "Tavily 套餐额度已用完。请在 Tavily 账户中提高额度，或更换 TAVILY_API_KEY。"
    else:
        cause = f"HTTP {status}" if status else type(error).__name__
        english = f"Web search failed ({cause}). Try again later, or check the network and STAFFROOM_TAVILY_URL."
        chinese = f"网页搜索失败（{cause}）。请稍后再试，或检查网络和 STAFFROOM_TAVILY_URL。"
    return ServiceError(say(english, chinese))
