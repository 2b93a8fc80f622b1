"""Turns what a user or a model calls someone into an address, and never makes one up."""

import re
from collections.abc import Iterable
from email.utils import unquote
from functools import cached_property

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.services.mail import account, address, words
from staffroom.services.mail.address import Person, takes_no_replies
from staffroom.services.mail.entry import Standing
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.mistakes import mistake
from staffroom.services.mail.sync import Gaps

MOST_RECIPIENTS = 500

_ME = ("me", "myself", "我", "我自己")


def recipients(entries: list[str]) -> list[str]:
    """For callers that cannot show a caution, so a name that may yet prove ambiguous is put to the user."""
    with Mailboxes() as boxes:
        return [str(person) for person in AddressBook(boxes, settles_early=False).resolve(entries)]


def distinct(people: Iterable[Person], besides: Iterable[Person] = ()) -> list[Person]:
    taken = {person.key for person in besides}
    kept: dict[str, Person] = {}
    for person in people:
        if person.key not in taken:
            kept.setdefault(person.key, person)
    return list(kept.values())


def is_stranger(boxes: Mailboxes, name: str) -> bool:
    """Whether no indexed mail has anyone like that, by name or address."""
    wanted = _name_words(name)
    return bool(wanted) and not any(boxes.people(max(wanted, key=len), each) for each in ("placed", "unplaced"))


