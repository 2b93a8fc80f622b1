"""HTTP for addresses that are secrets or come with one. Errors name the host and nothing more."""

import ipaddress
import logging
import time
from collections.abc import Mapping
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import httpx

from staffroom.accounts import accounts
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services.calendar.ical import MAX_BYTES, TOO_LARGE

# httpx logs the whole address of every request.
_private = ContextVar("private_request", default=False)
logging.getLogger("httpx").addFilter(lambda _: not _private.get())


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes


def address(text: str, setting: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        url = url.copy_with(scheme="https") if url.scheme in ("webcal", "webcals") else url
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise ServiceError(
        f"{setting} needs an address that starts with https://, with any / # or ? in a password escaped."
    )


def is_loopback(url: httpx.URL) -> bool:
    try:
        return url.host == "localhost" or ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return False


def follow(base: httpx.URL, link: str) -> httpx.URL:
    """A server may send us on to another host, as iCloud does, but never to an unencrypted one."""
    try:
        url = base.join(link)
    except httpx.InvalidURL:
        raise ServiceError(f"{base.host} pointed to an address that is not valid.") from None
    if url.scheme != "https" and (url.scheme, url.netloc) != (base.scheme, base.netloc):
        raise ServiceError(f"{base.host} pointed to an address without https, which was not followed.")
    return url


def request(
    method: str, url: httpx.URL, auth: httpx.Auth | None, body: bytes = b"", headers: Mapping[str, str] | None = None
) -> Reply:
    for _ in range(6):
        if (auth or url.userinfo) and url.scheme != "https" and not is_loopback(url):
            raise ServiceError(f"The password for {url.host} would be sent in clear. Use an https:// address.")
        reply = _exchange(method, url, auth, body, headers)
        if reply.status not in (301, 302, 303, 307, 308) or (reply.status == 303 and method in ("PUT", "DELETE")):
            return reply
        url = follow(url, reply.headers.get("Location", ""))
    raise ServiceError(f"{url.host} redirects without end.")


def _exchange(
    method: str, url: httpx.URL, auth: httpx.Auth | None, body: bytes, headers: Mapping[str, str] | None
) -> Reply:
    limit = accounts().number("STAFFROOM_CALENDAR_TIMEOUT", 30)
    client, deadline, token = _client(is_loopback(url)), time.monotonic() + limit, _private.set(True)
    try:
        outgoing = client.build_request(method, url, content=body, headers=headers, timeout=limit)
        with closing(client.send(outgoing, auth=auth, stream=True)) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    raise httpx.ReadError(TOO_LARGE)
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            return Reply(url, response.status_code, response.headers, bytes(data))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no connection"
        raise ServiceError(f"{url.host} could not be reached: {cause}.") from None
    except httpx.HTTPError as error:
        cause = TOO_LARGE if str(error) == TOO_LARGE else type(error).__name__
        if method in ("PUT", "DELETE"):
            raise OutcomeUnknown(f"{url.host} did not confirm the change ({cause}). Check the calendar.") from None
        raise ServiceError(f"{url.host} gave no usable answer ({cause}).") from None
    finally:
        _private.reset(token)


@cache
def _client(loopback: bool) -> httpx.Client:
    # A proxy would carry a loopback password off this machine.
    return httpx.Client(trust_env=not loopback)
