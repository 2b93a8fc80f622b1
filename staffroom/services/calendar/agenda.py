"""All of the user's calendars, read as one."""

import threading
from dataclasses import dataclass, field
from datetime import datetime

from staffroom.accounts import Account, accounts
from staffroom.bridge import in_background
from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.calendar import index, kinds, reading
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.folder import Folder
from staffroom.services.calendar.people import addresses_of
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.source import Source, has_server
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


@dataclass
class _Read:
    """What came of bringing one account up to date."""

    account: Account
    served: list[Source] = field(default_factory=list)
    feeds: list[Source] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    error: ServiceError | None = None
    """Why its server fails altogether."""
    errors: dict[Source, ServiceError] = field(default_factory=dict)

    def failures(self, named: bool) -> list[str]:
        whose = f"{self.account.name}: " if named else ""
        single = [
            f"{each.name}: {error}" for each, error in self.errors.items() if each in self.feeds or not self.error
        ]
        return [f"{whose}{text}" for text in filter(None, [self.error, *single])]

    def default(self) -> Source:
        """No other account stands in: a work event must not land in a private calendar."""
        if self.error:
            raise ServiceError(f"{self.account.name}: {self.error}")
        for source in self.served:
            if source.writable:
                return source
        name = self.account.name
        raise ServiceError(
            say(f"None of the calendars of the account {name} can be written to.", f"账户 {name} 没有可写入的日历。")
        )


def _read(account: Account) -> _Read:
    read = _Read(account)
    try:
        read.feeds = kinds.subscriptions_of(account)
        if has_server(account):
            served, read.unread = kinds.calendars_of(account)
            read.served = [*served]
    except ServiceError as error:
        read.error = error
    at_once = threading.Semaphore(8)

    def refresh(source: Source) -> None:
        with at_once:
            index.refresh(source)

    work = {each: in_background("calendar", refresh, each) for each in read.served + read.feeds}
    for source, refreshing in work.items():
        try:
            refreshing.result()
        except ServiceError as error:
            read.errors[source] = error
    if read.served and read.errors.keys() >= set(read.served):
        read.error = read.errors[read.served[0]]
    return read


class Calendars:
    """The calendars of every account, brought up to date. If no account can be read at all, ServiceError says why."""

    def __init__(self) -> None:
        local = Folder()
        listed = [each for each in accounts().listed if has_server(each) or each.ics_urls]
        work = [in_background("calendars", _read, account) for account in listed]
        index.refresh(local)
        self._read = [each.result() for each in work]
        if len(self._read) == 1 and (error := self._read[0].error):
            raise error
        self.failures = [failure for each in self._read for failure in each.failures(named=len(self._read) > 1)]
        if self._read and all(each.error for each in self._read):
            raise ServiceError(" ".join(self.failures))
        self.unread = [name for each in self._read for name in each.unread]
        """The calendars that are left out as other people's. One may be the user's after all."""
        served, feeds = ([s for each in self._read for s in getattr(each, kind)] for kind in ("served", "feeds"))
        self.sources: dict[str, Source] = {source.key: source for source in [*served, local, *feeds]}
        self._names = {key: {source.name.casefold()} for key, source in self.sources.items()}
        several = bool(accounts().listed[1:])
        for source in self.sources.values():
            if source is not local:
                label = f"{source.name} ({source.account.name})"
                self._names[source.key].add(label.casefold())
                source.name = label if several else source.name

    def raise_if_an_account_failed(self) -> None:
        """For when something is not found: it may be there."""
        if failed := [f"{each.account.name}: {each.error}" for each in self._read if each.error]:
            raise ServiceError(" ".join(failed))

    def between(self, start: datetime, end: datetime) -> Agenda:
        if end - start > MAX_YEARS * 366 * DAY:
            raise BadInput(f"A range can be at most {MAX_YEARS} years long.")
        events, problems = reading.between(self.sources, start, end, desk().zone)
        return Agenda(events, problems, self.failures + index.failures(self.sources))

    def nearest(self, search: Search, edge: datetime, *, back: bool) -> Agenda:
        events, problems, more = reading.nearest(self.sources, search, edge, desk().zone, back=back)
        return Agenda(events, problems, self.failures + index.failures(self.sources), more)

    def for_new_events(self, name: str = "", invited: str = "") -> Source:
        """`name` is a calendar's or an account's. `invited` is the user's address that an invitation came to."""
        served = [each for each in self._read if has_server(each.account)]
        choices = [source for source in self.sources.values() if source.writable]
        wanted = name or accounts().text("STAFFROOM_CALENDAR")
        named = [each for each in choices if wanted.casefold() in self._names[each.key]]
        named.sort(key=lambda each: each.name.casefold() != wanted.casefold())
        for read in served:
            if invited in addresses_of(read.account):
                return next((each for each in named if each in read.served), None) or read.default()
        if named:
            return named[0]
        for read in served:
            if wanted.casefold() in ("", read.account.name.casefold()):
                return read.default()
        if not wanted:
            return self.sources["local"]
        self.raise_if_an_account_failed()
        names = ", ".join(source.name for source in choices)
        raise BadInput(
            say(
                f"There is no calendar {wanted!r} to write to. Choose from: {names}.",
                f"没有可写入的日历“{wanted}”。可选：{names}。",
            )
        )


def diagnose() -> str:
    calendars, now = Calendars(), desk().now()
    agenda = calendars.between(now, now + 7 * DAY)
    if agenda.failures:
        raise ServiceError(say("Could not read ", "无法读取 ") + "; ".join(agenda.failures))
    names, count = ", ".join(source.name for source in calendars.sources.values()), len(agenda.events)
    line = say(f"{names}; events in the next 7 days: {count}", f"{names}；未来 7 天的日程：{count}")
    if problems := agenda.problems:
        line += say(
            f"; not fully readable: {len(problems)}, such as {problems[0]}",
            f"；未能完整读取：{len(problems)}，例如 {problems[0]}",
        )
    return " ".join(line.split())
