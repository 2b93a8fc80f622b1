"""Small calendars, and short ways to call the tools. Monday 1 March 2027 starts the usual week."""

import json
import re

from staffroom.toolkit import Proposal
from tools.calendar import find_free_slots, list_events

ME = "me@example.org"
PEOPLE = [f"ORGANIZER:mailto:{ME}", "ATTENDEE;CN=Ann Lee;PARTSTAT=ACCEPTED:mailto:ann@example.org"]
THEIRS = ["ORGANIZER;CN=Bo:mailto:bo@example.org", f"ATTENDEE;RSVP=TRUE:mailto:{ME}", "ATTENDEE:mailto:cy@example.org"]
LONG_UID = "c7a90b14-2f3e-4d55-b0aa-5e6f7a8b9c0d"


def event(title, start, end, *lines, uid=None):
    """`start` and `end` are what follows the property's name, such as ";VALUE=DATE:20270301", or just a value."""
    times = [f"{name}{'' if ':' in t else ':'}{t}" for name, t in (("DTSTART", start), ("DTEND", end)) if t]
    own = [f"UID:{uid or title}", "DTSTAMP:20270101T000000Z", f"SUMMARY:{title}", *times, *lines]
    return "\r\n".join(["BEGIN:VEVENT", *own, "END:VEVENT"])


def calendar(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:test", *parts, "END:VCALENDAR", ""])


def review(*lines, uid=None):
    return event("Review", "20270305T060000Z", "20270305T073000Z", *lines, uid=uid)


def standup(*lines, rule="FREQ=WEEKLY;BYDAY=MO,WE,FR"):
    return event("Standup", "20270301T020000Z", "20270301T023000Z", f"RRULE:{rule}", *lines)


def unfolded(text):
    return re.sub(r"\r?\n[ \t]", "", text)


async def listed(start="2027-03-01", end="2027-03-08", **more):
    return (await list_events.run({"start": start, "end": end, **more})).data["events"]


async def starts(*span):
    return [each["start"][5:16] for each in await listed(*span)]


async def ids(*span):
    return [each["id"] for each in await listed(*span)]


async def free(day="2027-03-05", minutes=30, **more):
    args = {"start": f"{day}T00:00", "end": f"{day}T24:00", "duration_minutes": minutes, **more}
    return [f"{slot['start'][11:16]}-{slot['end'][11:16]}" for slot in (await find_free_slots.run(args)).data["slots"]]


async def propose(tool, **args):
    """The proposal as it comes back from a checkpoint, once it is known that its arguments give it again."""
    proposal = (await tool.run(args)).proposal
    assert (await tool.run(proposal.args)).proposal.args == proposal.args
    return Proposal(**json.loads(json.dumps(vars(proposal))))


async def do(tool, **args):
    return tool.act(await propose(tool, **args))


def attached(message):
    return unfolded(next(part for part in message.walk() if part.get_content_type() == "text/calendar").get_content())
