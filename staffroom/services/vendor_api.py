"""The JSON APIs of Google and Microsoft: the token, rate limits, pages, and what a lost reply means."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services.exchange import Limits, Reply, exchange, is_loopback

Json = dict[str, Any]
LONGEST_WAIT = 20
"""In seconds, for all the tries of one request together."""
_TRIES = 4
_MOST_BYTES = 160_000_000
_VENDORS = {
    "google": ("Google", "https://www.googleapis.com/calendar/v3", 8),
    "microsoft": ("Microsoft", "https://graph.microsoft.com/v1.0", 4),
}
"""Its name, its base, and how many requests one account may have open."""
_RATE_LIMITS = ("rateLimitExceeded", "userRateLimitExceeded")


class Refused(ServiceError):
    """The vendor answered with an error, and changed nothing."""

    def __init__(self, text: str, status: int, reason: str) -> None:
        super().__init__(text)
        self.status, self.reason = status, reason


class VendorApi:
    def __init__(self, account: Account, headers: Mapping[str, str] | None = None, timeout: float = 0) -> None:
        """`headers` go with every request. `timeout` is by default the calendar's."""
        self.vendor, base, at_once = _VENDORS[account.kind]
        self._account, self._headers = account, dict(headers or {})
        self._base = self._parse((account.api_url or base).rstrip("/") + "/")
        self._turn = _turns(str(self._base), account.address, at_once)
        self._limits = Limits(timeout or accounts().number("STAFFROOM_CALENDAR_TIMEOUT", 30), _MOST_BYTES)
        if self._base.scheme != "https" and not is_loopback(self._base):
            raise ServiceError(f"The sign-in for {self._base.host} would be sent in clear. Use an https:// address.")

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Json | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        only_reads: bool = False,
    ) -> Reply:
        """`path` is under the base, or is a whole link that the vendor gave. `only_reads` is for a POST that asks.

        Raises Refused for an error status, and OutcomeUnknown if a write may or may not have happened.
        """
        url, writes = self._url(path, params), method != "GET" and not only_reads
        sent = {**({"Content-Type": "application/json"} if isinstance(body, dict) else {}), **self._headers}
        data = json.dumps(body).encode() if isinstance(body, dict) else body or b""
        if_lost = say("Check whether it was made.", "请查看是否已生效。") if writes else ""
        token, renewed, waited = self._token(refused=False), False, 0.0
        for tried in range(1, _TRIES + 1):
            signed = {**sent, **(headers or {}), "Authorization": f"Bearer {token}"}
            with self._turn:
                reply = exchange(method, url, None, data, signed, self._limits, if_lost)
            if reply.status == 401 and not renewed:
                token, renewed = self._token(refused=True), True
            elif (wait := _wait(reply, writes, tried)) is not None and tried < _TRIES and waited + wait <= LONGEST_WAIT:
                waited += wait
                time.sleep(wait)
            else:
                break
        if 200 <= reply.status < 300:
            return reply
        if writes and reply.status not in range(400, 500) and _wait(reply, writes, 1) is None:
            text = say(f"answered {reply.status} to the change. ", f"对此更改返回 {reply.status}。")
            raise OutcomeUnknown(f"{self.vendor} {text}{if_lost}")
        raise self._refusal(reply, token)

    def json(self, method: str, path: str, **options: Any) -> Json:
        """Like `request`, and gives the reply's object. That of a reply with no body is empty."""
        reply = self.request(method, path, **options)
        with suppress(ValueError):
            if isinstance(value := json.loads(reply.body or ("" if method == "GET" else "{}")), dict):
                return value
        kind = ServiceError if method == "GET" or options.get("only_reads") else OutcomeUnknown
        raise kind(_unreadable(self.vendor))

    def pages(
        self, path: str, params: Mapping[str, Any] | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[Json]:
        """Every page, empty ones too. The last holds the sync token or delta link, if there is one."""
        seen = set()
        while True:
            yield (page := self.json("GET", path, params=params, headers=headers))
            if following := page.get("@odata.nextLink"):
                path, params = following, None
            elif following := page.get("nextPageToken"):
                params = {**(params or {}), "pageToken": following}
            else:
                return
            if following in seen:
                raise ServiceError(f"{self.vendor} gives the same page again and again.")
            seen.add(following)

    def _token(self, *, refused: bool) -> str:
        if not self._account.sign_in:
            raise ServiceError(self._sign_in_again())
        return self._account.sign_in.token(refused=refused)

    def _sign_in_again(self) -> str:
        name = self._account.name
        return say(
            f"{self.vendor} does not accept the sign-in of {name}. Sign in again with `staffroom connect`.",
            f"{self.vendor} 不接受 {name} 的登录。请用 `staffroom connect` 重新登录。",
        )

    def _parse(self, link: str) -> httpx.URL:
        try:
            return httpx.URL(link)
        except httpx.InvalidURL:
            raise ServiceError(f"An address of {self.vendor}'s API is not valid.") from None

    def _url(self, path: str, params: Mapping[str, Any] | None) -> httpx.URL:
        is_link = path.lower().startswith(("http://", "https://"))
        url = self._parse(path if is_link else f"{self._base}{path.lstrip('/')}")
        if (url.scheme, url.netloc) != (self._base.scheme, self._base.netloc):
            raise ServiceError(f"{self.vendor} pointed to another host, {url.host}, which was not followed.")
        return url.copy_merge_params(params) if params else url

    def _refusal(self, reply: Reply, token: str) -> Refused:
        reason, message = (" ".join(each.replace(token, "").split())[:200] for each in _error(reply))
        if reply.status == 401:
            text = self._sign_in_again()
        elif _wait(reply, False, 1) is not None:
            text = say(
                f"{self.vendor} is busy or limits requests ({reply.status}). Try again later.",
                f"{self.vendor} 繁忙或限制了请求（{reply.status}），请稍后再试。",
            )
        else:
            status = f"{reply.status} {reason}".strip()
            text = say(f"{self.vendor} answered {status}. {message}", f"{self.vendor} 返回 {status}。{message}").strip()
        return Refused(text, reply.status, reason)


@contextmanager
def understood(vendor: str) -> Iterator[None]:
    """For code that takes a reply to be as the vendor's reference describes it."""
    try:
        yield
    except LookupError, TypeError, ValueError, AttributeError:
        raise ServiceError(_unreadable(vendor)) from None


def _unreadable(vendor: str) -> str:
    return say(f"{vendor} gave an answer that cannot be read.", f"无法读取 {vendor} 的答复。")


def segment(id: str) -> str:
    """An id as one part of a path."""
    return quote(id, safe="") if id.strip(".") else id.replace(".", "%2E")


def _error(reply: Reply) -> tuple[str, str]:
    """Google's `reason` or Microsoft's `code`, and the message."""
    try:
        error = json.loads(reply.body)["error"]
        return str((error.get("errors") or [{}])[0].get("reason") or error["code"]), str(error.get("message", ""))
    except ValueError, LookupError, TypeError, AttributeError:
        return "", ""


def _wait(reply: Reply, writes: bool, tried: int) -> float | None:
    """How long to wait before the same request may be sent again. None if it may not."""
    asked = reply.headers.get("Retry-After", "")
    limited = reply.status == 429 or (reply.status == 403 and _error(reply)[0] in _RATE_LIMITS)
    # A bare 503 may come from a gateway, after the write was made.
    if limited or (reply.status == 503 and (asked or not writes)):
        return float(asked) if asked.isdecimal() else 2**tried / 4
    return None


@cache
def _turns(base: str, address: str, at_once: int) -> threading.Semaphore:
    return threading.Semaphore(at_once)
