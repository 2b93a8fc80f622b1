"""Sends the mail about a calendar change that could not go when the change was made."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from staffroom.desk import Desk, at, desk, say
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError
from staffroom.markdown import block, plain
from staffroom.services.calendar import notices
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.saving import one_at_a_time
from staffroom.toolkit import Proposal, Result, tool
from tools import calendar_cards as cards


def remainder(ids: Sequence[str]) -> tuple[str, dict[str, object]] | None:
    return (send_event_notices.name, {"ids": list(dict.fromkeys(ids))}) if ids else None


def _send(proposal: Proposal) -> str:
    named = proposal.sealed["to"]
    with at(Desk(language=proposal.sealed["language"], preferences=desk().preferences)), one_at_a_time:
        waiting = notices.waiting(Calendars())
        due = [each.to([to for to in each.letter.to if to in named.get(each.id, ())]) for each in waiting]
        if not (count := sum(len(each.letter.to) for each in due)):
            raise _none_waits()
        if proposal.args["discard"]:
            notices.discard(due)
            return say("Discarded the unsent notices. Nobody was mailed.", "已放弃未发送的通知，未发送任何邮件。")
        delivery = notices.send(due)
        receipt = cards.delivered(delivery)
        if count < sum(map(len, named.values())):
            receipt += say(" The others were out of date or had been sent.", "其余的已过时或已发送。")
        if not delivery.reasons:
            return receipt
        receipt = cards.sentences([receipt, cards.cause(delivery.reasons)])
        if delivery.sent:
            raise PartlyDone(receipt, remainder(delivery.waiting))
        raise OutcomeUnknown(receipt) if delivery.unsure else ServiceError(" ".join(dict.fromkeys(delivery.reasons)))


@tool(act=_send, tells_of_others=False)
def send_event_notices(
    ids: Annotated[list[str], Field(description="default all")] = [],  # noqa: B006
    discard: Annotated[bool, Field(description="drop them unsent")] = False,
) -> Result:
    """Propose to send the unsent notices of earlier calendar changes."""
    due = [each for each in notices.waiting(Calendars()) if each.id in ids or not any(ids)]
    if not due:
        raise _none_waits()
    if not discard and not notices.can_send(letters := [each.letter for each in due]):
        raise ServiceError(notices.needs_smtp(letters))
    heading = say("Discard unsent notices", "放弃未发送的通知") if discard else say("Send notices", "补发通知")
    parts = [f"**{heading}**"]
    for letter in (each.letter for each in due):
        parts += [say("To: ", "收件人：") + plain(", ".join(letter.to)), block("\n".join([letter.body, *letter.also]))]
    args = {"ids": [each.id for each in due], "discard": discard}
    sealed = {"to": {each.id: each.letter.to for each in due}, "language": desk().language}
    data = {"notices": [{"id": each.id, "subject": each.letter.subject, "to": each.letter.to} for each in due]}
    return Result(data, proposal=Proposal(args, "\n\n".join(parts), sealed, version=" ".join(each.id for each in due)))


def _none_waits() -> BadInput:
    return BadInput(
        say(
            "No such notice waits. It has been sent or discarded, or the event has changed or ended since.",
            "没有这样的待发通知。它已发送或放弃，或者日程此后已变更或结束。",
        )
    )
