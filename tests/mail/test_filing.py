"""Moving and marking mail, and undoing that."""

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone
from staffroom.services.mail import import_file
from tests.mail.accounts import id_of, search, subjects
from tests.mail.samples import mail
from tests.mail.test_all_mail import gmail  # noqa: F401
from tools.mail import file_email

RAJ = "Raj Patel <raj@example.com>"


async def propose(**args):
    proposal = (await file_email.run(args)).proposal
    assert (await file_email.run(proposal.args)).proposal == proposal
    return proposal


async def do(**args):
    return file_email.act(await propose(**args))


def held(account, *folders):
    return [sorted(each["Subject"] for each in account.held(folder)) for folder in folders]


async def test_deleted_mail_is_counted_by_sender_and_goes_back_where_it_was(account):
    account.put(mail("Plan A", sender=RAJ), mail("Plan B"), mail("Other"))
    account.put(mail("Plan C", sender="raj@example.com"), folder="Clients", seen=True)
    before = await search()
    proposal = await propose(query="plan", move_to="trash", mark_read=True)
    assert "Move to Trash and mark as read: 3 mails" in proposal.description
    assert [line[-3:] for line in proposal.description.split("\n\n")[2].splitlines()] == [": 2", ": 1"]
    assert held(account, "Trash") == [[]]

    assert file_email.act(proposal) == "3 mails moved to Trash and marked as read."
    assert held(account, "INBOX", "Clients", "Trash") == [["Other"], [], ["Plan A", "Plan B", "Plan C"]]
    assert len(await subjects(query="in:trash")) == 3
    assert await subjects() == await subjects(waiting_on="me") == ["Other"]
    with pytest.raises(BadInput, match="there already"):
        await file_email.run({"ids": proposal.args["ids"], "move_to": "trash"})

    assert await do(undo="last") == "3 mails put back as before."
    assert sorted(await search(), key=str) == sorted(before, key=str)
    assert held(account, "Trash") == [[]]
    with pytest.raises(BadInput, match="nothing to undo"):
        await file_email.run({"undo": "last"})


async def test_mail_goes_to_a_new_folder_and_comes_back_from_trash_by_its_id(account):
    account.put(mail("One"))
    ids = [await id_of("One")]
    with at(Desk("zh")):
        proposal = await propose(ids=ids, move_to="客户/云帆")
        assert "将新建该文件夹" in proposal.description
        assert file_email.act(proposal) == "1 封邮件已移到“客户/云帆”。"
    assert (await subjects(query="in:云帆"), held(account, "INBOX")) == (["One"], [[]])
    await do(ids=ids, move_to="回收站")
    assert await subjects() == []
    await do(ids=ids, move_to="inbox")
    assert held(account, "INBOX", "Trash") == [["One"], []]


async def test_undoing_marks_leaves_those_that_were_there_before(account):
    account.put(mail("One"), mail("Two", day=2), seen=True)
    await do(query="one", flag="on")
    await do(query="in:inbox", flag="on", mark_unread=True)
    assert (account.marked("Flagged"), account.unread()) == (["One", "Two"], 2)
    await do(undo="last")
    assert (account.marked("Flagged"), account.unread(), await subjects(query="is:flagged")) == (["One"], 0, ["One"])
    await do(query="one", flag="off")
    assert account.marked("Flagged") == []


async def test_an_earlier_change_is_undone_without_the_index_and_names_what_has_gone(maildir, home):
    maildir.put(mail("One", sender=RAJ), mail("Two"))
    await do(query="from:raj", archive=True)
    await do(query="two", move_to="trash")
    (home / "mail-index" / "maildir.sqlite").unlink()
    await do(undo="Raj")
    assert held(maildir, "INBOX", "Trash") == [["One"], ["Two"]]
    maildir.clear("Trash")
    with pytest.raises(PartlyDone, match="1 had since been moved or deleted"):
        await do(undo="last")


async def test_importing_again_does_not_bring_back_what_was_deleted(maildir, tmp_path):
    (tmp_path / "a.eml").write_bytes(mail("One"))
    import_file(tmp_path / "a.eml")
    await do(query="one", move_to="trash")
    assert import_file(tmp_path / "a.eml") == (0, 1, [])
    assert held(maildir, "INBOX", "Trash") == [[], ["One"]]


async def test_only_the_mail_on_the_card_is_moved(maildir):
    maildir.put(mail("One", sender=RAJ))
    proposal = await propose(query="from:raj", move_to="trash")
    maildir.put(mail("Later", sender=RAJ))
    file_email.act(proposal)
    assert held(maildir, "INBOX") == [["Later"]]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ({"move_to": "trash"}, "either ids or query"),
        ({"query": "one"}, "Say what to do"),
        ({"query": "from:dan", "move_to": "trash"}, "No mail matches"),
        ({"query": "one", "move_to": "Sent"}, "cannot be moved to Sent"),
        ({"query": "one", "move_to": "trash", "archive": True}, "not both"),
        ({"query": "one", "move_to": "../outside"}, "cannot hold"),
    ],
)
async def test_an_unclear_request_moves_nothing(maildir, args, complaint):
    maildir.put(mail("One"))
    with pytest.raises(BadInput, match=complaint):
        await do(**args)
    assert held(maildir, "INBOX") == [["One"]]


async def test_a_server_without_move_gets_a_copy_and_loses_only_that_mail(imap):
    imap.relay.rewrites = [(b" MOVE", b"")]
    imap.put(mail("One"), mail("Two"))
    await do(query="one", move_to="trash")
    assert (held(imap, "INBOX", "Trash"), imap.relay.sent("MOVE|^EXPUNGE")) == ([["Two"], ["One"]], [])


async def test_a_move_that_is_cut_short_says_so_and_can_be_undone(imap):
    imap.put(mail("Plan A"))
    imap.put(mail("Plan B"), folder="Clients")
    imap.relay.refuse = lambda command, earlier: "MOVE" in command and any("MOVE" in each for each in earlier)
    with pytest.raises(OutcomeUnknown, match="may have been changed"):
        await do(query="plan", move_to="trash")
    await do(undo="last")
    assert held(imap, "INBOX", "Clients", "Trash") == [["Plan A"], ["Plan B"], []]


async def test_at_gmail_a_label_is_a_copy_and_mail_leaves_all_mail_only_for_trash(gmail):  # noqa: F811
    """The server here keeps real copies, so the commands are what shows Gmail's rules."""

    async def commands(**args):
        gmail.relay.commands.clear()
        await do(**args)
        return [" ".join(each.replace('"', "").split()[1::2]) for each in gmail.relay.sent("UID (MOVE|COPY|EXPUNGE)")]

    new = mail("New")
    gmail.put(new)
    gmail.put(new, mail("Old"), folder="Everything")
    assert await commands(query="old", move_to="Clients") == ["COPY Clients"]
    assert await subjects(query="label:clients") == ["Old"]
    assert await commands(undo="last") == ["MOVE Everything"]
    assert await commands(query="new", archive=True) == ["MOVE Everything"]
    assert await commands(undo="last") == ["COPY INBOX"]
    assert await commands(query="new", move_to="trash") == ["MOVE Trash"]
    assert await commands(undo="last") == ["MOVE INBOX"]
