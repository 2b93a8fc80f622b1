"""Switching on, rules and corrections, through the shipped graph with a scripted model. The people are made up."""

import pytest

from graphs import supervisor
from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.watch import jobs, rules, state
from staffroom.watch.rules import Rule
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk
from tests.watch.conftest import LIST, kinds, new, sorts, stored, waits, work, writes
from tools.mail_watch import list_mail_rules, set_mail_rule, watch_inbox


@pytest.fixture
def talk():
    return Talk(supervisor.team)


@pytest.fixture
def ask(model, talk):
    def ask(said, tool, member="reminder_agent", /, **args):
        model.script(supervisor=[handoff(member, "a")], **{member: [call(tool, finished=True, **args)]})
        return talk.say(said)

    return ask


def add(**fields):
    stored(lambda run: rules.keep(run, Rule(**{"words": "A rule"} | fields)))


def test_watching_is_off_until_it_is_approved_and_stops_at_a_word(ask, talk):
    assert "sent to the model" in ask("Watch my inbox", "watch_inbox")
    talk.say("no")
    assert not any(job.wanted() for job in jobs.JOBS)
    ask("帮我盯着收件箱", "watch_inbox", drafts=False)
    assert "从现在起" in talk.say("好")
    assert (stored(state.watch).drafts, stored(state.watch).language) == (False, "zh")
    assert "no longer watched" in ask("Stop watching my inbox", "watch_inbox", on=False)
    assert not stored(state.watch)


async def test_a_rule_files_mail_once_approved_and_that_can_be_undone(ask, talk, model, maildir, watched):
    card = ask("File the shop's mail", "set_mail_rule", words="Shop mail", sender="shop.example", move_to="Shopping")
    assert "from shop.example is moved to “Shopping”" in card and not stored(rules.read)
    talk.say("yes")
    maildir.put(new("Sale", **LIST), new("Other", **LIST | {"sender": "a@notshop.example"}))
    await work()
    assert [one["Subject"] for one in maildir.held("Shopping")] == ["Sale"] and "filed by a rule" in waits()[0].body
    ask("Undo that filing", "file_email", "email_agent", undo="last")
    talk.say("yes")
    await work()
    assert len(maildir.held("INBOX")) == 2


async def test_a_correction_offers_a_rule_which_then_decides_without_the_model(ask, talk, model, maildir, watched):
    maildir.put(new("Report"))
    model.script(sorter=[sorts("ignore")], drafter=[writes(), writes()])
    await work()
    card = ask("Dana's report did need an answer", "set_mail_rule", corrects="dana report", sort="answer")
    assert "New mail from dana@example.com is sorted as needing an answer" in card
    talk.say("yes")
    maildir.put(new("Figures", sender="dana+x@example.com"))
    await work()
    assert kinds() == {"Report": "answer", "Figures": "answer"} and len(maildir.held("Drafts")) == 2


async def test_rules_are_listed_changed_and_removed(ask, talk, model):
    add(words="Ignore Raj", sender="Raj", sort="ignore", id="m1")
    assert "It replaces: “Ignore Raj”" in ask("Change it", "set_mail_rule", id="m1", sender="Raj", sort="know")
    talk.say("yes")
    listed = await list_mail_rules.run({})
    assert [(rule["id"], rule["sort"]) for rule in listed.data["rules"]] == [("m1", "know")]
    model.script(supervisor=[handoff("reminder_agent", "a", "List the rules", data_only=True)])
    assert "New mail from Raj is sorted as worth knowing" in talk.say("What are my rules?")
    ask("Remove it", "set_mail_rule", id="m1", remove=True)
    talk.say("yes")
    assert not stored(rules.read)


async def test_the_model_judges_a_rule_in_plain_words_and_the_newest_rule_wins(model, maildir, watched):
    add(words="Receipts go to Receipts", move_to="Receipts", mark_read=True)
    add(sender="Li", sort="ignore")
    add(sender="Li", subject="invoice", sort="know")
    maildir.put(
        new("Paid", **LIST),
        new("Sale", **LIST),
        new("Invoices", sender="Li Na <na@example.com>"),
        new("Joke", sender="Li Na <na@example.com>"),
        new("Hello", sender="Alice <alice@example.com>"),
    )
    model.script(sorter=[sorts(Paid={"kind": "know", "rules": [1]})])
    await work()
    assert kinds() == {"Paid": "ignore", "Sale": "ignore", "Invoices": "know", "Joke": "ignore", "Hello": "know"}
    assert (len(maildir.held("Receipts")), maildir.unread("Receipts")) == (1, 0)
    assert "1. Receipts go to Receipts" in text_of(model.requests[0]) and "Joke" not in text_of(model.requests[0])


async def test_a_rule_that_cannot_file_is_told_and_the_mail_stays(maildir, watched):
    add(sender="shop.example", move_to="a.b")
    maildir.put(new("Sale", **LIST))
    await work()
    assert [item.title for item in waits()] == ["A rule could not file mail"] and len(maildir.held("INBOX")) == 1


@pytest.mark.parametrize(
    "args",
    [
        {"words": "Be nice"},
        {"sort": "ignore"},
        {"words": "Spam", "move_to": "trash"},
        {"sender": "Raj", "move_to": "Sent"},
        {"subject": "\u0301", "move_to": "trash"},
        {"remove": True},
        {"corrects": "nobody", "sort": "know"},
    ],
)
async def test_a_rule_that_makes_no_sense_is_refused(args):
    with pytest.raises(BadInput):
        await set_mail_rule.run(args)


async def test_neither_a_routine_nor_a_mail_changes_watching_by_itself(watched):
    for tool, args in ((watch_inbox, {}), (set_mail_rule, {"sender": "Raj", "sort": "ignore"})):
        with at(Desk(unattended=True)), pytest.raises(BadInput):
            await tool.run(args)
    with at(Desk(request="Read my mail", has_read_others=True)):
        assert (await watch_inbox.run({"on": False})).proposal and stored(state.watch)
