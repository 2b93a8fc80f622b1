"""The demo's watched inbox, and the mail that arrives in it."""

from staffroom.demo.stage import SAMPLES, as_message
from staffroom.services.mail.arrivals import Arrivals
from staffroom.services.mail.mailbox import open_mailbox
from staffroom.watch import listening
from staffroom.watch.state import Watch


def receive() -> None:
    """It is then in the queue, as if a server had noticed it."""
    listening.start(Watch(drafts=True, language="en"))
    with open_mailbox() as box:
        box.store.add("inbox", as_message(SAMPLES["new_mail"], "new"))
        listening.collect(Arrivals(box))
