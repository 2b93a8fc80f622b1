"""The user's rules for new mail. Each was approved as it is stored."""

import re
from dataclasses import asdict, dataclass, field
from uuid import uuid4

from staffroom.database import Run
from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.later import store
from staffroom.services.mail import address, words
from staffroom.services.mail.entry import Entry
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


def checked_sender(sender: str) -> str:
    """A name beside an address is dropped, since only the address is compared."""
    return address.parse(sender).untagged if "@" in sender and not _DOMAIN.fullmatch(sender.lower()) else sender


def _holds(text: str, phrase: str, whole: bool = False) -> bool:
    """ "Li" is not in "Alice", but "invoice" is in "invoices"."""
    text, phrase = (" ".join(words.fold(each).split()) for each in (text, phrase))
    start = "(?<![a-z0-9])" * bool(re.match("[a-z0-9]", phrase))
    end = "(?![a-z0-9])" * bool(whole and re.match("[a-z0-9]", phrase[-1:]))
    return bool(re.search(start + re.escape(phrase) + end, text))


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
