"""A name with its address: read leniently from mail, and strictly where it says who gets a mail.

`email.utils.getaddresses` is not used. Newer Pythons give up on a whole header over one stray comma or semicolon.
"""

import re
from collections.abc import Iterator
from email.utils import quote, unquote
from typing import NamedTuple

from staffroom.desk import say
from staffroom.errors import BadInput
from staffroom.patterns import deferred
from staffroom.services.mail.text import ENCODED_WORD, from_header, one_line

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_ADDRESS = deferred(rf"{_ATOM}(?:\.{_ATOM})*@[\w-]+(?:\.[\w-]+)*")
_QUOTED = r'"(?:[^"\\]|\\.){0,1000}+"'
_COMMENT = r"\((?:[^()\\]|\\.|\([^()]{0,300}\)){0,300}+\)"
_SEPARATORS = ",;，；、"
_TOKEN = deferred(rf'{_QUOTED}|{_COMMENT}|<[^<>]*>|{ENCODED_WORD}|[^\s"(<:{_SEPARATORS}]+|\s+|.')
_LONGEST_HEADER = 200_000
_AUTOMATIC = deferred(r"(?<![a-z])(?:no|do[-_.]?not)[-_.]?reply|^(?:notifications?|mailer-daemon)[@+-]")


class Person(NamedTuple):
    name: str
    address: str

    def __str__(self) -> str:
        if not (self.name and self.address):
            return self.name or self.address
        name = f'"{quote(self.name)}"' if re.search(r'[][\\()<>@,:;".，；、]', self.name) else self.name
        return f"{name} <{self.address}>"

    @property
    def key(self) -> str:
        return self.address.lower()

    @property
    def untagged(self) -> str:
        return re.sub(r"\+[^@]*@", "@", self.key)


def takes_no_replies(person: Person) -> bool:
    return bool(_AUTOMATIC.search(person.key))


def in_header(value: str) -> list[Person]:
    # Split first and decode after: an encoded name may hold a comma. Some senders encode the address too.
    return _in_header(value[:_LONGEST_HEADER]) or _in_header(from_header(value[:_LONGEST_HEADER]))


def _in_header(value: str) -> list[Person]:
    people = []
    for run in _runs(value):
        *before, last = run
        # What comes before a colon names a group.
        if ":" in last and not _is_bracketed(last[-1]):
            last = last[len(last) - last[::-1].index(":") :]
        elif ":" in last and not "".join(last[last.index(":") + 1 : -1]).strip():
            last = last[-1:]
        if last and _is_bracketed(last[-1]):
            name = ", ".join(filter(None, map(_phrase, [*before, last[:-1]])))
            # An address may be in a second pair of brackets or quotes, or follow a route.
            people.append(Person(name, one_line(last[-1].strip("<> '").rpartition(":")[2])))
            continue
        bare = "".join(token for token in last if not token.startswith("("))
        found = re.findall(rf"(?<![^\s<])(?:{_QUOTED}|[^\s@<>]+)@[^\s<>]+", re.sub(r" ?@ ?", "@", bare.strip()))
        name = "".join(token[1:-1] for token in last if token.startswith("(")) if len(found) == 1 else ""
        people += [Person(from_header(name), one_line(each).strip("'").rstrip('."').lstrip('"')) for each in found]
    return [person for person in people if "@" in person.address]


def split(entry: str) -> list[list[str]]:
    """The recipients on one line. Those that only a comma parts are kept together, since they may be one: Wu, Dana."""
    runs = [["".join(tokens).strip() for tokens in run] for run in _runs(one_line(entry))]
    return [each for run in runs for each in _spread(run)]


def _spread(run: list[str]) -> list[list[str]]:
    *names, last = run
    words = last.split()
    if all(_ADDRESS.fullmatch(word) for word in words):
        return [names] * bool(names) + [[word] for word in words]
    return [run]


def parse(entry: str) -> Person:
    name, address = "", one_line(entry)
    if address.endswith(">") and "<" in address:
        name, _, address = address[:-1].rpartition("<")
    name, address = name.strip(), address.strip().removeprefix("mailto:")
    if len(address) > 254 or len(name) > 500 or not _ADDRESS.fullmatch(address) or "=?" in address:
        raise BadInput(
            say(
                f"“{entry[:200]}” is not a mail address. Write name@example.com or Name <name@example.com>.",
                f"“{entry[:200]}”不是邮件地址。请写成 name@example.com 或 姓名 <name@example.com>。",
            )
        )
    if any(other.lower() != address.lower() for other in _ADDRESS.findall(re.sub(_QUOTED, "", name))):
        raise BadInput(
            say(
                f"“{entry[:200]}” holds more than one address. Put a comma between recipients.",
                f"“{entry[:200]}”中有不止一个地址。请用逗号分隔收件人。",
            )
        )
    return Person(unquote(name).strip(), address)


def lacks_top_domain(address: str) -> bool:
    domain = address.rpartition("@")[2].lower()
    return domain != "localhost" and not re.search(r"\.[^\W\d][\w-]+$", domain)


def _runs(line: str) -> Iterator[list[list[str]]]:
    """Pieces, as tokens. A run ends with an address, or at any separator but a comma."""
    run: list[list[str]] = [[]]
    closed = False
    for token in [*_TOKEN.findall(line), ";"]:
        if closed and (token.isspace() or token.startswith("(") or token in (">", ".", "。")):
            continue
        closed = _is_bracketed(token) and "@" in token
        if token not in _SEPARATORS:
            run[-1].append(token)
        if token in ",，" and not any("@" in each and each[0] != "(" for each in run[-1]):
            run.append([])
        elif closed or token in _SEPARATORS:
            if pieces := [piece for piece in run if "".join(piece).strip()]:
                yield pieces
            run = [[]]


def _is_bracketed(token: str) -> bool:
    return len(token) > 1 and token.startswith("<")


def _phrase(tokens: list[str]) -> str:
    words = (re.sub(r"\\(.)", r"\1", token[1:-1]) if len(token) > 1 and token[0] == '"' else token for token in tokens)
    return from_header("".join(words))
