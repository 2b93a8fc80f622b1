"""What code can tell of a new mail by itself."""

from dataclasses import dataclass

from staffroom.errors import BadInput
from staffroom.services.mail import account, address
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.mailbox import Mailbox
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


def read(box: Mailbox, mails: list[NewMail]) -> list[Reading]:
    """Leaves out mail that is gone, and unsorted mail that the user has taken out of the inbox."""
    sync(box.store, box.index, 0, only=["inbox", "sent", "drafts"])
    readings = []
    for mail in mails:
        if not box.index.find(mail.id) and mail.key:
            take_in(box.store, box.index, mail.folder, [mail.key], {mail.key: Marks.UNREAD})
        if not box.index.find(mail.id):
            box.refresh()
        if (entry := box.index.find(mail.id)) and (mail.kind or entry.places("inbox")):
            try:
                readings.append(_reading(box, mail, entry))
            except BadInput:
                continue  # It was deleted a moment ago.
    return readings


def _reading(box: Mailbox, mail: NewMail, entry: Entry) -> Reading:
    # A preview has the headers, and spares the download of attachments.
    place = entry.copies[0].place
    preview = next(box.store.previews(place.folder, [place.key]), None)
    whole = Mail(preview.raw) if preview else box.read(entry.id)[1]
    asked_for = [person for person in whole.people("reply-to") if not account.is_own(person)]
    is_known = bool(box.index.written_to(entry.author, 1)) or any(
        each.own and each.id != entry.id for each in box.index.conversation(entry.conversation)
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
