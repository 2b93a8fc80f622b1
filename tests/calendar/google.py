"""Lets the behaviour tests, which speak iCalendar, fill and read the stand-in for Google Calendar."""

from collections import defaultdict
from email import message_from_bytes

from staffroom.services.calendar.google.events import ANSWERS, Reader, is_gone, series_of
from staffroom.services.calendar.google.fields import dates, fields, patch, series_fields
from staffroom.services.calendar.ical import digest, parse
from staffroom.services.calendar.people import address
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.series import sequence, split
from tests.calendar.samples import ME
from tests.servers.google_calendar import moment

RESPONSES = {name: response for response, name in ANSWERS.items()}


def _about(event):
    def who(line):
        return {"email": address(line), "displayName": line.parameter("CN")}

    answers = [(each, RESPONSES.get(each.parameter("PARTSTAT"), "needsAction")) for each in event.all("ATTENDEE")]
    found = {"attendees": [who(each) | {"responseStatus": answer} for each, answer in answers]}
    if (organizer := event.first("ORGANIZER")) and address(organizer) != ME:
        found["organizer"] = who(organizer)
    return found | {"sequence": sequence(event)}


class GoogleCalendar:
    def __init__(self, server, import_mail):
        self.server, self._import_mail, self._named = server, import_mail, {}

    def put(self, name, text):
        server = self.server
        for each in self._named.pop(name, []):
            server.cancel(each)
        for series in split(parse(text if isinstance(text, bytes) else text.encode())):
            schedule, id = Schedule(series), digest(f"elsewhere {series.uid}")
            for each in server.exceptions({"id": id}, ME) if schedule.master else []:
                del server.events[ME][each["id"]]
                server.oldest_token = 10**9
            master = patch({}, {}, series_fields(schedule, [ME])) | _about(schedule.lead)
            master |= {"id": id, "iCalUID": series.uid, "recurrence": master["recurrence"] + dates(schedule, "EXDATE")}
            made = [server.add(master)] if schedule.master else []
            for slot, each in schedule.exceptions.items():
                own = server.instance(master, moment(master["start"]).replace(*slot.timetuple()[:5]))
                made.append(server.add(own | patch({}, {}, fields(schedule, each, [ME])) | _about(each.event)))
            for item, event in zip(made, series.events, strict=True):
                server.cancel(item) if series.is_cancelled(event) else None
            self._named.setdefault(name, []).extend(made)

    def receive(self, path):
        """Google puts an invitation in the calendar as its mail comes."""
        self._import_mail(path)
        for part in message_from_bytes(path.read_bytes()).walk():
            if b"METHOD:REQUEST" in (text := part.get_payload(decode=True) or b"") and b"ORGANIZER" in text:
                self.put(digest(text), text)

    def text(self):
        series = defaultdict(list)
        for item in self.server.events[ME].values():
            series[series_of(item)].append(item)
        live = (items for items in series.values() if not all(map(is_gone, items)))
        return "".join(Reader(ME, "UTC", []).calendar(items).render().decode() for items in live)
