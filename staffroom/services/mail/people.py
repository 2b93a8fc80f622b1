"""Turns what a user or a model calls someone into an address, and never makes one up."""

import re
from collections.abc import Iterable
from functools import cached_property

from staffroom.desk import desk
from staffroom.errors import BadInput
from staffroom.services.mail import account, address, words
from staffroom.services.mail.address import Person
from staffroom.services.mail.mailbox import Mailbox, open_mailbox
from staffroom.services.mail.sync import Gaps

MOST_RECIPIENTS = 500

_AUTOMATIC = re.compile(r"(?<![a-z])(?:no|do[-_.]?not)[-_.]?reply|^(?:notifications?|mailer-daemon)[@+-]")


def recipients(entries: list[str]) -> list[str]:
    with open_mailbox() as box:
        return [str(person) for person in AddressBook(box).resolve(entries)]


def distinct(people: Iterable[Person], besides: Iterable[Person] = ()) -> list[Person]:
    taken = {person.key for person in besides}
    kept: dict[str, Person] = {}
    for person in people:
        if person.key not in taken:
            kept.setdefault(person.key, person)
    return list(kept.values())


class AddressBook:
    def __init__(self, box: Mailbox) -> None:
        self._box = box

    def resolve(self, entries: Iterable[str]) -> list[Person]:
        entries = list(entries)
        if any(len(entry) > 20_000 for entry in entries):
            raise BadInput("A recipient is longer than 20,000 characters.")
        pieces = [piece for entry in entries for piece in address.split(entry)]
        if len(pieces) > MOST_RECIPIENTS:
            raise BadInput(f"A mail can have at most {MOST_RECIPIENTS} recipients in a field.")
        return distinct(person for piece in pieces for person in self._people(piece))

    @cached_property
    def _gaps(self) -> Gaps:
        return self._box.refresh()

    def _past(self, fragment: str) -> tuple[list[Person], str]:
        waiting = self._gaps.waiting
        return self._box.index.people(fragment), f" ({waiting} older mails are not indexed yet)" if waiting else ""

    def _people(self, entry: str) -> list[Person]:
        if "@" in entry:
            return [self._grounded(address.parse(entry))]
        for label, meant in desk().preferences.items():
            if _label(label) == _label(entry):
                return [address.parse(one) if "@" in one else self._named(one) for one in address.split(meant)]
        if _label(entry) in ("me", "myself", "我", "我自己") and (own := account.me()):
            return [own]
        return [self._named(entry)]

    def _grounded(self, person: Person) -> Person:
        grounds = desk().grounds
        if grounds is None:
            return person
        # Whole addresses only: ana@example.co is not found in dana@example.com.
        whole = re.compile(rf"(?<![a-z0-9_.+-]){re.escape(person.key)}(?!\.?[a-z0-9_-])")
        texts = [*grounds, *desk().preferences.values(), str(account.me() or "")]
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
        wanted = _name_words(name)
        past, gap = self._past(max(wanted, key=len)) if wanted else ([], "")
        named = [person for person in past if _answers_to(person, wanted)]
        matches = distinct(person for person in named if not _is_relay(person))
        if len(matches) == 1:
            return address.parse(str(matches[0]))
        if matches:
            raise BadInput(f"{name!r} could be: {_listed(matches)}. Ask the user which one.")
        if named:
            raise BadInput(
                f"{name!r} is in past mail only with a no-reply or list address: {_listed(distinct(named))}. "
                "Ask the user for the address."
            )
        near = f" Similar: {_listed(distinct(past))}." if past else ""
        raise BadInput(f"Nobody called {name[:200]!r} is in past mail{gap}.{near} Ask the user for the address.")


def _label(text: str) -> str:
    return re.sub(r"^(?:the |my |我的)", "", words.fold(text).replace("_", " ").strip())


def _name_words(text: str) -> list[str]:
    return words.terms(re.sub(r"""[.,_+'"()\[\]-]""", " ", text))


def _answers_to(person: Person, wanted: list[str]) -> bool:
    own = _name_words(f"{person.name} {person.address.rpartition('@')[0]}")
    return all(word in own or (words.is_unspaced(word) and len(word) > 1 and word in "".join(own)) for word in wanted)


def _is_relay(person: Person) -> bool:
    """Services and mailing lists put a person's name on an address of their own."""
    return bool(_AUTOMATIC.search(person.key)) or " via " in person.name


def _listed(people: list[Person]) -> str:
    return "; ".join(map(str, people[:8])) + (f"; and {len(people) - 8} more" if len(people) > 8 else "")
