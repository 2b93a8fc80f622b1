"""A name with its address: read leniently from mail, and strictly where it says who gets a mail."""

import re
from email.utils import getaddresses, quote, unquote
from typing import NamedTuple

from staffroom.errors import BadInput
from staffroom.services.mail.text import from_header, one_line

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@[\w-]+(?:\.[\w-]+)*")
_ENTRY = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^,;，；、])+')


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


def in_header(value: str) -> list[Person]:
    # Split first and decode after: an encoded name may hold a comma.
    found = [Person(from_header(name), one_line(address)) for name, address in getaddresses([value])]
    if people := [person for person in found if "@" in person.address]:
        return people
    # Some senders encode the address along with the name.
    return [Person(name, address) for name, address in getaddresses([from_header(value)]) if "@" in address]


def split(entry: str) -> list[str]:
    return [piece for found in _ENTRY.findall(one_line(entry)) if (piece := found.strip())]


def parse(entry: str) -> Person:
    name, address = "", one_line(entry)
    if address.endswith(">") and "<" in address:
        name, _, address = address[:-1].rpartition("<")
    address = address.strip().removeprefix("mailto:")
    if len(address) > 254 or len(name) > 500 or not _ADDRESS.fullmatch(address) or "=?" in address:
        raise BadInput(f"{entry[:200]!r} is not a mail address. Write name@example.com or Name <name@example.com>.")
    return Person(unquote(name.strip()).strip(), address)
