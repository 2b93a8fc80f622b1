"""Finds a file by its reference: a name in the files folder, or MAIL_ID/NAME for an attachment."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from staffroom.services import folder
from staffroom.services.folder import Folder
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Attachment


def is_in_mail(reference: str) -> bool:
    return bool(re.match(r"[0-9a-f]{12}/", reference)) and not Folder().has(reference)


def named(boxes: Mailboxes, references: Sequence[str]) -> dict[str, Attachment]:
    read, found = cache(boxes.read), {}
    for reference in references:
        if is_in_mail(reference):
            mail_id, name = reference.split("/", 1)
            found[reference] = read(mail_id)[1].attachment(name)
        else:
            name = Folder().name_of(reference)
            found[name] = Attachment.of_file(name, Folder().read(name))
    return found


def versions(files: Mapping[str, Attachment]) -> dict[str, str]:
    """Of those in the folder. A mail's attachments cannot change."""
    return {name: folder.version(file.data) for name, file in files.items() if not is_in_mail(name)}


def as_shown(boxes: Mailboxes, references: Sequence[str], shown: Mapping[str, str]) -> dict[str, Attachment]:
    """`shown` is what `versions` gave when the user saw the mail."""
    files = named(boxes, references)
    now = versions(files)
    if differing := next((name for name in files if now.get(name) != shown.get(name)), None):
        raise folder.changed(differing)
    return files
