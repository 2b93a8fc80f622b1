"""Reads and works out arithmetic. Where people would read an expression in two ways, it asks instead of guessing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from staffroom.errors import BadInput
from staffroom.patterns import deferred
from staffroom.services import exact
from staffroom.services.exact import FUNCTIONS, Value
from staffroom.services.numerals import NUMERAL, Numeral, fold, numeral

MAX_LENGTH = 5000
MAX_DEPTH = 60

_SIGNS = str.maketrans("×✕·⋅∗÷–—[]", "*****/--()", "$€£¥￥")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_ALIASES = {
    **dict.fromkeys(("x", "times", "乘", "乘以"), "*"),
    "的": "of",
    **{"**": "^", "plus": "+", "加": "+", "minus": "-", "减": "-", "除以": "/", "percent": "%", "π": "pi"},
}
_WORD = deferred(r"乘以?|除以|[加减的]|x(?=[\d.])|[a-z_][a-z\d_]*|\*\*|//|, |\S", re.IGNORECASE)
_REMAINDER = deferred(r"(?<=\S)%(?=[\d(])|(?<=\s)%(?=\s*-?[\w(.])(?!\s*(?:of\b|x\b|的))")
_REMAINDER_OR_MINUS = deferred(r"\s%\s*-[\w(.]")
_SMALL_SCALED = deferred(r"\d\d?\W?[^\W\d]\D*")
# A line that starts or ends with an operator runs on.
_BREAK = deferred(r";|(?<=[\w)%!])[ \t\r]*+\n\s*+(?=[\w(])")
_NAMED = deferred(r"\s*([^\W\d]\w*)\s*=(?!\s*\??\s*$)")
_PRODUCTS = {"*": exact.multiply, "of": exact.multiply, "/": exact.divide, "//": exact.quotient, "mod": exact.modulo}
_COMMAS = "Write numbers without thousands separators, decimals with a point, and a space after each comma of a list."


@dataclass(frozen=True)
class Line:
    name: str
    expression: str
    value: str
    rounded: bool


@dataclass(frozen=True)
class Calculation:
    lines: list[Line]
    operands: list[tuple[str, Numeral]]
    """Every number that was written, except the count of places to round to."""


def calculate(source: str) -> Calculation:
    if len(source) > MAX_LENGTH:
        raise BadInput(f"The expression is longer than {MAX_LENGTH} characters.")
    calculation = Calculation([], [])
    names: dict[str, Value] = {}
    for statement in filter(str.strip, _BREAK.split(fold(source))):
        named = _NAMED.match(statement)
        name = named[1] if named else ""
        expression = re.sub(r"[ \t\r\n]+", " ", statement[named.end() if named else 0 :]).rstrip("=? ").strip()
        try:
            value = _Reader(expression, names, calculation.operands).read()
        except ZeroDivisionError:
            raise BadInput(f"{expression} divides by zero.") from None
        if name:
            names[name] = value
        calculation.lines.append(Line(name, expression, *value.decimal()))
    if not calculation.lines:
        raise BadInput("The expression is empty.")
    return calculation


def _tokens(expression: str, names: dict[str, Value]) -> Iterator[str]:
    text = re.sub(r"\(\s*\[([^\[\]]*)\]\s*\)", r"(\1)", expression).replace("、", ", ").translate(_SIGNS)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"^({raised[0].translate(_RAISED)})", text)
    text = re.sub(r"(?<=\d)\.(?![\d.])", "", text)
    if _REMAINDER_OR_MINUS.search(text):
        raise BadInput("'a % -b' is unclear. Write a% - b for a percentage, or mod(a, -b) for a remainder.")
    own = re.compile("|".join(rf"{name}(?!\w)" for name in names) or "(?!)")
    position = 0
    while word := _WORD.search(text, position):
        start = word.start()
        if match := own.match(text, start) or NUMERAL.match(text, start):
            yield match[0]
        else:
            yield "mod" if _REMAINDER.match(text, start) else _ALIASES.get(word[0].lower(), word[0].lower())
        position = (match or word).end()


class _Reader:
    """Recursive descent, from the loosest operator to the tightest."""

    def __init__(self, expression: str, names: dict[str, Value], operands: list[tuple[str, Numeral]]) -> None:
        self._tokens = [*_tokens(expression, names), ""]
        self._position = 0
        self._depth = 0
        self._names = names
        self._operands = operands
        self._grouped: list[str] = []
        """The numbers with commas or spaces in them that stand directly inside the brackets being read."""

    def read(self) -> Value:
        value = self._sum()
        self._expect("")
        return value

    @property
    def _next(self) -> str:
        return self._tokens[self._position]

    def _take(self, *wanted: str) -> str:
        if self._next not in wanted:
            return ""
        self._position += 1
        return self._tokens[self._position - 1]

    def _expect(self, wanted: str) -> None:
        if self._next != wanted:
            raise self._unexpected()
        self._position += 1

    def _unexpected(self) -> BadInput:
        if not self._next:
            return BadInput("The expression ends too soon: a number or a closing bracket is missing.")
        if self._next.startswith(","):
            return BadInput(f"A comma is unclear. {_COMMAS}")
        return BadInput(
            f"Cannot read {self._next[:40]!r} here. Use numbers without units, + - * / ^ % ! ( ), pi, e, "
            f"names set earlier in this call, and {', '.join(FUNCTIONS)}."
        )

    def _sum(self) -> Value:
        value, percentage = self._term()
        while sign := self._take("+", "-"):
            term, is_percentage = self._term()
            if is_percentage and not percentage and value.number != 1:
                raise BadInput(f"'a {sign} b%' is unclear. Write a * (1 {sign} b%), or a {sign} b/100.")
            value = exact.add(value, term if sign == "+" else exact.negate(term))
        return value

    def _term(self) -> tuple[Value, bool]:
        """A product, and whether it is only a percentage."""
        value = self._signed()
        percentage = self._tokens[self._position - 1] == "%"
        operator = ""
        while True:
            if operator not in ("", "*", "of"):
                self._refuse_unclear_fraction()
            if self._next in ("(", "pi", "√", "sqrt"):
                if operator not in ("", "*", "of"):
                    raise BadInput("'a/b(c)' is unclear. Write a/b*c or a/(b*c).")
                operator = "*"
            elif not (operator := self._take(*_PRODUCTS)):
                return value, percentage
            value, percentage = _PRODUCTS[operator](value, self._share()), False

    def _share(self) -> Value:
        """A factor. "20% of 50" is one, so that it can be divided by."""
        value = self._signed()
        while self._tokens[self._position - 1] == "%" and self._take("of"):
            value = exact.multiply(value, self._signed())
        return value

    def _refuse_unclear_fraction(self) -> None:
        """Looks back at a division that has just been read."""
        before, top, sign, last = ["", *self._tokens[: self._position]][-4:]
        fraction = sign == "/" and top.isdecimal()
        if fraction and len(top) < 3 and _SMALL_SCALED.fullmatch(last):
            raise BadInput(f"'{top}/{last}' is unclear. Write a fraction as (a/b) * 1 million, or {top}/({last}).")
        if self._next == "of" and not (
            fraction and before != "/" and last.isdecimal() and Decimal(top) < Decimal(last)
        ):
            raise BadInput("'a/b of c' is unclear. Write (a/b) * c or a/(b * c).")

    def _signed(self) -> Value:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BadInput(f"The expression is nested more than {MAX_DEPTH} deep.")
        if sign := self._take("+", "-", "√"):
            value = self._signed()
            value = value if sign == "+" else exact.negate(value) if sign == "-" else _apply("sqrt", [value])
        else:
            value = self._atom()
            if self._take("!"):
                value = _apply("factorial", [value])
            if self._take("%"):
                value = exact.divide(value, exact.whole(100))
            if self._take("°"):
                value = exact.divide(exact.multiply(value, exact.constant("pi")), exact.whole(180))
            if self._take("^"):
                value = exact.power(value, self._signed())
        self._depth -= 1
        return value

    def _atom(self) -> Value:
        if name := self._take(*self._names):
            return self._names[name]
        if name := self._take("pi", "e"):
            return exact.constant(name)
        if name := self._take(*FUNCTIONS):
            return _apply(name, self._brackets(name))
        if self._next == "(":
            return self._brackets()[0]
        if not NUMERAL.fullmatch(self._next):
            raise self._unexpected()
        written = self._take(self._next)
        operand = numeral(written)
        if abs(operand.value.adjusted()) > exact.MAX_DIGITS:
            raise exact.out_of_range()
        self._operands.append((written, operand))
        if re.search(r"\d[, ]\d", written):
            self._grouped.append(written)
        return Value(Fraction(operand.value))

    def _brackets(self, function: str = "") -> list[Value]:
        self._expect("(")
        outer, self._grouped = self._grouped, []
        values, commas = [self._sum()], set()
        takes_list = bool(function) and FUNCTIONS[function][1] > 1
        while takes_list and (comma := self._take(",", ", ")):
            commas.add(comma)
            counted = len(self._operands)
            values.append(self._sum())
            if function in ("round", "floor", "ceil"):
                del self._operands[counted:]
        self._expect(")")
        # Nobody lists 000 as an item, and whoever spaces a list's commas means the tight ones as separators of digits.
        # Among small items, though, a tight one may be a slip.
        slip = takes_list and FUNCTIONS[function][1] > 2 and any(abs(value.number) < 1000 for value in values)
        spaced = bool(commas) and not slip
        unclear = [number for number in self._grouped if "," in commas or not (spaced or re.search("[, ]0", number))]
        if takes_list and unclear:
            raise BadInput(f"In {function}(), {unclear[0]} could be one number or several. {_COMMAS}")
        self._grouped = outer
        return values


def _apply(function: str, values: list[Value]) -> Value:
    least, most, work = FUNCTIONS[function]
    if not least <= len(values) <= most:
        raise BadInput(f"{function}() does not take {len(values)} argument(s).")
    try:
        return work(*values)
    except ValueError:
        raise BadInput(f"{function}() is not defined for that value.") from None
