"""What the stand-ins for Google's and Microsoft's JSON APIs share: the token, routes, faults and a record."""

import json
import re
import threading
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: Any
    body: Any
    link: str

    def prefers(self, text):
        return text in self.headers.get("Prefer", "")


class Failure(Exception):
    """With a status and a code."""


class Api:
    """It is also the account's sign-in. A vendor gives `kind`, `routes()` and `error(status, code)`."""

    def __init__(self, user):
        self.user, self.url, self.requests, self.exchanges = user, "", [], []
        self.open = self.most_open = 0
        self.before = lambda request: None
        self._faults, self._lock = [], threading.Lock()

    def token(self, *, refused=False):
        return "token"

    @property
    def account(self):
        return {"kind": self.kind, "address": self.user, "api_url": self.url, "sign_in": self}

    @property
    def writes(self):
        asking = ("getSchedule", "freeBusy")
        return [each for each in self.requests if each.method != "GET" and not each.path.endswith(asking)]

    def fail(self, pattern, status=None, code="Error", *, skip=0):
        """Fail one request whose "METHOD path" matches. With no status it is carried out, and its reply is lost."""
        self._faults.append([pattern, status, code, skip])

    def answer(self, handler):
        url, data = urlsplit(handler.path), handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        path = "/".join(unquote(part).replace("/", "-") for part in url.path.split("/")[3:])
        body = json.loads(data) if data and "json" in handler.headers["Content-Type"] else data
        link = urlsplit(self.url)._replace(path=url.path).geturl()
        request = Request(handler.command, path, dict(parse_qsl(url.query)), handler.headers, body, link)
        with self._lock:
            self.requests.append(request)
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        self.before(request)
        with self._lock:
            fault = self._fault(request)
            try:
                if handler.headers["Authorization"] != "Bearer token":
                    raise Failure(401, "InvalidAuthenticationToken")
                if fault and fault[1]:
                    raise Failure(*fault[1:3])
                if len(data) > 4 * 2**20:
                    raise Failure(413, "RequestEntityTooLarge")
                status, value = self._route(request)
            except Failure as failure:
                status, value = failure.args[0], {"error": self.error(*failure.args)}
            value = value if isinstance(value, bytes) else json.loads(json.dumps(value))
            self.exchanges.append((request, status, value))
            self.open -= 1
        if not fault or fault[1]:
            handler.reply(status, value, {"Retry-After": 0} if status == 429 else {})

    def _fault(self, request):
        for fault in self._faults:
            if re.search(fault[0], f"{request.method} {request.path}"):
                fault[3] -= 1
                if fault[3] < 0:
                    self._faults.remove(fault)
                    return fault
        return None

    def _route(self, request):
        for pattern, serve in self.routes():
            if found := re.fullmatch(pattern.replace("{}", "([^/]+)"), f"{request.method} {request.path}"):
                return serve(request, *found.groups())
        raise Failure(400, "BadRequest")
