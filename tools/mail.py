"""Finding, reading and filing mail."""

import re
from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput, ServiceError
from staffroom.markdown import block, plain
from staffroom.services.dates import Day
from staffroom.services.mail import exchange, filing, invited, words
from staffroom.services.mail.conversations import WaitingOn
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.folders import Role
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.people import is_stranger
from staffroom.services.mail.query import Query, Term, with_text
from staffroom.toolkit import Result, tool, without_empty
from tools import mail_filing
from tools.mail_wording import GIST, gaps_notice, label, line, line_with_gist

PAGE = 20_000
MOST_FILED = 1000
TEXT_LENGTHS = (2000, 700, 700)
"""How much of the first matches' text a search brings."""
WAITING_LENGTH = 600
"""How much of each mail that waits, so that a deadline shows without another call."""

_FEW_WAITING = 3
_TONE = "how_the_user_writes_to"
_ONLY_WORDS = "that operator is not understood, and was searched for as a word"
_NOT_TRASH = "Trash and Junk were not searched (in:trash, in:junk)"
_UNJUDGED = "Only its text tells whether a mail asks for anything, and by when."
_PARTIAL = "An account was not searched, so do not conclude that a mail, a reply or a task does not exist."
_DAYS = "ISO date or time, -7, fri (the latest), mon+0w (this week's)"


@tool()
def search_email(
    query: Annotated[
        str,
        Field(
            max_length=1000, description="words that must all occur, in:trash, is:bulk, account:NAME; empty: the newest"
        ),
    ] = "",
    sender: Annotated[str, Field(max_length=1000, description="name or address")] = "",
    to: Annotated[str, Field(max_length=1000)] = "",
    since: Annotated[str | None, Field(description=_DAYS)] = None,
    before: Annotated[str | None, Field(description="exclusive")] = None,
    unread: bool = False,
    folder: Role | None = None,
    waiting_on: Annotated[
        WaitingOn | None, Field(description="me: needs my attention or reply; them: I await a reply")
    ] = None,
    limit: Annotated[int | None, Field(ge=1, le=200)] = None,
) -> Result:
    """Search the user's mail, newest first. Words or a sender also bring the first matches' text.
    Put spaces between Chinese words too."""
    start = _moment("since", since) if since else None
    end = _moment("before", before, start) if before else None
    people = tuple((Term(column, name),) for column, name in (("sender", sender), ("recipients", to)) if name.strip())
    limit = limit or (30 if waiting_on or (since and sender) else 10)
    asked = Query(people, (), start, end, unread or None, folder, limit=limit, waiting_on=waiting_on)
    wanted = with_text(asked, query, _moment)
    if wanted.since and wanted.before and wanted.since >= wanted.before:
        raise BadInput("`before` is exclusive and must be later than `since`: for one day, give the next day.")
    with Mailboxes() as boxes:
        found = boxes.search(wanted)
        first = found.entries[: len(TEXT_LENGTHS)] if wanted.wanted else []
        with_files = first or (found.entries if waiting_on == "me" else [])
        tone, attached = exchange.tone(boxes, first), exchange.short_texts(boxes, with_files)
        hint = "" if found.entries else _why_none(boxes, wanted, [sender, to])
    remarks = {
        "more": found.more,
        "matched": "only the beginnings of words" if found.by_beginnings else "",
        "hint": hint,
        "not_searched_yet": found.gaps.waiting,
        "accounts_not_searched": [box.account.name for box in boxes.failed],
        "unreadable": len(found.gaps.problems),
        _TONE: tone,
    }
    lengths = iter(TEXT_LENGTHS * bool(wanted.wanted) + (WAITING_LENGTH,) * limit * bool(waiting_on))
    emails = [
        _summary(entry)
        | _content(entry, wanted.words, next(lengths, 0))
        | without_empty({"attachment_text": attached.get(entry.id)})
        for entry in found.entries
    ]
    worded = line_with_gist if waiting_on else line
    lines = [f"{number}. {worded(entry)}" for number, entry in enumerate(found.entries, 1)]
    lines += [say("\nOlder mail matches too.", "\n还有更早的邮件符合条件。")] * found.more
    cautions = [_UNJUDGED] * bool(waiting_on and not _can_be_shown_whole(found.entries)) + [_PARTIAL] * bool(
        boxes.failed
    )
    none = say("No mail matches.", "没有符合条件的邮件。")
    if boxes.failed:
        none = say("No mail matches in the accounts that could be read.", "能读取的账户中没有符合条件的邮件。")
    return Result(
        {"emails": emails} | without_empty(remarks),
        caution=" ".join(cautions),
        shown="\n".join(lines) or none,
        refs={entry.id: label(entry) for entry in found.entries},
        notice=gaps_notice(found.gaps, boxes.trouble),
    )


