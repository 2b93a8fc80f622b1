"""The `.ics` files in the home folder."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from staffroom.accounts import Account, accounts
from staffroom.errors import ServiceError
from staffroom.services.calendar import index
from staffroom.services.calendar.ical import MAX_BYTES
from staffroom.services.calendar.source import Document, changed_elsewhere

FORMAT = 1


class Folder:
    key = name = "local"
    account = Account("")
    tag = ""
    writable = True
    schedules = False
    addresses: frozenset[str] = frozenset()

    def __init__(self) -> None:
        self.path = accounts().folder("calendar")
        stamp = self.path / ".format"
        if not stamp.exists():
            _write(stamp, b"%d\n" % FORMAT)
        if stamp.read_bytes().strip() != b"%d" % FORMAT:
            raise ServiceError(
                f"{self.path} is in a format newer than {FORMAT}, the one known here. Upgrade Staffroom."
            )

    def versions(self) -> dict[str, str]:
        def refuse(error: OSError) -> None:
            raise ServiceError(f"The folder {error.filename} cannot be read: {error.strerror}.")

        paths = [
            os.path.join(folder, name)
            for folder, _, names in os.walk(self.path, onerror=refuse)
            for name in names
            if name.lower().endswith(".ics") and not name.startswith(".")
        ]
        return {path[len(str(self.path)) + 1 :]: _version(path) or "" for path in paths}

    def fetch(self, addresses: Sequence[str]) -> Iterator[Document]:
        for address in addresses:
            version = _version(self.path / address) or ""
            try:
                yield Document(address, version, read_limited(self.path / address))
            except OSError as error:
                yield Document(address, version, b"", str(error.strerror))

    def save(self, address: str, data: bytes | None, version: str | None, *, reply: bool = False) -> None:
        path = self.path / address
        with index.exclusive():
            if _version(path) != version:
                raise changed_elsewhere()
            try:
                if data is None:
                    path.unlink()
                else:
                    _write(path.resolve(), data)
            except OSError as error:
                raise ServiceError(f"{path} could not be written: {error.strerror}.") from None


def read_limited(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _version(path: str | Path) -> str | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _write(path: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
