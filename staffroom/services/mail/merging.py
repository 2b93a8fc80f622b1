"""Puts together what several accounts have found. A mail that two of them hold is one mail."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from staffroom.services.mail.conversations import replies_last
from staffroom.services.mail.entry import Entry
from staffroom.services.mail.quotations import is_forward
from staffroom.services.mail.sync import Gaps


def gaps(parts: Iterable[Gaps]) -> Gaps:
    parts = list(parts)
    behind = [each for each in parts if each.waiting]
    paused = bool(behind) and all(each.paused for each in behind)
    return Gaps(sum(each.waiting for each in behind), paused, [one for each in parts for one in each.problems])


def newest_first(parts: Iterable[Iterable[Entry]]) -> list[Entry]:
    """Of copies, the first account's stands for all, unless it has been thrown away."""
    kept: dict[str, Entry] = {}
    for entry in (entry for part in parts for entry in part):
        if entry.id not in kept or entry.is_listed > kept[entry.id].is_listed:
            kept[entry.id] = entry
    return sorted(kept.values(), key=lambda entry: entry.date, reverse=True)


def conversation(parts: list[list[Entry]], lineage: Mapping[str, Sequence[str]]) -> list[Entry]:
    """Oldest first. Only the last mail waits, and each is answered if any account knows of an answer."""
    mails = {entry.id: entry for part in reversed(parts) for entry in part}
    longest = max(parts, key=len)
    by_date = {id: lineage.get(id, (id, "")) for id in sorted(mails, key=lambda id: mails[id].date)}
    ordered = longest if len(longest) == len(mails) else [mails[id] for id in replies_last(by_date)]
    answered = {entry.id for part in parts for entry in part if entry.answered}
    if ordered is not longest:
        answered |= {entry.id for at, entry in enumerate(ordered) if any(_answers(e, entry) for e in ordered[at:])}
    waiting_on = next(
        (each.waiting_on for part in parts for each in part if each.id == ordered[-1].id and each.waiting_on), None
    )
    return [
        replace(entry, answered=entry.id in answered, waiting_on=waiting_on if entry is ordered[-1] else None)
        for entry in ordered
    ]


def _answers(later: Entry, asked: Entry) -> bool:
    is_automatic = later.details["bulk"] or later.details["no_reply"]
    return later.own != asked.own and not (is_forward(later.subject) or (asked.own and is_automatic))
