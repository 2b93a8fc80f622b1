import asyncio
import os
import threading

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, ServiceError
from tests.servers.loopback import http
from tests.servers.tavily import tavily_server
from tools.research import PAGE_PART, read_page, web_search

KEY = "tvly-secret"
PAGE = {"title": "Acme staff", "url": "https://example.com/acme", "content": "Acme employs 74,067 people."}


@pytest.fixture(params=["key", "keyless"])
def key(request, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TAVILY_API_KEY", KEY if request.param == "key" else " ")
    return request.param == "key"


@pytest.fixture
def tavily(key, monkeypatch):
    with tavily_server() as server:
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", server.url + "/")
        server.pages = [PAGE]
        yield server


@pytest.mark.parametrize("args", [{"queries": ["acme"]}, {"queries": "acme"}, {"query": "acme"}])
async def test_search_returns_pages_and_sources(tavily, key, args):
    result = await web_search.run(args)
    assert result.data == {"results": [PAGE]}
    assert result.sources == {PAGE["url"]: PAGE["title"]}
    assert "74,067" in result.for_model() and not result.caution
    [request] = tavily.requests
    assert request["headers"].get("authorization") == (f"Bearer {KEY}" if key else None)
    assert request["headers"]["x-client-source"] == ("langchain-tavily" if key else "tavily-python-keyless")


@pytest.mark.parametrize("setting", ["HTTP_PROXY", "all_proxy", "TAVILY_HTTP_PROXY"])
async def test_a_proxy_is_used(tavily, key, monkeypatch, setting):
    relayed = []

    def relay(request):
        relayed.append(request.path)
        request.path = request.path.removeprefix(tavily.url)
        tavily.answer(request)

    with http(relay) as proxy:
        monkeypatch.setenv(setting, proxy)
        assert (await web_search.run({"query": "a"})).data == {"results": [PAGE]}
        assert (await read_page.run({"url": PAGE["url"]})).sources
    assert relayed == [f"{tavily.url}/search", f"{tavily.url}/extract"]
    assert tavily.requests[0]["headers"].get("authorization") == (f"Bearer {KEY}" if key else None)


async def test_a_proxy_of_an_unknown_kind_is_named(tavily, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", tavily.url.replace("http", "socks"))
    with pytest.raises(ServiceError, match="ALL_PROXY"):
        await web_search.run({"query": "a"})


def test_the_schema_has_one_list():
    assert list(web_search.parameters["properties"]) == ["queries"]
    assert web_search.parameters["properties"]["queries"]["type"] == "array"


async def test_queries_run_together_and_a_page_is_listed_once(tavily):
    tavily.on_request = threading.Barrier(3, timeout=20).wait
    result = await web_search.run({"queries": ["a", "b", "c", "a"]})
    assert result.data == {"results": [PAGE]} and len(tavily.requests) == 3


def test_calls_come_from_different_event_loops(tavily):
    assert [asyncio.run(web_search.run({"query": "a"})).data for _ in range(2)] == [{"results": [PAGE]}] * 2


async def test_empty_and_failed_queries_are_named_but_are_not_sources(tavily):
    tavily.pages, tavily.failing = [PAGE | {"query": "good"}], {"bad": 432}
    result = await web_search.run({"queries": ["good", "bad", "total 987654"]})
    assert result.sources and '"bad" failed' in result.caution and 'found for "total 987654"' in result.caution
    assert "987654" not in result.for_model()


@pytest.mark.parametrize(
    ("status", "calls", "words"),
    [
        (401, 1, "Check TAVILY_API_KEY"),
        (429, 2, "rate limit"),
        (432, 1, "plan"),
        (433, 1, "plan"),
        (500, 2, "HTTP 500"),
    ],
)
async def test_a_failure_is_never_a_result(tavily, key, status, calls, words):
    tavily.fail(status)
    with pytest.raises(ServiceError, match=words if key or status == 500 else "Set TAVILY_API_KEY") as raised:
        await web_search.run({"query": "a"})
    assert len(tavily.requests) == calls and KEY not in str(raised.value)


async def test_a_passing_fault_is_tried_again(tavily):
    tavily.fail(503, times=1)
    assert (await web_search.run({"query": "a"})).sources


@pytest.mark.parametrize("key", [False])
async def test_a_long_keyless_wait_is_told_not_sat_out(tavily):
    tavily.fail(429, retry_after=90)
    with at(Desk(language="zh")), pytest.raises(ServiceError, match="90 秒后"):
        await web_search.run({"query": "a"})
    assert len(tavily.requests) == 1


async def test_a_silent_server_meets_the_deadline(tavily, monkeypatch):
    monkeypatch.setenv("STAFFROOM_SEARCH_TIMEOUT", "0.1")
    released = threading.Event()
    tavily.on_request = released.wait
    with pytest.raises(ServiceError, match="did not answer"):
        await web_search.run({"query": "a"})
    released.set()


async def test_a_reply_that_is_not_tavilys_is_an_error(key, monkeypatch):
    with http(lambda request: (request.body(), request.reply(200, b"<html>Sign in</html>"))) as url:
        monkeypatch.setenv("STAFFROOM_TAVILY_URL", url)
        with pytest.raises(ServiceError, match="STAFFROOM_TAVILY_URL"):
            await web_search.run({"query": "a"})


@pytest.mark.parametrize("queries", [[], [" "], ["q" * 401], list("abcdefghijk")])
async def test_bad_queries_are_refused_before_any_call(queries):
    with pytest.raises(BadInput):
        await web_search.run({"queries": queries})


async def test_a_strangers_text_stays_text(tavily):
    tavily.pages = [
        {"title": "![x](https://example.com/i)", "url": "https://example.com/a_(b)", "content": "<img src=x>"},
        {"title": "Script", "url": "javascript:alert(1)", "content": ""},
    ]
    shown = (await web_search.run({"query": "a"})).shown
    assert shown == r"- [!\[x\]\(https://example.com/i)](https://example.com/a_%28b%29): \<img src=x>"


async def test_a_model_reads_only_listed_addresses(tavily):
    with at(Desk(grounds=[], links=frozenset([PAGE["url"]]))):
        result = await read_page.run({"url": PAGE["url"] + "/#private-words"})
        with pytest.raises(BadInput, match="Search for it first"):
            await read_page.run({"url": PAGE["url"] + "?private=words"})
    assert result.sources == {PAGE["url"]: PAGE["title"]}
    assert [request["body"]["urls"] for request in tavily.requests] == [[PAGE["url"]]]


async def test_a_long_page_comes_in_parts(tavily):
    tavily.pages = [PAGE | {"raw_content": "a" * PAGE_PART + "the end"}]
    assert "next part" in (await read_page.run({"url": PAGE["url"]})).for_model()
    assert (await read_page.run({"url": PAGE["url"], "part": 2})).data["content"] == "the end"
    with pytest.raises(BadInput, match="2 part"):
        await read_page.run({"url": PAGE["url"], "part": 3})


async def test_a_page_that_failed_under_a_200_is_an_error(tavily):
    with pytest.raises(BadInput, match="could not be read"):
        await read_page.run({"url": "https://example.com/gone"})
