"""What can be typed into a search, and what comes back."""

from datetime import UTC, datetime

import pytest
import time_machine

from staffroom.errors import BadInput
from staffroom.services.mail.quotations import LEFT_OUT, own_words
from tests.mail.accounts import search, subjects
from tests.mail.samples import mail
from tools.mail import search_email


@pytest.fixture
def thursday():
    with time_machine.travel(datetime(2027, 3, 10, 17, tzinfo=UTC)):
        yield


@pytest.mark.parametrize(
    ("written", "queries"),
    [
        ("INV20300042", ["20300042", "inv20300042", "INV-20300042", "#20300042"]),
        ("INV-000042", ["INV000042", "42"]),
        ("$1,250.00", ["1250", "1,250", "1250.00", "$1,250.00"]),
        ("1250 dollars", ["1,250", "1250.00", "1,250.00"]),
        ("1.250,50 €", ["1250", "1250,50"]),
        ("1\u202f250 or 12,34,567", ["1250", "1234567"]),
        ("共１２５０元，单号SF1234", ["1250", "1250元", "1234"]),
        ("+86 138-0013-8000", ["13800138000", "138 0013 8000", "8613800138000"]),
        ("13800138000", ["138-0013-8000"]),
    ],
)
async def test_a_number_is_found_however_it_is_written(maildir, written, queries):
    maildir.put(mail("Bill", f"See {written} now"), mail("Other", "12.50 or 125 or 2030"))
    for query in queries:
        assert await subjects(query=query) == ["Bill"], query


async def test_a_word_after_a_million_digits_is_found(maildir):
    maildir.put(b"Subject: Pi\n\n" + b"3" * 1_000_000 + b" finale")
    assert await subjects(query="finale") == ["Pi"]


async def test_operators_work_as_in_gmail(maildir, thursday):
    maildir.put(mail("Your invoice", "Due soon", sender="ana@example.com", files=[("bill.pdf", "a/b", b"x")]))
    maildir.put(mail("Lunch", "Ana has the invoice at 10:30", cc="bo@example.org", day=9), folder="Archive", seen=True)
    invoice = ["from:ana@example.com", "From: Ana due", 'subject:"your invoice"', "is:unread", "in:inbox", "-lunch"]
    invoice += ["has:attachment", "filename:pdf", "before:2027/3/2", "older_than:1w", "invoice -from:dana", "NOT lunch"]
    lunch = ["to:bo", "cc:bo@example.org", "is:read", "-is:unread", "in:archive", "after:2027-03-02", "newer_than:3d"]
    both = ["due OR lunch", "from:ana OR from:dana", "from:(ana OR dana)", "invoice AND (due OR lunch)"]
    for queries, found in (
        (invoice, ["Your invoice"]),
        ([*lunch, "10:30"], ["Lunch"]),
        (both, ["Lunch", "Your invoice"]),
    ):
        for query in queries:
            assert await subjects(query=query) == found, query


@pytest.mark.parametrize("query", ["is:snoozed", "-in:trash", "larger:5M", "category:work", "is:unread OR due"])
async def test_an_operator_that_is_not_understood_is_named(query):
    with pytest.raises(BadInput, match="not understood"):
        await search(query=query)


async def test_what_only_looks_like_an_operator_is_searched_as_words(maildir):
    maildir.put(mail("DO NOT REPLY", "ref:abc"))
    assert await subjects(query="DO NOT REPLY") == await subjects(query="ref:abc") == ["DO NOT REPLY"]
    assert "not understood" in (await search_email.run({"query": "priority:high"})).data["hint"]


@pytest.mark.parametrize(
    ("bounds", "days"),
    [
        ({"since": "-2"}, [11, 10, 9]),
        ({"since": "today", "before": "+1"}, [11]),
        ({"since": "mon+0w", "before": "-1"}, [9, 8]),
        ({"since": "fri", "before": "sun"}, [6, 5]),
        ({"since": "wed", "before": "fri"}, [11, 10]),
        ({"since": "thu"}, [11]),
        ({"since": "fri+1w"}, []),
        ({"since": "2027-03-10T02:01Z", "before": None, "sender": None, "limit": None}, [11]),
    ],
)
async def test_days_may_be_counted_from_the_users_today(maildir, thursday, bounds, days):
    maildir.put(*(mail(str(day), day=day) for day in range(4, 12)))
    assert await subjects(**bounds) == list(map(str, days))


async def test_words_or_a_sender_bring_the_first_matches_text(maildir):
    reply = "The budget is 40.\n\nOn Mon, 1 Mar 2027, Lee <lee@example.org> wrote:\n> What is it?\n" + "> More\n" * 500
    long = "Intro. " + "filler " * 600 + "The budget was cut. " + "filler " * 5000
    maildir.put(mail(body=reply, day=9), *(mail(body=long, day=day) for day in range(1, 9)))

    result = await search_email.run({"query": "budget"})

    first, second, _, fourth, *_ = result.data["emails"]
    assert (first["text"], "text_is_cut" in first) == (f"The budget is 40.\n\n{LEFT_OUT}", False)
    assert second["text"].startswith("Intro.") and "The budget was cut." in second["text"] and second["text_is_cut"]
    assert "text" not in fourth and "budget" in fourth["snippet"]
    assert len(result.for_model()) < 4500
    assert "text" in (await search(sender="dana"))[0]
    assert "text" not in (await search())[0]


@pytest.mark.parametrize(
    "quoted",
    [
        "On Mon, 1 Mar 2027 at 10:00, Lee <\nlee@example.org> wrote:\n\nOld",
        "________\nFrom: Lee\nSent: Monday\nTo: Me\n\nOld",
        "-----Original Message-----\nOld",
        "在 2027年3月1日，李明 写道：\n> Old",
        "发件人：李明\n发送时间：2027年3月1日\nOld",
    ],
)
def test_a_reply_loses_what_it_quotes_and_a_forward_does_not(quoted):
    assert own_words("Re: x", f"Yes\n{quoted}") == f"Yes\n{LEFT_OUT}"
    assert own_words("FW: x", f"Yes\n{quoted}").endswith("Old")


@pytest.mark.parametrize(
    "body", ["> Friday?\nYes\n> Lunch?\nNo", "> Only a quote", "FYI\n--- Forwarded message ---\nFrom: A\nDate: 1\nOld"]
)
def test_a_quotation_that_the_meaning_needs_is_kept(body):
    assert own_words("Re: x", body) == body


async def test_a_date_without_a_zone_is_doubted(maildir):
    maildir.put(b"Subject: x\nDate: 4 Jan 2027 18:00\n\nHi", mail())
    assert ["date_doubt" in hit for hit in await search()] == [False, True]
