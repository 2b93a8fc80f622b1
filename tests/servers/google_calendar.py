"""A loopback stand-in for Google Calendar's API. It uses none of Staffroom's code, and expands rules with dateutil."""

import re
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from tests.servers import google_discovery
from tests.servers.api import Api, Failure
from tests.servers.loopback import http

PAGE = 7
_PRIVATE = {"reminders", "transparency", "colorId"}
_TIMES = {"start", "end", "recurrence"}
_VERSIONED = {"conferenceData": "conferenceDataVersion", "attachments": "supportsAttachments"}


def merged(old, patch):
    """Objects are merged, lists are replaced, and null removes."""
    new = old | {k: merged(old.get(k, {}), v) if isinstance(v, dict) else v for k, v in patch.items()}
    return {name: value for name, value in new.items() if value not in (None, "", [])}


def moment(value):
    at = datetime.fromisoformat(value.get("dateTime") or value["date"])
    return at.astimezone(ZoneInfo(value["timeZone"])) if "timeZone" in value and at.tzinfo else at


def _page(request, items, **last):
    """The second page is always empty, as any may be."""
    at, _, is_empty = request.query.get("pageToken", "0").partition(" ")
    if is_empty:
        return 200, {"nextPageToken": at}
    end = int(at) + PAGE
    following = {"nextPageToken": f"{end} empty" if end == PAGE else str(end)} if items[end:] else last
    return 200, {"items": items[int(at) : end], **following}


