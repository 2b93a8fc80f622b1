"""Leaves a mailing list in the way that its List-Unsubscribe header offers (RFC 2369, RFC 8058).

A stranger chose the address, so it gets one request, which never reaches this machine or its network.
"""

import ipaddress
import re
import socket
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from staffroom.accounts import Account, accounts
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.mail import account, address, backends, text
from staffroom.services.mail.address import Person
from staffroom.services.mail.letter import Letter
from staffroom.services.mail.message import Mail

_ONE_CLICK = "List-Unsubscribe=One-Click"
_LONGEST_LINK, _LONGEST_TEXT = 4000, 500
_SECONDS = 20
# With a user name in it, an address would seem to lead to another host.
_WEB_ADDRESS = re.compile(r"(?ai)https?://[\w.:\[\]-]+(?:[/?][!-~]*)?")


class ListRequest(NamedTuple):
    """A mail that asks a list to stop."""

    to: str
    subject: str
    body: str


class Ways(NamedTuple):
    one_click: str
    by_mail: ListRequest | None
    page: str
    """A web page that only the user can fill in."""


def offered(mail: Mail) -> Ways:
    header = "".join(text.from_header(mail.header("list-unsubscribe")).split())
    links = [link for link in re.findall(r"<([^<>]+)>", header) or header.split(",") if len(link) <= _LONGEST_LINK]
    pages = list(filter(_is_on_the_web, links))
    posts = "".join(mail.header("list-unsubscribe-post").split()).lower() == _ONE_CLICK.lower()
    safe = [page for page in pages if page.lower().startswith("https:") or _allows_loopback()]
    return Ways("".join(safe[:posts]), next(filter(None, map(_by_mail, links)), None), "".join(pages[:1]))


def send(request: ListRequest, sender: Person, through: Account) -> None:
    """No copy is filed in Sent, where it would count as waiting for a reply."""
    account.sender(through)
    letter = Letter(sender, [address.parse(request.to)], request.subject, request.body)
    backends.deliver(through, sender.address, [request.to], letter.as_bytes(letter.as_message(letter.new_message_id())))


def post(link: str) -> None:
    import httpx

    try:
        url = httpx.URL(link)
    except httpx.InvalidURL as error:
        raise ServiceError(f"The list's address is not valid: {error}. Nothing was sent.") from None
    host = url.raw_host.decode()
    headers = {"Host": url.netloc.decode(), "Content-Type": "application/x-www-form-urlencoded"}
    problem = ""
    # The checked address is the one that is dialled: a second look-up, or a proxy's, could give another.
    for number in _public_addresses(host):
        try:
            target, name = url.copy_with(host=number), {"sni_hostname": host}
            with (
                httpx.Client(trust_env=False, timeout=_SECONDS, follow_redirects=False) as client,
                client.stream("POST", target, content=_ONE_CLICK, headers=headers, extensions=name) as response,
            ):
                status = response.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            problem = str(error)
            continue
        except httpx.HTTPError as error:
            raise OutcomeUnknown(f"{host} did not confirm the request ({type(error).__name__}).") from None
        if 400 <= status < 500:
            raise ServiceError(f"{host} refused the request to unsubscribe (HTTP {status}).")
        if status >= 300:
            raise OutcomeUnknown(f"{host} did not confirm the request (HTTP {status}). Redirects are not followed.")
        return
    raise ServiceError(f"{host} cannot be reached: {problem}. Nothing was sent.")


def _allows_loopback() -> bool:
    return accounts().switch("STAFFROOM_UNSUBSCRIBE_LOOPBACK")


def _is_allowed(number: str) -> bool:
    found = ipaddress.ip_address(number)
    if isinstance(found, ipaddress.IPv6Address):
        is_translated = found in ipaddress.ip_network("64:ff9b::/96")
        found = (
            found.ipv4_mapped
            or found.sixtofour
            or (ipaddress.ip_address(found.packed[12:]) if is_translated else found)
        )
    return _allows_loopback() if found.is_loopback else found.is_global and not found.is_multicast


def _public_addresses(host: str) -> list[str]:
    try:
        numbers = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError) as error:
        raise ServiceError(f"{host} cannot be found: {error}. Nothing was sent.") from None
    if not all(map(_is_allowed, numbers)):
        raise ServiceError(f"{host} is on this machine or a private network, so nothing was sent to it.")
    return numbers[:3]


def _is_on_the_web(link: str) -> bool:
    """Judged without looking the name up, which would tell its owner before the user has agreed."""
    try:
        url = urlsplit(link)
        if not (_WEB_ADDRESS.fullmatch(link) and url.hostname) or url.port == 0:
            return False
    except ValueError:
        return False
    with suppress(ValueError):
        return _is_allowed(url.hostname)
    return url.hostname != "localhost" or _allows_loopback()


def _by_mail(link: str) -> ListRequest | None:
    if not link.lower().startswith("mailto:"):
        return None
    to, _, query = link[len("mailto:") :].partition("?")
    # In a mailto address, a plus sign is not a space. Any field that names more recipients is left out.
    fields = {name.lower(): value for name, value in parse_qsl(query.replace("+", "%2B"))}
    subject, body = text.one_line(fields.get("subject", "")), text.tidy(fields.get("body", ""))
    with suppress(BadInput):
        if max(len(subject), len(body)) <= _LONGEST_TEXT:
            return ListRequest(address.parse(unquote(to)).address, subject or "unsubscribe", body or "unsubscribe")
    return None
