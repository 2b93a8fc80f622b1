"""Which of the user's addresses a mail goes from, and through which account."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.mail import account, address
from staffroom.services.mail.address import Person
from staffroom.services.mail.message import Mail
from staffroom.services.mail.mistakes import mistake


class Sender(NamedTuple):
    account: Account
    person: Person | None


def default() -> Sender:
    return Sender(account.first(), account.me())


def has_choice() -> bool:
    return sum(1 + len(each.aliases) for each in account.with_mail()) > 1


def named(name: str) -> Sender:
    """By an address, or an account's name."""
    listed = account.with_mail()
    if found := _first_of(address.in_header(name), listed):
        return found
    if called := next((each for each in listed if account.is_called(each, name)), None):
        return Sender(called, account.address_of(called))
    known = "; ".join(f"{each.name}: {', '.join(one.address for one in account.addresses_of(each))}" for each in listed)
    raise mistake(
        say(
            f"“{name[:100]}” is not one of the user's addresses ({known}).",
            f"“{name[:100]}”不是你的发件地址（{known}）。",
        ),
        model="Leave out send_as, or ask the user which one.",
        user=say("Write one of those.", "请填写其中之一。"),
    )


def for_mail(mail: Mail, holders: Sequence[Account], *, is_own: bool) -> Sender:
    """For a reply or a forward, the address that was written to. For the user's own mail or draft, its author."""
    listed = account.with_mail()
    holders = [each for each in holders if each in listed]
    written = mail.authors if is_own else mail.to + mail.cc
    delivered = mail.people("delivered-to") + mail.people("x-original-to")
    found = _first_of(written, holders) or _first_of(written, listed) or _first_of(delivered, holders)
    return found or (Sender(holders[0], account.address_of(holders[0])) if holders else default())


def approved(person: Person, name: str) -> Account:
    """The account that a card showed. Mail never goes through another in its place."""
    if found := _first_of([person], [each for each in accounts().listed if name in ("", each.name)]):
        return found.account
    raise ServiceError(
        say(
            f"{person.address} is no longer set up as it was when this was proposed. Nothing was sent.",
            f"{person.address} 的设置在提出此操作之后已更改，邮件未发送。",
        )
    )


def _first_of(people: Iterable[Person], among: Sequence[Account]) -> Sender | None:
    own = [Sender(each, one) for each in among for one in account.addresses_of(each)]
    for person in people:
        same = [each for each in own if each.person and each.person.untagged == person.untagged]
        if same:
            return next((each for each in same if each.person and each.person.key == person.key), same[0])
    return None
