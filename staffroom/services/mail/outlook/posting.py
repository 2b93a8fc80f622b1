"""Hands Outlook a mail's MIME text, to be sent or kept as a draft."""

import base64

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import BadInput, OutcomeUnknown, ServiceError
from staffroom.services.mail.servers import mail_timeout
from staffroom.services.microsoft import Graph
from staffroom.services.vendor_api import Json

MOST_BYTES = 3_000_000
"""A request holds 4 MB, and base64 makes a mail a third larger."""
_MIME = {"Content-Type": "text/plain"}


def check_size(raw: bytes) -> None:
    if len(raw) > MOST_BYTES:
        size, most = f"{len(raw) / 1e6:.1f}", MOST_BYTES // 1_000_000
        raise BadInput(
            say(
                f"The mail comes to {size} MB, and Outlook takes {most} MB this way, which is about 2 MB of files. "
                "Attach less, or send it from Outlook.",
                f"邮件共 {size} MB，而通过这种方式 Outlook 最多接受 {most} MB（约 2 MB 附件）。"
                "请减少附件，或在 Outlook 中发送。",
            )
        )


def post(graph: Graph, path: str, raw: bytes) -> Json:
    check_size(raw)
    return graph.json("POST", path, body=base64.b64encode(raw), headers=_MIME)


def send(account: Account, raw: bytes) -> None:
    """Outlook takes the recipients from the headers, leaves Bcc out of what it delivers, and files a copy in Sent."""
    check_size(raw)
    try:
        status = (
            Graph(account, timeout=mail_timeout())
            .request("POST", "me/sendMail", body=base64.b64encode(raw), headers=_MIME)
            .status
        )
    except OutcomeUnknown:
        status = 0
    except ServiceError as error:
        raise ServiceError(str(error) + say(" Nothing was sent.", "邮件未发送。")) from None
    if status != 202:
        raise OutcomeUnknown(
            say(
                "Outlook did not confirm the mail. It may have been sent: look in Sent Items.",
                "Outlook 没有确认收到邮件。邮件可能已经发出，请查看“已发送邮件”。",
            )
        )
