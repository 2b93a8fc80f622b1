"""An IMAP account. SEARCH is never used: QQ answers it with everything and 163 with nothing."""

import hashlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from imapclient import ANSWERED, DELETED, DRAFT, FLAGGED, SEEN, IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError
from imapclient.imapclient import _literal
from imapclient.response_parser import parse_fetch_response

from staffroom.errors import BadInput, ServiceError
from staffroom.services import patience
from staffroom.services.mail import contents, imap_folders
from staffroom.services.mail.account import named
from staffroom.services.mail.folders import DISCARDED, EVERYTHING, LABEL, Role, role_by_name
from staffroom.services.mail.message import MOST_BYTES, Mail
from staffroom.services.mail.servers import Server
from staffroom.services.mail.store import FolderClosed, Marks, Place, Preview

_FLAG_NAMES = {Marks.UNREAD: SEEN, Marks.FLAGGED: FLAGGED, Marks.ANSWERED: ANSWERED}
_UIDS_AT_ONCE = 200
_FLAGS_AT_ONCE = 10_000
_PREVIEW_BYTES = 128 * 1024
_FINGERPRINT = "HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)"
# Gmail shuts IMAP off past 2,500 MB a day, and the user's other programs draw on that too.
GMAIL_DAILY_BYTES = 1_000_000_000


@contextmanager
def connect(server: Server) -> Iterator[Imap]:
    if not (server.user and (server.password or server.account.sign_in)):
        raise ServiceError(f"IMAP needs {named(server.account, 'STAFFROOM_EMAIL', 'STAFFROOM_MAIL_PASSWORD')}.")
    try:
        tls = server.tls() if server.tls_at_once else None
        with ExitStack() as opened:
            with patience.waiting((str(server), server.user), server.timeout, TimeoutError) as seconds:
                client = IMAPClient(server.host, server.port, ssl=bool(tls), ssl_context=tls, timeout=seconds)
                _log_in(opened.enter_context(client), server)
            client.socket().settimeout(server.timeout)
            yield Imap(client, server)
    except LoginError as error:
        raise server.refused_login(error) from None
    except (IMAPClientError, OSError) as error:
        raise server.failure(error) from None


def _log_in(client: IMAPClient, server: Server) -> None:
    if not server.tls_at_once and server.starts_tls(client.has_capability("STARTTLS")):
        client.starttls(server.tls())
    try:
        if server.account.sign_in:
            server.sign_in(lambda answer: client.sasl_login("XOAUTH2", answer), LoginError)
        else:
            client.login(server.user, server.password)
    except ConnectionError as error:
        raise (error if server.account.sign_in else LoginError(error)) from None
    # 163 opens no folder for a client that has not named itself.
    if client.has_capability("ID"):
        client.id_({"name": "Staffroom", "version": "1"})


