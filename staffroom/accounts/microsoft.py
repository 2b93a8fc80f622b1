"""Signing in at Microsoft, through its own library."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msal
import requests
from msal.exceptions import MsalServiceError

from staffroom import settings
from staffroom.accounts.grant import TIMEOUT, Client, Grant, Refused, SignedIn, Unreachable

REDIRECT = "http://localhost:{port}"
_SCOPES = ["Mail.ReadWrite", "Mail.Send", "Calendars.ReadWrite"]


class Attempt:
    def __init__(self, client: Client, address: str, redirect: str) -> None:
        with _faults_sorted():
            self._app = _app(client)
            self._flow = self._app.initiate_auth_code_flow(
                [*_SCOPES, "email"],
                redirect,
                login_hint=address or None,
                prompt=None if address else "select_account",
                response_mode="form_post",
            )
        self.url, self.state = self._flow["auth_uri"], self._flow["state"]

    def finish(self, answer: dict[str, str]) -> SignedIn:
        with _faults_sorted():
            result = self._app.acquire_token_by_auth_code_flow(self._flow, answer)
        grant, claims = _grant(self._app, result), result.get("id_token_claims", {})
        given = {scope.rpartition("/")[2].lower() for scope in result.get("scope", " ".join(_SCOPES)).split()}
        if missing := [scope for scope in _SCOPES if scope.lower() not in given]:
            raise Refused("consent_required", ", ".join(missing))
        return SignedIn(claims.get("email") or claims.get("preferred_username", ""), grant, True, True)


def renew(client: Client, grant: Grant) -> Grant:
    with _faults_sorted():
        app = _app(client, grant.renewal)
        user = next(iter(app.get_accounts()), None)
        result = app.acquire_token_silent_with_error(_SCOPES, user, force_refresh=True)
    return _grant(app, result or {"error": "invalid_grant"})


def _app(client: Client, kept: str = "") -> msal.PublicClientApplication:
    cache, elsewhere = msal.SerializableTokenCache(), settings.text("STAFFROOM_MICROSOFT_SIGN_IN_URL").rstrip("/")
    cache.deserialize(kept)
    return msal.PublicClientApplication(
        client.id,
        authority=f"{elsewhere or 'https://login.microsoftonline.com'}/{client.tenant}",
        instance_discovery=not elsewhere,
        token_cache=cache,
        timeout=TIMEOUT,
    )


def _grant(app: msal.PublicClientApplication, result: dict[str, Any]) -> Grant:
    if "access_token" not in result:
        raise Refused(result.get("error", ""), result.get("error_description", ""))
    return Grant(result["access_token"], time.time() + float(result.get("expires_in", 0)), app.token_cache.serialize())


@contextmanager
def _faults_sorted() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, MsalServiceError) as error:
        raise Unreachable(type(error).__name__) from None
    except (ValueError, RuntimeError) as error:
        # MSAL raises these for a tenant that it cannot look up, and for a reply that it cannot read or trust.
        cause = error.__cause__ or error.__context__
        if isinstance(cause, requests.RequestException):
            raise Unreachable(type(cause).__name__) from None
        raise Refused("unknown tenant or unreadable reply", type(error).__name__) from None
