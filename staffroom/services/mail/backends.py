"""Where each kind of account keeps its mail, and how it posts one. Nothing else asks for an account's kind."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from staffroom.accounts import Account, accounts
from staffroom.errors import ServiceError
from staffroom.services.mail import smtp
from staffroom.services.mail.account import address_of, is_on_server
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.servers import server
from staffroom.services.mail.store import Store


def open_store(account: Account) -> AbstractContextManager[Store]:
    if not is_on_server(account):
        return nullcontext(Maildir())
    if account.kind == "microsoft":
        from staffroom.services.mail.outlook.store import Outlook

        return nullcontext(Outlook(account, accounts().folder("mail-index") / f"{store_name(account)}.listings"))
    from staffroom.services.mail import imap

    return imap.connect(server(account, "imap"))


def store_name(account: Account) -> str:
    """Tells this account's files from another's. It stays when the account is renamed."""
    if not is_on_server(account):
        return "maildir"
    own = address_of(account)
    user = (own.key if own else "") if account.kind == "microsoft" else server(account, "imap").user
    return hashlib.sha256(f"{user}@{store_title(account)}".encode()).hexdigest()[:16]


def one_for_each_store(listed: Sequence[Account]) -> list[Account]:
    """Accounts that only send share the Maildir, and one mailbox may have been connected twice."""
    if len(listed) == 1:
        return list(listed)
    found: dict[object, Account] = {}
    for each in listed:
        try:
            found.setdefault(store_name(each), each)
        except ServiceError:
            # It is named when it is opened.
            found[each] = each
    return list(found.values())


def store_title(account: Account) -> str:
    return "Microsoft Graph" if account.kind == "microsoft" else str(server(account, "imap"))


def check_size(account: Account, write: Callable[[], bytes]) -> None:
    """Refuse a mail that the account is known not to take."""
    if account.kind == "microsoft":
        from staffroom.services.mail.outlook import posting

        posting.check_size(write())


def deliver(account: Account, sender: str, addresses: Sequence[str], raw: bytes, bcc: bytes = b"") -> dict[str, str]:
    """`raw` lacks the header `bcc`. Returns the server's reason for each address that it refused."""
    if account.kind == "microsoft":
        from staffroom.services.mail.outlook import posting

        posting.send(account, bcc + raw)
        return {}
    return smtp.deliver(server(account, "smtp"), sender, addresses, raw)


def files_sent_mail(account: Account) -> bool:
    """Whether its server always puts a copy in Sent."""
    if account.kind != "standard":
        return is_on_server(account)
    provider = server(account, "smtp").provider
    return bool(account.imap_url and provider and provider.files_sent_mail)
