"""How sorted mail and rules are put to the user."""

from staffroom.desk import say
from staffroom.markdown import plain
from staffroom.watch.rules import Rule
from staffroom.watch.state import Kind, Sorted, Watch


def watching(watch: Watch | None) -> str:
    if not watch:
        return say("Your inbox is not watched.", "未关注收件箱。")
    drafts = say("with drafts", "并起草回复") if watch.drafts else say("without drafts", "不起草回复")
    return say(f"Your inbox is watched, {drafts}.", f"正在关注收件箱，{drafts}。")


def kind(which: Kind) -> str:
    return {
        "answer": say("needs an answer", "需要回复"),
        "know": say("worth knowing", "值得一看"),
        "ignore": say("ignored", "已忽略"),
    }[which]


def mail(one: Sorted) -> str:
    return f"**{plain(one.subject) or say('(no subject)', '（无主题）')}** · {plain(one.sender)}"


def outcome(one: Sorted) -> str:
    sorted_as = say("could not be sorted", "未能分类") if one.by == "nobody" else kind(one.kind)
    return f"{mail(one)} · {sorted_as}" + say(" · filed by a rule", " · 已按规则整理") * one.filed


def effect(rule: Rule) -> str:
    """What it really does, whatever its words say."""
    sender, subject, folder = map(plain, (rule.sender, rule.subject, rule.move_to))
    tests = [say(f"from {sender}", f"来自 {sender} ")] * bool(sender)
    tests += [say(f"with “{subject}” in its subject", f"主题含“{subject}”")] * bool(subject)
    which = say(" and ", "且").join(tests) or say("that the model finds to fit these words", "模型认为符合这句话")
    sorts = {
        "answer": say("is sorted as needing an answer", "归为需要回复"),
        "know": say("is sorted as worth knowing", "归为值得一看"),
        "ignore": say("is ignored", "忽略"),
    }
    actions = [sorts[rule.sort]] if rule.sort else []
    actions += [say(f"is moved to “{folder}”", f"移到“{folder}”")] * bool(folder)
    actions += [say("is marked as read", "标为已读")] * rule.mark_read
    return say(f"New mail {which} {' and '.join(actions)}.", f"{which}的新邮件：{'，'.join(actions)}。")


def rule(one: Rule) -> str:
    return f"“{plain(one.words)}” {effect(one)}" if one.words else effect(one)


def name(one: Rule) -> str:
    return plain(one.words) or effect(one)
