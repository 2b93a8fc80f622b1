"""A file's text, its tables, or a copy of it in another format."""

from dataclasses import replace

from staffroom.errors import BadInput
from staffroom.services.documents import reading, text_tables, writing
from staffroom.services.documents.content import Reading, Sheet
from staffroom.services.folder import Folder
from staffroom.services.mail import attached, charsets, text
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.message import Attachment

SHEETS = ("csv", "tsv", "xlsx", "xlsm", "xlsb", "xls", "ods")

# A stranger's script or program is never saved on a model's word.
_COPIED = {
    *writing.ENDINGS,
    *("pdf", "doc", "xls", "ppt", "pptx", "odt", "ods", "odp", "rtf", "tsv", "ics", "eml", "vcf", "ofd", "zip"),
    *("png", "jpg", "jpeg", "gif", "heic", "webp", "tif", "tiff", "mp3", "m4a", "mp4", "mov"),
}


def fetch(reference: str) -> Attachment:
    """A file in the folder needs no mail account."""
    if not attached.is_in_mail(reference):
        return Attachment.of_file(name := Folder().name_of(reference), Folder().read(name))
    with Mailboxes() as boxes:
        return next(iter(attached.named(boxes, [reference]).values()))


def read(file: Attachment) -> Reading:
    if kind := reading.kind_of(file.data):
        found = reading.read(file.data, kind)
        return replace(found, text=text.tidy(found.text))
    return Reading(file.as_text())


def sheets(file: Attachment) -> list[Sheet]:
    if kind := reading.kind_of(file.data):
        return reading.sheets(file.data, kind)
    if file.kind == "text/html":
        return text_tables.html(charsets.decode_html(file.data, file.charset))
    if ending(file.name) == "md":
        return writing.markdown_tables(file.as_text())
    return [text_tables.delimited(file.as_text(), file.name.rpartition(".")[0] or file.name)]


def copied(file: Attachment, name: str) -> bytes:
    wanted = ending(name)
    if wanted == ending(file.name) and wanted in _COPIED:
        return file.data
    if wanted not in writing.ENDINGS:
        raise BadInput(
            f"{file.name} cannot be saved as .{wanted}. Documents, pictures and recordings keep their ending."
        )
    if wanted in ("csv", "xlsx"):
        return writing.from_sheets(sheets(file), wanted)
    is_table = wanted != "txt" and ending(file.name) in SHEETS
    return writing.from_markdown(writing.as_markdown(sheets(file)) if is_table else read(file).whole(), wanted)


def ending(name: str) -> str:
    return name.strip().rpartition(".")[2].lower() if "." in name else ""
