"""A conversation as a person would read it, and how the user writes to someone."""

from collections.abc import Sequence

from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import address, quotations
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.mailboxes import Mailboxes

_SAMPLES, _SAMPLE_LENGTH = 2, 300
_TEXT_FILES = (".txt", ".md", ".csv")
_MAILS_WITH_FILES = 3
_SHORT_FILES, _SHORT_BYTES = 3, 1000


def conversation(boxes: Mailboxes, some_id: str) -> list[tuple[Entry, str]]:
    """Each mail with what it adds, oldest first. `some_id` is the conversation's, or that of any mail in it."""
    boxes.refresh()
    entries = boxes.conversation(some_id)
    if not entries:
        asked = boxes.entry(some_id)
        entries = boxes.conversation(asked.conversation)
        entries += [asked] * all(entry.id != asked.id for entry in entries)
    texts: list[str] = []
    for entry in entries:
        text = entry.details["opening"]
        # What the first mail quotes is nowhere else: the user may have been added late.
        if not texts and quotations.LEFT_OUT in text:
            text = boxes.read(entry.id)[1].body
        elif entry.details["goes_on"]:
            text = quotations.own_words(entry.subject, boxes.read(entry.id)[1].body)
        texts.append(quotations.without_repeated_forward(text, texts))
    return list(zip(entries, texts, strict=True))


def tone(boxes: Mailboxes, entries: list[Entry]) -> dict[str, list[str]]:
    """The start and end of the user's latest mails to the people in these, by address."""
    others = [_other_side(entry) for entry in entries if not (entry.details["bulk"] or entry.details["no_reply"])]
    written = {other: boxes.written_to(other, _SAMPLES) for other in dict.fromkeys(others) if other}
    return {other: list(map(_sample, mails)) for other, mails in written.items() if mails}


def short_texts(boxes: Mailboxes, entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """The short text files of the first few mails that have any, by the mail's id and the file's name."""
    # A mail with any other attachment may be large, and is not fetched.
    chosen = [
        entry
        for entry in entries
        if (names := entry.details["attachments"]) and all(name.lower().endswith(_TEXT_FILES) for name in names)
    ]
    return {entry.id: _short_texts(boxes, entry) for entry in chosen[:_MAILS_WITH_FILES]}


def _short_texts(boxes: Mailboxes, entry: Entry) -> dict[str, str]:
    try:
        files = boxes.read(entry.id)[1].attachments[:_SHORT_FILES]
        return {file.name: file.as_text(0, _SHORT_BYTES) for file in files if len(file.data) <= _SHORT_BYTES}
    except BadInput, ServiceError:
        # The search itself has worked, and reading the attachment says what is wrong.
        return {}


def _other_side(entry: Entry) -> str:
    readers = address.in_header("".join(entry.details["to"][:1]))
    return "".join(person.untagged for person in readers[:1]) if entry.own else entry.author


def _sample(entry: Entry) -> str:
    text = quotations.unmarked(entry.details["opening"])
    return (
        text if len(text) <= _SAMPLE_LENGTH else f"{text[: _SAMPLE_LENGTH * 2 // 3]} … {text[-_SAMPLE_LENGTH // 3 :]}"
    )
