"""Moves and marks mail in one mailbox, and undoes that. Nothing is ever deleted for good."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.mail.entry import Copy, Entry
from staffroom.services.mail.filings import Filed, Filing, Filings
from staffroom.services.mail.folders import DISCARDED, EVERYTHING, LABEL, ON_REQUEST, role_by_name
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.store import Marks, Place
from staffroom.services.mail.sync import sync

_NO_MARKS = Marks(0)


@dataclass(frozen=True)
class Change:
    to: str = ""
    """`trash`, `archive`, `inbox`, `junk`, or the title of a folder or label, which is made if it is missing."""
    on: Marks = _NO_MARKS
    off: Marks = _NO_MARKS


class _Step(NamedTuple):
    entry: Entry
    on: Marks
    off: Marks
    moves: list[tuple[Place, str]]


class Changing(Mailbox):
    """A failure after the first change must not read as "nothing happened"."""

    has_begun = False

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: object) -> None:
        try:
            super().__exit__(kind, error, trace)
        except ServiceError as failure:
            if not self.has_begun:
                raise
            error = failure
        if self.has_begun and isinstance(error, ServiceError):
            raise OutcomeUnknown(f"Some of the mails may have been changed. {error}") from None


def file(box: Changing, mail_ids: Sequence[str], change: Change, filing_id: str) -> None:
    box.refresh()
    index_until_found(box, DISCARDED, [each for each in mail_ids if not is_listed(box, each)])
    entries = list({entry.id: entry for entry in map(box.entry, mail_ids)}.values())
    target = change.to and (box.folder_called(change.to) or box.store.make_folder(_title(change.to)))
    folders = {copy.place.folder for entry in entries for copy in entry.copies}
    labels = {target} if box.store.folders().get(target) == LABEL else set()
    box.refresh(all_flags=bool(change.on or change.off), only=folders | labels)
    steps, mails = [], []
    for entry in [box.entry(each.id) for each in entries]:
        origins = [copy.place for copy in leaving(box, entry, change.to)]
        steps.append(_Step(entry, change.on, change.off, [(place, target) for place in origins]))
        had = Marks(sum(mark for mark in Marks if any(mark in copy.marks for copy in entry.copies)))
        made = [place.folder for place in origins], int(change.on & ~had), int(change.off & had)
        if any(made):
            was_there = any(copy.place.folder == target and copy.role == LABEL for copy in entry.copies)
            mails.append(Filed(entry.id, entry.sender, entry.subject, *made, was_there))
    if mails:
        # Recorded first, so that a move which stops half way can be undone too.
        Filings(box.name).save(Filing(target, mails, filing_id))
        box.has_begun = True
        _carry_out(box, steps)


def undo(box: Changing, filing: Filing) -> list[str]:
    box.refresh()
    index_until_found(box, [filing.target], [each.id for each in filing.mails if each.origins])
    steps = {filed.id: step for filed in filing.mails if (step := _way_back(box, filed, filing.target))}
    box.has_begun = True
    _carry_out(box, list(steps.values()))
    Filings(box.name).forget(filing)
    return list(steps)


def mark_answered(box: Mailbox, mail_id: str) -> None:
    sync(box.store, box.index, 0)
    if (entry := box.index.find(mail_id)) and not entry.own:
        _carry_out(box, [_Step(entry, Marks.ANSWERED, Marks.UNREAD, [])])


def is_listed(box: Mailbox, mail_id: str) -> bool:
    return bool((entry := box.index.find(mail_id)) and entry.is_listed)


def leaving(box: Mailbox, entry: Entry, to: str) -> list[Copy]:
    """The copies that a move would take. One in Sent or Drafts stays, unless the mail is thrown away."""
    if not to:
        return []
    role, target = role_by_name(to), box.folder_called(to)
    if role in ("sent", "drafts"):
        raise BadInput("Mail cannot be moved to Sent or Drafts.")
    listed = [copy for copy in entry.copies if copy.role not in ON_REQUEST]
    copies = listed or [copy for copy in entry.copies if copy.role in DISCARDED] or entry.copies
    # At Gmail the copies are one mail, and All Mail is where it lives when it is nowhere else.
    homes = [copy for copy in copies if copy.role == EVERYTHING]
    others = [copy for copy in copies if copy.place.folder != target and copy.role != EVERYTHING]
    if role in DISCARDED:
        return (sorted(others, key=lambda copy: copy.role != "inbox") or homes)[: 1 if homes else None]
    movable = [copy for copy in others if copy.role not in ("sent", "drafts")]
    if movable or role == "archive" or any(copy.place.folder == target for copy in entry.copies):
        return movable
    return homes or [copy for copy in others if copy.role == "sent"]


def _title(to: str) -> str:
    return role_by_name(to).title() or to


def index_until_found(box: Mailbox, folders: Sequence[str], mail_ids: Sequence[str]) -> None:
    """What was moved there is among a folder's newest mail, so a large Trash is seldom read whole."""

    def is_there(mail_id: str) -> bool:
        entry = box.index.find(mail_id)
        return bool(entry and any({copy.place.folder, copy.role} & {*folders} for copy in entry.copies))

    while mail_ids:
        gaps = sync(box.store, box.index, 0, only=folders)
        mail_ids = [each for each in mail_ids if not is_there(each)] if gaps.waiting and not gaps.paused else []


def _way_back(box: Mailbox, filed: Filed, target: str) -> _Step | None:
    if not (entry := box.index.find(filed.id)):
        return None
    folders = box.store.folders()
    held = {copy.place.folder for copy in entry.copies}
    there = [copy.place for copy in entry.copies if copy.place.folder == target]
    homes = entry.places(EVERYTHING)
    origins = [name if name in folders else next(iter(folders)) for name in filed.origins]
    if not there and not held >= set(origins):
        return None
    # A label is taken off by moving the mail to All Mail, where it already is.
    due = [name for name in origins if name not in held or folders[name] == EVERYTHING]
    moves = list(zip(homes if filed.was_there else there, due, strict=False))
    return _Step(entry, Marks(filed.taken_off), Marks(filed.put_on), moves)


def _carry_out(box: Mailbox, steps: list[_Step]) -> None:
    """One command for all the mails of a folder."""
    marking, moving = defaultdict(list), defaultdict(list)
    for step in steps:
        for copy in step.entry.copies if step.on or step.off else ():
            if copy.role not in ON_REQUEST or not step.entry.is_listed:
                marking[copy.place.folder, step.on, step.off].append(copy)
        for place, target in step.moves:
            moving[place.folder, target].append(place)
    keys: dict[Place, str] = {}
    for (folder, on, off), copies in marking.items():
        renamed = box.store.mark(folder, [copy.place.key for copy in copies], on, off)
        keys |= dict(zip((copy.place for copy in copies), renamed, strict=True))
        box.index.update(folder, [], {copy.place.key: copy.marks & ~off | on for copy in copies})
        box.index.set_stamp(folder, "")
    for (folder, target), places in moving.items():
        box.store.move(folder, [keys.get(place, place.key) for place in places], target)
        box.index.update(folder, [place.key for place in places], {})
        for name in (folder, target):
            box.index.set_stamp(name, "")
