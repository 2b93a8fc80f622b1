"""Numbers that stay exact fractions for as long as they can, and the operations on them."""

import math
import statistics
import threading
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from staffroom.errors import BadInput

MAX_DIGITS = 4000
_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_WORKING_DIGITS = 120
_TRUSTED_DIGITS = 100
_SHOWN_DIGITS = 20
_MAX_DECIMALS = 300


def out_of_range() -> BadInput:
    return BadInput(f"A number is too large or too small: the limits are 10^{MAX_DIGITS} and 10^-{MAX_DIGITS}.")


@dataclass(frozen=True)
class Value:
    number: Fraction
    exact: bool = True

    def __post_init__(self) -> None:
        if abs(self.number.numerator.bit_length() - self.number.denominator.bit_length()) > _MAX_BITS:
            raise out_of_range()

    def decimal(self) -> tuple[str, bool]:
        """Plain digits, and whether they are rounded."""
        if self.exact and 10**_MAX_DECIMALS % self.number.denominator == 0:
            return _digits(self.number, MAX_DIGITS + _MAX_DECIMALS + 2), False
        whole = len(str(abs(int(self.number))))
        kept = max(_SHOWN_DIGITS, whole + 6)
        text = _digits(self.number, kept if self.exact else min(kept, _TRUSTED_DIGITS))
        return text, not self.exact or Fraction(Decimal(text)) != self.number


def _digits(number: Fraction, significant: int) -> str:
    context = Context(prec=significant, rounding=ROUND_HALF_UP)
    return f"{context.normalize(context.divide(number.numerator, number.denominator)):f}"


@lru_cache(maxsize=64)
def _context(thread: int) -> Any:
    """One for each thread, because mpmath changes a context's precision as it works."""
    import mpmath

    context = mpmath.MPContext()
    context.dps = _WORKING_DIGITS
    return context


def _approximate(work: Callable[..., Any], *numbers: Fraction) -> Value:
    context = _context(threading.get_ident())
    result = work(context, *(context.mpf(number.numerator) / number.denominator for number in numbers))
    if not isinstance(result, context.mpf | context.constant) or not context.isfinite(result):
        raise BadInput("That has no real value.")
    if result and abs(context.mag(result)) > _MAX_BITS:
        raise out_of_range()
    return Value(Fraction(*(+result).as_integer_ratio()), exact=False)


def _settled(value: Value) -> Fraction:
    """Without the noise in the last working digits, so that floor(sqrt(2)^2) is 2."""
    return value.number if value.exact else Fraction(Decimal(_digits(value.number, _TRUSTED_DIGITS)))


def _rational(work: Callable[..., Fraction | int]) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        result = Value(Fraction(work(*map(_settled, values))), all(value.exact for value in values))
        # Long fractions make every later step slow.
        too_long = result.number.denominator.bit_length() > 2 * _MAX_BITS
        return _approximate(lambda _, number: number, result.number) if too_long else result

    return apply


def add(left: Value, right: Value) -> Value:
    total = _rational(lambda a, b: a + b)(left, right)
    only_noise = not total.exact and abs(total.number) * 10 ** (_TRUSTED_DIGITS - 10) < abs(left.number)
    return Value(Fraction(0), exact=False) if only_noise else total


