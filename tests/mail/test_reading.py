"""Searching, reading and filing, on both stores."""

import asyncio
import re

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.services.mail import addressed_to, invitations
from tests.mail.accounts import LocalAccount, id_of, search, subjects
from tests.mail.samples import DANA, mail, pdf
from tools.mail import file_email, read_email, search_email


async def test_search_is_newest_first_and_filters_by_sender_date_folder_and_unread(account):
    account.put(mail("Third budget", day=3), mail("First budget", day=1, sender="张伟 <wei@example.cn>"))
    account.put(
        mail("Second", "Ask Dana about the budgets", day=2, sender="lee@example.org"), folder="Archive", seen=True
    )

    assert await subjects() == await subjects(query="budget") == ["Third budget", "Second", "First budget"]
    assert await subjects(sender="dana") == await subjects(sender=DANA) == ["Third budget"]
    assert await subjects(query="budget", sender="张伟") == ["First budget"]
    assert await subjects(since="2027-03-02T10:00", before="2027-03-03T10:00") == ["Second"]
    assert await subjects(query="budget", folder="archive") == ["Second"]
    assert await subjects(unread=True) == ["Third budget", "First budget"]
    assert await subjects(query="budget", unread=True, before="2027-03-03") == ["First budget"]
    assert (await search_email.run({"limit": 2})).data["more"] is True


async def test_search_finds_words_in_any_script(account):
    bodies = {"zh": "关于Q3预算的会\n议改到周五", "ko": "회의는 금요일", "th": "ประชุมวันศุกร์", "ru": "Встреча в пятницу"}
    bodies |= {"fr": "Réunion au CAFÉ", "hi": "बैठक शुक्रवार को", "trap": "议会算了"}
    account.put(*(mail(name, body) for name, body in bodies.items()))
    wanted = {"会议": "zh", "q3预算": "zh", "改到周五": "zh", "五": "zh", "회의": "ko", "ศุกร์": "th", "встреч": "ru"}
    for query, subject in (wanted | {"reunion cafe": "fr", "शुक्रवार": "hi"}).items():
        assert await subjects(query=query) == [subject], query


async def test_query_syntax_is_only_text(maildir):
    maildir.put(mail("Plan", "this AND that, NEAR the door"), mail("Other"))
    for query in ['"this', "AND", "NEAR(the", "that door*", "the: door", "door \0 — '"]:
        assert await subjects(query=query) == ["Plan"], query
    assert await subjects(query="%") == []


async def test_days_are_cut_in_the_users_zone(maildir):
    maildir.put(mail(day=2))
    with at(Desk(preferences={"timezone": "America/New_York"})):
        assert [hit["date"] for hit in await search(before="2027-03-02")] == ["2027-03-01T21:00:00-05:00"]
    assert await search(before="2027-03-02") == []


@pytest.mark.parametrize(
    "args", [{"since": "soon"}, {"before": "+9999999"}, {"since": "2027-03-02", "before": "2027-03-02"}, {"limit": 0}]
)
async def test_bad_search_arguments_are_named(args):
    with pytest.raises(BadInput, match=f"{next(iter(args))}|years"):
        await search_email.run(args)


async def test_search_follows_changes_made_elsewhere(account):
    account.put(mail("Old"))
    old = await id_of("Old")
    account.clear("INBOX")
    account.put(mail("New"))
    with pytest.raises(BadInput, match="no mail with id"):
        await read_email.run({"id": old})
    assert await subjects() == ["New"]


async def test_discarded_mail_is_not_searched_and_copies_show_once(account):
    twice = mail("Twice")
    below_trash = "Trash.Old project" if isinstance(account, LocalAccount) else "Trash/Old project"
    for folder in ("Junk", "Junk E-mail", "Junk Email", "Bulk Mail", "Trash", below_trash):
        account.put(mail("Spam"), folder=folder)
    account.put(twice, folder="Clients")
    account.put(twice)
    assert [(hit["subject"], hit["folder"]) for hit in await search()] == [("Twice", "inbox")]


