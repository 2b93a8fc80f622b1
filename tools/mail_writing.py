"""Drafting and sending mail."""

from typing import Annotated, Any

from pydantic import Field

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.markdown import block, plain
from staffroom.services.mail import account, address, compose, outbox, smtp
from staffroom.services.mail.compose import Request
from staffroom.services.mail.letter import Letter
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.toolkit import Proposal, Result, tool

People = list[str] | str | None
To = Annotated[People, Field(description="names or addresses, never a guessed address; a reply needs none")]
Body = Annotated[str | None, Field(description="plain text, with greeting and signature")]
ReplyTo = Annotated[str | None, Field(description="id of the mail to answer")]
Forward = Annotated[str | None, Field(description="id of the mail to forward, with its text and attachments")]
Files = Annotated[list[str] | None, Field(description="files from mail, as MAIL_ID/NAME")]


@tool(ends_step=True)
def draft_email(
    to: To = None,
    subject: str | None = None,
    body: Body = None,
    cc: People = None,
    bcc: People = None,
    reply_to: ReplyTo = None,
    reply_all: bool = False,
    forward: Forward = None,
    attachments: Files = None,
    replaces: Annotated[str | None, Field(description="id of the draft to revise; what is left out is kept")] = None,
) -> Result:
    """Save a draft in the user's Drafts folder. Nothing is sent. Leave out `to` if the recipient is not known."""
    people = _listed(to or None), _listed(cc), _listed(bcc)
    request = Request(*people, subject or None, body, reply_to, reply_all, forward, True, attachments, replaces)
    with open_mailbox() as box:
        letter, caution = compose.compose(box, request)
        _require_content(letter)
        draft_id = outbox.save_draft(box, letter, replaces)
    return Result(
        {"id": draft_id, "status": "saved as a draft, not sent"} | _fields(letter),
        shown=_describe(say("Draft saved, not sent", "草稿已保存，尚未发送"), letter),
        refs={draft_id: f"draft to {', '.join(map(str, letter.to)) or 'nobody yet'}: {letter.subject[:80]}"},
        caution=caution,
    )


def _send(proposal: Proposal) -> str:
    args, sealed = proposal.args, proposal.sealed
    to, cc, bcc = ([address.parse(entry) for entry in args.get(name, [])] for name in ("to", "cc", "bcc"))
    with open_mailbox() as box:
        files = compose.attachments(box, args.get("attachments", []))
    letter = Letter(address.parse(sealed["from"]), to, args["subject"], args["body"], cc, bcc, sealed["thread"], files)
    sent = outbox.send(letter, sealed["message_id"], args.get("draft"))
    reached = plain(", ".join(str(person) for person in letter.everyone if person.address not in sent.refused))
    subject = plain(letter.subject)
    shortfalls = {
        say("The server refused: ", "服务器拒收："): smtp.reasons(sent.refused),
        say("No copy is in Sent: ", "未能存入已发送："): sent.copy_problem,
        say("The draft was not removed: ", "草稿未能删除："): sent.draft_problem,
    }
    receipt = say(f"Sent “{subject}” to {reached}.", f"已将“{subject}”发送给 {reached}。")
    return " ".join([receipt, *(label + plain(reason) for label, reason in shortfalls.items() if reason)])


@tool(act=_send)
def send_email(
    to: To = None,
    subject: str | None = None,
    body: Body = None,
    cc: People = None,
    bcc: People = None,
    reply_to: ReplyTo = None,
    reply_all: bool = False,
    forward: Forward = None,
    quote: Annotated[bool, Field(description="false: add no forwarded text to body")] = True,
    attachments: Files = None,
    draft: Annotated[str | None, Field(description="id of a saved draft to send; it fills what is left out")] = None,
) -> Result:
    """Propose to send a mail. It goes out only once the user approves."""
    _, sender = account.sending()
    people = _listed(to), _listed(cc), _listed(bcc)
    with open_mailbox() as box:
        letter, caution = compose.compose(
            box, Request(*people, subject, body, reply_to, reply_all, forward, quote, attachments, draft)
        )
    if not letter.everyone:
        raise BadInput("The mail has no recipient. Give `to`, or ask the user who should get it.")
    _require_content(letter)
    origins = {name: value for name, value in (("reply_to", reply_to), ("forward", forward), ("draft", draft)) if value}
    # An empty field is spelled out where the draft or the original would otherwise fill it again.
    args = _fields(letter, keep_empty=bool(forward or draft)) | origins
    if forward or draft:
        args["quote"] = False
    sealed = {"from": str(sender), "message_id": letter.new_message_id(), "thread": list(letter.thread)}
    description = _describe(say("Send this mail", "发送这封邮件"), letter)
    if draft:
        description += say("\n\nThe saved draft is then removed.", "\n\n发送后将删除已保存的草稿。")
    return Result(
        {"status": "proposed, not sent"} | args, proposal=Proposal(args, description, sealed), caution=caution
    )


def _listed(people: People) -> list[str] | None:
    return [people] if isinstance(people, str) else people


def _require_content(letter: Letter) -> None:
    if not (letter.body or letter.attachments or letter.subject):
        raise BadInput("The mail is empty. Give a subject and a body.")


def _fields(letter: Letter, keep_empty: bool = False) -> dict[str, Any]:
    optional = {
        "cc": list(map(str, letter.cc)),
        "bcc": list(map(str, letter.bcc)),
        "attachments": [*letter.attachments],
    }
    fields = {"to": list(map(str, letter.to)), "subject": letter.subject, "body": letter.body}
    return fields | {name: value for name, value in optional.items() if value or keep_empty}


def _describe(heading: str, letter: Letter) -> str:
    files = (f"{each.name} ({max(1, round(len(each.data) / 1000))} kB)" for each in letter.attachments.values())
    rows = {
        say("From: ", "发件人："): str(letter.sender or ""),
        say("To: ", "收件人："): ", ".join(map(str, letter.to)) or say("(nobody)", "（未填写）"),
        say("Cc: ", "抄送："): ", ".join(map(str, letter.cc)),
        say("Bcc: ", "密送："): ", ".join(map(str, letter.bcc)),
        say("Subject: ", "主题："): letter.subject or say("(none)", "（无）"),
        say("Attachments: ", "附件："): ", ".join(files),
    }
    lines = "\n".join(f"- {label}{plain(value)}" for label, value in rows.items() if value)
    return f"**{heading}**\n\n{lines}\n\n{block(letter.body)}"
