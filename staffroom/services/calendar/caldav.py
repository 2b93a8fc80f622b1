"""A CalDAV account's calendars. Only what has changed is fetched, and every write is conditional."""

from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import httpx

from staffroom import settings
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services.calendar import web
from staffroom.services.calendar.ical import digest
from staffroom.services.calendar.source import Document, changed_elsewhere

_SPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _SPACES.items())
_ABOUT_USER = ("c:calendar-home-set", "c:schedule-outbox-URL", "c:calendar-user-address-set")
_ABOUT_CALENDAR = (
    *("d:resourcetype", "d:displayname", "d:sync-token", "s:getctag"),
    *("d:current-user-privilege-set", "c:supported-calendar-component-set"),
)
_BATCH = 200


class Account:
    def __init__(self, text: str, user: str, password: str) -> None:
        url = web.address(text, "STAFFROOM_CALDAV_URL")
        self.user, self._password = user or url.username, password or url.password
        self.url = url.copy_with(userinfo=b"")
        self._auth: httpx.Auth | None = httpx.BasicAuth(self.user, self._password) if self.user else None
        self._found: tuple[list[httpx.URL], frozenset[str]] | None = None

    def calendars(self) -> list["Collection"]:
        homes, addresses = self._found = self._found or self._discover()
        found = [
            Collection(self, url, about, addresses)
            for home in homes
            for url, about in self.properties(home, 1, _ABOUT_CALENDAR)
            if _holds_events(about)
        ]
        if not found:
            self._found = None
            raise ServiceError(f"{self.url.host} shows no calendar. Check STAFFROOM_CALDAV_URL and _USER, or make one.")
        return sorted(found, key=lambda calendar: calendar.url.path)

    def _discover(self) -> tuple[list[httpx.URL], frozenset[str]]:
        wanted = ("d:resourcetype", "d:current-user-principal")
        try:
            answers = self.properties(self.url, 0, wanted)
        except _NotDav:
            if self.url.path != "/":
                raise
            answers = self.properties(self.url.join("/.well-known/caldav"), 0, wanted)
        homes, addresses = [], set()
        for url, about in answers[:1]:
            for link in _links(about, "d:current-user-principal"):
                for principal, user in self.properties(web.follow(url, link), 0, _ABOUT_USER):
                    homes += [web.follow(principal, home) for home in _links(user, "c:calendar-home-set")]
                    if _links(user, "c:schedule-outbox-URL"):
                        addresses |= {each.lower() for each in _links(user, "c:calendar-user-address-set")}
            if _holds_events(about):
                homes = [url]
        return homes or [self.url], frozenset(each.removeprefix("mailto:") for each in addresses)

    def properties(self, url: httpx.URL, depth: int, names: Sequence[str]) -> list[tuple[httpx.URL, Element]]:
        asked = "".join(f"<{name}/>" for name in names)
        return self.ask("PROPFIND", url, depth, f"<d:propfind {_DECLARED}><d:prop>{asked}</d:prop></d:propfind>")

    def ask(self, method: str, url: httpx.URL, depth: int, body: str) -> list[tuple[httpx.URL, Element]]:
        reply = self.send(method, url, body.encode(), {"Depth": str(depth), "Content-Type": "application/xml"})
        if reply.status == 403 or reply.status >= 429:
            advice = self._hint() if reply.status == 403 else "Try again later."
            raise ServiceError(f"{url.host} answered {reply.status} when asked for the calendar. {advice}")
        try:
            root = ElementTree.fromstring(reply.body)
        except ElementTree.ParseError:
            root = Element("")
        if reply.status != 207 or root.tag != "{DAV:}multistatus":
            raise _NotDav(f"{url.host} does not answer as CalDAV there ({reply.status}). Check STAFFROOM_CALDAV_URL.")
        answers = root.findall("d:response", _SPACES)
        if any(" 507" in each.findtext("d:status", "", _SPACES) for each in answers):
            raise ServiceError(f"{url.host} gave only a part of the calendar.")
        return [(web.follow(reply.url, each.findtext("d:href", "", _SPACES).strip()), each) for each in answers]

    def send(self, method: str, url: httpx.URL, body: bytes, headers: dict[str, str]) -> web.Reply:
        reply = web.request(method, url, self._auth, body, headers)
        if reply.status == 401 and reply.headers.get("WWW-Authenticate", "").lower().startswith("digest"):
            self._auth = httpx.DigestAuth(self.user, self._password)
            reply = web.request(method, url, self._auth, body, headers)
        if reply.status == 401:
            raise ServiceError(f"{url.host} refused the login. {self._hint()}")
        return reply

    def _hint(self) -> str:
        if "google" in self.url.host:
            return "Google's CalDAV needs OAuth: put the calendar's secret iCal address in STAFFROOM_ICS_URLS instead."
        return (
            "Check STAFFROOM_CALDAV_USER and STAFFROOM_CALDAV_PASSWORD. "
            "iCloud, Fastmail and Nextcloud take an app password, not the account's own."
        )


