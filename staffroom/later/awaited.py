"""Looks in the mailbox for what follow-ups and watches wait for. No model is called here."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from staffroom.database import Run
from staffroom.desk import at, desk, say
from staffroom.errors import BadInput
from staffroom.later import entries, runs, store, user, waiting, wording
from staffroom.later.entries import Awaited, Entry
from staffroom.later.waiting import Item
from staffroom.markdown import plain
from staffroom.services.mail import address, recipients, words
from staffroom.services.mail.entry import Entry as Mail
from staffroom.services.mail.folders import DISCARDED
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.query import Query, Term

# A mail can arrive long after the date that it bears.
_LONGEST_DELAY = 3 * 86_400
# "Write to Raj, and follow up on Friday": the mail goes out a little after the follow-up is set.
_SENT_SOON_AFTER = 3600
_MOST_MAILS = 200


def expect(person: str, about: str = "", *, every_time: bool = False, by_name: bool = False) -> Awaited:
    """With `by_name`, a name that gives no single address stands for any sender who bears it."""
    awaited = Awaited(person, about=about, every_time=every_time)
    try:
        found = recipients([person])
    except BadInput:
        if not by_name or not words.for_match(person, False):
            raise
    else:
        if len(found) != 1:
            raise BadInput(say("Give one person at a time.", "每次请只给出一个人。"))
        awaited.address = address.parse(found[0]).untagged
    with Mailboxes() as boxes:
        boxes.refresh()
        awaited.seen = [mail.id for mail in _new_mail(boxes, awaited, time.time())]
        awaited.saw_all = not boxes.failed
    return awaited


def is_wanted() -> bool:
    with store.transaction() as run:
        return bool(_open(run))


def check() -> None:
    """While any mailbox cannot be read, no nudge is drafted, since the answer may be in it."""
    with store.transaction() as run:
        held, now = _open(run), time.time()
    with Mailboxes(unattended=True) as boxes:
        gaps = boxes.refresh()
        # After a long time off, the answer may be among the mail that is still being fetched.
        is_whole = gaps.paused or not gaps.waiting
        for entry in held:
            assert entry.awaited
            new = _new_mail(boxes, entry.awaited, entry.made)
            if is_due := is_whole and entry.due is not None and entry.due <= now:
                new += _thrown_away(boxes, entry.awaited, entry.made)
            asked = _asked(boxes, entry.awaited, entry.made) if entry.kind == "follow_up" else None
            if asked:
                related = boxes.related(asked.conversation)
                new = [replace(m, conversation=asked.conversation) if m.conversation in related else m for m in new]
            is_due &= not boxes.failed
            with store.transaction() as run, at(user.desk_of(run, entry.language)):
                # It may have been changed while the mailbox was read.
                if entries.find(run, entry.id) != entry:
                    continue
                if entry.kind == "watch":
                    _tell(run, entry, new)
                else:
                    _follow_up(run, entry, [mail for mail in new if not _is_automatic(mail)], asked, is_due)
    if boxes.failed:
        _tell_of_trouble(boxes)


def _tell_of_trouble(boxes: Mailboxes) -> None:
    """Once a day."""
    with store.transaction() as run, at(user.desk_of(run)):
        title = say("Follow-ups and alerts cannot see all mail", "跟进和来信提醒无法查看全部邮件")
        then = say("Nothing counts as unanswered until it can be read.", "在恢复之前，不会把任何邮件视为未回复。")
        waiting.post(
            run, Item(f"awaited-fault/{desk().now().date()}", "notice", title, f"{plain(boxes.trouble)} {then}")
        )


def _open(run: Run) -> list[Entry]:
    """A nudge that is held up, by the cap or a model that is down, can still be spared by an answer."""
    held_up = (entries.find(run, request.source) for request in runs.queued(run))
    ended = [entry for entry in held_up if entry and entry.state == "done"]
    return [entry for entry in [*entries.in_state(run, "active"), *ended] if entry.awaited]


def _thrown_away(boxes: Mailboxes, awaited: Awaited, made: float) -> list[Mail]:
    """An answer may have been read on a phone and deleted while the server was off."""
    boxes.refresh(only=DISCARDED)
    found = (mail for role in DISCARDED for mail in _new_mail(boxes, awaited, made, role))
    return [mail for mail in found if mail.date.timestamp() >= made]


def _new_mail(boxes: Mailboxes, awaited: Awaited, made: float, role: str | None = None) -> list[Mail]:
    since = datetime.fromtimestamp(made - _LONGEST_DELAY * awaited.saw_all, UTC)
    sender = awaited.address or awaited.person
    # The address may have a +tag between its two halves.
    terms = tuple((Term("sender", part),) for part in sender.split("@") if part.strip())
    found = boxes.matches(Query(terms, since=since, role=role, limit=_MOST_MAILS))
    theirs = (mail for mail in found if awaited.address in ("", mail.author) and mail.folder not in ("drafts", "sent"))
    return [mail for mail in theirs if mail.id not in awaited.seen]


def _is_automatic(mail: Mail) -> bool:
    return mail.details["bulk"] or mail.details["no_reply"]


def _asked(boxes: Mailboxes, awaited: Awaited, made: float) -> Mail | None:
    """The user's mail that awaits the answer. With none, any mail from the person is one."""
    terms = ((Term("recipients", awaited.address),), *(((Term("", awaited.about),),) if awaited.about else ()))
    before = datetime.fromtimestamp(made + _SENT_SOON_AFTER, UTC)
    found = boxes.matches(Query(terms, before=before, limit=_MOST_MAILS))
    if not (asked := next((mail for mail in found if mail.own and mail.folder != "drafts"), None)):
        return None
    answers = (mail for mail in boxes.conversation(asked.conversation) if mail.author == awaited.address)
    earlier = (mail for mail in answers if mail.id in awaited.seen or mail.date.timestamp() < made - _LONGEST_DELAY)
    return None if any(mail.date > asked.date and not _is_automatic(mail) for mail in earlier) else asked


