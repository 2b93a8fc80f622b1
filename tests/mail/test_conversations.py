"""Conversations, who waits on whom, and replies."""

import json

import pytest

from staffroom.desk import Desk, at
from tests.mail.accounts import id_of, search, subjects
from tests.mail.samples import DANA, mail
from tools.mail import read_email, search_email
from tools.mail_writing import draft_email, send_email

ME, RAJ = "me@example.com", "Raj Patel <raj@example.com>"


def mine(subject, body="Text", to=DANA, **more):
    return mail(subject, body, sender=ME, to=to, **more)


async def waiting():
    return await subjects(waiting_on="me"), await subjects(waiting_on="them")


async def test_the_last_mail_of_a_conversation_says_who_waits(account):
    account.put(mail("Deadline", "Sign by Friday", message_id="<1@x>"), mail("Lunch", message_id="<2@x>"), seen=True)
    account.put(
        mail("News", list_unsubscribe="<mailto:stop@example.com>"),
        mail("Digest", precedence="bulk"),
        mail("Away", auto_submitted="auto-replied"),
        mail("Receipt", sender="No-Reply@shop.example"),
    )
    account.put(mine("Re: Lunch", in_reply_to="<2@x>", message_id="<3@x>", day=2), folder="Sent")
    account.put(mine("Re: Deadline", in_reply_to="<1@x>", day=3), folder="Drafts")
    account.put(mail("Filed", sender="Me <ME+work@example.com>", to=RAJ), folder="Clients")
    assert await waiting() == (["Deadline"], ["Re: Lunch", "Filed"])
    assert (await search(waiting_on="me"))[0]["text"] == "Sign by Friday"
    assert await subjects(waiting_on="them", to="raj") == ["Filed"]

    account.put(mail("Noon then", references="<2@x> <3@x>", day=4))
    assert await waiting() == (["Noon then", "Deadline"], ["Filed"])
    account.clear("INBOX")
    assert await waiting() == ([], ["Re: Lunch", "Filed"])


async def test_a_hit_says_what_kind_of_mail_it_is(maildir):
    maildir.put(mail("Plan", message_id="<1@x>", cc=RAJ, files=[("a.txt", "text/plain", b"a")]))
    maildir.put(mail("News", list_id="<n.example.com>"))
    maildir.put(mine("Re: Plan", in_reply_to="<1@x>", day=2), folder="Sent")
    hits = {hit["subject"]: hit for hit in await search()}
    plan, reply, news = hits["Plan"], hits["Re: Plan"], hits["News"]
    assert (plan["cc"], plan["attachments"], plan["answered"], news["bulk"]) == ([RAJ], ["a.txt"], True, True)
    assert plan["conversation"] == reply["conversation"] != news["conversation"]
    assert not {"answered", "bulk"} & reply.keys()
    assert (await subjects(query="is:bulk"), await subjects(query="-is:bulk in:inbox")) == (["News"], ["Plan"])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (2, 1, 0), (1, 2, 0)])
async def test_neither_the_order_of_arrival_nor_a_wrong_clock_matters(maildir, order):
    chain = [
        mail("One", message_id="<1@x>", day=5),
        mine("Two", message_id="<2@x>", in_reply_to="<1@x>", day=5),
        mail("Three", in_reply_to="<2@x>", day=4),
    ]
    for at_ in order:
        maildir.put(chain[at_])
        await search()
    assert await waiting() == (["Three"], [])
    read = await read_email.run({"id": await id_of("Two"), "conversation": True})
    assert [each["subject"] for each in read.data["emails"]] == ["One", "Two", "Three"]


@pytest.mark.parametrize("step", [1, -1])
async def test_a_reply_that_names_no_mail_is_tied_by_subject_and_people(maildir, step):
    for raw in [mine("报价"), mine("报价", to=RAJ, day=2), mail("回复：报价", day=3)][::step]:
        maildir.put(raw)
        await search()
    assert await subjects(waiting_on="me") == ["回复：报价"]
    assert [hit["to"] for hit in await search(waiting_on="them")] == [[RAJ]]


async def test_mail_indexed_before_the_address_was_set_is_judged_again(maildir, monkeypatch):
    maildir.put(mine("Question"))
    with monkeypatch.context() as unset:
        unset.delenv("STAFFROOM_EMAIL")
        await search()
    assert await waiting() == ([], ["Question"])


