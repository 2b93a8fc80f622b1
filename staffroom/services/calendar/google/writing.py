"""Sends one change, which may take several requests. Each is conditional, and names only what differs."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime

from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.calendar.google.events import is_gone, is_organizer, moment_of
from staffroom.services.calendar.google.mirror import every, readable
from staffroom.services.calendar.google.plans import Held, Plan
from staffroom.services.calendar.people import is_user
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.source import Message, changed_elsewhere
from staffroom.services.calendar.times import DAY, zoned
from staffroom.services.vendor_api import Json, Refused, VendorApi, segment

_ANSWERS = {"accept": "accepted", "decline": "declined", "tentative": "tentative"}
# Without these, Google ignores the conference and the attachments in a request.
_UNDERSTOOD = {"conferenceDataVersion": 1, "supportsAttachments": "true"}


class Writing:
    def __init__(self, api: VendorApi, path: str, user: str, message: Message, again: Callable[[str], Held]) -> None:
        """`again` reads the series of an id afresh."""
        self._api, self._path, self._user, self._message, self._again = api, path, user, message, again
        self.has_begun = False

    def create(self, plan: Plan, body: Json) -> None:
        try:
            self._send("POST", None, body)
        except Refused as error:
            if error.status != 409:
                raise
            there = self._api.json("GET", f"{self._path}/{body['id']}")
            if not is_gone(there):
                text = say("That event is in the calendar already.", "该日程已在日历中。")
                raise ServiceError(text) from None
            # A deleted event keeps its id.
            self._send("PUT", there, body | {"status": "confirmed", "sequence": there.get("sequence", 0)})
        if plan.wanted.exceptions:
            self._set_occurrences(self._again(body["id"]), plan)

    def update(self, held: Held, plan: Plan) -> None:
        if held.master and (edits := plan.of_series(held)):
            self._send("PATCH", held.master, edits)
            if not (held.exceptions or plan.wanted.exceptions):
                return
            # Google passes some changes on to a series' exceptions, and may drop them when the series moves.
            held = self._again(held.master["id"])
        self._set_occurrences(held, plan)

    def _set_occurrences(self, held: Held, plan: Plan) -> None:
        for slot, edits in plan.of_occurrences(held).items():
            item = self._occurrence(held, slot)
            self._send("PATCH", item, edits) if edits else self.remove(item)

    def remove(self, item: Json) -> None:
        if is_organizer(item):
            # Guests outside Google would otherwise keep the meeting.
            self._send("DELETE", item, mails=bool(item.get("attendees")))
        elif self._message.note and self._message.shown:
            self._send("DELETE", self._answer(item, "declined", mails=True), mails=False)
        else:
            self._send("DELETE", item)

    def answer(self, held: Held, wanted: Schedule, addresses: Collection[str]) -> None:
        slot, answer = self._message.slot if held.schedule.repeats else None, _ANSWERS[self._message.answer]
        if slot:
            self._answer(self._occurrence(held, slot), answer)
            return
        if held.master:
            self._answer(held.master, answer)
            held = self._again(held.master["id"]) if held.exceptions else held
        for slot, item in held.exceptions.items():
            people = each.event.all("ATTENDEE") if (each := wanted.at(slot)) and not is_gone(item) else []
            is_meant = any(is_user(one, addresses) and one.parameter("PARTSTAT") == answer.upper() for one in people)
            if is_meant and self._own_entry(item).get("responseStatus") != answer:
                self._answer(item, answer, mails=False if held.master else None)

    def _own_entry(self, item: Json) -> Json:
        return next((each for each in item.get("attendees", []) if each.get("self")), {"email": self._user})

    def _answer(self, item: Json, answer: str, mails: bool | None = None) -> Json:
        entry = self._own_entry(item) | {"responseStatus": answer, "comment": self._message.note}
        return self._send("PATCH", item, {"attendees": [entry], "attendeesOmitted": True}, mails)

    def _occurrence(self, held: Held, slot: datetime) -> Json:
        if slot in held.exceptions:
            return held.exceptions[slot]
        if held.master and (known := held.schedule.at(slot)):
            start = zoned(known.start, UTC).astimezone(UTC)
            near = {"timeMin": (start - DAY).isoformat(), "timeMax": (start + DAY).isoformat()}
            for each in every(self._api, f"{self._path}/{segment(held.master['id'])}/instances", near):
                with readable():
                    if held.schedule.slot(moment_of(each["originalStartTime"])) == slot:
                        return each
        raise changed_elsewhere()

    def _send(self, method: str, item: Json | None, body: Json | None = None, mails: bool | None = None) -> Json:
        with readable():
            path = f"{self._path}/{segment(item['id'])}" if item else self._path
            headers = {"If-Match": item["etag"]} if item else {}
        mails = self._message.shown if mails is None else mails
        params = {"sendUpdates": "all" if mails else "none"} | (_UNDERSTOOD if body else {})
        answer = self._api.json(method, path, params=params, body=body, headers=headers)
        self.has_begun = True
        return answer
