"""All of the user's mail as one. An account that fails is set aside and named, and the others go on."""

import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Self

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import BadInput, LogInRefused, ServiceError
from staffroom.services.mail import account, backends, maildir, merging
from staffroom.services.mail.address import Person
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.mailbox import Mailbox, no_such_mail
from staffroom.services.mail.message import Mail
from staffroom.services.mail.query import Query
from staffroom.services.mail.sync import Gaps

_MOST_SIFTED = 2000
_REST_SECONDS = 3600
# The password is part of the key, so a new one is tried at once.
_refused: dict[Account, tuple[float, ServiceError]] = {}


@dataclass(frozen=True)
class Found:
    entries: list[Entry]
    more: bool
    by_beginnings: bool
    gaps: Gaps


class Mailboxes:
    """For one call. Nothing is opened until it is needed."""

    def __init__(self, *, unattended: bool = False) -> None:
        """Work that is `unattended` repeats, so it lets a refused password rest: many tries could lock the account."""
        held = backends.one_for_each_store(account.with_mail())
        # What was imported, or drafted before an account was connected, stays in reach.
        keeps_local = all(map(account.is_on_server, held)) and maildir.holds_mail()
        self.boxes = [Mailbox(each) for each in held + [account.LOCAL] * keeps_local]
        self._imported = self.boxes[-1] if keeps_local else None
        self.failed: dict[Mailbox, ServiceError] = {}
        self._unattended = unattended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as closing:
            for box in self.boxes:
                closing.push(box)

    @property
    def are_several(self) -> bool:
        return len(self.boxes) > 1

    @property
    def trouble(self) -> str:
        """Names each account that has failed. Whoever reports that some mail does not exist must say this too."""
        return " ".join(
            say(f"The account “{box.account.name}” could not be read. ", f"账户“{box.account.name}”无法读取。")
            + str(error)
            for box, error in self.failed.items()
        )

    def each[T](
        self, work: Callable[[Mailbox], T], among: Iterable[Mailbox] | None = None, *, at_once: bool = True
    ) -> dict[Mailbox, T]:
        """It raises only if all that were asked have failed. Work on the index alone is quicker not `at_once`."""
        if not self.are_several:
            with self.boxes[0].faults_named() as box:
                return {box: work(box)}
        asked, done = list(self.boxes if among is None else among), {}

        def attempt(box: Mailbox) -> None:
            until, refusal = _refused.get(box.account, (0, None))
            if self._unattended and refusal and time.time() < until:
                self.failed[box] = refusal
                return
            try:
                with box.faults_named():
                    done[box] = work(box)
            except ServiceError as error:
                self.failed[box] = error
                if isinstance(error, LogInRefused) and self._unattended:
                    _refused[box.account] = time.time() + _REST_SECONDS, error

        left = [box for box in asked if box not in self.failed]
        if at_once and len(left) > 1:
            with ThreadPoolExecutor(len(left), "staffroom-mail") as pool:
                for started in [pool.submit(copy_context().run, attempt, box) for box in left]:
                    started.result()
        else:
            for box in left:
                attempt(box)
        if asked and not done:
            raise ServiceError(self.trouble)
        return {box: done[box] for box in asked if box in done}

    def _indexed[T](self, work: Callable[[Mailbox], T]) -> dict[Mailbox, T]:
        return self.each(work, at_once=False)

    def refresh(self, only: Collection[str] | None = None) -> Gaps:
        return merging.gaps(self.each(lambda box: box.refresh(only=only)).values())

    def search(self, query: Query) -> Found:
        lacking: list[BadInput] = []

        def prepare(box: Mailbox) -> tuple[Query, Gaps] | None:
            if query.folder and not box.folder_called(query.folder):
                lacking.append(box.no_such_folder(query.folder))
                return None
            return box.prepare(query)

        ready = {box: each for box, each in self.each(prepare, self._called(query.account)).items() if each}
        if not ready:
            raise BadInput(" ".join(map(str, [*lacking, self.trouble])).strip())
        queries = {box: own for box, (own, _) in ready.items()}
        whole = self._matches(queries, query.limit)
        entries = whole or self._matches(queries, query.limit, beginnings=True)
        gaps = merging.gaps(gaps for _, gaps in ready.values())
        return Found(entries[: query.limit], len(entries) > query.limit, bool(entries and not whole), gaps)

    def matches(self, query: Query) -> list[Entry]:
        """In the indexes as they are."""
        return self._matches(dict.fromkeys(self.boxes, query), query.limit)

    def _matches(self, queries: dict[Mailbox, Query], limit: int, beginnings: bool = False) -> list[Entry]:
        """The newest, and one more than the limit where there is one."""
        if not self.are_several:
            return self._indexed(lambda box: box.index.search(queries[box], beginnings))[self.boxes[0]]

        def newest(most: int) -> dict[Mailbox, list[Entry]]:
            return self.each(
                lambda box: box.index.search(replace(queries[box], limit=most), beginnings), queries, at_once=False
            )

        most, waiting_on = limit, next(iter(queries.values())).waiting_on
        while True:
            found = newest(most)
            ends = [entries[-1].date for entries in found.values() if len(entries) > most]
            is_last = not ends or most >= _MOST_SIFTED
            # Past the point where one account's matches were cut off, the list would have holes.
            since, kept = None if is_last else max(ends), list[Entry]()
            for entry in merging.newest_first(found.values()):
                if len(kept) > limit or (since and entry.date < since):
                    break
                holders = self.holders(entry.id)
                # An imported copy never changes, so the server's says whether the mail is read or filed.
                if len(holders) > 1 and not any(
                    entry in found.get(box, ()) for box in holders if box is not self._imported
                ):
                    continue
                entry = self._in_context(entry, holders)
                if waiting_on in (None, entry.waiting_on):
                    kept.append(entry)
            if is_last or len(kept) > limit:
                return kept
            most *= 4

    def of(self, wanted: Account) -> Mailbox:
        same = (box for box in self.boxes if len(backends.one_for_each_store([box.account, wanted])) == 1)
        return next(same)

    def _called(self, name: str) -> list[Mailbox] | None:
        if not name:
            return None
        if found := [box for box in self.boxes if account.is_called(box.account, name)]:
            return found
        names = ", ".join(box.account.name for box in self.boxes)
        raise BadInput(f"There is no account {name[:60]!r}. There are: {names}. Put words to search for in quotes.")

    def holders(self, mail_id: str) -> list[Mailbox]:
        """Those whose index has that mail. A lone mailbox is not asked."""
        if not self.are_several:
            return self.boxes
        return [box for box, entry in self._indexed(lambda box: box.find(mail_id)).items() if entry]

    def accounts_with(self, mail_id: str) -> list[Account]:
        return [box.account for box in self.holders(mail_id)]

    def find(self, mail_id: str) -> Entry | None:
        found = {box: entry for box, entry in self._indexed(lambda box: box.find(mail_id)).items() if entry}
        entries = merging.newest_first([entry] for entry in found.values())
        return self._in_context(entries[0], list(found)) if entries else None

    def entry(self, mail_id: str) -> Entry:
        if entry := self.find(mail_id):
            return entry
        raise self.missing(mail_id)

    def missing(self, mail_id: str) -> BadInput | ServiceError:
        return ServiceError(self.trouble) if self.failed else no_such_mail(mail_id)

    def read(self, mail_id: str) -> tuple[Entry, Mail]:
        if not self.are_several:
            return self.each(lambda box: box.read(mail_id))[self.boxes[0]]
        if not self.holders(mail_id):
            self.refresh()
        for box in self.holders(mail_id):
            # Another account may still have it.
            with suppress(ServiceError):
                if mail := self.each(lambda box: box.fetch(mail_id), [box])[box]:
                    return self.entry(mail_id), mail
        raise self.missing(mail_id)

    def related(self, conversation: str) -> set[str]:
        """Each account's index has its own key for a conversation."""
        if not self.are_several:
            return {conversation}
        ids = {id for some in self._indexed(lambda box: box.index.linked(conversation)).values() for id in some}
        return {key for some in self._indexed(lambda box: box.index.conversations_of(ids)).values() for key in some}

    def conversation(self, key: str) -> list[Entry]:
        """Oldest first, without drafts."""
        keys = sorted(self.related(key))
        parts = self._indexed(lambda box: [entry for each in keys for entry in box.index.conversation(each)])
        if not self.are_several:
            return parts[self.boxes[0]]
        holders = {box.account.name: {entry.id for entry in part} for box, part in parts.items()}
        lineage = ChainMap(*self._indexed(lambda box: box.index.lineage(keys)).values())
        return [
            replace(entry, accounts=tuple(name for name, ids in holders.items() if entry.id in ids))
            for entry in merging.conversation(list(parts.values()), lineage)
        ]

    def _in_context(self, entry: Entry, holders: Sequence[Mailbox]) -> Entry:
        """It may have been answered from another account."""
        if not self.are_several:
            return entry
        if same := next((each for each in self.conversation(entry.conversation) if each.id == entry.id), None):
            entry = replace(entry, answered=entry.answered or same.answered, waiting_on=same.waiting_on)
        return replace(entry, accounts=tuple(box.account.name for box in holders))

    def written_to(self, address: str, most: int) -> list[Entry]:
        return merging.newest_first(self._indexed(lambda box: box.index.written_to(address, most)).values())[:most]

    def by_message_id(self, message_id: str) -> Entry | None:
        return next(filter(None, self._indexed(lambda box: box.index.by_message_id(message_id)).values()), None)

    def people(self, fragment: str, standing: str = "placed") -> list[Person]:
        found = self._indexed(lambda box: box.index.people(fragment, standing))
        return sorted(dict.fromkeys(one for some in found.values() for one in some), key=lambda one: not one.name)
