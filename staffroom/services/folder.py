"""The one folder whose files may be read and written. No name or link leads out of it."""

import difflib
import hashlib
import os
import re
import stat
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from staffroom import disk
from staffroom.accounts import accounts
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.services.documents import limits

MOST_FILES = 20_000

# What Windows forbids in a name, and the marks that reverse how a name is shown.
_UNFIT = re.compile('[\0-\x1f\x7f<>:"|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')


class Listed(NamedTuple):
    name: str
    size: int
    changed_ns: int


class Missing(BadInput):
    pass


class Exists(BadInput):
    pass


def root() -> Path:
    if not (given := accounts().text("STAFFROOM_FILES")):
        return accounts().folder("files").resolve()
    try:
        (path := Path(given).expanduser().resolve()).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ServiceError(f"{given} cannot be used as a folder: {error.strerror}. Check STAFFROOM_FILES.") from None
    return path


class Folder:
    def __init__(self) -> None:
        self.root = root()
        home = accounts().folder("").resolve()
        self._home = home if home.is_relative_to(self.root) else None

    def name_of(self, given: str) -> str:
        return self._path(given).relative_to(self.root).as_posix()

    def has(self, name: str) -> bool:
        try:
            return os.path.isfile(self._path(name))
        except BadInput:
            return False

    def read(self, name: str) -> bytes:
        path = self._path(name)
        if not os.path.isfile(path):
            raise self._missing(name)
        flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
        with _faults_named(name), os.fdopen(os.open(path, flags), "rb") as file:
            limits.check_size(os.fstat(file.fileno()).st_size)
            return file.read()

    def listing(self) -> list[Listed]:
        """The newest first."""
        found = []
        for place, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if self._is_open(Path(place, name))]
            for path in (Path(place, name) for name in names):
                try:
                    status, is_open = path.stat(), self._is_open(path.resolve() if path.is_symlink() else path)
                except OSError, RuntimeError:
                    continue
                name = path.relative_to(self.root).as_posix()
                if is_open and stat.S_ISREG(status.st_mode) and name == name.encode(errors="replace").decode():
                    found.append(Listed(name, status.st_size, status.st_mtime_ns))
            if len(found) > MOST_FILES:
                raise ServiceError(f"STAFFROOM_FILES is past the limit of {MOST_FILES:,} files. Name a smaller folder.")
        return sorted(found, key=lambda file: (-file.changed_ns, file.name))

    def create(self, name: str, data: bytes) -> None:
        """The name is claimed first, so of two writers at once only one succeeds."""
        path = self._path(name)
        if _UNFIT.search(path.relative_to(self.root).as_posix()):
            raise BadInput(say('A file name cannot hold any of < > : " | ? *', '文件名不能包含 < > : " | ? *'))
        with self._written(path, data) as whole:
            try:
                path.touch(mode=0o600, exist_ok=False)
            except FileExistsError:
                raise Exists(say(f"{name} exists already.", f"{name} 已存在。")) from None
            whole.replace(path)

    def add(self, name: str, data: bytes) -> str:
        """Under a free name, which it returns. A file that is there already is not added twice."""
        path = Path(self.name_of(_UNFIT.sub("_", name)))
        for number in count(1):
            free = self.name_of(str(path.with_stem(f"{path.stem} ({number})") if number > 1 else path))
            try:
                self.create(free, data)
            except Exists:
                if not self.holds(free, data):
                    continue
            break
        return free

    def holds(self, name: str, data: bytes) -> bool:
        return self.has(name) and self._path(name).stat().st_size == len(data) and self.read(name) == data

    def replace(self, name: str, data: bytes, shown_version: str) -> None:
        path = self._path(name)
        with self._written(path, data) as whole:
            if version(self.read(name)) != shown_version:
                raise changed(name)
            whole.chmod(stat.S_IMODE(path.stat().st_mode))
            whole.replace(path)

    @contextmanager
    def _written(self, path: Path, data: bytes) -> Iterator[Path]:
        """A hidden file beside `path`, so that a failure leaves nothing half written."""
        limits.check_size(len(data))
        with _faults_named(path.name):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (whole := path.with_name(f".{uuid.uuid4().hex}.part")).touch(mode=0o600, exist_ok=False)
            try:
                with whole.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                yield whole
            finally:
                whole.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        typed = name.strip().replace("\\", "/")
        try:
            # macOS stores é as two characters, and it is typed as one.
            spellings = [self.root / form for form in (typed, unicodedata.normalize("NFD", typed))]
            path = next(filter(os.path.lexists, spellings), spellings[0]).resolve()
        except OSError, ValueError, RuntimeError:
            path = self.root
        if not self._is_open(path):
            raise BadInput(
                say(
                    f"{name[:200]!r} is hidden or outside the files folder, so it cannot be used.",
                    f"{name[:200]!r} 是隐藏文件或不在文件夹内，无法使用。",
                )
            )
        return path

    def _is_open(self, path: Path) -> bool:
        """Hidden files hold keys and settings, and so does the home folder, should it lie inside."""
        if self.root not in path.parents or (self._home and path.is_relative_to(self._home)):
            return False
        return not any(part.startswith((".", "~$")) for part in path.parts[len(self.root.parts) :])

    def _missing(self, name: str) -> Missing:
        names = {file.name.casefold(): file.name for file in self.listing()}
        near = difflib.get_close_matches(name.casefold()[:200], names, 8, 0.4) or list(names)[:8]
        listed = [names[each] for each in near]
        return Missing(
            say(f"There is no file {name[:200]!r}. Nearest: {listed}", f"没有文件 {name[:200]!r}。相近的有：{listed}")
        )


def version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def changed(name: str) -> BadInput:
    return BadInput(say(f"{name} has changed since it was shown.", f"{name} 在显示之后已被更改。"))


@contextmanager
def _faults_named(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not isinstance(error, PermissionError) and (fault := disk.fault(error)):
            raise fault from None
        raise BadInput(
            say(f"{name} cannot be used: {error.strerror}.", f"无法使用 {name}：{error.strerror}。")
        ) from None