def _can_be_shown_whole(entries: list[Entry]) -> bool:
    """Otherwise a list would hide asks and deadlines, and a caution makes the agent read the mails."""
    return len(entries) <= _FEW_WAITING and all(len(entry.details["opening"]) <= GIST for entry in entries)


def _why_none(boxes: Mailboxes, wanted: Query, names: list[str]) -> str:
    if re.search(r"[a-z][:=]", wanted.words):
        return _ONLY_WORDS
    if wanted.role or wanted.folder or wanted.waiting_on or not wanted.wanted:
        return ""
    unknown = [f"nobody called {name[:60]!r} is in the mail searched" for name in names if is_stranger(boxes, name)]
    unknown *= not boxes.failed
    return "; ".join([*unknown, _NOT_TRASH])


@tool()
def read_email(
    id: str,
    attachment: Annotated[str | None, Field(description="read this attachment as the body")] = None,
    offset: Annotated[int, Field(ge=0, description="next_offset, to read on")] = 0,
    conversation: Annotated[bool, Field(description="read all of its conversation")] = False,
) -> Result:
    """Read a mail or a draft. It is not marked as read."""
    with Mailboxes() as boxes:
        if (conversation and not attachment) or boxes.conversation(id):
            return _conversation(boxes, id, offset)
        entry, mail = boxes.read(id)
        tone = {} if attachment or offset else exchange.tone(boxes, [entry])
    text = mail.attachment(attachment).as_text(offset, PAGE + 1) if attachment else mail.body[offset:]
    body, calendars = text[:PAGE], mail.calendars
    events = invited.events(calendars) if calendars else []
    extras = {
        "cc": [str(person) for person in mail.cc],
        "bcc": [str(person) for person in mail.people("bcc")],
        "reply_to": [str(person) for person in mail.people("reply-to") if person not in mail.authors],
        "invitation": bool(calendars),
        "events": events,
        "next_offset": offset + PAGE if len(text) > PAGE else 0,
        _TONE: tone,
    }
    data = _summary(entry) | {
        "to": [str(person) for person in mail.to],
        "body": body,
        "attachments": [{"name": each.name, "type": each.type, "size": len(each.data)} for each in mail.attachments],
    }
    shown = [line(entry), *(_event_line(event) for event in events if "start" in event), block(body)]
    if extras["next_offset"]:
        shown.append(say("The text goes on.", "（后面还有内容。）"))
    if mail.attachments:
        shown.append(say("Attachments: ", "附件：") + plain(", ".join(each.name for each in mail.attachments)))
    garbled = say(f"Some characters in mail {id} could not be decoded.", f"邮件 {id} 中有些字符无法解码。")
    return Result(
        data | without_empty(extras),
        shown="\n\n".join(shown),
        refs={entry.id: label(entry)},
        notice=garbled if "\ufffd" in mail.subject + body else "",
    )


def _conversation(boxes: Mailboxes, id: str, offset: int) -> Result:
    mails = exchange.conversation(boxes, id)
    page, start = [], 0
    for entry, text in mails:
        if offset <= start < offset + PAGE or start < offset < start + len(text):
            page.append((entry, text[max(0, offset - start) : offset + PAGE - start]))
        # A mail's headers take room too.
        start += len(text) + 300
    last = mails[-1][0]
    goes_on = start - 300 > offset + PAGE
    data = {"subject": mails[0][0].subject, "emails": [_summary(entry) | {"body": text} for entry, text in page]}
    extras = {
        "waiting_on": last.waiting_on,
        "next_offset": (offset + PAGE) * goes_on,
        _TONE: exchange.tone(boxes, [last]),
    }
    shown = [f"{line(entry)}\n\n{block(text)}" for entry, text in page]
    return Result(
        data | without_empty(extras),
        shown="\n\n".join(shown + [say("The conversation goes on.", "（后面还有内容。）")] * goes_on),
        refs={entry.id: label(entry) for entry, _ in page},
        notice=plain(boxes.trouble),
    )


