"""Drafting and sending, on both stores."""

import json
from email import policy

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError
from staffroom.services.mail import can_send, send_calendar
from tests.mail.accounts import id_of
from tests.mail.samples import DANA, mail
from tools.mail import read_email
from tools.mail_writing import draft_email, send_email

NOTE = {"to": DANA, "subject": "Moved", "body": "Three o'clock."}


async def propose(**args):
    """Also checks what edits at approval rely on: the arguments, as JSON, give the same proposal again."""
    proposal = (await send_email.run(args)).proposal
    again = (await send_email.run(json.loads(json.dumps(proposal.args)))).proposal
    assert (again.args, again.description) == (proposal.args, proposal.description)
    assert again.sealed["thread"] == proposal.sealed["thread"]
    return proposal


async def draft(**args):
    return (await draft_email.run(args)).data["id"]


def text(message):
    return message.get_body().get_content().replace("\r\n", "\n").strip()


async def test_a_revision_replaces_the_draft_and_keeps_what_it_leaves_out(account):
    with at(Desk(language="zh")):
        first = await draft_email.run({"subject": "会议改期", "body": "改到三点。"})
    assert "草稿已保存" in first.shown
    assert "改到三点。" in first.shown
    second = await draft(replaces=next(iter(first.refs)), to="张伟 <wei@example.cn>")
    third = await draft(replaces=second, body="三点见。")

    [saved] = account.held("Drafts")
    assert (saved["To"], saved["Subject"], text(saved)) == ("张伟 <wei@example.cn>", "会议改期", "三点见。")
    assert (await read_email.run({"id": third})).data["folder"] == "drafts"


async def test_only_an_untouched_draft_of_ours_is_replaced(account):
    await draft(**NOTE)
    [ours] = account.held("Drafts")
    account.put(ours.as_bytes(policy=policy.SMTP))
    ours.replace_header("Subject", "Edited")
    account.put(ours.as_bytes(policy=policy.SMTP), mail("Theirs"), folder="Drafts")
    account.put(mail("Received"))
    for subject, reason in {"Edited": "it stays", "Theirs": "it stays", "Received": "not a draft"}.items():
        with pytest.raises(BadInput, match=reason):
            await draft(replaces=await id_of(subject), body="New")
    assert len(account.held("Drafts")) == 3


async def test_nothing_goes_before_approval_then_everyone_shown_gets_it_and_sent_has_one_copy(account, smtp):
    to = '"Wu, Dana" <dana@example.com>; 张伟 <wei@example.cn>'
    proposal = await propose(
        to=to, cc=["lee@example.org", "DANA@example.com"], bcc="boss@example.org", subject="预算", body="好\n.\n再见"
    )
    assert (smtp.received, account.held("Sent")) == ([], [])

    assert send_email.act(proposal) == "Sent “预算” to Wu Dana, 张伟 and 2 others."

    [sent], [copy] = smtp.received, account.held("Sent")
    everyone = ["dana@example.com", "wei@example.cn", "lee@example.org", "boss@example.org"]
    assert smtp.envelopes[0].rcpt_tos == everyone
    assert smtp.envelopes[0].content.isascii()
    assert all(address in proposal.description for address in everyone)
    assert [person.display_name for person in sent["To"].addresses] == ["Wu, Dana", "张伟"]
    assert (sent["Subject"], text(sent), sent["Bcc"], copy["Bcc"]) == ("预算", "好\n.\n再见", None, "boss@example.org")
    assert sent["Message-ID"] == copy["Message-ID"] == proposal.sealed["message_id"]


async def test_reply_to_all_threads_and_leaves_the_user_out(account, smtp):
    parent = f"<{'x' * 120}@example.com>"
    account.put(
        mail(
            "RE: Plan",
            to="ME@example.com, lee@example.org",
            cc="kim@example.org",
            message_id=parent,
            references="<root@example.com>",
        )
    )
    original = await id_of("RE: Plan")
    assert (await propose(reply_to=original, body="Yes")).args["to"] == [DANA]

    send_email.act(await propose(reply_to=original, reply_all=True, body="Yes"))

    [sent] = smtp.received
    assert (sent["To"], sent["Cc"], sent["Subject"]) == (DANA, "lee@example.org, kim@example.org", "RE: Plan")
    assert (
        f"In-Reply-To: {parent}\r\nReferences: <root@example.com>\r\n {parent}\r\n"
        in smtp.envelopes[0].content.decode()
    )


async def test_a_reply_goes_where_the_original_asks_and_says_so(maildir, smtp):
    maildir.put(mail("List", reply_to="list@example.org"), mail("Mine", sender="me@example.com", to=DANA))
    result = await send_email.run({"reply_to": await id_of("List"), "body": "Yes"})
    assert result.proposal.args["to"] == ["list@example.org"]
    assert "list@example.org" in result.caution
    assert (await propose(reply_to=await id_of("Mine"), body="Any news?")).args["to"] == [DANA]


