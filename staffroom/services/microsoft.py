"""What Outlook's mail and calendar share of Microsoft Graph."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from staffroom.desk import say
from staffroom.services.exchange import Reply
from staffroom.services.vendor_api import Json, Refused, VendorApi, understood

AT_ONCE = 4
readable = partial(understood, "Microsoft")


class Graph(VendorApi):
    def request(self, method: str, path: str, **options: Any) -> Reply:
        try:
            return super().request(method, path, **options)
        except Refused as error:
            if error.status != 403 or error.reason not in ("ErrorAccessDenied", "Authorization_RequestDenied"):
                raise
            advice = say(
                " At work or school, an administrator must consent to Mail.ReadWrite, Mail.Send and "
                "Calendars.ReadWrite for your app. Then sign in again with `staffroom connect`.",
                "工作或学校账号需要管理员为你的应用同意 Mail.ReadWrite、Mail.Send 和 Calendars.ReadWrite 权限，"
                "然后用 `staffroom connect` 重新登录。",
            )
            raise Refused(f"{error}{advice}", error.status, error.reason) from None

    def find(self, path: str, params: Mapping[str, Any] | None = None, **options: Any) -> Json | None:
        with unless_gone():
            return self.json("GET", path, params=params, **options)
        return None

    def every(self, path: str, params: Mapping[str, Any]) -> list[Json]:
        with readable():
            return [item for page in self.pages(path, params) for item in page["value"]]


@contextmanager
def unless_gone(reason: str = "") -> Iterator[None]:
    """`reason` tells what may be gone, where a request names several things."""
    try:
        yield
    except Refused as error:
        # A user without a mailbox gets 404 too, for everything.
        if error.status != 404 or error.reason.startswith("Mailbox") or not error.reason.startswith(reason):
            raise


def side_by_side[Given, Made](work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        return [each.result() for each in [pool.submit(copy_context().run, work, item) for item in items]]
    finally:
        pool.shutdown(cancel_futures=True)
