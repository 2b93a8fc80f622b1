"""Google's and Microsoft's sign-in services, over HTTPS. Refresh tokens rotate at Microsoft, and each works once."""

import base64
import hashlib
import json
import ssl
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx
import trustme

from tests.servers.loopback import http

CLIENT, SECRET = "my-client-id", "my-client-secret"


def _encoded(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Vendors:
    def __init__(self, user):
        self.user, self.access_token, self.lasts = user, "token", 3600
        self.unticked, self.refusal, self.down = "", {}, False
        self.codes, self.live, self.renewals = {}, set(), 0

    def consent(self, url):
        """What the user's browser does once they have agreed."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert url.startswith(self.url) and asked["code_challenge_method"] == "S256"
        self.codes[code := uuid4().hex] = asked
        answer = (self.refusal or {"code": code}) | {"state": asked["state"]}
        back = asked["redirect_uri"].replace("localhost", "127.0.0.1")
        if asked.get("response_mode") == "form_post":
            return httpx.post(back, data=answer, trust_env=False)
        return httpx.get(back, params=answer, trust_env=False)

    def answer(self, request):
        form = dict(parse_qsl(request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()))
        path = urlsplit(request.path).path
        if self.down:
            request.reply(404, b"Not here")
        elif path.endswith("openid-configuration"):
            base = f"{self.url}/common/oauth2/v2.0"
            ends = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/token"}
            request.reply(200, ends | {"issuer": f"{self.url}/common/v2.0"})
        elif path == "/revoke":
            request.reply(*((200, {}) if form["token"] in self.live else (400, {"error": "invalid_token"})))
            self.live.discard(form["token"])
        else:
            request.reply(*self._token(form, request.headers, google=path == "/token"))

    def _token(self, form, headers, google):
        basic = base64.b64decode(headers.get("Authorization", "").removeprefix("Basic ")).decode()
        client = basic or f"{form.get('client_id')}:{form.get('client_secret', '')}"
        if client != f"{CLIENT}:{SECRET if google else ''}":
            return 401, {"error": "invalid_client", "error_description": "The OAuth client was not found."}
        reply = {"access_token": self.access_token, "token_type": "Bearer", "expires_in": self.lasts}
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] not in self.live:
                return 400, {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}
            self.renewals += 1
            if google:
                return 200, reply
            self.live.remove(form["refresh_token"])
            asked = form
        else:
            asked = self.codes.pop(form["code"])
            assert _encoded(hashlib.sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"]
            assert form["redirect_uri"] == asked["redirect_uri"]
        self.live.add(renewal := f"refresh-{uuid4().hex}")
        now = int(time.time())
        claims = {"iss": f"{self.url}/common/v2.0", "aud": CLIENT, "sub": "1", "iat": now, "exp": now + 3600}
        claims |= {"email" if google else "preferred_username": self.user, "nonce": asked.get("nonce")}
        scopes = [each for each in asked["scope"].split() if not (self.unticked and self.unticked in each)]
        reply |= {"refresh_token": renewal, "scope": " ".join(scopes)}
        reply["id_token"] = f"{_encoded({'alg': 'RS256'})}.{_encoded(claims)}.{_encoded(b'signature')}"
        return 200, reply | ({} if google else {"client_info": _encoded({"uid": "1", "utid": "2"})})


@contextmanager
def sign_in_server(folder, user):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    vendors = Vendors(user)
    with http(vendors.answer, context) as vendors.url:
        vendors.settings = {
            "STAFFROOM_GOOGLE_SIGN_IN_URL": vendors.url,
            "STAFFROOM_MICROSOFT_SIGN_IN_URL": vendors.url,
            "REQUESTS_CA_BUNDLE": str(folder / "authority.pem"),
        }
        yield vendors
