from tests.files.samples import invoices, libreoffice, pages
from tests.mail.accounts import id_of
from tests.mail.samples import mail
from tools.files import find_files
from tools.mail import read_email, search_email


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


async def test_a_search_brings_a_short_attached_text(account):
    files = [("bill.txt", "text/plain", b"Total 12.50, due 9 March"), ("log.txt", "text/plain", b"word " * 500)]
    account.put(mail("Invoice", "Attached.", files=files))
    for asked in ({"query": "invoice"}, {"waiting_on": "me"}):
        (hit,) = (await search_email.run(asked)).data["emails"]
        assert hit["attachment_text"] == {"bill.txt": "Total 12.50, due 9 March"}


async def test_an_empty_search_says_who_is_unknown_and_that_trash_was_left_out(maildir):
    maildir.put(mail("Hello"), mail("你好", sender="王芳 <fang@example.com>"))
    unknown = (await search_email.run({"sender": "Gustavo"})).data["hint"]
    assert "nobody called 'Gustavo'" in unknown and "in:trash" in unknown
    for known in ("Dana", "dana@example.com", "王芳"):
        assert "nobody" not in (await search_email.run({"sender": known, "query": "zebra"})).data["hint"]


async def test_a_counter_proposal_is_marked_and_has_its_comment(maildir):
    event = "UID:1\nSUMMARY:Review\nDTSTART:20270304T020000Z\nDTEND:20270304T030000Z\nCOMMENT:I fly on Wednesday"
    ics = f"BEGIN:VCALENDAR\nMETHOD:COUNTER\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"
    maildir.put(mail("Review", files=[("new.ics", "text/calendar", ics.encode())]))
    read = await read_email.run({"id": await id_of("Review")})
    assert "Another time is proposed: Review · 2027-03-04 10:00 · I fly on Wednesday" in read.shown
    assert "has not moved" in read.data["events"][0]["meaning"]
