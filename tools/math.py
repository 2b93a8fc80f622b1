import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services import arithmetic, figures
from staffroom.services.numerals import WIDE
from staffroom.toolkit import Result, tool

_PLACEHOLDER = re.compile(r"(?P<currency>[$€£¥￥] ?)?\{(?P<name>[^{}]*)\}")
_CURRENCY = re.compile(r" ?(?:[美欧]?元|(?:dollars|euros|yuan|USD|EUR|GBP|CNY)\b)")
_EXACT_PLACES = 6


@tool(private=False)
def calculate(
    expression: Annotated[str, Field(description="For several results: total = 1200 + 3.5 million + 1.4亿; total * 2")],
    say: Annotated[
        str, Field(max_length=5000, description="The whole answer, with {name} or {1}, {2} where the results go")
    ] = "",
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
        shown=_filled(say.strip(), lines) if say.strip() else _equations(lines),
        final=bool(say.strip()),
    )


def _equations(lines: list[arithmetic.Line]) -> str:
    note = say(" (rounded)", "（已舍入）")
    return "\n\n".join(plain(_equation(line, _grouped(line.value), note)) for line in lines)


def _filled(sentence: str, lines: list[arithmetic.Line]) -> str:
    results = {str(number): line for number, line in enumerate(lines, 1)}
    results |= {line.name: line for line in lines if line.name}
    choices = ", ".join(f"{{{name}}}" for name in results)
    rest, count = _PLACEHOLDER.subn("", sentence)
    if not count or "{" in rest or "}" in rest:
        raise BadInput(f"say must hold at least one of {choices}, and no other braces.")

    def fill(placeholder: re.Match[str]) -> str:
        if not (line := results.get(placeholder["name"].strip())):
            raise BadInput(f"say has {{{placeholder['name']}}}, which is not a result. Use {choices}.")
        currency = placeholder["currency"] or ""
        return _readable(line, currency, money=bool(currency or _CURRENCY.match(sentence, placeholder.end())))

    return _PLACEHOLDER.sub(fill, sentence)


def _readable(line: arithmetic.Line, currency: str, money: bool) -> str:
    """A short exact value stays whole. Any other keeps two decimals, or three digits if it is below one."""
    value = shown = Decimal(line.value)
    places = len(line.value.partition(".")[2])
    if line.rounded or places > _EXACT_PLACES:
        last = min(-2, value.adjusted() - 2)
        shown = value.quantize(Decimal(1).scaleb(last), ROUND_HALF_UP, WIDE) if places > -last else value
    digits = f"{shown.copy_abs():,f}" + "0" * (money and places == 1)
    return "≈" * (line.rounded or shown != value) + "-" * (shown < 0) + currency + digits


def _equation(line: arithmetic.Line, value: str, note: str) -> str:
    left = f"{line.name} = {line.expression}" if line.name else line.expression
    return f"{left} ≈ {value}{note}" if line.rounded else f"{left} = {value}"


def _grouped(value: str) -> str:
    return f"{Decimal(value):,f}"
