"""Exact sums over a sheet. Whatever is left out or taken on trust is named."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.documents import values
from staffroom.services.documents.columns import Column, Style
from staffroom.services.documents.conditions import Condition, Key
from staffroom.services.documents.content import Row, Sheet, ranges
from staffroom.services.documents.table import NoSuchColumn, Table, has_heading
from staffroom.services.documents.values import Amount, folded

ALL_SHEETS = "*"
# Signs that several currencies share.
_SHARED = {"$": {"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN"}, "¥": {"CNY", "JPY"}}


@dataclass(frozen=True)
class Question:
    column: str = ""
    """`Qty * Price` multiplies. With none, rows are counted."""
    where: Sequence[str] = ()
    group_by: Sequence[str] = ()
    sheet: str = ""


@dataclass
class Total:
    group: tuple[str, ...]
    unit: str
    numbers: list[Decimal] = field(default_factory=list)

    @property
    def sum(self) -> Decimal:
        with localcontext(values.EXACT):
            return sum(self.numbers, Decimal(0))

    @property
    def mean(self) -> Decimal:
        with localcontext(values.EXACT):
            return round(self.sum / len(self.numbers), 6).normalize()


@dataclass(frozen=True)
class Answer:
    sheets: list[str]
    totals: list[Total]
    """One for each currency."""
    groups: list[Total]
    notes: list[str]


def answer(sheets: Sequence[Sheet], question: Question, style: Style) -> Answer:
    conditions = [each for written in question.where for each in Condition.all_in(written)]
    keys = list(map(Key.parse, question.group_by))
    factors = [name for name in question.column.replace("×", "*").split("*") if name.strip()]
    if len(factors) > 1 and any(has_heading(sheet, question.column) for sheet in sheets):
        factors = [question.column]
    names = [*factors, *(each.key.column for each in conditions), *(key.column for key in keys)]
    tables = _tables(sheets, question.sheet, names, style)
    entries: list[tuple[tuple[str, ...], Amount]] = []
    notes: list[str] = []
    for table in tables:
        table.check_widths()
        with localcontext(values.EXACT):
            found, own = _entries(table, factors, conditions, keys)
        entries += found
        notes += [*table.sheet.notes, *(f"{table.sheet.name}: " * (len(tables) > 1) + note for note in own)]
    units = _settled_units({amount.unit for _, amount in entries})
    totals = _gathered(((), amount._replace(unit=units[amount.unit])) for _, amount in entries)
    groups = _gathered((group, amount._replace(unit=units[amount.unit])) for group, amount in entries if keys)
    by_date = keys and keys[0].period
    groups.sort(key=lambda total: (total.group[0] if by_date else "", total.unit, -total.sum))
    if len(totals) > 1:
        notes.append(say("Currencies or units differ, so each has its own sum.", "币种或单位不同，已分别合计。"))
    notes = list(dict.fromkeys([*notes, *style.guesses.values()]))
    return Answer([table.sheet.name for table in tables], totals, groups, notes)


def _tables(sheets: Sequence[Sheet], wanted: str, names: list[str], style: Style) -> list[Table]:
    filled = [sheet for sheet in sheets if sheet.rows]
    chosen = [
        each for each in filled if wanted in ("", ALL_SHEETS) or each.is_csv or folded(each.name) == folded(wanted)
    ]
    if not chosen:
        listed = [sheet.name for sheet in filled]
        raise BadInput(f"There is no sheet {wanted!r}. There are: {listed}." if filled else "The file holds no table.")
    tables, lacking = [], []
    for sheet in chosen:
        table = Table(sheet, names, style)
        try:
            for name in names:
                table.column(name)
            tables.append(table)
        except NoSuchColumn as error:
            lacking.append((sheet.name, str(error)))
    if not tables:
        raise BadInput("\n".join(error for _, error in lacking[:10]))
    if len(tables) > 1 and wanted != ALL_SHEETS:
        fitting = [table.sheet.name for table in tables]
        raise BadInput(f"Several sheets fit: {fitting}. Give `sheet`, or {ALL_SHEETS} to add them all up.")
    if wanted == ALL_SHEETS and (skipped := ", ".join(name for name, _ in lacking)):
        note = say(f"Sheets without these columns were left out: {skipped}.", f"没有这些列的工作表未计入：{skipped}。")
        tables[0].sheet.notes.append(note)
    return tables


def _entries(
    table: Table, factors: list[str], conditions: list[Condition], keys: list[Key]
) -> tuple[list[tuple[tuple[str, ...], Amount]], list[str]]:
    columns, currency = list(map(table.column, factors)), table.currency() if factors else None
    tests = [(column, each.on(column)) for each in conditions for column in [table.column(each.key.column)]]
    grouping = [(key, table.column(key.column)) for key in keys]
    entries, unread, counted, matched = [], [], set(), False
    for row in table.rows:
        verdicts = [test(row) for _, test in tests]
        if False in verdicts:
            continue
        if None in verdicts:
            unread.append((row.number, tests[verdicts.index(None)][0].text(row)))
            continue
        matched = True
        amounts = [amount for column in columns if (amount := column.amount(row))]
        if len(amounts) == len(columns):
            counted.add(row.number)
            group = tuple(key.of(column, row) or column.text(row) for key, column in grouping)
            entries.append((group, _product(amounts, currency.text(row) if currency else "")))
        elif any(texts := [column.text(row) for column in columns]):
            unread.append((row.number, " * ".join(texts)))
    notes = _notes(table, [row for row in table.doubtful if row.number in counted], unread)
    if len(columns) == 1 and not conditions:
        notes += _wrong_total(table, columns[0], [amount for _, amount in entries])
    return entries, notes + [_holds(column) for column, _ in tests if not matched]


def _product(amounts: list[Amount], currency: str) -> Amount:
    if len(amounts) > 1:
        amounts = [Amount(each.value / 100) if each.unit == "%" else each for each in amounts]
    unit = next((each.unit for each in amounts if each.unit), "")
    # A column of currencies says more than a format that was put on every amount.
    unit = values.unit_of(currency) if currency and unit != "%" else unit
    return Amount(math.prod((each.value for each in amounts), start=Decimal(1)), unit)


def _settled_units(units: set[str]) -> dict[str, str]:
    """A bare number or a shared sign goes with a currency, if only one is in question."""
    settled = {unit: unit for unit in units}
    for sign, codes in _SHARED.items():
        if sign in units and len(named := units & codes) == 1:
            settled[sign] = named.pop()
    if "" in units and len(others := set(settled.values()) - {""}) == 1 and others.isdisjoint(("%", "万元")):
        settled[""] = others.pop()
    return settled


def _gathered(entries: Iterable[tuple[tuple[str, ...], Amount]]) -> list[Total]:
    totals: dict[tuple[str, ...], Total] = {}
    for group, amount in entries:
        key = (amount.unit, *map(values.label, group))
        totals.setdefault(key, Total(group, amount.unit)).numbers.append(amount.value)
    return list(totals.values())


def _notes(table: Table, doubtful: list[Row], unread: list[tuple[int, str]]) -> list[str]:
    notes = []
    if rows := ranges([row.number for row in table.totals]):
        notes.append(say(f"Left out as a total: row {rows}.", f"第 {rows} 行是合计行，未计入。"))
    if rows := ranges([row.number for row in doubtful]):
        notes.append(say(f"Counted, though it may be a total: row {rows}.", f"第 {rows} 行可能是合计行，但已计入。"))
    if rows := ranges(table.later_headers()):
        notes.append(
            say(
                f"Another table may start at row {rows}. The rows under it were not left out.",
                f"第 {rows} 行起可能是另一张表，其下各行未被排除。",
            )
        )
    if unread:
        named = ", ".join(f"{number} ({text[:30]})" for number, text in unread[:10]) + ", …" * (len(unread) > 10)
        notes.append(
            say(
                f"Rows not counted, as they hold no clear number or date ({len(unread)}): {named}.",
                f"有 {len(unread)} 行没有明确的数字或日期，未计入，行号：{named}。",
            )
        )
    return notes


def _wrong_total(table: Table, column: Column, amounts: list[Amount]) -> list[str]:
    """Only of a single total under all the rows: any other may be the total of a part."""
    if len(table.totals) != 1 or not amounts or len({each.unit for each in amounts}) > 1:
        return []
    row, added = table.totals[0], sum(each.value for each in amounts)
    stated = column.amount(row) if row.number > table.rows[-1].number else None
    # A sheet's own total may be rounded, and a spreadsheet adds in floating point.
    if not stated or 2 * abs(stated.value - added) <= (1 if "." not in f"{stated.value:f}" else Decimal("0.01")):
        return []
    own = f"{stated.value:,f}"
    return [say(f"Its own total, {own}, is not the sum of its rows.", f"表中的合计 {own} 与各行之和不符。")]


def _holds(column: Column) -> str:
    common = ", ".join(text[:30] for text, _ in Counter(map(column.text, column.rows)).most_common(12) if text)
    return say(
        f"No row matches. {column.name} holds, for example: {common}.", f"没有符合的行。“{column.name}”列有：{common}。"
    )
