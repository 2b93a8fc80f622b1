"""Turns bytes into text where the sender may have named the wrong charset, or none."""

import codecs
import re

import webencodings

_SAMPLE = 200_000
_ASCII = bytes(range(128))
_META = re.compile(rb"""<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# What mail is written in. With every charset allowed, a short text is often taken for a rare one.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp932", "euc_jis_2004"),
    *("cp949", "iso2022_jp_2", "cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
)


def decode(data: bytes, label: str | None) -> str:
    return data.decode(charset(data, label), "replace").removeprefix("\ufeff")


def decode_html(data: bytes, label: str | None) -> str:
    meta = None if label else _META.search(data)
    return decode(data, meta[1].decode() if meta and not meta[1].lower().startswith(b"utf-16") else label)


def charset(data: bytes, label: str | None) -> str:
    """The codec to read it with: its label's, unless the bytes say otherwise."""
    sample, declared = data[:_SAMPLE], _codec(label or "")
    high = len(sample.translate(None, _ASCII))
    if not (high or (declared == "utf-8" and (b"\0" in sample or b"\x1b" in sample))):
        return declared
    read = sample.decode(declared, "replace")
    damaged = read.count("\ufffd") * 2 > len(read) - len(read.encode("ascii", "ignore"))
    if damaged or not high or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _detect(sample, _USUAL, declared) or declared
    # Any bytes pass for Latin-1 and most UTF-8 for GBK, but a word or two of GBK can also pass for UTF-8.
    if declared == "utf-8" or (declared != "cp1252" and high <= 8 and max(sample) < 0xE0):
        return declared
    rivals = ["gb18030"] if declared == "cp1252" and high > 8 else []
    return _detect(sample, (declared, "utf-8", "utf-8-sig", *rivals), declared) or declared


def is_text(data: bytes) -> bool:
    return bool(_detect(data[:_SAMPLE], _USUAL, "utf-8"))


def _detect(sample: bytes, among: tuple[str, ...], otherwise: str) -> str | None:
    import chardet

    try:
        found = chardet.detect(
            sample, include_encodings=(*among, otherwise), no_match_encoding=otherwise, compat_names=False
        )
    except ValueError:  # A charset that chardet does not know can only be taken at its word.
        return otherwise
    return found["encoding"]


def _codec(label: str) -> str:
    """Browsers' names come first, since they mean what senders mean: gb2312 is used for all of GBK."""
    web = webencodings.lookup(label)
    try:
        name = codecs.lookup(web.codec_info.name if web and web.name != "replacement" else label).name
        b"a".decode(name, "replace")
    except LookupError, ValueError:
        return "utf-8"
    if "ascii" in label.lower() or name in ("ascii", "punycode", "unicode-escape", "raw-unicode-escape"):
        return "utf-8"
    return {"gbk": "gb18030", "gb2312": "gb18030", "iso8859-1": "cp1252"}.get(name, name)
