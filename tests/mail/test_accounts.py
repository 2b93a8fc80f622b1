"""Mail in several accounts, one of which may fail."""

import ast
import logging
import os
import re
import threading
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import pytest

from staffroom.accounts import Account, Accounts, handed
from staffroom.desk import Desk, at
from staffroom.errors import BadInput, PartlyDone, ServiceError
from staffroom.services.mail import diagnose, import_file, recipients
from staffroom.services.mail.imap import Imap
from staffroom.services.mail.mailboxes import Mailboxes
from tests.mail.accounts import finish_indexing, id_of, search, subjects
from tests.mail.samples import DANA, mail
from tests.mail.signed_in import Tokens
from tests.mail.two_accounts import HOME, SALES, WORK, cut_off, two_accounts, using
from tests.servers.imap import PASSWORD
from tools.files import find_files
from tools.mail import file_email, read_email, search_email
from tools.mail_lists import unsubscribe
from tools.mail_writing import draft_email, send_email


@pytest.fixture
def both(dovecot_port):
    with two_accounts(dovecot_port) as both:
        yield both.work, both.home


def held(account, folder):
    return sorted(each["Subject"] for each in account.held(folder))


async def test_a_search_covers_both_at_once_and_a_mail_in_both_is_one(both):
    work, home = both
    twice = mail("Twice", day=2)
    work.put(mail("Budget", day=1), twice)
    home.put(twice, mail("Dinner", "At eight", day=3, files=[("menu.txt", "text/plain", b"soup")]))
    home.put(mail("Flight", day=4), folder="Trips")
    found = [(each["subject"], each["account"]) for each in await search()]
    assert found == [("Flight", "home"), ("Dinner", "home"), ("Twice", "work, home"), ("Budget", "work")]
    cut = (await search_email.run({"limit": 3})).data
    assert (len(cut["emails"]), cut["more"]) == (3, True)
    assert (await subjects(query="account:work"), await subjects(query="in:Trips")) == (["Twice", "Budget"], ["Flight"])
    with pytest.raises(BadInput, match="There are: work, home"):
        await search(query="account:club")
    assert (await read_email.run({"id": await id_of("Dinner"), "attachment": "menu.txt"})).data["body"] == "soup"
    assert "menu.txt" in (await find_files.run({"query": "soup"})).for_model()
    together = threading.Barrier(2, timeout=30)
    with Mailboxes() as boxes:
        assert sorted(boxes.each(lambda box: together.wait()).values()) == [0, 1]


async def test_mail_that_was_answered_from_the_other_account_does_not_wait(both):
    work, home = both
    work.put(mail("Open", to=WORK), *(mail(f"Ask {n}", to=WORK, message_id=f"<{n}@x>", day=n) for n in (2, 3, 4)))
    replies = (mail(f"Re: Ask {n}", sender=HOME, to=DANA, in_reply_to=f"<{n}@x>", day=n + 5) for n in (2, 3, 4))
    home.put(*replies, folder="Sent")
    assert await subjects(waiting_on="me", limit=1) == ["Open"]
    assert await subjects(waiting_on="them") == ["Re: Ask 4", "Re: Ask 3", "Re: Ask 2"]
    whole = (await read_email.run({"id": await id_of("Ask 2"), "conversation": True})).data
    assert [(each["account"], each.get("answered")) for each in whole["emails"]] == [("work", True), ("home", None)]


async def test_a_reply_goes_from_the_address_that_was_written_to(both):
    work, home = both
    shared = mail("Shared", to=HOME)
    work.put(mail("Alias", to=f"bo@example.com, {SALES}"), shared)
    home.put(shared, mail("List", to="all@club.example", list_unsubscribe="<mailto:leave@club.example>"))
    for subject, through, sender in (("Alias", work, SALES), ("Shared", home, HOME), ("List", home, HOME)):
        card = (await send_email.run({"reply_to": await id_of(subject), "body": "Yes", "reply_all": True})).proposal
        assert f"Account: {through.account.name}" in card.description and card.args["send_as"] == sender
        send_email.act(card)
        sent, envelope = through.smtp.received[-1], through.smtp.envelopes[-1]
        assert sent["From"].addresses[0].addr_spec == envelope.mail_from == sender
        assert not {WORK, SALES, HOME} & {*envelope.rcpt_tos}
    assert (work.smtp.received[0]["From"], held(work, "Sent")) == (f"Sam <{SALES}>", ["Re: Alias"])
    assert (work.marked("Answered"), home.marked("Answered")) == (["Alias", "Shared"], ["List", "Shared"])
    unsubscribe.act((await unsubscribe.run({"id": await id_of("List")})).proposal)
    assert home.smtp.envelopes[-1].rcpt_tos == ["leave@club.example"]


