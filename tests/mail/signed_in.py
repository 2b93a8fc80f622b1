"""The account in the settings as if it were at Gmail or Outlook: it has a sign-in and no password."""

from dataclasses import dataclass, field

from staffroom.accounts import Account
from staffroom.settings import Settings
from tests.servers.imap import PASSWORD


@dataclass
class Tokens:
    """A refusal moves on to the next, while there is one."""

    left: list = field(default_factory=lambda: [PASSWORD])
    renewals: int = 0

    def token(self, *, refused=False):
        if refused:
            self.renewals += 1
            self.left = self.left[1:] or self.left
        return self.left[0]


@dataclass(frozen=True)
class AtGmail(Settings):
    tokens: Tokens = field(default_factory=Tokens)

    @property
    def listed(self):
        address, imap, smtp = (self.text(f"STAFFROOM_{name}") for name in ("EMAIL", "IMAP_URL", "SMTP_URL"))
        return (Account("gmail", "google", address, imap_url=imap, smtp_url=smtp, sign_in=self.tokens),)


@dataclass(frozen=True)
class AtOutlook(Settings):
    graph: object = None

    @property
    def listed(self):
        return (Account("outlook", **self.graph.account | {"address": self.text("STAFFROOM_EMAIL")}),)


def sent_copy(envelope):
    """Gmail files one itself, with the recipients that no header names as Bcc."""
    unnamed = ", ".join(each for each in envelope.rcpt_tos if each.encode() not in envelope.content)
    return f"Bcc: {unnamed}\r\n".encode() * bool(unnamed) + envelope.content
