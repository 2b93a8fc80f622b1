"""Drafting and sending mail."""

from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput, PartlyDone
from staffroom.markdown import block, plain
from staffroom.services.mail import account, address, attached, compose, outbox, senders
from staffroom.services.mail.address import Person
from staffroom.services.mail.compose import Request
from staffroom.services.mail.letter import Letter
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.mistakes import mistake
from staffroom.toolkit import Proposal, Result, tool

People = list[str] | str | None
To = Annotated[People, Field(description="names or addresses, never a guessed address; a reply needs none")]
Body = Annotated[
    str | None,
    Field(description="plain text, with greeting and signature. {{last answer}} or {{writer}} inserts that text"),
]
ReplyTo = Annotated[str | None, Field(description="id of the mail to answer")]
Forward = Annotated[str | None, Field(description="id of the mail to forward, with its text and attachments")]
Files = Annotated[list[str] | None, Field(description="file names, or MAIL_ID/NAME from mail")]
SendAs = Annotated[str | None, Field(description="only if the user names an account or address to send from")]
Clearable = Literal["to", "cc", "bcc", "subject", "body", "attachments"]
Clear = Annotated[list[Clearable] | None, Field(description="fields of the draft or forward to empty")]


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
    clear: Clear = None,
    send_as: SendAs = None,
) -> Result:
    """Save a draft in the user's Drafts folder. Nothing is sent. Leave out `to` if the recipient is not known."""
    people = _listed(to or None), _listed(cc), _listed(bcc)
    request = Request(
        *people, subject or None, body, reply_to, reply_all, forward, True, attachments, replaces, send_as
    )
    with Mailboxes() as boxes:
        letter, caution = compose.compose(boxes, _cleared(request, clear))
        _require_content(letter)
        draft_id = outbox.save_draft(boxes, letter, replaces)
    return Result(
        {"id": draft_id, "status": "saved as a draft, not sent"} | _fields(letter),
        shown=_describe(say("Draft saved, not sent", "草稿已保存，尚未发送"), letter),
        refs={draft_id: f"draft to {', '.join(map(str, letter.to)) or 'nobody yet'}: {letter.subject[:80]}"},
        caution=caution,
        notice=plain(f"{caution} {boxes.trouble}".strip()),
    )


def _send(proposal: Proposal) -> str:
    args, sealed = proposal.args, proposal.sealed
    to, cc, bcc = ([address.parse(entry) for entry in args.get(name, [])] for name in ("to", "cc", "bcc"))
    sender = address.parse(sealed["from"])
    through = senders.approved(sender, sealed.get("account", ""))
    with Mailboxes() as boxes:
        files = attached.as_shown(boxes, args.get("attachments", []), sealed.get("files", {}))
    letter = Letter(sender, to, args["subject"], args["body"], cc, bcc, sealed["thread"], files)
    letter = replace(letter, quotation=sealed.get("quotation", ""), answers=sealed.get("answers", ""), through=through)
    sent = outbox.send(letter, sealed["message_id"], args.get("draft"))
    reached = _few([person for person in letter.everyone if person.address not in sent.refused])
    subject = _short(letter.subject, 40) or say("(no subject)", "（无主题）")
    receipt = say(f"Sent “{subject}” to {reached}", f"已将“{subject}”发送给 {reached}")
    shortfalls = [
        say("the server refused ", "服务器拒收 ") + _refusals(sent.refused) if sent.refused else "",
        say("no copy is in Sent", "未能存入已发送") if sent.copy_problem else "",
        say("the draft is still in Drafts", "草稿未能删除") if sent.draft_problem else "",
        say("the original is not marked as answered", "未能将原邮件标为已回复") if sent.mark_problem else "",
    ]
    if missed := say(" and ", "，且").join(filter(None, shortfalls)):
        raise PartlyDone(say(f"{receipt}, but {missed}.", f"{receipt}，但{missed}。"))
    return receipt + say(".", "。")


def _few(people: list[Person]) -> str:
    names = [_short(person.name.replace(",", ""), 40) or plain(person.address) for person in people]
    if len(names) <= 3:
        return say(", ", "、").join(names)
    return say(f"{names[0]}, {names[1]} and {len(names) - 2} others", f"{names[0]}、{names[1]} 等 {len(names)} 人")


def _refusals(refused: dict[str, str]) -> str:
    """Every address is named, since the user must reach those people some other way."""
    reasons = set(refused.values())
    return plain(", ".join(refused)) + (f" ({_short(reasons.pop(), 60)})" if len(reasons) == 1 else "")


