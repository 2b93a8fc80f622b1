from tests.files.samples import invoices, libreoffice, pages
from tests.mail.samples import mail
from tools.files import find_files
from tools.mail import search_email


async def subjects(query):
    return [hit["subject"] for hit in (await search_email.run({"query": query})).data["emails"]]


async def test_words_in_attachments_are_searched(account, monkeypatch):
    monkeypatch.setattr("staffroom.services.mail.imap._PREVIEW_BYTES", 2000)
    files = invoices() | {"deck.pptx": libreoffice("deck.pptx"), "cut.docx": libreoffice("contract.docx")[:900]}
    files["part.pdf"] = pages("Lease of the warehouse", "", scans=[2])
    account.put(*(mail(name, files=[(name, "application/octet-stream", data)]) for name, data in files.items()))
    for query, name in [
        ("12480.40", "PC-2291.pdf"),
        ("4,662.75", "TW-18.txt"),
        ("发票 lamps", "LM-7.xlsx"),
        ("2,150", "K-5.docx"),
        ("port strike", "deck.pptx"),
        ("warehouse", "part.pdf"),
        ("cut.docx", "cut.docx"),
    ]:
        assert await subjects(query) == [name]
    (found,) = (await find_files.run({"query": "port strike"})).data["files"]
    assert found["file"].endswith("/deck.pptx") and "[Slide 2]" in found["text"]
