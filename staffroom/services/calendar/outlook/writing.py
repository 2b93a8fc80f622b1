"""Makes Outlook's event what the changed iCalendar text says, by sending only the difference."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from staffroom.services.calendar.outlook.clock import written
from staffroom.services.calendar.outlook.events import CONTENT, ORIGIN, OWN_UID, Item, Reader
from staffroom.services.calendar.outlook.fields import changed, exceptions, series_fields, with_joining
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import split
from staffroom.services.calendar.source import Message, changed_elsewhere
from staffroom.services.calendar.times import DAY, zoned
from staffroom.services.calendar.vendors import in_steps
from staffroom.services.microsoft import Graph, readable, unless_gone
from staffroom.services.vendor_api import segment

_ANSWERS = {"accept": "accept", "decline": "decline", "tentative": "tentativelyAccept"}
_CONFLICT = "ErrorIrresolvableConflict"
"""It comes with 409 as well as 412."""
_AS_HTML = {"Prefer": 'outlook.body-content-type="html"'}
_INHERITED = "body,showAs,sensitivity,categories,importance,hideAttendees,responseRequested,allowNewTimeProposals"


def read(graph: Graph, path: str) -> Item | None:
    item = graph.find(path, {"$select": CONTENT})
    if not (item and item.get("recurrence")):
        return item
    more = {"$select": f"{CONTENT},cancelledOccurrences,exceptionOccurrences", "$expand": "exceptionOccurrences"}
    return graph.find(path, more)


@dataclass(frozen=True)
class Held:
    """An event as Outlook has it."""

    item: Item
    reader: Reader
    schedule: Schedule

    @property
    def is_invitation(self) -> bool:
        """A ticket that came by mail is the user's own event, and Graph takes no answer to it."""
        return not self.item.get("isOrganizer")

    @classmethod
    def of(cls, item: Item, reader_of: Callable[[Item], Reader]) -> Held:
        with readable():
            reader = reader_of(item)
            return cls(item, reader, Schedule(split(reader.calendar())[0]))


class Writing:
    """One change, which may take several requests."""

    def __init__(
        self,
        graph: Graph,
        events: str,
        addresses: frozenset[str],
        reader_of: Callable[[Item], Reader],
        message: Message,
    ) -> None:
        self._graph, self._events, self._addresses = graph, events, addresses
        self._reader_of, self._message = reader_of, message
        self._has_begun = False

    def carry_out(self, held: Held | None, wanted: Schedule | None) -> None:
        with in_steps(lambda: self._has_begun, _CONFLICT):
            if held and held.is_invitation and self._message.answer:
                slot = self._message.slot if held.schedule.repeats else None
                self._answer(self._occurrence(held, slot) if slot else held.item, self._message.answer)
            elif held and wanted:
                self._update(held, wanted)
            elif wanted:
                self._create(wanted)
            elif held:
                self._remove(held.item)

    def _create(self, wanted: Schedule) -> None:
        fields = series_fields(wanted, self._addresses, is_new=True)
        fields = {name: value for name, value in (fields | self._inherited(wanted)).items() if value is not None}
        made = self._send("POST", self._events, fields | {"transactionId": OWN_UID + wanted.series.uid})
        if wanted.exceptions or wanted.lead.first("EXDATE"):
            self._set_exceptions(self._again(made), wanted, is_new=True)

    def _inherited(self, wanted: Schedule) -> Item:
        """A series that takes over from another gets what iCalendar does not hold of it."""
        if not (origin := wanted.lead.text(ORIGIN)):
            return {}
        before = self._again({"id": origin})
        edited = changed(*(series_fields(each, self._addresses) for each in (before.schedule, wanted)))
        whole = self._graph.json("GET", self._path(before.item), params={"$select": _INHERITED}, headers=_AS_HTML)
        return {name: whole[name] for name in _INHERITED.split(",") if name in whole and name not in edited}

    def _update(self, held: Held, wanted: Schedule) -> None:
        old, new = (series_fields(each, self._addresses) for each in (held.schedule, wanted))
        # A ticket that was declined is kept only as free time.
        if self._message.answer in ("accept", "tentative") and not new["isAllDay"]:
            new["showAs"] = "busy"
        if fields := changed(old, new):
            self._patch(held.item, fields)
            if not (wanted.exceptions or wanted.lead.first("EXDATE")):
                return
            # Outlook passes some changes on to a series' exceptions, and drops them all when the series moves.
            held = self._again(held.item)
        self._set_exceptions(held, wanted)

    def _set_exceptions(self, held: Held, wanted: Schedule, *, is_new: bool = False) -> None:
        for slot, fields in exceptions(held.schedule, wanted, self._addresses, is_new=is_new).items():
            occurrence = self._occurrence(held, slot)
            self._patch(occurrence, fields) if fields else self._remove(occurrence)

    def _patch(self, item: Item, fields: Item) -> None:
        if "body" in fields and item.get("onlineMeeting"):
            whole = self._graph.json("GET", self._path(item), params={"$select": "body"}, headers=_AS_HTML)
            with readable():
                fields = fields | {"body": with_joining(fields["body"]["content"], whole["body"]["content"])}
        self._send("PATCH", self._path(item), fields, self._if_match(item))

    def _remove(self, item: Item) -> None:
        if item.get("isCancelled") or (item.get("isOrganizer") and not item.get("attendees")):
            self._send("DELETE", self._path(item), None, self._if_match(item))
        elif item.get("isOrganizer"):
            self._send("POST", f"{self._path(item)}/cancel", {"comment": self._message.note})
        else:
            self._answer(item, "decline")
            # Outlook keeps a declined event only if the user has set it to.
            with unless_gone():
                self._send("DELETE", self._path(item), None)

    def _answer(self, item: Item, answer: str) -> None:
        message = self._message
        said: Item = {"sendResponse": message.shown} | ({"comment": message.note} if message.note else {})
        if message.suggested:
            said["proposedNewTime"] = {"start": written(message.suggested[0]), "end": written(message.suggested[1])}
        self._send("POST", f"{self._path(item)}/{_ANSWERS[answer]}", said)

    def _occurrence(self, held: Held, slot: datetime) -> Item:
        if not (known := held.schedule.at(slot)):
            raise changed_elsewhere()
        start, end = (zoned(each, UTC).astimezone(UTC) for each in (known.start, known.end))
        near = {"startDateTime": (start - DAY).isoformat(), "endDateTime": (end + DAY).isoformat(), "$select": CONTENT}
        for each in self._graph.every(f"{self._path(held.item)}/instances", near):
            with readable():
                if held.schedule.slot(held.reader.original_start(each)) == slot:
                    return each
        raise changed_elsewhere()

    def _again(self, item: Item) -> Held:
        if not (found := read(self._graph, self._path(item))):
            raise changed_elsewhere()
        return Held.of(found, self._reader_of)

    def _path(self, item: Item) -> str:
        with readable():
            return f"{self._events}/{segment(item['id'])}"

    def _if_match(self, item: Item) -> dict[str, str]:
        with readable():
            return {"If-Match": item["@odata.etag"]}

    def _send(self, method: str, path: str, body: Item | None, headers: dict[str, str] | None = None) -> Item:
        answer = self._graph.json(method, path, body=body, headers=headers)
        self._has_begun = True
        return answer
