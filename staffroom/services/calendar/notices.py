"""Mail about a change. It is stored before the change is saved, and stays until it has gone or is out of date."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from uuid import uuid4

from staffroom.accounts import Account, accounts
from staffroom.desk import desk, say
from staffroom.errors import OutcomeUnknown, ServiceError, StaffroomError
from staffroom.services.calendar import index, times
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.invitations import Letter
from staffroom.services.calendar.people import address, address_in, addresses_of, is_user, known_as
from staffroom.services.calendar.schedule import UNREADABLE, Schedule
from staffroom.services.calendar.series import Series, is_unique, sequence
from staffroom.services.calendar.stored import Stored, substance
from staffroom.services.database import transaction

FORMAT = 1
_SETTLED = 3600
"""After this many seconds, a notice that does not fit its event is not waiting for the change to be saved."""


@dataclass(frozen=True)
class Notice:
    id: str
    letter: Letter
    calendar: str
    series: str
    uid: str
    standing: dict[str, str]
    """For each recipient, the state of the event that the letter tells them of."""
    ends: float | None
    """When the event is over. None for a series."""
    made: float

    def to(self, entries: Sequence[str]) -> Notice:
        return replace(self, letter=replace(self.letter, to=list(entries)))


@dataclass
class Delivery:
    sent: list[str] = field(default_factory=list)
    unsent: list[str] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)
    """They may have the mail, so it is not sent again."""
    reasons: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """The ids of the notices that can be sent later."""


def can_send(letters: Sequence[Letter]) -> bool:
    return all(map(_through, letters))


def _through(letter: Letter) -> Account | None:
    """The account that can send from its address. No other may stand in: that would show a private address."""
    from staffroom.services import mail

    owners = (each for each in accounts().listed if not letter.sender or letter.sender in addresses_of(each))
    return next(filter(mail.can_send, owners), None)


def needs_smtp(letters: Sequence[Letter]) -> str:
    sender = next((each.sender for each in letters if not _through(each)), "")
    if sender and not all(each.from_settings for each in accounts().listed):
        return say(
            f"Sending mail needs an SMTP server for {sender} (`staffroom connect`).",
            f"发送邮件需要为 {sender} 设置 SMTP 服务器（`staffroom connect`）。",
        )
    return say(
        "Sending mail needs STAFFROOM_SMTP_URL and STAFFROOM_EMAIL.",
        "发送邮件需要设置 STAFFROOM_SMTP_URL 和 STAFFROOM_EMAIL。",
    )


def store(letters: Sequence[Letter], stored: Stored, ends: float | None) -> list[Notice]:
    """Should the change not be saved after all, these are out of date from the start."""
    about, now = (stored.source.key, stored.id, stored.uid), desk().now().timestamp()
    made = [
        Notice(uuid4().hex[:8], each, *about, _standing(stored.series, each, known_as(stored.source)), ends, now)
        for each in letters
    ]
    for notice in made:
        with _open() as db:
            _write(db, notice)
    return made


def supersede(notices: Sequence[Notice]) -> None:
    """Nobody is sent an older notice of the same kind about the same thing as well."""
    for new in notices:
        with _open() as db:
            for old in _all(db):
                topics = [(each.series, each.letter.method, each.letter.occurrences) for each in (old, new)]
                if old.id != new.id and topics[0] == topics[1]:
                    told = set(map(address_in, new.letter.to))
                    _write(db, old.to([entry for entry in old.letter.to if address_in(entry) not in told]))


def waiting(calendars: Calendars) -> list[Notice]:
    """Those that still tell the truth, each to the people for whom it does."""
    if not _path().exists():
        return []
    with _open() as db:
        notices, now = _all(db), desk().now().timestamp()
    current, writable = [], {key: source for key, source in calendars.sources.items() if source.writable}
    for notice in notices:
        if notice.ends is not None and notice.ends < now:
            discard([notice])
        elif source := writable.get(notice.calendar):
            series = index.held(writable, notice.series, notice.uid if is_unique(notice.uid) else "")
            standing = _standing(series, notice.letter, known_as(source))
            if true_for := [each for each in notice.letter.to if standing[each] == notice.standing[each]]:
                current.append(notice.to(true_for))
            elif notice.made < now - _SETTLED and not calendars.failures:
                discard([notice])
    return current


def discard(notices: Sequence[Notice]) -> None:
    for notice in notices:
        _claim(notice)


def send(notices: Sequence[Notice]) -> Delivery:
    """Each recipient is struck off before the mail goes, so that nothing can send it to them twice."""
    delivery = Delivery()
    for notice in notices:
        try:
            to = _claim(notice)
            unsent = _post(replace(notice.letter, to=to), delivery) if to else []
        except ServiceError as error:
            delivery.unsent += notice.letter.to
            delivery.reasons.append(str(error))
            delivery.waiting.append(notice.id)
            continue
        if unsent:
            delivery.unsent += unsent
            with suppress(ServiceError):
                _give_back(notice.to(unsent))
                delivery.waiting.append(notice.id)
    return delivery


def _post(letter: Letter, delivery: Delivery) -> list[str]:
    """Returns those who certainly did not get it."""
    from staffroom.services import mail

    try:
        if not (account := _through(letter)):
            raise ServiceError(needs_smtp([letter]))
        text = letter.subject, letter.body, letter.ics.encode(), letter.method
        refused = mail.send_calendar(letter.to, *text, account, letter.sender)
    except OutcomeUnknown as error:
        delivery.reasons.append(str(error))
        delivery.unsure += letter.to
        return []
    except StaffroomError as error:
        delivery.reasons.append(str(error))
        return letter.to
    delivery.reasons += [
        say(f"The mail server refused an address: {to} ({why})", f"邮件服务器拒收了地址：{to}（{why}）")
        for to, why in refused.items()
    ]
    unsent = [entry for entry in letter.to if address_in(entry) in map(str.lower, refused)]
    delivery.sent += [entry for entry in letter.to if entry not in unsent]
    return unsent


def _standing(series: Series | None, letter: Letter, account: frozenset[str]) -> dict[str, str]:
    """Only what the letter is about counts: moving an event does not outdate a removed guest's cancellation."""
    if series is None or not series.events:
        return dict.fromkeys(letter.to, "")
    try:
        schedule = Schedule(series)
        found = [schedule.at(schedule.slot(times.read(each))) for each in letter.occurrences]
        events = [each.event for each in found if each] if found else series.events
        events = [event for event in events if not series.is_cancelled(event)]
        tells_all = letter.ics and letter.method in ("REQUEST", "DECLINECOUNTER")
        state = substance(schedule, events) if tells_all else "invited"
    except UNREADABLE:
        return dict.fromkeys(letter.to, "unreadable")
    people = [(event, each) for event in events for each in event.all("ATTENDEE")]
    if letter.method in ("REPLY", "COUNTER"):
        own = {f"{sequence(event)} {each.parameter('PARTSTAT')}" for event, each in people if is_user(each, account)}
        return dict.fromkeys(letter.to, " ".join(sorted(own)))
    invited = {address(each) for _, each in people}
    return {entry: state if address_in(entry) in invited else "" for entry in letter.to}


