import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from tests.files.samples import libreoffice, word, workbook
from tools.files_sums import sum_table

SALES = """Date,Region,Item,Qty,Amount
2027-01-05,North,Desk lamp,2,10.10
2027-01-31 17:00,south,Cable,1,20.20
2027-02-01,South ,Floor lamp,3,"1,030.30"
2027-04-09,East,Cable,1,(5.00)
"""


@pytest.fixture
def total(folder):
    async def total(data, column="Amount", **args):
        (folder / "sheet").write_bytes(data.encode() if isinstance(data, str) else data)
        return await sum_table.run({"file": "sheet", "column": column} | args)

    return total


def sums(result, part="totals"):
    named = {" ".join(filter(None, [each.get("group"), each.get("unit")])): each for each in result.data[part]}
    return {name: Decimal(each["sum"]) for name, each in named.items()}


def only(result):
    (value,) = sums(result).values()
    return value


async def test_five_thousand_rows_are_summed_exactly(total):
    chance = random.Random(1)
    rows = [
        (
            date(2027, 1, 1) + timedelta(chance.randrange(90)),
            chance.choice("NSE"),
            Decimal(chance.randrange(10**7)) / 100,
        )
        for _ in range(5000)
    ]
    cells = [(day, area, f"{value:,}" if at % 7 == 0 else float(value)) for at, (day, area, value) in enumerate(rows)]
    data = workbook(["Sales 2027"], [], ["Date", "Area", "Amount"], *cells, ["Total", None, "=SUM(C4:C5003)"])
    result = await total(data, group_by="area")
    assert only(result) == sum(value for *_, value in rows)
    assert sums(result, "groups") == {area: sum(row[2] for row in rows if row[1] == area) for area in "NSE"}
    # A spreadsheet's SUM passes over the numbers that are text.
    assert result.notice.startswith("sheet: Left out as a total: row 5004. Its own total, 213,119,923.28")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("region = SOUTH", "1050.50"),
        ("Region = North|East", "5.10"),
        ("Region != North|East", "1050.50"),
        ("Item ~ lamp", "1040.40"),
        ("Item !~ lamp", "15.20"),
        ("Date = 2027-01", "30.30"),
        ("Date <= 2027-01-31", "30.30"),
        ("Date = 2027-Q2", "-5"),
        ("year(Date) = 2027", "1055.60"),
        (["Date >= 2027/2/1", "Amount > 1,000"], "1030.30"),
        ("Qty = 1.0", "15.20"),
        ("row != 4", "25.30"),
    ],
)
async def test_filters(total, where, expected):
    assert only(await total(SALES, where=where)) == Decimal(expected)


async def test_dates_without_their_format_and_labels_typed_differently(total):
    text = "Date,Who,Amount\n46402,Acme Inc.,30000.5\n20270116,ACME Inc,2\n46420,Bolt,4\n"
    assert sums(await total(text, where="Date = 2027-01", group_by="Who"), "groups") == {"Acme Inc.": 30002.5}
    assert only(await total(text, where="Amount > 30000.25")) == 30000.5


async def test_groups_products_and_counts(total):
    assert [*sums(await total(SALES, group_by="Region"), "groups")] == ["south", "North", "East"]
    by_month = sums(await total(SALES, "Qty", group_by="month(Date)"), "groups")
    assert [*by_month.items()] == [("2027-01", 3), ("2027-02", 3), ("2027-04", 1)]
    assert only(await total(SALES, "Qty * Amount")) == Decimal("3126.30")
    assert (await total(SALES, "", where="Item = cable")).data["totals"] == [{"rows": 2}]
    assert (await total(SALES, "Qty")).data["totals"] == [
        {"sum": "7", "mean": "1.75", "min": "1", "max": "3", "rows": 4}
    ]
    assert "North, south" in (await total(SALES, where="Region = Nord")).notice


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Costs, 2027\n\nItem;Amount\nA;1.234,50\nB;1.000\nC;0,5\n", "2235"),
        ("sep=;\nItem;Amount\r\nA;1 234,50 €\r\nB;-€4,50\r\n", "1230"),
        ("Item\tAmount (USD)\nA\t$1,200\nB\t3.5\nC\t10-\nD\t($3.50)\nE\t\n", "1190"),
        ("项目,Amount\n甲,１２０元\n乙,1.5万\n丙,￥30\n合 计,15150\n", "15150"),
        ("Item,Amount\nA,1\nB,2\nSubtotal,3\nC,4\nItem,Amount\nD,5\nWest Total,9\nGrand total,12\n", "12"),
        ("Item,Who,Amount\nTotal,,3\nA,x,1\nB,y,2\n", "3"),
        ("Item,Amount\nA,1\nB,2\n,3\n", "3"),
        ("Item,Amount\nA,1\nB,2\nTotal for March,3\n", "3"),
        ("Item,Amount\nA,1\nB,2\nC,3\nTotal Wine,4\nD,5\n", "15"),
        ("Item,Kind,Amount\nA,x,1\nLump sum,,5\nB,y,2\nAverage,,2.67\n", "8"),
        ("序号,部门,Amount\n1,销售,1\n2,销售,2\n,销售小计,3\n3,技术,4\n,合计,7\n制表人：张三\n", "7"),
        ("Amount\n1\n2\n3\n", "6"),
        ("Item,Amount\nA,12345678901234567890123456789.01\nB,0.01\n", "12345678901234567890123456789.02"),
    ],
)
async def test_sheets_as_people_save_them(total, text, expected):
    assert only(await total(text)) == Decimal(expected)


