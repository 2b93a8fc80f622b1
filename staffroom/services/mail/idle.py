"""Waits for the inbox to change: by IDLE (RFC 2177) where the server has it, and otherwise by looking again."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, cast

from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.maildir import Maildir
from staffroom.services.mail.servers import server
from staffroom.services.mail.store import Store

if TYPE_CHECKING:
    from imapclient import IMAPClient

    from staffroom.services.mail.imap import Imap

POLL_SECONDS = 15
_TICK_SECONDS = 1
# Routers drop a quiet connection long before the RFC's 29 minutes, some without a word.
_RENEW_SECONDS = 240


def changes(box: Mailbox, folder: str, stop: threading.Event) -> Generator[None]:
    """Yields at once, and then whenever the folder may have changed. It raises if a connection is lost."""
    store = box.store
    if isinstance(store, Maildir):
        yield from _polled(store, folder, stop, _TICK_SECONDS)
    elif not box.account.imap_url:
        yield from _polled(store, folder, stop, POLL_SECONDS)
    elif not (client := cast("Imap", store)._client).has_capability("IDLE"):
        # A server may give old counts for the open folder until it is asked for news.
        yield from _polled(store, folder, stop, POLL_SECONDS, client.noop)
    else:
        from staffroom.services.mail import imap

        # With a connection of its own, IDLE is on while the caller looks, so no mail can come between the two.
        with imap.connect(server(box.account, "imap")) as listener:
            yield from _idling(listener._client, folder, stop)


def _polled(
    store: Store, folder: str, stop: threading.Event, seconds: float, ask: Callable[[], object] = lambda: None
) -> Iterator[None]:
    last = ""
    while not stop.is_set():
        ask()
        if not (stamp := store.stamp(folder)) or stamp != last:
            last = stamp
            yield
        stop.wait(seconds)


def _idling(client: IMAPClient, folder: str, stop: threading.Event) -> Iterator[None]:
    client.select_folder(folder, readonly=True)
    while not stop.is_set():
        client.idle()
        # By the wall clock, so that a laptop that wakes renews at once.
        renew_at = time.time() + _RENEW_SECONDS
        try:
            yield
            while not stop.is_set() and time.time() < renew_at:
                if _has_news(client):
                    yield
        except BaseException:
            # In IDLE a server may not answer LOGOUT, and the client would wait out its timeout.
            client.shutdown()
            raise
        client.idle_done()


def _has_news(client: IMAPClient) -> bool:
    events = client.idle_check(_TICK_SECONDS)
    if any(event[0] == b"BYE" for event in events):
        raise ConnectionResetError("it closed the connection")
    return any(b"EXISTS" in event or b"RECENT" in event for event in events)
