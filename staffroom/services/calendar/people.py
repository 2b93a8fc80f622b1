"""Organisers and attendees: their addresses, and which of them is the user."""

import re
from collections.abc import Collection, Iterable
from email.utils import parseaddr, quote
from urllib.parse import unquote

from staffroom.accounts import Account, accounts
from staffroom.services.calendar.ical import Component, Property
from staffroom.services.calendar.source import Source, has_server

USER_MARK = "X-STAFFROOM-USER"
"""On an attendee who is the user under another address."""


def address(person: Property | None) -> str:
    """Empty if there is none. Servers name their own users by a path, and may give the address as a parameter."""
    if person is None:
        return ""
    texts = (unquote(person.value), person.parameter("EMAIL"), person.parameter("CN"))
    found = (re.fullmatch(r"(?:mailto:)?\s*<?([^\s/:<>@]+@[^\s/:<>@]+)>?", text.lower()) for text in texts)
    return next((each[1] for each in found if each), "")


def mailbox(person: Property) -> str:
    name, mail = " ".join(person.parameter("CN").split()), address(person)
    if not name or not mail or name.lower() == mail:
        return mail or name
    return f'"{quote(name)}" <{mail}>' if any(mark in name for mark in '()<>[]:;@\\,"') else f"{name} <{mail}>"


def address_in(entry: str) -> str:
    return parseaddr(entry)[1].lower()


def addresses_of(account: Account) -> list[str]:
    """Its address, then its aliases."""
    return [each.lower().rpartition("<")[2].rstrip("> ") for each in (account.address, *account.aliases) if each]


def all_own() -> list[str]:
    return [each for account in accounts().listed for each in addresses_of(account)]


def own_address(source: Source) -> str:
    """That of the calendar's account, or else the one that new mail goes from."""
    listed = sorted(accounts().listed, key=lambda each: not (each.smtp_url or each.kind == "microsoft"))
    return next((addresses_of(each)[0] for each in (source.account, *listed) if each.address), "")


def known_as(source: Source) -> frozenset[str]:
    """The user's addresses in this calendar. Their account with a calendar of its own is a guest like any other."""
    is_shared = not (source.account.address and has_server(source.account))
    own = [each for each in accounts().listed if is_shared or each == source.account or not has_server(each)]
    return source.addresses.union(*map(addresses_of, own))


def is_among(person: Property | None, addresses: Collection[str]) -> bool:
    return person is not None and any(each in addresses for each in (address(person), person.value.lower()) if each)


def is_user(person: Property, account: Collection[str]) -> bool:
    """`account` holds the addresses that the user is `known_as`."""
    return bool(person.parameter(USER_MARK)) or is_among(person, account)


def others(events: Iterable[Component], role: str, account: Collection[str]) -> list[Property]:
    """Each ATTENDEE, or each ORGANIZER, who is not the user."""
    people = {address(each) or each.value: each for event in events for each in event.all(role)}
    return [each for each in people.values() if not is_user(each, account)]


def person(name: str, entry: str) -> Property:
    called, mail = parseaddr(entry)
    return Property(name, f"mailto:{mail}").having("CN", called)


def guest(entry: str) -> Property:
    return person("ATTENDEE;ROLE=REQ-PARTICIPANT;PARTSTAT=NEEDS-ACTION;RSVP=TRUE", entry)
