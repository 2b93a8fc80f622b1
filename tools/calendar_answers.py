"""Proposes an answer to an invitation, or to another time that a guest proposes."""

from typing import Any

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services.calendar import answers, correspondence, counters
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.answers import Answer
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.people import address_in, known_as, own_address
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.series import Series
from staffroom.services.calendar.stored import Stored, find
from staffroom.services.calendar.times import is_day, local
from staffroom.toolkit import Result
from tools import calendar_arguments as given
from tools.calendar_arguments import Args
from tools.calendar_proposals import propose

MOST_IN_A_MAIL = 20
_VERBS = {"accept": ("Accept", "接受"), "decline": ("Decline", "拒绝"), "tentative": ("Tentatively accept", "暂定")}


def plan(calendars: Calendars, args: Args, sealed: Args) -> Change:
    instead = given.span_of(sealed) if "start" in sealed else None
    answer = Answer(args["response"], args["notify"], args.get("message", ""), instead)
    if "id" in args:
        return answers.reply(find(calendars, args["id"]), "series" in args, answer)
    if "counter" in sealed:
        return counters.decide(calendars, sealed["counter"].encode("latin-1"), sealed["sender"], answer)
    invitation = sealed["invitation"].encode("latin-1")
    return answers.respond(calendars, invitation, sealed.get("alias", ""), sealed.get("invited", ""), answer)


def proposal(args: dict[str, Any], mail_id: str, id: str, series: bool, new_start: str) -> Result:
    """To answer the event with this `id`, or else what the mail holds."""
    from staffroom.services import mail

    calendars, verb = Calendars(), say(*_VERBS[args["response"]])
    doubts: list[str] = []
    if id:
        stored, schedule, occurrence = find(calendars, id)
        args |= given.filled(id=id, series=series and schedule.repeats)
        parts, old = [dict[str, str]()], stored.event(schedule, occurrence).moments
    elif not mail_id.strip():
        raise BadInput("Give the mail_id of an invitation, or the id of an event.")
    else:
        args = {"mail_id": mail_id, **args}
        attached = mail.invitations(mail_id)
        if proposed := counters.with_method(attached, "COUNTER"):
            return _decide(calendars, proposed[0], args, new_start)
        offered, faults = answers.offers(attached)
        chosen = _chosen(offered, args.get("only", ""), faults)
        parts, doubts = _invitations(calendars, chosen, mail_id, args.get("answer_as", ""))
        doubts = [*map(plain, faults), *doubts]
        if new_start and chosen[1:]:
            raise BadInput("That mail holds several events. Say with `only` which one the new time is for.")
        first = Stored.new(calendars.sources["local"], chosen[0].alone()).schedule()
        start, end = (each if is_day(each) else local(each, desk().zone) for each in (first.start, first.end))
        old = start, end
    if new_start:
        parts[0] |= given.normal_times(new_start, "", old, desk().zone)
        args["new_start"] = parts[0]["start"]
    return propose(calendars, plan, verb, args, parts, doubts=list(dict.fromkeys(doubts)))


def _decide(calendars: Calendars, counter: Series, args: dict[str, Any], new_start: str) -> Result:
    if new_start:
        raise BadInput(
            say(
                "That mail proposes a time for your own meeting. For a third time, move the event itself.",
                "该邮件是对你的会议建议改期。如要改到其他时间，请直接修改日程。",
            )
        )
    part = {"counter": _carried(counter), "sender": correspondence.sender_of(args["mail_id"])}
    accepted = args["response"] == "accept"
    verb = say("Take the proposed time", "同意改期") if accepted else say("Keep the time", "不同意改期")
    return propose(calendars, plan, verb, args, [part])


def _carried(series: Series) -> str:
    """An earlier action may archive the mail, so its event goes with the proposal, a character for each byte."""
    return series.alone().render().decode("latin-1")


def _invitations(
    calendars: Calendars, chosen: list[Series], mail_id: str, answer_as: str
) -> tuple[list[dict[str, str]], list[str]]:
    """What is sealed for each event, and any doubt about who is invited."""
    from staffroom.services import mail

    reached = [each for each in mail.addressed_to(mail_id) if not answer_as or each == address_in(answer_as)]
    account = {each for source in calendars.sources.values() for each in known_as(source)}
    parts, doubts = [], []
    for series in chosen:
        aliases = answers.invited_as(series, reached, account)
        if answer_as and aliases == []:
            raise BadInput(say(f"That mail does not invite {answer_as}.", f"该邮件没有邀请 {answer_as}。"))
        invited, alias = answers.own_invited(series, reached), aliases[0] if aliases and not aliases[1:] else ""
        if aliases is not None and not answer_as:
            doubts.append(_doubt_about_address(aliases, invited or own_address(calendars.for_new_events())))
        parts.append({"invitation": _carried(series), "alias": alias, "invited": invited})
    return parts, doubts


def _chosen(offered: list[Series], only: str, faults: list[str]) -> list[Series]:
    if not offered:
        raise BadInput(" ".join(faults) or say("That mail holds no event.", "该邮件中没有日程。"))
    search = Search.of(guest=only)
    chosen = [each for each in offered if each.title == only] or [
        each for each in offered if search.names_in(each.title)
    ]
    if not 0 < len(chosen) <= MOST_IN_A_MAIL:
        titles = "; ".join(each.title[:80] for each in offered[:MOST_IN_A_MAIL])
        raise BadInput(
            say(
                f"Name between 1 and {MOST_IN_A_MAIL} of the mail's {len(offered)} events: {titles}.",
                f"请从邮件的 {len(offered)} 个日程中指定 1 至 {MOST_IN_A_MAIL} 个：{titles}。",
            )
        )
    return chosen


def _doubt_about_address(aliases: list[str], address: str) -> str:
    own, names = plain(address), plain(", ".join(aliases))
    if len(aliases) == 1:
        return say(
            f"The invitation is for {names}, not {own}, so the answer is given as {names}.",
            f"该邀请是发给 {names} 而非 {own} 的，因此将以 {names} 的名义答复。",
        )
    return say(
        f"{own} is not on the guest list, so it joins as a new guest, and no invited address is answered for.",
        f"{own} 不在受邀名单中，将作为新参与者加入，受邀的地址仍未答复。",
    ) + (names and say(f" If one of {names} is yours, say which.", f"如果 {names} 中有你的地址，请指明。"))
