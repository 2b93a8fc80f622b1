"""All of the user's calendars, read as one."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from staffroom.accounts import accounts
from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import index, reading
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.folder import Folder
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.source import Source
from staffroom.services.calendar.times import DAY

MAX_YEARS = 250


@dataclass(frozen=True)
class Agenda:
    events: list[Event]
    problems: list[str]
    """Single events that cannot be read, or not fully."""
    failures: list[str]
    """Whole files or subscriptions that cannot be read. While there is one, no time is known to be free."""
    more: bool = False
    """Whether a search with an open end left some out."""


class Calendars:
    """The configured calendars, brought up to date. A CalDAV server that fails altogether raises ServiceError."""

    def __init__(self) -> None:
        local, account, feeds = Folder(), list[Source](), list[Source]()
        # httpx is imported only for users who need it: it doubles the time that a command takes to start.
        if accounts().text("STAFFROOM_CALDAV_URL"):
            from staffroom.services.calendar import caldav

            account += caldav.calendars()
        if addresses := accounts().text("STAFFROOM_ICS_URLS").strip(","):
            from staffroom.services.calendar.subscription import Subscription

            parts = re.split(r",?\s+|,(?=\w+://)", addresses)
            feeds += [Subscription(text, number) for number, text in enumerate(parts, 1)]
        self.sources = {source.key: source for source in [*account, local, *feeds]}
        errors: dict[Source, ServiceError] = {}
        with ThreadPoolExecutor(8) as pool:
            remote = [(source, pool.submit(index.refresh, source)) for source in account + feeds]
            index.refresh(local)
            for source, work in remote:
                try:
                    work.result()
                except ServiceError as error:
                    errors[source] = error
        if account and errors.keys() >= set(account):
            raise errors[account[0]]
        self.failures = [f"{source.name}: {error}" for source, error in errors.items()]

    def between(self, start: datetime, end: datetime) -> Agenda:
        if end - start > MAX_YEARS * 366 * DAY:
            raise BadInput(f"A range can be at most {MAX_YEARS} years long.")
        events, problems = reading.between(self.sources, start, end, desk().zone)
        return Agenda(events, problems, self.failures + index.failures(self.sources))

    def nearest(self, search: Search, edge: datetime, *, back: bool) -> Agenda:
        events, problems, more = reading.nearest(self.sources, search, edge, desk().zone, back=back)
        return Agenda(events, problems, self.failures + index.failures(self.sources), more)

    def for_new_events(self, name: str = "") -> Source:
        name = name or accounts().text("STAFFROOM_CALENDAR")
        choices = [source for source in self.sources.values() if source.writable]
        if not name and choices[0].key == "local" and accounts().text("STAFFROOM_CALDAV_URL"):
            raise ServiceError("None of the server's calendars can be written to.")
        for source in choices:
            if not name or source.name.casefold() == name.casefold():
                return source
        names = ", ".join(source.name for source in choices)
        raise BadInput(
            say(
                f"There is no calendar {name!r} to write to. Choose from: {names}.",
                f"没有可写入的日历“{name}”。可选：{names}。",
            )
        )


def diagnose() -> str:
    calendars, now = Calendars(), desk().now()
    agenda = calendars.between(now, now + 7 * DAY)
    if agenda.failures:
        raise ServiceError(f"Could not read {'; '.join(agenda.failures)}")
    line = f"{', '.join(source.name for source in calendars.sources.values())}; events in the next 7 days: "
    unreadable = (
        f"; not fully readable: {len(agenda.problems)}, such as {agenda.problems[0]}" if agenda.problems else ""
    )
    return " ".join(f"{line}{len(agenda.events)}{unreadable}".split())
