"""What is known of other people's time: from the calendar server, and from their mail."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from datetime import date, timedelta

from staffroom.desk import desk, say
from staffroom.errors import ServiceError
from staffroom.services.calendar import correspondence, remarks
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.people import address_in, all_own
from staffroom.services.calendar.remarks import Remark
from staffroom.services.calendar.source import KnowsOthers
from staffroom.services.calendar.times import Span, local

MOST_GUESTS = 50


@dataclass(frozen=True)
class Guest:
    entry: str
    busy: list[Span] | None
    """None if no server tells."""
    remarks: list[Remark]

    def away(self, span: Span) -> list[Remark]:
        return [each for each in self.remarks if each.away and each.names(*days_of(span))]


def days_of(span: Span) -> tuple[date, date]:
    return span[0].date(), max(span[0], span[1] - timedelta(seconds=1)).date()


def look_up(calendars: Calendars, entries: Sequence[str], span: Span) -> tuple[list[Guest], list[str]]:
    """Also what could not be asked. Neither the server nor the mailbox is needed for a meeting to be booked."""
    known = {*all_own(), *(each for source in calendars.sources.values() for each in source.addresses)}
    people = {address_in(each) if "@" in each else each: each for each in entries if address_in(each) not in known}
    addresses, troubles, zone = [each for each in people if "@" in each][:MOST_GUESTS], [], desk().zone
    busy: dict[str, list[Span]] = {}
    mails: dict[str, list[correspondence.Written]] = {}
    if addresses:
        sources = reversed(calendars.sources.values())
        servers = {each.account: each for each in sources if each.schedules and isinstance(each, KnowsOthers)}
        with ThreadPoolExecutor(len(servers) or 1) as pool:
            asked = [pool.submit(copy_context().run, each.busy_times, addresses, span) for each in servers.values()]
            try:
                mails, whole, trouble = correspondence.recent(addresses)
                troubles += [trouble] * bool(trouble)
                troubles += [] if whole else [say("Not all mail is indexed yet.", "部分邮件尚未建立索引。")]
            except ServiceError as error:
                troubles.append(say("Their mail could not be read. ", "无法读取对方的邮件。") + str(error))
            for answer in asked:
                try:
                    for who, spans in answer.result().items():
                        busy.setdefault(who, []).extend((local(a, zone), local(b, zone)) for a, b in spans)
                except ServiceError as error:
                    troubles.append(str(error))
    days = (*days_of(span), desk().now().date())
    return [
        Guest(each, busy.get(who), remarks.bearing_on(mails.get(who, []), *days)) for who, each in people.items()
    ], troubles