def _short(text: str, length: int) -> str:
    return plain(text if len(text) <= length else text[: length - 1] + "…")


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
    quote: Annotated[bool, Field(description="false: add no quoted or forwarded text")] = True,
    attachments: Files = None,
    draft: Annotated[str | None, Field(description="id of a saved draft to send; it fills what is left out")] = None,
    clear: Clear = None,
    send_as: SendAs = None,
) -> Result:
    """Propose to send a mail. It goes out only once the user approves."""
    account.sender(account.first())
    if not send_as and "send_as" in (desk().before_edit or {}):
        raise BadInput(say("Fill in “From”.", "请填写“发件人”。"))
    people = _listed(to), _listed(cc), _listed(bcc)
    request = Request(*people, subject, body, reply_to, reply_all, forward, quote, attachments, draft, send_as)
    with Mailboxes() as boxes:
        letter, caution = compose.compose(boxes, _cleared(request, clear))
    account.sender(letter.through)
    if not letter.everyone:
        raise mistake(
            say("The mail has no recipient.", "这封邮件没有收件人。"),
            model="Give `to`, or ask the user who should get it.",
            user=say("Fill in “To”.", "请填写“收件人”。"),
        )
    _require_content(letter)
    outbox.check_size(letter)
    origins = {name: value for name, value in (("reply_to", reply_to), ("forward", forward), ("draft", draft)) if value}
    # An empty field is spelled out where the draft or the original would otherwise fill it again.
    args = _fields(letter, keep_empty=bool(forward or draft)) | origins
    if forward or draft or reply_to:
        # A forward's text is in the body by now. A reply's quotation stays apart from it.
        args["quote"] = bool(letter.quotation)
    sealed = {"from": str(letter.sender), "message_id": letter.new_message_id(), "thread": list(letter.thread)}
    versions = attached.versions(letter.attachments)
    sealed |= {"quotation": letter.quotation, "answers": letter.answers, "account": letter.through.name}
    description = _describe(say("Send this mail", "发送这封邮件"), letter)
    if draft:
        description += say("\n\nThe saved draft is then removed.", "\n\n发送后将删除已保存的草稿。")
    subject = plain(letter.subject) or say("(no subject)", "（无主题）")
    names = plain(", ".join(one.name or one.address for one in letter.everyone[:3]))
    names += f" +{len(letter.everyone) - 3}" * (len(letter.everyone) > 3)
    label = say(f"Send “{subject}” to {names}", f"将“{subject}”发送给 {names}")
    # Where From is no field, an edit must not be what changes it.
    version = " ".join([*versions.values(), "" if "send_as" in args else str(letter.sender)]).strip()
    proposal = Proposal(args, description, sealed | {"files": versions}, version, label)
    return Result(
        {"status": "proposed, not sent"} | args, proposal=proposal, caution=caution, notice=plain(boxes.trouble)
    )


def _listed(people: People) -> list[str] | None:
    return [people] if isinstance(people, str) else people


def _cleared(request: Request, clear: list[Clearable] | None) -> Request:
    """A field that was on the user's card and has not come back is one that they emptied. A new value wins."""
    shown = desk().before_edit or {}
    emptied: dict[str, Any] = {
        name: "" if name in ("subject", "body") else []
        for name in get_args(Clearable)
        if (name in (clear or ()) or name in shown) and getattr(request, name) is None
    }
    return replace(request, **emptied)


def _require_content(letter: Letter) -> None:
    if not (letter.body or letter.attachments or letter.subject):
        raise mistake(
            say("The mail is empty.", "这封邮件是空的。"),
            model="Give a subject and a body.",
            user=say("Fill in “Subject” or “Body”.", "请填写“主题”或“正文”。"),
        )


def _fields(letter: Letter, keep_empty: bool = False) -> dict[str, Any]:
    optional = {
        "cc": list(map(str, letter.cc)),
        "bcc": list(map(str, letter.bcc)),
        "attachments": [*letter.attachments],
    }
    fields = {"to": list(map(str, letter.to)), "subject": letter.subject, "body": letter.body}
    if letter.sender and senders.has_choice():
        fields["send_as"] = letter.sender.address
    return fields | {name: value for name, value in optional.items() if value or keep_empty}


def _describe(heading: str, letter: Letter) -> str:
    files = (f"{each.name} ({max(1, round(len(each.data) / 1000))} kB)" for each in letter.attachments.values())
    left_out = [*map(str, letter.left_out[:20]), *[f"+{len(letter.left_out) - 20}"] * (len(letter.left_out) > 20)]
    rows = {
        say("Account: ", "账户："): letter.through.name * (len(account.with_mail()) > 1),
        say("From: ", "发件人："): str(letter.sender or ""),
        say("To: ", "收件人："): ", ".join(map(str, letter.to)) or say("(nobody)", "（未填写）"),
        say("Cc: ", "抄送："): ", ".join(map(str, letter.cc)),
        say("Bcc: ", "密送："): ", ".join(map(str, letter.bcc)),
        say("Left out, but got the original: ", "原邮件的其他收件人和抄送人（不会收到）："): ", ".join(left_out),
        say("Subject: ", "主题："): letter.subject or say("(none)", "（无）"),
        say("Attachments: ", "附件："): ", ".join(files),
    }
    lines = "\n".join(f"- {label}{plain(value)}" for label, value in rows.items() if value)
    return f"**{heading}**\n\n{lines}\n\n{block(letter.text)}"
