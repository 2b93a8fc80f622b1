"""The words of a mail's attachments, for the index. The limits keep indexing quick."""

from contextlib import suppress

from staffroom.errors import BadInput
from staffroom.services.documents import reading
from staffroom.services.mail.message import Attachment, Mail

MOST_BYTES = 2_000_000
MOST_CHARACTERS = 100_000
_MOST_FILES = 10
ENDINGS = (*reading.ENDINGS, "txt", "md", "tsv")


def is_document(file: Attachment) -> bool:
    return file.name.rpartition(".")[2].lower() in ENDINGS or file.kind == "application/pdf"


def searchable(mail: Mail) -> str:
    files = [file for file in mail.attachments if len(file.data) <= MOST_BYTES and is_document(file)][:_MOST_FILES]
    texts, share = [], MOST_CHARACTERS // max(len(files), 1)
    for file in files:
        # One that cannot be read is still found by its name, and says why when it is opened.
        with suppress(BadInput):
            texts.append(reading.glance(file.data)[:share] if reading.kind_of(file.data) else file.as_text(0, share))
    return "".join(f"\n\n{text}" for text in texts)