class Google(Api):
    kind = "google"

    def __init__(self, user):
        super().__init__(user)
        self.calendars, self.events, self.busy, self.mailed, self.hidden = {}, {}, {}, [], set()
        self._clock, self.oldest_token = count(1), 0
        self.add_calendar(user, "owner", primary=True)

    def error(self, status, code):
        return {"code": status, "message": "It failed.", "errors": [{"domain": "global", "reason": code}]}

    def routes(self):
        return [
            ("GET users/me/calendarList", self._calendar_list),
            ("GET calendars/{}/events", self._list),
            ("POST calendars/{}/events", self._insert),
            ("GET calendars/{}/events/{}", lambda _, *place: (200, self._find(*place))),
            ("GET calendars/{}/events/{}/instances", self._instances),
            ("(?:PATCH|PUT) calendars/{}/events/{}", self._change),
            ("DELETE calendars/{}/events/{}", self._delete),
            ("POST freeBusy", self._free_busy),
        ]

    def add_calendar(self, id, role, **more):
        about = {"id": id, "summary": id, "accessRole": role, "timeZone": "Asia/Shanghai", "selected": True}
        self.calendars[id], self.events[id] = about | more, {}

    def add(self, event, calendar=None):
        """As another program would. Returns what is stored."""
        calendar, id = calendar or self.user, event.get("id") or f"event{next(self._clock)}"
        usual = {"id": id, "iCalUID": f"{id}@google.com", "status": "confirmed", "sequence": 0, "eventType": "default"}
        usual |= {"organizer": {"email": calendar, "self": True}, "reminders": {"useDefault": True}}
        event = self.events[calendar][id] = merged({}, usual | deepcopy(event))
        for guest in event.get("attendees", []):
            guest.setdefault("responseStatus", "needsAction")
            guest.update({"self": True} if guest["email"] == calendar else {})
        return self.touch(event)

    def touch(self, event):
        event.update(etag=f'"{next(self._clock)}"', updated=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z")
        return event

    def cancel(self, event, calendar=None):
        """Only what the reference promises of a cancelled event is kept."""
        calendar = calendar or self.user
        for each in self.exceptions(event, calendar):
            self.cancel(each, calendar)
        kept = {name: event[name] for name in ("id", "recurringEventId", "originalStartTime") if name in event}
        self.events[calendar][event["id"]] = self.touch(kept | {"status": "cancelled"})

    def exceptions(self, master, calendar):
        return [each for each in self.events[calendar].values() if each.get("recurringEventId") == master["id"]]

    def instance(self, master, start):
        def written(at):
            return master["start"] | ({"dateTime": at.isoformat()} if at.tzinfo else {"date": f"{at:%Y-%m-%d}"})

        suffix = f"{start.astimezone(UTC):%Y%m%dT%H%M%SZ}" if start.tzinfo else f"{start:%Y%m%d}"
        own = {"id": f"{master['id']}_{suffix}", "recurringEventId": master["id"], "recurrence": None}
        end = start + (moment(master["end"]) - moment(master["start"]))
        times = {"start": written(start), "end": written(end), "originalStartTime": written(start)}
        return deepcopy(merged(master, own | times))

    def _rule(self, master):
        return rrulestr("\n".join(master["recurrence"]), dtstart=moment(master["start"]), forceset=True, tzids=ZoneInfo)

    def _find(self, calendar, id):
        events, (series, _, suffix) = self.events[calendar], id.partition("_")
        if id in events:
            return events[id]
        if suffix and "recurrence" in events.get(series, {}):
            start = moment(events[series]["start"] | {"dateTime": suffix})
            if start in self._rule(events[series]):
                return self.instance(events[series], start)
        raise Failure(404, "notFound")

    def _calendar_list(self, request):
        unwanted = "freeBusyReader" if request.query.get("minAccessRole") == "reader" else ""
        return _page(request, [each for each in self.calendars.values() if each["accessRole"] != unwanted])

    def _list(self, request, calendar):
        query, items = request.query, list(self.events[calendar].values())
        items = [each for each in items if each["id"] not in self.hidden or query.get("showHiddenInvitations")]
        if token := query.get("syncToken"):
            if int(token) < self.oldest_token:
                raise Failure(410, "fullSyncRequired")
            items = [each for each in items if int(each["etag"].strip('"')) > int(token)]
        else:
            live = {each["id"] for each in items if each["status"] != "cancelled"}
            items = [each for each in items if live & {each["id"], each.get("recurringEventId")}]
        if "iCalUID" in query:
            return _page(request, [each for each in items if each.get("iCalUID") == query["iCalUID"]])
        return _page(request, items[::-1], nextSyncToken=str(next(self._clock)))

    def _instances(self, request, calendar, id):
        master = self._find(calendar, id)
        low, high = (datetime.fromisoformat(request.query[name]) for name in ("timeMin", "timeMax"))
        span = (each.replace(tzinfo=None) if "date" in master["start"] else each for each in (low, high))
        found = (self.instance(master, each) for each in self._rule(master).between(*span, inc=True))
        return _page(request, [self.events[calendar].get(each["id"], each) for each in found])

    def _body(self, request, calendar):
        if self.calendars[calendar]["accessRole"] == "reader":
            raise Failure(403, "requiredAccessLevel")
        return {k: v for k, v in (request.body or {}).items() if k not in _VERSIONED or _VERSIONED[k] in request.query}

    def _checked(self, event):
        forms = [sorted(event[name].keys() & {"date", "dateTime"}) for name in ("start", "end")]
        needs_zone = "recurrence" in event and forms[0] == ["dateTime"] and "timeZone" not in event["start"]
        if forms[0] != forms[1] or len(forms[0]) != 1 or needs_zone:
            raise Failure(400, "invalid")
        if event.get("reminders", {}).get("useDefault") and event["reminders"].get("overrides"):
            raise Failure(400, "cannotUseDefaultRemindersAndSpecifyOverride")
        return event

    def _mail(self, request, kind, people):
        to = sorted({each["email"] for each in people} - {self.user})
        if to and request.query.get("sendUpdates") == "all":
            self.mailed.append((kind, to))

    def _insert(self, request, calendar):
        body = self._body(request, calendar)
        if "iCalUID" in body or not re.fullmatch("[a-v0-9]{5,1024}", body["id"]):
            raise Failure(400, "invalid")
        if body["id"] in self.events[calendar]:
            raise Failure(409, "duplicate")
        event = self.add(self._checked(body), calendar)
        self._mail(request, "invitation", event.get("attendees", []))
        return 200, event

    def _matching(self, request, calendar, id):
        event = self._find(calendar, id)
        if request.headers.get("If-Match", event["etag"]) != event["etag"]:
            raise Failure(412, "conditionNotMet")
        return event

    def _change(self, request, calendar, id):
        body, old = self._body(request, calendar), self._matching(request, calendar, id)
        guests = old.get("attendees", [])
        if body.pop("attendeesOmitted", False):
            (own,) = body["attendees"]
            body["attendees"] = [*(each for each in guests if each["email"] != own["email"]), merged({}, own)]
            self._mail(request, own["responseStatus"], [old["organizer"]])
        elif body.keys() - _PRIVATE and old.get("organizer", {"self": True}).get("self"):
            self._mail(request, "update", guests + body.get("attendees", []))
        new = self._checked(merged({"id": id} if request.method == "PUT" else old, body))
        moves = any(new.get(name) != old.get(name) for name in _TIMES)
        new = self.add(new | {"sequence": old.get("sequence", 0) + moves}, calendar)
        self.hidden.discard(id)
        for each in self.exceptions(old, calendar) if "recurrence" in old else []:
            if old["start"] != new["start"] or moment(each["originalStartTime"]) not in self._rule(new):
                self.cancel(each, calendar)
            elif same := {k: v for k, v in body.items() if k not in _TIMES and each.get(k) == old.get(k)}:
                self.add(merged(each, same), calendar) if each["status"] != "cancelled" else None
        return 200, new

    def _delete(self, request, calendar, id):
        self._body(request, calendar)
        if (event := self._matching(request, calendar, id))["status"] == "cancelled":
            raise Failure(410, "deleted")
        is_own = event["organizer"].get("self")
        self._mail(
            request, *("cancellation", event.get("attendees", [])) if is_own else ("declined", [event["organizer"]])
        )
        self.cancel(event, calendar)
        return 204, b""

    def _free_busy(self, request):
        low, high = (datetime.fromisoformat(request.body[name]) for name in ("timeMin", "timeMax"))
        if high - low > timedelta(days=62) or len(request.body["items"]) > 50:
            raise Failure(400, "timeRangeTooLong")
        unknown = {"errors": [{"domain": "global", "reason": "notFound"}], "busy": []}
        people = (each["id"] for each in request.body["items"])
        return 200, {"calendars": {who: {"busy": self.busy[who]} if who in self.busy else unknown for who in people}}


@contextmanager
def google_server(user):
    google = Google(user)
    with http(google.answer) as url:
        google.url = f"{url}/calendar/v3"
        yield google
    for exchange in google.exchanges if google_discovery.INSTALLED else ():
        google_discovery.check(*exchange)
