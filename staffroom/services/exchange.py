"""One HTTP request to an address that is a secret or comes with one. Errors name the host and nothing more."""

import ipaddress
import logging
import time
from collections.abc import Mapping
from contextlib import closing, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from staffroom.desk import say
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services import patience

# httpx logs the whole address of every request.
_private = ContextVar("private_request", default=False)
logging.getLogger("httpx").addFilter(lambda _: not _private.get())


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes


@dataclass(frozen=True)
class Limits:
    seconds: float
    size: int


def is_loopback(url: httpx.URL) -> bool:
    try:
        return url.host == "localhost" or ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return False


def exchange(
    method: str,
    url: httpx.URL,
    auth: httpx.Auth | None,
    body: bytes,
    headers: Mapping[str, str] | None,
    limits: Limits,
    if_lost: str,
) -> Reply:
    """`if_lost` is for a request that changes something: what the user should do if its reply does not come."""
    client, deadline, token = _client(is_loopback(url)), time.monotonic() + limits.seconds, _private.set(True)
    too_large = f"it is larger than {limits.size // 1_000_000} MB"
    # One calendar or one account may hang while others at the same host answer.
    asked = hash((url.netloc, url.path, (headers or {}).get("Authorization")))
    wait = nullcontext(limits.seconds) if if_lost else patience.waiting(asked, limits.seconds, httpx.TimeoutException)
    try:
        with wait as seconds:
            outgoing = client.build_request(method, url, content=body, headers=headers, timeout=seconds)
            response = client.send(outgoing, auth=auth, stream=True)
        with closing(response):
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > limits.size:
                    raise httpx.ReadError(too_large)
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            return Reply(url, response.status_code, response.headers, bytes(data))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
        is_untrusted = "CERTIFICATE" in str(error)
        cause = (
            say("its certificate is not trusted", "其证书不受信任")
            if is_untrusted
            else say("no connection", "连接失败")
        )
        raise ServiceError(
            say(f"{url.host} could not be reached: {cause}.", f"无法访问 {url.host}：{cause}。")
        ) from None
    except httpx.HTTPError as error:
        cause = too_large if str(error) == too_large else type(error).__name__
        if if_lost:
            text = say(f"{url.host} did not confirm the change ({cause}). ", f"{url.host} 没有确认此更改（{cause}）。")
            raise OutcomeUnknown(text + if_lost) from None
        text = say(f"{url.host} gave no usable answer ({cause}).", f"{url.host} 没有给出可用的答复（{cause}）。")
        raise ServiceError(text) from None
    finally:
        _private.reset(token)


@cache
def _client(loopback: bool) -> httpx.Client:
    # A proxy would carry a loopback password off this machine, and a cookie one account's session to another.
    return httpx.Client(trust_env=not loopback, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])))
