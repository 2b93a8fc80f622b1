import io
import zipfile
from datetime import date

import pypdf
import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.services.documents import limits, reading, recalculate
from tests.files.samples import altered, libreoffice, pages, word, workbook
from tools.files import PAGE, find_files, read_file
from tools.mail import read_email, search_email

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def read(folder):
    async def read(data, name="file", **args):
        (folder / name).write_bytes(data)
        return await read_file.run({"file": name} | args)

    return read


@pytest.mark.parametrize("name", ["contract.docx", "contract.odt"])
async def test_tracked_changes_and_comments_are_shown(read, name):
    result = await read(libreoffice(name))
    assert "1. Payment is due in [deleted by Dana: 30][inserted by Dana: 60]" in result.data["text"]
    assert "[comment by Raj: Too long?]" in result.data["text"]
    assert "2. Fees are $5 * 2 or $9 [net] <b>.\n\n| Item | Amount |" in result.data["text"]
    assert "not accepted yet: 2" in result.notice


async def test_a_word_files_header_is_read_and_an_old_format_says_what_it_hides(read):
    assert "[Page header: Ref HL_77]" in (await read(libreoffice("contract.docx"))).data["text"]
    old = await read(libreoffice("contract.doc"))
    assert "服务合同" in old.data["text"] and "tracked changes cannot be told" in old.notice


@pytest.mark.parametrize("name", ["invoice.xlsx", "invoice.xls", "invoice.ods"])
async def test_a_sheet_has_its_dates_currencies_and_every_tab(read, name):
    text = (await read(libreoffice(name))).data["text"]
    assert "Cable | 2027-02-03 | 7 | 285.675 | 1999.7" in text and "EUR\nVAT | 7.5%" in text
    assert text.endswith("备注 | ok")


async def test_slides_are_numbered_and_have_their_tables_and_notes(read):
    first, second = (await read(libreoffice("deck.pptx"))).data["text"].split("[Slide 2]")
    assert "Plan 计划" in first and "| Q1 | 480 |" in second and "port strike" in second


@pytest.mark.parametrize("saved", [b"<v></v>", b"<v>0</v>"])
async def test_formulas_saved_without_a_value_are_worked_out(read, saved):
    data = altered(workbook([3, 0.1, "=A1*B1", "=SUM(A1:C1)"]), SHEET, b"<v></v>", saved)
    assert (await read(data)).data["text"].endswith("3 | 0.1 | 0.3 | 3.4")


async def test_a_formula_that_cannot_be_worked_out_is_named(read, monkeypatch):
    result = await read(workbook([1, "=A1+1"], [2, "=NOSUCH(A2)"]))
    assert result.data["text"].endswith("1 | 2\n2 | #NO-VALUE") and "Rows: 2." in result.notice
    monkeypatch.setattr(recalculate, "MOST_SECONDS", 0)
    assert "Rows: 1." in (await read(workbook([1, "=A1+1"]))).notice


@pytest.mark.parametrize("link", ["=[1]Rates!A1", "=SUM('[Rates 2027.xlsx]Q 1'!A1:A4)"])
async def test_a_link_to_another_workbook_costs_only_the_formulas_that_need_it(read, link):
    result = await read(workbook([1, "=A1+1"], [2, link], [3, "=B2*2"], [4, "=B1*A4", '="[a]!"']))
    assert result.data["text"].endswith("1 | 2\n2 | #NO-VALUE\n3 | #NO-VALUE\n4 | 8 | [a]!")
    assert "Rows: 2-3." in result.notice


async def test_a_formula_in_a_cell_formatted_as_a_date_or_a_time_gives_one(read):
    def formatted(page):
        for cell, form in zip(page[1][1:], ["yyyy-mm-dd", "h:mm", "yyyy-mm-dd"], strict=True):
            cell.number_format = form

    data = workbook([date(2027, 1, 11), "=EOMONTH(A1,0)", "=17/48", "=10^9"], change=formatted)
    assert (await read(data)).data["text"].endswith("2027-01-11 | 2027-01-31 | 08:30:00 | 1000000000")


