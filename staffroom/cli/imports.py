"""`staffroom import`: a line for each file, and every problem by name."""

import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from staffroom import settings
from staffroom.errors import BadInput, StaffroomError

_SERVICES = {".ics": "calendar", ".eml": "mail", ".mbox": "mail"}
_SERVERS = {"calendar": "STAFFROOM_CALDAV_URL", "mail": "STAFFROOM_IMAP_URL"}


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
    added, present, problems = import_module(f"staffroom.services.{service}").import_file(path)
    return added, present, problems


def _service(path: Path) -> str | None:
    # Apple Mail exports a mailbox as NAME.mbox/mbox.
    return "mail" if path.name == "mbox" else _SERVICES.get(path.suffix.lower())


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)
