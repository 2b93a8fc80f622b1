"""Stored records as accounts."""

from dataclasses import replace
from email.utils import parseaddr
from typing import Any

from staffroom import settings
from staffroom.accounts import store
from staffroom.accounts.providers import GMAIL
from staffroom.accounts.sign_in import SavedSignIn
from staffroom.accounts.values import Account, SignIn
from staffroom.errors import ServiceError


def records() -> list[store.Record]:
    return [record for record in store.saved().values() if record.id != store.MODEL]


def after(first: Account | None) -> tuple[Account, ...]:
    """The account that the settings describe, and then the saved ones. No mailbox is listed twice."""
    listed = []
    for record in records():
        account = account_in(record)
        if overrides(first, record):
            account = replace(account, imap_url="", smtp_url="")
            if account.kind != "google" and not account.caldav_url:
                continue
        listed.append(account)
    return (first, *listed) if first and not gives_way(first) else tuple(listed)


def overrides(first: Account | None, record: store.Record) -> bool:
    return bool(first and first.imap_url and _is_same(first, record))


def gives_way(first: Account) -> bool:
    """The settings name only an address, whose servers were connected later."""
    servers = first.imap_url or first.smtp_url or first.caldav_url or first.ics_urls
    return not servers and any(_is_same(first, record) for record in records())


def account_in(record: store.Record) -> Account:
    """A sign-in is not decrypted until a token is wanted."""
    about = record.about
    try:
        secrets = record.secrets if about["kind"] == "standard" else {}
    except ServiceError as locked:
        # It keeps its place, so that it is named as failing and no other account acts for it.
        has = {"imap_url": about["mail"], "smtp_url": about["mail"], "caldav_url": about["calendar"]}
        secrets = {name: "unknown://" for name in has if has[name]} | {"fault": str(locked)}
    return account_of(record.id, about, secrets, SavedSignIn(record.id, about["name"]))


def account_of(id: str, about: dict[str, Any], secrets: dict[str, Any], sign_in: SignIn | None) -> Account:
    kind, aliases = about["kind"], tuple(about["aliases"])
    account = Account(about["name"], kind, about["address"], aliases, id=id, revision=about["revision"])
    if kind == "standard":
        return replace(account, **secrets)
    # Where a token is sent is never stored, so that no route can choose it.
    if kind == "microsoft":
        return replace(account, sign_in=sign_in, api_url=settings.text("STAFFROOM_GRAPH_URL"))
    return replace(
        account,
        # Without its calendar, a Google account is a mailbox that logs in with a token.
        kind="google" if about["calendar"] else "standard",
        imap_url=settings.text("STAFFROOM_GMAIL_IMAP_URL", GMAIL.imap_url) if about["mail"] else "",
        smtp_url=settings.text("STAFFROOM_GMAIL_SMTP_URL", GMAIL.smtp_url) if about["mail"] else "",
        sign_in=sign_in,
        api_url=settings.text("STAFFROOM_GOOGLE_CALENDAR_URL"),
    )


def _is_same(first: Account, record: store.Record) -> bool:
    return bool(record.about["mail"]) and parseaddr(first.address)[1].lower() == record.about["mailbox"]