class _NotDav(ServiceError):
    pass


class Collection:
    def __init__(self, account: Account, url: httpx.URL, about: Element, addresses: frozenset[str]) -> None:
        self._account, self.schedules_for = account, addresses
        self.url = url if url.path.endswith("/") else url.join(f"{url}/")
        self.key = digest(f"{account.user} {self.url}")
        self.name = _value(about, "d:displayname") or self.url.path.split("/")[-2]
        self.tag = _value(about, "s:getctag") or _value(about, "d:sync-token")
        rights = {right.tag.removeprefix("{DAV:}") for right in about.findall(".//d:privilege/*", _SPACES)}
        self.writable = not rights or bool(rights & {"all", "write", "write-content"})

    def versions(self) -> dict[str, str]:
        return {
            _name(url): _value(about, "d:getetag")
            for url, about in self._account.properties(self.url, 1, ["d:getetag", "d:resourcetype"])
            if about.find(".//d:collection", _SPACES) is None and url.path.rstrip("/") != self.url.path.rstrip("/")
        }

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        for at in range(0, len(addresses), _BATCH):
            batch = addresses[at : at + _BATCH]
            links = "".join(f"<d:href>{escape(self._url(name).raw_path.decode())}</d:href>" for name in batch)
            asked = f"<d:prop><d:getetag/><c:calendar-data/></d:prop>{links}"
            body = f"<c:calendar-multiget {_DECLARED}>{asked}</c:calendar-multiget>"
            answers = {_name(url): about for url, about in self._account.ask("REPORT", self.url, 1, body)}
            for name in batch:
                if name not in answers or not (text := _value(answers[name], "c:calendar-data")):
                    raise ServiceError(f"{self.url.host} listed an event but did not give it. Try again.")
                yield Document(name, _value(answers[name], "d:getetag"), text.encode())

    def save(self, address: str, data: bytes | None, version: str | None) -> None:
        headers = {"If-None-Match": "*"} if version is None else {"If-Match": version}
        # Without Schedule-Reply, a server tells the organiser when an attendee deletes their copy.
        headers |= {"Schedule-Reply": "F"} if data is None else {"Content-Type": "text/calendar; charset=utf-8"}
        status = self._account.send(
            "DELETE" if data is None else "PUT", self._url(address), data or b"", headers
        ).status
        if status == 412 or (status == 404 and version):
            raise changed_elsewhere()
        if 400 <= status < 500 or status in (501, 503, 507):
            raise ServiceError(f"{self.url.host} refused the change to {self.name} ({status}).")
        if status not in (200, 201, 204):
            raise OutcomeUnknown(f"{self.url.host} answered {status} to the change. Check the calendar.")

    def _url(self, address: str) -> httpx.URL:
        return self.url.join("./" + quote(address, safe="@"))


def calendars() -> list[Collection]:
    return _account(*(settings.text(f"STAFFROOM_CALDAV_{name}") for name in ("URL", "USER", "PASSWORD"))).calendars()


_account = cache(Account)


def _holds_events(about: Element) -> bool:
    kinds = [kind.get("name") for kind in about.findall(".//c:comp", _SPACES)]
    return about.find(".//d:resourcetype/c:calendar", _SPACES) is not None and (not kinds or "VEVENT" in kinds)


def _value(about: Element, name: str) -> str:
    return about.findtext(f".//{name}", "", _SPACES).strip()


def _links(about: Element, name: str) -> list[str]:
    return [link.text.strip() for link in about.findall(f".//{name}/d:href", _SPACES) if link.text]


def _name(url: httpx.URL) -> str:
    return unquote(url.raw_path.decode().rpartition("/")[2])
