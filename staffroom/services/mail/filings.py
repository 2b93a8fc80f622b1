"""The record of what was moved or marked, kept so that it can be undone in any later conversation."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from staffroom.accounts import accounts
from staffroom.errors import ServiceError
from staffroom.services.mail.store import check_format

FORMAT = 1
KEPT = 200


@dataclass(frozen=True)
class Filed:
    """One mail, and how it was before."""

    id: str
    sender: str
    subject: str
    origins: list[str]
    """The folders that it left."""
    put_on: int
    taken_off: int
    was_there: bool
    """It already had the label, which it then keeps."""


@dataclass(frozen=True)
class Filing:
    target: str
    """The folder, or empty if mail was only marked."""
    mails: list[Filed]
    id: str = field(default_factory=lambda: str(time.time_ns()))


class Filings:
    def __init__(self, account: str) -> None:
        self._folder, self._account = accounts().folder("mail-undo"), account

    def save(self, filing: Filing) -> None:
        unfinished = self._path(filing).with_suffix(".tmp")
        unfinished.touch(mode=0o600)
        unfinished.write_text(json.dumps({"format": FORMAT} | asdict(filing)))
        unfinished.replace(self._path(filing))
        for old in self._paths()[KEPT:]:
            old.unlink(missing_ok=True)

    def forget(self, filing: Filing) -> None:
        self._path(filing).unlink(missing_ok=True)

    def forget_all(self) -> None:
        for path in self._folder.glob(f"{self._account}-*"):
            path.unlink(missing_ok=True)

    def latest_first(self) -> list[Filing]:
        return list(map(_read, self._paths()))

    def _path(self, filing: Filing) -> Path:
        return self._folder / f"{self._account}-{filing.id}.json"

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob(f"{self._account}-*.json"), reverse=True)


def _read(path: Path) -> Filing:
    try:
        stored = json.loads(path.read_text())
        check_format(str(stored["format"]), FORMAT, path)
        return Filing(stored["target"], [Filed(**each) for each in stored["mails"]], stored["id"])
    except ValueError, LookupError, TypeError:
        raise ServiceError(f"{path} is damaged. Delete it, and earlier changes can be undone again.") from None