async def test_a_conversation_is_read_in_one_call_and_says_each_thing_once(account):
    quoting = "{}\n\nOn 1 Mar 2027, Dana wrote:\n> {}\n".format
    account.put(mail("Plan", quoting("Adding you.", "Before your time"), message_id="<1@x>"))
    account.put(mine("Re: Plan", quoting("Forty?", "Adding you."), in_reply_to="<1@x>", day=2), folder="Sent")
    account.put(mail("Re: Plan", quoting("Agreed.", "Forty?"), references="<1@x>", day=3))
    forward = "See this\n\n---------- Forwarded message ----------\nFrom: Dana\n\nAgreed."
    account.put(mail("Fwd: Plan", forward, sender=RAJ, references="<1@x>", day=4))
    read = await read_email.run({"id": (await search())[0]["conversation"]})
    said = json.dumps(read.data["emails"])
    assert [said.count(each) for each in ("Before your time", "Adding you", "Forty", "Agreed", "See this")] == [1] * 5
    assert (read.data["waiting_on"], len(read.refs)) == ("me", 4)


async def test_a_long_conversation_is_read_in_pages_that_lose_nothing(maildir):
    bodies = [f"{day} word " * 1900 + "end" for day in range(1, 5)]
    maildir.put(*(mail("Long", body, references="<0@x>", day=day) for day, body in enumerate(bodies, 1)))
    args, read = {"id": (await search())[0]["id"], "conversation": True, "offset": 0}, ""
    while args["offset"] is not None:
        page = (await read_email.run(args)).data
        read += "".join(each["body"] for each in page["emails"])
        args["offset"] = page.get("next_offset")
    assert read == "".join(bodies)


async def test_a_reply_quotes_marks_and_names_who_is_left_out(account, smtp):
    account.put(mail("Plan", "Forty seats?\n\nOn 1 Feb 2027, Bo wrote:\n> Old secret", cc=f"{RAJ}, {ME}"))
    proposal = (await send_email.run({"reply_to": await id_of("Plan"), "body": "Yes."})).proposal
    again = (await send_email.run(proposal.args)).proposal
    assert (proposal.args["body"], again.description) == ("Yes.", proposal.description)
    assert "Left out, but got the original: Raj Patel" in proposal.description
    assert "> Forty seats?" in proposal.description
    assert account.unread() == 1

    send_email.act(proposal)
    own, _, opening, quoted = smtp.received[0].get_content().splitlines()
    assert (own, quoted) == ("Yes.", "> Forty seats?")
    assert opening.endswith(f"{DANA} wrote:")
    assert (account.unread(), account.marked("Answered")) == (0, ["Plan"])
    assert await waiting() == ([], ["Re: Plan"])


async def test_a_reply_to_all_leaves_nobody_out_and_a_quotation_can_be_declined(maildir, smtp):
    maildir.put(mail("Plan", "Forty seats?", cc=RAJ))
    args = {"reply_to": await id_of("Plan"), "body": "Yes.", "reply_all": True, "quote": False}
    proposal = (await send_email.run((await send_email.run(args)).proposal.args)).proposal
    assert "Left out" not in proposal.description
    assert "Forty" not in proposal.description


async def test_a_saved_reply_keeps_one_quotation_through_a_revision_and_marks_when_sent(maildir, smtp):
    maildir.put(mail("合同", "周五可以吗？", cc=RAJ))
    with at(Desk("zh")):
        draft = await draft_email.run({"reply_to": await id_of("合同"), "body": "可以。"})
        draft = await draft_email.run({"replaces": draft.data["id"], "body": "不行。"})
        assert maildir.unread() == 1
        proposal = (await send_email.run((await send_email.run({"draft": draft.data["id"]})).proposal.args)).proposal
    assert "不会收到）：Raj Patel" in proposal.description
    send_email.act(proposal)
    own, _, opening, quoted = smtp.received[0].get_content().splitlines()
    assert (own, opening[-3:], quoted) == ("不行。", "写道：", "> 周五可以吗？")
    assert (maildir.unread(), len(maildir.marked("Answered"))) == (0, 1)


async def test_what_is_read_before_a_reply_shows_how_the_user_writes_to_that_person(maildir):
    maildir.put(mail("Plan", day=9))
    maildir.put(mine("Old", "Yo D!\n\nOn 1 Mar 2027, Dana wrote:\n> Hi"), mine("Other", "Sir", to=RAJ), folder="Sent")
    maildir.put(mine("Unsent", "Dear Madam", day=5), folder="Drafts")
    for result in (await search_email.run({"sender": "Dana"}), await read_email.run({"id": await id_of("Plan")})):
        assert result.data["how_the_user_writes_to"] == {"dana@example.com": ["Yo D!"]}
