"""What is Outlook's own in mail. The behaviour tests that take `account` run against it too."""

import threading
import time

import pytest

from staffroom import settings
from staffroom.desk import Desk, at
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.mail import account, idle
from staffroom.services.mail.arrivals import Arrivals
from staffroom.services.mail.diagnosis import diagnose
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.message import Mail
from staffroom.services.mail.sync import sync
from tests.mail.accounts import id_of, search, subjects
from tests.mail.samples import mail
from tools.mail import file_email, search_email
from tools.mail_writing import draft_email, send_email

NOTE = {"to": "dana@example.com", "subject": "Plan", "body": "你好"}


def downloads(outlook):
    return sum(each.path.endswith("$value") for each in outlook.graph.requests)


async def test_folders_are_known_by_what_they_are_for_and_by_their_path(outlook):
    box = outlook.graph.mail
    box.folders[box.known["inbox"]]["displayName"] = "Inkomende post"
    box.folders[box.known["deleteditems"]]["displayName"] = "Weg"
    for folder, subject in (("INBOX", "New"), ("Work/2027/报价", "Deep"), ("Trash", "Gone"), ("Outbox", "Leaving")):
        outlook.put(mail(subject), folder=folder)
    outlook.put(mail("Thrown away"), folder="Weg/Old")
    assert {(hit["subject"], hit["folder"]) for hit in await search()} == {("New", "inbox"), ("Deep", "Work/2027/报价")}
    file_email.act((await file_email.run({"ids": [await id_of("New")], "move_to": "work/Bills"})).proposal)
    assert [each["Subject"] for each in outlook.held("Work/Bills")] == ["New"]
    assert "Microsoft Graph: 0 in the inbox" in diagnose()


def test_a_large_folder_is_indexed_newest_first_a_part_at_a_time_and_four_at_once(outlook):
    box, outlook.graph.mail.page_size = outlook.graph.mail, 10
    for number in range(70):
        box.add(
            mail(f"No {number}"), box.known["inbox"], receivedDateTime=f"2026-01-01T0{number // 10}:0{number % 10}:00Z"
        )
    outlook.graph.before = lambda request: time.sleep(0.005)
    with Mailbox(account.first()) as mine:
        assert sync(mine.store, mine.index, 0).waiting == 50 and downloads(outlook) == 20
        newest = [each["id"] for each in box.inside(box.known["inbox"])[-20:]]
        assert sorted(key.split()[1] for key in mine.index.listing("Inbox")) == newest
        assert sync(mine.store, mine.index, 600).waiting == 0 and len(mine.index.listing("Inbox")) == 70
    assert downloads(outlook) == 70 and outlook.graph.most_open <= 4


async def test_deleted_mail_goes_to_outlooks_own_folder_beside_another_programs(outlook):
    box = outlook.graph.mail
    box.add_folder("Deleted Messages")
    box.folders = dict(reversed(box.folders.items()))
    outlook.put(mail("Old"))
    file_email.act((await file_email.run({"ids": [await id_of("Old")], "move_to": "trash"})).proposal)
    assert len(box.inside(box.known["deleteditems"])) == 1


async def test_a_stale_link_lists_the_folder_again_and_downloads_only_what_is_new(outlook):
    first, second, *_ = outlook.put(*(mail(f"No {number}") for number in range(9)))
    assert len(await subjects(limit=50)) == 9
    outlook.graph.mail.remove(first)
    outlook.graph.mail.change(second, isRead=True)
    outlook.put(mail("Late"))
    outlook.graph.mail.expire_links()
    assert sorted(await subjects(unread=True, limit=50)) == ["Late", *(f"No {number}" for number in range(2, 9))]
    assert downloads(outlook) == 10


async def test_a_folder_or_a_mail_that_fails_is_named_and_hides_no_other(outlook):
    outlook.put(mail("Fine"))
    (broken,) = outlook.put(mail("Broken"))
    outlook.put(mail("Filed"), folder="Work")
    outlook.graph.fail(rf"{broken[:10]}.*\$value", 500)
    outlook.graph.fail(f"{outlook._id('Work')[:10]}.*delta", 500)
    outlook.graph.fail("GET mailFolders$", 429)
    result = await search_email.run({})
    assert [hit["subject"] for hit in result.data["emails"]] == ["Fine"] and result.notice
    assert sorted(await subjects()) == ["Broken", "Filed", "Fine"]


