import json
import random
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.services import arithmetic, figures
from tests.tools.gsm8k import STEP, problems
from tools.math import calculate

EXACT = {
    "0.1 + 0.2": "0.3",
    "1,551,000 + 74,067": "1625067",
    "1 551 000 + 15,51,000": "3102000",
    "（１，５５１，０００＋１）×２": "3102002",
    "2^10 − 2**3^2 + -2^2": "508",
    "2^-2 + 5² + √16": "29.25",
    "1/3*3": "1",
    "+8 - .5 + 5. + 007": "19.5",
    "3 x 4x2 ÷ 8 =": "3",
    "$1.5 million + 2bn + 3k": "2001503000",
    "1.4亿 + 3万5 + 1亿2000万 + 2万亿": "2000260035000",
    "三百二十五 加 一万零五 加 十二点五": "10342.5",
    "two hundred and five + half a million + twenty-one": "500226",
    "15% of 200 + 200 * (1 + 5%)": "240",
    "500 / 20% of 50": "50",
    "3/4 of a million + 1/2 of 10% of 80 + 50的20%": "750014",
    "5000 / 2 million + 6 million / 2 million + 1/(2 million)": "3.0025005",
    "200 * 15% - 10 + mod(7, 4)": "23",
    "sum(1,551,000, 2,000) + sum(1,200, 3,400) + sum(2 000, 6200) + round(1,234.56, 1)": "1567034.6",
    "50% + 10%": "0.6",
    "10 % 3 + 10%4 + 7 // 2 + mod(9, 5)": "10",
    "2(3 + 4)": "14",
    "1e3 + 2.5E-2": "1000.025",
    "sum(1,551,000, 164,000)": "1715000",
    "mean([1,2,3,4]) + median(1, 9, 2) + max(1, 234)": "238.5",
    "sqrt(1,000,000) + round(1,551,000 / 7)": "222571",
    "round(2.5) + round(2.675, 2) + round(-0.5) + round(1250, -2)": "1304.68",
    "sqrt(2.25) + cbrt(-27) + 8^(2/3) + root(32, 5)": "4.5",
    "log(1000) + log(8, 2) + log2(0.25) + ln(1)": "4",
    "floor(sqrt(2)^2) + round(pi, 2)": "5.14",
    "5! + comb(5, 2) + gcd(12, 18)": "136",
    "2^200": str(2**200),
    "-0 * 5": "0",
    "总数 = 2 + 3\n总数 * 2": "10",
    "1 +\n2\n+ 3": "6",
}


@pytest.mark.parametrize(("expression", "value"), EXACT.items())
async def test_exact_values(expression, value):
    data = (await calculate.run({"expression": expression})).data
    assert (data["value"], data["rounded"]) == (value, False)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2/3", "0.66666666666666666667"),
        ("sqrt(2)", "1.4142135623730950488"),
        ("sqrt(2)^2 - 2", "0"),
        ("sin(30°) + sin(pi)", "0.5"),
        ("ln(e^2)", "2"),
        ("10^25/3", "3333333333333333333333333.333333"),
        ("(1 + 0.05/365)^(365*30)", "4.4812286885245152478"),
    ],
)
async def test_a_rounded_value_says_so(expression, value):
    result = await calculate.run({"expression": expression})
    assert result.data == {"value": value, "rounded": True} and "rounded" in result.for_model()


REFUSED = {
    "comma": ["1,5", "max(1,234)", "sum(100,200,300)", "mean(1,200,1,300)", "0,125", "1,2345", "(1, 2)"],
    "one number or several": ["mean(85, 90,100)", "sum(100 200 300)"],
    "unclear": ["200 + 10%", "6/2(1+2)", "1/2 million", "200 * 15 % -10", "10 / 1/2 of 4", "500 / 50的20%"],
    "too large": ["9^9^9", "10^10^10^10", "1e999999", "99999!", "2000!", "exp(10^9)", "0.1^99999", "round(1, 10^9)"],
    "nested": ["(" * 500 + "1" + ")" * 500, "-" * 500 + "1", "1^" * 500 + "1"],
    "longer": ["1+" * 5000 + "1"],
    "zero": ["1/0", "0^-1", "mod(1, 0)", "root(2, 0)"],
    "real value": ["sqrt(-1)", "asin(2)", "tan(90°)"],
    "logarithm": ["ln(0)", "log(2, 1)"],
    "Cannot read": ["__import__('os')", "5 m", "2 3", "1½", "1.2.3", "a + 1", "5!!", "1 = 2"],
    "too soon": ["1 +", "(1"],
    "empty": [" ; "],
    "not defined|whole number|argument": ["(-1)!", "2.5!", "pow(2)"],
}


@pytest.mark.parametrize(("words", "expressions"), REFUSED.items())
async def test_refusals_say_why(words, expressions):
    for expression in expressions:
        with pytest.raises(BadInput, match=words.replace("comma", "separators")):
            await calculate.run({"expression": expression})


