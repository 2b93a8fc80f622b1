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


def recent(addresses: Iterable[str]) -> tuple[dict[str, list[Written]], bool]:
    """Each one's mail, newest first, and whether all mail could be searched."""
    from staffroom.services.mail.mailbox import open_mailbox
    from staffroom.services.mail.query import Query, Term

    found, since, zone = {}, desk().now() - RECENT, desk().zone
    with open_mailbox() as box:
        gaps = box.refresh()
        for address in addresses:
            entries = box.index.search(Query(((Term("sender", address),),), since=since, limit=MOST_MAILS))
            found[address] = [
                Written(e.id, e.date.astimezone(zone).date(), e.subject, e.details["opening"], e.details["calendars"])
                for e in entries
                if address_in(e.sender) == address
            ]
    return found, not gaps.waiting


def sender_of(mail_id: str) -> str:
    from staffroom.services.mail.mailbox import open_mailbox

    with open_mailbox() as box:
        return address_in(box.entry(mail_id).sender)
