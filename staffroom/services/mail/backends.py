"""Where each kind of account keeps its mail, and how it posts one. Nothing else asks for an account's kind."""

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from staffroom.accounts import Account
from staffroom.services.mail import smtp
from staffroom.services.mail.account import address_of, is_on_server
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.servers import server
from staffroom.services.mail.store import Store


def open_store(account: Account) -> AbstractContextManager[Store]:
    if not is_on_server(account):
        return nullcontext(Maildir())
    from staffroom.services.mail import imap

    return imap.connect(server(account, "imap"))


def store_name(account: Account) -> str:
    """Tells this account's files from another's. It stays when the account is renamed."""
    if not is_on_server(account):
        return "maildir"
    own = address_of(account)
    user = (own.key if own else "") if account.kind == "microsoft" else server(account, "imap").user
    return hashlib.sha256(f"{user}@{store_title(account)}".encode()).hexdigest()[:16]


def store_title(account: Account) -> str:
    return "Microsoft Graph" if account.kind == "microsoft" else str(server(account, "imap"))


def deliver(account: Account, sender: str, addresses: Sequence[str], raw: bytes) -> dict[str, str]:
    """`raw` has no Bcc header. Returns the server's reason for each address that it refused."""
    return smtp.deliver(server(account, "smtp"), sender, addresses, raw)


def files_sent_mail(account: Account) -> bool:
    """Whether its server always puts a copy in Sent."""
    if account.kind != "standard":
        return is_on_server(account)
    provider = server(account, "smtp").provider
    return bool(account.imap_url and provider and provider.files_sent_mail)
