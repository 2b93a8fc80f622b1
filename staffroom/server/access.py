"""Who may call: checked before any route, the server's own included."""

import hmac
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from staffroom import settings
from staffroom.server.refusal import Refusal

STUDIO = "https://smith.langchain.com"
_REGIONAL_STUDIOS = [f"https://{region}.smith.langchain.com" for region in ("eu", "apac", "aws")]

_HEALTH = ("/ok", "/live", "/ready")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "cf-connecting-ip")
# The dev server's /deploy uploads the project and its .env to an account that the caller names.
_CLOSED = ("deploy", "internal")


class Access:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.token = settings.text("STAFFROOM_TOKEN")
        self.hosts = _listed("STAFFROOM_HOSTS")
        self.origins = [STUDIO, *_REGIONAL_STUDIOS, *_listed("STAFFROOM_ORIGINS")]
        # The server's own CORS rules refuse the preflight that a browser sends before it calls a private address.
        self.shared = CORSMiddleware(app, self.origins, ["*"], ["*"], allow_private_network=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The server calls itself under this root, for MCP and A2A. No request from a socket can set a root.
        if scope["type"] == "lifespan" or scope.get("root_path") == "/noauth":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_caller(scope, headers)
            self._check_origin(scope, headers)
            self._check_token(scope, headers)
            if scope["path"].lstrip("/").partition("/")[0] in _CLOSED:
                raise Refusal(403, "This route is switched off.")
        except Refusal as refusal:
            extra = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            if headers.get("origin") in self.origins:
                extra["Access-Control-Allow-Origin"] = headers["origin"]
            return await refusal.send(scope, receive, send, extra)
        await self.shared(scope, receive, send)

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host = _host_name(headers.get("host", ""))
        known = host == "localhost" or _is_loopback(host)
        if self.token:
            # Only a name can be rebound to this machine by a web page; an address cannot.
            known = known or bool(_address(host)) or any(fnmatchcase(host, pattern) for pattern in self.hosts)
        elif not _is_loopback((scope.get("client") or [""])[0]) or any(name in headers for name in _PROXY_HEADERS):
            raise Refusal(403, "Only this machine is served. Set STAFFROOM_TOKEN to serve others.")
        if not known:
            raise Refusal(403, "Unknown Host. Set STAFFROOM_TOKEN, and list the name in STAFFROOM_HOSTS.")

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        if (origin := headers.get("origin")) is not None:
            allowed = origin in self.origins or _is_of_host(headers)
        elif headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            # Images, scripts and frames are fetched with no Origin. A link to the page is harmless.
            allowed = headers.get("sec-fetch-dest") == "document" and _holds_no_data(scope)
        else:
            allowed = True
        if not allowed:
            raise Refusal(403, "Pages from other origins may not call this server. List yours in STAFFROOM_ORIGINS.")

    def _check_token(self, scope: Scope, headers: Headers) -> None:
        preflight = scope.get("method") == "OPTIONS" and "origin" in headers
        if not self.token or _holds_no_data(scope) or (preflight and "access-control-request-method" in headers):
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode()):
            raise Refusal(401, "Send STAFFROOM_TOKEN in the header `Authorization: Bearer ...`.")


def is_from_another_origin(headers: Headers) -> bool:
    """Behind a proxy that rewrites Host, only the browser can tell that a page is the server's own."""
    return "origin" in headers and not _is_of_host(headers) and headers.get("sec-fetch-site") != "same-origin"


def _is_of_host(headers: Headers) -> bool:
    return headers["origin"] in (f"http://{headers['host']}", f"https://{headers['host']}")


def _holds_no_data(scope: Scope) -> bool:
    path = scope["path"]
    return scope.get("method") in ("GET", "HEAD") and (path in _HEALTH or f"{path}/".startswith("/app/"))


def _listed(setting: str) -> list[str]:
    return [entry.rstrip("/") for entry in settings.text(setting).lower().replace(",", " ").split()]


def _host_name(header: str) -> str:
    try:
        parts = urlsplit(f"//{header}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == header and "@" not in header else ""


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_loopback(text: str) -> bool:
    return bool((address := _address(text)) and address.is_loopback)