async def test_a_pdfs_own_fonts_are_read_without_a_complaint(read, caplog):
    assert "The rent is $6,400" in (await read(libreoffice("lease.pdf"))).data["text"]
    assert caplog.messages == []


async def test_reading_on_past_the_end_is_not_an_empty_page(folder):
    (folder / "a.txt").write_text("Hello")
    with pytest.raises(BadInput, match="ends at 5 characters"):
        await read_file.run({"file": "a.txt", "offset": 20_000})


async def test_a_wrong_stated_size_and_phonetic_guides_change_nothing(read):
    assert "b\nc" in (await read(altered(workbook(["a"], ["b"], ["c"]), SHEET, b"A1:A3", b"A1"))).data["text"]
    guide = "<t>東京</t><rPh sb='0' eb='2'><t>トウキョウ</t></rPh>".encode()
    data = altered(libreoffice("invoice.xlsx"), "xl/sharedStrings.xml", b'<t xml:space="preserve">ok</t>', guide)
    assert (await read(data)).data["text"].endswith("备注 | 東京")


async def test_scanned_pages_are_named_in_the_users_language(read):
    data = pages("Terms", "", "Scanned by a phone", "Signed", scans=(2, 3))
    result = await read(data)
    assert "Pages 2-3 of 4" in result.notice
    assert "[Page 2]\n[A scan or picture, not read]" in result.data["text"]
    assert "Page 2 of 3" in (await read(libreoffice("lease.pdf"))).notice
    with at(Desk("zh")):
        assert "第 2-3 页（共 4 页）" in (await read(data)).notice


async def test_a_long_file_is_read_in_parts_or_searched(read):
    data = ("line\n" * 5000 + "the Café clause\n").encode()
    assert (await read(data)).data["next_offset"] == PAGE
    assert (await read(data, offset=PAGE)).data["text"].endswith("clause")
    assert (await read(data, find="cafe")).data["text"] == "the Café clause"
    assert (await read(pages("one", "two", "three"), find="two")).data["text"] == "[Page 2]\ntwo"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (libreoffice("contract.docx")[:5000], "cannot be read"),
        (altered(workbook([1]), SHEET, b"<sheetData>", b"<sheetData"), "cannot be read"),
        (pages("x", password="secret"), "password"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "Only text"),
    ],
    ids=["cut", "damaged", "locked", "picture"],
)
async def test_an_unreadable_file_says_why(read, data, reason):
    with pytest.raises(BadInput, match=reason):
        await read(data)


async def test_a_file_past_a_limit_is_refused(read, folder, monkeypatch):
    with (folder / "huge.csv").open("wb") as huge:
        huge.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 100 MB"):
        await read_file.run({"file": "huge.csv"})
    packed = io.BytesIO(word("Hello"))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("word/media/large", b"")
        archive.getinfo("word/media/large").file_size = limits.MOST_UNPACKED_BYTES
    with pytest.raises(BadInput, match="Unpacked"):
        await read(packed.getvalue())
    monkeypatch.setattr(limits, "MOST_CELLS", 3)
    with pytest.raises(BadInput, match="3 cells"):
        await read(workbook([1, 2], [3, 4]))


def test_a_pdfs_stream_is_held_to_our_limit_and_refused_in_our_words(monkeypatch):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pages("Terms")))
    writer.pages[0].compress_content_streams()
    writer.write(packed := io.BytesIO())
    with pypdf.apply_configuration(zlib_maximum_output_length=10, maximum_declared_stream_length=10):
        assert reading.read(packed.getvalue(), "pdf").text == "Terms"
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 10)
    with pytest.raises(BadInput, match=r"The PDF is past the limit of \d+ MB unpacked"):
        reading.read(packed.getvalue(), "pdf")


