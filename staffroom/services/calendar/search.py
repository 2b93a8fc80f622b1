"""Finds events by their words and their people."""

import re
from dataclasses import dataclass

from staffroom.services.calendar.event import Details

_FILLER = re.compile(
    r"\b(?:an?|all|and|appointments?|calls?|events?|future|last|meetings?|my|next|the|upcoming|with)\b"
    r"|会议|日程|[和与跟的]"
)


@dataclass(frozen=True)
class Search:
    words: tuple[str, ...]
    names: tuple[re.Pattern[str], ...]

    @classmethod
    def of(cls, query: str = "", guest: str = "") -> Search:
        words = (word.removesuffix("s") if word[3:] else word for word in _fold(query).split())
        # A name starts a word, so that Ann is not found in Joanna.
        names = (rf"(?<![a-z]){re.escape(name)}" for name in re.findall(r'[^\s,<>"]+', _fold(guest)))
        return cls(tuple(words), tuple(map(re.compile, names)))

    @classmethod
    def loose(cls, query: str, guest: str) -> Search:
        """Without the words that a request uses and a title seldom does."""
        return cls.of(_FILLER.sub(" ", _fold(query)), guest)

    def finds(self, about: Details) -> bool:
        """A guest counts who is only named in the title, as in "Lunch with Raj"."""
        if not (self.words or self.names):
            return True
        people = [about["title"], about["organizer"], *about["attendees"]]
        if not any(map(self.names_in, people)):
            return False
        text = _fold(" ".join([*people, about["location"], about["notes"]]))
        return all(word in text for word in self.words)

    def names_in(self, text: str) -> bool:
        return all(name.search(_fold(text)) for name in self.names)


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Imported late, since it brings all of mail with it.
    from staffroom.services.mail.words import fold

    return fold(text).replace("’", "'")
