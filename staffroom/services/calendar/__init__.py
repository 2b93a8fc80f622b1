"""The user's calendars: local `.ics` files, a CalDAV account and read-only subscriptions."""

from staffroom.services.calendar.agenda import diagnose
from staffroom.services.calendar.importing import import_file

__all__ = ["diagnose", "import_file"]
