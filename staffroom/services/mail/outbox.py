"""Saves drafts and sends mail."""

import logging
from dataclasses import dataclass, replace
from email.message import EmailMessage

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.mail import account, address, backends, text
from staffroom.services.mail.filing import mark_answered
from staffroom.services.mail.letter import DRAFT_MARK, Letter, draft_mark
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Mail
from staffroom.services.mail.people import distinct
from staffroom.services.mail.sync import sync

_log = logging.getLogger(__name__)


@dataclass
class Sent:
    refused: dict[str, str]
    copy_problem: str = ""
    draft_problem: str = ""
    mark_problem: str = ""


def check_size(letter: Letter) -> None:
    backends.check_size(
        letter.through, lambda: letter.bcc_header() + letter.as_bytes(letter.as_message(letter.new_message_id()))
    )


def save_draft(boxes: Mailboxes, letter: Letter, replaces: str | None) -> str:
    """Returns the draft's id. The old one goes only once the new one is safe."""
    if replaces:
        _require_own_draft(boxes, replaces)
    old = boxes.holders(replaces) if replaces else []
    message = letter.as_message(letter.new_message_id())
    message[DRAFT_MARK] = draft_mark(Mail(letter.bcc_header() + message.as_bytes()))
    raw = letter.bcc_header() + letter.as_bytes(message)
    with boxes.of(letter.through).faults_named() as box:
        raw = box.store.add("drafts", raw) or raw
        draft_id = Mail(box.store.indexed_part(raw)).id
    if replaces:
        _remove_draft(old, replaces)
    return draft_id


def _require_own_draft(boxes: Mailboxes, draft_id: str) -> None:
    _, mail = boxes.read(draft_id)
    if mail.header(DRAFT_MARK) != draft_mark(mail):
        raise BadInput(f"The user wrote or changed draft {draft_id}, so it stays. Save a new draft beside it.")


def _remove_draft(holders: list[Mailbox], draft_id: str) -> None:
    for box in holders:
        with box.faults_named():
            if entry := box.find(draft_id):
                box.remove_draft(entry)


def send(letter: Letter, message_id: str, draft_id: str | None = None) -> Sent:
    if draft_id:
        # If the draft has gone since it was proposed, the user may have sent it themselves.
        with Mailboxes() as boxes:
            boxes.each(lambda box: sync(box.store, box.index, 0, only=["drafts"]), boxes.holders(draft_id))
            draft = boxes.entry(draft_id)
        if not draft.places("drafts"):
            raise BadInput(
                say(f"Mail {draft_id} is no longer a draft. Nothing was sent.", f"邮件 {draft_id} 已不是草稿，未发送。")
            )
    sent = _post(letter, letter.as_message(message_id), message_id)
    if draft_id:
        try:
            with Mailboxes() as boxes:
                _remove_draft(boxes.holders(draft_id), draft_id)
        except Exception as error:  # The mail has gone: nothing that fails now may make it look unsent.
            sent.draft_problem = str(error)
            _log.warning("A mail was sent, but its draft was not removed. %s", error)
    if letter.answers:
        try:
            mark_answered(letter.answers)
        except Exception as error:  # As above.
            sent.mark_problem = str(error)
            _log.warning("A reply was sent, but the original was not marked. %s", error)
    return sent


def send_calendar(
    to: list[str], subject: str, body: str, ics: bytes, method: str, through: Account | None = None, alias: str = ""
) -> dict[str, str]:
    """Sends an iMIP mail (RFC 6047): the calendar is an alternative to the text, and names its method.

    Returns the server's reason for each address that it refused. The others got the mail.
    """
    through = through or account.first()
    people = distinct(map(address.parse, to))
    own = next((each for each in account.addresses_of(through) if each.key == alias), account.sender(through))
    letter = Letter(own, people, text.one_line(subject), text.tidy(body), through=through)
    if not ics and people[1:]:
        # This is a note beside a vendor's own mail, which may hide the guests from each other.
        letter = replace(letter, to=[], bcc=people)
    if not (method.isascii() and method.isalpha()):
        raise BadInput(f"{method!r} is not a calendar method.")
    message = letter.as_message(message_id := letter.new_message_id())
    if ics:
        message.add_alternative(ics, "text", "calendar", params={"method": method.upper(), "charset": "utf-8"})
    return _post(letter, message, message_id).refused


def _post(letter: Letter, message: EmailMessage, message_id: str) -> Sent:
    through, own = letter.through, account.sender(letter.through)
    sender = letter.sender or own
    if not letter.everyone:
        raise BadInput("The mail has no recipient.")
    raw = letter.as_bytes(message)
    addresses = [person.address for person in letter.everyone]
    sent = Sent(backends.deliver(through, sender.address, addresses, raw, letter.bcc_header()))
    try:
        raw = letter.bcc_header() + raw
        _keep_copy(through, raw, message_id)
    except Exception as error:  # The mail has gone: nothing that fails now may make it look unsent.
        sent.copy_problem = str(error)
        _log.warning("A mail was sent, but no copy is in Sent. %s", error)
    return sent


def _keep_copy(through: Account, raw: bytes, message_id: str) -> None:
    if backends.files_sent_mail(through):
        return
    with Mailbox(through) as box:
        # Other servers file a copy or not as the account is set.
        sync(box.store, box.index, 0, only=["sent"])
        if not box.index.has_sent(message_id):
            box.store.add("sent", raw)
