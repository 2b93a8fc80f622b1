"""What guests have written to the user lately."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from staffroom.desk import desk
from staffroom.services.calendar.people import address_in
from staffroom.services.calendar.times import DAY

RECENT = 90 * DAY
MOST_MAILS = 200
"""From one person."""


@dataclass(frozen=True)
class Written:
    id: str
    day: date
    subject: str
    text: str
    """Its opening, without what it quotes."""
    calendars: list[str]


def recent(addresses: Iterable[str]) -> tuple[dict[str, list[Written]], bool, str]:
    """Each one's mail, newest first, whether all mail is indexed, and which accounts could not be read."""
    from staffroom.services.mail.mailboxes import Mailboxes
    from staffroom.services.mail.query import Query, Term

    found, since, zone = {}, desk().now() - RECENT, desk().zone
    with Mailboxes() as boxes:
        gaps = boxes.refresh()
        for address in addresses:
            entries = boxes.matches(Query(((Term("sender", address),),), since=since, limit=MOST_MAILS))
            found[address] = [
                Written(e.id, e.date.astimezone(zone).date(), e.subject, e.details["opening"], e.details["calendars"])
                for e in entries
                if address_in(e.sender) == address
            ]
    return found, not gaps.waiting, boxes.trouble


def sender_of(mail_id: str) -> str:
    from staffroom.services.mail.mailboxes import Mailboxes

    with Mailboxes() as boxes:
        return address_in(boxes.entry(mail_id).sender)
