"""Finding, reading and writing files."""

import re
from itertools import islice, pairwise
from typing import Annotated, Any

from pydantic import Field

from staffroom.desk import desk, say
from staffroom.errors import BadInput
from staffroom.markdown import block, plain
from staffroom.services.documents import references, writing
from staffroom.services.files import opening, search
from staffroom.services.files.search import Found, Match
from staffroom.services.folder import Exists, Folder, changed, version
from staffroom.services.mail import words
from staffroom.toolkit import Proposal, Result, tool, without_empty

PAGE = 20_000
EXCERPT = 1200
_AROUND = 300
_FIRST_ROWS = 8
_WRAPPED = ("pdf", "txt")
_ON_A_CARD = 3000
_PLACE = re.compile(r"(?m)^\[(?:Page|Slide|Sheet) [^\n]*\]$")

File = Annotated[str, Field(min_length=1, max_length=1000, description="its name, or MAIL_ID/NAME")]


@tool()
def find_files(query: Annotated[str, Field(max_length=1000)] = "", limit: int = 15) -> Result:
    """Find files and attachments by words in their name or text."""
    found = search.search(query, min(max(limit, 0) or 15, 100))
    remarks = {"more": "raise limit, or give other words" * found.more, "not_searched_yet": found.waiting}
    lines = [f"{number}. {_line(match)}" for number, match in enumerate(found.matches, 1)]
    lines += [say("\nThere are more.", "\n还有更多。")] * found.more
    return Result(
        {"files": [_summary(match, query) for match in found.matches]} | without_empty(remarks),
        shown="\n".join(lines) or say("No file matches.", "没有符合条件的文件。"),
        refs={match.reference: "attachment" if match.sender else "file" for match in found.matches},
        notice=_gaps(found),
    )


@tool()
def read_file(
    file: File,
    find: Annotated[str, Field(max_length=200, description="give only the passages with these words")] = "",
    offset: Annotated[int, Field(ge=0, description="next_offset, to read on")] = 0,
) -> Result:
    """Read a Word, Excel, PowerPoint, CSV, PDF or text file."""
    reading = opening.read(opening.fetch(file))
    text = reading.text
    if find.strip():
        text = _passages(text, find, wraps=opening.ending(file) in _WRAPPED)
    if offset and offset >= len(text):
        end = len(text)
        raise BadInput(say(f"The text ends at {end:,} characters.", f"全文只有 {end:,} 个字符。"))
    page, goes_on = text[offset : offset + PAGE], len(text) > offset + PAGE
    return Result(
        {"file": file, "text": page} | without_empty({"next_offset": (offset + PAGE) * goes_on}),
        shown=block(page) + say("\n\nThe text goes on.", "\n\n（后面还有内容。）") * goes_on,
        refs={file: "file"},
        notice=about(file, reading.notes),
    )


def _replace(proposal: Proposal) -> str:
    name, data = proposal.args["name"], _content(**proposal.args)
    if "copy_of" in proposal.args and version(opening.fetch(proposal.args["copy_of"]).data) != proposal.sealed["copy"]:
        raise changed(proposal.args["copy_of"])
    Folder().replace(name, data, proposal.sealed["old"])
    return say(f"Replaced {plain(name)}.", f"已替换 {plain(name)}。")


@tool(act=_replace, tells_of_others=False)
def write_file(
    name: Annotated[str, Field(max_length=200, description="ends in .md, .txt, .docx, .csv or .xlsx")],
    text: Annotated[
        str, Field(description="Markdown; tables for a sheet. {{last answer}} or {{MEMBER}} inserts that whole text")
    ] = "",
    copy_of: Annotated[str, Field(description="in place of text: a file or MAIL_ID/NAME to copy or convert")] = "",
) -> Result:
    """Save a file in the user's folder. To replace one that exists, it makes a proposal."""
    if bool(text.strip()) == bool(copy_of):
        raise BadInput("Give either text or copy_of.")
    folder = Folder()
    name, text = folder.name_of(name), references.filled(text)
    data = _content(name, text, copy_of)
    try:
        folder.create(name, data)
    except Exists:
        if not writing.is_same(old := folder.read(name), data):
            return _proposed(name, text, copy_of, old, data)
    saved = say(f"Saved **{plain(name)}** ({_size(data)}).", f"已保存 **{plain(name)}**（{_size(data)}）。")
    return Result({"file": name, "size": len(data), "status": "saved"}, shown=saved, refs={name: "saved file"})


def _content(name: str, text: str = "", copy_of: str = "") -> bytes:
    if copy_of:
        return opening.copied(opening.fetch(copy_of), name)
    if opening.ending(name) not in writing.ENDINGS:
        raise BadInput(f"The name must end in one of: {', '.join(writing.ENDINGS)}.")
    return writing.from_markdown(text, opening.ending(name))


