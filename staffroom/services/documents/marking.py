"""Writes into a document's text what its reader would pass over: tracked changes, comments and slide numbers."""

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from typing import Any

from lxml import etree

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CHANGES = {f"{_W}ins": "inserted", f"{_W}del": "deleted", f"{_W}moveTo": "moved here", f"{_W}moveFrom": "moved away"}
_MARKED = re.compile(rb"[<:](?:ins|del|moveTo|moveFrom|commentReference) ")


def word(archive: zipfile.ZipFile) -> tuple[dict[str, Any], int]:
    """The parts that were marked, and how many tracked changes they hold."""
    names = archive.namelist()
    comments = {}
    if "word/comments.xml" in names:
        comments = {each.get(f"{_W}id"): each for each in _parse(archive, "word/comments.xml")}
    parts, count = {}, 0
    for name in names:
        if not re.fullmatch(r"word/(document\d*|footnotes|endnotes)\.xml", name):
            continue
        if not _MARKED.search(archive.read(name)):
            continue
        root = parts[name] = _parse(archive, name)
        for change in reversed(list(root.iter(*_CHANGES))):
            count += _spell_out(change)
        for reference in list(root.iter(f"{_W}commentReference")):
            if (comment := comments.get(reference.get(f"{_W}id"))) is not None:
                reference.getparent().addnext(_run(f"[comment by {comment.get(f'{_W}author')}: {_words(comment)}]"))
    return parts, count


def _spell_out(change: Any) -> bool:
    inner, parent = list(change), change.getparent()
    if inner:
        for text in change.iter(f"{_W}delText"):
            text.tag = f"{_W}t"
        for element in (_run(f"[{_CHANGES[change.tag]} by {change.get(f'{_W}author')}: "), *inner, _run("]")):
            change.addprevious(element)
    # An empty one marks a paragraph's end or a table's row, whose text has marks of its own.
    parent.remove(change)
    return bool(inner)


def _run(text: str) -> Any:
    run = etree.Element(f"{_W}r")
    etree.SubElement(run, f"{_W}t", {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}).text = text
    return run


def _words(element: Any) -> str:
    lines = ("".join(text.text or "" for text in line.iter(f"{_W}t")) for line in element.iter(f"{_W}p"))
    return " ".join(" ".join(lines).split())


def margins(archive: zipfile.ZipFile) -> list[str]:
    """Headers and footers, where a letter's reference and bank details often are."""
    found = (re.fullmatch(r"word/(header|footer)\d*\.xml", name) for name in archive.namelist())
    texts = ((name[1], _words(_parse(archive, name[0]))) for name in found if name)
    return list(dict.fromkeys(f"[Page {kind}: {text}]" for kind, text in texts if text))


def open_text(archive: zipfile.ZipFile) -> tuple[dict[str, Any], int]:
    root = _parse(archive, "content.xml")
    regions = {region.get(f"{_TEXT}id"): region for region in root.iter(f"{_TEXT}changed-region")}
    count = 0
    for mark in list(root.iter(f"{_TEXT}change", f"{_TEXT}change-start", f"{_TEXT}change-end", "{*}annotation")):
        kind, region = etree.QName(mark).localname, regions.get(mark.get(f"{_TEXT}change-id"), mark)
        if region.find(f"{_TEXT}format-change") is not None:
            continue
        author = region.findtext(".//{*}creator")
        words = " ".join("".join(line.itertext()) for line in region.iter(f"{_TEXT}p", f"{_TEXT}h"))
        verb = "comment" if kind == "annotation" else "inserted" if region.find("{*}deletion") is None else "deleted"
        opening = f"[{verb} by {author}: "
        count += kind in ("change", "change-start")
        mark.clear(keep_tail=True)
        mark.tag, mark.text = (
            f"{_TEXT}span",
            {"change-start": opening, "change-end": "]"}.get(kind, f"{opening}{words}]"),
        )
    return {"content.xml": root}, count


def slides(archive: zipfile.ZipFile) -> tuple[dict[str, Any], list[int]]:
    """Each slide with its number in front, and the numbers of those that hold only pictures."""
    targets = {link.get("Id"): link.get("Target") for link in _parse(archive, "ppt/_rels/presentation.xml.rels")}
    parts, pictures = {}, []
    for number, listed in enumerate(_parse(archive, "ppt/presentation.xml").iter(f"{_P}sldId"), 1):
        name = posixpath.normpath(posixpath.join("ppt", targets[listed.get(f"{_R}id")])).lstrip("/")
        root = parts[name] = _parse(archive, name)
        if root.find(f".//{_A}blip") is not None and not any(text.text for text in root.iter(f"{_A}t")):
            pictures.append(number)
        label = shape = etree.Element(f"{_P}sp")
        for tag in (f"{_P}txBody", f"{_A}p", f"{_A}r", f"{_A}t"):
            label = etree.SubElement(label, tag)
        label.text = f"[Slide {number}{', hidden' * (root.get('show') in ('0', 'false'))}]"
        root.find(f".//{_P}spTree").insert(0, shape)
    return parts, pictures


def repacked(archive: zipfile.ZipFile, parts: Mapping[str, Any]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, etree.tostring(parts[name], encoding="utf-8") if name in parts else archive.read(name))
    return packed.getvalue()


def _parse(archive: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))
