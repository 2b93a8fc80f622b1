"""An Outlook account's calendars. A document is one event, or one series with its exceptions."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import cached_property

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar.ical import digest
from staffroom.services.calendar.outlook import limits
from staffroom.services.calendar.outlook.clock import instant, written
from staffroom.services.calendar.outlook.events import CONTENT, FREE, IDENTITY, Item, Reader, mailed_uid, uid_of
from staffroom.services.calendar.outlook.writing import Held, Writing, read
from staffroom.services.calendar.people import address_in, addresses_of, all_own
from staffroom.services.calendar.source import Document, Message, Telling, changed_elsewhere
from staffroom.services.calendar.times import DAY, Span
from staffroom.services.calendar.vendors import Busy, busy_in_parts, schedule_of
from staffroom.services.microsoft import Graph, readable, side_by_side
from staffroom.services.vendor_api import segment

_FEW = 20
"""Up to this many events are fetched one by one, and more by listing the calendar."""
_PEOPLE_AT_ONCE = 20
_listings: dict[str, dict[str, Item]] = {}
"""Each calendar's events by address, as last listed, so that changing one does not list them all again."""


def calendars(account: Account) -> tuple[list[Calendar], list[str]]:
    """Those that are read, and the names of the others."""
    graph = Graph(account, {"Prefer": 'outlook.body-content-type="text"'})
    listed = graph.every("me/calendars", {"$top": 100})
    with readable():
        listed.sort(key=lambda each: (not each.get("isDefaultCalendar"), each["name"]))
        own = [each for each in listed if _owner(each) == _owner(listed[0])]
        unread = [each for each in listed if each not in own and _is_a_colleagues(each)]
        found = [Calendar(graph, account, each, each in own) for each in listed if each not in unread]
        return found, [each["name"] for each in unread]


def _is_a_colleagues(calendar: Item) -> bool:
    """Someone's main calendar is shared under their name. It does not take the user's time, as a team's may."""
    return calendar["name"] == (calendar.get("owner") or {}).get("name") and _owner(calendar) not in all_own()


def _owner(calendar: Item) -> str:
    return str((calendar.get("owner") or {}).get("address")).lower()


class Calendar:
    schedules = True
    notes_go_with: tuple[Telling, ...] = ("answer", "cancellation")

    def __init__(self, graph: Graph, account: Account, about: Item, is_own: bool) -> None:
        self._graph, self.account, self._user = graph, account, address_in(account.address)
        self._events = f"me/calendars/{segment(about['id'])}/events"
        self.key, self.name = digest(f"microsoft {self._user} {about['id']}"), about["name"]
        # In someone else's calendar, Outlook would answer and invite in their name.
        self.writable = bool(about.get("canEdit")) and is_own
        self.addresses = frozenset(addresses_of(account))
        self._is_own = is_own

    @cached_property
    def tag(self) -> str:
        """Graph has no tag for a calendar. A deletion changes its count, and anything else its latest event."""
        latest = {"$orderby": "lastModifiedDateTime desc", "$top": 1, "$count": "true", "$select": "id,changeKey"}
        page = self._graph.json("GET", self._events, params=latest)
        with readable():
            marks = [(each["id"], each["changeKey"]) for each in page["value"]]
        return digest(f"{page['@odata.count']} {marks}") if "@odata.count" in page else ""

    def versions(self) -> dict[str, str]:
        return {address: item["changeKey"] for address, item in self._list(IDENTITY).items()}

    def _list(self, fields: str) -> dict[str, Item]:
        items = self._graph.every(self._events, {"$select": fields, "$top": 1000 if fields == IDENTITY else 200})
        found: dict[str, Item] = {}
        with readable():
            for item in sorted({each["id"]: each for each in items}.values(), key=lambda each: each["id"]):
                address = f"{digest(uid_of(item))}.ics"
                found[f"{digest(item['id'])}.ics" if address in found else address] = item
            _listings[self.key] = {
                address: {"id": item["id"], "changeKey": item["changeKey"], "iCalUId": item.get("iCalUId")}
                | {"uid": uid_of(item)}
                for address, item in found.items()
            }
        return found

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        listed = self._list(CONTENT) if len(addresses) > _FEW else {}

        def document(address: str) -> Document:
            # Only a series that is asked for by its id comes with its exceptions.
            item = listed.get(address)
            if not (item := item if item and not item.get("recurrence") else self._read(address)):
                return Document(address, "", None)
            try:
                return Document(address, item["changeKey"], self._reader(item).calendar().render())
            except ValueError, LookupError, TypeError, OverflowError:
                return Document(address, "", None, f"“{str(item.get('subject'))[:80]}” cannot be read")

        return iter(side_by_side(document, addresses))

    def _read(self, address: str) -> Item | None:
        if (known := _listings.get(self.key, {}).get(address)) and (item := read(self._graph, self._path(known))):
            return item
        known = self._list(IDENTITY).get(address)
        return read(self._graph, self._path(known)) if known else None

    def _path(self, item: Item) -> str:
        return f"{self._events}/{segment(item['id'])}"

    def _reader(self, item: Item) -> Reader:
        return Reader(item if self._is_own else item | {"isOrganizer": False}, self._user, self.addresses)

    def own_uid(self, mailed: str) -> str:
        self._list(IDENTITY)
        return next((each["uid"] for each in _listings[self.key].values() if mailed_uid(each) == mailed), "")

    def check(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        limits.check(self._held(address, version), schedule_of(data), message, self.addresses)

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        self.save_with(address, data, version, Message(shown=reply))

    def save_with(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        writing = Writing(self._graph, self._events, self.addresses, self._reader, message)
        writing.carry_out(self._held(address, version), schedule_of(data))

    def _held(self, address: str, version: str | None) -> Held | None:
        """Read again, because Graph's answers and cancellations take no If-Match."""
        if version is None:
            if address in _listings.get(self.key, {}) and self._read(address):
                raise changed_elsewhere()
            return None
        if not (item := self._read(address)) or item.get("changeKey") != version:
            raise changed_elsewhere()
        return Held.of(item, self._reader)

    def busy_times(self, addresses: Sequence[str], span: Span) -> Busy:
        return busy_in_parts(self._schedules, addresses, span, _PEOPLE_AT_ONCE)

    def _schedules(self, people: Sequence[str], span: Span) -> Busy:
        start, end = (written(each, UTC) for each in (span[0], max(span[1], span[0] + DAY)))
        asked = {"schedules": people, "startTime": start, "endTime": end}
        try:
            answer = self._graph.json("POST", "me/calendar/getSchedule", body=asked, only_reads=True)
        except ServiceError as error:
            text = say(
                "Outlook gave no free/busy times, which only work accounts have. ",
                "Outlook 未提供忙闲信息（只有工作账号才有）。",
            )
            raise ServiceError(f"{text}{error}") from None
        with readable():
            return {
                each["scheduleId"].lower(): [
                    (instant(item["start"]), instant(item["end"]))
                    for item in each["scheduleItems"]
                    if item.get("status") not in FREE
                ]
                for each in answer["value"]
                if not each.get("error") and each.get("scheduleItems") is not None
            }