def _proposed(name: str, text: str, copy_of: str, old: bytes, new: bytes) -> Result:
    args = {"name": name} | without_empty({"text": text, "copy_of": copy_of})
    sealed = {"old": version(old)} | ({"copy": version(opening.fetch(copy_of).data)} if copy_of else {})
    rest = len(text) - _ON_A_CARD
    parts = [
        say(f"**Replace the file {plain(name)}**", f"**替换文件 {plain(name)}**"),
        say(
            f"What it holds now ({_size(old)}) is lost. It will hold ({_size(new)}):",
            f"原有内容（{_size(old)}）将丢失。新内容（{_size(new)}）：",
        ),
        say(f"a copy of {plain(copy_of)}", f"{plain(copy_of)} 的副本") if copy_of else block(text[:_ON_A_CARD]),
        say(f"… and {rest:,} more characters.", f"……另有 {rest:,} 个字符。") * (rest > 0),
    ]
    proposal = Proposal(args, "\n\n".join(filter(None, parts)), sealed, " ".join(sealed.values()))
    return Result({"file": name, "status": "exists; replacing it is proposed"}, refs={name: "file"}, proposal=proposal)


def about(file: str, notes: list[str]) -> str:
    return plain(file.rpartition("/")[2] + say(": ", "：") + " ".join(notes)) if notes else ""


def _size(data: bytes) -> str:
    return f"{max(1, round(len(data) / 1000)):,} kB"


def _day(match: Match) -> str:
    return f"{match.date.astimezone(desk().zone):%Y-%m-%d}"


def _summary(match: Match, query: str) -> dict[str, Any]:
    """The start of the text says what a file is, and holds a sheet's header."""
    text, length = match.text, EXCERPT if query.strip() else EXCERPT // 6
    if len(text) > length and opening.ending(match.reference) in opening.SHEETS:
        text = _few_rows(text, query, length)
    elif len(text) > length and (first := words.first_match(text, query)) > length * 3 // 4:
        text = f"{text[: length // 2]} … {text[first - length // 6 : first + length]}"
    extras = {"text_is_cut": len(match.text) > length, "from": match.sender, "subject": match.subject}
    return {"file": match.reference, "date": _day(match), "text": text[:length]} | without_empty(extras)


def _few_rows(text: str, query: str, length: int) -> str:
    """The first rows show a sheet's form, and `sum_table` reads the rest."""
    rows, terms = text.split("\n"), words.terms(query)
    later = (row for row in rows[_FIRST_ROWS:] if any(term in words.fold(row) for term in terms))
    return "\n".join(["\n".join(rows[:_FIRST_ROWS])[: length * 2 // 3], "…", *islice(later, 3)])


def _line(match: Match) -> str:
    name = match.reference.partition("/")[2] if match.sender else match.reference
    return " · ".join(filter(None, [f"**{plain(name)}**", plain(match.sender), _day(match)]))


def _passages(text: str, sought: str, wraps: bool) -> str:
    """Each line that has every word, after the page, slide or sheet that it is on.

    Where a line ends at the margin and not with its sentence, the words may be in two, and their neighbours come too.
    """
    terms, lines, found, place = words.terms(sought), text.split("\n"), [], ""

    def has_all(*parts: str) -> bool:
        joined = words.fold(f"{' '.join(parts)} {''.join(parts)}" if parts[1:] else parts[0])
        return all(term in joined for term in terms)

    wanted = {at for at, line in enumerate(lines) if has_all(line)}
    if wraps:
        wanted = {near for at, pair in enumerate(pairwise([*lines, ""])) if has_all(*pair) for near in (at, at + 1)}
    for at, line in enumerate(lines):
        if _PLACE.fullmatch(line):
            place = line
        elif at in wanted and line:
            start = max(0, words.first_match(line, sought) - _AROUND) if len(line) > 10 * _AROUND else 0
            found += [*[place] * bool(place), line[start : start + 10 * _AROUND]]
            place = ""
    return "\n".join(found) or say("No line has all of those words.", "没有哪一行包含所有这些词。")


def _gaps(found: Found) -> str:
    notices = []
    if waiting := found.waiting:
        notices.append(
            say(
                f"{waiting} older files or mails are not indexed yet and were not searched. Ask again to go on.",
                f"还有 {waiting} 个较早的文件或邮件尚未建立索引，未被搜索，再问一次即可继续。",
            )
        )
    if found.gaps:
        named = plain(", ".join(found.gaps[:5])) + ", …" * (len(found.gaps) > 5)
        notices.append(
            say(
                f"Not searched in full, being scanned, unreadable or very long: {named}.",
                f"以下文件因含扫描页、无法读取或过长而未被完整搜索：{named}。",
            )
        )
    if fault := plain(found.mail_fault):
        notices.append(say(f"Attachments were not searched: {fault}", f"未能搜索邮件附件：{fault}"))
    return " ".join(notices)
