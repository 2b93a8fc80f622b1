"""Who hears of a change, and whether from the calendar server (RFC 6638) or by our mail."""

from dataclasses import dataclass, field

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.people import (
    address,
    is_among,
    is_user,
    known_as,
    mailbox,
    others,
    own_address,
    person,
)
from staffroom.services.calendar.source import Source


@dataclass
class Audience:
    by_mail: list[str] = field(default_factory=list)
    by_server: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    """Those for whom the calendar holds no address."""
    rooms: list[str] = field(default_factory=list)
    """Those of `by_server` that read no mail."""


def is_ours(source: Source, event: Component) -> bool:
    organizer = event.first("ORGANIZER")
    return not organizer or is_user(organizer, known_as(source))


def guests(source: Source, events: list[Component], notify: bool) -> Audience:
    """Of a change that the user makes as organiser."""
    scheduled = source.schedules and any(is_among(event.first("ORGANIZER"), source.addresses) for event in events)
    return _audience(others(events, "ATTENDEE", known_as(source)), scheduled, notify)


def organizer(source: Source, event: Component, notify: bool) -> Audience:
    """Of the user's answer."""
    scheduled = source.schedules and any(is_among(each, source.addresses) for each in event.all("ATTENDEE"))
    return _audience(others([event], "ORGANIZER", known_as(source))[:1], scheduled, notify)


def _audience(people: list[Property], scheduled: bool, notify: bool) -> Audience:
    found = Audience()
    for each in people:
        name = mailbox(each) or say("someone unnamed", "未署名的人")
        if scheduled and each.parameter("SCHEDULE-AGENT").upper() in ("", "SERVER"):
            found.by_server.append(name)
            found.rooms += [name] * (each.parameter("CUTYPE").upper() in ("RESOURCE", "ROOM"))
        elif notify:
            (found.by_mail if address(each) else found.unreachable).append(name)
    if found.by_server and not notify:
        raise BadInput(
            say(
                "Your calendar server itself tells the others about this, and cannot be stopped. Leave “notify” on.",
                "日历服务器会自行通知其他人，无法关闭。请保留“邮件通知”。",
            )
        )
    return found


def organize(source: Source, event: Component) -> None:
    """A server schedules only for an organiser whom it knows."""
    known = sorted(each for each in source.addresses if source.schedules and "@" in each and "/" not in each)
    mine = known[0] if known and own_address(source) not in known else own_address(source)
    if event.first("ATTENDEE") and not event.first("ORGANIZER") and mine:
        event.add(person("ORGANIZER", mine))


def leave_to_server(source: Source, events: list[Component]) -> None:
    """SCHEDULE-AGENT=CLIENT would keep the server silent about changes from the user's other programs too."""
    for event in events if source.schedules else ():
        for role in ("ORGANIZER", "ATTENDEE"):
            if any(each.parameter("SCHEDULE-AGENT").upper() == "CLIENT" for each in event.all(role)):
                event.put(role, [each.having("SCHEDULE-AGENT", "") for each in event.all(role)])