def _claim(notice: Notice) -> list[str]:
    """Strike these recipients off. Returns those who were still on the list."""
    with _open() as db:
        left = _recipients(db, notice.id)
        _write(db, notice.to([entry for entry in left if entry not in notice.letter.to]))
    return [entry for entry in notice.letter.to if entry in left]


def _give_back(notice: Notice) -> None:
    with _open() as db:
        _write(db, notice.to(_recipients(db, notice.id) + notice.letter.to))


def _recipients(db: sqlite3.Connection, id: str) -> list[str]:
    return [entry for each in _all(db) if each.id == id for entry in each.letter.to]


def _all(db: sqlite3.Connection) -> list[Notice]:
    rows = [json.loads(text) for (text,) in db.execute("SELECT notice FROM notices ORDER BY rowid")]
    return [Notice(**row | {"letter": Letter(**row["letter"])}) for row in rows]


def _write(db: sqlite3.Connection, notice: Notice) -> None:
    if notice.letter.to:
        db.execute("REPLACE INTO notices VALUES (?, ?)", (notice.id, json.dumps(asdict(notice))))
    else:
        db.execute("DELETE FROM notices WHERE id = ?", (notice.id,))


def _path() -> Path:
    return accounts().folder("calendar") / ".notices.sqlite3"


def _open() -> AbstractContextManager[sqlite3.Connection]:
    return transaction(_path(), "CREATE TABLE notices (id TEXT PRIMARY KEY, notice TEXT)", FORMAT, is_cache=False)
