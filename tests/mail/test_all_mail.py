"""The folder that holds everything: at Gmail the only home of archived mail, elsewhere a view of the others."""

import time

import pytest
import time_machine

from staffroom.errors import BadInput
from staffroom.services.mail import recipients
from staffroom.services.mail.imap import Imap
from tests.mail.accounts import finish_indexing, id_of, search, subjects
from tests.mail.samples import mail
from tools.mail import file_email, search_email

ALL = (rb"LIST \((.*)\)(.*Everything)", rb"LIST (\\All \1)\2")


@pytest.fixture
def gmail(imap):
    imap.put(folder="Everything")
    imap.relay.rewrites = [ALL, (b"IMAP4rev1", b"IMAP4rev1 X-GM-EXT-1")]
    return imap


async def archive(subject):
    file_email.act((await file_email.run({"ids": [await id_of(subject)], "archive": True})).proposal)


@pytest.mark.parametrize("has_archive", [True, False])
async def test_a_view_of_everything_brings_back_no_spam_and_is_no_archive(imap, has_archive):
    imap.relay.rewrites = [ALL]
    new, spam = mail("New"), mail("Prize", sender="Kim <kim@example.net>")
    imap.put(new)
    imap.put(spam, folder="Spam")
    imap.put(new, spam, folder="Everything")
    if has_archive:
        imap.put(folder="Archive")

    assert (await subjects(), await subjects(folder="archive")) == (["New"], [])
    with pytest.raises(BadInput, match="Nobody called"):
        recipients(["Kim"])
    await archive("New")
    assert (len(imap.held("Archive")), len(imap.held("Everything"))) == (1, 2)


async def test_at_gmail_the_archive_is_what_only_all_mail_holds(gmail):
    new, sent, old = mail("New", day=3), mail("Mine", day=2), mail("Old")
    gmail.put(new)
    gmail.put(sent, folder="Sent")
    gmail.put(old, folder="Clients")
    gmail.put(old, sent, new, folder="Everything")

    assert [hit["folder"] for hit in await search()] == ["inbox", "sent", "archive"]
    assert await subjects(folder="archive") == ["Old"]
    await archive("New")
    assert await subjects(folder="archive") == ["New", "Old"]
    assert gmail.relay.sent("Clients|CREATE") == []


async def test_at_gmail_a_draft_in_all_mail_is_no_reply(gmail):
    asked, draft = mail("Plan", message_id="<1@x>"), mail("Re: Plan", sender="me@example.com", in_reply_to="<1@x>")
    gmail.put(draft, folder="Drafts")
    gmail.put(asked, draft, folder="Everything")
    assert (await subjects(waiting_on="me"), await subjects(waiting_on="them")) == (["Plan"], [])


async def test_at_gmail_inbox_mail_is_downloaded_once(gmail):
    mails = [mail(body="word " * 10_000) for _ in range(3)]
    gmail.put(*mails)
    gmail.put(*mails, folder="Everything")
    assert len(await search()) == 3
    assert gmail.relay.downloaded < 1.2 * sum(map(len, mails))


async def test_at_gmail_old_mail_waits_for_the_next_day_once_the_downloads_are_used_up(gmail, monkeypatch):
    monkeypatch.setattr("staffroom.services.mail.imap.GMAIL_DAILY_BYTES", 15_000)
    monkeypatch.setattr(Imap, "batch", 2)
    gmail.put(*(mail(f"Mail {day}", "word " * 2000, day=day) for day in range(1, 5)), folder="Everything")
    first = await search_email.run({})
    assert (len(first.data["emails"]), first.data["not_searched_yet"]) == (2, 2)
    assert "Gmail limits downloads" in first.notice

    gmail.put(mail("New", day=9), folder="Everything")
    finish_indexing()
    assert await subjects() == ["New", "Mail 4", "Mail 3"]
    with time_machine.travel(time.time() + 25 * 3600):
        assert len(await search()) == 5
