"""Small documents to test with. A model wrote them, and LibreOffice 7.4 saved those in `libreoffice`.

The people and companies are made up.
"""

import io
import zipfile
from pathlib import Path

import openpyxl
from pypdf import PdfReader, PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NumberObject, StreamObject

from staffroom.services.documents import writing
from tests.mail.samples import pdf


def libreoffice(name):
    return (Path(__file__).with_name("libreoffice") / name).read_bytes()


def word(markdown):
    return writing.from_markdown(markdown, "docx")


def workbook(*rows, change=None, **more_sheets):
    """Its formulas have no saved values."""
    book = openpyxl.Workbook()
    for page, lines in [(book.active, rows), *((book.create_sheet(name), own) for name, own in more_sheets.items())]:
        for line in lines:
            page.append(line)
    if change:
        change(book.active)
    book.save(written := io.BytesIO())
    return written.getvalue()


def altered(data, part, old, new):
    source, written = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    assert old in source.read(part)
    with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new) if name == part else source.read(name))
    return written.getvalue()


def pages(*texts, scans=(), password=None):
    writer = PdfWriter()
    for number, text in enumerate(texts, 1):
        page = writer.add_page(PdfReader(io.BytesIO(pdf(text))).pages[0])
        if number in scans:
            drawing = page.get_contents()
            drawing.set_data(drawing.get_data() + b" /I Do")
            page.replace_contents(drawing)
            image = StreamObject()
            image[NameObject("/Subtype")] = NameObject("/Image")
            image[NameObject("/Width")] = image[NameObject("/Height")] = NumberObject(1000)
            page["/Resources"][NameObject("/XObject")] = DictionaryObject({NameObject("/I"): writer._add_object(image)})
    if password:
        writer.encrypt(password)
    writer.write(written := io.BytesIO())
    return written.getvalue()


def invoices():
    """They come to 22,493.15."""
    return {
        "PC-2291.pdf": pdf("Invoice PC-2291. Total due: EUR 12,480.40"),
        "TW-18.txt": b"Invoice TW-18\nTotal due: EUR 4,662.75\n",
        "LM-7.xlsx": libreoffice("invoice.xlsx"),
        "K-5.docx": word("# Invoice K-5\n\n| Item | Amount |\n|-|-|\n| Total due | EUR 2,150.00 |"),
    }
