"""Brings an index up to date with its store, newest mail first."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from staffroom.errors import ServiceError
from staffroom.services.mail.index import Index
from staffroom.services.mail.store import FolderClosed, Place, Store


@dataclass
class Gaps:
    """What a search of the index would miss."""

    waiting: int = 0
    problems: list[str] = field(default_factory=list)


def sync(store: Store, index: Index, seconds: float, *, exact_flags: bool = False, only: str = "") -> Gaps:
    """Folders take turns, a batch each, until the time is up. Each gets at least one, so new mail always comes in."""
    deadline = time.monotonic() + seconds
    roles, gaps = store.folders(), Gaps()
    stamps = index.stamps(roles)
    names = [name for name, role in roles.items() if only in ("", role)]
    turns = deque((name, _batches(store, index, name, stamps.get(name, ""), exact_flags, gaps)) for name in names)
    owed = len(turns)
    while turns and (owed > 0 or time.monotonic() < deadline):
        owed -= 1
        name, batches = turns.popleft()
        try:
            if next(batches, False):
                turns.append((name, batches))
        except FolderClosed as error:
            if roles[name] == "inbox":
                raise ServiceError(f"The inbox cannot be read: {error}") from None
            gaps.problems.append(f"folder {name}: {error}")
    gaps.problems += index.problems()
    return gaps


def _batches(store: Store, index: Index, folder: str, last: str, exact_flags: bool, gaps: Gaps) -> Iterator[bool]:
    """Yields between batches."""
    stamp = store.stamp(folder)
    if stamp and stamp == last and not (exact_flags and store.stamp_misses_flags):
        return
    # Read before the listing, so that mail which another process indexes meanwhile is not taken for gone.
    known = index.listing(folder)
    listing = store.listing(folder, known, exact_flags)
    changed = {key: unread for key, unread in listing.items() if known.get(key, unread) != unread}
    index.set_stamp(folder, "")
    index.update(folder, known.keys() - listing.keys(), changed)
    new = [key for key in listing if key not in known]
    gaps.waiting += len(new)
    while new:
        batch = new[-store.batch :]
        del new[-store.batch :]
        if wanted := [key for key in batch if not index.holds(Place(folder, key))]:
            index.add(folder, store.previews(folder, wanted), listing)
        if missed := [key for key in wanted if not index.holds(Place(folder, key))]:
            gaps.problems += [f"{folder}/{key}: it could not be fetched" for key in missed]
            stamp = ""
        gaps.waiting -= len(batch)
        if new:
            yield True
    index.set_stamp(folder, stamp)