async def test_new_mail_goes_from_the_first_account_or_the_named_one_and_only_as_approved(both):
    work, home = both
    new = {"to": DANA, "subject": "Hi", "body": "Text"}
    first = (await draft_email.run(new)).data
    assert (first["send_as"], held(work, "Drafts")) == (WORK, ["Hi"])
    moved = (await draft_email.run({"replaces": first["id"], "send_as": "Home"})).data
    assert (held(work, "Drafts"), held(home, "Drafts")) == ([], ["Hi"])
    with pytest.raises(BadInput, match=f"not one of the user's addresses.*{SALES}"):
        await send_email.run(new | {"send_as": "boss@work.example"})
    card = (await send_email.run({"draft": moved["id"]})).proposal
    with at(Desk(before_edit=card.args)), pytest.raises(BadInput, match="From"):
        await send_email.run(card.args | {"send_as": ""})
    with using(work.account), pytest.raises(ServiceError, match=f"{HOME} is no longer set up"):
        send_email.act(card)
    send_email.act(card)
    assert (len(work.smtp.received), home.smtp.received[0]["From"], held(home, "Drafts")) == (0, HOME, [])


async def test_filing_covers_both_and_one_that_fails_midway_is_named(both):
    work, home = both
    twice = mail("Twice")
    work.put(twice, mail("Budget"))
    home.put(twice, mail("Dinner"))
    card = (await file_email.run({"query": "from:dana", "move_to": "trash"})).proposal
    assert "3 mails" in card.description and "work (2), home (2)" in card.description
    file_email.act(card)
    assert (held(work, "Trash"), held(home, "Trash")) == (["Budget", "Twice"], ["Dinner", "Twice"])
    undo = (await file_email.run({"undo": "last"})).proposal
    cut_off(work)
    with pytest.raises(PartlyDone, match=r"Done in “home” only. In “work”"):
        file_email.act(undo)
    assert (held(work, "INBOX"), held(home, "INBOX")) == ([], ["Dinner", "Twice"])
    cut_off(work, False)
    assert file_email.act((await file_email.run({"undo": "last"})).proposal) == "2 mails put back as before."
    cut_off(work)
    only_home = await file_email.run({"query": "twice", "archive": True})
    cut_off(work, False)
    file_email.act(only_home.proposal)
    assert "“work” could not be read" in only_home.notice
    assert (held(work, "INBOX"), held(home, "INBOX")) == (["Budget", "Twice"], ["Dinner"])


async def test_a_failing_account_is_named_and_nothing_is_concluded_about_it(both):
    work, home = both
    twice = mail("Twice", sender="Bo <bo@example.com>")
    work.put(mail("Budget", sender="Dana Lee <lee@example.org>"), twice)
    home.put(mail("Dinner", day=2), twice)
    with pytest.raises(BadInput, match="could be"):
        recipients(["Dana"])
    budget, shared = await id_of("Budget"), await id_of("Twice")
    cut_off(work)
    found = await search_email.run({"sender": "Lee"})
    assert found.data["accounts_not_searched"] == ["work"] and "nobody" not in found.for_model()
    assert "“work” could not be read" in found.notice and "Try again later" in found.notice
    assert "do not conclude" in found.caution and "that could be read" in found.shown
    assert await subjects() == ["Dinner", "Twice"]
    assert (await read_email.run({"id": shared})).data["subject"] == "Twice"
    with pytest.raises(ServiceError, match="“work” could not be read"):
        await read_email.run({"id": budget})
    with pytest.raises(BadInput, match=r"only “Dana”.*“work” could not be read"):
        recipients(["Dana"])
    assert "“work” could not be read" in (await send_email.run({"to": "Dana", "body": "Hi"})).caution
    assert "“work” could not be read" in (await find_files.run({"query": "budget"})).notice
    cut_off(home)
    with pytest.raises(ServiceError, match=r"(?s)(?=.*“work”)(?=.*“home”)"):
        await search()