async def test_reading_gives_text_and_attachments_and_leaves_the_mail_unread(account):
    files = [
        ("报价.pdf", "application/octet-stream", pdf("Total 42")),
        ("notes.txt", "text/plain", "备注".encode()),
        ("invite.ics", "text/calendar", b"BEGIN:VCALENDAR"),
        ("big.zip", "application/zip", bytes(120_000)),
    ]
    account.put(mail("Quote", "See attached.", files=files))
    quote = await id_of("Quote")

    data = (await read_email.run({"id": quote})).data
    assert (data["from"], data["body"], data["invitation"]) == (DANA, "See attached.", True)
    assert [(each["name"], each["size"]) for each in data["attachments"]] == [(n, len(d)) for n, _, d in files]
    assert (await read_email.run({"id": quote, "attachment": "报价.pdf"})).data["body"] == "Total 42"
    assert (await read_email.run({"id": quote, "attachment": "notes.txt"})).data["body"] == "备注"
    assert invitations(quote) == [b"BEGIN:VCALENDAR"]
    with pytest.raises(BadInput, match="Only text"):
        await read_email.run({"id": quote, "attachment": "big.zip"})
    assert account.unread() == 1


def calendar(title, *lines):
    event = "\r\n".join([f"UID:{title}", f"SUMMARY:{title}", *lines])
    return f"BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\nBEGIN:VEVENT\r\n{event}\r\nEND:VEVENT\r\nEND:VCALENDAR".encode()


async def test_an_invitation_gives_each_event_in_the_users_zone(maildir):
    out = calendar("Out", "DTSTART;TZID=Pacific Standard Time:20300304T183000", "DURATION:PT1H", "LOCATION:Kestrel")
    parts = [out, out, calendar("Home", "DTSTART;VALUE=DATE:20300309"), calendar("Odd", "DTSTART:soon")]
    maildir.put(mail("Trip", delivered_to="Alias@example.com", files=[("a.ics", "text/calendar", p) for p in parts]))
    [hit] = await search(query="trip")
    result = await read_email.run({"id": hit["id"]})

    first, second, third = result.data["events"]
    assert (first["start"], first["end"]) == ("2030-03-05T10:30:00+08:00", "2030-03-05T11:30:00+08:00")
    assert (first["location"], second["start"], "cannot be read" in third["problem"]) == ("Kestrel", "2030-03-09", True)
    assert "Out · 2030-03-05 10:30 · Kestrel" in result.shown
    assert hit["events"] == result.data["events"]
    assert invitations(hit["id"]) == parts[1:]
    assert addressed_to(hit["id"]) == ["alias@example.com", "me@example.com"]


async def test_a_long_mail_is_read_in_pages(maildir):
    body = " ".join(map(str, range(6000)))
    maildir.put(mail("Long", body))
    first = (await read_email.run({"id": await id_of("Long")})).data
    rest = (await read_email.run({"id": first["id"], "offset": first["next_offset"]})).data
    assert first["body"] + rest["body"] == body
    assert "next_offset" not in rest


async def test_an_unreadable_mail_is_named_and_hides_no_other(account):
    account.put(b"just some words\r\n", mail("Fine"))
    result = await search_email.run({})
    assert [hit["subject"] for hit in result.data["emails"]] == ["Fine"]
    assert re.search(r"could not be read \(1\): .+/.+mail headers", result.notice)


async def test_a_strangers_text_is_shown_as_text_in_the_users_language(maildir):
    maildir.put(mail("![x](https://example.com/t.png)"))
    with at(Desk(language="zh")):
        result = await search_email.run({})
    assert "!\\[x\\]" in result.shown
    assert "未读" in result.shown
    assert list(result.refs) == [result.data["emails"][0]["id"]]


async def test_filing_waits_for_approval_and_keeps_the_id(account):
    account.put(mail("One"), mail("Two", day=2))
    one, two = await id_of("One"), await id_of("Two")
    proposal = (await file_email.run({"ids": [one, one], "archive": True})).proposal
    assert (await file_email.run(proposal.args)).proposal == proposal
    assert len(account.held("INBOX")) == 2

    assert file_email.act(proposal) == "1 mail archived."
    file_email.act((await file_email.run({"ids": [two], "mark_read": True})).proposal)

    assert (account.unread("INBOX"), account.unread("Archive")) == (0, 1)
    hits = [(hit["id"], hit["folder"], hit["unread"]) for hit in await search()]
    assert hits == [(two, "inbox", False), (one, "archive", True)]
    with pytest.raises(BadInput, match="there already"):
        await file_email.run(proposal.args)


async def test_many_first_searches_at_once_agree(account):
    account.put(*(mail(f"Mail {day}", day=day) for day in range(1, 9)))
    answers = await asyncio.gather(*(subjects() for _ in range(6)))
    assert answers == [[f"Mail {day}" for day in range(8, 0, -1)]] * 6
