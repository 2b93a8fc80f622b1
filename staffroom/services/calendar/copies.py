"""Which copy counts when an event is both in a local file and somewhere else."""

from collections.abc import Mapping
from dataclasses import dataclass

from staffroom.services.calendar.series import is_unique
from staffroom.services.calendar.source import Source


@dataclass(frozen=True)
class Copy:
    calendar: str
    address: str
    id: str
    uid: str
    title: str
    start: str
    sequence: int
    modified: str
    cancelled: bool
    whole: bool
    """False if it holds only single occurrences of a series."""

    @property
    def is_local(self) -> bool:
        return self.calendar == "local"

    def is_same_event(self, other: Copy) -> bool:
        if self == other or self.uid != other.uid:
            return False
        if is_unique(self.uid) or (self.is_local and other.is_local):
            return is_unique(self.uid)
        return self.title == other.title and (self.start == other.start or not self.uid.partition("@")[0].isdecimal())

    def hides(self, other: Copy, sources: Mapping[str, Source]) -> bool:
        """An import is a snapshot, so the account's copy counts. Against a read-only copy, the later one does."""
        if not (self.whole and (self.is_local or other.is_local) and self.is_same_event(other)):
            return False
        if self.cancelled:
            return self.sequence >= other.sequence
        if self.is_local and other.is_local:
            return False
        if sources[other.calendar if self.is_local else self.calendar].writable:
            return other.is_local
        mine, theirs = (self.sequence, self.modified), (other.sequence, other.modified)
        differs = (self.title, self.start) != (other.title, other.start)
        return other.whole and (mine > theirs or (mine == theirs and differs and other.is_local))