@pytest.mark.parametrize(
    ("headers", "folder", "to"),
    [
        ({"sender": "Site <me@example.com>", "reply_to": "omar@example.org"}, "INBOX", ["omar@example.org"]),
        ({"sender": "me@example.com", "to": "sales@x.org", "reply_to": "omar@x.org"}, "INBOX", ["omar@x.org"]),
        ({"sender": "me@example.com", "to": DANA, "reply_to": "desk@example.com"}, "Sent", [DANA]),
        ({"reply_to": "me@example.com, bo@example.com"}, "INBOX", ["bo@example.com"]),
        ({"reply_to": "ME+shop@example.com"}, "INBOX", [DANA]),
        ({"sender": "me@example.com"}, "INBOX", ["me@example.com"]),
    ],
)
async def test_a_reply_goes_to_the_user_only_if_there_is_nobody_else(maildir, headers, folder, to):
    maildir.put(mail(**headers), folder=folder)
    assert (await draft_email.run({"reply_to": await id_of("Hello"), "body": "Yes"})).data["to"] == to


async def test_reply_to_all_survives_a_sloppy_header_and_names_a_broken_address(maildir):
    maildir.put(b"From: a@x.org\nTo: me@example.com; bo@x.org; c..y@x.org; Oh, Di <di@x.org>,\nSubject: Plan\n\nHi")
    result = await draft_email.run({"reply_to": await id_of("Plan"), "reply_all": True, "body": "Yes"})
    assert result.data["cc"] == ["bo@x.org", '"Oh, Di" <di@x.org>']
    assert "c..y@x.org is left out" in result.caution


async def test_a_field_of_a_draft_is_emptied_by_name_and_kept_on_null(maildir):
    saved = await draft(**NOTE, cc="lee@example.org")
    revised = (await draft_email.run({"replaces": saved, "clear": ["cc", "subject"], "body": None, "to": None})).data
    assert (revised["to"], revised["subject"], revised["body"], "cc" in revised) == ([DANA], "", NOTE["body"], False)


async def test_a_field_that_the_user_empties_on_the_card_stays_empty(maildir, smtp):
    shown = (await propose(draft=await draft(**NOTE, cc="lee@example.org"))).args
    with at(Desk(before_edit=shown)):
        edited = (await send_email.run(shown | {"cc": None, "subject": None})).proposal.args
    assert edited == shown | {"cc": [], "subject": ""}


async def test_a_draft_that_cannot_be_removed_leaves_the_send_partly_done(imap, smtp):
    proposal = await propose(draft=await draft(**NOTE))
    imap.relay.refuse = lambda command, _: "STORE" in command
    with pytest.raises(PartlyDone, match="but the draft is still in Drafts"):
        send_email.act(proposal)
    assert len(smtp.received) == 1


async def test_a_forward_carries_text_and_files_once_and_edits_hold(account, smtp):
    name = "第三季度的报价单和附加条款的最终版本.bin"
    account.put(mail("Quote", "Price: 42", files=[(name, "application/zip", bytes(range(256)))]))
    proposal = await propose(to="lee@example.org", forward=await id_of("Quote"), body="FYI")
    assert name in proposal.description
    assert "Price: 42" in proposal.description

    send_email.act(proposal)
    send_email.act(await propose(**proposal.args | {"body": "Only this", "attachments": []}))

    whole, edited = smtp.received
    assert (whole["Subject"], text(whole)) == ("Fwd: Quote", proposal.args["body"])
    assert text(whole).count("Price: 42") == 1
    assert [(part.get_filename(), part.get_content()) for part in whole.iter_attachments()] == [
        (name, bytes(range(256)))
    ]
    assert smtp.envelopes[0].content.isascii()
    assert (text(edited), edited.is_multipart()) == ("Only this", False)


async def test_a_revised_forward_is_sent_whole_and_its_draft_removed(account, smtp):
    account.put(
        mail("Quote", "Price: 42", message_id="<q@example.com>", files=[("a.zip", "application/zip", bytes(120_000))])
    )
    first = await draft(to="lee@example.org", forward=await id_of("Quote"), body="A long note")
    proposal = await propose(draft=await draft(replaces=first, body="Short"))

    send_email.act(proposal)

    [sent] = smtp.received
    assert text(sent).startswith("Short\n")
    assert text(sent).count("Price: 42") == 1
    assert (sent["References"], sent["X-Staffroom-Draft"]) == ("<q@example.com>", None)
    assert [len(part.get_content()) for part in sent.iter_attachments()] == [120_000]
    assert account.held("Drafts") == []


