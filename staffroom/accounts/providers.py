"""The servers of well-known mail providers, and the kind of password that each takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    domains: tuple[str, ...]
    """Of its addresses and its servers."""
    hint: tuple[str, str]
    """In English and Chinese."""
    imap_url: str = ""
    smtp_url: str = ""
    caldav_url: str = ""
    """Only where the mail password serves for the calendar too."""
    files_sent_mail: bool = False


def _app_password(name: str) -> tuple[str, str]:
    return f"{name} takes an app password, not the account's own.", f"{name} 要用应用专用密码，而不是账号密码。"


def _code(name: str) -> tuple[str, str]:
    return (
        f"{name} takes an authorisation code (授权码), with IMAP/SMTP switched on in its settings.",
        f"{name} 邮箱要用授权码，并在设置中开启 IMAP/SMTP。",
    )


GMAIL = Provider(
    ("gmail.com", "googlemail.com"),
    _app_password("Gmail"),
    "imaps://imap.gmail.com",
    "smtps://smtp.gmail.com",
    files_sent_mail=True,
)
OUTLOOK = Provider(
    ("outlook.com", "office365.com", "hotmail.com", "hotmail.co.uk", "live.com", "live.cn", "msn.com"),
    (
        "Outlook takes no password. Choose Microsoft in Settings, or run `staffroom connect microsoft`.",
        "Outlook 不接受密码。请在“设置”中选择 Microsoft，或运行 `staffroom connect microsoft`。",
    ),
    files_sent_mail=True,
)
PROVIDERS = [
    GMAIL,
    Provider(
        ("me.com", "icloud.com", "mac.com"),
        ("iCloud takes an app-specific password.", "iCloud 要用 App 专用密码。"),
        "imaps://imap.mail.me.com",
        "smtp://smtp.mail.me.com",
        "https://caldav.icloud.com",
    ),
    Provider(("qq.com", "foxmail.com"), _code("QQ"), "imaps://imap.qq.com", "smtps://smtp.qq.com"),
    *(
        Provider((domain,), _code("163"), f"imaps://imap.{domain}", f"smtps://smtp.{domain}")
        for domain in ("163.com", "126.com", "yeah.net")
    ),
    Provider(("sina.com",), _code("Sina"), "imaps://imap.sina.com", "smtps://smtp.sina.com"),
    Provider(
        ("fastmail.com", "fastmail.fm"),
        _app_password("Fastmail"),
        "imaps://imap.fastmail.com",
        "smtps://smtp.fastmail.com",
        "https://caldav.fastmail.com",
    ),
    Provider(
        ("yahoo.com", "yahoo.co.uk", "ymail.com"),
        _app_password("Yahoo"),
        "imaps://imap.mail.yahoo.com",
        "smtps://smtp.mail.yahoo.com",
        "https://caldav.calendar.yahoo.com",
    ),
    Provider(("aol.com",), _app_password("AOL"), "imaps://imap.aol.com", "smtps://smtp.aol.com"),
    OUTLOOK,
]
ANY_HINT = (
    "Many providers take an app password (Gmail, iCloud) or an authorisation code (QQ, 163), not the account's own. "
    "Outlook takes none: sign in with `staffroom connect microsoft`.",
    "许多邮箱要用应用专用密码（Gmail、iCloud）或授权码（QQ、163），而不是账号密码。"
    "Outlook 不接受密码，请用 `staffroom connect microsoft` 登录。",
)


def provider_at(host: str) -> Provider | None:
    """`host` is a server's name, or the domain of an address."""
    return next((p for p in PROVIDERS if any(f".{host.lower()}".endswith(f".{name}") for name in p.domains)), None)