async def test_one_call_gives_a_total_and_its_double():
    result = await calculate.run({"expression": "total = 1,200 + 34; total * 2"})
    assert result.for_model() == "total = 1,200 + 34 = 1234\ntotal * 2 = 2468"
    assert [line["value"] for line in result.data["results"]] == ["1234", "2468"]
    assert result.shown.endswith(r"total \* 2 = 2,468")


GROUNDS = [
    "In 2024 Acme had 1,551,000 staff and Bolt 74,067, up 15%. 人口三亿四千万, forty-two sites, $391.04 billion."
]


@pytest.mark.parametrize(
    "expression",
    [
        "(1551000 + 74067) * 2 / 12 * 100 / 365",
        "1.55 million + 1.551 + 74000",
        "340000000 / 3.4 / 42",
        "391.04 * 0.15 * 1.609344 * 15%",
        "round(2024 - 74067, 15 + 22)",
    ],
)
async def test_sourced_operands_and_constants_pass(expression):
    with at(Desk(grounds=GROUNDS)):
        assert expression in (await calculate.run({"expression": expression})).for_model()


@pytest.mark.parametrize("operand", ["1625067", "1,625,067", "1.625 million", "2 million", "162.5万", "57"])
async def test_an_operand_worked_out_by_head_is_refused(operand):
    with at(Desk(grounds=GROUNDS)), pytest.raises(BadInput, match=f"{operand}. Write the whole expression"):
        await calculate.run({"expression": f"{operand} * 2"})


@pytest.mark.parametrize(
    ("expression", "say", "shown"),
    [
        ("total = 1551000 + 164000; total * 2", "**{total}**, doubled {2}.", "**1,715,000**, doubled 3,430,000."),
        ("合计 = 1200 + 0.5", "一共{合计}元。", "一共1,200.50元。"),
        ("10000 / 3; 1 / 7000", "${1} each, or { 2 }.", "≈$3,333.33 each, or ≈0.000143."),
        ("2100 - 3297; 1 / 16", "${1} and {2}", "-$1,197 and 0.0625"),
        ("1000 * 1.05^10", "{1}", "≈1,628.89"),
        ("10^40 + 1/3; 10^-9", "{1} {2}", "≈10" + ",000" * 13 + ".33 0.000000001"),
        ("2 + 3", " ", "2 + 3 = 5"),
    ],
)
async def test_code_puts_the_results_into_the_sentence(expression, say, shown):
    result = await calculate.run({"expression": expression, "say": say})
    assert result.shown == shown
    assert figures.unsupported(shown, [result.text], "") == []


@pytest.mark.parametrize("say", ["It is 6.", "{0}", "{2}", "{}", "{sum}", "{1:.2f}", "{1.real}", "{{1}}", "{1} {"])
async def test_a_bad_placeholder_is_refused_with_the_good_ones(say):
    with pytest.raises(BadInput, match=r"\{1\}, \{total\}"):
        await calculate.run({"expression": "total = 2 + 3", "say": say})


def test_random_expressions_agree_with_fractions():
    chance = random.Random(1)

    def build(depth):
        if not depth:
            number = Decimal(chance.randint(1, 10**9)).scaleb(-chance.randint(0, 4))
            return format(number, chance.choice([",f", "f"])), Fraction(number)
        (left, a), (right, b) = build(depth - 1), build(chance.randrange(depth))
        sign, value = chance.choice([("+", a + b), ("-", a - b), ("×", a * b), ("/", a / b)])
        return f"({left} {sign} {right})", value

    for _ in range(400):
        expression, expected = build(3)
        [line] = arithmetic.calculate(expression).lines
        assert re.fullmatch(r"-?\d+(\.\d+)?", line.value)
        error = abs(Fraction(line.value) - expected)
        assert 0 < error <= abs(expected) / 10**19 if line.rounded else error == 0, expression


def test_random_text_gives_a_value_or_a_clear_error():
    chance = random.Random(2)
    pieces = [*"0129.,+-*/^%!()万十点两零e =;√²°", "sum(", "round(", "log(", "a", "half a ", " million", "1,000", "多"]
    outcomes = set()
    for _ in range(4000):
        try:
            outcomes.add(type(arithmetic.calculate("".join(chance.choices(pieces, k=chance.randint(1, 7))))))
        except BadInput:
            outcomes.add(BadInput)
    assert outcomes == {arithmetic.Calculation, BadInput}


def command(expressions):
    calls = "\n".join(json.dumps({"expression": expression}) for expression in expressions)
    arguments = [sys.executable, "-X", "importtime", "-m", "staffroom", "tool", "calculate"]
    done = subprocess.run(arguments, input=calls, capture_output=True, text=True, check=True)
    return [json.loads(line)["value"] for line in done.stdout.splitlines()], done.stderr


def test_the_command_imports_no_model_library():
    values, imports = command(["2^10"])
    assert values == ["1024"] and "pydantic" in imports
    assert not re.search("langchain|langgraph|openai|httpx", imports)


def test_every_gsm8k_step_is_exact():
    steps = [step for problem in problems() for step in STEP.findall(problem["answer"])]
    values, _ = command(expression for expression, _ in steps)
    assert steps and [Fraction(value) for value in values] == [Fraction(value) for _, value in steps]
