"""Sums over a sheet, of which no model has to read a row."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services.documents import totals
from staffroom.services.documents.columns import Style
from staffroom.services.documents.totals import Question, Total
from staffroom.services.documents.values import Mark, Order
from staffroom.services.files import opening
from staffroom.toolkit import Result, tool
from tools.files import File, about

MOST_GROUPS = 100
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

Names = list[str] | str


@tool()
def sum_table(
    file: File,
    column: Annotated[str, Field(description="its heading, or `Qty * Price`; none to count rows")] = "",
    where: Annotated[
        Names, Field(description="all must hold: `Region = North|East`, `Date >= 2027-03`, `Item ~ lamp`, `row != 9`")
    ] = "",
    group_by: Annotated[Names, Field(description="headings, or month(Date), quarter(Date), year(Date)")] = "",
    sheet: Annotated[str, Field(description="* for all")] = "",
    decimal_mark: Mark | None = None,
    date_order: Order | None = None,
    say: Annotated[
        str, Field(max_length=5000, description="the whole answer, if one total gives it, with {sum}, {mean} or {rows}")
    ] = "",
) -> Result:
    """Exact sum, count, mean, min and max over all rows of a sheet, CSV or table. It leaves total rows out and keeps
    currencies apart."""
    question = Question(column, _listed(where), _listed(group_by), sheet)
    answer = totals.answer(opening.sheets(opening.fetch(file)), question, Style(decimal_mark, date_order))
    result = _result(file, column, answer)
    # With no row, several currencies or groups, the sentence was written for another result.
    if not say.strip() or answer.groups or len(answer.totals) != 1 or not answer.totals[0].numbers:
        return result
    return replace(result, shown=_filled(say.strip(), _figures(answer.totals[0], bool(column))), final=True)


def _filled(sentence: str, figures: dict[str, Any]) -> str:
    unit = figures.pop("unit", "")
    names = _PLACEHOLDER.findall(sentence)
    if not names or not set(names) <= figures.keys():
        raise BadInput(f"say must hold some of {', '.join(f'{{{name}}}' for name in figures)}, and no other braces.")

    def fill(found: re.Match[str]) -> str:
        ending = f" {plain(unit)}" if unit not in sentence and found[1] != "rows" else ""
        return f"{Decimal(figures[found[1]]):,f}{ending}"

    return _PLACEHOLDER.sub(fill, sentence)


def _result(file: str, column: str, answer: totals.Answer) -> Result:
    overall, groups, notes = answer.totals or [Total((), "")], answer.groups[:MOST_GROUPS], answer.notes
    if (count := len(answer.groups)) > MOST_GROUPS:
        notes.append(say(f"{MOST_GROUPS} of {count} groups are shown.", f"共 {count} 组，只列出 {MOST_GROUPS} 组。"))
    data: dict[str, Any] = {"sheets": answer.sheets, "totals": [_figures(each, bool(column)) for each in overall]}
    if groups:
        data["groups"] = [{"group": " / ".join(each.group)} | _figures(each, bool(column)) for each in groups]
    lines = [_line(each, " / ".join(each.group) or say("(blank)", "（空）"), bool(column)) for each in groups]
    lines += [_line(each, say("Total", "合计"), bool(column)) for each in overall]
    return Result(data, shown="\n".join(lines), refs={file: "file"}, notice=about(file, notes))


def _listed(names: Names) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names) if name.strip()]


def _figures(total: Total, summed: bool) -> dict[str, Any]:
    numbers = total.numbers
    figures = {"sum": total.sum} if summed else {}
    if summed and numbers:
        figures |= {"mean": total.mean, "min": min(numbers), "max": max(numbers)}
    unit = {"unit": total.unit} if total.unit else {}
    return {name: f"{value:f}" for name, value in figures.items()} | unit | {"rows": len(numbers)}


def _line(total: Total, label: str, summed: bool) -> str:
    count = len(total.numbers)
    rows = say(f"{count:,} row{'s' * (count != 1)}", f"{count:,} 行")
    figure = f"**{f'{total.sum:,f} {plain(total.unit)}'.strip()}** · {rows}" if summed else rows
    return f"- {plain(label)}{say(': ', '：')}{figure}"
