"""Turns a draft's citations into numbered sources, and marks the claims that no passage supports. No word is cut."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from staffroom.markdown import plain
from staffroom.services.figures import unsupported
from staffroom.services.reports import prose, support
from staffroom.services.reports.notes import Notes
from staffroom.services.reports.pages import Source
from staffroom.services.reports.support import Claim, Doubt, Quoted

MARK = "⚠"
_LINK = r"\[(?P<label>[^\[\]]*)\]\((?P<url>https?://(?:[^\s()]|\([^\s()]*\))+)\)"
_CITATION = re.compile(rf"`[^`\n]+`|{_LINK}|(?P<labels>{prose.LABELS}(?:[ ,]{{0,2}}{prose.LABELS})*)")
_CODE = re.compile(r"(^ *```.*?(?:^ *```|\Z))", re.MULTILINE | re.DOTALL)


class Cited:
    """A draft as the user gets it. `grounds` are all the texts that a figure with no citation may come from."""

    def __init__(
        self, draft: str, notes: Notes, sources: Mapping[str, Source], grounds: Sequence[str], request: str
    ) -> None:
        self._passages = [Quoted(sources[one["url"]], one["text"]) for one in notes["passages"]]
        self._by_address = {unquote(url).rstrip("/"): source for url, source in sources.items()}
        self._request, self._language = request, prose.language(_CITATION.sub(" ", draft))
        self._stray = unsupported(_CITATION.sub(" ", draft), grounds, request)
        self._grounds = grounds
        self._used: list[Quoted] = []
        self.sources: list[Source] = []
        """In the order of their numbers."""
        self.doubts: list[Doubt] = []
        body = "".join(part if place % 2 else self._prose(part) for place, part in enumerate(_CODE.split(draft)))
        sides = ([self._passages[place] for place in dispute] for dispute in notes["disputes"])
        self.one_sided = [each for each in sides if 0 < sum(map(self._is_given, each)) < len(each)]
        """Passages that disagree, where the draft gives some and not all."""
        parts = [body.strip(), *map(self._both_sides, self.one_sided), self._legend(), self._list()]
        self.text = "\n\n".join(filter(None, parts))

    def _prose(self, text: str) -> str:
        # A full stop inside a link or a code span ends no sentence.
        masked = _CITATION.sub(lambda found: found[0] if found["labels"] else "x" * len(found[0]), text)
        return "".join(self._sentence(text[start:end]) for start, end in prose.sentences(masked))

    def _sentence(self, text: str) -> str:
        citations = [found for found in _CITATION.finditer(text) if found["labels"] or found["url"]]
        if not citations:
            return self._uncited(text)
        whole, start, parts = _words(text), 0, []
        cited = [self._cited(found, whole) for found in citations]
        everything = [quoted for each in cited for quoted in each]
        for found, quoted in zip(citations, cited, strict=True):
            words = _words(text[start : None if found is citations[-1] else found.end()])
            doubt = support.doubt(Claim(words, whole, self._language, quoted, everything), self._request)
            if not doubt and "?" in (found["labels"] or ""):
                doubt = Doubt(whole, "it is marked as having no support")
            self.doubts += [doubt] if doubt else []
            # A link stays, unless all that it says is a label.
            link = f"{found[0]} " if found["url"] and not re.fullmatch(r"P?\d+", found["label"]) else ""
            # A bracket straight after ours would make a link of the two.
            gap = " " * text.startswith(("(", "["), found.end())
            parts += [text[start : found.start()], link, self._numbers(quoted), MARK * bool(doubt), gap]
            start = found.end()
        return "".join([*parts, text[start:]])

    def _uncited(self, text: str) -> str:
        if not any(figure in text for figure in self._stray):
            return text
        if not (figures := unsupported(text, self._grounds, self._request)):
            return text
        self.doubts.append(Doubt(_words(text), f"no source gives {', '.join(figures)}", figures))
        end = len(text.rstrip(" \n|"))
        return f"{text[:end]} {MARK}{text[end:]}"

    def _cited(self, citation: re.Match[str], sentence: str) -> list[Quoted]:
        if citation["url"]:
            source = self._by_address.get(unquote(citation["url"]).rstrip("/"))
            found = [Quoted(source, source.nearest(sentence))] if source else []
        else:
            spans = re.findall(r"(\d+)(?:\s*[-–]\s*P?(\d+))?", citation["labels"])
            numbers = (number for first, last in spans for number in range(int(first), int(last or first) + 1))
            found = [self._passages[number - 1] for number in numbers if 0 < number <= len(self._passages)]
        self._used += found
        return found

    def _is_given(self, side: Quoted) -> bool:
        return any(side.source == used.source and side.text in used.text for used in self._used)

    def _numbers(self, cited: Sequence[Quoted]) -> str:
        self.sources = list(dict.fromkeys([*self.sources, *(quoted.source for quoted in cited)]))
        numbers = sorted({self.sources.index(quoted.source) + 1 for quoted in cited})
        return f"[{', '.join(map(str, numbers)) or '?'}]"

    def _both_sides(self, sides: Sequence[Quoted]) -> str:
        lines = [f"- “{plain(side.text)}” {self._numbers([side])}" for side in sides]
        return "\n".join([self._say("**The sources disagree:**", "**来源说法不一：**"), "", *lines])

    def _legend(self) -> str:
        english = f"{MARK} marks a claim for which no supporting passage was found in the sources."
        return self._say(english, f"{MARK} 表示没有在来源中找到支持该说法的原文。") if self.doubts else ""

    def _list(self) -> str:
        lines = [f"{number}. {source.link}" for number, source in enumerate(self.sources, 1)]
        uncited = self._say(f"{MARK} This report cites no source.", f"{MARK} 本报告没有引用任何来源。")
        return "\n".join([self._say("## Sources", "## 来源"), "", *lines]) if lines else uncited

    def _say(self, english: str, chinese: str) -> str:
        """In the report's language, which may not be the user's."""
        return chinese if self._language == "zh" else english


def _words(text: str) -> str:
    bare = _CITATION.sub(lambda found: "" if found["labels"] else found["label"] or found[0], text)
    return re.sub(r" (?=[.,;。，]( |$))", "", " ".join(bare.split()))
