"""Addresses and redirects of CalDAV servers and subscriptions."""

from collections.abc import Mapping

import httpx

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar.ical import MAX_BYTES
from staffroom.services.exchange import Limits, Reply, exchange, is_loopback


def setting(account: Account, name: str, english: str, chinese: str) -> str:
    """What an error tells the user to mend."""
    in_words = say(f"the {english} of the account {account.name}", f"账户 {account.name} 的{chinese}")
    return name if account.from_settings else in_words


def address(text: str, setting: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        url = url.copy_with(scheme="https") if url.scheme in ("webcal", "webcals") else url
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL, ValueError:
        pass
    raise ServiceError(
        say(
            f"Check {setting}: it needs an address that starts with https://, with any / # or ? in a password escaped.",
            f"请检查{setting}：地址要以 https:// 开头，密码中的 / # ? 需要转义。",
        )
    )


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
    limits = Limits(accounts().number("STAFFROOM_CALENDAR_TIMEOUT", 30), MAX_BYTES)
    if_lost = say("Check the calendar.", "请查看日历。") if method in ("PUT", "DELETE") else ""
    for _ in range(6):
        if (auth or url.userinfo) and url.scheme != "https" and not is_loopback(url):
            raise ServiceError(f"The password for {url.host} would be sent in clear. Use an https:// address.")
        reply = exchange(method, url, auth, body, headers, limits, if_lost)
        if reply.status not in (301, 302, 303, 307, 308) or (reply.status == 303 and if_lost):
            return reply
        url = follow(url, reply.headers.get("Location", ""))
    raise ServiceError(f"{url.host} redirects without end.")
