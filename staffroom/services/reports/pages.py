"""The text that was fetched from each address, and the passages in it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from staffroom.markdown import plain
from staffroom.services.reports import prose

_SHORTEST_QUOTATION = 12
_LONGEST_GAP = 1000
_CONTEXT = 400
_LINK_TARGET = re.compile(r"(?<=\])\((?:https?:/)?/[^\s)]*\)")


@dataclass(frozen=True)
class Source:
    url: str
    title: str
    text: str

    @property
    def link(self) -> str:
        return f"[{plain(self.title)}]({quote(self.url, safe='%/:?#@!$&*+,;=')})"

    @cached_property
    def language(self) -> prose.Language:
        return prose.language(self.text)

    @cached_property
    def sentences(self) -> list[str]:
        return [words for start, end in self._spans if (words := self.text[start:end].strip())]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return prose.sentences(self.text)

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        return _letters(self.text)

    def passage(self, quotation: str) -> str | None:
        """The whole sentences that hold it, so that no "not" is left outside. An ellipsis stands for any words."""
        parts = [letters for part in re.split(r"…+|\.{3,}", quotation) if (letters := _letters(part)[0])]
        if len("".join(parts).encode()) < _SHORTEST_QUOTATION:
            return None
        letters, places = self._letters
        for first in re.finditer(re.escape(parts[0]), letters):
            reached = first.end()
            for part in parts[1:]:
                if (at := letters.find(part, reached, reached + _LONGEST_GAP + len(part))) < 0:
                    break
                reached = at + len(part)
            else:
                # A search's excerpt repeats words of the page, so the range starts at their last copy.
                start = letters.rfind(parts[0], first.start(), letters.find(parts[1], first.end())) if parts[1:] else 0
                return self._widened(places[max(start, first.start())], places[reached - 1])
        return None

    def _widened(self, first: int, last: int) -> str:
        start, end = (self._spans[bisect_right(self._spans, at, key=lambda span: span[0]) - 1] for at in (first, last))
        # Some pages have no full stops. Half of a number would be a wrong figure.
        before = self.text[max(start[0], first - _CONTEXT) : first]
        after = self.text[last + 1 : min(end[1], last + 1 + _CONTEXT)]
        before = before.lstrip("0123456789,.") if len(before) == _CONTEXT else before
        after = after.rstrip("0123456789,.") if len(after) == _CONTEXT else after
        return " ".join((before + self.text[first : last + 1] + after).split())

    def nearest(self, claim: str) -> str:
        """The two sentences that have most words and numbers in common with it."""

        def marks(text: str) -> set[str]:
            return prose.terms(text) | set(re.findall(r"\d[\d,.]*\d|\d", text))

        wanted = marks(claim)
        return " ".join(sorted(dict.fromkeys(self.sentences), key=lambda each: -len(wanted & marks(each)))[:2])


def _letters(text: str) -> tuple[str, list[int]]:
    """Its letters and numbers, with the place of each. Models do not copy spacing, quotation marks or Markdown."""
    kept = [
        (letter, found.start())
        for found in re.finditer(r"[^\W_]|(?<=\d)\.(?=\d)", text)
        for letter in unicodedata.normalize("NFKC", found[0]).casefold()
    ]
    return "".join(letter for letter, _ in kept), [place for _, place in kept]


def for_model(found: Iterable[Source]) -> str:
    """A blank line parts two sources and occurs in none, so no page can put words in another's mouth."""
    blocks = ([source.title, source.url, *source.text.split("\n")] for source in found)
    return "\n\n".join("\n".join(line for line in block if line.strip()) for block in blocks)


def fetched(results: Iterable[str], addresses: Collection[str]) -> dict[str, Source]:
    """Reads back what `for_model` wrote, and joins all that came from one address."""
    titles: dict[str, str] = {}
    texts: dict[str, dict[str, None]] = {}
    for block in (block for result in results for block in result.split("\n\n")):
        title, url, text = [*block.split("\n", 2), "", ""][:3]
        if text and url in addresses:
            titles[url] = title if titles.get(url, url) == url else titles[url]
            texts.setdefault(url, {})[_LINK_TARGET.sub("", text)] = None
    return {url: Source(url, title, "\n".join(texts[url])) for url, title in titles.items()}
