"""Tries the mail settings without sending or changing anything."""

from staffroom.errors import ServiceError
from staffroom.services.mail import account, smtp
from staffroom.services.mail.mailbox import open_mailbox


def diagnose() -> str:
    findings, failed = [], False
    for check in (_reading, _sending):
        try:
            findings.append(check())
        except ServiceError as error:
            findings.append(str(error))
            failed = True
    if failed:
        raise ServiceError(" ".join(findings))
    return " ".join(findings)


def _reading() -> str:
    with open_mailbox() as box:
        inbox = next(iter(box.store.folders()))
        count = len(box.store.listing(inbox, {}, False))
    server = account.server("imap")
    return f"{f'IMAP {server}' if server else 'Local Maildir'}: {count} in the inbox."


def _sending() -> str:
    if not account.server("smtp"):
        return "STAFFROOM_SMTP_URL is unset, so mail is drafted but not sent."
    server, _ = account.sending()
    with smtp.connect(server) as client:
        return f"SMTP {server}: {'logged in' if smtp.logs_in(server, client) else 'reached, with no log-in'}."
