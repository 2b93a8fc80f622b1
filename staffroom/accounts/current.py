"""Whose accounts the running code uses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

from staffroom import settings
from staffroom.accounts import saved
from staffroom.accounts.values import Account, Accounts

_SETTINGS = {
    "address": "STAFFROOM_EMAIL",
    "imap_url": "STAFFROOM_IMAP_URL",
    "smtp_url": "STAFFROOM_SMTP_URL",
    "mail_user": "STAFFROOM_MAIL_USER",
    "mail_password": "STAFFROOM_MAIL_PASSWORD",
    "caldav_url": "STAFFROOM_CALDAV_URL",
    "caldav_user": "STAFFROOM_CALDAV_USER",
    "caldav_password": "STAFFROOM_CALDAV_PASSWORD",
    "ics_urls": "STAFFROOM_ICS_URLS",
}

_handed: ContextVar[Accounts | None] = ContextVar("accounts", default=None)


class _OfProcess(Accounts):
    """Most callers want only an option or a folder, so the store is not read until the accounts are asked for."""

    def __init__(self, values: Mapping[str, str], **replaced: tuple[Account, ...]) -> None:
        vars(self).update(values=values, **replaced)

    @cached_property
    def listed(self) -> tuple[Account, ...]:
        return saved.after(from_settings())


def accounts() -> Accounts:
    """Those that were handed to this run, or else the ones that this process is set up with."""
    return _handed.get() or _OfProcess(settings.PROCESS.values)


@contextmanager
def handed(value: Accounts) -> Iterator[None]:
    with _handed.set(value):
        yield


def from_settings() -> Account | None:
    given = {field: settings.text(name) for field, name in _SETTINGS.items()}
    if not any(given.values()):
        return None
    aliases = tuple(filter(None, map(str.strip, settings.text("STAFFROOM_ALIASES").split(","))))
    name = settings.text("STAFFROOM_ACCOUNT_NAME", "main")
    return Account(name, "standard", aliases=aliases, sign_in=None, from_settings=True, **given)
