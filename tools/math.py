from decimal import Decimal
from typing import Annotated

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services import arithmetic, figures
from staffroom.toolkit import Result, tool


@tool()
def calculate(
    expression: Annotated[str, Field(description="For several results: total = 1200 + 3.5 million + 1.4亿; total * 2")],
) -> Result:
    """Exact arithmetic. Write the whole expression from the given figures, working out no part yourself.
    Has + - * / ^ % (percent) ! sum mean median min max round(x, places) floor ceil abs mod sqrt root(x, n)
    ln log(x, base=10) exp sin cos tan pi.
    """
    calculation = arithmetic.calculate(expression)
    grounds = desk().grounds
    if grounds is not None and (unsourced := figures.unsourced(calculation.operands, grounds)):
        raise BadInput(
            f"Not in the user's words, a source or an earlier result: {', '.join(unsourced)}. "
            "Write the whole expression from the sourced figures, and work out no part of it yourself."
        )
    lines = calculation.lines
    data: dict[str, object] = {"value": lines[-1].value, "rounded": lines[-1].rounded}
    if len(lines) > 1:
        data["results"] = [vars(line) for line in lines]
    return Result(
        data,
        text="\n".join(_equation(line, line.value, " (rounded: the digits go on)") for line in lines),
        shown="\n\n".join(
            plain(_equation(line, _grouped(line.value), say(" (rounded)", "（已舍入）"))) for line in lines
        ),
    )


def _equation(line: arithmetic.Line, value: str, note: str) -> str:
    left = f"{line.name} = {line.expression}" if line.name else line.expression
    return f"{left} ≈ {value}{note}" if line.rounded else f"{left} = {value}"


def _grouped(value: str) -> str:
    return f"{Decimal(value):,f}"