class AddressBook:
    def __init__(self, boxes: Mailboxes, *, settles_early: bool = True) -> None:
        """`settles_early` lets a name be settled, with a caution, before all mail is indexed."""
        self._boxes, self._settles_early = boxes, settles_early
        self.cautions: list[str] = []

    def resolve(self, entries: Iterable[str]) -> list[Person]:
        entries = list(entries)
        if any(len(entry) > 20_000 for entry in entries):
            raise BadInput(say("A recipient is longer than 20,000 characters.", "有一个收件人超过了 20000 个字符。"))
        runs = [run for entry in entries for run in address.split(entry)]
        if sum(map(len, runs)) > MOST_RECIPIENTS:
            raise BadInput(
                say(
                    f"A mail can have at most {MOST_RECIPIENTS} recipients in a field.",
                    f"每一栏最多 {MOST_RECIPIENTS} 位收件人。",
                )
            )
        return distinct(person for run in runs for piece in self._apart(run) for person in self._people(piece))

    def _apart(self, run: list[str]) -> list[str]:
        """Whether "Morgan, Sam" is one person or two. In doubt it is one, so that no stranger gets the mail."""
        *before, last = run
        if "@" not in last:
            is_pair = len(run) == 2 and not any(map(self._is_someone, run))
            if not (is_pair and (one := self._matches(whole := ", ".join(run)))):
                return run
            self._doubt_comma(whole, one[0], before)
            return [whole]
        others = []
        while before and (last.startswith('"') or self._is_someone(before[0])):
            others.append(before.pop(0))
        if not before:
            return run
        person = address.parse(last)
        person = person._replace(name=", ".join(filter(None, [*map(unquote, before), person.name])))
        self._doubt_comma(", ".join([*before, last]), person, before)
        return [*others, str(person)]

    def _is_someone(self, piece: str) -> bool:
        """A remembered name, or the full name of someone in past mail, and so not half of a name."""
        if _label(piece) in (*_ME, *map(_label, desk().preferences)):
            return True
        is_full = len(_name_words(piece)) > 1 or words.is_unspaced(piece)
        return is_full and any(_name_words(known.name) == _name_words(piece) for known in self._matches(piece))

    def _doubt_comma(self, written: str, person: Person, names: list[str]) -> None:
        if any(distinct(self._matches(name), [person]) for name in names):
            self.cautions.append(
                say(
                    f"“{written}” was read as one person, {person.address}. If it means several, list them apart.",
                    f"“{written}”按一个人（{person.address}）处理；如果是多人，请分开列出。",
                )
            )

    def _matches(self, name: str, standing: Standing = "placed") -> list[Person]:
        wanted = _name_words(name)
        past = self._past(max(wanted, key=len), standing)[0] if wanted else []
        return [person for person in past if _answers_to(person, wanted)]

    @cached_property
    def _gaps(self) -> Gaps:
        return self._boxes.refresh()

    def _past(self, fragment: str, standing: Standing = "placed") -> tuple[list[Person], str]:
        unseen = self._unseen()
        return self._boxes.people(fragment, standing), unseen and say(f" ({unseen})", f"（{unseen}）")

    def _unseen(self) -> str:
        waiting = self._gaps.waiting
        gaps = [say(f"{waiting} older mails are not indexed yet", f"还有 {waiting} 封较早的邮件尚未建立索引")] * bool(
            waiting
        )
        names = (box.account.name for box in self._boxes.failed)
        gaps += [say(f"the account “{name}” could not be read", f"账户“{name}”无法读取") for name in names]
        return say(", and ", "，且").join(gaps)

    def _people(self, entry: str) -> list[Person]:
        if "@" in entry:
            return [self._complete(self._grounded(address.parse(entry)))]
        for label, meant in desk().preferences.items():
            if _label(label) == _label(entry):
                pieces = [piece for run in address.split(meant) for piece in self._apart(run)]
                return [self._complete(address.parse(one)) if "@" in one else self._named(one) for one in pieces]
        if _label(entry) in _ME and (own := account.me()):
            return [own]
        return [self._named(entry)]

    def _complete(self, person: Person) -> Person:
        """dana@example is a slip, unless mail has come from there, as it may inside a company."""
        if address.lacks_top_domain(person.address) and distinct([person], self._past(person.key)[0]):
            raise mistake(
                say(f"{person.address} lacks an ending such as .com.", f"{person.address} 缺少 .com 之类的结尾。"),
                model="Ask the user for the whole address.",
                user=say("Write the whole address.", "请填写完整的地址。"),
            )
        return person

    def _grounded(self, person: Person) -> Person:
        grounds = desk().grounds
        if grounds is None:
            return person
        # Whole addresses only: ana@example.co is not found in dana@example.com.
        whole = re.compile(rf"(?<![a-z0-9_.+-]){re.escape(person.key)}(?!\.?[a-z0-9_-])")
        texts = [*grounds, *desk().preferences.values(), *account.own_addresses(), str(account.me() or "")]
        if any(whole.search(text.lower().replace("\\n", " ")) for text in texts):
            return person
        past, gap = self._past(person.key)
        if any(known.key == person.key for known in past):
            return person
        raise BadInput(
            f"{person.address} is not in the user's words or in past mail{gap}. "
            "Never guess an address: give the person's name, or ask the user."
        )

    def _named(self, name: str) -> Person:
        named = self._matches(name)
        matches = distinct(person for person in named if not _is_relay(person))
        if len(matches) == 1:
            self._doubt_early(name, matches[0])
            return address.parse(str(matches[0]))
        name = name[:200]
        if matches:
            fact = say(f"“{name}” could be: {_listed(matches)}.", f"“{name}”可能是：{_listed(matches)}。")
            raise mistake(fact, model="Ask the user which one.", user=_write_it())
        if named:
            fact = say(
                f"“{name}” is in past mail only with a no-reply or list address: {_listed(distinct(named))}.",
                f"以往邮件中的“{name}”只有不接收回复的地址或邮件列表地址：{_listed(distinct(named))}。",
            )
            raise mistake(fact, model="Ask the user for the address.", user=_write_it())
        if unplaced := distinct(self._matches(name, "unplaced")):
            fact = say(
                f"“{name}” is only in imported mail whose folder is unknown, which may be spam: {_listed(unplaced)}.",
                f"“{name}”只出现在文件夹不明的导入邮件中，可能是垃圾邮件：{_listed(unplaced)}。",
            )
            raise mistake(fact, model="Ask the user whether that is the address.", user=_write_it())
        wanted = _name_words(name)
        past, gap = self._past(max(wanted, key=len)) if wanted else ([], "")
        fact = say(f"Nobody called “{name}” is in past mail{gap}.", f"以往邮件中没有叫“{name}”的人{gap}。")
        if near := _listed(distinct(past)):
            fact += say(f" Similar: {near}.", f"相近的有：{near}。")
        raise mistake(fact, model="Ask the user for the address.", user=_write_it())

    def _doubt_early(self, name: str, person: Person) -> None:
        if not (unseen := self._unseen()):
            return
        doubt = say(
            f"{person} is the only “{name}” found so far, but {unseen}.",
            f"目前只找到一位“{name}”：{person}，但{unseen}。",
        )
        if not self._settles_early:
            raise mistake(doubt, model="Ask the user whether that is the address.", user=_write_it())
        self.cautions.append(doubt + say(" Check the address.", "请核对地址。"))


def _write_it() -> str:
    return say("Write the address that you mean.", "请填写你要用的邮件地址。")


def _label(text: str) -> str:
    return re.sub(r"^(?:the |my |我的)", "", words.fold(text).replace("_", " ").strip())


def _name_words(text: str) -> list[str]:
    return words.terms(re.sub(r"""[.,_+'’"()\[\]-]""", " ", text))


def _answers_to(person: Person, wanted: list[str]) -> bool:
    own = _name_words(words.name_spellings(f"{person.name} {person.address.rpartition('@')[0]}"))
    return all(word in own or (words.is_unspaced(word) and len(word) > 1 and word in "".join(own)) for word in wanted)


def _is_relay(person: Person) -> bool:
    """Services and mailing lists put a person's name on an address of their own."""
    return takes_no_replies(person) or " via " in person.name


def _listed(people: list[Person]) -> str:
    more = say(f"; and {len(people) - 8} more", f" 等 {len(people)} 人") if len(people) > 8 else ""
    return "; ".join(map(str, people[:8])) + more
