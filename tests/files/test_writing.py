import csv
import io
import shutil
import subprocess
from datetime import datetime

import docx
import openpyxl
import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from tests.files.samples import altered, libreoffice, word
from tools.files import find_files, read_file, write_file
from tools.files_sums import sum_table
from tools.mail import search_email
from tools.mail_writing import draft_email

REPORT = """# 报告 Report

Sales **rose** ([source](https://example.com/a)).

1. One
2. Two
   - inner

Then:

1. Again

| Item | Amount |
| --- | --- |
| 灯 | 1,200.50 |
"""
FORMULAS = ["=1+1", "+1+1", "-1+A1", "@SUM(A1)", "a;=1+1"]
TYPED = "| Text |\n|-|\n" + "".join(f"| {text} |\n" for text in FORMULAS)


async def write(name, text="", **args):
    return await write_file.run({"name": name, "text": text} | args)


async def test_a_word_file_keeps_its_structure(folder):
    result = await write("reports/报告.docx", REPORT)
    assert result.proposal is None and list(result.refs) == ["reports/报告.docx"]
    text = (await read_file.run({"file": "reports/报告.docx"})).data["text"]
    for part in (
        "# 报告 Report",
        "**rose** (source (https://example.com/a))",
        "2. Two",
        "1. Again",
        "| 灯 | 1,200.50 |",
    ):
        assert part in text
    assert [path.name for path in (folder / "reports").iterdir()] == ["报告.docx"]


async def test_a_sheet_gets_numbers_and_dates_and_keeps_codes_as_text(folder):
    row = ["$1,200.50", "-3", "12.5%", "2027-03-08", "007", "13800138000", "6222048011750001234", "2*3*4"]
    await write("a.xlsx", f"## Q1: costs\n\n{'|h' * 8}|\n{'|-' * 8}|\n|{'|'.join(row)}|")
    page = openpyxl.load_workbook(folder / "a.xlsx")["Q1  costs"]
    assert [cell.value for cell in page[2]] == [1200.5, -3, 0.125, datetime.fromisoformat("2027-03-08"), *row[4:]]


