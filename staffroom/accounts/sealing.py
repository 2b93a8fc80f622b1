"""Encrypts stored secrets. Their key is in the system keyring, or else in a file that only the user can read.

The keyring holds one short key and not each secret: Windows takes 2,560 bytes, which a Microsoft sign-in exceeds, and
secrets in the database change in one transaction with their account.
"""

import base64
import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Any, Literal

from staffroom import settings

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KeyPlace = Literal["keyring", "file", "setting"]
_ENTRY = ("staffroom", "key for stored accounts")

_LOCKED_SECONDS = 60

_from_keyring: dict[str, str] = {}
_asked_at: dict[str, float] = {}


class Locked(Exception):
    """The key is missing, or is not the one that sealed this."""


@dataclass(frozen=True)
class Sealed:
    key_place: KeyPlace
    salt: str
    text: str = field(repr=False)


def seal(secrets: dict[str, Any]) -> Sealed:
    """Call it inside the store's transaction, so that two first writers cannot each make a key."""
    place: KeyPlace
    if key := _in_setting():
        place = "setting"
    elif key := _in_keyring(create=True):
        place = "keyring"
    else:
        place, key = "file", _in_file(create=True)
    salt = token_urlsafe(16) if place == "setting" else ""
    return Sealed(place, salt, _cipher(key, salt).encrypt(json.dumps(secrets).encode()).decode())


def unseal(sealed: Sealed) -> dict[str, Any]:
    from cryptography.fernet import InvalidToken

    try:
        key = {"setting": _in_setting, "keyring": _in_keyring, "file": _in_file}[sealed.key_place]()
        return dict(json.loads(_cipher(key, sealed.salt).decrypt(sealed.text)))
    except InvalidToken, OSError:
        raise Locked from None


@lru_cache(64)
def _cipher(key: str, salt: str) -> Fernet:
    """Only a key that a person chose has a salt, and needs a slow hash."""
    from cryptography.fernet import Fernet

    given = key.encode()
    digest = hashlib.scrypt(given, salt=salt.encode(), n=2**14, r=8, p=1) if salt else hashlib.sha256(given).digest()
    return Fernet(base64.urlsafe_b64encode(digest[:32]))


def _in_setting() -> str:
    """Machines that share a database share no keyring, but they do have the same token."""
    return settings.text("STAFFROOM_SECRET_KEY", settings.text("STAFFROOM_TOKEN") if settings.database_url() else "")


def _in_keyring(create: bool = False) -> str:
    """Empty if there is no keyring, or it is locked. It is seldom asked, since it may ask the user in turn."""
    home = str(settings.home())
    rests = home in _asked_at and time.monotonic() - _asked_at[home] < _LOCKED_SECONDS
    if not _from_keyring.get(home) and (create or not rests):
        import keyring

        with suppress(Exception):  # Each system's keyring raises its own kinds.
            if not (key := keyring.get_password(*_ENTRY)) and create:
                keyring.set_password(*_ENTRY, token_urlsafe(32))
                # A keyring that is switched off takes the key and keeps nothing.
                key = keyring.get_password(*_ENTRY)
            _from_keyring[home] = key or ""
        _asked_at[home] = time.monotonic()
    return _from_keyring.get(home, "")


def _in_file(create: bool = False) -> str:
    path = settings.folder("accounts") / "key"
    if create and not (path.exists() and path.stat().st_size):
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(token_urlsafe(32))
            file.flush()
            os.fsync(file.fileno())
    return path.read_text("ascii", "replace").strip() if path.exists() else ""
