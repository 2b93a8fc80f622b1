"""How text is cut into words for the index and for a search of it."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word ends.
_UNSPACED = (
    "[\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]"
)
_RUN = re.compile(f"({_UNSPACED}+)")
_WRAP = re.compile(f"(?<={_UNSPACED})\n(?={_UNSPACED})")


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def is_unspaced(term: str) -> bool:
    return bool(_RUN.match(term))


def for_index(text: str) -> str:
    """An unspaced run becomes the pair that starts at each character, so a two-character word is one look-up."""
    return _RUN.sub(lambda run: f" {_pairs(run[0])} {run[0][-1]} ", _WRAP.sub("", fold(text)))


def terms(query: str) -> list[str]:
    return _RUN.sub(r" \1 ", fold(query)).split()


def for_match(query: str, beginnings: bool = False) -> str:
    """An FTS5 query for every term. Each is quoted, so nothing in it is syntax."""
    phrases = []
    for term in terms(query.replace('"', " ").replace("\0", " ")):
        if not is_unspaced(term):
            phrases.append(f'"{term}"' + "*" * beginnings)
        else:
            phrases.append(f'"{_pairs(term)}"' if len(term) > 1 else f'"{term}"*')
    return " ".join(phrases)


def snippet(body: str, query: str, length: int = 140) -> str:
    line = " ".join(body.split())
    first = min((at for term in terms(query) if (at := line.lower().find(term)) >= 0), default=0)
    start = first - length // 4 if first > length // 2 else 0
    return "…" * bool(start) + line[start : start + length] + "…" * (len(line) > start + length)


def _pairs(run: str) -> str:
    return " ".join(run[at : at + 2] for at in range(len(run) - 1))
