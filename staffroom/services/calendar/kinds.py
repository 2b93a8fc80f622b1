"""Which back end serves an account's calendars.

Each is imported only for users who need it: httpx doubles the time that a command takes to start.
"""

import re
from collections.abc import Sequence

from staffroom.accounts import Account
from staffroom.errors import ServiceError
from staffroom.services.calendar.source import Source


def calendars_of(account: Account) -> tuple[Sequence[Source], list[str]]:
    """Of an account that has a server, the one for new events first. Then the names of those that are not read."""
    if account.fault:
        raise ServiceError(account.fault)
    if account.kind == "standard":
        from staffroom.services.calendar import caldav

        return caldav.calendars(account), []
    if account.kind == "google":
        from staffroom.services.calendar.google import source as google

        return google.calendars(account)
    if account.kind == "microsoft":
        from staffroom.services.calendar.outlook import source

        return source.calendars(account)
    raise ServiceError(f"The calendars of a {account.kind} account cannot be read.")


def subscriptions_of(account: Account) -> list[Source]:
    if not (addresses := account.ics_urls.strip().strip(",")):
        return []
    from staffroom.services.calendar.subscription import Subscription

    parts = re.split(r",?\s+|,(?=\w+://)", addresses)
    return [Subscription(account, text, number) for number, text in enumerate(parts, 1)]