def _tell(run: Run, entry: Entry, new: list[Mail]) -> None:
    assert entry.awaited
    title = say(f"{entry.awaited.person} has written", f"{entry.awaited.person} 来信了")
    told = [
        waiting.post(run, Item(f"{entry.id}/{mail.id}", "mail", title, _line(mail), source=entry.id))
        for mail in reversed(new)
    ]
    if any(told) and not entry.awaited.every_time:
        entry.state = "done"
        entries.keep(run, entry)


def _follow_up(run: Run, entry: Entry, new: list[Mail], asked: Mail | None, is_due: bool) -> None:
    assert entry.awaited
    person, id = entry.awaited.person, f"{entry.id}/{entry.due}"
    if answers := [mail for mail in new if not asked or mail.conversation == asked.conversation]:
        title = say(f"{person} has answered", f"{person} 已回复")
        item = Item(f"{entry.id}/{answers[0].id}", "mail", title, _line(answers[0]), source=entry.id)
        waiting.post(run, item, push=False)
        runs.withdraw(run, entry.id)
    elif entry.due is None or not is_due:
        return
    elif entry.runs_a_model:
        which = say(f" It is about mail {asked.id}.", f"相关邮件是 {asked.id}。") if asked else ""
        other = say(f" They did send mail {new[0].id}.", f"对方另发来了邮件 {new[0].id}。") if new else ""
        who = entry.awaited.address
        facts = say(f"{who} has not answered me.", f"{who} 还没有回复我。") + which + other
        request = runs.Request(id, wording.unanswered(entry), f"{entry.text}\n\n{facts}", "draft", entry.id)
        request.language, request.due = entry.language, entry.due
        runs.enqueue(run, request)
    else:
        lines = [say("Your mail: ", "你的邮件：") + _line(asked)] if asked else []
        lines += [say("They wrote about something else: ", "对方另有来信：") + _line(mail) for mail in new[:3]]
        item = Item(id, "reminder", wording.unanswered(entry), "\n\n".join(lines), source=entry.id, due=entry.due)
        item.late = time.time() - entry.due > runs.LATE_SECONDS
        waiting.post(run, item)
    entry.state, entry.due = "done", None
    entries.keep(run, entry)


def _line(mail: Mail) -> str:
    subject = plain(mail.subject[:200]) or say("(no subject)", "（无主题）")
    return f"**{subject}** · {plain(mail.sender[:200])} · {mail.date.astimezone(desk().zone):%Y-%m-%d %H:%M}"
