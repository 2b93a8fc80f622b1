"""A real SMTP server (aiosmtpd) that keeps what it receives, and can fail as providers do."""

from base64 import b64decode
from contextlib import contextmanager
from dataclasses import dataclass, field
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.loopback import free_port


@dataclass
class Postbox:
    url: str
    received: list = field(default_factory=list)
    """An `EmailMessage` for each accepted mail."""
    envelopes: list = field(default_factory=list)
    """The same as aiosmtpd's envelopes: `mail_from`, `rcpt_tos` and `content`."""
    logins: list = field(default_factory=list)
    refuse: set = field(default_factory=set)
    fault: str = ""
    """`reject_data`, `forget`, `drop_on_login`, `drop_after_data` or `drop_on_quit`."""
    on_receive: object = None
    token: str = ""

    async def auth_XOAUTH2(self, server, args):
        """As Gmail: a bad token gets a challenge, and is refused only after an empty answer."""
        user, bearer, *_ = b64decode(args[1]).decode().split("\x01")
        self.logins.append(user.removeprefix("user="))
        if self.token and bearer == f"auth=Bearer {self.token}":
            return AuthResult(success=True)
        answer = await server.challenge_auth('{"status":"400","schemes":"Bearer"}')
        return AuthResult(success=False, handled=False, message="501 Not empty" if answer else f"535 No: {bearer}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuse:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.fault == "reject_data":
            return "554 Looks like spam"
        if self.fault == "forget":
            return "250 OK"
        self.envelopes.append(envelope)
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.on_receive:
            self.on_receive(envelope.content)
        if self.fault == "drop_after_data":
            server.transport.abort()
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        if self.fault == "drop_on_quit":
            server.transport.abort()
        return "221 Bye"


@contextmanager
def smtp_server(*, password=None, token="", tls=None, starttls=None, most_bytes=2**25):
    """`tls` or `starttls` is a server's SSL context. With `password`, it takes log-ins, and with `token`, XOAUTH2."""
    port = free_port()
    postbox = Postbox(f"{'smtps' if tls else 'smtp'}://127.0.0.1:{port}", token=token)

    def authenticate(server, session, envelope, mechanism, login):
        postbox.logins.append(login.login.decode())
        if postbox.fault == "drop_on_login":
            server.transport.abort()
        given = login.password.decode()
        return AuthResult(
            success=given == password, handled=False, message=None if given == password else f"535 No: {given}"
        )

    options = {"authenticator": authenticate, "auth_require_tls": False} if password or token else {}
    controller = Controller(
        postbox,
        "127.0.0.1",
        port,
        ssl_context=tls,
        tls_context=starttls,
        server_hostname="test",
        data_size_limit=most_bytes,
        ready_timeout=30,
        **options,
    )
    controller.start()
    try:
        yield postbox
    finally:
        controller.stop()
