"""The cards and receipts for moving and marking mail, and for undoing that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from staffroom.desk import say
from staffroom.errors import BadInput, PartlyDone, ServiceError
from staffroom.markdown import plain
from staffroom.services.mail import address, filing, merging, moves, text
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.folders import role_by_name
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.moves import Change
from staffroom.services.mail.store import Marks
from staffroom.toolkit import Proposal, Result
from tools.mail_wording import line

_MOST_LISTED, _MOST_SENDERS = 12, 40


def change_of(args: Mapping[str, Any]) -> Change:
    to, flag = text.one_line(args.get("move_to", "")).strip("/"), args.get("flag")
    if args.get("archive") and to and role_by_name(to) != "archive":
        raise BadInput("Give archive or move_to, not both.")
    if args.get("mark_read") and args.get("mark_unread"):
        raise BadInput("Give mark_read or mark_unread, not both.")
    on = Marks(Marks.UNREAD * bool(args.get("mark_unread")) | Marks.FLAGGED * (flag == "on"))
    off = Marks(Marks.UNREAD * bool(args.get("mark_read")) | Marks.FLAGGED * (flag == "off"))
    change = Change("archive" if args.get("archive") else to, on, off)
    if change == Change():
        raise BadInput("Say what to do: archive, move_to, mark_read, mark_unread, flag or undo.")
    return change


def propose(boxes: Mailboxes, held: Mapping[Mailbox, list[Entry]], asked: dict[str, Any], notice: str) -> Result:
    change = change_of(asked)

    def plan(box: Mailbox) -> tuple[list[Entry], str]:
        """The mails that it would change, and what the target is called if it exists."""
        folder = change.to and box.folder_called(change.to)
        changed = [entry for entry in held[box] if change.on or change.off or moves.leaving(box, entry, change.to)]
        return changed, _place(box, folder) if folder else ""

    plans = {box: each for box, each in boxes.each(plan, held).items() if each[0]}
    if not plans:
        if boxes.failed:
            raise ServiceError(boxes.trouble)
        raise BadInput(f"None of that mail can be moved to {change.to}: it is there already, or in Sent or Drafts.")
    mails, places = [some for some, _ in plans.values()], [place for _, place in plans.values()]
    entries = mails[0] if len(mails) == 1 else merging.newest_first(mails)
    heading = _joined([action for action, _ in _actions(change, places[0] or _place_called(change.to))])
    heading = heading[0].upper() + heading[1:] + say(": ", "：") + _count(len(entries))
    notes = [
        _accounts(boxes, {box: len(some) for box, (some, _) in plans.items()}),
        say("The folder is new, and will be made.", "将新建该文件夹。") * bool(change.to and not all(places)),
        say("This can be undone.", "此操作可以撤销。"),
    ]
    card = [f"**{heading}**", *_listing([(each.sender, line(each)) for each in entries]), " ".join(filter(None, notes))]
    args = {"ids": [entry.id for entry in entries]} | {name: value for name, value in asked.items() if value}
    sealed = {"mailboxes": {box.name: [entry.id for entry in some] for box, (some, _) in plans.items()}}
    proposal, notice = Proposal(args, "\n\n".join(card), sealed), f"{plain(boxes.trouble)} {notice}".strip()
    return Result(args, text=card[0] + "\n" + card[1], proposal=proposal, notice=notice)


def propose_undo(boxes: Mailboxes, which: str) -> Result:
    parts = filing.recorded(boxes, which)

    def places(box: Mailbox) -> list[tuple[str, str]]:
        return [
            (_place(box, parts[box].target), _place(box, name)) for each in parts[box].mails for name in each.origins
        ]

    reached = boxes.each(places, parts)
    mails = list({each.id: each for box in reached for each in parts[box].mails}.values())
    actions = []
    if ways := [way for some in reached.values() for way in some]:
        source, homes = (say(", ", "、").join(dict.fromkeys(names)) for names in zip(*ways, strict=True))
        actions.append(say(f"move from {source} back to {homes}", f"从{source}移回{homes}"))
    on = Marks(sum(mark for mark in Marks if any(each.taken_off & mark for each in mails)))
    off = Marks(sum(mark for mark in Marks if any(each.put_on & mark for each in mails)))
    actions += [action for action, _ in _actions(Change("", on, off), "")]
    count = _count(len(mails))
    heading = say(f"Undo for {count}: {_joined(actions)}", f"撤销（{count}）：{_joined(actions)}")
    rows = [(each.sender, f"**{plain(each.subject) or '-'}** · {plain(each.sender)}") for each in mails]
    where = _accounts(boxes, {box: len(parts[box].mails) for box in reached})
    card = "\n\n".join(filter(None, [f"**{heading}**", *_listing(rows), where]))
    args, sealed = {"undo": next(iter(parts.values())).id}, {"mailboxes": [box.name for box in reached]}
    return Result(args, text=card, proposal=Proposal(args, card, sealed), notice=plain(boxes.trouble))


def _accounts(boxes: Mailboxes, counts: Mapping[Mailbox, int]) -> str:
    named = say(", ", "、").join(f"{plain(box.account.name)} ({count})" for box, count in counts.items())
    return say(f"Account: {named}.", f"账户：{named}。") * boxes.are_several


def carry_out(proposal: Proposal) -> str:
    if which := proposal.args.get("undo"):
        restored, missing = filing.undo(which, proposal.sealed.get("mailboxes"))
        receipt = say(f"{_count(restored)} put back as before", f"{_count(restored)}已恢复原状")
        if missing:
            rest = say(f"; {missing} had since been moved or deleted.", f"；另有 {missing} 封此后已被移动或删除。")
            raise PartlyDone(receipt + rest)
        return receipt + say(".", "。")
    change, ids = change_of(proposal.args), proposal.args["ids"]
    filing.file_mail(ids, change, proposal.sealed.get("mailboxes"))
    done = say(" and ", "，").join(outcome for _, outcome in _actions(change, _place_called(change.to)))
    return say(f"{_count(len(ids))} {done}.", f"{_count(len(ids))}{done}。")


def _actions(change: Change, place: str) -> list[tuple[str, str]]:
    """Each as it is proposed, and as it is reported."""
    archives = role_by_name(change.to) == "archive"
    wordings = [
        (archives, ("archive", "归档"), ("archived", "已归档")),
        (change.to and not archives, (f"move to {place}", f"移到{place}"), (f"moved to {place}", f"已移到{place}")),
        (Marks.UNREAD in change.off, ("mark as read", "标为已读"), ("marked as read", "已标为已读")),
        (Marks.UNREAD in change.on, ("mark as unread", "标为未读"), ("marked as unread", "已标为未读")),
        (Marks.FLAGGED in change.on, ("flag", "加星标"), ("flagged", "已加星标")),
        (Marks.FLAGGED in change.off, ("unflag", "取消星标"), ("unflagged", "已取消星标")),
    ]
    return [(say(*action), say(*outcome)) for applies, action, outcome in wordings if applies]


def _place(box: Mailbox, folder: str) -> str:
    role = box.store.folders().get(folder, "")
    return _known_places().get(role) or f"“{plain(box.store.title(folder))}”"


def _place_called(title: str) -> str:
    return _known_places().get(role_by_name(title)) or f"“{plain(title)}”"


def _known_places() -> dict[str, str]:
    return {
        "inbox": say("the inbox", "收件箱"),
        "trash": say("Trash", "回收站"),
        "junk": say("Junk", "垃圾邮件"),
        "sent": say("Sent", "已发送"),
        "drafts": say("Drafts", "草稿箱"),
        **dict.fromkeys(("archive", "all"), say("the archive", "归档")),
    }


def _listing(mails: Sequence[tuple[str, str]]) -> list[str]:
    """From each mail's sender and line: a count by sender, and the first mails."""
    lines = [f"- {each}" for _, each in mails[:_MOST_LISTED]] + _more(len(mails) - _MOST_LISTED)
    if len(mails) == 1:
        return lines
    keys = [" ".join(person.key for person in address.in_header(sender)) or sender for sender, _ in mails]
    names, counts = dict(zip(keys, (sender for sender, _ in mails), strict=True)), Counter(keys).most_common()
    senders = [f"- {plain(names[key])}{say(': ', '：')}{count}" for key, count in counts[:_MOST_SENDERS]]
    senders += _more(sum(count for _, count in counts[_MOST_SENDERS:]))
    return [
        "\n".join([say("By sender:", "按发件人："), "", *senders]),
        "\n".join([say("Mails:", "邮件："), "", *lines]),
    ]


def _more(count: int) -> list[str]:
    return [say(f"- and {count} more", f"- 另有 {count} 封")] * (count > 0)


def _joined(actions: list[str]) -> str:
    return say(" and ", "并").join(actions)


def _count(count: int) -> str:
    return say(f"{count} mail{'s' * (count != 1)}", f"{count} 封邮件")
