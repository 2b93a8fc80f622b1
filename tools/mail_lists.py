"""Leaving a mailing list."""

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.markdown import block, plain
from staffroom.services.mail import account, address, senders, unsubscribing
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.unsubscribing import ListRequest
from staffroom.toolkit import Proposal, Result, tool


def _leave(proposal: Proposal) -> str:
    if link := proposal.sealed.get("link"):
        unsubscribing.post(link)
    else:
        own = address.parse(proposal.sealed.get("from") or str(account.sender(account.first())))
        through = senders.approved(own, proposal.sealed.get("account", ""))
        unsubscribing.send(ListRequest(**proposal.sealed["mail"]), own, through)
    sender = plain(proposal.sealed["sender"])
    return say(f"Asked {sender} to stop sending.", f"已向 {sender} 发出退订请求。")


@tool(act=_leave, tells_of_others=False, worth_telling=False)
def unsubscribe(id: str) -> Result:
    """Propose to leave the list that sent this mail. One mail of each list is enough."""
    with Mailboxes() as boxes:
        entry, mail = boxes.read(id)
        # A list knows its readers by the address that it writes to.
        through, own = senders.for_mail(mail, boxes.accounts_with(id), is_own=False)
    ways, sender = unsubscribing.offered(mail), entry.sender[:100]
    sealed: dict[str, object] = {"sender": sender}
    if ways.one_click:
        sealed["link"] = target = ways.one_click
        how = say("One request goes to this address:", "将向以下地址发送一次请求：") + f"\n\n{block(target)}"
    elif ways.by_mail and (account.can_send(through) or not ways.page):
        account.sender(through)
        target, subject, body = ways.by_mail
        sealed |= {"mail": ways.by_mail._asdict(), "from": str(own), "account": through.name}
        letter = block(f"From: {own}\nTo: {target}\nSubject: {subject}\n\n{body}")
        how = say("This mail is sent:", "将发送以下邮件：") + f"\n\n{letter}"
    elif ways.page:
        told = say(f"{plain(sender)} can be left only on its own page:", f"{plain(sender)} 只能在其网页上退订：")
        return Result(
            {"status": "the user must open this page", "page": ways.page}, shown=f"{told}\n\n{block(ways.page)}"
        )
    else:
        raise BadInput("That mail offers no safe way to unsubscribe. It can be moved to junk instead.")
    heading = say(f"Unsubscribe from {plain(sender)}", f"退订 {plain(sender)}")
    args, card = {"id": entry.id}, f"**{heading}**\n\n{how}\n\n" + say("This cannot be undone.", "此操作无法撤销。")
    return Result(args | {"address": target}, proposal=Proposal(args, card, sealed, version=target))
