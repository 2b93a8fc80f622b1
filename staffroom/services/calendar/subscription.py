"""A read-only `.ics` address."""

import os
import time
from collections.abc import Iterator, Sequence

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar import web
from staffroom.services.calendar.ical import digest
from staffroom.services.calendar.source import Document, read_only


class Subscription:
    writable = False
    schedules = False
    addresses: frozenset[str] = frozenset()

    def __init__(self, account: Account, text: str, number: int) -> None:
        self.account, self._setting = account, web.setting(account, "STAFFROOM_ICS_URLS", "subscriptions", "订阅")
        self._url = web.address(text, self._setting)
        self._data = b""
        self.key = digest(text)
        self.name = f"subscription {number} ({self._url.host})"
        # A feed can only be fetched whole, so one process does that at most once a minute.
        self.tag = f"{os.getpid()} {time.time() // 60}"

    def versions(self) -> dict[str, str]:
        reply = web.request("GET", self._url, None)
        if reply.status != 200:
            raise ServiceError(
                say(
                    f"it answered {reply.status}. Check its address in {self._setting}.",
                    f"服务器返回 {reply.status}。请检查{self._setting}地址。",
                )
            )
        self._data = reply.body
        return {"": digest(self._data)}

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        return (Document(address, digest(self._data), self._data) for address in addresses)

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        raise read_only(self.name)
