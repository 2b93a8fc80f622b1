"""Makes a proposal of a planned change, and carries it out. A plan serves twice: to be shown, and once approved."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from staffroom.desk import at, desk, say
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, StaffroomError
from staffroom.markdown import plain
from staffroom.services.calendar import availability, notices
from staffroom.services.calendar.agenda import Agenda, Calendars
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.saving import Shown, carry_out
from staffroom.services.calendar.stored import other_copies
from staffroom.services.calendar.times import overlap
from staffroom.toolkit import Proposal, Result
from tools import calendar_cards as cards
from tools import calendar_guests as guests
from tools import calendar_wording as words
from tools.calendar_arguments import Args, extras, texts
from tools.calendar_notices import remainder

Plan = Callable[[Calendars, Args, Args], Change]
"""Takes the proposal's arguments, and what is sealed for one event."""


def propose(
    calendars: Calendars,
    plan: Plan,
    verb: str,
    args: dict[str, Any],
    parts: Sequence[Args] = ({},),
    *,
    doubts: Sequence[str] = (),
    fixed_time: bool = True,
    with_notes: bool = True,
) -> Result:
    """There is one part for each event. The model must read `doubts`; a clash at a fixed time is only for the user."""
    silence = say("Nobody is mailed.", "不会发送任何邮件。")
    changes = _planned(calendars, plan, args, parts)
    if not notices.can_send(letters := [each for change in changes for each in change.all_letters]):
        if any(change.mailed_by_server for change in changes):
            alone = say(
                " Without a note or another time, the server's own mail may do.",
                "不带附言或改期建议时，可由日历服务器通知。",
            )
            raise BadInput(notices.needs_smtp(letters) + (alone if changes[0].note or changes[0].suggested else ""))
        args["notify"] = False
        changes, silence = _planned(calendars, plan, args, parts), f"{silence} {notices.needs_smtp(letters)}"
    elif not changes[0].ours:
        silence += say(" Someone else organises it, so only your copy changes.", "该日程由他人组织，仅修改你的副本。")
    for change in changes:
        change.check()
    earlier = availability.earlier_updates(args) if "id" in args else []
    joining = [entry for each in earlier for entry in each.get("invite", []) if args["notify"] and changes[0].ours]
    joining = [entry for entry in joining if entry not in changes[0].mailed]
    follows = [
        name
        for each in earlier
        for name in [*texts(each), *extras(each).fields, *(["time"] if "start" in each else [])]
    ]
    sealed = [
        {**part, "version": change.version, "mailed": change.mailed + joining}
        | {"substance": change.parts[-1].stored.as_read, "follows": follows, "route": change.route}
        for part, change in zip(parts, changes, strict=True)
    ]
    for change in changes:
        places = [calendars.sources[each.calendar] for each in other_copies(calendars, change.parts[-1].stored)]
        change.read_only_copies = [place.name for place in places if not place.writable]
    found = [change.clashes(calendars) for change in changes]
    # An answer to an invitation asks nobody else for their time.
    absent, unsure = ("", "") if "response" in args else guests.doubts(calendars, changes[0], args.get("invite", []))
    cautions = [*doubts, absent, _clashes(changes, found, args.get("id", "")), *cards.cautions(changes)]
    if earlier and only_removes_guests(args):
        cautions.append(
            say("This is done first, so they are not told of the other changes.", "此项先执行，他们不会得知其他更改。")
        )
    if args.get("invite") and changes[0].also_told(invites=True):
        # An edit is shown again only if it brings a new caution.
        cautions.append(say("New guests also get the extra text shown.", "新参与者也会收到上面列出的其他内容。"))
    if args.get("invite") and changes[0].has_attachments:
        cautions.append(say("New guests also get the event's attachments.", "新参与者也会收到该日程的附件。"))
    description = "\n\n".join(
        cards.description(verb, change, args, silence, joining, with_notes=with_notes) for change in changes
    )
    data: dict[str, Any] = {"event": words.event_data(changes[0].event)}
    data["mails"] = [entry for change in changes for entry in change.mailed] or silence
    data |= {"more_events": [words.event_data(change.event) for change in changes[1:]]} if changes[1:] else {}
    context = {"zone": desk().zone.key, "language": desk().language, "more": sealed[1:]}
    return Result(
        data,
        refs=words.refs([change.event for change in changes]),
        proposal=Proposal(
            args, description, sealed[0] | context, " ".join(change.version for change in changes).strip()
        ),
        caution=" ".join(filter(None, cautions)),
        final=fixed_time and not any(doubts),
        notice=" ".join(filter(None, [next(filter(None, map(words.notice, found)), ""), unsure])),
    )


def only_removes_guests(args: Args) -> bool:
    return "uninvite" in args and args.keys() <= {"id", "uninvite", "series", "notify", "message"}


def _planned(calendars: Calendars, plan: Plan, args: Args, parts: Sequence[Args]) -> list[Change]:
    try:
        return [plan(calendars, args, part) for part in parts]
    except OverflowError:
        raise BadInput(
            say("The event's times reach outside the years 1 to 9999.", "该日程的时间超出了公元 1 至 9999 年。")
        ) from None


def _clashes(changes: list[Change], found: list[Agenda], id: str) -> str:
    wanted = [event.span for change in changes for event in change.coming if event.busy]
    proposed = [each for each in availability.proposed(id) if any(overlap(each[1], span) for span in wanted)]
    events = {event.id: event for agenda in found for event in agenda.events if not availability.is_leaving(event)}
    return cards.clashes(list(events.values()), proposed)


def acting(plan: Plan, done: tuple[str, str]) -> Callable[[Proposal], str]:
    def act(proposal: Proposal) -> str:
        sealed = proposal.sealed
        # The receipt is worded as the card was, whatever the user's preferences have become since.
        with at(replace(desk(), language=sealed["language"], preferences={"timezone": sealed["zone"]})):
            return _carry_out(plan, say(*done), proposal.args, [sealed, *sealed.get("more", [])])

    return act


def _carry_out(plan: Plan, verb: str, args: Args, parts: list[Args]) -> str:
    receipts: list[str] = []
    waiting: list[str] = []
    reasons: list[str] = []
    unsaved = ""
    for part in parts:
        more = {name: part[name] for name in ("substance", "follows", "route") if name in part}
        shown = Shown(part["version"], part["mailed"], **more)
        try:
            change, delivery = carry_out(partial(_plan_part, plan, args, part), shown)
        except StaffroomError as error:
            if not receipts:
                raise
            if isinstance(error, OutcomeUnknown):
                raise OutcomeUnknown(" ".join([*receipts, str(error)])) from None
            left = len(parts) - len(receipts)
            unsaved = say(f"{left} more not saved: ", f"另有 {left} 项未保存：") + plain(str(error))
            break
        receipts.append(cards.receipt(verb, change, args, delivery))
        waiting += delivery.waiting
        reasons += delivery.reasons
    if reasons or unsaved:
        raise PartlyDone(cards.sentences([*receipts, cards.cause(reasons), unsaved]), remainder(waiting))
    return cards.sentences(receipts)


def _plan_part(plan: Plan, args: Args, part: Args, calendars: Calendars) -> Change:
    return plan(calendars, args, part)
