"""One account's mail, wherever it is kept: a store with its index."""

import logging
import math
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from staffroom.accounts import Account, accounts
from staffroom.errors import BadInput, ServiceError
from staffroom.services.mail import account, backends, words
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.folders import DISCARDED, EVERYTHING, ON_REQUEST, role_by_name
from staffroom.services.mail.index import Index, open_index
from staffroom.services.mail.message import Mail
from staffroom.services.mail.query import Query
from staffroom.services.mail.store import Store
from staffroom.services.mail.sync import Gaps, sync, take_in

_log = logging.getLogger(__name__)
_catching_up: dict[Path, threading.Lock] = {}


class Mailbox:
    """For one call and one thread at a time. Nothing is opened until it is needed."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: object) -> None:
        for name in ("store", "index"):
            vars(self).pop(name, None)
        self._opened.__exit__(kind, error, error.__traceback__ if error else None)
        if isinstance(error, OSError):
            raise ServiceError(f"The mail folder cannot be used: {error}") from None

    @contextmanager
    def faults_named(self) -> Iterator[Self]:
        """A store names its own faults as it closes. It is opened again if it is needed."""
        try:
            yield self
        except BadInput:
            raise
        except Exception:
            with self:
                raise

    @cached_property
    def store(self) -> Store:
        return self._opened.enter_context(backends.open_store(self.account))

    @cached_property
    def index(self) -> Index:
        return self._opened.enter_context(open_index(self._index_path, account.own_addresses()))

    @cached_property
    def name(self) -> str:
        return backends.store_name(self.account)

    @cached_property
    def _index_path(self) -> Path:
        return accounts().folder("mail-index") / f"{self.name}.sqlite"

    def folder_called(self, title: str) -> str | None:
        folders, role = self.store.folders(), role_by_name(title)
        # At Gmail, mail is archived by leaving it in All Mail alone.
        roles = [role] * bool(role) + [EVERYTHING] * (role == "archive")
        by_role = [name for wanted in roles for name, found in folders.items() if found == wanted]
        titles, wanted = {name: words.fold(self.store.title(name)) for name in folders}, words.fold(title)
        whole = [name for name, found in titles.items() if found == wanted]
        endings = [name for name, found in titles.items() if found.endswith(f"/{wanted}")]
        if len(endings) > 1 and not (by_role or whole):
            raise BadInput(f"{title!r} could be: {', '.join(map(self.store.title, endings))}. Ask the user which one.")
        return next(iter(by_role + whole + endings), None)

    def refresh(
        self, *, exact_flags: bool = False, all_flags: bool = False, only: Collection[str] | None = None
    ) -> Gaps:
        """It gets a few seconds. What is left is indexed in the background, and counted in the answer."""
        busy = _catching_up.setdefault(self._index_path, threading.Lock())
        seconds = 0 if busy.locked() else accounts().number("STAFFROOM_MAIL_SYNC_SECONDS", 15)
        gaps = sync(self.store, self.index, seconds, exact_flags=exact_flags, all_flags=all_flags, only=only)
        if gaps.waiting and not gaps.paused and busy.acquire(blocking=False):
            work = self._catch_up, busy, only, None if account.is_on_server(self.account) else self.store
            threading.Thread(target=copy_context().run, args=work, name="staffroom-mail-index", daemon=True).start()
        return gaps

    def _catch_up(self, busy: threading.Lock, only: Collection[str] | None, local: Store | None) -> None:
        try:
            with Mailbox(self.account) as box:
                box._index_path = self._index_path
                if local:
                    box.store = local
                sync(box.store, box.index, math.inf, only=only)
        except ServiceError as error:
            _log.warning("Indexing stopped, and goes on at the next search. %s", error)
        finally:
            busy.release()

    def prepare(self, query: Query) -> tuple[Query, Gaps]:
        """Indexes what the search needs, and puts the folder's own name in it."""
        only = [query.role] if query.role in DISCARDED else None
        if query.folder:
            if not (folder := self.folder_called(query.folder)):
                raise self.no_such_folder(query.folder)
            query = replace(query, folder=folder)
            only = [folder] if self.store.folders()[folder] in ON_REQUEST else None
        return query, self.refresh(exact_flags=query.unread is not None, all_flags=query.flagged, only=only)

    def no_such_folder(self, title: str) -> BadInput:
        titles = ", ".join(map(self.store.title, list(self.store.folders())[:60]))
        return BadInput(f"There is no folder or label {title[:60]!r}. There are: {titles}.")

    def entry(self, mail_id: str) -> Entry:
        if entry := self.find(mail_id):
            return entry
        raise no_such_mail(mail_id)

    def find(self, mail_id: str) -> Entry | None:
        """While an older index is being rebuilt, a mail that is asked for goes first."""
        if former := self.index.former_places(mail_id):
            roles = self.store.folders()
            self.index.stamps(roles)
            for (folder, key), marks in former.items():
                if folder in roles:
                    take_in(self.store, self.index, folder, [key], {key: marks})
        return self.index.find(mail_id)

    def read(self, mail_id: str) -> tuple[Entry, Mail]:
        mail = self.fetch(mail_id)
        if mail is None:
            raise no_such_mail(mail_id)
        return self.entry(mail_id), mail

    def fetch(self, mail_id: str) -> Mail | None:
        known = self.find(mail_id)
        raw = self.store.fetch(known.copies[0].place) if known else None
        if raw is None:
            self.refresh()
            if not (known := self.find(mail_id)):
                return None
            raw = self.store.fetch(known.copies[0].place)
        if raw is None:
            raise ServiceError(f"Mail {mail_id} could not be fetched.")
        try:
            return Mail(raw)
        except BadInput as error:
            raise BadInput(f"Mail {mail_id} cannot be read: {error}.") from None

    def remove_draft(self, entry: Entry) -> None:
        for place in entry.places("drafts"):
            self.store.remove(place)
            self.index.update(place.folder, [place.key], {})


def open_mailbox() -> Mailbox:
    """The first account's alone. `Mailboxes` has them all."""
    return Mailbox(account.first())


def no_such_mail(mail_id: str) -> BadInput:
    return BadInput(f"There is no mail with id {mail_id[:40]!r}. It may have been deleted or revised: search again.")
