"""What code can tell of a new mail by itself."""

from contextlib import suppress
from dataclasses import dataclass

from staffroom.errors import BadInput
from staffroom.services.mail import account, address
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Mail
from staffroom.services.mail.store import Marks
from staffroom.services.mail.sync import sync, take_in
from staffroom.watch.state import NewMail


@dataclass(frozen=True)
class Reading:
    mail: NewMail
    entry: Entry
    is_mass_mail: bool
    """Sent to a list, by someone with whom the user has no exchange. An alert or a bounce is not."""
    is_settled: bool
    """The user wrote it, or has answered it."""
    is_known: bool
    """The user has written to its sender, or in its conversation."""
    takes_replies: bool


def read(boxes: Mailboxes, mails: list[NewMail]) -> tuple[list[Reading], list[NewMail]]:
    """Also the mail that must wait, as its account may be one that has failed.

    Both leave out mail that is gone, and unsorted mail that the user has taken out of the inbox.
    """
    found = boxes.each(lambda box: _fetched(box, mails))
    readings = {}
    for some in found.values():
        for mail, entry, whole in some:
            if mail.id not in readings:
                readings[mail.id] = _reading(boxes, mail, boxes.find(mail.id) or entry, whole)
    was_read = {box.name for box in found}
    unseen = [mail for mail in mails if boxes.failed and mail.id not in readings and mail.mailbox not in was_read]
    return [readings[mail.id] for mail in mails if mail.id in readings], unseen


def _fetched(box: Mailbox, mails: list[NewMail]) -> list[tuple[NewMail, Entry, Mail]]:
    sync(box.store, box.index, 0, only=["inbox", "sent", "drafts"])
    found = []
    for mail in mails:
        came_here = mail.mailbox in ("", box.name)
        if came_here and mail.key and mail.folder in box.store.folders() and not box.index.find(mail.id):
            take_in(box.store, box.index, mail.folder, [mail.key], {mail.key: Marks.UNREAD})
        if came_here and not box.index.find(mail.id):
            box.refresh()
        if (entry := box.index.find(mail.id)) and (mail.kind or entry.places("inbox")):
            # It may have been deleted a moment ago.
            with suppress(BadInput):
                # A preview has the headers, and spares the download of attachments.
                place = entry.copies[0].place
                preview = next(box.store.previews(place.folder, [place.key]), None)
                found.append((mail, entry, (Mail(preview.raw) if preview else box.read(entry.id)[1])))
    return found


def _reading(boxes: Mailboxes, mail: NewMail, entry: Entry, whole: Mail) -> Reading:
    asked_for = [person for person in whole.people("reply-to") if not account.is_own(person)]
    is_known = bool(boxes.written_to(entry.author, 1)) or any(
        each.own and each.id != entry.id for each in boxes.conversation(entry.conversation)
    )
    by_program = whole.header("auto-submitted").strip().lower().startswith("auto")
    is_alert = by_program and not entry.details["can_unsubscribe"]
    return Reading(
        mail,
        entry,
        is_mass_mail=entry.details["bulk"] and not is_alert and not is_known,
        # A web site's form is "from" the user too, and names the visitor in Reply-To.
        is_settled=entry.answered or (entry.own and not asked_for),
        is_known=is_known,
        takes_replies=not by_program and not all(map(address.takes_no_replies, asked_for or whole.authors)),
    )
