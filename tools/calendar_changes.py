"""Proposing changes to the calendar. Each plan below serves twice: for the proposal, and for the approved action."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Any
from uuid import uuid4

from pydantic import AfterValidator, Field

from staffroom.desk import at, desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar import actions, availability, invitations, times
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change, carry_out
from staffroom.services.calendar.event import Event
from staffroom.services.calendar.invitations import Response
from staffroom.services.calendar.stored import find
from staffroom.services.calendar.times import DAY, Moment, is_day, local, overlap
from staffroom.toolkit import Proposal, Result, tool
from tools import calendar_wording as words

Args = Mapping[str, Any]
Plan = Callable[[Calendars, Args, Args], Change]


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "", re.sub(r"\r\n?", "\n", text)).strip()


Line = Annotated[str, Field(max_length=1000), AfterValidator(lambda text: " ".join(_printable(text).split()))]
Notes = Annotated[str, Field(max_length=100_000), AfterValidator(_printable)]
People = Annotated[list[str], Field(max_length=500, description="names or addresses")]
Series = Annotated[bool, Field(description="every occurrence, not only this one")]
Notify = Annotated[bool, Field(description="mail the attendees")]


def _act(plan: Plan, done: tuple[str, str]) -> Callable[[Proposal], str]:
    def act(proposal: Proposal) -> str:
        sealed = proposal.sealed
        # What goes out is worded as it was shown, whatever the user's preferences have become since.
        with at(replace(desk(), language=sealed["language"], preferences={"timezone": sealed["zone"]})):
            change = carry_out(lambda found: plan(found, proposal.args, sealed), sealed["version"], sealed["mailed"])
            return words.receipt(say(*done), change)

    return act


def _create(calendars: Calendars, args: Args, sealed: Args) -> Change:
    about = (args["attendees"], args["repeat"], args["calendar"], args["notify"])
    return actions.create(calendars, sealed["uid"], _span(args), _texts(args), *about)


def _update(calendars: Calendars, args: Args, _: Args) -> Change:
    span, people = _span(args) if "start" in args else None, (args.get("invite", []), args.get("uninvite", []))
    return actions.update(find(calendars, args["id"]), span, _texts(args), *people, args["series"], args["notify"])


def _delete(calendars: Calendars, args: Args, _: Args) -> Change:
    return actions.delete(find(calendars, args["id"]), args["series"], args["notify"])


def _respond(calendars: Calendars, args: Args, sealed: Args) -> Change:
    return actions.respond(calendars, sealed["invitation"].encode("latin-1"), args["response"], args["notify"])


@tool(act=_act(_create, ("Booked", "已创建日程")))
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
    calendar: str = "",
) -> Result:
    """Propose a new event. Clashes are checked."""
    if not title:
        raise BadInput("The event needs a title.")
    calendars, first = Calendars(), times.read(start)
    args = {"title": title, **_normal_times(start, end, None), "attendees": _people(attendees), "notify": notify}
    args |= {"location": location, "notes": notes, "repeat": actions.standard_rule(repeat, first), "free": free}
    args["calendar"] = calendars.for_new_events(calendar).name
    return _propose(calendars, _create, say("New event", "新建日程"), args, {"uid": str(uuid4())})


@tool(act=_act(_update, ("Updated", "已更新日程")))
def update_event(
    id: str,
    start: str = "",
    end: Annotated[str, Field(description="left out, the length is kept")] = "",
    title: Line | None = None,
    location: Line | None = None,
    notes: Notes | None = None,
    invite: People = [],  # noqa: B006
    uninvite: People = [],  # noqa: B006
    free: bool | None = None,
    series: Series = False,
    notify: Notify = True,
) -> Result:
    """Propose to move or change an event. Give only what changes. Clashes are checked."""
    calendars = Calendars()
    stored, schedule, occurrence = find(calendars, id := id.strip())
    event = stored.event(schedule, occurrence)
    changed: dict[str, Any] = {"title": title or None, "location": location, "notes": notes, "free": free}
    changed |= {"invite": _people(invite) or None, "uninvite": [_attendee(event, each) for each in uninvite] or None}
    changed = {name: value for name, value in changed.items() if value is not None}
    changed = (_normal_times(start, end, event) if start or end else {}) | changed
    if not changed:
        raise BadInput("Say what changes: start, end, title, location, notes, invite, uninvite or free.")
    args = {"id": id, **changed, "series": series and event.repeats, "notify": notify}
    return _propose(calendars, _update, say("Change", "修改日程"), args, {})


@tool(act=_act(_delete, ("Cancelled", "已取消日程")))
def delete_event(id: str, series: Series = False, notify: Notify = True) -> Result:
    """Propose to cancel an event. If someone else organises it, they are sent a refusal."""
    args = {"id": id.strip(), "series": series and "-" in id, "notify": notify}
    return _propose(Calendars(), _delete, say("Cancel", "取消日程"), args, {})


@tool(act=_act(_respond, ("Answer saved", "已记录答复")))
def respond_to_invitation(
    mail_id: str, response: Response, notify: Annotated[bool, Field(description="mail the organiser")] = True
) -> Result:
    """Propose to answer the invitation in a mail and put it in the calendar."""
    from staffroom.services import mail

    verbs = {"accept": ("Accept", "接受"), "decline": ("Decline", "拒绝"), "tentative": ("Tentatively accept", "暂定")}
    # An earlier action may archive the mail, so the invitation goes with the proposal, a character for each byte.
    sealed = {"invitation": mail.invitation(mail_id).decode("latin-1")}
    args = {"mail_id": mail_id, "response": response, "notify": notify}
    return _propose(Calendars(), _respond, say(*verbs[response]), args, sealed)


def _propose(calendars: Calendars, plan: Plan, verb: str, args: dict[str, Any], sealed: dict[str, Any]) -> Result:
    try:
        change = plan(calendars, args, sealed)
    except OverflowError:
        raise BadInput("The event's times reach outside the years 1 to 9999, so it cannot be changed here.") from None
    if change.mailed_by_server and not args["notify"]:
        raise BadInput("The calendar server mails this event's attendees about any change, so notify must be true.")
    silence = say("Nobody is mailed.", "不会发送任何邮件。")
    if change.letters and not invitations.can_send():
        change = plan(calendars, args | {"notify": False}, sealed)
        silence += say(
            " That needs STAFFROOM_SMTP_URL and STAFFROOM_EMAIL.", "（未设置 STAFFROOM_SMTP_URL 或 STAFFROOM_EMAIL）"
        )
    elif not change.ours:
        silence += say(" Someone else organises it, so only your copy changes.", "该日程由他人组织，仅修改你的副本。")
    args["notify"] = bool(change.mailed)
    found = change.clashes(calendars)
    wanted = [event.span for event in change.coming if event.busy]
    proposed = [each for each in availability.proposed(args.get("id", "")) if any(overlap(each[1], s) for s in wanted)]
    caution = words.clashes([event for event in found.events if not availability.is_leaving(event)], proposed)
    if args.get("invite") and any(letter.also for letter in change.letters):
        # An edit is shown again only if it brings a new caution.
        caution += say(" New guests also get the extra text shown.", "新参与者也会收到上面列出的其他内容。")
    sealed |= {"version": change.version, "mailed": change.mailed, "zone": desk().zone.key, "language": desk().language}
    description = words.description(verb, change, silence, full=plan is not _delete)
    return Result(
        {"event": words.event_data(change.event), "mails": change.mailed or silence},
        refs=words.refs([change.event]),
        proposal=Proposal(args, description, sealed),
        caution=caution.strip(),
        notice=words.notice(found),
    )


def _normal_times(start: str, end: str, old: Event | None) -> dict[str, str]:
    first = _existing(start) if start or not old else old.start.date() if old.all_day else old.start
    if old and not old.all_day and is_day(first) and not end:
        # "Move it to Friday" keeps the time of day.
        first = _existing(datetime.combine(first, old.start.time()).isoformat())
    if end:
        last = _existing(end)
    elif is_day(first):
        last = first + (old.end.date() - old.start.date() if old and old.all_day else DAY)
    else:
        last = local(first + (old.end - old.start if old and not old.all_day else timedelta(hours=1)), desk().zone)
    if is_day(first) != is_day(last):
        raise BadInput("Give start and end both as times, or both as dates for an all-day event.")
    last = last + DAY if is_day(first) and last == first else last
    if last < first or (last == first and not old):
        raise BadInput("The end must be after the start.")
    if last - first > 3660 * DAY:
        raise BadInput("An event can last at most ten years.")
    return {"start": first.isoformat(), "end": last.isoformat()}


def _existing(text: str) -> Moment:
    moment, zone = times.read(text), desk().zone
    if not isinstance(moment, datetime):
        return moment
    there = local(moment, zone)
    if not moment.tzinfo and there.replace(tzinfo=None) != moment:
        raise BadInput(f"{text} does not exist in {zone.key}: the clocks go forward then.")
    return there.replace(microsecond=0)


def _span(args: Args) -> tuple[Moment, Moment]:
    return times.read(args["start"]), times.read(args["end"])


def _texts(args: Args) -> dict[str, str]:
    names = {"title": "SUMMARY", "location": "LOCATION", "notes": "DESCRIPTION"}
    blocking = {"TRANSP": "TRANSPARENT" if args.get("free") else "OPAQUE", "X-MICROSOFT-CDO-BUSYSTATUS": ""}
    return {line: args[name] for name, line in names.items() if name in args} | (blocking if "free" in args else {})


def _people(entries: list[str]) -> list[str]:
    if not entries:
        return []
    from staffroom.services import mail

    return mail.recipients(entries)


def _attendee(event: Event, entry: str) -> str:
    people, wanted = event.details["attendees"], entry.strip().casefold()
    exact = [each for each in people if each.casefold() == wanted or each.casefold().endswith(f"<{wanted}>")]
    found = exact or [each for each in people if wanted and wanted in each.casefold()]
    if len(found) != 1:
        raise BadInput(f"{entry!r} is not exactly one of the attendees: {', '.join(people) or 'there are none'}.")
    return found[0]
