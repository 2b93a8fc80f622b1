"""How text is cut into words for the index and for a search of it."""

import re
import unicodedata
from functools import lru_cache

from staffroom.patterns import deferred

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word ends.
_UNSPACED = (
    "[\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]"
)
_RUN = deferred(f"({_UNSPACED}+)")
_WRAP = deferred(f"(?<={_UNSPACED})\n(?={_UNSPACED})")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
_ACCENT = deferred(f"[\u0300-\u036f{''.join(_PLAIN_LETTERS)}]")
_DIGITS = deferred("([0-9]+)")
_AMOUNT = deferred(r"(?<![\d.,])\d{1,3}(?:([,.'’ ])(?:\d\d,)*\d{3}(?:\1\d{3})*)(?!\d)(?:[.,]\d\d?(?!\d))?")
_GROUPED = deferred(r"(?<!\d)\d++(?:(?:[-. ]|\) ?| \()\d++){1,7}")
_DIGIT = deferred("[0-9]")
# Each step makes a list as long as its text has words, so a long text goes a piece at a time.
_PIECE = deferred(r".{1,200000}\S{0,1000}", re.DOTALL)
_PADDED = deferred(r"(?<![\d.,:])00+(\d+)")


def fold(text: str) -> str:
    """Without case, width or accents."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENT.sub(lambda letter: _PLAIN_LETTERS.get(letter[0], ""), apart))


def name_spellings(name: str) -> str:
    """Folded, and also as Müller is typed on a keyboard without ü."""
    typed = name.lower().replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
    return " ".join(dict.fromkeys((fold(name), fold(typed))))


def is_unspaced(term: str) -> bool:
    return bool(_RUN.match(term))


def for_index(text: str) -> str:
    """An unspaced run becomes the pair that starts at each character, so a two-character word is one look-up.

    Digits are words of their own, so 20300042 finds INV20300042, and a number is also kept without its separators.
    """
    return " ".join(map(_cut, _PIECE.findall(text)))


def _cut(text: str) -> str:
    text = fold(text)
    if _DIGIT.search(text):
        text = " ".join([_DIGITS.sub(r" \1 ", text), *_joined_numbers(text), *_PADDED.findall(text)])
    return text if text.isascii() else _RUN.sub(lambda run: f" {_pairs(run[0])} {run[0][-1]} ", _WRAP.sub("", text))


def terms(query: str) -> list[str]:
    return _RUN.sub(r" \1 ", fold(query)).split()


def for_match(query: str, beginnings: bool = False) -> str:
    """An FTS5 query for every term. Each is quoted, so nothing in it is syntax."""
    phrases = []
    for term in terms(query.replace('"', " ").replace("\0", " ")):
        if is_unspaced(term):
            phrases.append(f'"{_pairs(term)}"' if len(term) > 1 else f'"{term}"*')
        elif re.search(r"[^\W_]", term):
            forms = [_DIGITS.sub(r" \1 ", term)]
            if not re.search("[a-z]", term) and (joined := _joined_numbers(term)):
                forms.append(joined[0])
            forms += [whole for form in forms if (whole := re.sub(r"[.,] ?00 ?$", "", form)) != form]
            phrases.append("(" + " OR ".join(f'"{form}"' + "*" * beginnings for form in forms) + ")")
    return " AND ".join(phrases)


def _joined_numbers(text: str) -> list[str]:
    """1,250.00 as 1250.00, and a telephone or tracking number in one piece, with and without its first groups."""
    joined = [amount[0].replace(amount[1], "") for amount in _AMOUNT.finditer(text)]
    for number in _GROUPED.findall(text):
        groups = _DIGITS.findall(number)
        joined += [digits for at in range(len(groups) - 1) if len(digits := "".join(groups[at:])) >= 7]
    return joined


def first_match(text: str, query: str) -> int:
    lower = text.lower() if query else ""
    return min((at for term in _typed_terms(query) if (at := lower.find(term)) >= 0), default=0)


@lru_cache(1)
def _typed_terms(query: str) -> list[str]:
    """Not folded, since they are looked for in the text as it is shown."""
    return _RUN.sub(r" \1 ", query.lower()).split()


def snippet(body: str, query: str, length: int = 140) -> str:
    first = first_match(body, query)
    start = first - length // 4 if first > length // 2 else 0
    line = " ".join(body[start : start + 3 * length].split())
    return "…" * bool(start) + line[:length] + "…" * (len(line) > length or len(body) > start + 3 * length)


def _pairs(run: str) -> str:
    return " ".join(run[at : at + 2] for at in range(len(run) - 1))