async def test_imported_mail_stays_in_reach_and_the_servers_copy_counts(both, tmp_path):
    work, _ = both
    twice = mail("Twice", to=WORK, day=2)
    for name, raw in (("old", mail("Old", to=WORK)), ("twice", twice)):
        (tmp_path / f"{name}.eml").write_bytes(raw)
        import_file(tmp_path / f"{name}.eml")
    work.put(twice, seen=True)
    with using(work.account):
        assert [each["account"] for each in await search()] == ["work, local", "local"]
        assert await subjects(unread=True) == ["Old"]
        send_email.act((await send_email.run({"reply_to": await id_of("Old"), "body": "Yes"})).proposal)
        assert await subjects(waiting_on="me") == ["Twice"]


async def test_two_users_in_one_process_never_see_each_others_mail(both, tmp_path, monkeypatch):
    monkeypatch.setattr(Imap, "batch", 1)
    quick = {"STAFFROOM_MAIL_SYNC_SECONDS": "0.000001", "STAFFROOM_TIMEZONE": "UTC"}
    users = {}
    for each in both:
        name = each.account.name
        each.put(*(mail(f"{name} {day}", day=day) for day in (1, 2, 3)))
        (tmp_path / f"{name}.eml").write_bytes(mail(f"{name} 4", sender=f"{name} friend <{name}@x.example>", day=4))
        users[name] = Accounts(quick | {"STAFFROOM_HOME": str(tmp_path / f"user-{name}")}, (each.account,))
        with handed(users[name]):
            import_file(tmp_path / f"{name}.eml")
            assert (await search_email.run({})).data["not_searched_yet"] == 2
    finish_indexing()
    for name, user in users.items():
        with handed(user):
            assert await subjects() == [f"{name} {day}" for day in (4, 3, 2, 1)]
            assert recipients(["friend"]) == [f"{name} friend <{name}@x.example>"]
    assert not (Path(os.environ["STAFFROOM_HOME"]) / "mail-index").exists()


def test_services_and_tools_read_only_what_they_are_handed():
    root, readers = Path(__file__).parents[2], []
    for path in [*root.glob("staffroom/services/**/*.py"), *root.glob("tools/*.py")]:
        if not re.search("environ|getenv|settings", text := path.read_text()):
            continue
        for node in ast.walk(ast.parse(text)):
            names = [ast.unparse(node)] if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) else []
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{each.name}".lstrip(".") for each in node.names]
            readers += [
                (path.name, n) for n in names if n.startswith(("os.environ", "os.getenv", "staffroom.settings"))
            ]
    assert readers == []


def test_a_refused_token_is_renewed_once_and_never_shown(both, caplog):
    _, home = both
    caplog.set_level(logging.DEBUG, "imapclient")
    home.smtp.token = "third"
    tokens = Tokens(["first-t0ken", PASSWORD, "third"])
    assert "logged in" in diagnose(replace(home.account, sign_in=tokens)) and tokens.renewals == 2
    revoked = Tokens(["rev0ked"])
    with pytest.raises(ServiceError, match=r"(refused the sign-in of “home”.*staffroom connect.*){2}") as caught:
        diagnose(replace(home.account, sign_in=revoked))
    assert revoked.renewals == 2 and "Not empty" not in str(caught.value)
    proof = b64encode(f"user={home.user}\x01auth=Bearer rev0ked\x01\x01".encode()).decode()
    logged = " ".join(each.getMessage() for each in caplog.records if not each.name.startswith("mail."))
    assert not any(secret in str(caught.value) + logged for secret in ("rev0ked", proof))


def test_a_connection_lost_while_signing_in_is_not_blamed_on_the_token(both):
    _, home = both
    home.relay.hang_up_on = "AUTHENTICATE"
    with pytest.raises(ServiceError, match=r"mail server .* failed") as caught:
        diagnose(home.account)
    assert "Sign in again" not in str(caught.value) and not home.account.sign_in.renewals


async def test_a_badly_described_account_does_not_hide_the_others(both):
    work, _ = both
    work.put(mail("Budget"))
    with using(Account("club", address="me@club.example", imap_url="http://club"), work.account, work.account):
        found = await search_email.run({})
    assert [each["account"] for each in found.data["emails"]] == ["work"]
    assert "IMAP server of the account “club”" in found.notice and "STAFFROOM" not in found.notice
