"""Mail: a Maildir or an IMAP account to read, and SMTP to send. These names are what the rest of Staffroom uses."""

from staffroom.services.mail.account import can_send
from staffroom.services.mail.diagnosis import diagnose
from staffroom.services.mail.importing import import_file
from staffroom.services.mail.invited import addressed_to, invitations
from staffroom.services.mail.outbox import send_calendar
from staffroom.services.mail.people import recipients

__all__ = [
    "addressed_to",
    "can_send",
    "diagnose",
    "import_file",
    "invitations",
    "recipients",
    "send_calendar",
]
