"""A work account with a password and a home account that signs in as Gmail does, both on Dovecot."""

import os
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from uuid import uuid4

from staffroom.accounts import Account, Accounts, handed
from tests.mail.accounts import ImapAccount
from tests.mail.signed_in import Tokens
from tests.servers.imap import PASSWORD, relay
from tests.servers.smtp import smtp_server

WORK, SALES, HOME = "me@work.example", "sales@work.example", "me@home.example"


def using(*listed):
    return handed(Accounts(os.environ, listed))


@contextmanager
def two_accounts(port):
    """Each has `account`, `smtp` and the methods of `ImapAccount`. New log-in names give empty mailboxes."""
    with ExitStack() as stack:
        work, home = (ImapAccount(port, stack.enter_context(relay(port)), uuid4().hex) for _ in range(2))
        work.smtp, home.smtp = stack.enter_context(smtp_server()), stack.enter_context(smtp_server(token=PASSWORD))
        servers = [{"imap_url": e.relay.url, "smtp_url": e.smtp.url, "mail_user": e.user} for e in (work, home)]
        work.account = Account("work", "standard", f"Sam <{WORK}>", (SALES,), mail_password=PASSWORD, **servers[0])
        home.account = Account("home", "google", HOME, sign_in=Tokens(), **servers[1])
        stack.enter_context(using(work.account, home.account))
        yield SimpleNamespace(work=work, home=home)


def cut_off(account, is_down=True):
    account.relay.hang_up_on = ("CAPABILITY", "LOGIN", "AUTHENTICATE") * is_down
