"""One turn over mailboxes and calendars of different kinds."""

from dataclasses import replace

import pytest

from staffroom.accounts import Account
from tests.calendar.conftest import radicale_url  # noqa: F401
from tests.calendar.outlook import OutlookCalendar
from tests.calendar.samples import ME, calendar, event
from tests.graphs.test_assistant import id_of
from tests.mail.accounts import OutlookAccount
from tests.mail.conftest import dovecot_port  # noqa: F401
from tests.mail.samples import mail
from tests.mail.two_accounts import HOME, cut_off, two_accounts, using
from tests.servers import caldav
from tests.servers.deepseek import call, handoff, text_of
from tests.servers.graph import graph_server
from tests.talk import decide

FRIDAY = {"day": {"date": "2030-03-08"}}


@pytest.fixture
def both(dovecot_port, radicale_url):  # noqa: F811
    """Work is at Outlook. Home has IMAP and SMTP by XOAUTH2, and CalDAV."""
    dav = caldav.Account(radicale_url)
    with two_accounts(dovecot_port) as held, graph_server(ME) as graph, caldav.relay(dav.url) as held.home.dav:
        home, work = held.home, OutlookAccount(graph)
        home.put(mail("Dinner plans", to=HOME))
        work.put(mail("Budget plans", to=ME))
        dav.put("a", calendar(event("Dentist", "20300308T020000Z", "20300308T030000Z")))
        OutlookCalendar(graph).put("a", calendar(event("Review", "20300308T060000Z", "20300308T070000Z")))
        login = {"caldav_url": home.dav.url, "caldav_user": dav.user, "caldav_password": caldav.PASSWORD}
        with using(Account("work", **graph.account), replace(home.account, kind="standard", **login)):
            yield work, home


def ask(model, talk, then):
    steps = [
        handoff("assistant", "cal", member="calendar_agent", look_up=FRIDAY),
        handoff("assistant", "mail", member="email_agent", look_up={"query": "plans"}),
    ]
    model.script(supervisor=[steps], calendar_agent=["That is Friday."], email_agent=[then])
    answer = talk.say("What is on Friday? And say yes to the plans.")
    return answer, *(text_of(model.asked(each)[-1]) for each in ("calendar_agent", "email_agent"))


def accepts(subject):
    return lambda request: call("send_email", reply_to=id_of(subject, request), body="Yes.", finished=True)


def test_a_turn_covers_both_and_the_next_names_the_one_that_fails(model, talk, both):
    work, home = both
    _, day, mails = ask(model, talk, accepts("Dinner"))
    assert all(each in day + mails for each in ("Dentist", "Review", "Dinner plans", "Budget plans"))
    assert "Account: home" in talk.pause["action_requests"][0]["description"]
    talk.resume(decide("approve"))
    assert ([each["From"] for each in home.smtp.received], work.held("Sent")) == ([HOME], [])

    cut_off(home)
    home.dav.before = lambda _: (401, b"", {})
    _, day, mails = ask(model, talk, accepts("Budget"))
    assert "Review" in day and '"free":"unknown' in day
    assert '"accounts_not_searched":["home"]' in mails and "do not conclude" in mails
    assert "Account: work" in talk.pause["action_requests"][0]["description"]
    answer = talk.resume(decide("approve"))
    assert "“home” could not be read" in answer and "home: " in answer
    assert ([each["Subject"] for each in work.held("Sent")], len(home.smtp.received)) == (["Re: Budget plans"], 1)
