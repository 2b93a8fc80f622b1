"""Finds web addresses in text, and takes out those that a model made up."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_PART = r"[^\s<>()\[\]\"`\\，。；：！？、（）【】“”]"
_ADDRESS = rf"(?:https?://|www\.)(?:{_PART}|\({_PART}*\))+(?<![.,;:!?*'])"
_LINK = re.compile(rf"!?\[([^\[\]]*)\]\(<?((?:[^\s()<>]|\([^\s()]*\))+)>?(?: \"[^\"]*\")?\)|<?({_ADDRESS})>?", re.I)


def find(text: str) -> list[str]:
    return [match[2] or match[3] for match in _LINK.finditer(text)]


def typed(text: str) -> list[str]:
    """People leave out the scheme, and in Chinese the space after an address."""
    bare = re.findall(r"(?<![\w@/.-])(?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,12}\b(?:/[!-~]*[\w/])?", text, re.I | re.A)
    whole = [link for link in find(text) if "://" in link]
    return [*whole, *(re.split(r"[^!-~]", link)[0] for link in whole), *(f"https://{link}" for link in bare)]


def same(link: str) -> str:
    return unquote(link).partition("#")[0].rstrip("/").split("://")[-1]


def keep_known(text: str, known: Iterable[str]) -> str:
    allowed = {same(link) for link in known}
    return _LINK.sub(lambda match: match[0] if same(match[2] or match[3]) in allowed else _label(match, allowed), text)


def _label(match: re.Match[str], allowed: set[str]) -> str:
    return keep_known(match[1], allowed) if match[2] else "[?]"
