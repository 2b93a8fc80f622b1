"""Everyday mail requests from the supervisor. The scripted model objects to any call beyond its script."""

import re
from datetime import datetime, timedelta
from email.utils import format_datetime

import pytest

from graphs import supervisor
from staffroom import settings
from tests.mail.accounts import LocalAccount
from tests.mail.samples import DANA, mail
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, decide, edit
from tools import guesses

RAJ = "Raj Patel <raj@example.com>"


@pytest.fixture
def inbox(smtp):
    def dated(days_ago, *args, **more):
        date = format_datetime(datetime.now(settings.zone()) - timedelta(days=days_ago))
        return re.sub(rb"Date: [^\r]*", f"Date: {date}".encode(), mail(*args, **more), count=1)

    account = LocalAccount()
    account.put(dated(3, "Contract", "Please sign by Friday.", cc=RAJ), seen=True)
    account.put(*(dated(1, f"Newsletter {n}", sender="news@example.net", list_id="<n>") for n in range(22)))
    account.put(dated(0, "Launch", sender=RAJ), dated(0, "Slides", sender=RAJ), dated(9, "Hiring", sender=RAJ))
    account.put(dated(8, "Quote please", "Yo D, any news?", sender="me@example.com", to=DANA), folder="Sent")
    return account


@pytest.mark.parametrize(
    ("request_", "side", "found"),
    [
        ("What needs my attention?", "me", "Please sign by Friday."),
        ("有哪些邮件需要我处理？", "me", "Please sign by Friday."),
        ("What am I waiting on?", "them", "Quote please"),
        ("我在等谁的回复？", "them", "Quote please"),
    ],
)
@pytest.mark.parametrize("is_guessed", [False, True])
def test_who_waits_on_whom_takes_two_calls(model, inbox, talk, request_, side, found, is_guessed):
    name, args = handoff("email_agent", "a", **({} if is_guessed else {"waiting_on": side}))
    model.script(supervisor=[(name, args | {"task": request_})], email_agent=["One thing. 一件事。"])
    assert talk.say(request_) == "One thing. 一件事。"
    read = text_of(model.asked("email_agent")[0])
    assert (found in read, "Newsletter" in read, len(model.requests)) == (True, False, 2)


def test_deleting_takes_two_calls_and_is_undone_from_another_thread(model, inbox, talk):
    delete = call("file_email", query="from:raj after:mon+0w", move_to="trash", finished=True)
    model.script(supervisor=[handoff("email_agent", "a", sender="Raj", since="mon+0w")], email_agent=[delete])
    assert "Move to Trash: 2 mails" in talk.say("Delete Raj's mail from this week")
    assert inbox.held("Trash") == []
    assert "2 mails moved to Trash" in talk.resume(decide("approve"))
    assert (sorted(each["Subject"] for each in inbox.held("Trash")), len(model.requests)) == (["Launch", "Slides"], 2)

    later = Talk(supervisor.team)
    model.script(supervisor=[handoff("email_agent", "a")], email_agent=[call("file_email", undo="last", finished=True)])
    assert "从回收站移回收件箱" in later.say("撤销刚才的删除")
    later.resume(decide("approve"))
    assert (inbox.held("Trash"), len(inbox.held("INBOX"))) == ([], 26)


@pytest.mark.parametrize("look_up", [{}, {"sender": "Raj", "since": "mon+0w"}])
def test_deleting_is_undone_in_the_next_turn_whatever_was_looked_up(model, inbox, talk, look_up):
    calls = [call("file_email", query="from:raj after:mon+0w", move_to="trash", finished=True)]
    calls.append(call("file_email", undo="last", finished=True))
    model.script(supervisor=[handoff("email_agent", "a"), handoff("email_agent", "a", **look_up)], email_agent=calls)
    talk.say("Delete Raj's mail from this week")
    talk.resume(decide("approve"))
    assert "Undo for 2 mails" in talk.say("Undo that")
    talk.resume(decide("approve"))
    assert (inbox.held("Trash"), len(inbox.held("INBOX"))) == ([], 26)


def test_a_reply_in_the_users_tone_takes_two_calls(model, inbox, talk, smtp):
    def reply(request):
        assert "Yo D, any news?" in text_of(request)
        [mail_id] = re.findall(r'"id":"(\w+)","subject":"Contract"', text_of(request))
        return call("send_email", reply_to=mail_id, body="Yo D, will do.", finished=True)

    model.script(supervisor=[handoff("email_agent", "a", sender="Dana")], email_agent=[reply])
    assert "Left out, but got the original: Raj Patel" in talk.say("Reply to Dana that I will sign")
    talk.resume(decide("approve"))
    assert "> Please sign by Friday." in smtp.received[0].get_content()
    assert (inbox.marked("Answered"), len(model.requests)) == (["Contract"], 2)


@pytest.mark.parametrize(
    ("task", "guess"),
    [
        ("Delete Raj's mail from this week", {"sender": "Raj"}),
        ("Reply to Dana that it is fine", {"sender": "Dana"}),
        ("删除王芳这周的邮件", {"sender": "王芳"}),
        ("回复王芳，说可以", {"sender": "王芳"}),
        ("谁还没回我邮件", {"waiting_on": "them"}),
        ("删除所有的广告", {}),
    ],
)
def test_a_first_search_is_guessed_from_the_task(task, guess):
    assert guesses.mail(task) == guess


def test_an_edit_of_an_undo_is_not_taken_for_a_yes(model, inbox, talk):
    calls = [call("file_email", query="from:raj after:mon+0w", move_to="trash", finished=True)]
    calls.append(call("file_email", undo="last", finished=True))
    model.script(supervisor=[handoff("email_agent", "a")] * 2, email_agent=calls)
    talk.say("Delete Raj's mail from this week")
    talk.resume(decide("approve"))
    talk.say("Undo that")
    talk.resume(decide(edit("file_email", talk.pause["action_requests"][0]["args"] | {"move_to": "Clients"})))
    assert "cannot be edited" in str(talk.pause) and len(inbox.held("Trash")) == 2
