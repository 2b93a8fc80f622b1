"""Files mail in every account that holds it, and undoes that."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from staffroom.desk import say
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError, StaffroomError
from staffroom.markdown import plain
from staffroom.services.mail import moves, words
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.filings import Filing, Filings
from staffroom.services.mail.folders import DISCARDED
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.moves import Change, Changing


class Undone(NamedTuple):
    restored: int
    missing: int
    """Mails that have since been moved again or deleted."""


def file_mail(mail_ids: Sequence[str], change: Change, shown: Mapping[str, Sequence[str]] | None = None) -> None:
    """In each account that holds them, or as a card has `shown` them: the ids, by the name of a mailbox."""
    if shown is None:
        with Mailboxes() as boxes:
            shown = {box.name: [each.id for each in mails] for box, mails in indexed(boxes, mail_ids).items()}
    # One id for all accounts, so that one undo covers them.
    filing_id = str(time.time_ns())
    _in_each(shown, lambda box: moves.file(box, shown[box.name], change, filing_id))


def undo(filing_id: str, shown: Collection[str] | None = None) -> Undone:
    with Mailboxes() as boxes:
        parts = {box.name: part for box, part in recorded(boxes, filing_id).items()}
    restored: set[str] = set()
    names = [name for name in parts if shown is None or name in shown]
    _in_each(names, lambda box: restored.update(moves.undo(box, parts[box.name])))
    return Undone(len(restored), len({each.id for name in names for each in parts[name].mails} - restored))


def _in_each(names: Collection[str], work: Callable[[Changing], object]) -> None:
    """An account that fails does not stop the others, and what was done in them is never reported as not done."""
    with Mailboxes() as boxes:
        known = {name: box.account for box, name in boxes.each(lambda box: box.name, at_once=False).items()}
    if any(name not in known for name in names):
        raise ServiceError(
            say("An account is no longer connected. Nothing was changed.", "有账户已不再连接，未做任何更改。")
        )
    failures: dict[str, StaffroomError] = {}
    for name in names:
        try:
            with Changing(known[name]) as box:
                work(box)
        except StaffroomError as error:
            if not boxes.are_several:
                raise
            failures[name] = error
    if not failures:
        return
    why = " ".join(say(f"In “{known[n].name}”: {e}", f"账户“{known[n].name}”：{e}") for n, e in failures.items())
    if done := ", ".join(known[name].name for name in names if name not in failures):
        why = say(f"Done in “{done}” only. ", f"仅在账户“{done}”中完成。") + why
    if any(isinstance(error, OutcomeUnknown) for error in failures.values()):
        raise OutcomeUnknown(why)
    raise PartlyDone(plain(why)) if done else ServiceError(why)


def mark_answered(mail_id: str) -> None:
    with Mailboxes() as boxes:
        boxes.each(lambda box: moves.mark_answered(box, mail_id), boxes.holders(mail_id))


def recorded(boxes: Mailboxes, which: str) -> dict[Mailbox, Filing]:
    """By its id, `last`, or words from a sender, subject or folder. The latest that fits, in each account."""
    kept = boxes.each(lambda box: Filings(box.name).latest_first(), at_once=False)
    filings = sorted((each for some in kept.values() for each in some), key=lambda each: each.id, reverse=True)
    wanted = [] if which.lower() == "last" else words.terms(which)
    for filing in filings:
        text = words.fold(" ".join([filing.id, filing.target, *(f"{m.sender} {m.subject}" for m in filing.mails)]))
        if all(word in text for word in wanted):
            return {box: each for box, some in kept.items() for each in some if each.id == filing.id}
    raise BadInput(
        f"No change to mail that can be undone fits {which[:60]!r}." if filings else "There is nothing to undo."
    )


def located(boxes: Mailboxes, mail_ids: Sequence[str]) -> dict[Mailbox, list[Entry]]:
    """Those mails as they are now, in Trash too."""
    boxes.refresh()
    listed = boxes.each(lambda box: {each for each in mail_ids if moves.is_listed(box, each)}, at_once=False).values()
    if absent := [each for each in mail_ids if not any(each in some for some in listed)]:
        boxes.each(lambda box: moves.index_until_found(box, DISCARDED, absent))
    return indexed(boxes, mail_ids)


def indexed(boxes: Mailboxes, mail_ids: Sequence[str]) -> dict[Mailbox, list[Entry]]:
    """A copy that one account has thrown away is left alone while another account still lists the mail."""
    found = boxes.each(lambda box: {id: entry for id in mail_ids if (entry := box.find(id))}, at_once=False)
    held: dict[Mailbox, dict[str, Entry]] = {box: {} for box in found}
    for id in mail_ids:
        if not (copies := {box: entries[id] for box, entries in found.items() if id in entries}):
            raise boxes.missing(id)
        for box, entry in ({box: entry for box, entry in copies.items() if entry.is_listed} or copies).items():
            held[box][entry.id] = entry
    return {box: list(entries.values()) for box, entries in held.items() if entries}
