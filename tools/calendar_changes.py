"""The tools that propose a change to the calendar."""

from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar import actions, availability, onward, times
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.invitations import Response
from staffroom.services.calendar.stored import Found, find
from staffroom.services.dates import zone_named
from staffroom.toolkit import Result, tool
from tools import calendar_answers
from tools import calendar_arguments as given
from tools.calendar_arguments import Args, Line, Message, Notes, People
from tools.calendar_proposals import acting, only_removes_guests, propose

WholeSeries = Annotated[bool, Field(description="every occurrence, past ones too")]
Notify = Annotated[bool, Field(description="mail the attendees")]
Zone = Annotated[str, Field(description="IANA zone of the times, if not the user's")]
Picked = Annotated[bool, Field(description="you chose the time, not the user")]
Later = Annotated[bool, Field(description="this and all later occurrences")]
Alarm = Annotated[int | None, Field(ge=0, le=40_320, description="minutes before")]
Video = Annotated[Line, Field(description='a link, or "usual"')]


def _create(calendars: Calendars, args: Args, sealed: Args) -> Change:
    zone = zone_named(args["zone"]) if "zone" in args else desk().zone
    about = (args["attendees"], args["repeat"], args["calendar"], args["notify"], args.get("message", ""))
    return actions.create(
        calendars, sealed["uid"], given.span_of(args), zone, given.texts(args), *about, given.extras(args)
    )


def _update(calendars: Calendars, args: Args, _: Args) -> Change:
    when = given.span_of(args) if "start" in args else None, zone_named(args["zone"]) if "zone" in args else None
    who = args.get("invite", []), args.get("uninvite", [])
    telling, whole = (args["notify"], args.get("message", "")), args["series"] or "later" in args

    def update(found: Found) -> Change:
        return actions.update(found, *when, given.texts(args), *who, whole, *telling, given.extras(args))

    found = find(calendars, args["id"])
    return onward.update(found, update, args["notify"]) if "later" in args else update(found)


def _delete(calendars: Calendars, args: Args, _: Args) -> Change:
    found, telling = find(calendars, args["id"]), (args["notify"], args.get("message", ""))
    return onward.cancel(found, *telling) if "later" in args else actions.delete(found, args["series"], *telling)


def _scope(repeats: bool, series: bool, later: bool) -> dict[str, bool]:
    """Given both, the one that spares the past counts."""
    return {"series": repeats and series and not later} | given.filled(later=repeats and later)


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
    message: Message = "",
    alarm: Alarm = None,
    video: Video = "",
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
    args |= given.filled(message=message, video=given.video_link(video)) | ({} if alarm is None else {"alarm": alarm})
    doubts = [given.doubt_about_zone(start)] if repeat and not zone else []
    verb, parts = say("New event", "新建日程"), [{"uid": str(uuid4())}]
    return propose(calendars, _create, verb, args, parts, doubts=doubts, fixed_time=not picked)


@tool(act=acting(_update, ("Updated", "已更新日程")), tells_of_others=False, goes_first=only_removes_guests)
def update_event(
    id: str,
    start: str = "",
    end: Annotated[str, Field(description="left out, the length is kept")] = "",
    title: Line | None = None,
    location: Line | None = None,
    notes: Annotated[Notes | None, Field(description="replaces them all")] = None,
    clear: list[Literal["location", "notes", "alarm", "video"]] = [],  # noqa: B006
    invite: People = [],  # noqa: B006
    uninvite: People = [],  # noqa: B006
    free: bool | None = None,
    alarm: Alarm = None,
    video: Video | None = None,
    series: WholeSeries = False,
    later: Later = False,
    notify: Notify = True,
    message: Message = "",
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
        moves = [each for each in availability.earlier_updates({"id": id}) if each["id"] == id and "start" in each]
        old = given.span_of(moves[-1]) if moves else event.moments
        changed = {**given.normal_times(start, end, old, place or desk().zone), "zone": place and place.key}
    if notes:
        notes, doubt = given.whole_notes(notes, event.details["notes"])
    worded = {"location": location, "notes": notes, "video": video and given.video_link(video)}
    cleared = [name for name, text in worded.items() if not text and (name in clear or given.was_emptied(name, text))]
    cleared += ["alarm"] if "alarm" in clear and alarm is None else []
    changed |= {"title": title, **worded, "clear": cleared, "invite": given.people(invite)}
    changed["uninvite"] = [given.attendee(event, each) for each in uninvite]
    changed = given.filled(**changed)
    if later and not message and free is None and changed in ({}, {"clear": ["alarm"]}):
        # An alarm does nothing to the past, and is no reason to send guests a new series.
        series, later = True, False
    changed |= {name: value for name, value in {"free": free, "alarm": alarm}.items() if value is not None}
    if not changed:
        raise BadInput(
            say(
                "Nothing would change. Give a new time, title, place, notes or guests, or something to clear.",
                "没有任何更改。请提供新的时间、标题、地点、备注或参与者，或指明要清除的内容。",
            )
        )
    args = {
        "id": id,
        **changed,
        **_scope(event.repeats, series, later),
        "notify": notify,
        **given.filled(message=message),
    }
    if "uninvite" in args and not (later or only_removes_guests(args)) and availability.earlier_updates(args):
        raise BadInput("This event has another change waiting. Give `uninvite` alone, in a call of its own.")
    return propose(calendars, _update, say("Change", "修改日程"), args, doubts=[doubt], fixed_time=not picked)


@tool(act=acting(_delete, ("Cancelled", "已取消日程")), tells_of_others=False)
def delete_event(
    id: str, series: WholeSeries = False, later: Later = False, notify: Notify = True, message: Message = ""
) -> Result:
    """Propose to cancel an event. If someone else organises it, they are sent a refusal."""
    args = {"id": id.strip(), **_scope("-" in id, series, later), "notify": notify, **given.filled(message=message)}
    return propose(Calendars(), _delete, say("Cancel", "取消日程"), args, with_notes=False)


@tool(act=acting(calendar_answers.plan, ("Saved your answer to", "已答复日程")), tells_of_others=False)
def respond_to_invitation(
    response: Response,
    mail_id: str = "",
    id: Annotated[str, Field(description="or an event in the calendar")] = "",
    series: bool = False,
    message: Message = "",
    new_start: Annotated[str, Field(description="another time to propose")] = "",
    notify: Annotated[bool, Field(description="mail the organiser")] = True,
    only: Annotated[Line, Field(description="words of one title, if not for all of the mail's events")] = "",
    answer_as: Annotated[Line, Field(description="the user's invited address, if asked for")] = "",
) -> Result:
    """Propose to answer a mail's invitations or counter-proposal, or (accept) to add all of a ticket's events."""
    args = {"response": response, "notify": notify, **given.filled(message=message, only=only, answer_as=answer_as)}
    return calendar_answers.proposal(args, mail_id, id.strip(), series, new_start.strip())
