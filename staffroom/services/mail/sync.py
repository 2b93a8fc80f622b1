"""Brings an index up to date with its store, newest mail first."""

import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from staffroom.errors import ServiceError
from staffroom.services.mail.folders import ON_REQUEST
from staffroom.services.mail.index import Arrival, Index
from staffroom.services.mail.store import FolderClosed, Marks, Paged, Place, Store

_MOST_FRESH = 500


@dataclass
class Gaps:
    """What a search of the index would miss."""

    waiting: int = 0
    paused: bool = False
    """The day's downloads are used up, so only new mail comes in."""
    problems: list[str] = field(default_factory=list)


def sync(
    store: Store,
    index: Index,
    seconds: float,
    *,
    exact_flags: bool = False,
    all_flags: bool = False,
    only: Collection[str] | None = None,
    progress: Callable[[int], None] | None = None,
) -> Gaps:
    """Folders take turns, a batch each, until the time is up. Each gets at least one, so new mail always comes in.

    `only` names folders, or roles. `progress` is told how many mails are left. A server does not say when marks
    change: `exact_flags` checks what is unread, and `all_flags` reads every mail's marks.
    """
    deadline = time.monotonic() + seconds
    roles, gaps = store.folders(), Gaps()
    stamps = index.stamps(roles)
    names = [
        name for name, role in roles.items() if (role not in ON_REQUEST if only is None else {name, role} & {*only})
    ]
    if (exact_flags or all_flags) and store.stamp_misses_flags:
        stamps = {}
    turns = deque(
        (name, _batches(store, index, name, stamps.get(name, ""), exact_flags, all_flags, gaps)) for name in names
    )
    owed = len(turns)
    while turns and (owed > 0 or time.monotonic() < deadline):
        owed -= 1
        name, batches = turns.popleft()
        try:
            if next(batches, False):
                turns.append((name, batches))
                if progress:
                    progress(gaps.waiting)
        except FolderClosed as error:
            if roles[name] == "inbox":
                raise ServiceError(f"The inbox cannot be read: {error}") from None
            gaps.problems.append(f"folder {name}: {error}")
    gaps.problems += index.problems()
    return gaps


def _batches(
    store: Store, index: Index, folder: str, last: str, exact_flags: bool, all_flags: bool, gaps: Gaps
) -> Iterator[bool]:
    """Yields between batches."""
    while left := (yield from _listed(store, index, folder, last, exact_flags, all_flags, gaps)):
        yield True
        gaps.waiting -= left
        last = ""


def _listed(
    store: Store, index: Index, folder: str, last: str, exact_flags: bool, all_flags: bool, gaps: Gaps
) -> Generator[bool, None, int]:
    """Of a listing that is not whole it takes only the newest batch, and returns how many mails are left."""
    stamp = store.stamp(folder)
    if stamp and stamp == last:
        return 0
    # Read before the listing, so that mail which another process indexes meanwhile is not taken for gone.
    known = index.listing(folder)
    listing = store.listing(folder, {} if all_flags else known, exact_flags)
    changed = {key: marks for key, marks in listing.items() if known.get(key, marks) != marks}
    index.set_stamp(folder, "")
    index.update(folder, known.keys() - listing.keys(), changed)
    new = [key for key in listing if key not in known]
    unlisted = store.unlisted(folder) if isinstance(store, Paged) else 0
    gaps.waiting += len(new) + unlisted
    # What has come since the last sync, or else the folder's newest mail, is fetched even past the day's downloads.
    latest = new[-(_MOST_FRESH if known else store.batch_size(folder, new)) :]
    fresh = set(takewhile(lambda key: key not in known, reversed(listing))).intersection(latest)
    while new:
        batch = new[-store.batch_size(folder, new) :]
        if index.downloaded_in_a_day() >= store.daily_bytes and not (batch := [key for key in batch if key in fresh]):
            gaps.paused = True
            return unlisted and unlisted + len(new)
        del new[-len(batch) :]
        if missed := take_in(store, index, folder, batch, listing):
            gaps.problems += [f"{folder}/{key}: it could not be fetched" for key in missed]
            stamp = ""
        gaps.waiting -= len(batch)
        if unlisted:
            break
        if new:
            yield True
    index.set_stamp(folder, "" if unlisted else stamp)
    return unlisted + len(new)


def take_in(store: Store, index: Index, folder: str, keys: Sequence[str], marks: Mapping[str, Marks]) -> list[str]:
    """Returns the keys that could not be fetched."""

    def missing() -> list[str]:
        return [key for key in keys if not index.holds(Place(folder, key))]

    before = store.downloaded
    try:
        if prints := store.fingerprints(folder, missing()):
            index.add_copies(folder, prints, marks)
        if wanted := missing():
            previews = store.previews(folder, wanted)
            index.add([Arrival.of(folder, each, marks[each.key], prints.get(each.key)) for each in previews])
    finally:
        if store.downloaded > before:
            index.count_download(store.downloaded - before)
    return missing()
