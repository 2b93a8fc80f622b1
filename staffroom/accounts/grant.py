"""What a sign-in at Google or Microsoft yields, and how one fails."""

from dataclasses import dataclass, field
from typing import Protocol

TIMEOUT = 30


@dataclass(frozen=True)
class Client:
    """The app that the user has registered with the vendor."""

    id: str
    secret: str = field(default="", repr=False)
    tenant: str = "common"


@dataclass(frozen=True)
class Grant:
    access_token: str = field(repr=False)
    expires: float
    renewal: str = field(repr=False)
    """Google's refresh token, or MSAL's cache, which holds Microsoft's."""


@dataclass(frozen=True)
class SignedIn:
    address: str
    grant: Grant
    mail: bool
    calendar: bool


class Attempt(Protocol):
    """A sign-in that waits for the user's browser."""

    url: str
    state: str

    def finish(self, answer: dict[str, str]) -> SignedIn: ...


class Refused(Exception):
    """The vendor said no. `code` is OAuth's, such as `invalid_grant`."""

    def __init__(self, code: str, description: str = "") -> None:
        super().__init__(f"{code}: {description}" if description else code)
        self.code = code


class Unreachable(Exception):
    """The text is only the kind of fault: a library's own can repeat a token."""
