"""What code makes of each answer in `graphs/report.py`, and how it words that for the next agent."""

from dataclasses import replace

from staffroom import Finished, Written
from staffroom.desk import say
from staffroom.engine.state import texts
from staffroom.errors import ServiceError
from staffroom.services.figures import unsupported
from staffroom.services.reports import drafts, edits, lengths, pages, prose
from staffroom.services.reports.citations import Cited
from staffroom.services.reports.notes import Reading


def find_quotations(written: Written) -> Finished:
    reading = Reading(written.text, _sources(written))
    if not reading.passages:
        raise ServiceError(
            say(
                "Nothing on this subject was found on the web, so no report was written.",
                "网上没有找到相关资料，因此没有撰写报告。",
            )
        )
    text = reading.for_user()
    unchecked = unsupported(text, texts(written.evidence), written.request)
    return Finished(text, reading.for_writer(), reading.notes(), unchecked=unchecked)


def check_draft(written: Written) -> Finished:
    """Its result is a whole report already, so the user gets one even if the editor fails."""
    draft = drafts.tidied(written.text)
    cited = _cited(draft, written)
    faults = [f"- “{doubt.sentence}”: {doubt.why}." for doubt in cited.doubts]
    faults += [
        f"- Give every side of this disagreement: {' / '.join(f'“{side.text}”' for side in sides)}"
        for sides in cited.one_sided
    ]
    length, asked = prose.length(draft), lengths.asked(written.request)
    if asked and not asked.least <= length <= (asked.most or length):
        faults.append(_about_length(length, asked))
    review = [f"It has {length} words, a Chinese character counting as one.", *(faults or ["Code found no fault."])]
    return replace(_finished(cited), for_models="\n".join([edits.numbered(draft), "", *review]), data=draft)


def _about_length(length: int, asked: lengths.Length) -> str:
    words, least, most = asked
    allowed = f"{least} to {most}" if most else f"{least} or more"
    mend = (
        f"Add at least {least - length} words of facts from unused passages. If none are left, stay short: never pad."
        if length < least or not most
        else f"Cut at least {length - most} words."
    )
    return (
        f"- The request names a length of {words} words, and {allowed} will do. {mend} "
        "Ignore this if that length is for only a part of the report."
    )


def make_edits(written: Written) -> Finished:
    return _finished(_cited(edits.applied(written.earlier["draft"], written.text), written))


def _sources(written: Written) -> dict[str, pages.Source]:
    return pages.fetched(written.evidence["public"], set(written.evidence["pages"]))


def _cited(draft: str, written: Written) -> Cited:
    return Cited(draft, written.earlier["research"], _sources(written), texts(written.evidence), written.request)


def _finished(cited: Cited) -> Finished:
    sources = {source.url: source.title for source in cited.sources}
    unchecked = (words for doubt in cited.doubts for words in doubt.details or [doubt.sentence])
    return Finished(cited.text, sources=sources, unchecked=list(dict.fromkeys(unchecked)))
