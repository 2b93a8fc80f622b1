"""The user's rules for new mail. Each was approved as it is stored."""

import re
from dataclasses import asdict, dataclass, field, replace
from uuid import uuid4

from staffroom.database import Run
from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.later import store
from staffroom.services.mail import address, text, words
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.folders import DISCARDED, role_by_name
from staffroom.watch.state import Kind

MOST_RULES = 100
_DOMAIN = re.compile(r"\*?@?((?:[a-z0-9-]+\.)+[a-z]{2,})")


@dataclass(frozen=True)
class Rule:
    words: str
    sender: str = ""
    """An address, a domain or a name."""
    subject: str = ""
    sort: Kind | None = None
    move_to: str = ""
    mark_read: bool = False
    id: str = field(default_factory=lambda: f"m{uuid4().hex[:6]}")

    @property
    def is_judged(self) -> bool:
        """Code has nothing to match, so the model says which mail its words describe."""
        return not (self.sender or self.subject)

    @property
    def files(self) -> bool:
        return bool(self.move_to or self.mark_read)

    def fits(self, mail: Entry) -> bool:
        return not self.is_judged and self._fits_sender(mail) and _holds(mail.subject, self.subject)

    def _fits_sender(self, mail: Entry) -> bool:
        if domain := _DOMAIN.fullmatch(self.sender.lower()):
            return mail.author.endswith((f"@{domain[1]}", f".{domain[1]}"))
        if "@" in self.sender:
            return mail.author == address.parse(self.sender).untagged
        return _holds(mail.sender, self.sender, whole=True)


def checked(given: Rule) -> Rule:
    """As it would be stored, whether the chat or the page gave it."""
    said, sender, subject, folder = map(text.one_line, (given.words, given.sender, given.subject, given.move_to))
    rule = replace(given, words=said, sender=_compared(sender), subject=subject, move_to=folder.strip("/"))
    if not (rule.sort or rule.files):
        raise BadInput(
            say(
                "Say what the rule does: sort mail, move it, or mark it as read.",
                "请说明规则要做什么：分类、移动或标为已读。",
            )
        )
    # A sender or subject with nothing to compare would fit every mail.
    if not all(words.fold(each).strip() for each in [*filter(None, (sender, subject))] or [said]):
        raise BadInput(
            say(
                "Say which mail the rule is for: give words, a sender or a subject.",
                "请说明规则针对哪些邮件：给出规则内容、发件人或主题。",
            )
        )
    if role_by_name(rule.move_to) in ("sent", "drafts", "inbox"):
        raise BadInput(
            say("A rule cannot move mail to Sent, Drafts or the inbox.", "规则不能把邮件移到已发送、草稿箱或收件箱。")
        )
    if rule.is_judged and role_by_name(rule.move_to) in DISCARDED:
        raise BadInput(
            say(
                "A model can misjudge a mail, so only a rule with a sender or subject may throw mail away. "
                "Give one, or another folder.",
                "模型可能误判，所以只有指定了发件人或主题的规则才能丢弃邮件。请指定其一，或换一个文件夹。",
            )
        )
    return rule


def _compared(sender: str) -> str:
    """A name beside an address is dropped, since only the address is compared."""
    return address.parse(sender).untagged if "@" in sender and not _DOMAIN.fullmatch(sender.lower()) else sender


def _holds(line: str, phrase: str, whole: bool = False) -> bool:
    """ "Li" is not in "Alice", but "invoice" is in "invoices"."""
    line, phrase = (" ".join(words.fold(each).split()) for each in (line, phrase))
    start = "(?<![a-z0-9])" * bool(re.match("[a-z0-9]", phrase))
    end = "(?![a-z0-9])" * bool(whole and re.match("[a-z0-9]", phrase[-1:]))
    return bool(re.search(start + re.escape(phrase) + end, line))


def read(run: Run) -> list[Rule]:
    """The newest first, which is also the order in which they count."""
    return [Rule(**each) for each in store.note(run, "watch-rules", [])]


def get(run: Run, id: str) -> Rule:
    if rule := next((rule for rule in read(run) if rule.id == id), None):
        return rule
    raise BadInput(say(f"No rule has the id {id[:40]!r}. List the rules.", f"找不到编号为 {id[:40]!r} 的规则。"))


def keep(run: Run, rule: Rule) -> None:
    """It replaces the rule with its id, and any that differs in nothing else."""
    others = [each for each in read(run) if each.id != rule.id and asdict(each) | {"id": rule.id} != asdict(rule)]
    if len(others) >= MOST_RULES:
        raise BadInput(
            say(f"There can be {MOST_RULES} rules. Remove one.", f"最多 {MOST_RULES} 条规则，请先删除一条。")
        )
    store.keep_note(run, "watch-rules", list(map(asdict, [rule, *others])))


def remove(run: Run, id: str) -> None:
    store.keep_note(run, "watch-rules", [asdict(rule) for rule in read(run) if rule.id != id])
