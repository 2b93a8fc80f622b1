"""Which of the user's accounts hold mail or send it, and the user's addresses."""

from staffroom.accounts import Account, accounts
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import address
from staffroom.services.mail.address import Person

LOCAL = Account("local", from_settings=True)
"""The Maildir, which belongs to no server."""

_PARTS = {
    "STAFFROOM_EMAIL": ("the address", "邮件地址"),
    "STAFFROOM_ALIASES": ("the aliases", "别名"),
    "STAFFROOM_IMAP_URL": ("the IMAP server", " IMAP 服务器"),
    "STAFFROOM_SMTP_URL": ("the SMTP server", " SMTP 服务器"),
    "STAFFROOM_MAIL_USER": ("the user name", "用户名"),
    "STAFFROOM_MAIL_PASSWORD": ("the password", "密码"),
}


def named(account: Account, *settings: str) -> str:
    """Those settings, or what stands for them in an account that was connected."""
    if account.from_settings:
        return say(" and ", " 和 ").join(settings)
    parts = say(" and ", "和").join(say(*_PARTS[name]) for name in settings)
    return say(
        f"{parts} of the account “{account.name}” (`staffroom connect`)",
        f"账户“{account.name}”的{parts}（`staffroom connect`）",
    )


def is_on_server(account: Account) -> bool:
    return bool(account.imap_url) or account.kind == "microsoft"


def sends(account: Account) -> bool:
    return bool(account.address and (account.smtp_url or account.kind == "microsoft"))


def with_mail() -> list[Account]:
    """Without those that have only a calendar, unless there are no others."""
    listed = accounts().listed
    return [each for each in listed if is_on_server(each) or each.smtp_url] or [*listed[:1]] or [LOCAL]


def first() -> Account:
    """New mail goes from it."""
    return next(filter(sends, with_mail()), with_mail()[0])


def is_called(account: Account, name: str) -> bool:
    written = (person.key for text in (account.address, *account.aliases) for person in address.in_header(text))
    return name.strip().casefold() in (account.name.casefold(), *written)


def address_of(account: Account) -> Person | None:
    return _parsed(account, account.address, "STAFFROOM_EMAIL") if account.address else None


def addresses_of(account: Account) -> list[Person]:
    """Its address, then its aliases. One without a name takes the account's."""
    own = address_of(account)
    aliases = (_parsed(account, each, "STAFFROOM_ALIASES") for each in account.aliases)
    return [own, *(each._replace(name=each.name or own.name) for each in aliases)] if own else [*aliases]


def _parsed(account: Account, value: str, setting: str) -> Person:
    try:
        return address.parse(value)
    except BadInput as error:
        raise ServiceError(f"{named(account, setting)}: {error}") from None


def me() -> Person | None:
    return address_of(first())


def own_addresses() -> list[str]:
    """Every account's address, aliases and log-in name, without any +tag."""
    written = (text for each in accounts().listed for text in (each.address, *each.aliases))
    people = [person for text in written for person in address.in_header(text)]
    people += [Person("", each.mail_user) for each in accounts().listed]
    return sorted({each.untagged for each in people if each.address})


def is_own(person: Person) -> bool:
    return person.untagged in own_addresses()


def can_send(account: Account | None = None) -> bool:
    return sends(account or first())


def sender(account: Account) -> Person:
    """Its address, if it can send."""
    if sends(account) and (own := address_of(account)):
        return own
    given = {"STAFFROOM_SMTP_URL": account.smtp_url or account.kind == "microsoft", "STAFFROOM_EMAIL": account.address}
    missing = named(account, *(name for name, value in given.items() if not value))
    raise ServiceError(
        say(
            f"Mail cannot be sent until the user sets {missing}. Nothing was sent; a draft can be saved.",
            f"设置 {missing} 之后才能发送邮件。邮件未发送，可以先存为草稿。",
        )
    )
