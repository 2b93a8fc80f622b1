import random
import re
from decimal import Decimal

import pytest

from staffroom.services.figures import unsupported
from staffroom.services.numerals import NUMERAL, fold, numeral
from tests.tools.answers import score
from tests.tools.gsm8k import STEP, problems

GROUNDS = [
    "Acme had 1,551,000 staff on 2024-12-31 and Bolt 74,067, up 12.5%. 3 sites opened. https://example.com/1625067",
    "Revenue (in millions)\n| Acme | 391,035 |\n| Bolt | 950 |",
    "该国人口为14亿1178万，增长率0.25。",
    "Cogs: 2000 workers, ３４０，１１０ users, 7.654.321 Einwohner, $4.2bn, 40 to 45 thousand",
    "340110988 / 11000000 ≈ 30.919180727272727273 (rounded: the digits go on)\n2 / 3 ≈ 0.66666666666666666667",
]
ASKED = "How many people work at these companies, all together?"


@pytest.mark.parametrize(
    "text",
    [
        "Acme has 1551000, or 1 551 000, or １，５５１，０００, or $1{,}551{,}000$ staff.",
        "About 1.55 million, 1.6M, 1.6m, 1,600,000, over 1.5 million, more than 1 million, 1.5M+; Bolt has 74k.",
        "One million five hundred and fifty-one thousand; about one and a half million; roughly 70,000.",
        "约155万，155.1万人，150多万，一百五十五万一千，14.1亿，约十四亿，七万四千余人。",
        "Revenue was $391 billion, $391,035 million, 3910.35亿美元; Bolt's $950 million; Cogs' 4.2 billion.",
        "Up 12.5%, about 13 percent, 0.125, 百分之十二点五, or 25%.",
        "It is 30.9 times as large, about 31 times, over 30 times, 约31倍; 66.7%, 66.66%, two thirds, 三分之二.",
        "2,000 workers, 340,110 users, 7,654,321 people, 40,000–45,000.",
        "On 31 December 2023, Dec. 30, 2022, 2021-05-17, 17/05/2021, in 1998, FY2024, Q3 2025, the 1990s, 2023–24.",
        "At 14:30, 3.30 pm or 9-11am UTC+8; 2024年12月31日下午三点十五分，二〇二四年，十月十五日，周三，15点30分。",
        "13. First [14]\n14) Second [^15] 【16】\n**15.** Third\n十三号 第十五名 the 21st and twenty-first",
        "See [the report](https://example.com/2023/98765?id=4321) or write to a123@example.com, +1 415-555-0123.",
        "Python 3.11, v2.5, 1.2.3, GPT-4, COVID-19, the Boeing 747, a 10-K, the S&P 500, #4521.",
        "Over 12 months, 24 hours a day, 365 days; 100 percent sure; doubled, twice that, 1,551,000 × 2, per 100,000.",
        "I can help with 4 things. The 5 companies, one of them twice a year, 6 times a week, in the second half.",
        "我可以帮你做四件事，这五家公司十分重要，千万不要一起算，万一有三星、百度呢。翻倍后的两倍是多少？",
        "Shall I book a 30-minute call, or a quarter of an hour? Please double-check. 74,067 x .25 it is not.",
        "```python\nprint(range(4096))\n```",
    ],
)
def test_no_false_alarm(text):
    assert unsupported(text, GROUNDS, ASKED) == []


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("Together **1,625,067**, doubled 3,250,134; again 1,625,067.", ["1,625,067", "3,250,134"]),
        ("About 2 million, or 1.63M, or nearly 3.3 million.", ["2 million", "1.63M", "3.3 million"]),
        ("合计１６２．５万，翻倍约三百二十五万，即0.0325亿。", ["１６２．５万", "三百二十五万", "0.0325亿"]),
        ("Roughly three million two hundred fifty thousand.", ["three million two hundred fifty thousand"]),
        ("Acme is 21 times larger; Cogs 3 times larger, or 4x.", ["21 times", "3 times", "4x"]),
        ("It is five times the size, 是它的三倍。", ["five times", "三倍"]),
        (
            "Bolt is 4.6% of it, 3 percent, 百分之九十五, three quarters.",
            ["4.6%", "3 percent", "百分之九十五", "three quarters"],
        ),
        ("The total is 9, and 1000 + 1024 = 2,024.", ["9", "1000", "1024", "2,024"]),
        ("Exactly 1,551,001 or 74,100.5.", ["1,551,001", "74,100.5"]),
    ],
)
def test_a_figure_worked_out_by_head_is_caught(text, figures):
    assert unsupported(text, GROUNDS, ASKED) == figures


@pytest.mark.parametrize(
    ("asked", "text", "figure"),
    [
        ("2+3", "5", "5"),
        ("What is two plus three?", "That's five.", "five"),
        ("二加三等于几？", "是五。", "五"),
        ("3-2", "One.", "One"),
        ("I have 7 pens and lose 3. How many are left?", "You have 4 pens.", "4"),
        ("What is 1000 + 1024?", "2024", "2024"),
        ("What is 45 * 45?", "It is 2025.", "2025"),
        ("What is 15% of 13000?", "15% of 13000 is 1980.", "1980"),
        ("月薪8000元的25%是多少", "2000元", "2000"),
        ("what's forty times fifty", "It is 2000.", "2000"),
        ("And the rent?", "You pay 2000 dollars.", "2000"),
        ("I had 19 apples and ate 12. And now?", "That leaves 7.", "7"),
        ("What is 5 months plus 7 months?", "12 months", "12"),
        ("Compare 40 with 80.", "It is twice as large.", "twice"),
        ("比较40和80", "后者是前者的两倍。", "两倍"),
        ("What is the square root of 81?", "9", "9"),
    ],
)
def test_a_small_result_is_caught_until_it_is_calculated(asked, text, figure):
    assert unsupported(text, [asked], asked) == [figure]
    assert unsupported(text, [f"x = {2 if figure in ('twice', '两倍') else figure}"], asked) == []


