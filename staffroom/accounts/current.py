"""Whose accounts the running code uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from staffroom import settings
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


def accounts() -> Accounts:
    """Those that were handed to this run, or else the ones that this process is set up with."""
    return _handed.get() or Accounts(settings.PROCESS.values, _from_settings())


@contextmanager
def handed(value: Accounts) -> Iterator[None]:
    token = _handed.set(value)
    try:
        yield
    finally:
        _handed.reset(token)


def _from_settings() -> tuple[Account, ...]:
    given = {field: settings.text(name) for field, name in _SETTINGS.items()}
    if not any(given.values()):
        return ()
    aliases = tuple(filter(None, map(str.strip, settings.text("STAFFROOM_ALIASES").split(","))))
    name = settings.text("STAFFROOM_ACCOUNT_NAME", "main")
    return (Account(name, "standard", aliases=aliases, sign_in=None, from_settings=True, **given),)