@tool(act=mail_filing.carry_out, tells_of_others=False, worth_telling=False)
def file_email(
    ids: Annotated[list[str] | None, Field(max_length=MOST_FILED)] = None,
    query: Annotated[
        str, Field(max_length=1000, description="instead of ids, every match: from:raj after:mon+0w, is:bulk in:inbox")
    ] = "",
    archive: bool = False,
    move_to: Annotated[
        str, Field(max_length=200, description="trash (to delete), inbox, junk, a folder or label")
    ] = "",
    mark_read: bool = False,
    mark_unread: bool = False,
    flag: Literal["on", "off"] | None = None,
    undo: Annotated[
        str, Field(max_length=200, description="alone, with no search first: last, or the change's sender or subject")
    ] = "",
) -> Result:
    """Propose to archive, move, delete or mark mail, or to undo that."""
    asked = {"archive": archive, "move_to": move_to, "mark_read": mark_read, "mark_unread": mark_unread, "flag": flag}
    with Mailboxes() as boxes:
        if undo.strip() and desk().before_edit is not None and any(asked.values()):
            raise BadInput(say("An undo cannot be edited. Approve or reject it.", "撤销无法修改，请批准或拒绝。"))
        if undo.strip():
            return mail_filing.propose_undo(boxes, undo.strip())
        if bool(ids) == bool(query.strip()):
            raise BadInput("Give either ids or query.")
        if ids:
            return mail_filing.propose(boxes, filing.located(boxes, ids), asked, "")
        found = boxes.search(with_text(Query(limit=MOST_FILED), query, _moment))
        # "from:al" must not take Alice's mail.
        if found.by_beginnings or not found.entries:
            raise ServiceError(boxes.trouble) if boxes.failed else BadInput("No mail matches that query.")
        more = say(
            f"More mail matches: these are the newest {MOST_FILED}.",
            f"符合条件的邮件更多，这是最新的 {MOST_FILED} 封。",
        )
        held = filing.indexed(boxes, [entry.id for entry in found.entries])
        return mail_filing.propose(boxes, held, asked, f"{more * found.more} {gaps_notice(found.gaps, '')}".strip())


def _moment(name: str, value: str, after: datetime | None = None) -> datetime:
    zone, today = desk().zone, desk().now().date()
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        try:
            day = Day.model_validate(value)
        except ValueError:
            raise BadInput(f"{name} takes these forms: {_DAYS}. {value[:40]!r} is none of them.") from None
        # Mail lies in the past, so a weekday alone is the latest one, or the first that can end the range.
        if day.weekday and day.week_offset is None:
            today = after.astimezone(zone).date() + timedelta(days=1) if after else today - timedelta(days=6)
        moment = datetime.combine(day.resolve(today), time())
    if not 1 < moment.year < 9999:
        raise BadInput(f"{name} must lie within the years 2 to 9998.")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _summary(entry: Entry) -> dict[str, Any]:
    details = entry.details
    return {
        "id": entry.id,
        "subject": entry.subject,
        "from": entry.sender,
        "to": _few(details["to"]),
        "date": entry.date.astimezone(desk().zone).isoformat(),
        "unread": entry.unread,
        "folder": entry.folder,
        "conversation": entry.conversation,
    } | without_empty(
        {
            "account": ", ".join(entry.accounts),
            "cc": _few(details["cc"]),
            "attachments": details["attachments"][:10],
            "bulk": details["bulk"],
            "no_reply": details["no_reply"],
            "answered": entry.answered,
            "date_doubt": "" if details["date_is_sure"] else "the mail gives no clear time or zone",
        }
    )


def _few(people: list[str]) -> list[str]:
    return people if len(people) <= 4 else [*people[:3], f"and {len(people) - 3} more"]


def _content(entry: Entry, sought: str, length: int) -> dict[str, Any]:
    """With no `length`, a line around the first word that was sought."""
    details = entry.details
    text = details["opening"]
    if not length:
        return {"snippet": words.snippet(text, sought)}
    is_cut = len(text) > length or details["goes_on"]
    if (first := words.first_match(text, sought)) > length * 3 // 4 and is_cut:
        text = f"{text[: length // 3]} … {text[first - length // 6 :]}"
    extras = {
        "text_is_cut": is_cut,
        "events": details["calendars"] and invited.events(details["calendars"]),
    }
    return {"text": text[:length]} | without_empty(extras)


def _event_line(event: dict[str, Any]) -> str:
    headings = {"cancel": say("Cancelled: ", "已取消："), "counter": say("Another time is proposed: ", "建议改期：")}
    heading = headings.get(event.get("kind", ""), say("Event: ", "日程："))
    parts = (event.get("title"), event["start"][:16].replace("T", " "), event.get("location"), event.get("comment"))
    return heading + plain(" · ".join(filter(None, parts)))