def test_dates_and_ids_support_nothing():
    grounds = [
        "On 2024-03-15 at 10:45, March 27, in 1999, id: 4821, ab-7731, #5150, https://example.com/88, 2010 ended"
    ]
    text = "It has 15, 45, 27, 1,999, 4821, 7731, 5150, 88 and about 2,000"
    assert unsupported(text, grounds, "") == ["15", "45", "27", "1,999", "4821", "7731", "5150", "88", "2,000"]


@pytest.mark.parametrize(
    ("written", "value"),
    {
        "一万五": 15_000,
        "一万零五": 10_005,
        "两千三百万": 23_000_000,
        "十四亿一千一百七十八万": 1_411_780_000,
        "三点五萬億": 3_500_000_000_000,
        "一百一十": 110,
        "fifteen hundred": 1500,
        "a hundred and one thousand": 101_000,
        "two point five billion": 2_500_000_000,
        "two million, three hundred thousand and six": 2_300_006,
        "half a dozen": 6,
        "1.5 thousand million": 1_500_000_000,
    }.items(),
)
def test_numbers_in_words(written, value):
    assert NUMERAL.fullmatch(fold(written)) and numeral(fold(written)).value == value


def test_any_rounding_of_a_source_passes_and_the_same_rounding_of_a_sum_does_not():
    chance = random.Random(3)
    for _ in range(300):
        a, b = (Decimal(chance.randint(10**7, 9 * 10**7)) for _ in range(2))
        scale, word = chance.choice([(1, ""), (10**3, "k"), (10**4, "万"), (10**6, " million"), (10**9, "bn")])
        places = chance.randint(3, 4) if word == "bn" else chance.randint(0, 2)
        source, total = (f"{number / scale:,.{places}f}{word}" for number in (a, a + b))
        assert unsupported(f"It has {source}; both have {total}.", [f"{a:,} and {b}"], "") == [total]


@pytest.mark.parametrize(
    "piece", ["1", "1,", "1.", "1 ", "111,", "a", "a1-", "一", "十", "万", "one ", "[1", "#", "```a\n"]
)
def test_long_repetitive_text_is_read_to_its_end(piece):
    text = piece * (8000 // len(piece))
    assert unsupported(f"{text} so 987,654 and 456,789", [f"{text} so 987,654"], text)[-1:] == ["456,789"]


def test_random_text_yields_only_its_own_substrings():
    chance = random.Random(4)
    pieces = [
        *"01259.,-% 万亿十百千点两零多倍成e５",
        "分之",
        "half ",
        "a ",
        "million",
        "one ",
        " third",
        "point ",
        " to ",
    ]
    for _ in range(1500):
        text, ground = ("".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(2))
        assert all(figure and figure in text for figure in unsupported(text, [ground], ""))
        assert unsupported(text, [text], "") == [], text


def test_answers_of_every_agent():
    alarms, sound, misses, wrong = score()
    assert sound and wrong and (alarms, misses) == ([], [])


def test_a_wrong_result_seldom_matches_by_chance():
    chance, missed = random.Random(5), 0
    for _ in range(300):
        prices = chance.sample(range(100, 999), 4)
        listed = ", ".join(f"${price}" for price in prices)
        gap = abs(prices[0] - prices[1])
        right, wrong = (f"They cost {listed}, so you save ${gap + slip}." for slip in (0, chance.randint(1, 99)))
        assert unsupported(right, [listed], "") == []
        missed += not unsupported(wrong, [listed], "")
    assert missed <= 9


def test_gsm8k_false_alarms_and_misses():
    """Run with -s to see the counts."""
    alarms, misses, results = [], [], 0
    for problem in problems():
        asked, steps = problem["question"], STEP.findall(problem["answer"])
        worked, _, final = STEP.sub("", problem["answer"]).rpartition("#### ")
        calculated = [f"{expression} = {value}" for expression, value in steps]
        if unsupported(f"{asked} The steps give {', then '.join(value for _, value in steps)}.", calculated, asked):
            alarms.append(asked)
        # A result that is also a figure in the question cannot be told from a quotation.
        if final not in re.findall(r"\d[\d,]*", asked):
            results += 1
            slip = str(int(final.replace(",", "")) + 1)
            slipped = re.sub(rf"(?<![\d.,]){final}(?!\d|,\d)", slip, worked)
            if not unsupported(f"That gives {final}.", [], asked) or not unsupported(slipped, [], asked):
                misses.append((asked, final))
    print(f"false alarms: {len(alarms)} of {len(problems())}; misses: {len(misses)} of {results}")
    assert len(alarms) <= results / 100 and len(misses) <= results / 20, (alarms, misses)
