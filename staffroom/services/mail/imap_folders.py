"""What each folder of an IMAP account is for."""

from collections.abc import Iterable

from staffroom.services.mail.folders import DISCARDED, EVERYTHING, LABEL, is_discarded, role_by_name

Listed = Iterable[tuple[Iterable[bytes], bytes | None, str]]
"""Each folder's flags, separator and name."""

_USES = {
    b"\\sent": "sent",
    b"\\drafts": "drafts",
    b"\\archive": "archive",
    b"\\all": EVERYTHING,
    b"\\junk": "junk",
    b"\\trash": "trash",
    # The last two only show mail of other folders again, deleted mail included.
    **dict.fromkeys((b"\\noselect", b"\\nonexistent", b"\\flagged", b"\\important"), "closed"),
}


def roles(folders: Listed, is_gmail: bool) -> dict[str, str]:
    listed = [({flag.lower() for flag in flags}, mark, name) for flags, mark, name in folders]
    flagged = {name: _USES[flag] for flags, _, name in listed for flag in sorted(flags & _USES.keys())}
    # Gmail's other folders are labels on mail that All Mail holds too. Elsewhere it is the other way round:
    # such a folder repeats the others, Trash and Spam among them.
    labels = is_gmail and EVERYTHING in flagged.values()
    found = {"INBOX": "inbox"}
    bins = [name for name, role in flagged.items() if role in DISCARDED]
    for _, mark, name in listed:
        separator = (mark or b"").decode()
        short = name.removeprefix(f"INBOX{separator}")
        binned = is_discarded(short, separator) or any(name.startswith(each + separator) for each in bins)
        guess = role_by_name(short)
        guess = "" if guess in flagged.values() else guess
        role = flagged.get(name) or guess or ("closed" if binned else LABEL if labels else "")
        if name.upper() != "INBOX" and role != "closed" and (labels or role != EVERYTHING):
            found[name] = role
    return found
