"""Connecting what takes a password or a secret address: IMAP and SMTP, CalDAV, and subscriptions."""

import re

from staffroom.accounts.providers import OUTLOOK, Provider, provider_at
from staffroom.connect.forms import CalendarForm, MailForm, SubscriptionForm
from staffroom.connect.keeping import Candidate, candidate
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.services import calendar, mail
from staffroom.services.calendar import web
from staffroom.services.mail import address


def provider_for(written: str) -> Provider | None:
    """A subdomain, such as vip.163.com, may have other servers, so only the very domain counts."""
    domain = address.parse(written).key.rpartition("@")[2]
    return known if (known := provider_at(domain)) and domain in known.domains else None


def connect_mail(form: MailForm) -> list[str]:
    known = provider_for(form.address)
    imap, smtp = _with_scheme(form.imap, "imaps"), _with_scheme(form.smtp, "smtps")
    # A password for the user's own server, such as a company's relay, must not go to the provider too.
    usual = known if known and imap in ("", known.imap_url) and smtp in ("", known.smtp_url) else None
    if usual is OUTLOOK:
        raise BadInput(say(*OUTLOOK.hint))
    if usual:
        imap, smtp = usual.imap_url, usual.smtp_url
    if not imap:
        raise BadInput(
            say(
                "Give the IMAP and SMTP servers of this address (--imap, --smtp), such as imaps://imap.example.com. "
                "For an address hosted by Google or Microsoft, connect that instead.",
                "请填写这个地址的 IMAP 和 SMTP 服务器（--imap、--smtp），例如 imaps://imap.example.com。"
                "如果邮箱由 Google 或 Microsoft 托管，请改用对应的登录方式。",
            )
        )
    if not form.password and "@" not in imap:
        raise BadInput(say("Give the password. ", "请填写密码。") + (say(*known.hint) if known else ""))
    secrets = {"imap_url": imap, "smtp_url": smtp, "mail_user": form.user, "mail_password": form.password}
    new = candidate(form, form.address, secrets)
    # For the form to show again, when only the password has changed.
    typed = {"imap": form.imap, "smtp": form.smtp, "caldav": form.caldav}
    new.about["servers"] = {name: _without_secrets(url) for name, url in typed.items()} | {"user": form.user}
    said = [new.tried(mail.diagnose)]
    if caldav := _with_scheme(form.caldav, "https") or (usual.caldav_url if usual else ""):
        said.append(_add_calendar(new, form, caldav))
    return said + new.save()


def _add_calendar(new: Candidate, form: MailForm, url: str) -> str:
    without = new.secrets
    user = form.user or new.about["mailbox"]
    new.secrets = without | {"caldav_url": url, "caldav_user": user, "caldav_password": form.password}
    try:
        finding = new.tried(calendar.diagnose)
    except ServiceError as error:
        if form.caldav:
            raise
        new.secrets = without
        return left_out(say("The calendar", "日历"), error)
    new.about["calendar"] = True
    return finding


def left_out(part: str, reason: object) -> str:
    return say(f"{part} was not connected: {reason}", f"{part}未连接：{reason}")


def connect_calendar(form: CalendarForm) -> list[str]:
    url = web.address(_with_scheme(form.url, "https"), say("the calendar's server", "日历服务器"))
    secrets = {"caldav_url": str(url), "caldav_user": form.user, "caldav_password": form.password}
    place = f"caldav {form.user or url.username} {url.host}:{url.port}{url.path.rstrip('/')}"
    # Invitations name the user by address, and at most servers that is the log-in.
    own = next((each.address for each in address.in_header(form.user) if "@" in each.address), "")
    new = candidate(form, own, secrets, at=(place, url.host))
    return [new.tried(calendar.diagnose), *new.save()]


def connect_subscription(form: SubscriptionForm) -> list[str]:
    url = web.address(form.url, say("the subscription", "订阅地址"))
    new = candidate(form, "", {"ics_urls": str(url)}, at=(f"subscription {url}", url.host))
    return [new.tried(calendar.diagnose), *new.save()]


def _without_secrets(url: str) -> str:
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", url).partition("?")[0]


def _with_scheme(server: str, scheme: str) -> str:
    """A bare host means TLS. At the two ports where that begins with STARTTLS, it is still required."""
    if not server or "://" in server:
        return server
    if server.endswith((":143", ":587")) and scheme != "https":
        scheme = scheme.removesuffix("s")
    return f"{scheme}://{server}"
