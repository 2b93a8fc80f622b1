"""An IMAP account. SEARCH is never used: QQ answers it with everything and 163 with nothing."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from imapclient import DELETED, DRAFT, SEEN, IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError
from imapclient.response_parser import parse_fetch_response

from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail.account import Server
from staffroom.services.mail.message import MOST_BYTES, Mail
from staffroom.services.mail.store import DISCARDED, FolderClosed, Place, Preview, Role, is_discarded, role_by_name

_USES = {
    b"\\sent": "sent",
    b"\\drafts": "drafts",
    b"\\archive": "archive",
    b"\\all": "archive",
    b"\\junk": "junk",
    b"\\trash": "trash",
    **dict.fromkeys((b"\\noselect", b"\\nonexistent"), "closed"),
}
_FLAGS_AT_ONCE = 10_000
_PREVIEW_BYTES = 128 * 1024


@contextmanager
def connect(server: Server) -> Iterator["Imap"]:
    if not (server.user and server.password):
        raise ServiceError("IMAP needs STAFFROOM_MAIL_PASSWORD, and STAFFROOM_EMAIL or STAFFROOM_MAIL_USER.")
    try:
        tls = server.tls() if server.tls_at_once else None
        with IMAPClient(server.host, server.port, ssl=bool(tls), ssl_context=tls, timeout=server.timeout) as client:
            if not tls and server.starts_tls(client.has_capability("STARTTLS")):
                client.starttls(server.tls())
            client.login(server.user, server.password)
            # 163 opens no folder for a client that has not named itself.
            if client.has_capability("ID"):
                client.id_({"name": "Staffroom", "version": "1"})
            yield Imap(client, server)
    except LoginError as error:
        raise server.refused_login(error) from None
    except (IMAPClientError, OSError) as error:
        raise server.failure(error) from None


class Imap:
    """A key is `UIDVALIDITY:UID`, so a renumbered folder can never make one mail pass for another."""

    batch = 50
    stamp_misses_flags = True

    def __init__(self, client: IMAPClient, server: Server) -> None:
        self._client = client
        self._server = server

    def folders(self) -> dict[str, str]:
        return self._roles

    @cached_property
    def _roles(self) -> dict[str, str]:
        listed = [({flag.lower() for flag in flags}, mark, name) for flags, mark, name in self._client.list_folders()]
        flagged = {name: _USES[flag] for flags, _, name in listed for flag in sorted(flags & _USES.keys())}
        # Gmail's other folders are labels on mail that All Mail holds too.
        labels = self._client.has_capability("X-GM-EXT-1") and any(b"\\all" in flags for flags, _, _ in listed)
        roles = {"INBOX": "inbox"}
        bins = [name for name, role in flagged.items() if role in DISCARDED]
        for _, mark, name in listed:
            separator = (mark or b"").decode()
            short = name.removeprefix(f"INBOX{separator}")
            binned = is_discarded(short, separator) or any(name.startswith(each + separator) for each in bins)
            guess = "trash" if binned else role_by_name(short)
            role = flagged.get(name) or (guess if binned or guess not in flagged.values() else "")
            if name.upper() != "INBOX" and role not in (*DISCARDED, "closed") and (role or not labels):
                roles[name] = role
        return roles

    def stamp(self, folder: str) -> str:
        status = self._status(folder)
        return str(sorted(status.items())) if b"UIDNEXT" in status else ""

    def listing(self, folder: str, known: Mapping[str, bool], exact_flags: bool) -> dict[str, bool]:
        status = self._status(folder)
        with self._refusal():
            validity, count = self._select(folder)
            if count and known and all(key.startswith(validity) for key in known):
                # If what is new explains the server's counts, nothing else came or went. One mail read and another
                # marked unread would cancel out, so `exact_flags` goes back to the oldest unread.
                doubted = [_uid(key) for key, unread in known.items() if unread and exact_flags]
                found = {**known, **self._flags(validity, f"{min(doubted, default=max(map(_uid, known)))}:*")}
                if (len(found), sum(found.values())) == (count, status.get(b"UNSEEN")):
                    return found
            found = {}
            self._client.use_uid = False
            try:
                for first in range(1, count + 1, _FLAGS_AT_ONCE):
                    last = first + _FLAGS_AT_ONCE - 1
                    found |= self._flags(validity, f"{first}:{last if last < count else '*'}")
            finally:
                self._client.use_uid = True
            return found

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        for preview in self._download(folder, keys, _PREVIEW_BYTES):
            if _text_goes_on(preview.raw):
                yield from self._download(folder, [preview.key], MOST_BYTES + 1)
            else:
                yield preview

    def indexed_part(self, raw: bytes) -> bytes:
        return raw if _text_goes_on(raw[:_PREVIEW_BYTES]) else raw[:_PREVIEW_BYTES]

    def fetch(self, place: Place) -> bytes | None:
        return next((preview.raw for preview in self._download(place.folder, [place.key], MOST_BYTES + 1)), None)

    def add(self, role: Role, raw: bytes) -> None:
        self._client.append(self._folder_for(role), raw, [SEEN, DRAFT] if role == "drafts" else [SEEN])

    def remove(self, place: Place) -> None:
        uid = self._open(place)
        self._client.add_flags([uid], [DELETED], silent=True)
        # A plain EXPUNGE would also destroy whatever else the user has marked, so without UIDPLUS the mark stays.
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge([uid])

    def file(self, place: Place, *, read: bool, archive: bool) -> None:
        uid = self._open(place)
        if read:
            self._client.add_flags([uid], [SEEN], silent=True)
        if archive and self._client.has_capability("MOVE"):
            self._client.move([uid], self._folder_for("archive"))
        elif archive:
            self._client.copy([uid], self._folder_for("archive"))
            self.remove(place)

    @contextmanager
    def _refusal(self) -> Iterator[None]:
        """Tells a refused command from a lost connection."""
        try:
            yield
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            raise FolderClosed(self._server.quote(error)) from None

    def _status(self, folder: str) -> dict[bytes, Any]:
        with self._refusal():
            return dict(self._client.folder_status(folder, ["MESSAGES", "UIDNEXT", "UIDVALIDITY", "UNSEEN"]))

    def _select(self, folder: str, readonly: bool = True) -> tuple[str, int]:
        selected = self._client.select_folder(folder, readonly)
        return f"{selected[b'UIDVALIDITY']}:", selected[b"EXISTS"]

    def _open(self, place: Place) -> int:
        if not place.key.startswith(self._select(place.folder, readonly=False)[0]):
            raise ServiceError(f"The server has just renumbered {place.folder}. Try again.")
        return _uid(place.key)

    def _flags(self, validity: str, span: str) -> dict[str, bool]:
        # IMAPClient.fetch takes no range, so this goes one level down.
        lines = self._client._command_and_check("fetch", span, "(UID FLAGS)", uid=True)
        answers = parse_fetch_response([line for line in lines if line], uid_is_key=True)
        return {
            f"{validity}{uid}": SEEN not in answer[b"FLAGS"]
            for uid, answer in sorted(answers.items())
            if DELETED not in answer.get(b"FLAGS", [DELETED])
        }

    def _download(self, folder: str, keys: Sequence[str], size: int) -> Iterator[Preview]:
        try:
            with self._refusal():
                validity, _ = self._select(folder)
                uids = [_uid(key) for key in keys if key.startswith(validity)]
                answers = self._client.fetch(uids, ["INTERNALDATE", f"BODY.PEEK[]<0.{size}>"])
        except FolderClosed:
            # One damaged mail can make a server refuse the whole batch.
            for key in keys if len(keys) > 1 else ():
                yield from self._download(folder, [key], size)
            return
        for uid, answer in sorted(answers.items()):
            if (raw := answer.get(b"BODY[]<0>", answer.get(b"BODY[]"))) is not None:
                arrived = answer.get(b"INTERNALDATE")
                yield Preview(f"{validity}{uid}", raw, arrived.timestamp() if arrived else time.time())

    def _folder_for(self, role: Role) -> str:
        if name := next((name for name, found in self._roles.items() if found == role), ""):
            return name
        spaces = self._client.namespace().personal if self._client.has_capability("NAMESPACE") else None
        name = (spaces[0][0] if spaces else "") + role.title()
        try:
            self._client.create_folder(name)
        except IMAPClientError:
            # Another call may have made it first.
            if not self._client.folder_exists(name):
                raise
        self._client.subscribe_folder(name)
        self._roles[name] = role
        return name


def _text_goes_on(start: bytes) -> bool:
    """Attachments are most of a mailbox's bytes, so a download stops early once the text has given way to one."""
    if len(start) < _PREVIEW_BYTES:
        return False
    try:
        mail = Mail(start)
    except BadInput:
        return True
    return not (mail.body and mail.attachments)


def _uid(key: str) -> int:
    return int(key.partition(":")[2])
