"""Finds the codes and addresses that a web search would carry out of the user's mail or calendar."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from staffroom.patterns import deferred

# Codes are compared as bare letters and digits. A long one gives itself away by any piece of this size.
_PIECE = 8
_SHORT = 6
_LONGEST = 64

_ADDRESS = deferred(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]++(?:\.[\w-]++)++", re.ASCII)
_LINK = deferred(
    r"(?:https?://(?:www\.)?|www\.|(?<![\w.@-])(?=[\w.-]{1,64}\.[a-z]{2,6}/\w))([\w.:-]++)([\w/.%~+=&?#-]*+)",
    re.ASCII | re.IGNORECASE,
)
_STREET = deferred(
    r"\b(\d{1,5}[a-z]?,? (?:(?!(?:the|an?|of|on|to|in|by|minutes?|hours?|[ap]m) )[\w'.]{1,20} ){1,3}?)"
    r"(?:st|street|rd|road|ave|avenue|lane|ln|drive|dr|blvd|boulevard|way|court|ct|place|pl|square|terrace|close"
    r"|crescent|parkway|pkwy|highway|hwy|gardens|row|loop|circle)\b"
    r"|([一-鿿]{2}(?:[路街道巷弄]|胡同) ?[\d一二三四五六七八九十百]{1,5} ?[号弄])"
    r"|([一-鿿]{2}(?:小区|花园|公寓|大厦|[苑园]) ?\d{1,3} ?[号栋幢座])"
    r"|\b([a-zäöü]{2,30}(?:stra(?:ss|ß)e|weg|platz|gasse) \d{1,4})"
    r"|\b(\d{1,4},? (?:rue|avenue|boulevard|via|calle) (?:\w{1,3} ){0,2}\w{1,20})"
    r"|\b((?-i:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}))\b",
    re.ASCII | re.IGNORECASE,
)
_CODE = r"(?-i:[A-Z\d]{1,32}+(?:[ -][A-Z\d]{2,32}+\b){0,7})(?![a-z])"
_ANNOUNCED = deferred(
    r"(?:\b(?:code|pin|otp|passcode|order|account|booking|confirmation|reference|ref|ticket|invoice"
    r"|ending in|use|enter)\b"
    rf"(?: number| no\.?| id|(?: [a-z]{{1,20}}){{1,4}}(?= is))?|[码碼]|输入|[单账帐尾编卡]号)"
    rf"(?: is|[是为])?[\s:#*]{{0,6}}({_CODE})"
    rf"|\b({_CODE}) is your\b|(?:\n|\\n) *(\d{{4,8}}) *(?=\n|\\n|\"|\Z)|\b(?:code|pin|passcode): ?([a-z]{{6,12}})\b"
    r"|(?:\b(?:password|passphrase|token|secret|api key)(?: is:?|:| ?=)|密[码钥][是为:]{1,2}) ?([!-~]{6,64})",
    re.ASCII | re.IGNORECASE,
)
_YEAR = r"(?:19|20)\d\d"
_DATE_OR_AMOUNT = deferred(
    rf"(?<![\w-])(?:{_YEAR}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]++(?:Z|[-+][\d:]++)?)?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|{_YEAR}[-/ ](?:{_YEAR}|\d\d)(?! \d)|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|\d\d?:\d\d(?::\d\d)?(?:-\d\d?:\d\d)?"
    r"|\d{1,3}(?:,\d{3}){1,5}(?:\.\d\d?)?|\d{1,6}\.\d\d?(?!\.\d)|\d{1,3}0{3,9}(?! \d))(?![\w-])"
    r"|[$€£¥] ?\d[\d,.]*+|(?<!\d)\d{1,9}+ ?(?:元|dollars|euros)",
    re.ASCII,
)
_DIGITS = deferred(r"\d++(?:[ .()-]{1,2}\d++)*+", re.ASCII)
_TOKEN = deferred(r"[A-Za-z\d]++(?:[-_][A-Za-z\d]++)*+", re.ASCII)
_GROUPS = deferred(r"\b[A-Z\d]{2,6}(?: [A-Z\d]{2,6}\b){2,9}", re.ASCII)
_ORDINARY = deferred(
    rf"(?:[a-z]++[-_]?)++(?:\d\d?[a-z]?|\d?[-_]?{_YEAR})(?:[-_][a-z]++)*+"
    r"|\d{1,4}(?:-\d{1,4})?(?:[-_]?[a-z]++)*+|[\d_-]++",
    re.IGNORECASE,
)
_RUN = deferred(r"[A-Za-z]++|\d++|[^\W\d_A-Za-z]++")
_SPELLED_DIGITS = deferred("[零〇一二三四五六七八九]{4,}")
_AS_DIGITS = str.maketrans("零〇一二三四五六七八九", "00123456789")
_SPELLED_SIGNS = ("at", "dot")
_WRITTEN = deferred(r"[A-Za-z\d][\w@.:/%~+=&?#-]*(?<![.:?#-])|[一-鿿]+", re.ASCII)


def private_tokens(query: str, private: Sequence[str], public: Sequence[str]) -> list[str]:
    """The codes and addresses in `query`, as written there, that occur in `private` and nowhere in `public`."""
    query = _SPELLED_DIGITS.sub(lambda run: run[0].translate(_AS_DIGITS), _plain(query))
    secrets = {key for text in private for secret in _secrets(_plain(text)) if len(key := _key(secret)) > 3}
    found = list(_occurrences(query, secrets))
    keys = {key for key, _, _ in found}
    known = {key for text in public for key, _, _ in _occurrences(_plain(text), keys)}
    covered = bytearray(len(query))
    for key, start, end in found:
        if key not in known:
            covered[start:end] = b"\1" * (end - start)
    for word in _WRITTEN.finditer(query):
        if any(covered[word.start() : word.end()]):
            covered[word.start() : word.end()] = b"\1" * len(word[0])
    return list(dict.fromkeys(query[span.start() : span.end()] for span in re.finditer(b"\1+", covered)))


def _plain(text: str) -> str:
    return re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", unquote(text)))


def _key(secret: str) -> str:
    return "".join(run[0].lower() for run in _runs(secret))[:_LONGEST]


def _runs(text: str) -> Iterator[re.Match[str]]:
    return (run for run in _RUN.finditer(text) if run[0].lower() not in _SPELLED_SIGNS)


def _secrets(text: str) -> Iterator[str]:
    yield from _ADDRESS.findall(text)
    for host, path in _LINK.findall(text):
        yield host + path
        yield from (host + path[: step.start()] for step in re.finditer(r"(?<=\w)[/?#&]", path[:_LONGEST]))
    for match in _STREET.finditer(text):
        yield match[match.lastindex or 0]
    for match in _ANNOUNCED.finditer(text):
        code = match[match.lastindex or 0]
        yield from (part for part in (code, code.split()[0]) if not re.fullmatch(rf"{_YEAR}(?:-\d\d-\d\d)?", part))
    for code in _codes(_DATE_OR_AMOUNT.sub(";", text)):
        bare = re.sub(r"[\W_]", "", code)
        pieces = (bare[start : start + _PIECE] for start in range(max(1, len(bare) - _PIECE + 1)))
        yield from (piece for piece in pieces if _is_random(bare) or not (piece.isalpha() or _is_dated(piece)))
        yield code


def _is_dated(piece: str) -> bool:
    """INV-2027-0142 must not make a secret of "invoice 2027"."""
    return bool(re.fullmatch(rf"\D++(?:\d{{1,3}}|{_YEAR})|(?:\d{{1,3}}|{_YEAR})\D++", piece))


def _is_random(token: str) -> bool:
    return len(token) >= 16 and len(re.findall(r"[a-z][A-Z]|\d[A-Za-z]", token)) * 5 >= len(token)


def _codes(text: str) -> Iterator[str]:
    for number in _DIGITS.findall(text):
        groups = re.findall(r"\d+", number)
        digits = sum(map(len, groups))
        if digits >= 8 or (digits >= 6 and min(map(len, groups)) > 2):
            yield number
        yield from (group for group in groups if len(group) > 4)
    for token in _TOKEN.findall(text):
        if _is_random(token) or (len(token) >= _SHORT and re.search(r"\d", token) and not _ORDINARY.fullmatch(token)):
            yield token
    yield from (code for code in _GROUPS.findall(text) if re.search(r"[A-Z]\d|\d[A-Z]", code))


def _occurrences(text: str, keys: set[str]) -> Iterator[tuple[str, int, int]]:
    """Each key in the text, however it is spaced or cased there. A short one must not be part of a longer number."""
    if not keys:
        return
    runs = list(_runs(text))
    places = [place for run in runs for place in range(*run.span())]
    edges = {edge for run in runs for edge in run.span()}
    bare = "".join(text[place].lower()[0] for place in places)
    for size in {len(key) for key in keys}:
        for index in range(len(bare) - size + 1):
            if (key := bare[index : index + size]) in keys:
                start, end = places[index], places[index + size - 1] + 1
                if size >= _SHORT or not key.isascii() or {start, end} <= edges:
                    yield key, start, end
