"""Signing in at Google, through its own libraries."""

import time
from datetime import UTC

import requests
from google.auth import exceptions, jwt
from google.auth.transport.requests import Request
from google.oauth2.credentials import Credentials
from google_auth_oauthlib.flow import Flow
from oauthlib.oauth2 import OAuth2Error

from staffroom import settings
from staffroom.accounts.grant import TIMEOUT, Client, Grant, Refused, SignedIn, Unreachable

REDIRECT = "http://127.0.0.1:{port}/"
_MAIL = {"https://mail.google.com/"}
_CALENDAR = {f"https://www.googleapis.com/auth/calendar.{part}" for part in ("events", "calendarlist.readonly")}
_WHO = {"openid", "https://www.googleapis.com/auth/userinfo.email"}
SCOPES = sorted({*_WHO, *_MAIL, *_CALENDAR, "https://www.googleapis.com/auth/calendar.events.freebusy"})


class Attempt:
    def __init__(self, client: Client, address: str, redirect: str) -> None:
        app = {
            "client_id": client.id,
            "client_secret": client.secret,
            "auth_uri": _url("o/oauth2/v2/auth", "https://accounts.google.com"),
            "token_uri": _url("token"),
        }
        self._flow = Flow.from_client_config({"installed": app}, SCOPES)
        self._flow.redirect_uri = redirect
        # Without `prompt`, a second sign-in brings no refresh token.
        self.url, self.state = self._flow.authorization_url(prompt="consent", login_hint=address or None)

    def finish(self, answer: dict[str, str]) -> SignedIn:
        try:
            token = self._flow.fetch_token(code=answer.get("code", "none"), timeout=TIMEOUT)
        except Warning as fewer_scopes:
            # This is how oauthlib says that the user unticked something.
            token = vars(fewer_scopes)["token"]
        except OAuth2Error as error:
            raise Refused(error.error or "", error.description) from None
        except requests.RequestException as error:
            raise Unreachable(type(error).__name__) from None
        if not token.get("refresh_token"):
            raise Refused("no refresh token")
        # It came straight from Google over TLS, so its signature proves nothing more.
        claims = jwt.decode(token["id_token"], verify=False) if "id_token" in token else {}
        scopes = set(token.get("scope") or _MAIL | _CALENDAR)
        grant = Grant(token["access_token"], time.time() + float(token.get("expires_in", 0)), token["refresh_token"])
        return SignedIn(claims.get("email", ""), grant, scopes >= _MAIL, scopes >= _CALENDAR)


def renew(client: Client, grant: Grant) -> Grant:
    credentials = Credentials(
        None, refresh_token=grant.renewal, token_uri=_url("token"), client_id=client.id, client_secret=client.secret
    )
    send = Request()
    try:
        credentials.refresh(lambda **request: send(**request | {"timeout": TIMEOUT}))
    except exceptions.RefreshError as error:
        said = error.args[-1]
        if error.retryable or not isinstance(said, dict) or "error" not in said:
            raise Unreachable(type(error).__name__) from None
        raise Refused(str(said["error"]), said.get("error_description", "")) from None
    except exceptions.TransportError as error:
        raise Unreachable(type(error).__name__) from None
    expires = credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else 0
    return Grant(str(credentials.token), expires, credentials.refresh_token)


def revoke(grant: Grant) -> None:
    try:
        reply = requests.post(_url("revoke"), {"token": grant.renewal}, timeout=TIMEOUT, allow_redirects=False)
    except requests.RequestException as error:
        raise Unreachable(type(error).__name__) from None
    # A token that has ended already is called invalid.
    if reply.status_code != 200 and "invalid_token" not in reply.text:
        raise Unreachable(str(reply.status_code))


def _url(path: str, base: str = "https://oauth2.googleapis.com") -> str:
    return f"{settings.text('STAFFROOM_GOOGLE_SIGN_IN_URL', base).rstrip('/')}/{path}"