async def test_what_is_left_out_or_doubted_is_named(total):
    text = "Vendor,Day,Amount\nA,Mon,1\nTotal,Tue,50\nB,Wed,TBC\nC,Thu,2\n合计,,53\n"
    result = await total(text)
    assert only(result) == 53
    assert all(part in result.notice for part in ("as a total: row 6.", "may be a total: row 3.", "(1): 4 (TBC)"))
    with at(Desk("zh")):
        assert "第 6 行是合计行" in (await total(text)).notice


async def test_currencies_are_never_added_together(total):
    def formats(page):
        page["B2"].number_format, page["B3"].number_format = '"$"#,##0.00', "#,##0.00\\ [$€-407]"

    assert sums(await total("Item,Amount\nA,$1\nB,2 USD\nC,€4\nD,EUR 8\n")) == {"USD": 3, "EUR": 12}
    assert sums(await total("币种,金额\n人民币,1\nUSD,2\nCNY,4\n", "金额")) == {"CNY": 5, "USD": 2}
    assert sums(await total(workbook(["Item", "Amount"], ["A", 1], ["B", 2], change=formats))) == {"$": 1, "EUR": 2}


async def test_what_can_be_read_in_two_ways_is_asked_or_told(total):
    dates = "Date,Amount\n01/02/2027,1\n03/02/2027,2\n"
    with pytest.raises(BadInput, match=r"Row 2: '01/02/2027'.*date_order"):
        await total(dates, where="Date = 2027-02")
    assert only(await total(dates, where="Date = 2027-02", date_order="dmy")) == 3
    assert only(await total(dates + "13/02/2027,4\n5 Feb 2027,8\n", where="Date = 2027-02")) == 15
    assert "1.200 in row 2 is 1.200" in (await total("Item;Amount\nA;1.200\n")).notice
    assert only(await total("Item;Amount\nA;1.200\n", decimal_mark=",")) == 1200
    with pytest.raises(BadInput, match="Row 3 has more fields"):
        await total("Item,Amount\nA,1\nB,1,200\nC,3\n")
    with pytest.raises(BadInput, match="quotation mark is out of place after row 2"):
        await total('Item,Amount\nA,1\n"B,2\nC,3\n')
    with pytest.raises(BadInput, match=r"no column 'Cost'.*Date \| Region"):
        await total(SALES, "Cost")


async def test_several_sheets_merged_labels_and_hidden_rows(total):
    def change(page):
        page.merge_cells("A2:A3")
        page.row_dimensions[3].hidden = True

    data = workbook(
        ["Team", "Amount"], ["A", 1], [None, 2], ["B", 4], change=change, Feb=[["Team", "Amount"], ["A", 8]]
    )
    with pytest.raises(BadInput, match="Several sheets"):
        await total(data)
    assert only(await total(data, sheet="feb")) == 8
    result = await total(data, sheet="*", group_by=["Team"])
    assert sums(result, "groups") == {"A": 11, "B": 4} and "Hidden rows of Sheet are included: 3." in result.notice


@pytest.mark.parametrize("name", ["invoice.xlsx", "invoice.xls", "invoice.ods"])
async def test_libreoffices_sheets(total, name):
    assert sums(await total(libreoffice(name))) == {"EUR": 3200}


async def test_tables_in_word_and_in_a_web_programs_export(total, folder):
    assert only(await total(word("| Item | Amount |\n|-|-|\n| A | **1.5** |\n| B | 2 |"))) == Decimal("3.5")
    (folder / "a.xls").write_text("<table><tr><th>Item<th>Amount<tr><td>A<td>4<tr><td>B<td>5</table>")
    assert only(await sum_table.run({"file": "a.xls", "column": "Amount"})) == 9


@pytest.mark.parametrize(("stated", "is_wrong"), [("35.40", True), ("30.40", False), ("30", False)])
async def test_a_sheets_own_total_is_named_if_it_is_wrong(total, stated, is_wrong):
    result = await total(f"Item,Amount\nA,10.10\nB,20.30\nTotal,{stated}\n")
    assert only(result) == Decimal("30.40")
    assert (f"Its own total, {stated}, is not the sum" in result.notice) is is_wrong


MONTHS = "Month,Amount\n2027-01,1\n2027年2月,2\nApril 2027,4\n"


@pytest.mark.parametrize(
    ("data", "args", "expected"),
    [
        ("姓名*,金额*\na,1\nb,2", {"column": "金额*"}, 3),
        ("Qty,Qty × Price\n1,4\n2,5", {"column": "Qty × Price"}, 9),
        ("Region,2026,2027\nN,1,2\nS,10,20\nTotal,11,22", {"column": "C"}, 22),
        (MONTHS, {"where": "Month = 2027-Q1"}, 3),
        (MONTHS, {"where": "Month = 2027"}, 7),
        (MONTHS, {"where": "Month >= 2027年2月"}, 6),
        (SALES, {"where": "Date = January 2027"}, "30.30"),
        (SALES, {"where": "Region != south and Qty > 1"}, "10.10"),
        (SALES, {"where": "Region＝south 且 Qty≥2"}, "1030.30"),
        ("Land,Amount\nTrinidad and Tobago,1\nPeru,2", {"where": "Land = Trinidad and Tobago"}, 1),
    ],
)
async def test_headings_months_and_conditions_as_people_write_them(total, data, args, expected):
    assert only(await total(data, **args)) == Decimal(expected)


async def test_two_conditions_joined_by_or_are_not_taken_for_one_value(total):
    with pytest.raises(BadInput, match="a call for each"):
        await total(SALES, where="Region != North or Qty > 2")


async def test_a_second_table_on_the_sheet_is_pointed_out(total):
    assert "may start at row 5" in (await total("Item,Amount\na,1\nb,2\n\nPerson,Age\nx,40")).notice


async def test_a_sum_over_a_word_file_says_that_it_has_tracked_changes(total):
    assert "tracked changes" in (await total(libreoffice("contract.docx"), column="")).notice
