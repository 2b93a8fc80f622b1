"""Deleting this machine's copies of an account's mail and events."""

from contextlib import suppress

from staffroom.accounts import Account, accounts, saved, store
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar import index
from staffroom.services.calendar.google import mirror
from staffroom.services.mail.backends import store_name
from staffroom.services.mail.filings import Filings


def of_mail(record: store.Record) -> list[str]:
    """Its index and undo records, unless an account still reads that mailbox. Returns what to say if they stay."""
    if not record.about.get("mail"):
        return []
    try:
        name = store_name(saved.account_in(record))
        if not any(_reads(each, name) for each in accounts().listed):
            for path in accounts().folder("mail-index").glob(f"{name}.*"):
                path.unlink(missing_ok=True)
            Filings(name).forget_all()
    except ServiceError, OSError:
        folders = " ".join(str(accounts().home() / each) for each in ("mail-index", "mail-undo"))
        return [say(f"A copy of its mail may be left in: {folders}", f"这些位置可能仍留有它的邮件副本：{folders}")]
    return []


def of_events(id: str) -> list[str]:
    if id == store.MODEL:
        return []
    try:
        if calendars := index.forget(id):
            mirror.forget(calendars)
    except ServiceError as error:
        return [say(f"A copy of its events may be left: {error}", f"可能仍留有它的日程副本：{error}")]
    return []


def _reads(account: Account, name: str) -> bool:
    with suppress(ServiceError):
        return store_name(account) == name
    return False
