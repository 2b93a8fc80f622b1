"""A Google account's calendars. A document is one event, or one series with its exceptions."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar import people, vendors
from staffroom.services.calendar.google.events import Reader, is_gone
from staffroom.services.calendar.google.mirror import Mirror, every, readable
from staffroom.services.calendar.google.plans import Held, Plan
from staffroom.services.calendar.google.writing import Writing
from staffroom.services.calendar.ical import digest
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.source import Document, Message, Telling, changed_elsewhere, has_server
from staffroom.services.calendar.times import Span
from staffroom.services.vendor_api import Json, VendorApi, segment

_WRITERS = ("owner", "writer", "writerWithoutPrivateAccess")
_PEOPLE_AT_ONCE = 50


def calendars(account: Account) -> tuple[list[Calendar], list[str]]:
    """Those that are read, and the names of the ticked ones that are not."""
    api = VendorApi(account)
    listed = every(api, "users/me/calendarList", {"maxResults": 250, "showHidden": "true"})
    with readable():
        shown = [each for each in listed if each.get("primary") or (each.get("selected") and not each.get("hidden"))]
        shown.sort(key=lambda each: (not each.get("primary"), each["id"]))
        read = [each for each in shown if each["accessRole"] != "freeBusyReader" and _takes_the_users_time(each)]
        if not read:
            raise ValueError("every account has a primary calendar")
        connected = {people.address_in(each.address) for each in accounts().listed if has_server(each)}
        unread = [_name(each) for each in shown if each not in read and each["id"].lower() not in connected]
        return [Calendar(api, account, each) for each in read], unread


def _name(about: Json) -> str:
    return str(about.get("summaryOverride") or about.get("summary") or about["id"])


def _is_anothers(about: Json) -> bool:
    """Another account's own calendar, or a room's."""
    is_room = about["id"].endswith("@resource.calendar.google.com")
    return is_room or not (about.get("primary") or about["id"].endswith(".calendar.google.com"))


def _takes_the_users_time(about: Json) -> bool:
    """A colleague's calendar does not. People do share their private one with their work account, as its owner."""
    if not _is_anothers(about):
        return True
    is_managed = about["accessRole"] == "owner" and not about["id"].endswith(".calendar.google.com")
    return is_managed or about["id"].lower() in people.all_own()


class Calendar:
    schedules = True
    notes_go_with: tuple[Telling, ...] = ("answer",)

    def __init__(self, api: VendorApi, account: Account, about: Json) -> None:
        self._api, self.account, user = api, account, people.address_in(account.address)
        self._path = f"calendars/{segment(about['id'])}/events"
        self.key = digest(f"google {user} {about['id']}")
        self.name = _name(about)
        # In another person's own calendar, Google would answer and invite in their name.
        self.writable = about["accessRole"] in _WRITERS and not _is_anothers(about)
        self.addresses = frozenset(people.addresses_of(account))
        reminders = about.get("defaultReminders", [])
        self._reader = Reader(user if self.writable else "", about.get("timeZone") or "UTC", reminders)
        # Another role sees other details of the same events.
        self._mirror = Mirror(api, self._path, f"{self.key} {about['accessRole']}")
        self._listed: dict[str, tuple[str, str]] | None = None
        self._is_stale = False

    @cached_property
    def tag(self) -> str:
        return self._marked(self._mirror.sync())

    def _marked(self, mark: str) -> str:
        return digest(f"{mark} {self._reader}")

    def _listing(self) -> dict[str, tuple[str, str]]:
        if self._listed is None:
            if self._is_stale:
                self._mirror.sync()
            self._listed = self._mirror.listing()
        return self._listed

    def versions(self) -> dict[str, str]:
        return {address: self._marked(mark) for address, (_, mark) in self._listing().items()}

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        listed = self._listing()
        found = self._mirror.items([listed[each][0] for each in addresses if each in listed])
        for address in addresses:
            series, mark = listed.get(address, ("", ""))
            if all(map(is_gone, items := found.get(series, []))):
                yield Document(address, "", None)
                continue
            try:
                document = Document(address, self._marked(mark), self._reader.calendar(items).render())
            except ValueError, LookupError, TypeError, AttributeError, OverflowError:
                document = Document(address, "", None, f"“{str(items[0].get('summary'))[:80]}” cannot be read")
            yield document

    def own_uid(self, mailed: str) -> str:
        return self._mirror.own_uid(mailed)

    def check(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        wanted = vendors.schedule_of(data)
        held = self._held(address, version, wanted, message)
        if wanted:
            self._plan(wanted, message).check(held, message, self._reader)

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        self.save_with(address, data, version, Message(shown=reply))

    def save_with(self, address: str, data: bytes | None, version: str | None, message: Message) -> None:
        # The ETag of a series says nothing of its exceptions, so it is read again.
        self._listed, self._is_stale, wanted = None, True, vendors.schedule_of(data)
        held = self._held(address, version, wanted, message)
        writing = Writing(self._api, self._path, self._reader.user, message, self._again)
        try:
            with vendors.in_steps(lambda: writing.has_begun):
                if held and held.is_invitation and wanted and message.answer:
                    writing.answer(held, wanted, self.addresses)
                elif wanted:
                    plan = self._plan(wanted, message)
                    writing.update(held, plan) if held else writing.create(plan, plan.new(self._reader))
                for item in held.whole if held and not wanted else []:
                    writing.remove(item)
        finally:
            self._listed = None

    def _plan(self, wanted: Schedule, message: Message) -> Plan:
        # An event from a mail may claim to be a part of any other.
        return Plan(wanted, self.addresses, lambda id: None if message.answer else self._mirror.item(id))

    def _held(self, address: str, version: str | None, wanted: Schedule | None, message: Message) -> Held | None:
        if version is not None:
            series, mark = self._listing().get(address, ("", ""))
            if self._marked(mark) != version:
                raise changed_elsewhere()
            return Held.of(self._mirror.items([series])[series], self._reader)
        if not (wanted and message.answer and wanted.lead.first("ORGANIZER")):
            return None
        # Google can be set to hide a stranger's invitation until it is answered.
        items = every(self._api, self._path, {"iCalUID": wanted.series.uid, "showHiddenInvitations": "true"})
        if all(map(is_gone, items)):
            return None
        held = Held.of(items, self._reader)
        organizers = {people.address(each.lead.first("ORGANIZER")) for each in (held.schedule, wanted)}
        return held if len(organizers) == 1 else None

    def _again(self, series: str) -> Held:
        self._mirror.sync()
        return Held.of(self._mirror.items([series])[series], self._reader)

    def busy_times(self, addresses: Sequence[str], span: Span) -> vendors.Busy:
        return vendors.busy_in_parts(self._busy, addresses, span, _PEOPLE_AT_ONCE)

    def _busy(self, addresses: list[str], span: Span) -> vendors.Busy:
        start, end = (each.isoformat() for each in span)
        asked = {"timeMin": start, "timeMax": end, "items": [{"id": each} for each in addresses]}
        try:
            answer = self._api.json("POST", "freeBusy", body=asked, only_reads=True)
        except ServiceError as error:
            raise ServiceError(
                say("Google gave no free/busy times. ", "Google 未提供忙闲信息。") + str(error)
            ) from None
        with readable():
            return {
                who.lower(): [
                    (datetime.fromisoformat(each["start"]), datetime.fromisoformat(each["end"]))
                    for each in about.get("busy", [])
                ]
                for who, about in answer["calendars"].items()
                if not about.get("errors")
            }
