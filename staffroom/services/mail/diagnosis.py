"""Tries the mail accounts without sending or changing anything."""

from staffroom.accounts import Account
from staffroom.errors import ServiceError
from staffroom.services.mail import account, backends, smtp
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.servers import server


def diagnose(only: Account | None = None) -> str:
    findings, failed = [], False
    tried = [only] if only else account.with_mail()
    for each in tried:
        findings += [f"{each.name}:"] * (len(tried) > 1)
        for check in (_reading, _sending):
            try:
                findings.append(check(each))
            except ServiceError as error:
                findings.append(str(error))
                failed = True
    if failed:
        raise ServiceError(" ".join(findings))
    return " ".join(findings)


def _reading(tried: Account) -> str:
    with Mailbox(tried) as box:
        inbox = next(iter(box.store.folders()))
        count = len(box.store.listing(inbox, {}, False))
    where = "IMAP " * bool(tried.imap_url) + backends.store_title(tried) if account.is_on_server(tried) else ""
    return f"{where or 'Local Maildir'}: {count} in the inbox."


def _sending(tried: Account) -> str:
    if not tried.smtp_url:
        if account.sends(tried):
            return "Mail is sent the same way."
        return f"{account.named(tried, 'STAFFROOM_SMTP_URL')} is unset, so mail is drafted but not sent."
    account.sender(tried)
    with smtp.connect(outgoing := server(tried, "smtp")) as client:
        return f"SMTP {outgoing}: {'logged in' if smtp.logs_in(outgoing, client) else 'reached, with no log-in'}."
