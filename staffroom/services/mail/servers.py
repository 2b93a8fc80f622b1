"""An account's IMAP or SMTP server, and how its failures are told."""

import base64
import ipaddress
import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from staffroom.accounts import Account, accounts
from staffroom.accounts.providers import ANY_HINT, Provider, provider_at
from staffroom.desk import say
from staffroom.errors import LogInRefused, ServiceError
from staffroom.services.mail.account import address_of, named
from staffroom.services.mail.text import one_line

_PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}
_LOG_IN = "STAFFROOM_MAIL_USER", "STAFFROOM_MAIL_PASSWORD"


@dataclass(frozen=True)
class Server:
    account: Account
    setting: str
    """What to mend, in words for the user."""
    host: str
    port: int
    tls_at_once: bool
    user: str
    password: str = field(repr=False)
    timeout: float
    authority: str

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def provider(self) -> Provider | None:
        return provider_at(self.host)

    @property
    def on_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"

    def tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.authority or None)
        except OSError as error:
            raise ServiceError(f"STAFFROOM_MAIL_CA_FILE must name a PEM file of certificates: {error}") from None

    def starts_tls(self, offered: bool) -> bool:
        """Whether to upgrade a plain connection. One that leaves this machine must be."""
        if not (offered or self.on_loopback):
            raise ServiceError(
                say(
                    f"{self} offers no TLS, so nothing was sent to it. Check {self.setting}.",
                    f"{self} 不支持 TLS，因此未向它发送任何内容。请检查 {self.setting}。",
                )
            )
        return offered

    def quote(self, reply: object) -> str:
        """A server's words, which may echo the password."""
        said = one_line(reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply))
        return (re.sub(rf"(?<!\w){re.escape(self.password)}(?!\w)", "***", said) if self.password else said)[:300]

    def failure(self, error: Exception) -> ServiceError:
        advice = say(f"Check {self.setting}.", f"请检查 {self.setting}。")
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = say(
                "If it has a private certificate authority, name that in STAFFROOM_MAIL_CA_FILE.",
                "如果它使用私有证书机构，请在 STAFFROOM_MAIL_CA_FILE 中指定。",
            )
        return ServiceError(
            say(
                f"The mail server {self} failed: {self.quote(error)}. ",
                f"邮件服务器 {self} 出错：{self.quote(error)}。",
            )
            + advice
        )

    def refused_login(self, reply: object) -> ServiceError:
        if _is_passing(reply):
            return ServiceError(
                say(
                    f"{self} broke off the log-in: {self.quote(reply)}. Try again later.",
                    f"{self} 中断了登录：{self.quote(reply)}。请稍后重试。",
                )
            )
        hints = say(*(self.provider.hint if self.provider else ANY_HINT))
        log_in = named(self.account, *_LOG_IN)
        return LogInRefused(
            say(
                f"{self} refused the log-in: {self.quote(reply)}. Check {log_in}. {hints}",
                f"{self} 拒绝登录：{self.quote(reply)}。请检查 {log_in}。{hints}",
            )
        )

    def sign_in(self, authenticate: Callable[[Callable[..., str]], object], refusal: type[Exception]) -> None:
        """By XOAUTH2. A token can be withdrawn before it expires, so one that is refused is renewed, once."""
        assert self.account.sign_in
        for refused in (False, True):
            token = self.account.sign_in.token(refused=refused)
            proof = f"user={self.user}\x01auth=Bearer {token}\x01\x01"
            try:
                # Gmail gives its reason as a challenge, and refuses only after an empty answer.
                authenticate(lambda challenge=None, proof=proof: "" if challenge else proof)
                return
            except refusal as error:
                reply = getattr(error, "smtp_error", error)
                said = reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply)
                said = self.quote(said.replace(base64.b64encode(proof.encode()).decode(), "***").replace(token, "***"))
                if _is_passing(said) or getattr(error, "smtp_code", 500) < 500:
                    raise self.failure(ServiceError(said)) from None
        name = self.account.name
        raise ServiceError(
            say(
                f"{self} refused the sign-in of “{name}”: {said}. Sign in again with `staffroom connect`.",
                f"{self} 拒绝了账户“{name}”的登录：{said}。请用 `staffroom connect` 重新登录。",
            )
        )


def _is_passing(reply: object) -> bool:
    """A connection that broke during the log-in, or a server that is busy, has refused nothing."""
    return any(word in str(reply) for word in ("UNAVAILABLE", "LIMIT", "INUSE", "socket error", "Errno"))


def mail_timeout() -> float:
    return accounts().number("STAFFROOM_MAIL_TIMEOUT", 60)


def server(account: Account, protocol: Literal["imap", "smtp"]) -> Server:
    if account.fault:
        raise ServiceError(account.fault)
    value, setting = account.imap_url if protocol == "imap" else account.smtp_url, f"STAFFROOM_{protocol.upper()}_URL"
    try:
        url = urlsplit(value)
        if url.scheme not in (protocol, f"{protocol}s") or url.path.strip("/") or url.query or url.fragment:
            raise ValueError
        host, port = (url.hostname or ".").encode("idna").decode(), url.port or _PORTS[url.scheme]
    except ValueError:
        # The value is not repeated, since it may hold a password.
        raise ServiceError(
            say(
                f"{named(account, setting)} must look like {protocol}s://host or {protocol}://host:port, "
                "any password percent-encoded.",
                f"{named(account, setting)} 应写成 {protocol}s://主机 或 {protocol}://主机:端口，密码需用百分号编码。",
            )
        ) from None
    own = address_of(account)
    user = unquote(url.username or "") or account.mail_user or (own.address if own else "")
    password = unquote(url.password or "") or account.mail_password
    if password and not re.fullmatch("[ -~]*", user + password):
        log_in = named(account, *_LOG_IN)
        raise ServiceError(say(f"{log_in} must be printable ASCII.", f"{log_in} 只能含半角字母、数字和符号。"))
    timeout, authority = mail_timeout(), accounts().text("STAFFROOM_MAIL_CA_FILE")
    return Server(
        account, named(account, setting), host, port, url.scheme != protocol, user, password, timeout, authority
    )
