"""Imported copies of events that have since been deleted from the account. They stay in their files, unlisted."""

from collections.abc import Collection, Iterable
from pathlib import Path

from staffroom.accounts import accounts


def ids(calendars: Collection[str]) -> set[str]:
    """Without the account, an import is all that the user has, and is listed."""
    return {id for calendar, id in _rows() if calendar in calendars}


def note(calendar: str, copies: Iterable[str]) -> None:
    if lines := "".join(f"{calendar} {id}\n" for id in copies):
        with _path().open("a") as file:
            file.write(lines)


def forget(copies: Collection[str]) -> None:
    if any(id in copies for _, id in _rows()):
        _path().write_text("".join(f"{calendar} {id}\n" for calendar, id in _rows() if id not in copies))


def _rows() -> list[tuple[str, str]]:
    lines = _path().read_text().splitlines() if _path().exists() else []
    return [(calendar, id) for calendar, _, id in (line.partition(" ") for line in lines)]


def _path() -> Path:
    return accounts().folder("calendar") / ".departed"
