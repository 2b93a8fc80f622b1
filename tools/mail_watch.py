"""Watching the inbox, and the rules for it. Each rule, and watching itself, starts only with the user's approval."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from staffroom.database import Run
from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.later import alarm, cap, consent, presence, store, waiting
from staffroom.services.mail.words import fold
from staffroom.toolkit import Proposal, Result, tool, without_empty
from staffroom.watch import rules, state, wording
from staffroom.watch.rules import Rule
from staffroom.watch.state import Kind, NewMail, Sorted, Watch
from tools.reminders import list_reminders

Short = Annotated[str, Field(max_length=200)]
_MOST_LISTED = 20


def _switch(proposal: Proposal) -> str:
    if not proposal.args["on"]:
        return _stop()
    from staffroom.watch import listening

    listening.start(Watch(proposal.args["drafts"], desk().language))
    return say("New mail is watched from now on.", "从现在起关注新邮件。")


def _stop() -> str:
    with store.transaction() as run:
        state.keep_watch(run, None)
    return say("Your inbox is no longer watched. Your rules are kept.", "已停止关注收件箱，规则仍然保留。")


@tool(act=_switch, tells_of_others=False, worth_telling=False)
def watch_inbox(on: bool = True, drafts: bool = True) -> Result:
    """Start or stop sorting all new mail as it comes, and drafting answers."""
    consent.refuse_unattended()
    args = {"on": on, "drafts": drafts}
    if not on:
        if consent.is_plain("unwatch"):
            return Result(args, shown=_stop(), final=True)
        return Result(args, proposal=Proposal(args, say("**Stop watching your inbox**", "**停止关注收件箱**")))
    lines = [
        say(
            "New mail is sorted into needs an answer, worth knowing, and ignore. Old mail is left alone.",
            "每封新邮件会被分为需要回复、值得一看和忽略三类。现有邮件不受影响。",
        ),
        say(
            f"What code and rules cannot sort is sent to the model, within {cap.limit():,} background tokens a day.",
            f"代码和规则无法分类的邮件会发给模型，每天的后台用量不超过 {cap.limit():,} 个 token。",
        ),
        say("What needs an answer gets a draft in Drafts.", "需要回复的邮件会在草稿箱中生成草稿。")
        if drafts
        else say("No drafts are written.", "不生成草稿。"),
        say(
            "Nothing is sent, and no calendar is changed, without your approval.",
            "未经你批准，不会发送邮件或更改日历。",
        ),
    ]
    card = say("**Watch your inbox**", "**关注收件箱**") + "\n\n" + "\n".join(f"- {line}" for line in lines)
    return Result(args, proposal=Proposal(args, card), notice=_no_server())


def _no_server() -> str:
    if presence.is_served():
        return ""
    return say("Mail is watched only while `staffroom serve` runs.", "只有在 `staffroom serve` 运行时才会关注邮件。")


@tool()
def list_mail_rules() -> Result:
    """Whether the inbox is watched, the rules for it, and how the latest mail was sorted."""
    with store.transaction() as run:
        found, latest = _setting(run), state.history(run)[:_MOST_LISTED]
    rows = [
        {"id": mail.id, "from": mail.sender, "subject": mail.subject, "kind": mail.kind, "by": mail.by}
        for mail in latest
    ]
    lines = [say("\n\nLatest mail:\n", "\n\n最近的邮件：\n")] * bool(latest)
    lines += [f"- {wording.outcome(mail)}" for mail in latest]
    return replace(found, data=found.data | {"sorted": rows}, shown=found.shown + "\n".join(lines))


@tool()
def list_all_set() -> Result:
    """All that is set or due, mail rules included."""
    first = list_reminders.function()
    with store.transaction() as run:
        found = _setting(run)
    if not any(found.data.values()):
        return first
    return Result(first.data | found.data, shown=f"{first.shown}\n\n{found.shown}", refs={**first.refs, **found.refs})


def _setting(run: Run) -> Result:
    watch, known = state.watch(run), rules.read(run)
    lines = "\n".join(f"- {wording.rule(rule)}" for rule in known) or say("It has no rules.", "还没有规则。")
    data = {"watching": bool(watch), "drafts": bool(watch and watch.drafts)}
    return Result(
        data | {"rules": [without_empty(asdict(rule)) for rule in known]},
        shown=f"{wording.watching(watch)}\n\n{lines}",
        refs={rule.id: f"mail rule: {wording.name(rule)[:80]}" for rule in known},
    )


def _change_rule(proposal: Proposal) -> str:
    with store.transaction() as run:
        if id := proposal.args.get("id"):
            rules.get(run, id)
        rule = Rule(**proposal.sealed["rule"])
        if proposal.args.get("remove"):
            rules.remove(run, rule.id)
            return say("Rule removed: ", "已删除规则：") + wording.name(rule)
        rules.keep(run, rule)
        if corrected := proposal.args.get("corrects"):
            _sort_again(run, corrected, rule)
    alarm.wake(state.SORT_JOB)
    return say("Rule saved: ", "已保存规则：") + wording.name(rule)


def _sort_again(run: Run, id: str, rule: Rule) -> None:
    old = next((mail for mail in state.history(run) if mail.id == id), None)
    if old and state.watch(run):
        waiting.dismiss(run, old.item_id)
        again = NewMail(id, "", "", kind=rule.sort or old.kind, by=rule.id, filing_rule=rule.id, round=old.round + 1)
        state.add(run, [again])


@tool(act=_change_rule, tells_of_others=False, worth_telling=False)
def set_mail_rule(
    words: Annotated[str, Field(max_length=500, description="the rule as the user would say it")] = "",
    sender: Annotated[
        Short, Field(description="address, domain or name. Give this or subject only if they decide")
    ] = "",
    subject: Short = "",
    sort: Annotated[Kind | None, Field(description="answer: needs one; know: worth knowing")] = None,
    move_to: Annotated[Short, Field(description="archive, trash or a folder")] = "",
    mark_read: bool = False,
    corrects: Annotated[Short, Field(description="id, sender or subject of a mail that was sorted wrongly")] = "",
    id: Annotated[Short, Field(description="of a rule to replace whole, or to remove")] = "",
    remove: bool = False,
) -> Result:
    """Propose a rule for new mail, also when the user says that a mail was sorted wrongly."""
    consent.refuse_unattended()
    with store.transaction() as run:
        old = rules.get(run, id) if id or remove else None
        wrong, watched = _sorted_mail(run, corrects) if corrects.strip() else None, state.watch(run)
    if old and remove:
        args: dict[str, Any] = {"id": id, "remove": True}
        card = f"**{say('Remove this mail rule', '删除这条邮件规则')}**\n\n{wording.rule(old)}"
        return Result(args, proposal=Proposal(args, card, {"rule": asdict(old)}))
    sender = wrong.author if wrong and not (words + sender + subject).strip() else sender
    rule = rules.checked(Rule(words, sender, subject, sort, move_to, mark_read))
    rule = replace(rule, id=old.id) if old else rule
    heading = say("Change a mail rule", "修改邮件规则") if old else say("Add a mail rule", "添加邮件规则")
    parts = [f"**{heading}**", wording.rule(rule)]
    parts += [say("It replaces: ", "它将取代：") + wording.rule(old)] if old else []
    parts += [say("It is also applied to: ", "同时应用于：") + wording.mail(wrong)] if wrong else []
    parts += [say("It files mail without asking again. That can be undone.", "整理时不再询问，可以撤销。")] * rule.files
    args = without_empty(asdict(rule) | {"id": id, "corrects": wrong and wrong.id})
    idle = "" if watched else say("Rules apply only while your inbox is watched.", "规则只在关注收件箱时生效。")
    return Result(args, proposal=Proposal(args, "\n\n".join(parts), {"rule": asdict(rule)}), notice=idle)


def _sorted_mail(run: Run, which: str) -> Sorted:
    """The latest that fits."""
    wanted = fold(which).split()
    fitting = [
        mail
        for mail in state.history(run)
        if all(word in fold(f"{mail.id} {mail.sender} {mail.subject}") for word in wanted)
    ]
    if not fitting:
        raise BadInput(f"No mail that was sorted lately fits {which!r}. List them, or leave out `corrects`.")
    if len({mail.author for mail in fitting}) > 1:
        choices = "; ".join(f"{mail.id} {mail.sender}: {mail.subject}" for mail in fitting[:5])
        raise BadInput(f"Mail from several senders fits {which!r}. Ask the user which: {choices}")
    return fitting[0]
