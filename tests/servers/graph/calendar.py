"""Outlook's calendars. Whatever Outlook would mail to other people is noted in `mailed`."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from itertools import count, islice
from zoneinfo import ZoneInfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from tests.servers.api import Failure
from tests.servers.graph.protocol import new_id, page, selected

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_GLOBAL_ID = "040000008200E00074C5B7101A82E008" + "0" * 40
_ticks = count()
_ANSWERS = {"accept": "accepted", "tentativelyAccept": "tentativelyAccepted", "decline": "declined"}


def zone(name):
    if name not in WINDOWS_TO_OLSON:
        raise Failure(400, "TimeZoneNotSupportedException")
    return ZoneInfo(WINDOWS_TO_OLSON[name])


def moment(value):
    return datetime.fromisoformat(value["dateTime"]).replace(tzinfo=zone(value["timeZone"]))


def days(recurrence):
    """The days of a series, worked out one by one from the reference's description of each pattern."""
    pattern, span = recurrence["pattern"], recurrence["range"]
    first, kind = date.fromisoformat(span["startDate"]), pattern["type"]

    def fits(day):
        if kind == "daily":
            return (day - first).days % pattern["interval"] == 0
        if kind == "weekly":
            into_week = (first.weekday() - DAYS.index(pattern.get("firstDayOfWeek", "sunday"))) % 7
            weeks = ((day - first).days + into_week) // 7
            return weeks % pattern["interval"] == 0 and DAYS[day.weekday()] in pattern["daysOfWeek"]
        years, length = day.year - first.year, monthrange(day.year, day.month)[1]
        periods = years if "Yearly" in kind else 12 * years + day.month - first.month
        if periods % pattern["interval"] or ("Yearly" in kind and day.month != pattern["month"]):
            return False
        if "absolute" in kind:
            return day.day == min(pattern["dayOfMonth"], length)
        named = [n for n in range(1, length + 1) if DAYS[day.replace(day=n).weekday()] in pattern["daysOfWeek"]]
        return day.day == named[{"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}[pattern["index"]]]

    last = date.fromisoformat(span["endDate"]) if span["type"] == "endDate" else date(2040, 1, 1)
    every = filter(fits, (first + timedelta(n) for n in range((last - first).days + 1)))
    return islice(every, span["numberOfOccurrences"] if span["type"] == "numbered" else None)


class Calendars:
    def __init__(self, user):
        self.user, self.listed, self.events, self.mailed, self.schedules = user, [], {}, [], {}
        self.default = self.add_calendar("Calendar", isDefaultCalendar=True)

    def add_calendar(self, name, **fields):
        owner = {"name": "Me", "address": self.user}
        self.listed.insert(0, {"id": new_id(), "name": name, "canEdit": True, "owner": owner} | fields)
        return self.listed[0]["id"]

    def add(self, fields, calendar=None, uid=None):
        """As Outlook itself would. `uid` is that of an invitation from another program."""
        id = new_id()
        data = b"vCal-Uid\x01\0\0\0" + uid.encode() + b"\0" if uid else id.encode()
        event = {
            "id": id,
            "iCalUId": _GLOBAL_ID + (len(data).to_bytes(4, "little") + data).hex().upper(),
            "type": "seriesMaster" if fields.get("recurrence") else "singleInstance",
            "originalStartTimeZone": fields["start"]["timeZone"],
            "organizer": {"emailAddress": {"name": "Me", "address": "outlook_0A1B@outlook.com"}},
            "responseStatus": {"response": "organizer" if fields.get("isOrganizer", True) else "notResponded"},
            "body": {"contentType": "html", "content": ""},
            **{"isOrganizer": True, "isAllDay": False, "isCancelled": False, "showAs": "busy", "attendees": []},
            **{"isReminderOn": True, "reminderMinutesBeforeStart": 15, "recurrence": None, "onlineMeeting": None},
            **fields,
            **{"_calendar": calendar or self.default, "_changed": {}, "_cancelled": set()},
        }
        self._validate(event)
        self.events[id] = self.touch(event)
        return event

    def touch(self, event):
        tick = next(_ticks)
        event["lastModifiedDateTime"] = f"{datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=tick):%FT%T}.1234567Z"
        event["changeKey"], event["@odata.etag"] = f"key{tick}", f'W/"key{tick}"'
        return event

    def occurrence(self, master, day):
        start, end = moment(master["start"]), moment(master["end"])
        shift = day - start.date()
        times = {
            name: {"dateTime": f"{time + shift:%FT%T}", "timeZone": master[name]["timeZone"]}
            for name, time in (("start", start), ("end", end))
        }
        own = master["_changed"].get(day)
        about = {"id": f"{master['id']}.{day}", "type": "exception" if own else "occurrence", "recurrence": None}
        about |= {"seriesMasterId": master["id"], "originalStart": f"{(start + shift).astimezone(UTC):%FT%T}Z"}
        return master | times | about | (own or {})

    def routes(self):
        events = "calendars/{}/events"
        return [
            ("GET calendars", lambda request: page(request, self.listed)),
            ("POST calendar/getSchedule", self._schedule),
            (f"GET {events}", self._list),
            (f"POST {events}", self._create),
            (f"GET {events}/{{}}", self._get),
            (f"PATCH {events}/{{}}", self._patch),
            (f"DELETE {events}/{{}}", self._delete),
            (f"GET {events}/{{}}/instances", self._instances),
            (f"POST {events}/{{}}/cancel", self._delete),
            (f"POST {events}/{{}}/(accept|tentativelyAccept|decline)", self._respond),
        ]

    def shown(self, event, as_text=True):
        found = {name: value for name, value in event.items() if name[0] != "_"}
        for name in ("start", "end"):
            time = moment(event[name]) if event["isAllDay"] else moment(event[name]).astimezone(UTC)
            found[name] = {"dateTime": f"{time:%FT%T}.0000000", "timeZone": "UTC"}
        if as_text and event["body"]["contentType"] == "html":
            text = re.sub("<[^>]*>", "", re.sub("<br>|</div>", "\r\n", event["body"]["content"]))
            found["body"] = {"contentType": "text", "content": text}
        return found

    def whole(self, master):
        changed = [self.shown(self.occurrence(master, day)) for day in master["_changed"]]
        cancelled = [f"OID.{master['id']}.{day}" for day in master["_cancelled"]]
        return self.shown(master) | {"exceptionOccurrences": changed, "cancelledOccurrences": cancelled}

    def _list(self, request, calendar):
        events = [self.shown(each) for each in self.events.values() if each["_calendar"] == calendar]
        if request.query.get("$orderby") == "lastModifiedDateTime desc":
            events.sort(key=lambda each: each["lastModifiedDateTime"], reverse=True)
        return page(request, events)

    def _find(self, request, id):
        master, _, day = id.partition(".")
        master, day = self.events.get(master), day and date.fromisoformat(day)
        if not master or day in master["_cancelled"]:
            raise Failure(404, "ErrorItemNotFound")
        if request.headers.get("If-Match", master["@odata.etag"]) != master["@odata.etag"]:
            raise Failure(412, "ErrorIrresolvableConflict")
        return master, day, self.occurrence(master, day) if day else master

    def _get(self, request, _, id):
        *_, event = self._find(request, id)
        found, fields = self.shown(event, request.prefers('"text"')), request.query.get("$select")
        if request.query.get("$expand") == "exceptionOccurrences":
            found = self.whole(event)
            found["exceptionOccurrences"] = [selected(each, fields) for each in found["exceptionOccurrences"]]
        return 200, selected(found, fields)

    def _instances(self, request, _, id):
        master, *_ = self._find(request, id)
        start, end = (datetime.fromisoformat(request.query[name]) for name in ("startDateTime", "endDateTime"))
        near = [day for day in days(master["recurrence"]) if abs(day - start.date()).days < 400]
        every = [self.occurrence(master, day) for day in near if day not in master["_cancelled"]]
        return page(request, [self.shown(e) for e in every if moment(e["start"]) < end and moment(e["end"]) > start])

    def _validate(self, event):
        start, end, repeats = moment(event["start"]), moment(event["end"]), event["recurrence"]
        if end < start or (event["isAllDay"] and (start.hour or end.hour or start.tzinfo != end.tzinfo)):
            raise Failure(400, "ErrorInvalidRequest")
        if repeats and repeats["range"]["startDate"] != str(start.date()):
            raise Failure(400, "ErrorInvalidRequest")

    def _tell(self, kind, people, said=None):
        if to := sorted({each["emailAddress"]["address"] for each in people}):
            self.mailed.append((kind, to, *filter(None, [said])))

    def _create(self, request, calendar):
        same = [each for each in self.events.values() if each.get("transactionId") == request.body["transactionId"]]
        if not same:
            same = [self.add(request.body, calendar)]
            self._tell("invitation", same[0]["attendees"])
        return 201, self.shown(same[0])

    def _patch(self, request, _, id):
        master, day, event = self._find(request, id)
        fields, people = request.body, event["attendees"] + request.body.get("attendees", [])
        self._validate(event | fields)
        if "body" in fields and event["onlineMeeting"] and "me-email-text" not in fields["body"]["content"]:
            fields = fields | {"onlineMeeting": None}
        if day:
            master["_changed"].setdefault(day, {}).update(fields)
        else:
            if "start" in fields:
                master |= {"_changed": {}, "_cancelled": set(), "originalStartTimeZone": fields["start"]["timeZone"]}
            master |= fields
            kept = set(days(master["recurrence"])) if master["recurrence"] and master["_changed"] else ()
            master["_changed"] = {day: own for day, own in master["_changed"].items() if day in kept}
        if event["isOrganizer"] and fields.keys() - {"isReminderOn", "reminderMinutesBeforeStart"}:
            self._tell("update", people)
        self.touch(master)
        return 200, self.shown(self._find(request._replace(headers={}), id)[2])

    def _drop(self, master, day):
        if day:
            master["_changed"].pop(day, None)
            self.touch(master)["_cancelled"].add(day)
        else:
            del self.events[master["id"]]

    def _delete(self, request, _, id):
        master, day, event = self._find(request, id)
        if event["isOrganizer"]:
            self._tell("cancellation", event["attendees"], (request.body or {}).get("comment"))
        elif request.method == "POST":
            raise Failure(400, "ErrorInvalidRequest")
        self._drop(master, day)
        return 202 if request.method == "POST" else 204, b""

    def _respond(self, request, _, id, answer):
        master, day, event = self._find(request, id)
        said = {name: value for name, value in request.body.items() if name != "sendResponse"}
        if event["isOrganizer"] or event["isCancelled"] or (said and not request.body["sendResponse"]):
            raise Failure(400, "ErrorInvalidRequest")
        if request.body["sendResponse"]:
            self._tell(answer, [event["organizer"]], said)
        own = master["_changed"].setdefault(day, {}) if day else master
        own["responseStatus"] = {"response": _ANSWERS[answer]}
        self._drop(master, day) if answer == "decline" else self.touch(master)
        return 202, b""

    def _schedule(self, request):
        asked = request.body
        if len(asked["schedules"]) > 20 or (moment(asked["endTime"]) - moment(asked["startTime"])).days > 62:
            raise Failure(400, "ErrorInvalidRequest")
        unknown = {"error": {"responseCode": "ErrorMailRecipientNotFound", "message": "Not found."}}
        told = {who: {"scheduleItems": items} for who, items in self.schedules.items()}
        return 200, {"value": [{"scheduleId": who} | told.get(who, unknown) for who in asked["schedules"]]}