async def test_a_missing_consent_says_who_must_give_it(outlook):
    for language, words in (("en", "an administrator must consent"), ("zh", "管理员")):
        outlook.graph.fail("GET", 403, "ErrorAccessDenied")
        with at(Desk(language=language)), pytest.raises(ServiceError, match=words):
            await search()


async def test_a_blind_copy_is_sent_and_outlook_files_the_only_copy(outlook):
    send_email.act((await send_email.run(NOTE | {"bcc": "boss@example.com"})).proposal)
    (envelope,), (copy,) = outlook.graph.mail.envelopes, outlook.held("Sent")
    assert envelope.rcpt_tos == ["dana@example.com", "boss@example.com"] and copy["Bcc"] == "boss@example.com"
    assert [each.path for each in outlook.graph.writes] == ["sendMail"]


@pytest.mark.parametrize(
    ("status", "error", "words", "sent"),
    [
        (None, OutcomeUnknown, "may have been", 1),
        (504, OutcomeUnknown, "may have been", 0),
        (400, ServiceError, "Nothing", 0),
    ],
)
async def test_a_send_that_is_not_confirmed_is_never_repeated(outlook, status, error, words, sent):
    outlook.graph.fail("sendMail", status)
    with pytest.raises(error, match=words):
        send_email.act((await send_email.run(NOTE)).proposal)
    assert len(outlook.graph.writes) == 1 and len(outlook.graph.mail.received) == sent


async def test_a_mail_that_is_too_large_is_refused_before_approval(outlook):
    for name, size in (("fits.bin", 2_150_000), ("large.bin", 2_250_000)):
        (settings.folder("files") / name).write_bytes(bytes(size))
    for tool in (send_email, draft_email):
        with pytest.raises(BadInput, match="Outlook takes 3 MB"):
            await tool.run(NOTE | {"attachments": ["large.bin"]})
    assert outlook.graph.writes == []
    send_email.act((await send_email.run(NOTE | {"attachments": ["fits.bin"]})).proposal)
    assert len(outlook.graph.mail.received) == 1


async def test_a_draft_that_the_user_edits_or_sends_keeps_its_graph_id_and_is_not_removed(outlook):
    box = outlook.graph.mail
    await draft_email.run(NOTE)
    (held,) = box.inside(box.known["drafts"])
    box.change(held["id"], _raw=mail("Edited"))
    draft = await id_of("Edited")
    with Mailbox(account.first()) as mine:
        entry = mine.entry(draft)
        box.move(held["id"], box.known["sentitems"])
        mine.remove_draft(entry)
    assert [each["Subject"] for each in outlook.held("Sent")] == ["Edited"]


def test_new_mail_is_found_even_if_it_shows_up_out_of_order(outlook, monkeypatch):
    monkeypatch.setattr(idle, "POLL_SECONDS", 0.01)
    box, new, late = outlook.graph.mail, mail("New"), mail("Late")
    (there,), (held_up,) = outlook.put(mail("There")), outlook.put(late, folder="Junk")
    with Mailbox(account.first()) as mine:
        arrivals = Arrivals(mine)
        mark, changes = arrivals.bookmark(), idle.changes(mine, arrivals.folder, threading.Event())
        next(changes)
        box.change(there, isRead=True)
        box.add(mail("Old"), box.known["inbox"], receivedDateTime="2020-01-01T00:00:00Z")
        for raw, bring in ((new, lambda: outlook.put(new)), (late, lambda: box.move(held_up, box.known["inbox"]))):
            bring()
            next(changes)
            found, mark = arrivals.after(mark)
            assert list(found.values()) == [Mail(raw).id]
            box.expire_links()
        assert arrivals.after(mark) == ({}, mark)
