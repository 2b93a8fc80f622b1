"""The tools that propose a change to the calendar."""

from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import plain
from staffroom.services.calendar import actions, answers, availability, times
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.invitations import Response
from staffroom.services.calendar.people import address_in, own_address
from staffroom.services.calendar.search import Search
from staffroom.services.calendar.series import Series
from staffroom.services.calendar.stored import find
from staffroom.services.dates import zone_named
from staffroom.toolkit import Result, tool
from tools import calendar_arguments as given
from tools.calendar_arguments import Args, Line, Notes, People
from tools.calendar_proposals import acting, propose

WholeSeries = Annotated[bool, Field(description="every occurrence, not only this one")]
Notify = Annotated[bool, Field(description="mail the attendees")]
Zone = Annotated[str, Field(description="IANA zone of the times, if not the user's")]
Picked = Annotated[bool, Field(description="you chose the time, not the user")]
MOST_IN_A_MAIL = 20


def _create(calendars: Calendars, args: Args, sealed: Args) -> Change:
    zone = zone_named(args["zone"]) if "zone" in args else desk().zone
    about = (args["attendees"], args["repeat"], args["calendar"], args["notify"])
    return actions.create(calendars, sealed["uid"], given.span_of(args), zone, given.texts(args), *about)


def _update(calendars: Calendars, args: Args, _: Args) -> Change:
    when = given.span_of(args) if "start" in args else None, zone_named(args["zone"]) if "zone" in args else None
    who = args.get("invite", []), args.get("uninvite", [])
    return actions.update(find(calendars, args["id"]), *when, given.texts(args), *who, args["series"], args["notify"])


def _delete(calendars: Calendars, args: Args, _: Args) -> Change:
    return actions.delete(find(calendars, args["id"]), args["series"], args["notify"])


def _respond(calendars: Calendars, args: Args, sealed: Args) -> Change:
    invitation = sealed["invitation"].encode("latin-1")
    return answers.respond(calendars, invitation, args["response"], sealed.get("alias", ""), args["notify"])


@tool(act=acting(_create, ("Booked", "已创建日程")), tells_of_others=False)
def create_event(
    title: Line,
    start: Annotated[str, Field(description="ISO 8601; a date alone for all day")],
    end: Annotated[str, Field(description="exclusive; an hour or a day later if left out")] = "",
    attendees: People = [],  # noqa: B006
    notify: Notify = True,
    location: Line = "",
    notes: Notes = "",
    repeat: Annotated[Line, Field(description="RRULE, like FREQ=WEEKLY;COUNT=10")] = "",
    free: Annotated[bool, Field(description="does not block the time")] = False,
    calendar: Line = "",
    zone: Zone = "",
    picked: Picked = False,
) -> Result:
    """Propose a new event. Clashes are checked."""
    if not title:
        raise given.no_title()
    calendars, place = Calendars(), zone_named(zone) if zone.strip() else desk().zone
    args: dict[str, Any] = {"title": title, **given.normal_times(start, end, None, place)}
    args |= {"zone": place.key} if place.key != desk().zone.key else {}
    args |= {"attendees": given.people(attendees), "notify": notify, "location": location, "notes": notes}
    args |= {"repeat": actions.standard_rule(repeat, times.read(args["start"]), place), "free": free}
    args["calendar"] = calendars.for_new_events(calendar).name
    doubts = [given.doubt_about_zone(start)] if repeat and not zone else []
    verb, parts = say("New event", "新建日程"), [{"uid": str(uuid4())}]
    return propose(calendars, _create, verb, args, parts, doubts=doubts, fixed_time=not picked)


