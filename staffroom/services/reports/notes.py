"""A researcher's notes: each quotation is looked for in the fetched text, and each passage found gets a label."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import TypedDict
from urllib.parse import urlsplit

from staffroom.desk import say
from staffroom.markdown import plain
from staffroom.patterns import deferred
from staffroom.services.reports.pages import Source

_UNQUOTED_PASSAGES = 150
_QUOTATION = deferred(r"<q>(.*?)</q>", re.DOTALL)
_DISPUTE = deferred(r"<disagree>.*?(?:</disagree>|\Z)", re.DOTALL)
_TAG = deferred(r"</?disagree>")


class Passage(TypedDict):
    url: str
    text: str


class Notes(TypedDict):
    passages: list[Passage]
    """The first has the label P1."""
    disputes: list[list[int]]
    """Places in `passages` of those that disagree with each other."""


class Reading:
    """One reading of the notes against the sources."""

    def __init__(self, written: str, sources: Mapping[str, Source]) -> None:
        self.written, self.sources = written, sources
        self.passages: list[Passage] = []
        self.places = {quotation: self._find(quotation) for quotation in _QUOTATION.findall(written)}
        self.unquoted = not self.passages
        if self.unquoted:
            rows = zip_longest(*([(url, one) for one in dict.fromkeys(s.sentences)] for url, s in sources.items()))
            openings = [entry for row in rows for entry in row if entry][:_UNQUOTED_PASSAGES]
            for url, sentence in sorted(openings, key=lambda entry: entry[0]):
                self._find(sentence[:200], url)

    def _find(self, quotation: str, url: str = "") -> int | None:
        for source in [self.sources[url]] if url else self.sources.values():
            if text := source.passage(quotation):
                if (passage := Passage(url=source.url, text=text)) not in self.passages:
                    self.passages.append(passage)
                return self.passages.index(passage)
        return None

    def notes(self) -> Notes:
        sides = (
            {place for quotation in _QUOTATION.findall(dispute) if (place := self.places.get(quotation)) is not None}
            for dispute in _DISPUTE.findall(self.written)
        )
        return Notes(passages=self.passages, disputes=[sorted(places) for places in sides if len(places) > 1])

    def for_writer(self) -> str:
        def labelled(quotation: re.Match[str]) -> str:
            place = self.places[quotation[1]]
            return f"(in no source, so not to be used: {quotation[1]})" if place is None else self._labelled(place)

        rest = map(self._labelled, range(len(self.passages) * self.unquoted))
        labels: dict[str, list[str]] = {}
        for number, passage in enumerate(self.passages, 1):
            labels.setdefault(passage["url"], []).append(f"P{number}")
        origins = (
            f"- {', '.join(each)}: {self.sources[url].title} ({urlsplit(url).netloc})" for url, each in labels.items()
        )
        return "\n".join([_QUOTATION.sub(labelled, self.written), *rest, "", "Whose passages these are:", *origins])

    def _labelled(self, place: int) -> str:
        return f"[P{place + 1}] “{self.passages[place]['text']}”"

    def for_user(self) -> str:
        """For when no report follows."""

        def quoted(quotation: re.Match[str]) -> str:
            if (place := self.places[quotation[1]]) is None:
                return f"“{plain(quotation[1])}” " + say("(⚠ found in no source)", "（⚠ 来源中没有这句话）")
            passage = self.passages[place]
            return f"“{plain(passage['text'])}” ({self.sources[passage['url']].link})"

        return _QUOTATION.sub(quoted, _TAG.sub("", self.written))
