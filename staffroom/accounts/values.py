"""What an account is."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from staffroom.settings import Settings


class SignIn(Protocol):
    """A sign-in at Google or Microsoft."""

    def token(self, *, refused: bool = False) -> str:
        """An access token, renewed if it has expired or was `refused`. A ServiceError says how to sign in again."""


@dataclass(frozen=True)
class Account:
    name: str
    """What the user calls it, such as "work". Cards and errors show it."""
    kind: Literal["standard", "google", "microsoft"] = "standard"
    address: str = ""
    """As in a From header, with or without a name."""
    aliases: tuple[str, ...] = ()
    imap_url: str = field(default="", repr=False)
    smtp_url: str = field(default="", repr=False)
    mail_user: str = ""
    mail_password: str = field(default="", repr=False)
    caldav_url: str = field(default="", repr=False)
    caldav_user: str = ""
    caldav_password: str = field(default="", repr=False)
    ics_urls: str = field(default="", repr=False)
    sign_in: SignIn | None = field(default=None, repr=False, compare=False)
    api_url: str = ""
    """The base of Google Calendar's API or of Microsoft Graph, where it is not the vendor's own."""
    from_settings: bool = False
    """The environment or `.env` describes it, so an error names the setting to mend."""
    id: str = ""
    """Of its saved record, if it has one. It stays when the account is renamed or connected again."""
    revision: str = ""
    """Changes whenever the user connects the account again, so that what had given up on it tries once more."""
    fault: str = ""
    """Why its servers and password are unknown. Whatever would reach one of them says this instead."""


@dataclass(frozen=True)
class Accounts(Settings):
    listed: tuple[Account, ...] = ()
    """The first is the default for new mail and new events."""
