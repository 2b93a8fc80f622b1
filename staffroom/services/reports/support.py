"""Whether some passages bear a claim out, as far as code can tell: by figures, years, names and shared words."""

from collections.abc import Sequence
from dataclasses import dataclass

from staffroom.patterns import deferred
from staffroom.services.figures import SMALL, unsupported
from staffroom.services.mentions import mentions
from staffroom.services.reports import prose
from staffroom.services.reports.pages import Source
from staffroom.services.sourced import Known, like_year, significant

_YEAR = deferred(r"(?<![\d.,])(?:19|20)\d\d(?![\d%]|[.,]\d)")
# A capital at the start of a sentence, a table's cell or a quotation says nothing.
_NAME = deferred(rf"(?:(?<=[a-z,] )|(?<=[{prose.HAN}，、（])|(?<=[{prose.HAN}] ))(?:[A-Z][a-zà-ɏ]{{2,}} ?)+")
_EMPHASIS = deferred(r"\*\*[^*]*\*\*")
_SHARED_WORDS = 0.25


@dataclass(frozen=True)
class Quoted:
    source: Source
    text: str


@dataclass(frozen=True)
class Claim:
    words: str
    """The part of its sentence that one citation follows."""
    sentence: str
    language: prose.Language
    cited: Sequence[Quoted]
    cited_in_sentence: Sequence[Quoted]


@dataclass(frozen=True)
class Doubt:
    sentence: str
    why: str
    """In words for the editor."""
    details: Sequence[str] = ()
    """The figures and names at fault, where it is not the whole sentence."""


def doubt(claim: Claim, request: str) -> Doubt | None:
    if not claim.cited:
        return Doubt(claim.sentence, "it cites no passage that was found")
    passages = [f"{quoted.text}\n{quoted.source.title}" for quoted in claim.cited]
    if lacking := [*_figures(claim.words, passages), *_years(claim, request), *_names(claim, request)]:
        return Doubt(claim.sentence, f"its passage does not give {', '.join(dict.fromkeys(lacking))}", lacking)
    if not any(_is_about(claim, quoted) for quoted in claim.cited):
        return Doubt(claim.sentence, "its passage is about something else")
    return None


def _figures(words: str, passages: Sequence[str]) -> list[str]:
    """Elsewhere a small count is plain talk, but "nine turbines" beside a citation is a claim."""
    known = Known(passages, dates=False)
    counts = (one for one in mentions(words) if one.kind == "plain" and 2 < one.value <= SMALL)
    return [*unsupported(words, passages, ""), *(one.written for one in counts if not known.supports(one))]


def _years(claim: Claim, request: str) -> list[str]:
    given = "\n".join([request, *(f"{one.text} {one.source.title}" for one in claim.cited_in_sentence)])
    return [year for year in _YEAR.findall(claim.words) if year not in given]


def _names(claim: Claim, request: str) -> list[str]:
    """A name is spelt anew when it comes from Chinese, and other languages have other uses for capitals."""
    sources = [quoted.source for quoted in claim.cited_in_sentence]
    if claim.language == "other" or any(source.language != "en" for source in sources):
        return []
    given = "\n".join([request, *(f"{one.url} {one.title} {one.text}" for one in sources)]).casefold()
    names = (name for run in _NAME.findall(_EMPHASIS.sub("", claim.words)) for name in run.split())
    return [name for name in names if name[:4].casefold() not in given]


def _is_about(claim: Claim, quoted: Quoted) -> bool:
    """Across languages no words can be compared."""
    if claim.language == "other" or claim.language != quoted.source.language:
        return True
    said, given = prose.terms(claim.sentence), prose.terms(quoted.text)
    # Its figures have been found. A long one is no coincidence, and a table's row has few other words.
    figures = [one for one in mentions(claim.words) if not like_year(one)]
    if any(significant(one.value) > 2 or claim.sentence.startswith("|") for one in figures):
        return True
    needed = min(1, len(said)) if figures else _SHARED_WORDS * min(len(said), len(given))
    return len(said & (given | prose.terms(quoted.source.title))) >= needed
