"""An event's alarms and its video link."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from icalendar import vDuration

from staffroom.services.calendar.ical import Component, Property

VIDEO_LINES = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")
ATTACHED = "X-STAFFROOM-ATTACHED"
"""On an event for which Google or Outlook keeps files."""


@dataclass(frozen=True)
class Extras:
    """What to set. None leaves a thing as it is, and an empty value removes it."""

    alarms: list[int] | None = None
    video: str | None = None

    @property
    def fields(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    def put_on(self, event: Component) -> None:
        if self.alarms is not None:
            event.children = [each for each in event.children if each.name != "VALARM"] + [*map(_alarm, self.alarms)]
        if self.video is not None:
            _set_video(event, self.video)


def video_of(event: Component) -> str:
    links = (line.value for name in VIDEO_LINES for line in event.all(name))
    return next((link for link in links if link.lower().startswith("http")), "")


def alarms_of(event: Component) -> list[int]:
    """In minutes before the start. Those set for a fixed time, or by the end, are left out."""
    found = []
    for line in (line for child in event.children if child.name == "VALARM" for line in child.all("TRIGGER")):
        with suppress(ValueError, OverflowError):
            if line.parameter("RELATED").upper() != "END":
                found.append(-vDuration.from_ical(line.value.upper()) // timedelta(minutes=1))
    return sorted({minutes for minutes in found if minutes >= 0})


def _alarm(minutes: int) -> Component:
    return Component("VALARM", ["ACTION:DISPLAY", "DESCRIPTION:Reminder", f"TRIGGER:-PT{minutes}M"])


def _set_video(event: Component, link: str) -> None:
    # Few programs show CONFERENCE (RFC 7986), so the link is also the place of an event that has none.
    if event.text("LOCATION") in ("", video_of(event)):
        event.set("LOCATION", link)
    event.lines = event.without(*VIDEO_LINES).lines
    if link:
        event.add(Property("CONFERENCE;VALUE=URI;FEATURE=VIDEO", link))
