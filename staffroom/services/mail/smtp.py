"""Hands a mail to an SMTP server, keeping apart "not sent", "sent" and "nobody knows"."""

import smtplib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from staffroom.desk import say
from staffroom.errors import OutcomeUnknown, ServiceError
from staffroom.services.mail.servers import Server

# Without a name, smtplib asks DNS for this machine's and tells it to the server.
_NAME = "[127.0.0.1]"


@contextmanager
def connect(server: Server) -> Iterator[smtplib.SMTP]:
    client: smtplib.SMTP | None = None
    try:
        if server.tls_at_once:
            client = smtplib.SMTP_SSL(server.host, server.port, _NAME, timeout=server.timeout, context=server.tls())
        else:
            client = smtplib.SMTP(server.host, server.port, _NAME, timeout=server.timeout)
            client.ehlo_or_helo_if_needed()
            if server.starts_tls(client.has_extn("starttls")):
                client.starttls(context=server.tls())
        client.ehlo_or_helo_if_needed()
        if server.account.sign_in:
            server.sign_in(lambda answer: client.auth("XOAUTH2", answer), smtplib.SMTPAuthenticationError)
        elif logs_in(server, client):
            _log_in(server, client)
        yield client
        # QQ can accept a mail and then fail here.
        with suppress(OSError):
            client.quit()
    except smtplib.SMTPAuthenticationError as error:
        raise server.refused_login(error.smtp_error) from None
    except OSError as error:
        raise server.failure(error) from None
    finally:
        if client:
            with suppress(OSError):
                client.close()


def _log_in(server: Server, client: smtplib.SMTP) -> None:
    try:
        client.login(server.user, server.password)
    except smtplib.SMTPServerDisconnected as error:
        if isinstance(error.__context__, TimeoutError):
            raise
        # QQ answers a wrong password by hanging up.
        raise server.refused_login(say("it hung up on the password", "收到密码后断开了连接")) from None


def logs_in(server: Server, client: smtplib.SMTP) -> bool:
    """The password is shared with IMAP, and a local relay asks for none."""
    return bool(server.account.sign_in or (server.password and client.has_extn("auth")))


def deliver(server: Server, sender: str, addresses: Sequence[str], raw: bytes) -> dict[str, str]:
    """Returns the server's reason for each address that it refused. The others got the mail."""
    with connect(server) as client:
        code, reply = client.mail(sender, [] if raw.isascii() else ["SMTPUTF8"])
        if code == 530:
            raise server.refused_login(reply)
        if code != 250:
            raise _refusal(server, say(f"the sender {sender}", f"发件人 {sender}"), server.quote(reply))
        answers = {address: client.rcpt(address) for address in addresses}
        refused = {address: server.quote(reply) for address, (code, reply) in answers.items() if code // 100 != 2}
        if len(refused) == len(answers):
            raise _refusal(server, say("every recipient", "所有收件人"), reasons(refused))
        try:
            code, reply = client.data(raw)
        except smtplib.SMTPDataError as error:
            raise server.failure(error) from None
        except OSError as error:
            code, reply = 0, str(error).encode()
        if 400 <= code < 600:
            raise _refusal(server, say("the mail", "这封邮件"), server.quote(reply))
        if code // 100 != 2:
            raise OutcomeUnknown(
                say(
                    f"{server} did not confirm the mail: {server.quote(reply)}. It may have been sent.",
                    f"{server} 没有确认收到邮件：{server.quote(reply)}。邮件可能已经发出。",
                )
            )
        return refused


def _refusal(server: Server, what: str, why: str) -> ServiceError:
    return ServiceError(
        say(f"{server} refused {what}: {why}. Nothing was sent.", f"{server} 拒绝了{what}：{why}。邮件未发送。")
    )


def reasons(refused: dict[str, str]) -> str:
    return "; ".join(f"{address} ({reason})" for address, reason in refused.items())
