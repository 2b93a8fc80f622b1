"""Lets the behaviour tests, which speak iCalendar, fill and read the stand-in for Outlook."""

from email import message_from_bytes

from staffroom.services.calendar.ical import parse
from staffroom.services.calendar.outlook.events import ANSWERS, Reader, mailed_uid
from staffroom.services.calendar.outlook.fields import fields, series_fields
from staffroom.services.calendar.people import address
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import split
from tests.calendar.samples import ME

RESPONSES = {name: response for response, name in ANSWERS.items()}


def _people(event):
    def about(line):
        return {"emailAddress": {"name": line.parameter("CN"), "address": address(line)}}

    status = {address(e): {"response": RESPONSES.get(e.parameter("PARTSTAT"), "none")} for e in event.all("ATTENDEE")}
    found = {
        "attendees": [about(e) | {"type": "required", "status": status[address(e)]} for e in event.all("ATTENDEE")]
    }
    if (organizer := event.first("ORGANIZER")) and address(organizer) != ME:
        found |= {"organizer": about(organizer), "isOrganizer": False, "responseStatus": status.get(ME)}
    return found | {"isCancelled": event.text("STATUS") == "CANCELLED"}


class OutlookCalendar:
    def __init__(self, graph):
        self.graph, self._calendars, self._named = graph, graph.calendars, {}

    def put(self, name, text):
        for id in self._named.pop(name, []):
            self._calendars.events.pop(id, None)
        for series in split(parse(text if isinstance(text, bytes) else text.encode())):
            schedule = Schedule(series)
            if schedule.master:
                event = self._calendars.add(series_fields(schedule, [ME]) | _people(schedule.lead), uid=series.uid)
                self._named.setdefault(name, []).append(event["id"])
            else:
                event = self._calendars.touch(
                    next(e for e in self._calendars.events.values() if mailed_uid(e) == series.uid)
                )
            for slot, each in schedule.exceptions.items():
                event["_changed"][slot.date()] = fields(schedule, each, [ME]) | _people(each.event)
            event["_cancelled"] |= {schedule.slot(day).date() for day, _ in schedule.dates("EXDATE")}

    def receive(self, path):
        """Outlook puts an invitation in the calendar as its mail comes."""
        self.graph.mail.add(path.read_bytes(), self.graph.mail.known["inbox"])
        for part in message_from_bytes(path.read_bytes()).walk():
            if b"METHOD:REQUEST" in (text := part.get_payload(decode=True) or b""):
                self.put("invited", text)

    def text(self):
        events = map(self._calendars.whole, self._calendars.events.values())
        return "".join(Reader(each, ME, frozenset([ME])).calendar().render().decode() for each in events)
