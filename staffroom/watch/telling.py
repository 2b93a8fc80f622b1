"""Puts sorted mail before the user. A title can be pushed, so it holds nothing from a mail or a model."""

from collections.abc import Sequence
from uuid import uuid4

from staffroom.database import Run
from staffroom.desk import say
from staffroom.later import store, waiting
from staffroom.later.waiting import Item
from staffroom.markdown import block, plain
from staffroom.watch import state, wording
from staffroom.watch.drafting import Draft
from staffroom.watch.reading import Reading
from staffroom.watch.state import Sorted

_DIGEST = "inbox"
_MOST_LINES = 50


def close(readings: Sequence[Reading]) -> None:
    """For mail that needs no answer. It shares one item, which grows until it is dismissed and is never pushed."""
    with store.transaction() as run:
        told = [each for each in _finish(run, readings) if each.kind == "know" or each.filed]
        if not told:
            return
        before = store.note(run, "watch-digest", {"id": ""})
        if not waiting.find(run, before["id"]):
            before = {"lines": [], "count": 0}
        lines = [*(f"- {wording.outcome(each)}" for each in reversed(told)), *before["lines"]][:_MOST_LINES]
        count, id = before["count"] + len(told), f"{_DIGEST}/{uuid4().hex}"
        more = [say(f"- and {count - len(lines)} more", f"- 另有 {count - len(lines)} 封")] * (count > len(lines))
        title = say(f"New mail to know of ({count})", f"值得留意的新邮件（{count}）")
        hint = say(
            "If one was sorted or filed wrongly, say so in the chat. Filing can be undone.",
            "如果分类或整理有误，请在对话中说明。整理可以撤销。",
        )
        waiting.dismiss_from(run, _DIGEST, "mail")
        waiting.post(run, Item(id, "mail", title, "\n".join([*lines, *more, "", hint]), source=_DIGEST), push=False)
        store.keep_note(run, "watch-digest", {"id": id, "lines": lines, "count": count})


def ask_for_answer(reading: Reading, draft: Draft, *, others: int, push: bool) -> None:
    """Of mails that come together only one is pushed, and it says how many `others` there are."""
    title = say("A mail needs your answer", "有一封邮件需要你回复")
    title += say(", and a draft is ready", "，草稿已写好") * bool(draft.body)
    title += say(f" ({others} more came with it)", f"（同时还有 {others} 封）") * bool(push and others)
    with store.transaction() as run:
        for one in _finish(run, [reading]):
            heading = wording.outcome(one) if one.filed else wording.mail(one)
            parts = [heading, block(reading.entry.details["opening"][:400].strip())]
            if draft.body:
                parts += [say(f"Draft to {plain(draft.to)}, not sent:", f"给 {plain(draft.to)} 的草稿，尚未发送：")]
                parts += [block(draft.body)]
            parts += [f"⚠ {plain(remark)}" for remark in draft.remarks if remark]
            parts += [
                say(
                    "It is in Drafts. Send it from your mail program, or ask in the chat to change or send it.",
                    "草稿在草稿箱中。可在邮件程序中发送，也可在对话中要求修改或发送。",
                )
            ] * bool(draft.body)
            kind: waiting.Kind = "draft" if draft.body else "mail"
            waiting.post(run, Item(one.item_id, kind, title, "\n\n".join(parts)), push=push)


def report(kind: str, title: str, why: str) -> None:
    """Once for each `kind`."""
    with store.transaction() as run:
        waiting.post(run, Item(f"watch-fault/{kind}", "notice", title, plain(why)))


def _finish(run: Run, readings: Sequence[Reading]) -> list[Sorted]:
    """Takes them off the queue. It leaves out any that were off it already."""
    held = {(mail.id, mail.round) for mail in state.queue(run)}
    done = [_sorted(each) for each in readings if (each.mail.id, each.mail.round) in held]
    state.remove(run, [each.mail for each in readings])
    state.remember(run, done)
    return done


def _sorted(reading: Reading) -> Sorted:
    mail, entry = reading.mail, reading.entry
    assert mail.kind
    names = entry.sender[:200], entry.author, entry.subject[:200]
    return Sorted(mail.id, *names, mail.kind, mail.by, bool(mail.filing_rule), mail.round)
