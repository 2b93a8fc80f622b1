"""`staffroom import`: a line for each file, and every problem by name."""

import sys
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from staffroom import settings
from staffroom.errors import BadInput, StaffroomError

if TYPE_CHECKING:
    from staffroom.services.mail.importing import Progress

_SERVICES = {".ics": "calendar", ".eml": "mail", ".mbox": "mail"}
_SERVERS = {"calendar": "STAFFROOM_CALDAV_URL", "mail": "STAFFROOM_IMAP_URL"}
_QUIET_SECONDS = 1


def run(options: Namespace) -> int:
    failed = False
    paths = [Path(name) for name in options.files]
    for path in paths:
        try:
            added, present, problems = _import(path)
            print(_printable(f"{path}: {added} added, {present} already there"), flush=True)
        except (StaffroomError, OSError) as error:
            problems = [str(error)]
        for problem in problems:
            failed = True
            print(_printable(problem if path.name in problem else f"{path}: {problem}"), file=sys.stderr)
    for service, setting in _SERVERS.items():
        if settings.text(setting) and any(_service(path) == service for path in paths):
            print(f"Imports go to the local {service} store, not to the server in {setting}.", file=sys.stderr)
    return int(failed)


def _import(path: Path) -> tuple[int, int, list[str]]:
    if path.suffix.lower() == ".mbox" and (path / "mbox").is_file():
        path /= "mbox"
    if not path.is_file():
        raise BadInput("it is a folder; name the files in it" if path.is_dir() else "there is no such file")
    if not (service := _service(path)):
        raise BadInput(f"the name must end in one of {', '.join(_SERVICES)}")
    if service == "calendar":
        from staffroom.services import calendar

        return calendar.import_file(path)
    from staffroom.services import mail

    with closing(_Meter(path)) as meter:
        return mail.import_file(path, meter.show)


class _Meter:
    """On standard error: one line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self, path: Path) -> None:
        self._name, self._rewrites = _printable(path.name[:30]), sys.stderr.isatty()
        self._due = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def show(self, progress: Progress) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.2 if self._rewrites else 5)
        line = f"{self._name}: {progress.share:.0%}, {progress.mails:,} mails"
        if progress.earlier_mails:
            line = f"{self._name}: indexing earlier mail first, {progress.earlier_mails:,} to go"
        self._width = max(self._width, len(line.encode()))
        print(f"\r{line:{self._width}}" if self._rewrites else f"{line}\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._rewrites and self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)


def _service(path: Path) -> str | None:
    # Apple Mail exports a mailbox as NAME.mbox/mbox.
    return "mail" if path.name == "mbox" else _SERVICES.get(path.suffix.lower())


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)
