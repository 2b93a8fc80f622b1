"""A CalDAV account's calendars. Only what has changed is fetched, and every write is conditional."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import httpx

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services.calendar import web
from staffroom.services.calendar.ical import digest
from staffroom.services.calendar.source import Document, changed_elsewhere
from staffroom.services.calendar.times import Span
from staffroom.services.exchange import Reply

_SPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _SPACES.items())
_DEFAULT = "c:schedule-default-calendar-URL"
_ABOUT_USER = (
    *("c:calendar-home-set", "c:calendar-user-address-set"),
    *("c:schedule-outbox-URL", "c:schedule-inbox-URL", _DEFAULT),
)
_ABOUT_CALENDAR = (
    *("d:resourcetype", "d:displayname", "d:sync-token", "s:getctag"),
    *("d:current-user-privilege-set", "c:supported-calendar-component-set", "d:owner", _DEFAULT),
)
_USUAL_NAMES = {"default", "personal", "home", "calendar"}
_BATCH = 200
_BY_TEXT = "text "
"""Starts the version of a document whose server gives no ETag that a write can be made to depend on."""


@dataclass
class User:
    """What the server says of its user."""

    homes: list[httpx.URL] = field(default_factory=list)
    principal: str = ""
    addresses: frozenset[str] = frozenset()
    schedules: bool = False
    outbox: httpx.URL | None = None
    default: list[str] = field(default_factory=list)


class Server:
    def __init__(self, account: Account) -> None:
        self.account = account
        url = web.address(account.caldav_url, self._setting)
        self.user, self._password = account.caldav_user or url.username, account.caldav_password or url.password
        self.url = url.copy_with(userinfo=b"")
        self._auth: httpx.Auth | None = httpx.BasicAuth(self.user, self._password) if self.user else None
        self._found: User | None = None

    @property
    def _setting(self) -> str:
        return web.setting(self.account, "STAFFROOM_CALDAV_URL", "CalDAV address", "服务器地址")

    def calendars(self) -> list[Collection]:
        """The one for new events comes first: the account's default, or else one that nobody else sees."""
        user = self._found = self._found or self._discover()
        listed = [each for home in user.homes for each in self.properties(home, 1, _ABOUT_CALENDAR)]
        default = [_path(link) for _, about in listed for link in _links(about, _DEFAULT)] or user.default

        def rank(url: httpx.URL, about: Element) -> tuple[bool, ...]:
            path, kinds = _path(str(url)), {kind.tag for kind in about.findall(".//d:resourcetype/*", _SPACES)}
            shared = {kind.rpartition("}")[2] for kind in kinds} & {"shared", "shared-owner"}
            foreign = "shared" in shared or any(_path(link) != user.principal for link in _links(about, "d:owner"))
            return path not in default, foreign, bool(shared), path.rpartition("/")[2] not in _USUAL_NAMES

        listed.sort(key=lambda each: (rank(*each), each[0].path))
        found = [Collection(self, url, about, user) for url, about in listed if _holds_events(about)]
        if not found:
            self._found = None
            raise ServiceError(
                say(
                    f"{self.url.host} shows no calendar. Check {self._setting} and the user, or make one.",
                    f"{self.url.host} 上没有日历。请检查{self._setting}和用户名，或新建一个日历。",
                )
            )
        return found

    def _discover(self) -> User:
        wanted = ("d:resourcetype", "d:current-user-principal")
        try:
            answers = self.properties(self.url, 0, wanted)
        except _NotDav:
            if self.url.path != "/":
                raise
            answers = self.properties(self.url.join("/.well-known/caldav"), 0, wanted)
        user = User()
        for url, about in answers[:1]:
            for link in _links(about, "d:current-user-principal")[:1]:
                user = self._user(web.follow(url, link))
            if _holds_events(about):
                user.homes = [url]
        user.homes = user.homes or [self.url]
        return user

    def _user(self, principal: httpx.URL) -> User:
        user = User(principal=_path(str(principal)))
        for url, about in self.properties(principal, 0, _ABOUT_USER)[:1]:
            user.homes = [web.follow(url, home) for home in _links(about, "c:calendar-home-set")]
            known = _links(about, "c:calendar-user-address-set")
            user.addresses = frozenset(each.lower().removeprefix("mailto:") for each in known)
            # Nextcloud has an outbox even for a user with no address, in whose name it can tell nobody.
            user.schedules = bool(_links(about, "c:schedule-outbox-URL")) and any("mailto:" in a.lower() for a in known)
            with suppress(ServiceError):
                user.outbox = next((web.follow(url, each) for each in _links(about, "c:schedule-outbox-URL")), None)
            places = [about]
            for inbox in _links(about, "c:schedule-inbox-URL"):
                with suppress(ServiceError):
                    places += [each for _, each in self.properties(web.follow(url, inbox), 0, [_DEFAULT])]
            user.default = [_path(link) for each in places for link in _links(each, _DEFAULT)]
        return user

    def properties(self, url: httpx.URL, depth: int, names: Sequence[str]) -> list[tuple[httpx.URL, Element]]:
        asked = "".join(f"<{name}/>" for name in names)
        return self.ask("PROPFIND", url, depth, f"<d:propfind {_DECLARED}><d:prop>{asked}</d:prop></d:propfind>")

    def ask(self, method: str, url: httpx.URL, depth: int, body: str) -> list[tuple[httpx.URL, Element]]:
        reply = self.send(method, url, body.encode(), {"Depth": str(depth), "Content-Type": "application/xml"})
        if reply.status == 403 or reply.status >= 429:
            advice = self._hint() if reply.status == 403 else say("Try again later.", "请稍后再试。")
            raise ServiceError(
                say(
                    f"{url.host} answered {reply.status} when asked for the calendar. {advice}",
                    f"读取日历时，{url.host} 返回 {reply.status}。{advice}",
                )
            )
        try:
            root = ElementTree.fromstring(reply.body)
        except ElementTree.ParseError:
            root = Element("")
        if reply.status != 207 or root.tag != "{DAV:}multistatus":
            raise _NotDav(
                say(
                    f"{url.host} does not answer as CalDAV there ({reply.status}). Check {self._setting}.",
                    f"{url.host} 的这个地址不是 CalDAV 服务（{reply.status}）。请检查{self._setting}。",
                )
            )
        answers = root.findall("d:response", _SPACES)
        if any(" 507" in each.findtext("d:status", "", _SPACES) for each in answers):
            raise ServiceError(f"{url.host} gave only a part of the calendar.")
        return [(web.follow(reply.url, each.findtext("d:href", "", _SPACES).strip()), each) for each in answers]

    def send(self, method: str, url: httpx.URL, body: bytes, headers: dict[str, str]) -> Reply:
        reply = web.request(method, url, self._auth, body, headers)
        if reply.status == 401 and reply.headers.get("WWW-Authenticate", "").lower().startswith("digest"):
            self._auth = httpx.DigestAuth(self.user, self._password)
            reply = web.request(method, url, self._auth, body, headers)
        if reply.status == 401:
            raise ServiceError(say(f"{url.host} refused the login. ", f"{url.host} 拒绝登录。") + self._hint())
        return reply

    def _hint(self) -> str:
        if "google" in self.url.host:
            return say(
                "Google's CalDAV takes no password. Sign in to Google with `staffroom connect` instead.",
                "Google 的 CalDAV 不接受密码，请改用 `staffroom connect` 登录 Google。",
            )
        login = web.setting(
            self.account, "STAFFROOM_CALDAV_USER and STAFFROOM_CALDAV_PASSWORD", "user and password", "用户名和密码"
        )
        return say(
            f"Check {login}. iCloud, Fastmail and Nextcloud take an app password, not the account's own.",
            f"请检查{login}。iCloud、Fastmail 和 Nextcloud 要用应用专用密码，而不是账号密码。",
        )


