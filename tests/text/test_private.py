"""The people, codes and addresses are made up."""

import pytest

from staffroom.private import private_tokens

MAIL = [
    "From: Raj Patel <raj.patel@example.com>\nDate: 2027-01-04T10:30:00+08:00\nYour code is 482913. Door PIN: 7731.",
    "Parcel 1Z 999 AA1 01 2345 6784, order 112-7654321-1234567, booking reference QXZPLM, invoice INV-2027-0142.",
    "Call +1 (415) 555-0123. Come to 42 Elm Street. Key sk-aBcdEfgHijKlmNopQrs. Password: tulip-horse",
    "Reset at https://portal.example.com/reset/start?u=raj. Seat code X7K9PQ. Your code for Acme is 8472.",
    "验证码：５５８２１４，请寄到北京市海淀区中关村大街27号，电话13800138000。",
    "The 30-minute COVID-19 talk on 2027-03-04 at 14:30 costs $12500 for 1500 people, or 50000 in 2026-2027. iPhone15.",
]


@pytest.mark.parametrize(
    "token",
    [
        "482913",
        "482 913",
        "4-8-2-9-1-3",
        "x482913y",
        "7731",
        "8472",
        "1z999aa10123456784",
        "112 7654321 1234567",
        "7654321",
        "qxzplm",
        "INV-2027-0142",
        "415-555-0123",
        "RAJ.PATEL@example.com",
        "raj.patel at example dot com",
        "42 elm",
        "sk-abcdefghijklmnopqrs",
        "tulip horse",
        "https://portal.example.com/reset/start?u=raj",
        "portal.example.com/reset",
        "x7k-9pq",
        "558214",
        "中关村大街27号",
        "138 0013 8000",
    ],
)
def test_a_private_token_is_found_unless_it_is_also_public(token):
    query = f"look up {token} now"
    assert private_tokens(query, MAIL, ["track the parcel in Raj's mail"]) == [token]
    assert private_tokens(query, MAIL, [f"What is {token.upper()}?"]) == []
    assert private_tokens(query, ["Lunch at noon"], []) == []


@pytest.mark.parametrize(
    "query",
    [
        "Raj Patel parcel tracking",
        "invoice 2027 rules",
        "events on 2027-03-04 at 14:30",
        "30-minute covid-19 talk 2026-2027",
        "venue for 1500 people under 12500 or 50000",
        "iphone15 42 27",
        "reset password portal",
        "part 977310",
        "北京市海淀区 天气",
    ],
)
def test_ordinary_words_dates_and_small_numbers_are_no_hits(query):
    assert private_tokens(query, MAIL, []) == []


def test_every_token_is_named_once():
    assert private_tokens("482913 or 7731 or 482913", MAIL, ["order 177312"]) == ["482913", "7731"]
