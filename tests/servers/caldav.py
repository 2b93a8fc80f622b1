"""A real CalDAV server (Radicale), and a relay in front of it that behaves as providers do."""

import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer
from uuid import uuid4

import httpx
import icalendar

from tests.servers.loopback import Handler, free_port, process

PASSWORD = "app-p@ss/word"
_CALDAV = "urn:ietf:params:xml:ns:caldav"
_client = httpx.Client(trust_env=False, timeout=60)


@contextmanager
def radicale(folder):
    """Yield the address of a server that takes any user name, and gives each user their own calendars."""
    port = free_port()
    command = [sys.executable, "-m", "radicale", "--config", "", "--auth-type", "none"]
    command += ["--server-hosts", f"127.0.0.1:{port}", "--storage-filesystem-folder", str(folder / "collections")]
    with process(command, port, folder / "radicale.log"):
        yield f"http://127.0.0.1:{port}"


class Account:
    """A new user with one calendar, as another calendar program sees it."""

    def __init__(self, url):
        self.url, self.user = url, uuid4().hex
        self.add_calendar("home")

    def request(self, method, path, body=b""):
        address = f"{self.url}/{self.user}/{path}"
        return _client.request(method, address, content=body, auth=(self.user, PASSWORD)).raise_for_status()

    def add_calendar(self, name):
        self.request("MKCALENDAR", f"{name}/")

    def put(self, name, text, calendar="home"):
        self.request("PUT", f"{calendar}/{name}.ics", text)

    def text(self, calendar="home"):
        return self.request("GET", f"{calendar}/").text

    def settings(self):
        return {
            "STAFFROOM_CALDAV_URL": self.url,
            "STAFFROOM_CALDAV_USER": self.user,
            "STAFFROOM_CALDAV_PASSWORD": PASSWORD,
        }


@dataclass
class Relay:
    url: str = ""
    requests: list = field(default_factory=list)
    """The method, headers and body of each."""
    before: object = None
    """Called with the request. A (status, body, headers) that it returns is the answer."""
    after: object = None
    """Called with the request and Radicale's body. It returns the body to send, or None to hang up."""
    busy: dict | None = None
    """FREEBUSY lines by address, for the outbox. Anyone else is unknown to the server."""

    def schedule_for(self, address):
        """Say that the server mails attendees itself, as iCloud and Nextcloud do."""
        claims = (
            f'<schedule-outbox-URL xmlns="{_CALDAV}"><href xmlns="DAV:">/out/</href></schedule-outbox-URL>'
            f'<calendar-user-address-set xmlns="{_CALDAV}"><href xmlns="DAV:">mailto:{address}</href>'
            "</calendar-user-address-set>"
        )
        self.after = lambda _, body: body.replace(b"</prop>", claims.encode() + b"</prop>", 1)
        self.busy = {}


def _free_busy(request, body, busy):
    """RFC 6638, section 5."""
    calendar = icalendar.Calendar.from_ical(body)
    (asked,) = calendar.walk("VFREEBUSY")
    whole = all(name in asked for name in ("UID", "DTSTAMP", "DTSTART", "DTEND", "ORGANIZER", "ATTENDEE"))
    is_calendar = request.headers["Content-Type"].startswith("text/calendar")
    if not (request.path == "/out/" and is_calendar and whole and calendar["METHOD"] == "REQUEST"):
        return 400, b""
    answers = ""
    for who in asked["ATTENDEE"] if isinstance(asked["ATTENDEE"], list) else [asked["ATTENDEE"]]:
        lines = busy.get(who.removeprefix("mailto:"))
        data = "\n".join(
            ["BEGIN:VCALENDAR", "METHOD:REPLY", "BEGIN:VFREEBUSY", *(lines or []), "END:VFREEBUSY", "END:VCALENDAR"]
        )
        status = "3.7;Invalid calendar user" if lines is None else "2.0;Success"
        answers += f"<response><recipient><D:href>{who}</D:href></recipient><request-status>{status}</request-status>"
        answers += ("" if lines is None else f"<calendar-data>{data}</calendar-data>") + "</response>"
    return 200, f'<schedule-response xmlns="{_CALDAV}" xmlns:D="DAV:">{answers}</schedule-response>'.encode()


@contextmanager
def relay(target):
    state = Relay()

    class Relaying(Handler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append((self.command, self.headers, body.decode()))
            if self.command == "POST" and state.busy is not None:
                return self.reply(*_free_busy(self, body, state.busy))
            if state.before and (answer := state.before(self)):
                return self.reply(*answer)
            reply = _client.request(self.command, target + self.path, content=body, headers=dict(self.headers))
            if (content := state.after(self, reply.content) if state.after else reply.content) is not None:
                self.reply(reply.status_code, content, {"Location": reply.headers.get("Location", "")})

        do_PROPFIND = do_REPORT = do_PUT = do_DELETE = do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Relaying) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield state
        finally:
            server.shutdown()
