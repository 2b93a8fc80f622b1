"""How a mail is named to the user."""

from staffroom.desk import desk, say
from staffroom.markdown import plain
from staffroom.services.mail import quotations
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.sync import Gaps

GIST = 300


def label(entry: Entry) -> str:
    return f"{'draft' if entry.folder == 'drafts' else f'mail from {entry.sender[:80]}'}: {entry.subject[:80]}"


def line(entry: Entry) -> str:
    to = entry.details["to"]
    parts = [
        f"**{plain(entry.subject) or say('(no subject)', '（无主题）')}**",
        say("to ", "发给 ") + plain(", ".join(to[:3])) if entry.own and to else plain(entry.sender),
        f"{entry.date.astimezone(desk().zone):%Y-%m-%d %H:%M}",
        {"drafts": say("draft", "草稿"), "sent": say("sent", "已发送")}.get(entry.folder),
        say("bulk", "群发") if entry.details["bulk"] else "",
        say("answered", "已回复") if entry.answered else "",
        say("unread", "未读") if entry.unread else "",
        plain(", ".join(entry.accounts)),
    ]
    return " · ".join(filter(None, parts))


def line_with_gist(entry: Entry) -> str:
    text = " ".join(quotations.unmarked(entry.details["opening"]).split())
    return line(entry) + f" · “{plain(text[:GIST])}{'…' * (len(text) > GIST)}”" * bool(text)


def gaps_notice(gaps: Gaps, trouble: str) -> str:
    notices = [plain(trouble)] * bool(trouble)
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
