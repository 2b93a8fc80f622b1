"""Finds web addresses in text, and keeps those that nobody gave from being clickable. No word is taken out."""

import html
import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import unquote

from staffroom.markdown import block
from staffroom.patterns import deferred

_PART = r"[^\s<>()\[\]\"`\\，。；：！？、（）【】“”]"
_ADDRESS = rf"(?:https?://|www\.)(?:{_PART}|\\[_*&~]|\({_PART}*\))+(?<![.,;:!?*'])"
_LINK = r"!?\[(?P<label>[^\[\]]*)\]\(<?(?P<target>(?:[^\s()<>`]|\([^\s()`]*\))+)>?(?P<title> \"[^\"]*\")?\)"
_LINKS = deferred(rf"{_LINK}|<(?P<angled>{_ADDRESS})>|(?P<bare>{_ADDRESS})", re.IGNORECASE)
_FENCE = r"^ *(?P<fence>`{3,}|~{3,}).*?(?:^ *(?P=fence)[`~]* *$|\Z)"
_CODE_OR_LINK = deferred(rf"{_FENCE}|(?<![`\\])(?P<ticks>`+)[^`\n]+(?P=ticks)|{_LINKS.pattern}", re.I | re.M | re.S)
_WORTH_PARSING = deferred(r"://|www\.|\][(:]|<[a-z]|```|~~~", re.IGNORECASE)
# As in `handlers[0](event)`, or a bare mail address: a click on it sends nothing anywhere.
_NO_ADDRESS = deferred(r"[\w,-]*|mailto:[^?]*|#.*")
_LOADS = deferred(r"\b(?:href|src|srcset|action|data|poster|background|style)\s*=", re.IGNORECASE)


def _address(match: re.Match[str]) -> str:
    return re.sub(r"\\(?=[_*&~])", "", match["target"] or match["angled"] or match["bare"] or "")


def find(text: str) -> list[str]:
    return [_address(match) for match in _LINKS.finditer(text)]


def typed(text: str) -> list[str]:
    """People leave out the scheme, and in Chinese the space after an address."""
    bare = re.findall(r"(?<![\w@/.-])(?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,12}\b(?:/[!-~]*[\w/])?", text, re.I | re.A)
    whole = [link for link in find(text) if "://" in link]
    return [*whole, *(re.split(r"[^!-~]", link)[0] for link in whole), *(f"https://{link}" for link in bare)]


def same(link: str) -> str:
    """A fragment counts: a page's script can read it."""
    return re.sub(r"(?i)^https?://", "", unquote(html.unescape(link))).rstrip("/")


def only_given(text: str, given: Iterable[str] = ()) -> str:
    """Every other address is written as code. The text also closes its own code blocks, so that it spoils no other."""
    if not _WORTH_PARSING.search(text):
        return text
    allowed = {same(form) for link in given for form in (link, link.partition("#")[0])}

    def rewritten(match: re.Match[str]) -> str:
        if not (address := _address(match)) or same(address) in allowed or _NO_ADDRESS.fullmatch(address):
            return match[0]
        label = _CODE_OR_LINK.sub(rewritten, match["label"] or "")
        return f"{label} (`{address}`{match['title'] or ''})" if label else f"`{address}`"

    vetted = _CODE_OR_LINK.sub(rewritten, text)
    *_, last = tokens = _parser().parse(f"{vetted}\n\nend", definitions := {})  # type: ignore[var-annotated]
    # The pattern above covers what models write. A real parser has the last word on the rest.
    targets = [each["href"] for each in definitions.get("references", {}).values()] + _targets(tokens)
    if any(same(target) not in allowed for target in targets):
        return block(text)
    return f"{vetted}\n{last.markup}" if last.type == "fence" else vetted


def _targets(tokens: list[Any]) -> list[str]:
    found = []
    for token in tokens:
        if token.type in ("link_open", "image"):
            target = token.attrs.get("href") or token.attrs.get("src") or ""
            found += [] if _NO_ADDRESS.fullmatch(target) else [target]
        elif token.type == "text" or token.type.startswith("html"):
            found += find(token.content) + [token.content] * (
                token.type != "text" and bool(_LOADS.search(token.content))
            )
        found += _targets(token.children or [])
    return found


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table")
