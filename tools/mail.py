"""Finding, reading and filing mail."""

import re
from datetime import datetime, time, timedelta
from typing import Annotated, Any

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import block, plain
from staffroom.services.dates import Day
from staffroom.services.mail import invited, words
from staffroom.services.mail.conversations import WaitingOn
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.filing import Change, file_mail
from staffroom.services.mail.folders import Role
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.services.mail.query import Query, Term, with_text
from staffroom.services.mail.store import Marks
from staffroom.services.mail.sync import Gaps
from staffroom.toolkit import Proposal, Result, tool

PAGE = 20_000
TEXT_LENGTHS = (2000, 700, 700)
"""How much of the first matches' text a search brings."""
WAITING_LENGTH = 600
"""How much of each mail that waits, so that a deadline shows without another call."""

_ONLY_WORDS = "that operator is not understood, and was searched for as a word"
_DAYS = "ISO date or time, -7, fri (the latest), mon+0w (this week's)"


@tool()
def search_email(
    query: Annotated[str, Field(max_length=1000, description="words that must all occur; empty for the newest")] = "",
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
    limit = limit or (30 if waiting_on else 10)
    asked = Query(people, (), start, end, unread or None, folder, limit=limit, waiting_on=waiting_on)
    wanted = with_text(asked, query, _moment)
    if wanted.since and wanted.before and wanted.since >= wanted.before:
        raise BadInput("`before` is exclusive and must be later than `since`: for one day, give the next day.")
    with open_mailbox() as box:
        found = box.search(wanted)
    remarks = {
        "more": found.more,
        "matched": "only the beginnings of words" if found.by_beginnings else "",
        "hint": "" if found.entries or not re.search(r"[a-z][:=]", wanted.words) else _ONLY_WORDS,
        "not_searched_yet": found.gaps.waiting,
        "unreadable": len(found.gaps.problems),
    }
    lengths = iter(TEXT_LENGTHS if wanted.wanted else [WAITING_LENGTH] * limit if waiting_on else ())
    emails = [_summary(entry) | _content(entry, wanted.words, next(lengths, 0)) for entry in found.entries]
    lines = [f"{number}. {_line(entry)}" for number, entry in enumerate(found.entries, 1)]
    lines += [say("\nOlder mail matches too.", "\n还有更早的邮件符合条件。")] * found.more
    return Result(
        {"emails": emails} | _given(remarks),
        shown="\n".join(lines) or say("No mail matches.", "没有符合条件的邮件。"),
        refs={entry.id: _label(entry) for entry in found.entries},
        notice=_notice(found.gaps),
    )


@tool()
def read_email(
    id: str,
    attachment: Annotated[str | None, Field(description="read this attachment as the body")] = None,
    offset: Annotated[int, Field(ge=0, description="next_offset, to read on")] = 0,
) -> Result:
    """Read a mail or a draft. It is not marked as read."""
    with open_mailbox() as box:
        entry, mail = box.read(id)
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
    }
    data = _summary(entry) | {
        "to": [str(person) for person in mail.to],
        "body": body,
        "attachments": [{"name": each.name, "type": each.type, "size": len(each.data)} for each in mail.attachments],
    }
    shown = [_line(entry), *(_event_line(event) for event in events if "start" in event), block(body)]
    if extras["next_offset"]:
        shown.append(say("The text goes on.", "（后面还有内容。）"))
    if mail.attachments:
        shown.append(say("Attachments: ", "附件：") + plain(", ".join(each.name for each in mail.attachments)))
    garbled = say(f"Some characters in mail {id} could not be decoded.", f"邮件 {id} 中有些字符无法解码。")
    return Result(
        data | _given(extras),
        shown="\n\n".join(shown),
        refs={entry.id: _label(entry)},
        notice=garbled if "\ufffd" in mail.subject + body else "",
    )


def _file(proposal: Proposal) -> str:
    ids, archive, read = (proposal.args[name] for name in ("ids", "archive", "mark_read"))
    file_mail(ids, Change("archive" * archive, off=Marks(read)))
    done = [say("archived", "已归档")] * archive + [say("marked as read", "已标为已读")] * read
    return say(f"{len(ids)} mail{'s' * (len(ids) > 1)} {' and '.join(done)}.", f"{len(ids)} 封邮件{'，'.join(done)}。")


@tool(act=_file, tells_of_others=False, worth_telling=False)
def file_email(
    ids: Annotated[list[str], Field(min_length=1, max_length=1000)], archive: bool = False, mark_read: bool = False
) -> Result:
    """Propose to archive mail from the inbox, to mark it as read, or both."""
    if not (archive or mark_read):
        raise BadInput("Set archive, mark_read or both.")
    with open_mailbox() as box:
        box.refresh()
        entries = [box.entry(mail_id) for mail_id in dict.fromkeys(ids)]
    if archive and (outside := [entry.id for entry in entries if not entry.places("inbox")]):
        raise BadInput(f"Only mail in the inbox can be archived, and these are not in it: {', '.join(outside)}.")
    actions = [say("archive", "归档")] * archive + [say("mark as read", "标为已读")] * mark_read
    heading = say(" and ", "并").join(actions).capitalize()
    args = {"ids": [entry.id for entry in entries], "archive": archive, "mark_read": mark_read}
    description = f"**{heading}**\n\n" + "\n".join(f"- {_line(entry)}" for entry in entries)
    return Result(args, proposal=Proposal(args, description))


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


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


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
    } | _given(
        {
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
    return {"text": text[:length]} | _given(extras)


def _event_line(event: dict[str, Any]) -> str:
    heading = say("Cancelled: ", "已取消：") if event.get("kind") == "cancel" else say("Event: ", "日程：")
    parts = (event.get("title"), event["start"][:16].replace("T", " "), event.get("location"))
    return heading + plain(" · ".join(filter(None, parts)))


def _label(entry: Entry) -> str:
    return f"{'draft' if entry.folder == 'drafts' else f'mail from {entry.sender[:80]}'}: {entry.subject[:80]}"


def _line(entry: Entry) -> str:
    parts = [
        f"**{plain(entry.subject) or say('(no subject)', '（无主题）')}**",
        plain(entry.sender),
        f"{entry.date.astimezone(desk().zone):%Y-%m-%d %H:%M}",
        {"drafts": say("draft", "草稿"), "sent": say("sent", "已发送")}.get(entry.folder),
        say("unread", "未读") if entry.unread else "",
    ]
    return " · ".join(filter(None, parts))


def _notice(gaps: Gaps) -> str:
    notices = []
    if (waiting := gaps.waiting) and gaps.paused:
        notices.append(
            say(
                f"{waiting} older mails were not searched. Gmail limits downloads, so indexing goes on within a day.",
                f"还有 {waiting} 封较早的邮件未被搜索。Gmail 限制每日下载量，索引将在一天内继续。",
            )
        )
    elif waiting:
        notices.append(
            say(
                f"{waiting} older mails are not indexed yet and were not searched. Ask again in a while.",
                f"还有 {waiting} 封较早的邮件尚未建立索引，本次未搜索到它们，请稍后再试。",
            )
        )
    if count := len(gaps.problems):
        named = plain("; ".join(gaps.problems[:5])) + "; …" * (count > 5)
        notices.append(say(f"Mail that could not be read ({count}): {named}", f"无法读取的邮件（{count}）：{named}"))
    return " ".join(notices)