@tool(act=acting(_update, ("Updated", "已更新日程")), tells_of_others=False)
def update_event(
    id: str,
    start: str = "",
    end: Annotated[str, Field(description="left out, the length is kept")] = "",
    title: Line | None = None,
    location: Line | None = None,
    notes: Annotated[Notes | None, Field(description="replaces them all")] = None,
    clear: list[Literal["location", "notes"]] = [],  # noqa: B006
    invite: People = [],  # noqa: B006
    uninvite: People = [],  # noqa: B006
    free: bool | None = None,
    series: WholeSeries = False,
    notify: Notify = True,
    zone: Zone = "",
    picked: Picked = False,
) -> Result:
    """Propose to move or change an event. Give only what changes. Clashes are checked."""
    if given.was_emptied("title", title):
        raise given.no_title()
    calendars, place = Calendars(), zone_named(zone) if zone.strip() else None
    stored, schedule, occurrence = find(calendars, id := id.strip())
    event, changed, doubt = stored.event(schedule, occurrence), dict[str, Any](), ""
    if start.strip() or end.strip():
        moves = [each for each in availability.earlier_updates(id, series) if each["id"] == id and "start" in each]
        old = given.span_of(moves[-1]) if moves else event.moments
        changed = {**given.normal_times(start, end, old, place or desk().zone), "zone": place and place.key}
    if notes:
        notes, doubt = given.whole_notes(notes, event.details["notes"])
    worded = {"location": location, "notes": notes}
    cleared = [name for name, text in worded.items() if not text and (name in clear or given.was_emptied(name, text))]
    changed |= {"title": title, **worded, "clear": cleared, "invite": given.people(invite)}
    changed["uninvite"] = [given.attendee(event, each) for each in uninvite]
    changed = {name: value for name, value in changed.items() if value} | ({} if free is None else {"free": free})
    if not changed:
        raise BadInput(
            say(
                "Nothing would change. Give a new time, title, place, notes or guests, or something to clear.",
                "没有任何更改。请提供新的时间、标题、地点、备注或参与者，或指明要清除的内容。",
            )
        )
    args = {"id": id, **changed, "series": series and event.repeats, "notify": notify}
    return propose(calendars, _update, say("Change", "修改日程"), args, doubts=[doubt], fixed_time=not picked)


@tool(act=acting(_delete, ("Cancelled", "已取消日程")), tells_of_others=False)
def delete_event(id: str, series: WholeSeries = False, notify: Notify = True) -> Result:
    """Propose to cancel an event. If someone else organises it, they are sent a refusal."""
    args = {"id": id.strip(), "series": series and "-" in id, "notify": notify}
    return propose(Calendars(), _delete, say("Cancel", "取消日程"), args, with_notes=False)


@tool(act=acting(_respond, ("Answer saved", "已记录答复")), tells_of_others=False)
def respond_to_invitation(
    mail_id: str,
    response: Response,
    notify: Annotated[bool, Field(description="mail the organiser")] = True,
    only: Annotated[Line, Field(description="words of one title, if not for all of the mail's events")] = "",
    answer_as: Annotated[Line, Field(description="the user's invited address, if asked for")] = "",
) -> Result:
    """Propose to answer the invitations in a mail and put them in the calendar."""
    from staffroom.services import mail

    calendars, (offered, faults) = Calendars(), answers.offers(mail.invitations(mail_id))
    chosen = _chosen(offered, only, faults)
    reached = [each for each in mail.addressed_to(mail_id) if not answer_as or each == address_in(answer_as)]
    account = {each for source in calendars.sources.values() for each in source.addresses}
    parts, doubts = [], list(map(plain, faults))
    for series in chosen:
        aliases = answers.invited_as(series, reached, account)
        if answer_as and aliases == []:
            raise BadInput(say(f"That mail does not invite {answer_as}.", f"该邮件没有邀请 {answer_as}。"))
        doubts += [] if aliases is None or answer_as else [_doubt_about_address(aliases)]
        # An earlier action may archive the mail, so the invitation goes with the proposal, a character for each byte.
        text = series.alone().render().decode("latin-1")
        parts.append({"invitation": text, "alias": aliases[0] if aliases and not aliases[1:] else ""})
    args = {"mail_id": mail_id, "response": response, "notify": notify}
    args |= {name: value for name, value in {"only": only, "answer_as": answer_as}.items() if value}
    verbs = {"accept": ("Accept", "接受"), "decline": ("Decline", "拒绝"), "tentative": ("Tentatively accept", "暂定")}
    return propose(calendars, _respond, say(*verbs[response]), args, parts, doubts=list(dict.fromkeys(doubts)))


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


def _doubt_about_address(aliases: list[str]) -> str:
    own, names = plain(own_address()), plain(", ".join(aliases))
    if len(aliases) == 1:
        return say(
            f"The invitation is for {names}, not {own}, so the answer is given as {names}.",
            f"该邀请是发给 {names} 而非 {own} 的，因此将以 {names} 的名义答复。",
        )
    return say(
        f"{own} is not on the guest list, so it joins as a new guest, and no invited address is answered for.",
        f"{own} 不在受邀名单中，将作为新参与者加入，受邀的地址仍未答复。",
    ) + (names and say(f" If one of {names} is yours, say which.", f"如果 {names} 中有你的地址，请指明。"))