async def test_text_never_becomes_a_formula(folder):
    await write("a.xlsx", TYPED)
    cells = openpyxl.load_workbook(folder / "a.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]
    await write("a.csv", TYPED + "| -5.5 |")
    rows = csv.reader(io.StringIO((folder / "a.csv").read_text("utf-8-sig")))
    assert [row[0] for row in rows] == ["Text", "'=1+1", "'+1+1", "'-1+A1", "'@SUM(A1)", "a;'=1+1", "-5.5"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
async def test_libreoffice_opens_what_we_write(folder, tmp_path):
    await write("a.docx", REPORT)
    await write("b.xlsx", TYPED + "| 灯 |\n| $1,200.50 |")
    for name, form in (("a.docx", "txt:Text (encoded):UTF8"), ("b.xlsx", "csv:Text - txt - csv (StarCalc):9,34,76")):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", form, name], cwd=folder, check=True)  # noqa: ASYNC221
    assert all(part in (folder / "a.txt").read_text("utf-8") for part in ("报告 Report", "2. Two", "1. Again", "灯"))
    assert (folder / "b.csv").read_text("utf-8").splitlines() == ["Text", *FORMULAS, "灯", "$1,200.50"]


async def test_a_file_is_replaced_only_as_approved(folder):
    await write("notes.md", "first")
    assert (await write("notes.md", "first")).proposal is None
    proposal = (await write("notes.md", "second")).proposal
    assert (folder / "notes.md").read_text() == "first\n"
    (folder / "notes.md").write_text("the user's own")
    with pytest.raises(BadInput, match="changed since it was shown"):
        write_file.act(proposal)
    assert (folder / "notes.md").read_text() == "the user's own"
    assert write_file.act((await write_file.run(proposal.args)).proposal) == "Replaced notes.md."
    assert [path.read_text() for path in folder.iterdir()] == ["second\n"]


async def test_an_earlier_text_is_taken_by_name(folder):
    with at(Desk(grounds=[], texts={"writer": "Long {{last answer}}", "last answer": "Old"})):
        await write("a.md", "# Title\n\n{{writer}} {{kept}}")
        with pytest.raises(BadInput, match="'writer', 'last answer'"):
            await write("b.md", "{{editor}}")
    assert (folder / "a.md").read_text() == "# Title\n\nLong {{last answer}} {{kept}}\n"


async def test_an_attachment_is_summed_saved_or_converted(folder, receive):
    receive("Bill", {"bill.xlsx": libreoffice("invoice.xlsx"), "run.sh": b"true", "a.csv": b"Item;Amount\nA;2\nB;3\n"})
    mail_id = (await search_email.run({})).data["emails"][0]["id"]
    assert "3,200.00 EUR" in (await sum_table.run({"file": f"{mail_id}/bill.xlsx", "column": "Amount"})).shown
    await write("bill.xlsx", copy_of=f"{mail_id}/bill.xlsx")
    assert (folder / "bill.xlsx").read_bytes() == libreoffice("invoice.xlsx")
    await write("a.xlsx", copy_of=f"{mail_id}/a.csv")
    assert list(openpyxl.load_workbook(folder / "a.xlsx").active.values) == [("Item", "Amount"), ("A", 2), ("B", 3)]
    with pytest.raises(BadInput, match="cannot be saved"):
        await write("run.sh", copy_of=f"{mail_id}/run.sh")


@pytest.mark.parametrize(
    "name", ["../other/a.txt", "..\\other\\a.txt", "{other}/a.txt", "link.txt", "linked/a.txt", ".keys.txt", "a\0.txt"]
)
async def test_no_name_or_link_leads_out_of_the_folder(folder, tmp_path, name):
    (other := tmp_path / "other").mkdir()
    for path in (other / "a.txt", folder / ".keys.txt"):
        path.write_text("private")
    (folder / "link.txt").symlink_to(other / "a.txt")
    (folder / "linked").symlink_to(other)
    name = name.format(other=other)
    for tool, args in (
        (read_file, {"file": name}),
        (sum_table, {"file": name}),
        (write_file, {"name": name, "text": "x"}),
        (write_file, {"name": "copy.txt", "copy_of": name}),
        (draft_email, {"subject": "x", "attachments": [name]}),
    ):
        with pytest.raises(BadInput, match="hidden or outside"):
            await tool.run(args)
    assert (await find_files.run({})).data["files"] == []


async def test_the_home_folder_stays_closed_inside_the_files_folder(home, tmp_path, monkeypatch):
    monkeypatch.setenv("STAFFROOM_FILES", str(tmp_path))
    await write("budget 2027.md", "x")
    (home / "mcp.json").write_text("{}")
    with pytest.raises(BadInput, match="hidden or outside"):
        await read_file.run({"file": "home/mcp.json"})
    with pytest.raises(BadInput, match=r"Nearest: \['budget 2027.md'\]"):
        await read_file.run({"file": "Budget.md"})


async def test_bold_and_line_breaks_are_not_left_as_marks_in_chinese(folder):
    await write("a.docx", "**结论：**成本高，用**“潮汐”**发电 `**x**`\n\n| a |\n|-|\n| 甲<br>乙 |")
    document = docx.Document(folder / "a.docx")
    assert document.paragraphs[0].text == "结论：成本高，用“潮汐”发电 **x**"
    assert [run.text for run in document.paragraphs[0].runs if run.bold] == ["结论：", "“潮汐”"]
    assert document.tables[0].cell(1, 0).text == "甲\n乙"


async def test_amounts_of_money_are_numbers_that_a_sheet_can_add(folder):
    await write("a.xlsx", "| Amount |\n| EUR 1,200.30 |\n| -5.50 元 |")
    assert list(openpyxl.load_workbook(folder / "a.xlsx").active.values) == [("Amount",), (1200.3,), (-5.5,)]
    totals = (await sum_table.run({"file": "a.xlsx", "column": "Amount"})).data["totals"]
    assert {each["unit"]: each["sum"] for each in totals} == {"EUR": "1200.30", "CNY": "-5.50"}


async def test_a_converted_sheet_keeps_its_numbers_and_its_table(folder):
    (folder / "a.ods").write_bytes(libreoffice("invoice.ods"))
    await write("a.xlsx", copy_of="a.ods")
    await write("a.docx", copy_of="a.ods")
    assert 1200.3 in [cell.value for cell in openpyxl.load_workbook(folder / "a.xlsx").active["E"]]
    assert "1200.3 EUR" in [cell.text for cell in docx.Document(folder / "a.docx").tables[0].columns[4].cells]


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
async def test_a_cell_with_no_heading_is_not_dropped(name):
    with pytest.raises(BadInput, match="more cells"):
        await write(name, "| a | b |\n|-|-|\n| x \\| y | 1 |\n| x | y | 1 |")


async def test_saving_the_same_word_file_again_later_needs_no_approval(folder):
    (folder / "a.docx").write_bytes(altered(word("Hello"), "docProps/core.xml", b">20", b">19"))
    assert not (await write("a.docx", "Hello")).proposal
    assert (await write("a.docx", "Hello!")).proposal


async def test_a_file_is_read_though_the_mail_settings_are_wrong(monkeypatch):
    await write("a.md", "Hello")
    monkeypatch.setenv("STAFFROOM_IMAP_URL", "nonsense")
    assert (await read_file.run({"file": "a.md"})).data["text"].strip() == "Hello"


async def test_a_list_of_sources_is_not_taken_for_link_definitions(folder):
    await write("a.docx", "Costs rose.\n\n[1]: https://a.example/")
    assert docx.Document(folder / "a.docx").paragraphs[-1].text == "[1]: https://a.example/"