class _NotDav(ServiceError):
    pass


class Collection:
    def __init__(self, server: Server, url: httpx.URL, about: Element, user: User) -> None:
        self._server, self.account = server, server.account
        self.addresses, self.schedules = user.addresses, user.schedules
        self._outbox = user.outbox
        self.url = url if url.path.endswith("/") else url.join(f"{url}/")
        self.key = digest(f"{server.user} {self.url}")
        self.name = _value(about, "d:displayname") or self.url.path.split("/")[-2]
        self.tag = _value(about, "s:getctag") or _value(about, "d:sync-token")
        rights = {right.tag.removeprefix("{DAV:}") for right in about.findall(".//d:privilege/*", _SPACES)}
        self.writable = not rights or bool(rights & {"all", "write", "write-content"})

    def versions(self) -> dict[str, str]:
        return {
            # No stored version is like this one, so a document without an ETag is fetched again.
            _name(url): _etag(_value(about, "d:getetag")) or "unknown"
            for url, about in self._server.properties(self.url, 1, ["d:getetag", "d:resourcetype"])
            if about.find(".//d:collection", _SPACES) is None and url.path.rstrip("/") != self.url.path.rstrip("/")
        }

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        for at in range(0, len(addresses), _BATCH):
            batch = addresses[at : at + _BATCH]
            links = "".join(f"<d:href>{escape(self._url(name).raw_path.decode())}</d:href>" for name in batch)
            asked = f"<d:prop><d:getetag/><c:calendar-data/></d:prop>{links}"
            body = f"<c:calendar-multiget {_DECLARED}>{asked}</c:calendar-multiget>"
            try:
                answers = {_name(url): about for url, about in self._server.ask("REPORT", self.url, 1, body)}
            except _NotDav:
                answers = {}
            for name in batch:
                about = answers.get(name, Element(""))
                if text := _value(about, "c:calendar-data"):
                    yield _document(name, _value(about, "d:getetag"), text.encode())
                else:
                    yield self._get(name)

    def _get(self, name: str) -> Document:
        reply = self._server.send("GET", self._url(name), b"", {})
        if reply.status == 200:
            return _document(name, reply.headers.get("ETag", ""), reply.body)
        failure = "" if reply.status in (404, 410) else f"the server answered {reply.status} for one of its events"
        return Document(name, "", None, failure)

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        headers = {"If-None-Match": "*"} if version is None else {"If-Match": version}
        if version and version.startswith(_BY_TEXT):
            headers = {}
            if next(self.fetch([address])).version != version:
                raise changed_elsewhere()
        if data is None:
            headers["Schedule-Reply"] = "T" if reply else "F"
        else:
            headers["Content-Type"] = "text/calendar; charset=utf-8"
        status = self._server.send("DELETE" if data is None else "PUT", self._url(address), data or b"", headers).status
        if status == 412 or (status == 404 and version):
            raise changed_elsewhere()
        if 400 <= status < 500 or status in (501, 503, 507):
            raise ServiceError(f"{self.url.host} refused the change to {self.name} ({status}).")
        if status not in (200, 201, 204):
            raise OutcomeUnknown(f"{self.url.host} answered {status} to the change. Check the calendar.")

    def busy_times(self, addresses: Sequence[str], span: Span) -> dict[str, list[Span]]:
        from staffroom.services.calendar import freebusy

        return freebusy.read(self._post_to_outbox(freebusy.request(self, addresses, span)), self.url.host)

    def _post_to_outbox(self, request: bytes) -> bytes:
        kind = {"Content-Type": "text/calendar; charset=utf-8"}
        reply = self._server.send("POST", self._outbox, request, kind) if self._outbox else None
        if not reply or reply.status != 200:
            raise ServiceError(f"{self.url.host} gave no free/busy times{f' ({reply.status})' if reply else ''}.")
        return reply.body

    def _url(self, address: str) -> httpx.URL:
        return self.url.join("./" + quote(address, safe="@"))


def calendars(account: Account) -> list[Collection]:
    return _server(accounts().folder("cache"), account).calendars()


@lru_cache(256)
def _server(whose: Path, account: Account) -> Server:
    return Server(account)


def _document(name: str, etag: str, data: bytes) -> Document:
    return Document(name, _etag(etag) or _BY_TEXT + digest(data), data)


def _holds_events(about: Element) -> bool:
    kinds = [kind.get("name") for kind in about.findall(".//c:comp", _SPACES)]
    return about.find(".//d:resourcetype/c:calendar", _SPACES) is not None and (not kinds or "VEVENT" in kinds)


def _value(about: Element, name: str) -> str:
    return about.findtext(f".//{name}", "", _SPACES).strip()


def _links(about: Element, name: str) -> list[str]:
    return [link.text.strip() for link in about.findall(f".//{name}/d:href", _SPACES) if link.text]


def _etag(text: str) -> str:
    """If-Match never holds for a weak one."""
    return "" if text.startswith("W/") else text


def _path(link: str) -> str:
    return unquote(urlsplit(link).path).rstrip("/")


def _name(url: httpx.URL) -> str:
    return unquote(url.raw_path.decode().rpartition("/")[2])
