"""Taking or refusing another time that a guest has proposed (iTIP COUNTER). Nothing is saved here."""

from collections.abc import Sequence
from contextlib import suppress

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar import actions, audience, edits, index
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.answers import Answer
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.extras import Extras
from staffroom.services.calendar.ical import Component, parse
from staffroom.services.calendar.invitations import letter
from staffroom.services.calendar.people import address, known_as, mailbox, others
from staffroom.services.calendar.series import Series, sequence, split
from staffroom.services.calendar.source import WritesAllMail
from staffroom.services.calendar.stored import Found, Stored, version
from staffroom.services.calendar.times import is_day, local


def with_method(parts: Sequence[bytes], *methods: str) -> list[Series]:
    """What a mail's calendar parts hold under these iTIP methods."""
    found: list[Series] = []
    for part in parts:
        with suppress(ValueError):
            found += split(parse(part))
    return [each for each in found if each.calendar.text("METHOD").upper() in methods]


def decide(calendars: Calendars, text: bytes, sender: str, answer: Answer) -> Change:
    response, notify, note = answer.response, answer.notify, answer.note
    counter = Stored.new(calendars.sources["local"], parse(text).children[0]).schedule()
    found = stored, schedule, occurrence = _meeting(calendars, counter.series, counter.lead)
    guests = others([occurrence.event], "ATTENDEE", known_as(stored.source))
    if not audience.is_ours(stored.source, occurrence.event) or sender not in map(address, guests):
        raise BadInput(
            say(
                f"{sender} proposes another time, but is not a guest at a meeting that you organise.",
                f"{sender} 建议改期，但对方不是你组织的该会议的参与者。",
            )
        )
    if sequence(counter.lead) < sequence(occurrence.event):
        raise BadInput(
            say(
                "The meeting has changed since that time was proposed. Move the event itself, if that is still wanted.",
                "对方提出该时间之后，会议已有变更。如仍需改期，请直接修改日程。",
            )
        )
    start, end = (each if is_day(each) else local(each, desk().zone) for each in (counter.start, counter.end))
    whole = counter.master is not None
    if response == "accept":
        return actions.update(found, (start, end), None, {}, [], [], whole, notify, note, Extras())
    if response == "tentative" or not notify:
        raise BadInput(
            say(
                "Accept a proposed time, or decline it by mail, which needs “notify” and STAFFROOM_SMTP_URL.",
                "对建议的时间只能接受，或发邮件拒绝（需要开启“邮件通知”并设置 STAFFROOM_SMTP_URL）。",
            )
        )
    if isinstance(stored.source, WritesAllMail):
        raise BadInput(
            say(
                "This calendar cannot turn down a proposed time. The meeting stays as it is: say so in a mail.",
                "该日历无法拒绝改期建议。会议时间不变，请用邮件告知对方。",
            )
        )
    change = Change(stored, stored.event(schedule, occurrence), version(schedule, occurrence, whole), note=note)
    change.only_mails, change.suggested = True, (start, end)
    refusal = occurrence.event.without("RECURRENCE-ID", *edits.REPETITION)
    if not whole:
        edits.set_times(schedule, refusal, occurrence.start, occurrence.end)
        refusal.add(edits.line(schedule, "RECURRENCE-ID", schedule.moment(occurrence.slot)))
    to = [mailbox(each) for each in guests if address(each) == sender]
    change.letters = letter("time_kept", to, stored, [refusal], change.event, note)
    return change


def _meeting(calendars: Calendars, counter: Series, event: Component) -> Found:
    renamed = (each.own_uid(counter.uid) for each in calendars.sources.values() if isinstance(each, WritesAllMail))
    # Another of the user's accounts may be a guest, and hold it under the mailed UID.
    uids = dict.fromkeys([*filter(None, renamed), counter.uid])
    places = [place for uid in uids for place in index.locate(calendars.sources, uid=uid)]
    organizer = address(event.first("ORGANIZER"))
    for place in sorted(places, key=lambda each: organizer not in known_as(each[0]))[:1]:
        stored = Stored.load(*place)
        schedule = stored.schedule()
        occurrence = schedule.at(schedule.slot(counter.recurrence(event) or schedule.start))
        if occurrence and not stored.series.is_cancelled(occurrence.event):
            return stored, schedule, occurrence
    calendars.raise_if_an_account_failed()
    raise BadInput(
        say("That mail proposes a time for a meeting that is not in the calendar.", "该邮件建议改期的会议不在日历中。")
    )
