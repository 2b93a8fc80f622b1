"""The text of a PDF, page by page."""

import io
import re
from typing import Any

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.services.documents import limits
from staffroom.services.documents.content import Reading, ranges

# A scanner's stamp or a page number is often the only real text on a scanned page.
_STAMP_CHARACTERS = 60
_SCAN_PIXELS = 250_000
_STREAMS = ("array_based_stream", "ascii85", "brotli", "lzw", "run_length", "zlib")


def read(data: bytes, first_pages: int = limits.MOST_PDF_PAGES) -> Reading:
    from pypdf import PdfReader, apply_configuration
    from pypdf.errors import LimitReachedError

    # pypdf's own limits on a stream are lower than ours.
    sizes: dict[str, Any] = {f"{kind}_maximum_output_length": limits.MOST_UNPACKED_BYTES for kind in _STREAMS}
    try:
        with apply_configuration(maximum_declared_stream_length=limits.MOST_BYTES, **sizes):
            return _read(PdfReader(io.BytesIO(data)), first_pages)
    except LimitReachedError:
        most = limits.MOST_UNPACKED_BYTES // 1_000_000
        raise BadInput(
            say(
                f"The PDF is past the limit of {most} MB unpacked, or is too complex to read.",
                f"PDF 解压后超过 {most} MB 的上限，或结构过于复杂，无法读取。",
            )
        ) from None


def _read(reader: Any, first_pages: int) -> Reading:
    if len(reader.pages) > limits.MOST_PDF_PAGES:
        most = limits.MOST_PDF_PAGES
        raise BadInput(say(f"The PDF is past the limit of {most:,} pages.", f"PDF 超过 {most:,} 页的上限。"))
    texts, scans, unpacked = [], [], 0
    for number, page in enumerate(reader.pages[:first_pages], 1):
        contents = page.get_contents()
        drawing = contents.get_data() if contents is not None else b""
        limits.check_unpacked(unpacked := unpacked + len(drawing))
        text = "\n".join(filter(None, [page.extract_text().strip(), *_filled_in(page)]))
        pixels = _largest_picture(page, drawing) if len(text) < _STAMP_CHARACTERS else 0
        # Letters that were turned into outlines leave a long drawing and no text.
        if (not text and (pixels or len(drawing) > 2000)) or pixels >= _SCAN_PIXELS:
            scans.append(number)
            text += "\n[A scan or picture, not read]"
        texts.append(text.strip())
    if not any(texts):
        raise BadInput(say("The PDF holds no text.", "该 PDF 没有文字。"))
    if len(texts) > 1:
        texts = [f"[Page {number}]\n{text}" for number, text in enumerate(texts, 1)]
    note = say(
        f"Page{'s' * (len(scans) > 1)} {ranges(scans)} of {len(texts)}: only a scan or picture, which was not read.",
        f"第 {ranges(scans)} 页（共 {len(texts)} 页）只有扫描件或图片，未能读取。",
    )
    return Reading("\n\n".join(texts), [note] * bool(scans), bool(scans))


def _filled_in(page: Any) -> list[str]:
    """A form's answers and readers' comments are kept beside the page's text."""
    lines = []
    for reference in page.annotations or ():
        mark = reference.get_object()
        if mark.get("/Subtype") == "/Widget":
            field = mark if "/T" in mark or "/Parent" not in mark else mark["/Parent"]
            if "/V" in field and isinstance(field["/V"], str) and field["/V"] not in ("", "/Off"):
                lines.append(f"[Field {field.get('/T', '')}: {field['/V']}]")
        elif mark.get("/Subtype") not in ("/Link", "/Popup") and mark.get("/Contents"):
            lines.append(f"[Comment: {mark['/Contents']}]")
    return lines


def _largest_picture(holder: Any, drawing: bytes, depth: int = 2) -> int:
    """Of those that it draws. Some programs list every picture of the file on every page."""
    if "/Resources" not in holder or "/XObject" not in holder["/Resources"]:
        return 0
    sizes = [0]
    listed = holder["/Resources"]["/XObject"]
    for name in {name.decode("latin-1") for name in re.findall(rb"(/[^\s/]+)\s+Do\b", drawing)} & listed.keys():
        drawn = listed[name]
        if drawn.get("/Subtype") == "/Image":
            sizes.append(int(drawn["/Width"]) * int(drawn["/Height"]))
        elif depth:
            sizes.append(_largest_picture(drawn, drawn.get_data(), depth - 1))
    return max(sizes)