negate = _rational(lambda a: -a)
multiply = _rational(lambda a, b: a * b)
divide = _rational(lambda a, b: a / b)
modulo = _rational(lambda a, b: a % b)
quotient = _rational(lambda a, b: a // b)


def _length(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def power(base: Value, exponent: Value) -> Value:
    x, y, exact = _settled(base), _settled(exponent), base.exact and exponent.exact
    if abs(y) > 10**18:
        raise out_of_range()
    if not x or (y.denominator == 1 and (_length(x) - 1) * abs(y) <= _MAX_BITS):
        return Value(x ** (y.numerator), exact)
    if x < 0 and y.denominator % 2 == 0:
        raise BadInput("An even root of a negative number has no real value.")
    result = _approximate(lambda mp, a, b: mp.power(a, b), abs(x), y).number * (-1 if x < 0 and y.numerator % 2 else 1)
    guess = result.limit_denominator(10**40)
    checkable = _length(guess) * y.denominator + _length(x) * abs(y.numerator) < 8 * _MAX_BITS
    if checkable and guess**y.denominator == x**y.numerator:
        return Value(guess, exact)
    return Value(result, exact=False)


def whole(number: int) -> Value:
    return Value(Fraction(number))


def _root(value: Value, degree: Value) -> Value:
    return power(value, divide(whole(1), degree))


def _log(value: Value, base: Value) -> Value:
    if value.number <= 0 or base.number <= 0 or base.number == 1:
        raise BadInput("A logarithm needs a number above 0, and a base above 0 other than 1.")
    result = _approximate(lambda mp, a, b: mp.log(a, b), value.number, base.number)
    guess = round(result.number)
    if abs(guess) * _length(base.number) < 4 * _MAX_BITS and base.number**guess == value.number:
        return Value(Fraction(guess), value.exact and (base.exact or not guess))
    return result


def _integer(number: Fraction, most: float = math.inf) -> int:
    if number.denominator != 1:
        raise BadInput(f"A whole number is needed where {_digits(number, _SHOWN_DIGITS)} stands.")
    if abs(number) > most:
        raise out_of_range()
    return number.numerator


def _rounding(work: Callable[[Fraction], int]) -> Callable[..., Value]:
    def apply(value: Value, places: Value | None = None) -> Value:
        shift = Fraction(10) ** _integer(places.number if places else Fraction(0), MAX_DIGITS)
        shifted = _settled(value) * shift
        return Value(work(shifted) / shift, value.exact or abs(shifted) < 10**_TRUSTED_DIGITS)

    return apply


def _counting(work: Callable[..., int], most: float) -> Callable[..., Value]:
    return _rational(lambda *numbers: work(*(_integer(number, most) for number in numbers)))


def _trigonometric(name: str) -> Callable[..., Value]:
    def apply(angle: Value) -> Value:
        if abs(angle.number) > 10**9:
            raise out_of_range()
        result = _approximate(lambda mp, a: getattr(mp, name)(a), angle.number)
        if abs(result.number) > 10**80:
            raise BadInput("That has no real value.")
        return Value(Fraction(0), False) if abs(result.number) * 10**80 < abs(angle.number) else result

    return apply


def constant(name: str) -> Value:
    return _approximate(lambda mp: getattr(mp, name))


def _sum(*values: Value) -> Value:
    return reduce(add, values)


def _mean(*values: Value) -> Value:
    return divide(_sum(*values), whole(len(values)))


_ANY = 10**6
FUNCTIONS: dict[str, tuple[int, int, Callable[..., Value]]] = {
    "sum": (1, _ANY, _sum),
    **dict.fromkeys(("mean", "avg", "average"), (1, _ANY, _mean)),
    "median": (1, _ANY, _rational(lambda *numbers: statistics.median(numbers))),
    "min": (1, _ANY, _rational(lambda *numbers: min(numbers))),
    "max": (1, _ANY, _rational(lambda *numbers: max(numbers))),
    "abs": (1, 1, _rational(abs)),
    "round": (1, 2, _rounding(lambda a: int(a + Fraction(1 if a > 0 else -1, 2)))),
    "floor": (1, 2, _rounding(math.floor)),
    "ceil": (1, 2, _rounding(math.ceil)),
    "pow": (2, 2, power),
    "mod": (2, 2, modulo),
    "sqrt": (1, 1, lambda a: _root(a, whole(2))),
    "cbrt": (1, 1, lambda a: _root(a, whole(3))),
    "root": (2, 2, _root),
    "exp": (1, 1, lambda a: power(constant("e"), a)),
    "ln": (1, 1, lambda a: _log(a, constant("e"))),
    "log": (1, 2, lambda a, base=None: _log(a, base or whole(10))),
    "log10": (1, 1, lambda a: _log(a, whole(10))),
    "log2": (1, 1, lambda a: _log(a, whole(2))),
    "factorial": (1, 1, _counting(math.factorial, MAX_DIGITS)),
    "comb": (2, 2, _counting(math.comb, 10_000)),
    "gcd": (2, 20, _counting(math.gcd, math.inf)),
    "lcm": (2, 20, _counting(math.lcm, math.inf)),
    **{name: (1, 1, _trigonometric(name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
}
"""The least and the most arguments that each function takes, and its work."""
