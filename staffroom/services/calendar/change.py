"""A change is worked out twice from the same arguments: to be shown, and on a fresh copy once it is approved."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.calendar.agenda import Agenda, Calendars
from staffroom.services.calendar.audience import Audience
from staffroom.services.calendar.event import SLOT, Event
from staffroom.services.calendar.extras import ATTACHED
from staffroom.services.calendar.invitations import Letter, beyond
from staffroom.services.calendar.people import known_as, own_address
from staffroom.services.calendar.rules import rule_text
from staffroom.services.calendar.schedule import Schedule
from staffroom.services.calendar.source import Message, Telling, WritesAllMail
from staffroom.services.calendar.stored import Stored
from staffroom.services.calendar.times import DAY, Moment, local, overlap

LOOK_AHEAD = 90 * DAY


@dataclass
class Change:
    stored: Stored
    event: Event
    """As it will be, or as it was if it is cancelled."""
    version: str = ""
    before: Event | None = None
    coming: list[Event] = field(default_factory=list)
    """The occurrences that take new time, as far as clashes are looked for."""
    rule: str = ""
    """How it repeats, if the change is to a whole series."""
    ours: bool = True
    letters: list[Letter] = field(default_factory=list)
    mailed_by_server: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    read_only_copies: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    """What it sets. Two changes that set different things can be approved together."""
    note: str = ""
    """The user's words for those who are told."""
    note_apart: bool = False
    """The server writes the meeting's mail with no room for the note, which goes as an ordinary mail."""
    onward: bool = False
    """It is about this occurrence and all later ones."""
    ended: Change | None = None
    """The series that this new one takes over from, cut short."""
    past: bool = False
    """It moves or removes occurrences that are over."""
    suggested: tuple[Moment, Moment] | None = None
    """Another time that is proposed or turned down. The event stays where it is."""
    only_mails: bool = False
    answer: str = ""
    """The user's, to an invitation."""

    @property
    def parts(self) -> list[Change]:
        """Each changes one stored series. The last is the one that was read."""
        return [self, self.ended] if self.ended else [self]

    @property
    def scope(self) -> str:
        """The id of the one occurrence that it is about, or nothing for a whole event or series."""
        return self.event.id if self.event.repeats and not self.rule else ""

    @property
    def last(self) -> datetime:
        """Until when someone may expect this occurrence."""
        return max(self.event.end, (self.before or self.event).end)

    def tell(self, audience: Audience, telling: Telling = "change") -> list[str]:
        """Note those whom we do not mail, and return the others."""
        self.mailed_by_server += audience.by_server
        self.unreachable += audience.unreachable
        if not isinstance(source := self.stored.source, WritesAllMail):
            # A server's own mail has no room for a note or another time.
            return audience.by_mail + (audience.by_server if self.note or self.suggested else [])
        if not (self.note and audience.by_server) or telling in source.notes_go_with:
            return audience.by_mail
        self.note_apart = True
        return audience.by_mail + [each for each in audience.by_server if each not in audience.rooms]

    @property
    def to_send(self) -> list[Letter]:
        """Our copy of a meeting beside the vendor's own would put a second one in the guests' calendars."""
        return [replace(each, ics="", also=[]) for each in self.letters] if self.note_apart else self.letters

    def check(self) -> None:
        """Refuse what the calendar's server cannot do."""
        for part in self.parts:
            if isinstance(source := part.stored.source, WritesAllMail):
                source.check(part.stored.address, part.stored.text(), part.stored.version, part.message)

    @property
    def message(self) -> Message:
        slot = datetime.strptime(self.scope.partition("-")[2], SLOT) if self.scope else None  # noqa: DTZ007
        note = "" if self.note_apart else self.note
        return Message(bool(self.mailed_by_server), note, self.answer, slot, self.suggested)

    @property
    def route(self) -> str:
        """The calendar, and the address that mail goes from. Names and the order of accounts can change."""
        return f"{self.stored.source.key} {own_address(self.stored.source)}"

    @property
    def mailed(self) -> list[str]:
        return list(dict.fromkeys(self.mailed_by_server + [entry for each in self.all_letters for entry in each.to]))

    @property
    def all_letters(self) -> list[Letter]:
        return [each for part in self.parts for each in part.to_send]

    def also_told(self, *, invites: bool) -> list[str]:
        """The text that guests get beyond the occurrence that the user is shown."""
        told = [text for each in self.all_letters for text in each.also]
        if invites and self.mailed_by_server and not self.scope:
            told += beyond(self.stored.series.events, self.event, known_as(self.stored.source))
        return list(dict.fromkeys(told))

    @property
    def has_attachments(self) -> bool:
        """Whether its vendor keeps files for it. At Outlook, a series that takes over from another gets none."""
        if self.stored.version is None and self.stored.source.account.kind == "microsoft":
            return False
        return any(event.first(ATTACHED) for event in self.stored.series.events)

    def clashes(self, calendars: Calendars) -> Agenda:
        if not (wanted := [event.span for event in self.coming if event.busy]):
            return Agenda([], [], [])
        agenda = calendars.between(min(wanted)[0], max(end for _, end in wanted))
        moving, own = {event.id for event in self.coming}, tuple(part.stored.id for part in self.parts)
        events = [
            event
            for event in agenda.events
            if event.busy and any(overlap(event.span, span) for span in wanted)
            if event.id not in moving and not (self.rule and event.id.startswith(own))
        ]
        return Agenda(events, agenda.problems, agenda.failures)


def outcome(stored: Stored, slot: datetime, whole: bool) -> Change:
    schedule = stored.schedule()
    occurrence = schedule.at(slot) or next(schedule.around(slot, slot + 5 * 366 * DAY), None)
    if not occurrence:
        raise BadInput(say("The event has no occurrence.", "该日程一次也不会发生。"))
    event = stored.event(schedule, occurrence)
    change = Change(stored, event, coming=[event])
    if whole and schedule.repeats:
        change.rule, since = rule_of(schedule), max(event.start, desk().now())
        later = (stored.event(schedule, each) for each in islice(schedule.around(since, since + LOOK_AHEAD), 500))
        change.coming += [each for each in later if since < each.start < since + LOOK_AHEAD]
    return change


def has_past(schedule: Schedule) -> bool:
    now = desk().now()
    begun = schedule.around(schedule.wall(schedule.start), now) if schedule.repeats else ()
    return any(local(each.end, desk().zone) < now for each in begun)


def rule_of(schedule: Schedule) -> str:
    return " ".join(rule_text(rule.parts) for rule in schedule.rules) or ("RDATE" if schedule.repeats else "")
