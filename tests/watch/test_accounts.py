"""Watching and following up in two accounts."""

import threading
from dataclasses import asdict, replace

import pytest

from staffroom.accounts import Account
from staffroom.bridge import in_background
from staffroom.later import awaited, entries, store
from staffroom.services.mail import idle
from staffroom.services.mail.arrivals import Arrivals
from staffroom.services.mail.mailbox import Mailbox
from staffroom.watch import jobs, listening, state, steps
from tests.mail.accounts import OutlookAccount
from tests.mail.samples import DANA
from tests.mail.two_accounts import HOME, WORK, cut_off, two_accounts, using
from tests.servers.graph import graph_server
from tests.watch.conftest import kinds, make_due, new, sorts, waits, writes
from tests.watch.test_noticing import WATCH, queued, until


@pytest.fixture
def both(dovecot_port):
    with two_accounts(dovecot_port) as both:
        yield both.work, both.home


def notice(*held):
    for each in held:
        with Mailbox(each.account) as box:
            listening.collect(Arrivals(box))


def test_each_inbox_is_heard_while_another_is_down_and_after_a_token_expires(both, monkeypatch):
    work, home = both
    monkeypatch.setattr(idle, "_TICK_SECONDS", 0.1)
    monkeypatch.setattr(listening, "RETRY_SECONDS", (0, 0.05, 0.05))
    listening.start(WATCH)
    cut_off(work)
    ended = in_background("test", listening.listen, stop := threading.Event())
    try:
        until(lambda: home.relay.sent("^IDLE") and waits())
        assert waits()[0].title == "New mail cannot be read in “work”"
        home.account.sign_in.left.insert(0, "expired")
        home.relay.drop()
        twice = new("Twice")
        home.put(twice)
        until(lambda: queued() == 1 and home.account.sign_in.renewals)
        work.put(twice, new("Budget"))
        cut_off(work, False)
        until(lambda: queued() >= 2)
    finally:
        stop.set()
        ended.result()
    assert queued() == 2


def test_the_single_bookmark_of_an_older_staffroom_is_kept(both):
    work, _ = both
    listening.start(WATCH)
    with Mailbox(work.account) as box, store.transaction() as run:
        store.keep_note(run, "watch-bookmark", asdict(Arrivals(box).bookmark()))
    work.put(new("While down"))
    notice(*both)
    assert queued() == 1


async def test_new_mail_waits_for_its_account_and_is_answered_from_it(both, model):
    work, home = both
    listening.start(WATCH)
    work.put(new("Budget", to=WORK))
    home.put(new("Dinner", to=HOME))
    notice(work, home)
    cut_off(work)
    model.script(sorter=[sorts("answer"), sorts("know")], drafter=[writes()])
    await steps.sort()
    await steps.draft(WATCH)
    assert ([each["From"] for each in home.held("Drafts")], queued()) == ([HOME], 1)
    cut_off(work, False)
    cut_off(home)
    jobs.clear_answered()
    assert any(item.id.startswith(state.ANSWER_ITEM) for item in waits())
    make_due()
    await steps.sort()
    assert kinds() == {"Dinner": "answer", "Budget": "know"}


async def test_outlook_is_watched_beside_imap_and_gets_the_draft(both, model):
    work, _ = both
    with graph_server(HOME) as graph, using(work.account, account := Account("home", **graph.account)):
        home = OutlookAccount(graph)
        home.account = account
        listening.start(WATCH)
        home.put(new("Dinner", to=HOME))
        notice(work, home)
        model.script(sorter=[sorts("answer")], drafter=[writes()])
        await steps.sort()
        await steps.draft(WATCH)
        assert [(each["From"], each["Subject"]) for each in home.held("Drafts")] == [(HOME, "Re: Dinner")]
        assert work.held("Drafts") == []


def test_nobody_counts_as_silent_while_an_account_cannot_be_read(both):
    work, home = both
    work.put(new("Contract", sender=WORK, to=DANA, message_id="<1@x>"), folder="Sent")
    follow_up = entries.Entry("follow_up", "", due=0, awaited=awaited.expect("Dana"))
    with store.transaction() as run:
        entries.keep(run, follow_up)
    home.put(new("Re: Contract", to=HOME, in_reply_to="<1@x>"))
    with using(work.account, replace(home.account, sign_in=None, mail_password="wrong")):
        awaited.check(), awaited.check()
    assert [item.title for item in waits()] == ["Follow-ups and alerts cannot see all mail"]
    assert len(home.relay.sent("^LOGIN")) == 1
    awaited.check()
    assert {item.title for item in waits()} == {"Follow-ups and alerts cannot see all mail", "Dana has answered"}