class Imap:
    """A key is `UIDVALIDITY:UID`, so a renumbered folder can never make one mail pass for another."""

    batch = 50
    stamp_misses_flags = True

    def __init__(self, client: IMAPClient, server: Server) -> None:
        self._client = client
        self._server = server
        self._is_gmail = client.has_capability("X-GM-EXT-1")
        self.downloaded = 0
        self.daily_bytes = GMAIL_DAILY_BYTES if self._is_gmail else math.inf

    def folders(self) -> dict[str, str]:
        return self._roles

    @cached_property
    def _listed(self) -> imap_folders.Listed:
        return list(self._client.list_folders())

    @cached_property
    def _roles(self) -> dict[str, str]:
        return imap_folders.roles(self._listed, self._is_gmail)

    @cached_property
    def _separator(self) -> str:
        return next((mark.decode() for _, mark, _ in self._listed if mark), "/")

    def stamp(self, folder: str) -> str:
        status = self._status(folder)
        return str(sorted(status.items())) if b"UIDNEXT" in status else ""

    def listing(self, folder: str, known: Mapping[str, Marks], exact_flags: bool) -> dict[str, Marks]:
        status = self._status(folder)
        with self._refusal():
            validity, count = self._select(folder)
            if count and known and all(key.startswith(validity) for key in known):
                # If what is new explains the server's counts, nothing else came or went. One mail read and another
                # marked unread would cancel out, so `exact_flags` goes back to the oldest unread.
                doubted = [_uid(key) for key, marks in known.items() if exact_flags and Marks.UNREAD in marks]
                found = {**known, **self._flags(validity, f"{min(doubted, default=max(map(_uid, known)))}:*")}
                if (len(found), sum(Marks.UNREAD in marks for marks in found.values())) == (
                    count,
                    status.get(b"UNSEEN"),
                ):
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

    def batch_size(self, folder: str, keys: Sequence[str]) -> int:
        return self.batch

    def fingerprints(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        if not (keys and EVERYTHING in self._roles.values()):
            return {}
        try:
            answers = self._fetch(folder, keys, ["RFC822.SIZE", f"BODY.PEEK[{_FINGERPRINT}]"])
        except FolderClosed:
            return {}
        return {
            key: hashlib.sha256(b"%d %b" % (answer.get(b"RFC822.SIZE", 0), headers)).hexdigest()[:24]
            for key, answer in answers.items()
            if b"message-id" in (headers := _content(answer) or b"").lower()
        }

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        for preview in self._download(folder, keys, _PREVIEW_BYTES):
            if _text_goes_on(preview.raw):
                yield from self._download(folder, [preview.key], MOST_BYTES + 1)
            elif len(preview.raw) == _PREVIEW_BYTES and contents.is_document(Mail(preview.raw).attachments[-1]):
                further = self._download(folder, [preview.key], contents.MOST_BYTES)
                yield preview._replace(further=next(further, preview).raw)
            else:
                yield preview

    def indexed_part(self, raw: bytes) -> bytes:
        return raw if _text_goes_on(raw[:_PREVIEW_BYTES]) else raw[:_PREVIEW_BYTES]

    def fetch(self, place: Place) -> bytes | None:
        return next((preview.raw for preview in self._download(place.folder, [place.key], MOST_BYTES + 1)), None)

    def add(self, role: Role, raw: bytes) -> None:
        folder = self._client._normalise_folder(self._folder_for(role))
        flags = b"(%b)" % b" ".join([SEEN, DRAFT] if role == "drafts" else [SEEN])
        # IMAPClient.append rewrites every line end, which takes five times a large mail's size.
        status, reply = self._client._raw_command(b"APPEND", [folder, flags, _literal(raw)], uid=False)
        self._client._checkok("append", status, reply)

    def remove(self, place: Place) -> None:
        for uids in self._open(place.folder, [place.key]):
            self._expunge(uids)

    def title(self, folder: str) -> str:
        return folder.removeprefix(f"INBOX{self._separator}").replace(self._separator, "/")

    def make_folder(self, title: str) -> str:
        spaces = self._client.namespace().personal if self._client.has_capability("NAMESPACE") else None
        name = (spaces[0][0] if spaces else "") + title.replace("/", self._separator)
        try:
            self._client.create_folder(name)
        except IMAPClientError:
            # Another call may have made it first.
            if not self._client.folder_exists(name):
                raise
        self._client.subscribe_folder(name)
        self._roles[name] = role_by_name(title) or LABEL * (EVERYTHING in self._roles.values())
        return name

    def mark(self, folder: str, keys: Sequence[str], on: Marks, off: Marks) -> list[str]:
        for uids in self._open(folder, keys):
            for mark in on | off:
                adds = (mark in on) != (mark is Marks.UNREAD)
                (self._client.add_flags if adds else self._client.remove_flags)(uids, [_FLAG_NAMES[mark]], silent=True)
        return list(keys)

    def move(self, folder: str, keys: Sequence[str], target: str) -> None:
        for uids in self._open(folder, keys):
            # Mail leaves Gmail's All Mail only for Trash or Spam. A copy elsewhere gives it that label.
            if self._roles[folder] == EVERYTHING and self._roles[target] not in DISCARDED:
                self._client.copy(uids, target)
            elif self._client.has_capability("MOVE"):
                self._client.move(uids, target)
            else:
                self._client.copy(uids, target)
                self._expunge(uids)

    def _expunge(self, uids: list[int]) -> None:
        self._client.add_flags(uids, [DELETED], silent=True)
        # A plain EXPUNGE would also destroy whatever else the user has marked, so without UIDPLUS the mark stays.
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge(uids)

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

    def _open(self, folder: str, keys: Sequence[str]) -> list[list[int]]:
        """The UIDs, in lots that fit on one line."""
        validity, _ = self._select(folder, readonly=False)
        if not all(key.startswith(validity) for key in keys):
            raise ServiceError(f"The server has just renumbered {folder}. Try again.")
        return [list(map(_uid, keys[at : at + _UIDS_AT_ONCE])) for at in range(0, len(keys), _UIDS_AT_ONCE)]

    def _flags(self, validity: str, span: str) -> dict[str, Marks]:
        # IMAPClient.fetch takes no range, so this goes one level down.
        lines = self._client._command_and_check("fetch", span, "(UID FLAGS)", uid=True)
        answers = parse_fetch_response([line for line in lines if line], uid_is_key=True)
        return {
            f"{validity}{uid}": _marks(answer[b"FLAGS"])
            for uid, answer in sorted(answers.items())
            if DELETED not in answer.get(b"FLAGS", [DELETED])
        }

    def _fetch(self, folder: str, keys: Sequence[str], items: list[str]) -> dict[str, dict[bytes, Any]]:
        with self._refusal():
            validity, _ = self._select(folder)
            answers = self._client.fetch([_uid(key) for key in keys if key.startswith(validity)], items)
        self.downloaded += sum(len(_content(answer) or b"") for answer in answers.values())
        return {f"{validity}{uid}": answer for uid, answer in sorted(answers.items())}

    def _download(self, folder: str, keys: Sequence[str], size: int) -> Iterator[Preview]:
        try:
            answers = self._fetch(folder, keys, ["INTERNALDATE", f"BODY.PEEK[]<0.{size}>"])
        except FolderClosed:
            # One damaged mail can make a server refuse the whole batch.
            for key in keys if len(keys) > 1 else ():
                yield from self._download(folder, [key], size)
            return
        for key, answer in answers.items():
            if (raw := _content(answer)) is not None:
                arrived = answer.get(b"INTERNALDATE")
                yield Preview(key, raw, arrived.timestamp() if arrived else time.time())

    def _folder_for(self, role: Role) -> str:
        return next((name for name, found in self._roles.items() if found == role), "") or self.make_folder(
            role.title()
        )


def _marks(flags: Sequence[bytes]) -> Marks:
    return Marks(sum(mark for mark, name in _FLAG_NAMES.items() if name in flags)) ^ Marks.UNREAD


def _text_goes_on(start: bytes) -> bool:
    """Attachments are most of a mailbox's bytes, so a download stops early once the text has given way to one."""
    if len(start) < _PREVIEW_BYTES:
        return False
    try:
        mail = Mail(start)
    except BadInput:
        return True
    return not (mail.body and mail.attachments)


def _content(answer: Mapping[bytes, Any]) -> bytes | None:
    return next((value for name, value in answer.items() if name.startswith(b"BODY[")), None)


def _uid(key: str) -> int:
    return int(key.partition(":")[2])