@pytest.mark.parametrize("ids", [("<1@example.com>", "<2@example.com>"), ("none", "none")])
@pytest.mark.parametrize(("kind", "other_kind"), [("forward", "reply_to"), ("reply_to", "forward")])
async def test_a_revision_cannot_change_what_a_draft_answers_or_forwards(maildir, kind, other_kind, ids):
    maildir.put(mail("One", message_id=ids[0]), mail("Two", message_id=ids[1]))
    one, two = await id_of("One"), await id_of("Two")
    saved = await draft(replaces=await draft(body="Note"), **{kind: one})
    for change in ({kind: two}, {other_kind: one}):
        with pytest.raises(BadInput, match="different reply or forward"):
            await draft(replaces=saved, **change)
    await draft(replaces=saved, body="Shorter", **{kind: one})
    assert len(maildir.held("Drafts")) == 1


async def test_a_draft_that_went_since_the_proposal_is_not_sent(account, smtp):
    proposal = await propose(draft=await draft(**NOTE))
    account.clear("Drafts")
    with pytest.raises(BadInput, match="no mail with id"):
        send_email.act(proposal)
    assert smtp.received == []


@pytest.mark.parametrize(
    "hostile",
    ["Hi\r\nBcc: x@example.net", "Hi\u2028Bcc: x@example.net", "=?utf-8?q?Hi=0D=0ABcc=3A_x?=", "长" * 90 + "\nBcc: x"],
)
async def test_a_line_break_in_a_subject_or_name_adds_no_header(smtp, hostile):
    proposal = await propose(to=f'"{hostile}" <dana@example.com>', subject=hostile, body="Text")
    send_email.act(proposal)
    assert b"\nBcc" not in smtp.envelopes[0].content
    assert smtp.envelopes[0].rcpt_tos == ["dana@example.com"]
    assert smtp.received[0]["Subject"] == proposal.args["subject"] == " ".join(hostile.split())


@pytest.mark.parametrize("to", ["dana@example.com\nBcc: x@example.net", "Dana dana@example.com", "dana@", "", None])
async def test_a_missing_or_malformed_recipient_is_refused(smtp, to):
    with pytest.raises(BadInput, match=r"not a mail address|no recipient"):
        await send_email.run(NOTE | {"to": to})


async def test_an_address_in_another_script_is_sent_as_it_is(smtp):
    send_email.act(await propose(**NOTE | {"to": "伟@例子.example"}))
    assert smtp.envelopes[0].rcpt_tos == ["伟@例子.example"]


async def test_without_smtp_nothing_is_proposed():
    assert not can_send()
    with pytest.raises(ServiceError, match="STAFFROOM_SMTP_URL"):
        await send_email.run(NOTE)


async def test_refused_recipients_are_named(maildir, smtp):
    smtp.refuse = {"gone@example.com"}
    with pytest.raises(PartlyDone) as partly:
        send_email.act(await propose(**NOTE, cc="gone@example.com"))
    assert str(partly.value) == "Sent “Moved” to Dana Wu, but the server refused gone@example.com (No such user)."
    with pytest.raises(ServiceError, match="Nothing was sent"):
        send_email.act(await propose(**NOTE | {"to": "gone@example.com"}))
    assert len(smtp.received) == len(maildir.held("Sent")) == 1


@pytest.mark.parametrize(("fault", "error"), [("reject_data", ServiceError), ("drop_after_data", OutcomeUnknown)])
async def test_a_send_that_is_not_confirmed_keeps_the_draft_and_files_no_copy(maildir, smtp, fault, error):
    smtp.fault = fault
    with pytest.raises(error):
        send_email.act(await propose(draft=await draft(**NOTE)))
    assert (len(maildir.held("Drafts")), maildir.held("Sent")) == (1, [])


async def test_a_failed_quit_after_acceptance_is_still_sent(maildir, smtp):
    smtp.fault = "drop_on_quit"
    assert send_email.act(await propose(**NOTE)).startswith("Sent")
    assert len(smtp.received) == len(maildir.held("Sent")) == 1


def test_an_invitation_that_misses_a_guest_names_them(maildir, smtp):
    smtp.refuse = {"gone@example.com"}
    refused = send_calendar([DANA, "gone@example.com"], "Review", "Friday", b"BEGIN:VCALENDAR", "REQUEST")
    assert (refused, len(smtp.received)) == ({"gone@example.com": "No such user"}, 1)


def test_an_invitation_is_a_calendar_alternative_that_names_its_method(maildir, smtp):
    ics = "BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\nX-NAME:评审\r\nEND:VCALENDAR\r\n".encode()
    send_calendar([DANA], "评审\nBcc: x@example.net", "Friday", ics, "REQUEST")
    [sent] = smtp.received
    words, calendar = sent.iter_parts()
    assert (sent.get_content_type(), sent["Bcc"], text(words)) == ("multipart/alternative", None, "Friday")
    assert (calendar.get_content_type(), calendar.get_param("method")) == ("text/calendar", "REQUEST")
    assert calendar.get_payload(decode=True) == ics
    assert len(maildir.held("Sent")) == 1