async def test_attachments_are_read_by_either_tool(receive):
    receive("Papers", {"合同.docx": libreoffice("contract.docx"), "signed.pdf": pages("Terms", "", scans=[2])})
    (found,) = (await search_email.run({})).data["emails"]
    body = (await read_email.run({"id": found["id"], "attachment": "合同.docx"})).data["body"]
    assert body.startswith("[It has tracked changes") and "[deleted by Dana: 30]" in body
    assert "Page 2 of 2" in (await read_email.run({"id": found["id"], "attachment": "signed.pdf"})).data["body"]
    assert "Page 2 of 2" in (await read_file.run({"file": f"{found['id']}/signed.pdf"})).notice


async def test_files_are_found_by_name_and_text_as_they_change(folder):
    async def found(query):
        return sorted(file["file"] for file in (await find_files.run({"query": query})).data["files"])

    (folder / "2027").mkdir()
    for name in ("contract.docx", "invoice.xlsx", "deck.pptx"):
        (folder / "2027" / name).write_bytes(libreoffice(name))
    (folder / "名单.csv").write_bytes("姓名,城市\n张三,杭州\n李四,苏州\n".encode("gb18030"))
    (folder / "scan.pdf").write_bytes(pages("Lease", "", scans=[2]))
    assert len(await found("")) == 5
    assert await found("合同") == await found("payments") == ["2027/contract.docx"]
    assert await found("1,999.70") == await found("invoices") == ["2027/invoice.xlsx"]
    assert await found("port strike") == ["2027/deck.pptx"]
    assert await found("苏州") == await found("名单") == ["名单.csv"]
    assert await found('"(*') == []
    assert "scan.pdf" in (await find_files.run({"query": "rent"})).notice
    (folder / "名单.csv").write_text("姓名\n王五\n", encoding="utf-8")
    (folder / "2027" / "deck.pptx").unlink()
    assert (await found("苏州"), await found("王五"), await found("strike")) == ([], ["名单.csv"], [])


async def test_an_attachment_that_came_twice_is_found_once_and_a_cut_list_says_so(receive):
    for day, (name, data) in enumerate([("a.txt", b"one"), ("a.txt", b"one"), ("b.txt", b"two")], 1):
        receive("Invoice", {name: data}, day=day)
    found = (await find_files.run({"query": "invoice"})).data
    assert [file["text"] for file in found["files"]] == ["one", "two"] and "more" not in found
    assert "more" in (await find_files.run({"query": "invoice", "limit": 1})).data


async def test_a_search_by_name_gives_a_few_rows_and_no_word_of_other_files(folder):
    (folder / "lease.pdf").write_bytes(pages("Terms", "", scans=(2,)))
    (folder / "sales.csv").write_text("Region,Amount\n" + "North,1\n" * 500 + "Lapland,2\n")
    by_name, by_word = [await find_files.run({"query": query}) for query in ("sales.csv", "lapland")]
    assert by_name.notice == "" and by_name.data["files"][0]["text"].count("North") == 7
    assert "lease.pdf" in by_word.notice and by_word.data["files"][0]["text"].endswith("…\nLapland,2")


@pytest.mark.parametrize(
    ("name", "data", "find", "found"),
    [
        ("a.pdf", libreoffice("lease.pdf"), "notice period schedule", "period is\nset out in the signed schedule"),
        ("a.pdf", b"Warning: late\n" + libreoffice("lease.pdf"), "insures", "The tenant insures"),
        ("a.txt", "承租人应支付违\n约金五万元。\n其余\n另议".encode(), "违约金", "承租人应支付违\n约金五万元。"),
    ],
    ids=["wrapped", "preamble", "chinese"],
)
async def test_words_are_found_across_a_line_break_and_after_a_preamble(folder, name, data, find, found):
    (folder / name).write_bytes(data)
    assert found in (await read_file.run({"file": name, "find": find})).data["text"]
