"""Carries out an approved change, if it is still what the user was shown."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from staffroom.desk import say
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError, StaffroomError
from staffroom.services.calendar import index, notices
from staffroom.services.calendar.agenda import Calendars
from staffroom.services.calendar.change import Change
from staffroom.services.calendar.notices import Delivery
from staffroom.services.calendar.people import address_in
from staffroom.services.calendar.source import WritesAllMail, changed_elsewhere
from staffroom.services.calendar.stored import Stored, other_copies
from staffroom.services.calendar.times import in_words

ONE_APPROVAL = 600
"""For this many seconds, a change that we saved does not count as made elsewhere."""
one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Shown:
    """What a proposal rested on."""

    version: str
    mailed: Sequence[str]
    substance: str = ""
    follows: Sequence[str] = ()
    """The fields that earlier proposals were known to set."""
    route: str = ""
    """As `Change.route` gave it."""


def carry_out(plan: Callable[[Calendars], Change], shown: Shown) -> tuple[Change, Delivery]:
    """Raises BadInput or ServiceError only if nothing was changed."""
    with one_at_a_time:
        calendars = Calendars()
        if shown.route and shown.route.split()[0] not in calendars.sources:
            calendars.raise_if_an_account_failed()
            raise _accounts_changed()
        change, named = plan(calendars), set(map(_key, shown.mailed))
        read = change.parts[-1]
        if shown.route not in ("", change.route):
            raise _accounts_changed()
        if change.version != shown.version and not _changed_only_by_us(change, shown):
            raise changed_elsewhere()
        if not named >= set(map(_key, change.mailed_by_server)):
            raise changed_elsewhere()
        change.check()
        if not notices.can_send(change.all_letters):
            raise ServiceError(f"Nothing was changed. {notices.needs_smtp(change.all_letters)}")
        imported = [
            each
            for each in other_copies(calendars, read.stored)
            if each.is_local and change.stored.source.key != "local"
        ]
        ends = None if change.rule else change.last.timestamp()
        due = [each for part in change.parts for each in notices.store(part.to_send, part.stored, ends)]
        try:
            _save(change)
        except BadInput, ServiceError:
            notices.discard(due)
            raise
        except OutcomeUnknown as error:
            raise OutcomeUnknown(" ".join([str(error), *_to_check(change)])) from None
        troubles = []
        try:
            for copy in imported:
                _bring_along(Stored.load(calendars.sources["local"], copy.address, copy.uid), read.stored)
        except StaffroomError as error:
            troubles.append(say("Its imported copy was not changed. ", "导入的副本未能修改。") + str(error))
        # The change has happened: bookkeeping that fails must not make it look as if it had not.
        with suppress(ServiceError):
            _remember(read)
        with suppress(ServiceError):
            notices.supersede(due)
    delivery = notices.send([each.to([to for to in each.letter.to if _key(to) in named]) for each in due])
    delivery.reasons += troubles
    for notice in due:
        if unnamed := [entry for entry in notice.letter.to if _key(entry) not in named]:
            delivery.unsent += unnamed
            delivery.waiting.append(notice.id)
            delivery.reasons.append(say("The proposal did not name them.", "该提议中没有列出他们。"))
    return change, delivery


def _save(change: Change) -> None:
    """A new series is saved before the old one is cut short, so that no failure loses an occurrence."""
    new = change.stored
    if not change.only_mails:
        new.save(change.message)
    if not change.ended:
        return
    try:
        change.ended.stored.save(change.ended.message)
    except (BadInput, ServiceError) as error:
        try:
            (saved,) = new.source.fetch([new.address])
            new.source.save(new.address, None, saved.version, reply=bool(change.mailed_by_server))
        except StaffroomError:
            raise OutcomeUnknown(str(error)) from None
        if not change.mailed_by_server:
            raise
        told = say(
            " The calendar is as it was, but the guests got an invitation to the new series and its cancellation.",
            "日历已恢复原状，但参与者已收到新系列的邀请及其取消通知。",
        )
        raise ServiceError(f"{error}{told}") from None


def _to_check(change: Change) -> list[str]:
    """A vendor drops a series' exceptions before we can put them back, and nothing else then knows of them."""
    twice = say("The later occurrences may now be in the calendar twice.", "之后的各次可能在日历中重复出现。")
    lines, stored = [twice] if change.ended else [], change.stored
    if not (isinstance(stored.source, WritesAllMail) and change.rule and change.coming) or change.answer:
        return lines
    schedule = stored.schedule()
    own = (stored.event(schedule, each) for each in schedule.exceptions.values())
    if kept := "; ".join(f"{each.title}, {in_words(*each.span, each.all_day)}" for each in own):
        lines.append(
            say(f"These occurrences should differ from the series: {kept}.", f"以下各次应与系列不同：{kept}。")
        )
    if days := ", ".join(f"{schedule.slot(day):%Y-%m-%d}" for day, _ in schedule.dates("EXDATE")):
        lines.append(say(f"These should stay cancelled: {days}.", f"以下日期应保持取消：{days}。"))
    return lines


def _accounts_changed() -> ServiceError:
    return ServiceError(
        say(
            "Your accounts have changed since this was proposed, so nothing was saved or sent. Ask again.",
            "提出此操作之后账户设置已更改，因此未保存，也未发送邮件。请重新提出。",
        )
    )


def _key(entry: str) -> str:
    return address_in(entry) if "@" in entry else entry


def _bring_along(copy: Stored, stored: Stored) -> None:
    copy.series.replace([])
    copy.series.absorb(stored.series)
    copy.save()


def _changed_only_by_us(change: Change, shown: Shown) -> bool:
    """Two changes in one approval were both shown against the event as it was before either."""
    stored = change.parts[-1].stored
    with index.exclusive() as db:
        wanted = "SELECT scope, before, after, fields FROM own_changes WHERE id = ? AND made > ? ORDER BY rowid"
        rows = db.execute(wanted, (stored.id, time.time() - ONE_APPROVAL)).fetchall()
    state, steps, touched = shown.substance, 0, set()
    for scope, before, after, fields in rows:
        if before == state:
            state, steps = after, steps + 1
            touched |= set(json.loads(fields)) if scope == change.scope or not (scope and change.scope) else set()
    return bool(steps) and state == stored.as_read and not (touched - set(shown.follows)) & set(change.fields)


def _remember(change: Change) -> None:
    stored = saved = change.stored
    if isinstance(stored.source, WritesAllMail) and stored.version and stored.text():
        saved = Stored.load(stored.source, stored.address, stored.series.key)
    row = (stored.id, change.scope, stored.as_read, saved.substance(), json.dumps(change.fields))
    with index.exclusive() as db:
        db.execute("DELETE FROM own_changes WHERE made < ?", (time.time() - ONE_APPROVAL,))
        db.execute("INSERT INTO own_changes VALUES (?, ?, ?, ?, ?, ?)", (*row, time.time()))
